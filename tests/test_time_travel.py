"""Reading old versions, in every spelling."""

import time

import duckdb
import pytest

from support.rows import assert_same_rows
from support.tables import columns, query, versions


@pytest.fixture
def commits(con, fmt):
    """Makes `t`, whose commit number n leaves the one row n. Gives each commit's version, and its time as UTC text."""
    con.execute(f"CREATE TABLE t USING {fmt} AS SELECT 0 AS n")
    for _ in range(2):
        # Keeps the commits' times apart.
        time.sleep(0.005)
        con.execute("UPDATE t SET n = n + 1")
    return query(con, "SELECT version, timestamp::TIMESTAMP::VARCHAR FROM (DESCRIBE HISTORY t) ORDER BY timestamp")


def test_every_spelling_reads_the_same_version(con, commits):
    version, moment = commits[1]
    for clause in [
        f"VERSION AS OF {version}",
        f"version as of '{version}'",
        f"FOR VERSION AS OF {version}",
        f"FOR SYSTEM_VERSION AS OF {version}",
        f"VERSION AS OF {version - 1} + 1",
        f"AT (VERSION => {version})",
        f"TIMESTAMP AS OF '{moment}'",
        f"FOR TIMESTAMP AS OF TIMESTAMP '{moment}'",
        f"FOR SYSTEM_TIME AS OF TIMESTAMPTZ '{moment}+00'",
        f"SYSTEM_TIME AS OF TIMESTAMP '{commits[2][1]}' - INTERVAL 1 MILLISECOND",
        f"AT (TIMESTAMP => '{moment}')",
    ]:
        assert query(con, f"SELECT t.n FROM t {clause} WHERE n >= 0") == [(1,)], clause


def test_an_old_version_takes_an_alias_and_joins(con, fmt, warehouse, commits):
    (first, _), (second, moment), _ = commits
    joined = f"""
        SELECT old.n, renamed.m, colon.n, t.n
        FROM t VERSION AS OF {first} old
        JOIN {fmt}.`{warehouse}/default/t` TIMESTAMP AS OF '{moment}' AS renamed(m) ON m > old.n,
        colon: lake.default.t VERSION AS OF {second}, t"""
    assert query(con, joined) == [(0, 1, 1, 2)]
    assert query(con, f"FROM t VERSION AS OF {first} UNION ALL FROM t VERSION AS OF {second} ORDER BY n") == [
        (0,),
        (1,),
    ]


def test_an_old_version_feeds_a_write_and_a_view(con, commits):
    con.execute(f"CREATE TEMPORARY VIEW v AS FROM t VERSION AS OF {commits[1][0]}")
    con.execute(f"INSERT INTO t FROM t VERSION AS OF {commits[0][0]}")
    con.execute(f"MERGE INTO t USING t VERSION AS OF {commits[1][0]} s ON t.n = s.n WHEN NOT MATCHED THEN INSERT *")
    assert_same_rows(query(con, "FROM t"), [(0,), (1,), (2,)])
    assert query(con, "FROM v") == [(1,)]


def test_the_version_may_be_a_parameter_or_a_variable(con, commits):
    for n, (version, moment) in enumerate(commits):
        assert con.execute("FROM t VERSION AS OF ?", [version]).fetchall() == [(n,)]
        assert con.execute("FROM t TIMESTAMP AS OF $1 WHERE n = $2", [moment, n]).fetchall() == [(n,)]
    con.execute(f"SET VARIABLE wanted = {commits[1][0]}")
    assert query(con, "FROM t VERSION AS OF getvariable('wanted')") == [(1,)]


def test_a_time_picks_the_newest_version_not_later(con, commits):
    for n, (_, moment) in enumerate(commits):
        assert query(con, f"FROM t TIMESTAMP AS OF TIMESTAMP '{moment}' + INTERVAL 999 MICROSECONDS") == [(n,)]
    assert query(con, f"FROM t TIMESTAMP AS OF TIMESTAMP '{commits[1][1]}' - INTERVAL 1 MICROSECOND") == [(0,)]
    assert query(con, "FROM t TIMESTAMP AS OF current_timestamp + INTERVAL 1 SECOND") == [(2,)]


def test_a_time_without_a_zone_is_in_the_connections(con, commits):
    moment = commits[1][1]
    con.execute("SET TimeZone = 'Asia/Tokyo'")
    assert query(con, f"FROM t TIMESTAMP AS OF TIMESTAMP '{moment}' + INTERVAL 9 HOURS") == [(1,)]
    assert query(con, f"FROM t TIMESTAMP AS OF (TIMESTAMP '{moment}' + INTERVAL 9 HOURS)::VARCHAR") == [(1,)]
    assert query(con, f"FROM t TIMESTAMP AS OF '{moment}+00'") == [(1,)]


def test_what_cannot_be_read_names_what_can(con, commits):
    readable = rf"Versions (from )?{commits[0][0]} .*to {commits[2][0]} .*can be read"
    for clause, message in [
        ("VERSION AS OF 77", readable),
        ("VERSION AS OF -1", readable),
        ("TIMESTAMP AS OF '2001-01-01'", commits[0][1][:19]),
        ("TIMESTAMP AS OF 'yesterday-ish'", "no time"),
        ("TIMESTAMP AS OF 5", "no time"),
        ("VERSION AS OF 1.5", "whole number"),
        ("VERSION AS OF NULL", "NULL"),
        ("VERSION AS OF 'no_such_tag'", "no_such_tag"),
    ]:
        with pytest.raises(duckdb.Error, match=message):
            query(con, f"FROM t {clause}")


def test_an_old_version_has_its_own_columns(con, commits):
    con.execute("ALTER TABLE t RENAME n TO m; ALTER TABLE t ADD COLUMN n STRING; INSERT INTO t VALUES (3, 'x')")
    assert columns(con, f"FROM t VERSION AS OF {commits[1][0]}") == [("n", "INTEGER")]
    assert query(con, f"FROM t VERSION AS OF {commits[1][0]} WHERE n = 1") == [(1,)]


def test_an_old_version_leaves_out_uncommitted_rows(con, commits):
    con.execute("BEGIN; INSERT INTO t VALUES (9)")
    assert query(con, f"FROM t VERSION AS OF {commits[2][0]}") == [(2,)]


def test_iceberg_takes_a_branch_or_tag(con):
    con.execute("CREATE TABLE t USING iceberg AS SELECT 0 AS n; UPDATE t SET n = 1")
    con.execute(f"""
        ALTER TABLE t CREATE TAG start AS OF VERSION {versions(con)[0]} RETAIN 2 DAYS;
        ALTER TABLE t CREATE BRANCH audit WITH SNAPSHOT RETENTION 3 SNAPSHOTS 4 HOURS;
        UPDATE t.branch_audit SET n = 2""")
    assert query(con, "FROM t VERSION AS OF 'start'") == query(con, "FROM t VERSION AS OF start") == [(0,)]
    assert query(con, "FROM t VERSION AS OF 'audit'") == query(con, "FROM default.t.branch_audit") == [(2,)]
    retention = "SELECT name, max_reference_age_in_ms, min_snapshots_to_keep, max_snapshot_age_in_ms FROM t.refs"
    expected = [("main", None, None, None), ("start", 172_800_000, None, None), ("audit", None, 3, 14_400_000)]
    assert_same_rows(query(con, retention), expected)


def test_spark_travels_to_the_same_rows(con, fmt, warehouse, commits, spark):
    name = spark.table(fmt, warehouse / "default" / "t")
    version, moment = commits[1]
    assert spark.rows(f"SELECT * FROM {name} VERSION AS OF {version}") == [(1,)]
    assert spark.rows(f"SELECT * FROM {name} TIMESTAMP AS OF '{moment}'") == [(1,)]
