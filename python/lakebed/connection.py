"""Connections to a warehouse."""

import os

import duckdb


def connect(warehouse: str | os.PathLike[str] | None = None, *, read_only: bool = False) -> duckdb.DuckDBPyConnection:
    """Opens a warehouse as catalog `lake`: by default `$LAKEBED_WAREHOUSE`, then `./warehouse`."""
    address = os.fspath(warehouse if warehouse is not None else os.environ.get("LAKEBED_WAREHOUSE") or "warehouse")
    literal = "'" + address.replace("'", "''") + "'"
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.execute(f"ATTACH {literal} AS lake (TYPE lakebed{', READ_ONLY' if read_only else ''})")
    connection.execute("USE lake; SET lakebed_start_catalog = 'lake'")
    return connection
