"""Times each kind of statement on tables of 10 and 100 million rows, with its peak memory. Run it with ./dev python."""

import multiprocessing
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor

import lakebed
from bench.worker import peak_megabytes
from tools.workspace import CACHE

FILE_ROWS = 1_000_000
ORDERS = (
    "SELECT range AS id, (hash(range) % 1000000)::INT AS customer_id, range % 1000 / 4 AS amount FROM range({}, {})"
)
# Each of five rounds changes another thousand rows. {before} and {after} are the versions around the newest commit.
SMALL_JOBS = {
    "Look up one id": "FROM t WHERE id = {first}",
    "Append one row": "INSERT INTO t VALUES (-{first}, 1, 1)",
    "UPDATE 1,000 rows": "UPDATE t SET amount = -1 WHERE id BETWEEN {first} AND {first} + 999",
    "Its diff": "FROM table_diff('t', {before}, {after})",
    "Its UNDO": "UNDO TABLE t VERSION {after}",
    "MERGE 1,000 rows": f"MERGE INTO t USING ({ORDERS.format('{first}', '{first} + 1000')}) s ON t.id = s.id "
    "WHEN MATCHED THEN UPDATE SET *",
    "RESTORE the version before": "RESTORE TABLE t TO VERSION AS OF {before}",
    "Add and drop a column": "ALTER TABLE t ADD COLUMN extra INT; ALTER TABLE t DROP COLUMN extra",
}
# These read or change ten times as much in the larger table. Each runs once.
LARGE_JOBS = {
    "Sum of a column": "SELECT sum(amount) FROM t",
    "DELETE a scattered 1%": "DELETE FROM t WHERE customer_id < 10000",
    "Its changes": "SELECT sum(id) FROM table_changes('t', {after})",
    "UNDO of it": "UNDO TABLE t VERSION {after}",
    "UPDATE a scattered 1%": "UPDATE t SET amount = -1 WHERE customer_id >= 990000",
    "MERGE a scattered 1%": "MERGE INTO t USING (SELECT range * 100 AS id FROM range({rows} // 100)) s ON t.id = s.id "
    "WHEN MATCHED THEN UPDATE SET amount = -2",
    "OPTIMIZE": "OPTIMIZE t",
    "VERIFY": "VERIFY TABLE t",
    "Copy the table": "CREATE TABLE copied USING {fmt} AS FROM t",
    "VACUUM": "VACUUM t RETAIN 0 HOURS FORCE",
}
RENAMABLE = {"delta": "TBLPROPERTIES ('delta.columnMapping.mode' = 'name')", "iceberg": ""}

# Milliseconds and megabytes.
Cost = tuple[float, float]


def cost_of(warehouse: str, statement: str) -> Cost:
    with lakebed.connect(warehouse) as connection:
        connection.execute("SET enable_progress_bar = false")
        began = time.perf_counter()
        connection.execute(statement).fetchall()
        return (time.perf_counter() - began) * 1000, peak_megabytes()


def measure(fmt: str, rows: int) -> dict[str, Cost]:
    costs: dict[str, list[Cost]] = {name: [] for name in SMALL_JOBS | LARGE_JOBS}
    with (
        tempfile.TemporaryDirectory(dir=CACHE) as warehouse,
        lakebed.connect(warehouse) as loader,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as new_process,
    ):
        loader.execute(f"CREATE TABLE t USING {fmt} {RENAMABLE[fmt]} AS {ORDERS.format(0, 0)}")
        for first in range(0, rows, FILE_ROWS):
            loader.execute(f"INSERT INTO t {ORDERS.format(first, first + FILE_ROWS)}")
        rounds = [(SMALL_JOBS, first) for first in range(FILE_ROWS // 2, 5 * FILE_ROWS, FILE_ROWS)]
        for jobs, first in [*rounds, (LARGE_JOBS, 0)]:
            for name, job in jobs.items():
                (after,), (before,) = loader.execute("SELECT version FROM (DESCRIBE HISTORY t LIMIT 2)").fetchall()
                statement = job.format(first=first, before=before, after=after, rows=rows, fmt=fmt)
                costs[name].append(new_process.submit(cost_of, warehouse, statement).result())
    return {name: statistics.median_low(each) for name, each in costs.items()}


def main() -> None:
    columns = {
        f"{fmt.capitalize()}, {millions} million": measure(fmt, millions * 1_000_000)
        for fmt in ("delta", "iceberg")
        for millions in (10, 100)
    }
    print(f"| ms (peak MB) | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for job in SMALL_JOBS | LARGE_JOBS:
        cells = (f"{column[job][0]:,.0f} ({column[job][1]:.0f})" for column in columns.values())
        print(f"| {job} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
