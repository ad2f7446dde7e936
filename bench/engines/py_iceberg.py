"""PyIceberg: on a SQLite catalog for the tables that it writes, and by path for the others."""

import os
import zlib
from datetime import datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pyiceberg.io.pyarrow  # noqa: F401
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.table import StaticTable, Table

from bench.engines.base import SCATTERED, Engine, Rows, s3_endpoint
from bench.engines.delta_rs import one_row


def catalog_file(folder: str) -> Path:
    if "://" in folder:
        return Path(os.environ["LAKEBED_BENCH_SCRATCH"], f"{zlib.crc32(folder.encode())}.db")
    return Path(folder, "catalog.db")


class PyIceberg(Engine):
    def __init__(self, fmt: str, folder: str) -> None:
        super().__init__(fmt, folder)
        self.options = {"s3.endpoint": s3_endpoint(), "s3.region": "us-east-1"} if s3_endpoint() else {}
        self.catalog = self._connect() if catalog_file(folder).exists() else None
        self.opened: Table | None = None

    def _connect(self) -> SqlCatalog:
        return SqlCatalog("bench", uri=f"sqlite:///{catalog_file(self.folder)}", warehouse=self.folder, **self.options)

    def open(self) -> Table:
        if self.opened is None:
            catalog = self.catalog
            self.opened = catalog.load_table("db.t") if catalog else StaticTable.from_metadata(self.path, self.options)
        return self.opened

    def summary(self) -> Rows:
        rows = self.open().scan(selected_fields=("id", "amount")).to_arrow()
        return [(len(rows), pc.sum(rows["id"]).as_py(), pc.sum(rows["amount"]).as_py())]

    def sum_by_status(self) -> Rows:
        rows = self.open().scan(selected_fields=("status", "amount")).to_arrow()
        return [
            (row["status"], row["amount_sum"])
            for row in rows.group_by("status").aggregate([("amount", "sum")]).to_pylist()
        ]

    def look_up(self, key: int, snapshot: int | None = None) -> Rows:
        rows = self.open().scan(f"id = {key}", snapshot_id=snapshot).to_arrow()
        return [(row["id"], row["note"]) for row in rows.to_pylist()]

    def first_row(self) -> Rows:
        return [(len(self.open().scan(limit=1).to_arrow()),)]

    def create(self, schema: pa.Schema) -> Table:
        self.catalog = self._connect()
        self.catalog.create_namespace("db")
        return self.catalog.create_table("db.t", schema, location=self.path)

    def load(self, source: str, partitioned: bool = False) -> None:
        rows = pq.read_table(source)
        table = self.create(rows.schema)
        if partitioned:
            table.update_spec().add_identity("day").commit()
        table.append(rows)

    def append(self, source: str) -> None:
        self.open().append(pq.read_table(source))

    def append_row(self, key: int) -> None:
        self.open().append(one_row(key))

    def delete(self) -> None:
        self.open().delete(SCATTERED)

    def history(self) -> Rows:
        return [(len(self.open().snapshots()),)]

    def travel(self, time: str, key: int) -> Rows:
        snapshot = self.open().snapshot_as_of_timestamp(round(datetime.fromisoformat(time).timestamp() * 1000))
        return self.look_up(key, snapshot.snapshot_id if snapshot else None)
