"""Asks deltalake and PyIceberg what a table holds. Neither needs Java."""

from pathlib import Path

import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder
from pyiceberg.table import StaticTable


def read_with_peer(fmt, path, version=None):
    """The table at `path` as an Arrow table. `version` is a Delta version or an Iceberg snapshot id."""
    return {"delta": read_with_deltalake, "iceberg": read_with_pyiceberg}[fmt](path, version)


def read_with_deltalake(path, version=None):
    # Of deltalake's readers, only DataFusion applies deletion vectors.
    query = QueryBuilder().register("t", DeltaTable(str(path), version=version))
    return pa.table(query.execute("SELECT * FROM t").read_all())


def read_with_pyiceberg(path, snapshot_id=None):
    return open_with_pyiceberg(path).scan(snapshot_id=snapshot_id).to_arrow()


def open_with_pyiceberg(path):
    """`path` is a table's folder, which must have a version hint, or one metadata file."""
    return StaticTable.from_metadata(str(Path(path).absolute()))
