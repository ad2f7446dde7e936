"""Times small jobs on tables of 10 and 100 million rows, with a million rows a file. Run it with ./dev python."""

import statistics
import tempfile
import time

import lakebed
from tools.workspace import CACHE

FILE_ROWS = 1_000_000
ORDERS = (
    "SELECT range AS id, (hash(range) % 1000000)::INT AS customer_id, range % 1000 / 4 AS amount FROM range({}, {})"
)
# Each round changes another thousand rows. {before} and {after} are the versions around the newest commit.
JOBS = {
    "Look up one id": "FROM t WHERE id = {first}",
    "UPDATE 1,000 rows": "UPDATE t SET amount = -1 WHERE id BETWEEN {first} AND {first} + 999",
    "Its diff": "FROM table_diff('t', {before}, {after})",
    "Its UNDO": "UNDO TABLE t VERSION {after}",
    "MERGE 1,000 rows": f"MERGE INTO t USING ({ORDERS.format('{first}', '{first} + 1000')}) s ON t.id = s.id "
    "WHEN MATCHED THEN UPDATE SET *",
    "Sum of a column": "SELECT sum(amount) FROM t",
}


def measure(fmt: str, files: int) -> dict[str, float]:
    times: dict[str, list[float]] = {name: [] for name in JOBS}
    with tempfile.TemporaryDirectory(dir=CACHE) as warehouse:
        with lakebed.connect(warehouse) as loader:
            loader.execute(f"CREATE TABLE t USING {fmt} AS {ORDERS.format(0, 0)}")
            for file in range(files):
                loader.execute(f"INSERT INTO t {ORDERS.format(file * FILE_ROWS, (file + 1) * FILE_ROWS)}")
        for first in range(FILE_ROWS // 2, 5 * FILE_ROWS, FILE_ROWS):
            for name, statement in JOBS.items():
                with lakebed.connect(warehouse) as other, lakebed.connect(warehouse) as connection:
                    (after,), (before,) = other.execute("SELECT version FROM (DESCRIBE HISTORY t LIMIT 2)").fetchall()
                    began = time.perf_counter()
                    connection.execute(statement.format(first=first, before=before, after=after)).fetchall()
                    times[name].append((time.perf_counter() - began) * 1000)
    return {name: statistics.median(each) for name, each in times.items()}


if __name__ == "__main__":
    columns = {
        f"{fmt.capitalize()}, {files} million": measure(fmt, files)
        for fmt in ("delta", "iceberg")
        for files in (10, 100)
    }
    print(f"| ms | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for job in JOBS:
        print(f"| {job} | {' | '.join(f'{column[job]:.1f}' for column in columns.values())} |")
