"""Delta Lake and Apache Iceberg tables with transactions, time travel and undo.

`connect` gives a DuckDB connection to a warehouse. `read`, `write` and `Table` work on one table, by its path.
`lakebed.spark` and `lakebed.ray` are imported on their own.
"""

from lakebed._native import register
from lakebed.connection import connect
from lakebed.errors import (
    AlreadyExistsError,
    CommitUnknownError,
    ConflictError,
    ConstraintError,
    CorruptTableError,
    Error,
    InvalidInputError,
    NotFoundError,
    SchemaError,
    StorageError,
    UnsupportedError,
    VersionNotFoundError,
)
from lakebed.frames import read, write
from lakebed.table import Table

__all__ = [
    "AlreadyExistsError",
    "CommitUnknownError",
    "ConflictError",
    "ConstraintError",
    "CorruptTableError",
    "Error",
    "InvalidInputError",
    "NotFoundError",
    "SchemaError",
    "StorageError",
    "Table",
    "UnsupportedError",
    "VersionNotFoundError",
    "connect",
    "read",
    "write",
]

register()
