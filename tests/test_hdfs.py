"""What is particular to HDFS."""

from urllib.parse import parse_qs, urlsplit

import duckdb
import pytest

from support.proxy import Proxy, Reply
from support.rows import assert_same_rows
from support.stores import fetch_json


def refusal(exception, message="refused"):
    return Reply.json({"RemoteException": {"exception": exception, "message": message}}, 403)


def test_a_missing_or_wrong_web_address_is_named(con):
    query = "FROM delta.`hdfs://cluster/t`"
    with pytest.raises(duckdb.InvalidInputException, match=r"web address.*TYPE hdfs"):
        con.execute(query)
    with Proxy() as other:
        other.rule = lambda request: Reply(404, b"<html>")
        con.execute(f"CREATE SECRET (TYPE hdfs, ENDPOINT '{other.address}', DELEGATION_TOKEN 'hidden')")
        with pytest.raises(duckdb.IOException, match="not as WebHDFS would"):
            con.execute(query)
        other.rule = lambda request: refusal("InvalidToken", "token hidden has expired")
        with pytest.raises(duckdb.IOException, match=r"token \*\*\* has expired") as failure:
            con.execute(query)
    assert other.requests[0].path.endswith("&delegation=hidden")
    assert "hidden" not in f"{failure.value} {con.sql('FROM duckdb_secrets()').fetchall()}"


def test_pages_follow_the_name_nodes_order_and_a_starting_one_is_passed_over(con):
    # HDFS compares signed bytes.
    names = ["é.csv", "a.csv", "b.csv"]

    def list_one(request):
        query = parse_qs(urlsplit(request.path).query)
        index = names.index(query["startafter"][0]) + 1 if "startafter" in query else 0
        status = {"pathSuffix": names[index], "length": 1, "modificationTime": 1, "type": "FILE"}
        page = {"partialListing": {"FileStatuses": {"FileStatus": [status]}}, "remainingEntries": 2 - index}
        return Reply.json({"DirectoryListing": page})

    with Proxy() as starting, Proxy() as active:
        starting.rule, active.rule = lambda request: refusal("RetriableException"), list_one
        con.execute(f"CREATE SECRET (TYPE hdfs, ENDPOINT '{starting.address}, {active.address}')")
        assert_same_rows(con.sql("FROM glob('hdfs://c/f/*.csv')"), [(f"hdfs://c/f/{name}",) for name in names])
    assert len(starting.requests) == 1


@pytest.mark.slow
def test_spark_and_lakebed_take_turns(connect, hdfs, spark, fmt):
    name = f"delta.`{hdfs.folder}/default/t`" if fmt == "delta" else f"{spark.catalog(hdfs.folder)}.default.t"
    spark.sql(f"CREATE TABLE {name} USING {fmt} PARTITIONED BY (p) AS SELECT id, 'a b+%' || id % 2 AS p FROM range(4)")
    con = connect(hdfs.folder)
    con.execute("DELETE FROM t WHERE id = 1; INSERT INTO t VALUES (9, 'c:d')")
    spark.sql(f"REFRESH TABLE {name}")
    spark.sql(f"DELETE FROM {name} WHERE id = 2")
    rows = [(0, "a b+%0"), (3, "a b+%1"), (9, "c:d")]
    assert_same_rows(spark.sql(f"SELECT * FROM {name}"), rows)
    assert_same_rows(con.sql("FROM t"), rows)
    on_the_default_cluster = "hdfs:/" + hdfs.folder.rpartition("/")[2]
    assert_same_rows(con.sql(f"FROM {fmt}.`{on_the_default_cluster}/default/t`"), rows)


@pytest.mark.slow
def test_the_active_name_node_is_found(con, hdfs):
    with Proxy() as standby:
        standby.rule = lambda request: refusal("StandbyException")
        con.execute(f"CREATE SECRET (TYPE hdfs, ENDPOINT '{standby.address}, {hdfs.address}')")
        con.execute(f"CREATE TABLE delta.`{hdfs.folder}/t` AS SELECT 1 AS id")
        # Both formats are looked for at once, and either look may be sent before the other finds the active node.
        asked = [request.path.partition("?")[0].rpartition("/")[2] for request in standby.requests]
        assert sorted(asked) in (["_delta_log"], ["metadata"], ["_delta_log", "metadata"])
        standby.target, standby.rule, hdfs.rule = hdfs.target, hdfs.rule, standby.rule
        assert_same_rows(con.sql(f"FROM delta.`{hdfs.folder}/t`"), [(1,)])


@pytest.mark.slow
def test_another_user_reads_but_is_refused_a_write(connect, hdfs, fmt):
    connect(hdfs.folder).execute(f"CREATE TABLE t USING {fmt} AS SELECT 1 AS id")
    con = connect(hdfs.folder).execute("CREATE SECRET (TYPE hdfs, USER 'guest')")
    with pytest.raises(duckdb.IOException, match=r"Permission denied: user=guest.*HADOOP_USER_NAME"):
        con.execute("INSERT INTO t VALUES (2)")
    assert_same_rows(con.sql("FROM t"), [(1,)])


@pytest.mark.slow
def test_a_rename_that_arrives_after_its_writer_gave_up_does_not_land(connect, hdfs, hdfs_server):
    con = connect(hdfs.folder)
    con.execute("CREATE TABLE t AS SELECT 1 AS id")
    late = []

    def hold_back(request):
        is_commit = "renameoptions=NONE" in request.path and request.path.count("_delta_log") == 2
        return late.append(request.path) or refusal("IOException") if is_commit else request.forward()

    hdfs.rule = hold_back
    with pytest.raises(duckdb.IOException, match="Cannot write"):
        con.execute("INSERT INTO t VALUES (2)")
    with pytest.raises(OSError, match="404"):
        fetch_json(hdfs_server.web + late[0], method="PUT")
    assert_same_rows(con.sql("FROM t"), [(1,)])
