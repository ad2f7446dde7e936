"""Helpers for the tests: comparing rows, and asking other engines what a table holds."""
