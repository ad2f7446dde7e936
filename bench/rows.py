"""The benchmark's rows: the table that each starts from, the call that is timed, the right answer, and the goal."""

import os
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench import contenders as c
from bench import large_metadata
from bench.contenders import Call, Contender
from bench.engines.base import SCATTERED, Rows
from bench.engines.floor import Floor
from bench.orders import Orders, answer, summary

# A goal is how many times faster than the best peer, or this: within a tenth of the floor.
AT_FLOOR = 0.0


@dataclass(frozen=True)
class Start:
    """The table before the timed call: made by each contender's own `calls`, or once for all by `shared`."""

    name: str
    calls: Callable[[], Sequence[Call]] = list
    # Gets the format and the folder. What it returns is put in place of "{made}" among the timed call's arguments.
    shared: Callable[[str, str], str | None] | None = None


@dataclass(frozen=True)
class Row:
    name: str
    start: Start
    call: Call
    expected: Callable[[str], Rows]
    # For Delta, then Iceberg.
    goals: tuple[float, float]
    others: Mapping[str, Sequence[Contender]]
    # The answer is then the table's summary afterwards.
    writes: bool = False
    floor_call: Call | None = None
    # The time is reported for each of this many operations.
    operations: int = 1
    # Counts the process's start too.
    cold: bool = False
    on_s3: bool = False
    # A folder of the table in which few files may be left.
    emptied: str | None = None


def _both(
    *common: Contender, delta: Sequence[Contender] = (), iceberg: Sequence[Contender] = ()
) -> dict[str, list[Contender]]:
    return {"delta": [*delta, *common], "iceberg": [*iceberg, *common]}


def _loaded(parts: list[str], *then: Call) -> list[Call]:
    return [("load", parts[0]), *(("append", part) for part in parts[1:]), *then]


def _found(orders: Orders, key: int) -> Callable[[str], Rows]:
    return lambda _: answer(f"SELECT id, note FROM '{orders.whole}' WHERE id = {key}")


def _with_appends(rows: str, first: int, count: int) -> Callable[[str], Rows]:
    appended = f"SELECT range AS id, 1.5 AS amount FROM range({first}, {first + count})"
    return lambda _: summary(f"SELECT id, amount FROM ({rows}) UNION ALL {appended}")


def data_rows(orders: Orders) -> Iterator[Row]:
    everything = f"FROM '{orders.whole}'"
    remaining = f"{everything} WHERE NOT {SCATTERED}"
    empty = Start("empty")
    loaded = Start("orders", lambda: _loaded(orders.parts()))
    deleted = Start("deleted", lambda: _loaded(orders.parts(), ("delete",)))
    loaders = _both(c.SAIL, c.FLOOR, delta=[c.DELTALAKE], iceberg=[c.DUCKDB_REST, c.PYICEBERG])
    readers = _both(
        c.SAIL,
        c.FLOOR,
        delta=[c.DUCKDB_DELTA, c.DELTALAKE, c.POLARS_DELTA],
        iceberg=[c.DUCKDB_REST, c.PYICEBERG, c.POLARS_ICEBERG],
    )
    changers = _both(c.SAIL, c.FLOOR, c.COPY_ON_WRITE, delta=[c.DELTALAKE], iceberg=[c.DUCKDB_REST])
    # Spark comes near the best peer only where it writes deletion vectors and the others rewrite files.
    with_spark = {**changers, "delta": [*changers["delta"], c.SPARK]}

    def sums(rows: str) -> Callable[[str], Rows]:
        return lambda _: answer(f"SELECT status, sum(amount) FROM ({rows}) GROUP BY status")

    def write(
        name: str,
        start: Start,
        call: Call,
        rows: str,
        goals: tuple[float, float],
        others: Mapping[str, Sequence[Contender]],
    ) -> Row:
        return Row(name, start, call, lambda _: summary(rows), goals, others, writes=True)

    def merge(name: str, changed: int, new: int, goals: tuple[float, float]) -> Row:
        source = orders.changes(changed, new)
        merged = f"FROM '{source}' UNION ALL {everything} ANTI JOIN '{source}' USING (id)"
        return write(name, loaded, ("merge", source), merged, goals, changers)

    yield write("Load from a Parquet file", empty, ("load", orders.whole), everything, (1.7, 1.7), loaders)
    yield write("Load, partitioned by day", empty, ("load", orders.whole, True), everything, (1.7, 2), loaders)
    yield Row("Sum by status", loaded, ("sum_by_status",), sums(everything), (AT_FLOOR, AT_FLOOR), readers)
    key = orders.count * 5 // 9
    yield Row("Look up one id", loaded, ("look_up", key), _found(orders, key), (AT_FLOOR, AT_FLOOR), readers)
    yield write("DELETE a scattered 1%", loaded, ("delete",), remaining, (25, 2), with_spark)
    updated = f"SELECT id, amount + ({SCATTERED})::INT AS amount {everything}"
    yield write("UPDATE a scattered 1%", loaded, ("update",), updated, (10, 2), with_spark)
    yield merge("MERGE 1% changed and 0.1% new rows", orders.count // 100, orders.count // 1000, (15, 2))
    yield merge("MERGE 1,000 scattered rows", 1000, 0, (30, 2))
    after_delete = _both(delta=[c.DUCKDB_DELTA, c.DELTALAKE, c.POLARS_DELTA], iceberg=[c.DUCKDB_REST, c.PYICEBERG])
    yield Row("Sum by status after that DELETE", deleted, ("sum_by_status",), sums(remaining), (1.7, 2), after_delete)
    removed = f"SELECT count(*), sum(id) {everything} WHERE {SCATTERED}"
    ducklake = _both(c.DUCKLAKE)
    yield Row("The rows that DELETE removed", deleted, ("removed_rows",), lambda _: answer(removed), (2, 2), ducklake)
    yield write("UNDO of that DELETE", deleted, ("undo",), everything, (20, 20), ducklake)
    appended = Start("appended", lambda: _loaded(orders.parts(), ("append_rows", orders.count, 100)))
    yield Row("Diff across 100 small commits", appended, ("diff", 100), lambda _: [(100,)], (20, 20), ducklake)
    small = Start("small-files", lambda: _loaded(orders.parts(200, orders.count // 1000)))
    compactors = _both(c.DUCKLAKE, delta=[c.DELTALAKE])
    first_fifth = f"{everything} WHERE id < {orders.count // 5}"
    yield write("Compact 200 small files", small, ("compact",), first_fifth, (2, 1.7), compactors)
    starters = _both(delta=[c.DUCKDB_DELTA, c.DELTALAKE], iceberg=[c.DUCKDB_BY_PATH, c.PYICEBERG])
    yield Row("Cold start to the first row", loaded, ("first_row",), lambda _: [(1,)], (2, 2), starters, cold=True)


def commit_rows(orders: Orders, shrink: int) -> Iterator[Row]:
    (first,) = orders.parts(1, 1)
    one = Start("one-row", lambda: _loaded([first]))
    appends = 300 // shrink
    appenders = _both(c.FLOOR, delta=[c.DELTALAKE], iceberg=[c.DUCKDB_REST, c.PYICEBERG])
    expected = _with_appends(f"FROM '{first}'", 1, appends)
    yield Row("One-row append", one, ("append_rows", 1, appends), expected, (2, 4), appenders, True, operations=appends)
    each = 50 // shrink
    racers = _both(delta=[c.DELTALAKE], iceberg=[c.PYICEBERG])
    expected = _with_appends(f"FROM '{first}'", 1, 8 * each)
    yield Row(f"8 processes, {each} appends each", one, ("race", 1, 8, each), expected, (3, 20), racers, writes=True)


def _long_history(name: str, shrink: int) -> tuple[Start, dict[str, int]]:
    commits = {"delta": 10_000 // shrink, "iceberg": 1000 // shrink}
    return Start(name, shared=lambda fmt, folder: large_metadata.long_history(fmt, folder, commits[fmt])), commits


def _one_row(key: int) -> Callable[[str], Rows]:
    return lambda _: [(key, "one row")]


def metadata_rows(shrink: int) -> Iterator[Row]:
    long, commits = _long_history("long-history", shrink)
    files, dead = 200_000 // shrink, 20_000 // shrink
    wide = Start("many-files", shared=lambda fmt, folder: large_metadata.many_files(fmt, folder, files, range(7, 8)))
    readers = _both(c.SAIL, c.DUCKDB_BY_PATH, c.FLOOR, delta=[c.DELTALAKE], iceberg=[c.PYICEBERG])
    read = ("read_metadata",)
    yield Row("Look up in a long history", long, ("look_up", 7), _one_row(7), (20, 5), readers, floor_call=read)
    yield Row(f"Look up among {files:,} files", wide, ("look_up", 7), _one_row(7), (2, 5), readers, floor_call=read)
    listers = _both(delta=[c.DELTALAKE, c.FLOOR], iceberg=[c.DUCKDB_BY_PATH, c.PYICEBERG])
    yield Row(
        "List the long history", long, ("history",), lambda fmt: [(commits[fmt],)], (15, 1), listers, floor_call=read
    )
    travellers = _both(c.SAIL, delta=[c.DELTALAKE], iceberg=[c.DUCKDB_BY_PATH, c.PYICEBERG])
    yield Row("Travel by time in the long history", long, ("travel", "{made}", 7), _one_row(7), (5, 5), travellers)
    littered = Start("dead-files", shared=lambda fmt, folder: large_metadata.dead_files(fmt, folder, dead))
    cleaners = _both(c.FLOOR, delta=[c.DELTALAKE], iceberg=[c.SPARK])
    name = f"VACUUM of {dead:,} dead files"
    left = [(1, 0, 1.5)]
    yield Row(name, littered, ("vacuum",), lambda _: left, (2, 2), cleaners, True, ("delete_files",), emptied="data")


def tpch_rows(cache: Path, shrink: int) -> Iterator[Row]:
    data = cache / f"tpch-{shrink}"

    def loads() -> list[Call]:
        if not (data / "queries.json").exists():
            subprocess.run([os.environ["LAKEBED_BENCH_PEERS"], "-m", "bench.tpch", data, str(1 / shrink)], check=True)
        return [("load", str(file), False, file.stem) for file in data.glob("*.parquet")]

    def expected(fmt: str) -> Rows:
        return Floor(fmt, "").tpch(str(data))

    name = f"TPC-H at scale {1 / shrink:g}"
    call = ("tpch", str(data))
    yield Row(name, Start("tpch", loads), call, expected, (AT_FLOOR, AT_FLOOR), _both(c.FLOOR), floor_call=call)


def s3_rows(orders: Orders, shrink: int) -> Iterator[Row]:
    everything = f"FROM '{orders.whole}'"
    loaded = Start("s3-orders", lambda: _loaded(orders.parts()))
    writers = _both(delta=[c.DELTALAKE], iceberg=[c.PYICEBERG])
    readers = _both(delta=[c.DELTALAKE, c.DUCKDB_DELTA], iceberg=[c.PYICEBERG, c.DUCKDB_BY_PATH])
    key = orders.count * 5 // 9
    yield Row("S3: open and look up", loaded, ("look_up", key), _found(orders, key), (2, 2), readers, on_s3=True)
    expected = _with_appends(everything, orders.count, 1)
    yield Row("S3: append", loaded, ("append_row", orders.count), expected, (2, 2), writers, True, on_s3=True)
    remaining = f"{everything} WHERE NOT {SCATTERED}"
    yield Row("S3: DELETE", loaded, ("delete",), lambda _: summary(remaining), (2, 2), writers, True, on_s3=True)
    long, _ = _long_history("s3-long-history", shrink * 10)
    yield Row(
        "S3: look up in a tenth of the long history", long, ("look_up", 7), _one_row(7), (2, 2), readers, on_s3=True
    )
