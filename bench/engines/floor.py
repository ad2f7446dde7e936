"""The unavoidable work with no table format: bare Parquet in the DuckDB that Lakebed runs on, or reading bytes."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb

from bench.engines.base import SCATTERED, Rows, SqlReader

DELETING_THREADS = 8


class Floor(SqlReader):
    def __init__(self, fmt: str, folder: str) -> None:
        super().__init__(fmt, folder)
        self.connection = duckdb.connect()
        self.files = 0

    def sql(self, statement: str) -> Rows:
        return self.connection.execute(statement).fetchall()

    def table(self) -> str:
        return f"read_parquet('{self.path}/*.parquet')"

    def _new_file(self) -> str:
        self.files += 1
        return f"{self.path}/{os.getpid()}-{self.files:05}.parquet"

    def load(self, source: str, partitioned: bool = False) -> None:
        os.makedirs(self.path)
        target = f"'{self.path}' (FORMAT parquet, PARTITION_BY day)" if partitioned else f"'{self._new_file()}'"
        self.sql(f"SET preserve_insertion_order = false; COPY (FROM '{source}') TO {target}")

    def append(self, source: str) -> None:
        shutil.copy(source, self._new_file())

    def append_row(self, key: int) -> None:
        """A data file and a log entry, each synced with its folder."""
        for suffix in (".data", ".log"):
            file = os.open(self._new_file() + suffix, os.O_WRONLY | os.O_CREAT)
            folder = os.open(self.path, os.O_RDONLY)
            os.write(file, bytes(1000))
            for descriptor in (file, folder):
                os.fsync(descriptor)
                os.close(descriptor)

    def delete(self) -> None:
        self.sql(f"SELECT max(file_row_number) FROM {self.table()} WHERE {SCATTERED}")

    def update(self) -> None:
        changed = f"SELECT * REPLACE (amount + 1 AS amount) FROM {self.table()} WHERE {SCATTERED}"
        self.sql(f"COPY ({changed}) TO '{self._new_file()}'")

    def merge(self, source: str) -> None:
        self.sql(f"SELECT max(o.file_row_number) FROM {self.table()} o JOIN '{source}' s USING (id)")
        self.sql(f"COPY (FROM '{source}') TO '{self._new_file()}'")

    def read_metadata(self) -> None:
        """The newest checkpoint or else every commit; the newest metadata file, manifest list and every manifest."""
        if self.fmt == "delta":
            log = Path(self.path, "_delta_log")
            paths = list(log.glob("*.checkpoint.parquet")) or list(log.glob("*.json"))
        else:
            folder = Path(self.path, "metadata")
            version = (folder / "version-hint.text").read_text().strip()
            paths = [folder / f"v{version}.metadata.json"]
            paths += [path for path in folder.glob("*.avro") if not path.name.startswith("snap-")]
        for path in paths:
            with open(path, "rb", buffering=0) as file:
                file.read()

    def delete_files(self) -> None:
        """Every data file, with as many threads as it takes to keep the disk busy."""
        paths = list(Path(self.path, "data").iterdir())
        with ThreadPoolExecutor(DELETING_THREADS) as pool:
            list(pool.map(lambda first: list(map(os.unlink, paths[first::DELETING_THREADS])), range(DELETING_THREADS)))

    def tpch(self, data: str) -> Rows:
        for file in Path(data).glob("*.parquet"):
            self.sql(f"CREATE VIEW {file.stem} AS FROM '{file}'")
        return [(len(self.sql(query)),) for query in json.loads(Path(data, "queries.json").read_text())]
