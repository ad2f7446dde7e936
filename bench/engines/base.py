"""What the benchmark asks of an engine. An engine takes part in the rows that name it."""

import os
from collections.abc import Sequence
from typing import Any

Rows = Sequence[Sequence[Any]]

# One row in a hundred, in every file and row group.
SCATTERED_LIMIT = 10_000
SCATTERED = f"customer_id < {SCATTERED_LIMIT}"
COLUMNS = ["id", "customer_id", "status", "amount", "day", "note"]


def s3_endpoint() -> str:
    return os.environ.get("AWS_ENDPOINT_URL", "")


class Engine:
    """Connects when it is made, but opens the table only in a method, where it is timed."""

    def __init__(self, fmt: str, folder: str) -> None:
        self.fmt = fmt
        self.folder = folder
        self.path = f"{folder}/db/t"

    def append_row(self, key: int) -> None:
        raise NotImplementedError

    def append_rows(self, first: int, count: int) -> None:
        for key in range(first, first + count):
            self.append_row(key)


class SqlReader(Engine):
    def sql(self, statement: str) -> Rows:
        raise NotImplementedError

    def table(self) -> str:
        """What stands for the table in a FROM clause."""
        raise NotImplementedError

    def summary(self) -> Rows:
        return self.sql(f"SELECT count(*), sum(id), sum(amount) FROM {self.table()}")

    def sum_by_status(self) -> Rows:
        return self.sql(f"SELECT status, sum(amount) FROM {self.table()} GROUP BY status")

    def look_up(self, key: int) -> Rows:
        rows = self.sql(f"SELECT {', '.join(COLUMNS)} FROM {self.table()} WHERE id = {key}")
        return [(row[0], row[-1]) for row in rows]

    def first_row(self) -> Rows:
        return [(len(self.sql(f"SELECT * FROM {self.table()} LIMIT 1")),)]


class SqlWriter(SqlReader):
    def parquet(self, path: str) -> str:
        return f"read_parquet('{path}')"

    def append(self, source: str) -> None:
        self.sql(f"INSERT INTO {self.table()} SELECT * FROM {self.parquet(source)}")

    def append_row(self, key: int) -> None:
        self.sql(f"INSERT INTO {self.table()} VALUES ({key}, 1, 'new', 1.5, DATE '2026-01-01', 'one row')")

    def delete(self) -> None:
        self.sql(f"DELETE FROM {self.table()} WHERE {SCATTERED}")

    def update(self) -> None:
        self.sql(f"UPDATE {self.table()} SET amount = amount + 1 WHERE {SCATTERED}")

    def merge(self, source: str) -> None:
        changes = ", ".join(f"{column} = s.{column}" for column in COLUMNS[1:])
        values = ", ".join(f"s.{column}" for column in COLUMNS)
        self.sql(
            f"MERGE INTO {self.table()} AS o USING {self.parquet(source)} AS s ON o.id = s.id "
            f"WHEN MATCHED THEN UPDATE SET {changes} "
            f"WHEN NOT MATCHED THEN INSERT ({', '.join(COLUMNS)}) VALUES ({values})"
        )
