"""UPDATE and DELETE, in both write modes."""

import pytest

from support.readers import read_with_peer
from support.rows import assert_same_rows
from support.tables import data_files, using


@pytest.fixture
def table(con, fmt, mode, warehouse):
    con.execute(f"CREATE TABLE t (x INT, y VARCHAR) {using(fmt, mode)}")
    con.execute("INSERT INTO t VALUES (1, 'a'), (2, 'b'), (NULL, 'c')")
    con.execute("CREATE TEMPORARY TABLE s AS FROM (VALUES (1, 'p'), (1, 'p'), (5, 'q')) v(x, z)")
    return warehouse / "default" / "t"


@pytest.mark.parametrize(
    ("statement", "count", "expected"),
    [
        ("DELETE FROM t WHERE x = 2", 1, [(1, "a"), (None, "c")]),
        ("DELETE FROM t WHERE x < 200", 2, [(None, "c")]),
        ("DELETE FROM t", 3, []),
        ("DELETE FROM t USING s WHERE t.x = s.x", 1, [(2, "b"), (None, "c")]),
        ("DELETE FROM t WHERE x = (SELECT max(x) FROM t)", 1, [(1, "a"), (None, "c")]),
        ("DELETE FROM t WHERE NOT EXISTS (FROM s WHERE s.x = t.x)", 2, [(1, "a")]),
        ("UPDATE t SET x = x + 10", 3, [(11, "a"), (12, "b"), (None, "c")]),
        ("UPDATE t SET y = NULL, x = 0 WHERE x IS NULL", 1, [(1, "a"), (2, "b"), (0, None)]),
        ("UPDATE t SET y = z FROM s WHERE t.x = s.x", 1, [(1, "p"), (2, "b"), (None, "c")]),
        ("UPDATE t SET x = (SELECT count(*) FROM s WHERE s.x = t.x)", 3, [(2, "a"), (0, "b"), (0, "c")]),
        (
            "WITH c AS MATERIALIZED (FROM s) UPDATE t SET y = 'in' WHERE x IN (SELECT x FROM c)",
            1,
            [(1, "in"), (2, "b"), (None, "c")],
        ),
    ],
)
def test_a_statement_changes_its_rows_and_counts_them(con, fmt, table, statement, count, expected):
    assert con.execute(statement).fetchall() == [(count,)]
    assert_same_rows(con.sql("FROM t"), expected)
    assert_same_rows(read_with_peer(fmt, table), expected)
    assert con.sql("SELECT numOutputRows FROM (DESCRIBE HISTORY t LIMIT 1)").fetchall() == [(count,)]


def test_a_deleted_row_is_not_found_by_its_null(con, table):
    con.execute("INSERT INTO t VALUES (7, NULL), (8, 'h'); DELETE FROM t WHERE x = 7")
    assert con.sql("FROM t WHERE y IS NULL").fetchall() == []
    assert con.sql("SELECT count(*) FROM t WHERE y IS NULL").fetchall() == [(0,)]


def test_the_write_mode_decides_whether_a_file_is_rewritten(con, mode, table):
    before = data_files(con)
    con.execute("DELETE FROM t WHERE x = 1")
    assert (data_files(con) == before) == (mode == "merge-on-read")


def test_a_file_that_is_mostly_deleted_is_rewritten(con, fmt):
    con.execute(f"CREATE TABLE t USING {fmt} AS FROM range(20000) r(x)")
    before = data_files(con)
    con.execute("DELETE FROM t WHERE x % 2 = 0")
    assert data_files(con) == before
    con.execute("DELETE FROM t WHERE x % 10 <> 1")
    assert data_files(con).isdisjoint(before)
    assert_same_rows(con.sql("FROM t"), [(x,) for x in range(1, 20000, 10)])


def test_a_rewrite_keeps_earlier_deletes(con, fmt):
    con.execute(f"CREATE TABLE t USING {fmt} AS FROM range(1, 4) r(x)")
    con.execute("DELETE FROM t WHERE x = 1")
    setting = {"delta": "'delta.enableDeletionVectors' = 'false'", "iceberg": "'write.delete.mode' = 'copy-on-write'"}
    con.execute(f"ALTER TABLE t SET TBLPROPERTIES ({setting[fmt]})")
    con.execute("DELETE FROM t WHERE x = 2")
    assert con.sql("FROM t").fetchall() == [(3,)]


def test_returning_gives_the_new_or_the_deleted_rows(con, table):
    assert con.execute("UPDATE t SET x = 7 WHERE y = 'a' RETURNING *").fetchall() == [(7, "a")]
    assert con.execute("DELETE FROM t WHERE x = 2 RETURNING y, x").fetchall() == [("b", 2)]
    assert_same_rows(con.execute("DELETE FROM t RETURNING y").fetchall(), [("a",), ("c",)])


def test_an_update_moves_a_row_to_its_new_partition(con, fmt, mode, warehouse):
    con.execute(f"CREATE TABLE t {using(fmt, mode, 'p')} AS SELECT i, i % 2 AS p FROM range(4) r(i)")
    con.execute("UPDATE t SET p = 5 WHERE i = 1")
    assert con.sql("SELECT i FROM t WHERE p = 5").fetchall() == [(1,)]
    assert_same_rows(read_with_peer(fmt, warehouse / "default" / "t"), [(0, 0), (1, 5), (2, 0), (3, 1)])


def test_the_history_shows_the_predicate_with_its_arguments(con, table):
    con.execute("SET lakebed_user = 'etl'; SET lakebed_commit_message = 'why'")
    con.execute("DELETE FROM t WHERE y = ?", ["b"])
    newest = (
        "SELECT operation, operationParameters['predicate'], userName, userMetadata FROM (DESCRIBE HISTORY t LIMIT 1)"
    )
    operation, predicate, user, message = con.execute(newest).fetchone()
    assert (operation, user, message) == ("DELETE", "etl", "why")
    assert "y = 'b'" in predicate
