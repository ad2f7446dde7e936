"""Delta Lake and Apache Iceberg tables with transactions, time travel and undo."""

from lakebed._native import register
from lakebed.connection import connect

__all__ = ["connect"]

register()
