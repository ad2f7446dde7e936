"""Lakebed with its default settings, and with copy-on-write to compare with peers that rewrite files."""

import json
from pathlib import Path

import lakebed
from bench.engines.base import Rows, SqlWriter

NO_VECTORS = {
    "delta": "'delta.enableDeletionVectors' = 'false'",
    "iceberg": ", ".join(f"'write.{kind}.mode' = 'copy-on-write'" for kind in ("delete", "update", "merge")),
}


class Lakebed(SqlWriter):
    properties = ""

    def __init__(self, fmt: str, folder: str) -> None:
        super().__init__(fmt, folder)
        self.connection = lakebed.connect(folder)

    def sql(self, statement: str) -> Rows:
        return self.connection.execute(statement).fetchall()

    def table(self) -> str:
        return "db.t"

    def load(self, source: str, partitioned: bool = False, name: str = "t") -> None:
        layout = "PARTITIONED BY (day)" if partitioned else ""
        self.sql("CREATE SCHEMA IF NOT EXISTS db")
        self.sql(f"CREATE TABLE db.{name} USING {self.fmt} {layout} {self.properties} AS FROM {self.parquet(source)}")

    def _version(self, back: int) -> int:
        return int(self.sql(f"SELECT version FROM (DESCRIBE HISTORY db.t LIMIT {back + 1})")[-1][0])

    def removed_rows(self) -> Rows:
        self.sql(f"CREATE TEMP TABLE found AS FROM table_changes('db.t', {self._version(0)})")
        return self.sql("SELECT count(*), sum(id) FROM found")

    def diff(self, commits: int) -> Rows:
        return [(len(self.sql(f"FROM table_diff('db.t', {self._version(commits)}, {self._version(0)})")),)]

    def undo(self) -> None:
        self.sql(f"UNDO TABLE db.t VERSION {self._version(0)}")

    def compact(self) -> None:
        self.sql("OPTIMIZE db.t")

    def history(self) -> Rows:
        return self.sql("SELECT count(timestamp) FROM (DESCRIBE HISTORY db.t)")

    def travel(self, time: str, key: int) -> Rows:
        return self.sql(f"SELECT id, note FROM db.t TIMESTAMP AS OF '{time}' WHERE id = {key}")

    def vacuum(self) -> None:
        self.sql("VACUUM db.t RETAIN 0 HOURS FORCE")

    def tpch(self, data: str) -> Rows:
        self.sql("USE db")
        return [(len(self.sql(query)),) for query in json.loads(Path(data, "queries.json").read_text())]


class LakebedCopyOnWrite(Lakebed):
    def __init__(self, fmt: str, folder: str) -> None:
        super().__init__(fmt, folder)
        self.properties = f"TBLPROPERTIES ({NO_VECTORS[fmt]})"
