"""Measures tables with a long history. Run it with ./dev python. Opening needs strace."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

PROGRAM = Path(os.environ["LAKEBED_LIBRARY"]).with_name("lakebed")
# One commit a second from then on, so that 2.5 million reach almost to the present and none has expired.
START = int(time.time() - 29.5 * 24 * 3600) * 1000
# Lakebed writes the checkpoint, which it does at a multiple of 20.
COMMITS_AFTER_CHECKPOINT = 60
PEER = """
import datetime, resource, sys, pyarrow as pa
from deltalake import DeltaTable, QueryBuilder, write_deltalake
resource.setrlimit(resource.RLIMIT_DATA, (6 << 30, 6 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
path = sys.argv[1]
def sql(table, text): QueryBuilder().register("t", table).execute(text).read_all()
"""


def commit_text(version: int, file_size: int) -> str:
    """A stream's commit of one file, whose one row has the version as its id."""
    now = START + version * 1000
    stats = {"numRecords": 1, "minValues": {"id": version}, "maxValues": {"id": version}, "nullCount": {"id": 0}}
    add = {"path": file_name(version), "partitionValues": {}, "size": file_size, "modificationTime": now}
    actions: list[dict[str, object]] = [
        {"commitInfo": {"timestamp": now, "operation": "STREAMING UPDATE"}},
        {"add": {**add, "dataChange": True, "stats": json.dumps(stats)}},
    ]
    if version == 0:
        schema = {"type": "struct", "fields": [{"name": "id", "type": "long", "nullable": True, "metadata": {}}]}
        table = {"id": "stream", "format": {"provider": "parquet", "options": {}}, "schemaString": json.dumps(schema)}
        actions.append({"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}})
        actions.append({"metaData": {**table, "partitionColumns": [], "configuration": {}}})
    return "".join(json.dumps(action, separators=(",", ":")) + "\n" for action in actions)


def file_name(version: int) -> str:
    return f"part-00000-{version * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128:032x}-c000.snappy.parquet"


def write_commits(table: Path, versions: range, file_size: int) -> None:
    for version in versions:
        descriptor = os.open(f"{table}/_delta_log/{version:020}.json", os.O_WRONLY | os.O_CREAT)
        os.write(descriptor, commit_text(version, file_size).encode())
        os.utime(descriptor, ns=((START + version * 1000) * 10**6,) * 2)
        os.close(descriptor)


def measure(*command: str | Path) -> str:
    """The time and the peak memory of a new process."""
    began = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    figures = (
        f"{time.monotonic() - began:.2f} s ({usage.ru_utime + usage.ru_stime:.2f} s CPU), {usage.ru_maxrss // 1024} MB"
    )
    return figures if status == 0 else f"FAILED after {figures}"


def lists_log(table: Path, statement: str) -> bool:
    trace = table.with_name("trace")
    calls = ["strace", "-f", "--seccomp-bpf", "-y", "-e", "trace=getdents64", "-o", str(trace)]
    subprocess.run([*calls, PROGRAM, "-c", statement], check=True, stdout=subprocess.DEVNULL)
    return "_delta_log>" in trace.read_text()


def measure_opening(folder: Path, commits: int, with_peer: bool) -> None:
    """Only the data file that the lookup finds exists."""
    table, wanted = folder / "stream", commits // 3
    (table / "_delta_log").mkdir(parents=True)
    subprocess.run(
        [PROGRAM, "-c", f"COPY (SELECT {wanted}::BIGINT AS id) TO '{table / file_name(wanted)}'"], check=True
    )
    file_size, name = (table / file_name(wanted)).stat().st_size, f"delta.`{table}`"
    checkpointed = commits - COMMITS_AFTER_CHECKPOINT

    def compare(title: str, statement: str, peer: str) -> None:
        theirs = measure(sys.executable, "-c", PEER + peer, table) if with_peer else "not run"
        print(f"{commits:,} commits, {title}: {measure(PROGRAM, '-c', statement)}; deltalake {theirs}", flush=True)

    count = (f"SELECT count(*) FROM {name}", "sql(DeltaTable(path), 'SELECT count(*) FROM t')")
    write_commits(table, range(checkpointed), file_size)
    compare("count(*) with no checkpoint", *count)
    subprocess.run([PROGRAM, "-c", f"INSERT INTO {name} VALUES (-1)"], check=True, stdout=subprocess.DEVNULL)
    assert (table / "_delta_log" / "_last_checkpoint").exists()
    os.utime(table / "_delta_log" / f"{checkpointed:020}.json", ns=((START + checkpointed * 1000) * 10**6,) * 2)
    write_commits(table, range(checkpointed + 1, commits), file_size)

    when = datetime.fromtimestamp(START / 1000 + commits - 10, UTC).isoformat()
    travel = f"t = DeltaTable(path); t.load_as_version(datetime.datetime.fromisoformat('{when}')); "
    lookup = f"WHERE id = {wanted}"
    for title, statement, peer in [
        ("count(*)", *count),
        ("lookup", f"FROM {name} {lookup}", f"sql(DeltaTable(path), 'SELECT * FROM t {lookup}')"),
        ("history", f"DESCRIBE HISTORY {name} LIMIT 10", "DeltaTable(path).history(10)"),
        (
            "time travel",
            f"FROM {name} TIMESTAMP AS OF '{when}' {lookup}",
            f"{travel} sql(t, 'SELECT * FROM t {lookup}')",
        ),
        ("append", f"INSERT INTO {name} VALUES (-1)", "write_deltalake(path, pa.table({'id': [-1]}), mode='append')"),
    ]:
        compare(title + (", LISTS THE LOG" if lists_log(table, statement) else ""), statement, peer)
    shutil.rmtree(table)


def measure_appends(folder: Path, fmt: str, appends: int, upkeep: str = "") -> None:
    """`upkeep` runs after each thousand, and counts towards it."""
    import lakebed  # Not at the top: a child's peak memory counts its parent's.

    with lakebed.connect(str(folder / "appends")) as con:
        con.execute(f"CREATE TABLE t (id BIGINT) USING {fmt}")
        spans = []
        for thousand in range(appends // 1000):
            began, began_cpu = time.monotonic(), time.process_time()
            for row in range(thousand * 1000, thousand * 1000 + 1000):
                con.execute(f"INSERT INTO t VALUES ({row})")
            if upkeep:
                con.execute(upkeep)
            spans.append((time.monotonic() - began, time.process_time() - began_cpu))
        assert con.execute("SELECT count(*) FROM t").fetchall() == [(appends,)]
    shown = {"first": spans[0], "last": spans[-1], "slowest": max(spans)}
    figures = ", ".join(f"{name} {wall:.2f} s ({cpu:.2f} s CPU)" for name, (wall, cpu) in shown.items())
    print(f"{appends:,} {fmt} appends{' with expiry' if upkeep else ''}, by the thousand: {figures}", flush=True)
    shutil.rmtree(folder / "appends")


def main() -> None:
    expiry = "CALL lake.system.expire_snapshots('t', now(), retain_last => 100)"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["open", "delta-appends", "iceberg-appends", "expiring-appends"])
    parser.add_argument("count", type=int, help="of commits")
    parser.add_argument("folder", type=Path, help="to work in: 2.5 million commits take 10 GB")
    parser.add_argument("--alone", action="store_true", help="without deltalake")
    arguments = parser.parse_args()
    folder, count = arguments.folder.absolute(), arguments.count
    measurements: dict[str, Callable[[], None]] = {
        "open": lambda: measure_opening(folder, count, not arguments.alone),
        "delta-appends": lambda: measure_appends(folder, "delta", count),
        "iceberg-appends": lambda: measure_appends(folder, "iceberg", count),
        "expiring-appends": lambda: measure_appends(folder, "iceberg", count, expiry),
    }
    measurements[arguments.what]()


if __name__ == "__main__":
    main()
