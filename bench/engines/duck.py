"""DuckDB 1.5 with its Delta, Iceberg and DuckLake extensions, loaded from their packages."""

import json
import os
import zlib
from importlib.resources import files
from pathlib import Path
from urllib.request import Request, urlopen

import duckdb

from bench.engines.base import Rows, SqlReader, SqlWriter, s3_endpoint


def connect(*extensions: str) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(config={"autoinstall_known_extensions": False, "preserve_insertion_order": False})
    for name in extensions:
        folder = files(f"duckdb_extension_{name}") / "extensions" / f"v{duckdb.__version__}"
        connection.execute(f"LOAD '{folder / name}.duckdb_extension'")
    return connection


class DuckReader(SqlReader):
    """Reads a table by its path."""

    def __init__(self, fmt: str, folder: str) -> None:
        super().__init__(fmt, folder)
        self.connection = connect(*(["delta"] if fmt == "delta" else ["avro", "iceberg"]), *self._networking())
        if endpoint := s3_endpoint().removeprefix("http://"):
            keys = f"KEY_ID '{os.environ['AWS_ACCESS_KEY_ID']}', SECRET '{os.environ['AWS_SECRET_ACCESS_KEY']}'"
            self.sql(f"CREATE SECRET (TYPE s3, {keys}, ENDPOINT '{endpoint}', URL_STYLE path, USE_SSL false)")

    def _networking(self) -> list[str]:
        return ["httpfs"] if s3_endpoint() else []

    def sql(self, statement: str) -> Rows:
        return self.connection.execute(statement).fetchall()

    def table(self) -> str:
        return f"{self.fmt}_scan('{self.path}')"

    def history(self) -> Rows:
        return self.sql(f"SELECT count(*) FROM iceberg_snapshots('{self.path}')")

    def travel(self, time: str, key: int) -> Rows:
        table = f"iceberg_scan('{self.path}', snapshot_from_timestamp => TIMESTAMP '{time.removesuffix('+00:00')}')"
        return self.sql(f"SELECT id, note FROM {table} WHERE id = {key}")


class DuckIceberg(DuckReader, SqlWriter):
    """Writes only through a REST catalog, where each folder's table has a name of its own."""

    def __init__(self, fmt: str, folder: str) -> None:
        super().__init__(fmt, folder)
        self.name = f"t{zlib.crc32(folder.encode())}"
        self.address = os.environ["LAKEBED_BENCH_REST"]
        self.sql(f"ATTACH '' AS rest (TYPE iceberg, ENDPOINT '{self.address}', AUTHORIZATION_TYPE 'none')")
        self.sql("CREATE SCHEMA IF NOT EXISTS rest.db")

    def _networking(self) -> list[str]:
        return ["httpfs"]

    def table(self) -> str:
        return f"rest.db.{self.name}"

    def adopt(self) -> None:
        """Points the catalog at the files that were put back."""
        namespace = f"{self.address}/v1/namespaces/db"
        urlopen(Request(f"{namespace}/tables/{self.name}", method="DELETE"))
        if newest := max(Path(self.path).glob("metadata/*.metadata.json"), default=None):
            body = json.dumps({"name": self.name, "metadata-location": str(newest)}).encode()
            urlopen(Request(f"{namespace}/register", body, {"Content-Type": "application/json"}))

    def load(self, source: str, partitioned: bool = False) -> None:
        for folder in ("data", "metadata"):
            os.makedirs(f"{self.path}/{folder}")
        layout = "PARTITIONED BY (day)" if partitioned else ""
        self.sql(f"CREATE TABLE {self.table()} {layout} WITH ('location' = '{self.path}') AS FROM '{source}'")


class DuckLake(SqlWriter):
    """A format of its own. It stands in where no peer offers the operation on Delta or Iceberg."""

    def __init__(self, fmt: str, folder: str) -> None:
        super().__init__(fmt, folder)
        self.connection = connect("ducklake")
        self.sql(f"ATTACH 'ducklake:{folder}/catalog.db' AS lake (DATA_PATH '{self.path}', DATA_INLINING_ROW_LIMIT 0)")

    def sql(self, statement: str) -> Rows:
        return self.connection.execute(statement).fetchall()

    def table(self) -> str:
        return "lake.t"

    def load(self, source: str) -> None:
        self.sql(f"CREATE TABLE lake.t AS FROM '{source}'")

    def _version(self) -> int:
        return int(self.sql("SELECT max(snapshot_id) FROM lake.snapshots()")[0][0])

    def removed_rows(self) -> Rows:
        version = self._version()
        self.sql(f"CREATE TEMP TABLE found AS FROM lake.table_changes('t', {version}, {version})")
        return self.sql("SELECT count(*), sum(id) FROM found")

    def diff(self, commits: int) -> Rows:
        old = f"FROM lake.t AT (VERSION => {self._version() - commits})"
        return [(len(self.sql(f"(FROM lake.t EXCEPT ALL {old}) UNION ALL ({old} EXCEPT ALL FROM lake.t)")),)]

    def undo(self) -> None:
        self.sql(f"INSERT INTO lake.t FROM lake.t AT (VERSION => {self._version() - 1}) EXCEPT ALL FROM lake.t")

    def compact(self) -> None:
        self.sql("CALL ducklake_merge_adjacent_files('lake')")
