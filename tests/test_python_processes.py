"""The Python calls under threads, forks, Ctrl-C and a long stream."""

import signal
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import lakebed
from support.rows import assert_same_rows
from support.tables import files_under


def start(script, *arguments):
    command = [sys.executable, "-c", textwrap.dedent(script), *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def output_of(process):
    try:
        output = process.communicate(timeout=1800)[0]
    finally:
        process.kill()
    assert process.returncode == 0
    return output


def test_threads_create_append_and_add_columns_at_once(tmp_path, fmt):
    def append(number):
        lakebed.write(tmp_path, {"id": [number], f"c{number % 2}": [1]}, "append", format=fmt, merge_schema=True)
        return lakebed.read(tmp_path).filter(f"id = {number}").count("*").fetchall()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(append, range(12))) == [[(1,)]] * 12
    assert_same_rows(lakebed.read(tmp_path).select("id, coalesce(c0, c1)"), [(n, 1) for n in range(12)])


def test_forked_processes_write_what_their_parent_has_open(tmp_path):
    script = """
        import multiprocessing, sys, lakebed
        def append(job):
            path, number = job
            lakebed.write(path, {"id": [number]}, "append")
            return lakebed.Table(path).delete("id = 0 AND ? = 4", [number])
        for fmt in ("delta", "iceberg"):
            path = f"{sys.argv[1]}/{fmt}"
            lakebed.write(path, {"id": [0]}, format=fmt)
            lakebed.read(path).fetchall()
            with multiprocessing.get_context("fork").Pool(2) as pool:
                print(pool.map_async(append, [(path, n) for n in range(1, 5)]).get(120))
            print(sorted(lakebed.read(path).fetchall()))
    """
    assert output_of(start(script, tmp_path)) == "[0, 0, 0, 1]\n[(1,), (2,), (3,), (4,)]\n" * 2


def test_ctrl_c_cancels_the_call_and_commits_nothing(tmp_path):
    script = """
        import itertools, signal, sys, duckdb, lakebed, pyarrow as pa
        signal.signal(signal.SIGINT, signal.default_int_handler)
        path = sys.argv[1]
        def announced(number):
            if number == 1:
                print("running", flush=True)
            return number
        con = lakebed.connect(path + "/none")
        con.create_function("announced", announced, ["BIGINT"], "BIGINT", side_effects=True)
        endless = "SELECT CASE WHEN range = 1 THEN announced(range) END AS id FROM range(10000000000000)"
        for call in [
            lambda: lakebed.write(path, (pa.table({"id": [announced(n)]}) for n in itertools.count()), "append"),
            lambda: lakebed.write(path, con.sql(endless), "overwrite", connection=con),
            lambda: lakebed.Table(path, connection=con).delete(f"id = (SELECT max(id) FROM ({endless}))"),
        ]:
            try:
                call()
            except KeyboardInterrupt:
                print(lakebed.read(path, connection=con).fetchall(), flush=True)
    """
    lakebed.write(tmp_path, {"id": [1]})
    before = files_under(tmp_path)
    process = start(script, tmp_path)
    watchdog = threading.Timer(60, process.kill)
    watchdog.start()
    try:
        for _ in range(3):
            assert process.stdout.readline() == "running\n"
            process.send_signal(signal.SIGINT)
            assert process.stdout.readline() == "[(1,)]\n"
        output_of(process)
    finally:
        watchdog.cancel()
        process.kill()
    assert files_under(tmp_path) == before


def test_importing_lakebed_loads_no_data_frame_library():
    script = "import sys, lakebed; print({'numpy', 'pandas', 'polars', 'pyarrow', 'ray'} & set(sys.modules))"
    assert output_of(start(script)) == "set()\n"


@pytest.mark.slow
def test_a_stream_of_20_gb_needs_less_than_1_gb(tmp_path, fmt):
    script = """
        import sys, lakebed, numpy as np, pyarrow as pa
        def batches():
            for start in range(0, 625_000_000, 500_000):
                ids = np.arange(start, start + 500_000)
                yield pa.record_batch({"id": ids, "shop": ids % 1000, "day": ids // 10**6, "amount": ids % 4096 / 4})
        lakebed.write(sys.argv[1], batches(), format=sys.argv[2])
        print(next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1])
    """
    peak = int(output_of(start(script, tmp_path, fmt))) * 1024
    print(f"The peak was {peak / 1e6:.0f} MB")
    assert peak < 10**9
    assert lakebed.read(tmp_path).aggregate("count(*), sum(id)").fetchall() == [
        (625_000_000, 624_999_999 * 312_500_000)
    ]
