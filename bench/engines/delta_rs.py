"""The deltalake package. It queries through its DataFusion, which is faster than its PyArrow datasets."""

from datetime import date, datetime

# PyArrow would import these two on first use, inside a timing.
import pandas  # noqa: F401
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
from deltalake import DeltaTable, QueryBuilder, write_deltalake

from bench.engines.base import COLUMNS, SCATTERED, Rows, SqlReader


def one_row(key: int) -> pa.Table:
    return pa.table(
        dict(zip(COLUMNS, [[key], [1], ["new"], [1.5], [date(2026, 1, 1)], ["one row"]], strict=True)),
    )


class Deltalake(SqlReader):
    def __init__(self, fmt: str, folder: str) -> None:
        super().__init__(fmt, folder)
        self.opened: DeltaTable | None = None

    def _open(self) -> DeltaTable:
        if self.opened is None:
            self.opened = DeltaTable(self.path)
        return self.opened

    def sql(self, statement: str) -> Rows:
        result = pa.table(QueryBuilder().register("t", self._open()).execute(statement).read_all())
        return list(zip(*(column.to_pylist() for column in result.columns), strict=True))

    def table(self) -> str:
        return "t"

    def load(self, source: str, partitioned: bool = False) -> None:
        write_deltalake(self.path, pq.read_table(source), partition_by=["day"] if partitioned else None)

    def append(self, source: str) -> None:
        write_deltalake(self._open(), pq.read_table(source), mode="append")

    def append_row(self, key: int) -> None:
        write_deltalake(self._open(), one_row(key), mode="append")

    def delete(self) -> None:
        self._open().delete(SCATTERED)

    def update(self) -> None:
        self._open().update({"amount": "amount + 1"}, predicate=SCATTERED)

    def merge(self, source: str) -> None:
        merger = self._open().merge(pq.read_table(source), "o.id = s.id", source_alias="s", target_alias="o")
        merger.when_matched_update_all().when_not_matched_insert_all().execute()

    def compact(self) -> None:
        self._open().optimize.compact()

    def history(self) -> Rows:
        return [(len(list(self._open().history())),)]

    def travel(self, time: str, key: int) -> Rows:
        self.opened = DeltaTable(self.path, version=0)
        self.opened.load_as_version(datetime.fromisoformat(time))
        return self.look_up(key)

    def vacuum(self) -> None:
        self._open().vacuum(retention_hours=0, dry_run=False, enforce_retention_duration=False)
