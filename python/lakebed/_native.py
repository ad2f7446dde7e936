"""The two entry points of the C++ library."""

import functools

from _lakebed_loader import load, main

__all__ = ["main", "register"]


@functools.cache
def register() -> None:
    """Adds Lakebed to every DuckDB database that this process opens from now on."""
    load().lakebed_register()
