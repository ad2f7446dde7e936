"""Connections to a warehouse."""

import os

import duckdb

from lakebed import _engine, _sql


def connect(warehouse: _sql.Path | None = None, *, read_only: bool = False) -> duckdb.DuckDBPyConnection:
    """Opens a warehouse as catalog `lake`, in a new in-memory DuckDB database.

    Args:
        warehouse: A directory, local or remote. By default `$LAKEBED_WAREHOUSE`, then `./warehouse`.
        read_only: Write nothing to the warehouse, not even a lease.

    Returns:
        An ordinary DuckDB connection. Its cursors see the same warehouse; give each thread its own.
    """
    address = os.fspath(warehouse if warehouse is not None else os.environ.get("LAKEBED_WAREHOUSE") or "warehouse")
    connection = _engine.new_database()
    connection.execute(
        f"ATTACH {_sql.literal(address)} AS lake (TYPE lakebed{', READ_ONLY' if read_only else ''});"
        "USE lake; SET lakebed_start_catalog = 'lake'"
    )
    return connection
