"""What holds on every remote store."""

import os
import random
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.proxy import Reply
from support.rows import assert_same_rows


def test_the_store_keeps_the_storage_contract(remote_folder, program):
    tests = program.with_name("lakebed_tests")
    if not tests.exists():
        pytest.skip("needs the C++ tests: run ./dev build")
    environment = {**os.environ, "LAKEBED_TEST_FOLDER": remote_folder}
    result = subprocess.run([tests, "--gtest_filter=Remote/*"], env=environment, capture_output=True, text=True)
    assert result.returncode == 0 and "OK ] Remote/" in result.stdout and "SKIPPED" not in result.stdout, result.stdout


def test_the_demo_leaves_what_it_leaves_on_a_disk(cli, connect, con, warehouse, remote_folder):
    for location in [remote_folder, warehouse]:
        result = cli("-w", location, "demo")
        assert result.returncode == 0, result.stderr
    for table in ["orders_delta", "orders_iceberg"]:
        for query in [f"FROM {table}", f"SELECT operation, numOutputRows FROM (DESCRIBE HISTORY {table})"]:
            assert_same_rows(connect(remote_folder).sql(query), con.sql(query))


def test_sixteen_racing_processes_all_land(cli, connect, remote_folder, fmt):
    con = connect(f"{remote_folder}/wh")
    con.execute(f"CREATE TABLE t (writer INT, n INT) USING {fmt}")

    def write(writer):
        statements = "".join(f"INSERT INTO t VALUES ({writer}, {n});" for n in range(4))
        return cli("-w", f"{remote_folder}/wh", "-c", statements, timeout=600)

    with ThreadPoolExecutor(16) as pool:
        assert [result.stderr for result in pool.map(write, range(16)) if result.returncode] == []
    assert_same_rows(con.sql("FROM t"), [(writer, n) for writer in range(16) for n in range(4)])


def test_clean_up_deletes_only_what_no_version_needs(connect, remote_folder, fmt):
    con = connect(remote_folder)
    con.execute(f"CREATE TABLE t USING {fmt} PARTITIONED BY (p) AS SELECT range AS id, id % 2 AS p FROM range(4)")
    con.execute("DELETE FROM t WHERE p = 1; VACUUM t RETAIN 0 HOURS FORCE")
    assert_same_rows(con.sql(f"SELECT count(*) FROM glob('{remote_folder}/**/p=*/*.parquet')"), [(1,)])
    assert_same_rows(con.sql("FROM t"), [(0, 0), (2, 0)])
    assert con.execute("VERIFY TABLE t").fetchall() == []


def test_tables_are_listed_dropped_and_brought_back(connect, remote_folder, fmt):
    con = connect(f"{remote_folder}/wh")
    con.execute(f"CREATE SCHEMA s; USE s; CREATE TABLE t USING {fmt} PARTITIONED BY (p) AS SELECT 1 id, 'a b+%:/é' p")
    assert_same_rows(con.sql("SHOW TABLES"), [("t",)])
    con.execute("DROP TABLE t")
    assert_same_rows(con.sql("SHOW TABLES"), [])
    con.execute("UNDROP TABLE t")
    assert_same_rows(con.sql("FROM t"), [(1, "a b+%:/é")])
    con.execute("DROP TABLE t PURGE; USE default; DROP SCHEMA s")
    assert_same_rows(con.sql(f"FROM glob('{remote_folder}/wh/s/t/**')"), [])
    assert_same_rows(con.sql("SELECT schema_name FROM duckdb_schemas() WHERE schema_name = 's'"), [])


COMMIT_MARKS = {"oss": "x-oss-forbid-overwrite", "gcs": "ifGenerationMatch=0", "hdfs": "renameoptions=NONE"}


@pytest.mark.slow
@pytest.mark.parametrize("store", COMMIT_MARKS)
def test_each_commit_lands_once_through_a_bad_network(connect, request, store, fmt):
    proxy = request.getfixturevalue(store)
    serve, chance, injected = proxy.rule, random.Random(7), Counter()

    def make_trouble(request):
        is_commit = COMMIT_MARKS[store] in f"{request.path} {request.headers}"
        faults = ["reset", "lose reply", "cut short", "busy", "busy after", "send twice"]
        fault = chance.choice(faults) if chance.random() < (0.4 if is_commit else 0.02) else None
        injected[fault] += is_commit
        if fault in ("reset", "busy"):
            return Reply(503) if fault == "busy" else None
        reply = serve(request)
        reply.cut_short = fault == "cut short"
        return (
            serve(request)
            if fault == "send twice"
            else {"lose reply": None, "busy after": Reply(503)}.get(fault, reply)
        )

    writers, each = 2, 40
    connections = [connect(proxy.folder) for _ in range(writers)]
    connections[0].execute(f"CREATE TABLE t (n INT) USING {fmt}")
    proxy.rule = make_trouble

    def write(writer):
        for n in range(writer, writers * each, writers):
            connections[writer].execute(f"INSERT INTO t VALUES ({n})")

    with ThreadPoolExecutor(writers) as pool:
        list(pool.map(write, range(writers)))
    assert len(+injected) == 7
    assert_same_rows(connect(proxy.folder).sql("FROM t"), [(n,) for n in range(writers * each)])
