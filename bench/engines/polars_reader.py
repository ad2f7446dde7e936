"""Polars, which reads the tables that deltalake and PyIceberg wrote."""

import polars as pl

from bench.engines.base import Engine, Rows
from bench.engines.py_iceberg import PyIceberg


class Polars(Engine):
    def __init__(self, fmt: str, folder: str) -> None:
        super().__init__(fmt, folder)
        self.iceberg = PyIceberg(fmt, folder) if fmt == "iceberg" else None

    def _scan(self) -> pl.LazyFrame:
        return pl.scan_iceberg(self.iceberg.open()) if self.iceberg else pl.scan_delta(self.path)

    def sum_by_status(self) -> Rows:
        return self._scan().group_by("status").agg(pl.sum("amount")).collect(engine="streaming").rows()

    def look_up(self, key: int) -> Rows:
        return self._scan().filter(pl.col("id") == key).collect().select("id", "note").rows()

    def first_row(self) -> Rows:
        return [(len(self._scan().head(1).collect()),)]
