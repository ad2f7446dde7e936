"""INSERT in all its forms, and what it refuses."""

import datetime

import duckdb
import pytest

from support.readers import read_with_peer
from support.rows import assert_same_rows
from support.tables import data_files, files_under, using, versions


@pytest.fixture
def table(con, fmt, warehouse):
    con.execute(f"CREATE TABLE t (id BIGINT NOT NULL, name VARCHAR, day INTEGER) {using(fmt, partitioned_by='day')}")
    con.execute("INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 2), (3, 'c', NULL)")
    return warehouse / "default" / "t"


ROWS = [(1, "a", 1), (2, "b", 2), (3, "c", None)]


def test_every_form_of_insert_adds_its_rows(con, fmt, table):
    assert con.execute("INSERT INTO t (day, id) VALUES (4, 4)").fetchall() == [(1,)]
    con.execute("INSERT INTO t BY NAME SELECT 'e' AS NAME, 5 AS id")
    con.execute("INSERT INTO t VALUES (?, ?, ?)", [6, "f", 6])
    con.executemany("INSERT INTO t VALUES (?, ?, DEFAULT)", [[7, "g"], [8, "h"]])
    con.execute("WITH first AS (FROM t WHERE id = 1) INSERT INTO t SELECT 9, name, day FROM first")
    added = [(4, None, 4), (5, "e", None), (6, "f", 6), (7, "g", None), (8, "h", None), (9, "a", 1)]
    assert_same_rows(con.sql("FROM t"), ROWS + added)
    assert_same_rows(read_with_peer(fmt, table), ROWS + added)


def test_insert_returns_its_rows_on_request(con, table):
    assert con.execute("INSERT INTO t (id) VALUES (4) RETURNING id * 2, name").fetchall() == [(8, None)]


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("INSERT INTO t VALUES (4, 'd', 'Monday')", "column day.*Monday"),
        ("INSERT INTO t SELECT 4, 'd', x FROM (VALUES ('4'), ('Monday')) v(x)", "column day.*Monday"),
        ("INSERT INTO t SELECT 4, 'd', 3000000000", "column day.*3000000000"),
        ("INSERT INTO t (day, id) VALUES (1, 'one')", "column id.*one"),
        ("INSERT INTO t VALUES (4, 'd')", "3 columns but 2 values"),
        ("INSERT INTO t BY NAME SELECT 4 AS id, 1 AS colour", "colour"),
        ("INSERT INTO t VALUES (4, 'd', 4), (NULL, 'e', 5)", "NOT NULL.*column id"),
        ("INSERT INTO t SELECT nullif(i, 300000), 'x', i % 3 FROM range(300001) r(i)", "NOT NULL.*column id"),
        ("UPDATE t SET day = name", "column day.*'[abc]'"),
        ("UPDATE t SET id = NULL", "NOT NULL.*column id"),
        ("INSERT INTO t REPLACE WHERE day = 1 VALUES (4, 'd', 2)", r"REPLACE WHERE.*day = 2"),
        ("INSERT OVERWRITE t PARTITION (name = 'a') VALUES (4, 1)", "not partitioned by.*name"),
        ("INSERT INTO t.snapshots SELECT * FROM t.snapshots", "cannot be changed"),
        ("WITH w AS (INSERT OVERWRITE t VALUES (4, 'd', 4)) SELECT 1", "statement of its own"),
        ("WITH d AS (DELETE FROM t RETURNING *) INSERT INTO t FROM d", "second write|DML"),
    ],
)
def test_a_refused_write_names_the_cause_and_leaves_nothing(con, table, statement, message):
    before = files_under(table)
    with pytest.raises(duckdb.Error, match=message):
        con.execute(statement)
    assert files_under(table) == before
    assert_same_rows(con.sql("FROM t"), ROWS)


@pytest.mark.parametrize(
    "statement",
    [
        "INSERT INTO t SELECT * FROM t WHERE false",
        "DELETE FROM t WHERE id > 9",
        "UPDATE t SET name = 'z' WHERE name = 'none'",
        "MERGE INTO t USING (SELECT 9 AS id) s ON t.id = s.id WHEN MATCHED THEN DELETE",
        "INSERT OVERWRITE t PARTITION (day) SELECT * FROM t WHERE false",
        "EXPLAIN DELETE FROM t",
        "EXPLAIN INSERT WITH SCHEMA EVOLUTION INTO t BY NAME SELECT 4 AS id, 1 AS colour",
        "PREPARE later AS DELETE FROM t",
    ],
)
def test_a_statement_that_changes_nothing_commits_nothing(con, table, statement):
    before = files_under(table)
    con.execute(statement)
    assert files_under(table) == before


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("INSERT OVERWRITE t VALUES (9, 'z', 2)", [(9, "z", 2)]),
        ("INSERT OVERWRITE TABLE t SELECT id * 10, name, day FROM t WHERE id < 3", [(10, "a", 1), (20, "b", 2)]),
        ("INSERT OVERWRITE t SELECT * FROM t WHERE false", []),
        ("INSERT OVERWRITE t PARTITION (day = 2) VALUES (9, 'z')", [ROWS[0], ROWS[2], (9, "z", 2)]),
        ("INSERT OVERWRITE t PARTITION (day = 2) SELECT 9, 'z' WHERE false", [ROWS[0], ROWS[2]]),
        ("INSERT OVERWRITE t PARTITION (day = NULL) SELECT 9, 'z'", [ROWS[0], ROWS[1], (9, "z", None)]),
        (
            "INSERT OVERWRITE t PARTITION (day) VALUES (8, 'y', NULL), (9, 'z', 1)",
            [ROWS[1], (8, "y", None), (9, "z", 1)],
        ),
        ("INSERT INTO t REPLACE WHERE id >= 2 VALUES (9, 'z', 1)", [ROWS[0], (9, "z", 1)]),
        ("TRUNCATE t", []),
    ],
)
def test_an_overwrite_replaces_what_it_names_in_one_commit(con, fmt, table, statement, expected):
    before = versions(con)
    con.execute(statement)
    assert_same_rows(con.sql("FROM t"), expected)
    assert_same_rows(read_with_peer(fmt, table), expected)
    assert versions(con)[:-1] == before


def test_overwriting_a_partition_also_takes_its_rows_from_older_partitionings(con):
    con.execute("CREATE TABLE t (category VARCHAR, region VARCHAR, n INT) USING iceberg PARTITIONED BY (category)")
    con.execute("INSERT INTO t VALUES ('A', 'us', 1), ('A', 'eu', 2)")
    con.execute("ALTER TABLE t ADD PARTITION FIELD region")
    con.execute("INSERT OVERWRITE t PARTITION (category, region) VALUES ('A', 'us', 3)")
    assert_same_rows(con.sql("FROM t"), [("A", "us", 3), ("A", "eu", 2)])


def test_a_dynamic_overwrite_follows_the_transform(con):
    con.execute("CREATE TABLE t (ts TIMESTAMP) USING iceberg PARTITIONED BY (days(ts))")
    con.execute("INSERT INTO t VALUES ('2026-01-01 10:00'), ('2026-01-02 10:00')")
    con.execute("INSERT OVERWRITE t PARTITION (ts) VALUES ('2026-01-02 23:00')")
    assert_same_rows(con.sql("FROM t"), [(datetime.datetime(2026, 1, 1, 10),), (datetime.datetime(2026, 1, 2, 23),)])


def test_evolving_keeps_the_partition_column(con, fmt, table):
    con.execute("INSERT WITH SCHEMA EVOLUTION INTO t BY NAME SELECT 4 AS id, 'red' AS colour, 4 AS day")
    expected = [(*row, None) for row in ROWS] + [(4, None, 4, "red")]
    assert_same_rows(con.sql("FROM t"), expected)
    assert_same_rows(read_with_peer(fmt, table), expected)
    assert con.sql("SELECT partitionColumns FROM (DESCRIBE DETAIL t)").fetchall() == [(["day"],)]


def test_a_struct_member_is_never_dropped_silently(con, fmt):
    con.execute(f"CREATE TABLE t (s STRUCT(a INT)[]) USING {fmt}")
    for statement in ("INSERT INTO t VALUES ([{a: 1, b: 2}])", "INSERT INTO t SELECT [{a: 1, b: 2}]"):
        with pytest.raises(duckdb.Error, match="no member b"):
            con.execute(statement)
    con.execute("INSERT INTO t VALUES ([{a: 1}])")
    with pytest.raises(duckdb.Error, match="no member b"):
        con.execute("UPDATE t SET s = [{a: 1, b: 2}]")


def test_an_infinite_time_is_refused_at_any_depth(con, fmt):
    con.execute(f"CREATE TABLE t (d DATE, s STRUCT(times TIMESTAMPTZ[])) USING {fmt}")
    with pytest.raises(duckdb.ConstraintException, match="Column d cannot hold 'infinity'"):
        con.execute("INSERT INTO t VALUES ('infinity', NULL)")
    with pytest.raises(duckdb.ConstraintException, match=r"s\.times\.element"):
        con.execute("INSERT INTO t VALUES (NULL, NULL), (NULL, {times: ['2026-01-01', '-infinity']})")


def test_many_partitions_get_one_file_each(con, fmt):
    # So little memory that partitions are set aside, and set aside again.
    con.execute("SET memory_limit = '60MB'")
    query = "SELECT i AS id, (hash(i) % 500)::INT AS part, 'row ' || i AS note FROM range(200000) r(i)"
    con.execute(f"CREATE TABLE t {using(fmt, partitioned_by='part')} AS {query}")
    con.execute("RESET memory_limit")
    assert len(data_files(con)) == 500
    assert con.sql(f"(FROM t EXCEPT ALL {query}) UNION ALL ({query} EXCEPT ALL FROM t)").fetchall() == []


def test_files_end_near_the_target_size(con, fmt, warehouse):
    target = 3_000_000
    size_property = {"delta": "delta.targetFileSize", "iceberg": "write.target-file-size-bytes"}[fmt]
    con.execute(
        f"CREATE TABLE t {using(fmt, **{size_property: target})} AS SELECT hash(i)::DOUBLE x FROM range(2000000) r(i)"
    )
    sizes = sorted(path.stat().st_size for path in (warehouse / "default" / "t").rglob("*.parquet"))
    assert len(sizes) > 3
    assert all(target <= size < 2 * target for size in sizes[1:])


def test_replacing_a_table_from_itself_keeps_its_history(con, table):
    old = versions(con)[-1]
    con.execute("CREATE OR REPLACE TABLE t AS SELECT name, id * 2 AS doubled FROM t")
    assert_same_rows(con.sql("FROM t"), [("a", 2), ("b", 4), ("c", 6)])
    assert_same_rows(con.sql(f"FROM t VERSION AS OF {old}"), ROWS)


def test_an_error_after_a_write_began_aborts_the_transaction(con, table):
    con.execute("BEGIN")
    con.execute("INSERT INTO t VALUES (4, 'd', 4)")
    with pytest.raises(duckdb.ConstraintException):
        con.execute("INSERT WITH SCHEMA EVOLUTION INTO t BY NAME SELECT NULL::BIGINT AS id, 1 AS colour")
    con.execute("COMMIT")
    assert_same_rows(con.sql("FROM t"), ROWS)


def test_cursors_see_the_warehouse(con, table):
    assert_same_rows(con.cursor().sql("FROM t"), ROWS)


def test_turning_off_external_access_holds_for_tables_too(fmt, table):
    sandbox = duckdb.connect(config={"enable_external_access": False})
    for statement in (f"FROM {fmt}.`{table}`", f"ATTACH '{table.parents[1]}' AS w (TYPE lakebed)"):
        with pytest.raises(duckdb.PermissionException):
            sandbox.execute(statement)
