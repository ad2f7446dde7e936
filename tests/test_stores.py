"""What holds on every remote store."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from support.proxy import BadNetwork, Reply
from support.rows import assert_same_rows
from support.stores import STORES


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


COMMIT_MARKS = {
    "s3": "if-none-match",
    "oss": "x-oss-forbid-overwrite",
    "gcs": "ifGenerationMatch=0",
    "hdfs": "renameoptions=NONE",
}


def is_commit(store, request):
    return COMMIT_MARKS[store] in f"{request.path} {request.headers}" and ".json" in request.path


def proxy_of(store, request):
    return request.getfixturevalue("s3_proxy" if store == "s3" else store)


@pytest.mark.parametrize("store", STORES)
def test_a_refusal_fails_a_commit_unless_an_earlier_request_may_have_landed(cli, request, store, fmt):
    proxy = proxy_of(store, request)
    serve, after_landing = proxy.rule, []
    denial = {"RemoteException": {"exception": "AccessControlException", "message": "refused"}}
    refusal = Reply.json(denial, 403) if store == "hdfs" else Reply.s3_error(403, "AccessDenied")

    def run(statement):
        return cli("-w", proxy.folder, "--format", "csv", "-c", statement)

    def refuse_commits(sent):
        if not is_commit(store, sent):
            return serve(sent)
        if not after_landing:
            return refusal
        serve(sent)
        return after_landing.pop()

    run(f"CREATE TABLE t USING {fmt} AS SELECT 1 AS id")
    proxy.rule = refuse_commits
    assert "Cannot write" in (error := run("INSERT INTO t VALUES (2)").stderr) and "unknown" not in error
    # A request is sent again unasked, by libcurl when its connection breaks or by a proxy that we only hear refuse.
    for id, reply in [(3, None), (4, refusal)]:
        after_landing.append(reply)
        assert (run(f"INSERT INTO t VALUES ({id})").stderr, after_landing) == ("", [])
    assert run("FROM t ORDER BY id").stdout.split() == ["id", "1", "3", "4"]


@pytest.mark.parametrize(
    ("store", "each"),
    [
        pytest.param("s3", 20, marks=pytest.mark.interop),
        *(pytest.param(store, 500 if store == "s3" else 40, marks=pytest.mark.slow) for store in COMMIT_MARKS),
    ],
)
def test_each_commit_lands_once_through_a_bad_network(connect, request, store, fmt, each):
    proxy = proxy_of(store, request)
    writers = 2
    connections = [connect(proxy.folder) for _ in range(writers)]
    connections[0].execute(f"CREATE TABLE t (n INT) USING {fmt}")

    def write(writer):
        for n in range(writer, writers * each, writers):
            connections[writer].execute(f"INSERT INTO t VALUES ({n})")

    busy = Reply.s3_error(503, "SlowDown") if store in ("s3", "oss") else Reply(503)
    proxy.rule = network = BadNetwork(proxy.rule, partial(is_commit, store), busy)
    with ThreadPoolExecutor(writers) as pool:
        list(pool.map(write, range(writers)))
    assert network.unused == []
    assert_same_rows(connect(proxy.folder).sql("FROM t"), [(n,) for n in range(writers * each)])
