"""BEGIN, COMMIT and ROLLBACK, and what two connections see of each other."""

import threading

import duckdb
import pytest

from support.readers import read_with_peer
from support.rows import assert_same_rows
from support.tables import files_in

START = [(1, 10), (2, 20), (3, 30)]


@pytest.fixture
def table(con, fmt, warehouse):
    con.execute(f"CREATE TABLE t USING {fmt} AS FROM (VALUES (1, 10), (2, 20), (3, 30)) v(id, n)")
    return warehouse / "default" / "t"


@pytest.fixture
def other(connect, table):
    """A connection that shares nothing with `con`."""
    connection = connect()
    connection.execute("SET lakebed_user = 'loader'")
    return connection


def history(con):
    return con.sql("SELECT version, operation, numOutputRows FROM (DESCRIBE HISTORY t)").fetchall()


def test_a_transaction_reads_its_own_writes_and_publishes_them_as_one_commit(con, other, fmt, table):
    con.execute("BEGIN")
    con.execute("INSERT INTO t VALUES (4, 40), (5, 50), (6, 60)")
    con.execute("DELETE FROM t WHERE id IN (1, 4)")
    con.execute("UPDATE t SET n = n + 1 WHERE id IN (2, 5)")
    expected = [(2, 21), (3, 30), (5, 51), (6, 60)]
    assert_same_rows(con.sql("FROM t"), expected)
    assert con.sql("SELECT count(*) FROM t").fetchall() == [(4,)]
    assert_same_rows(other.sql("FROM t"), START)
    con.execute("COMMIT")
    assert_same_rows(other.sql("FROM t"), expected)
    assert_same_rows(read_with_peer(fmt, table), expected)
    assert [entry[1:] for entry in history(other)][:-1] == [("TRANSACTION", 7)]


@pytest.mark.parametrize("ending", ["rollback", "close", "error"])
def test_a_transaction_that_does_not_commit_leaves_no_trace(con, other, table, ending):
    before = files_in(table)
    con.execute("BEGIN; INSERT INTO t VALUES (4, 40); UPDATE t SET n = 0; ALTER TABLE t ADD COLUMN c INT")
    if ending == "close":
        con.close()
    else:
        if ending == "error":
            with pytest.raises(duckdb.ConversionException):
                con.execute("INSERT INTO t SELECT id, 'x' || id, 1 FROM t")
        con.execute("ROLLBACK")
    assert_same_rows(other.sql("FROM t"), START)
    assert files_in(table) == before


def test_a_transaction_keeps_one_snapshot(con, other):
    con.execute("BEGIN")
    assert_same_rows(con.sql("FROM t"), START)
    other.execute("DELETE FROM t WHERE id = 1; ALTER TABLE t ADD COLUMN c INT")
    assert_same_rows(con.sql("FROM t"), START)
    con.execute("COMMIT")
    assert_same_rows(con.sql("FROM t"), [(2, 20, None), (3, 30, None)])


def test_a_transaction_that_changes_nothing_commits_nothing(con, table):
    before = files_in(table)
    con.execute("BEGIN; DELETE FROM t WHERE id = 9; INSERT INTO t VALUES (9, 9); DELETE FROM t WHERE id = 9; COMMIT")
    assert files_in(table) == before


def test_a_table_can_be_altered_between_writes(con, other, fmt, table):
    widening = "'delta.enableTypeWidening' = 'true'" if fmt == "delta" else "'owner' = 'finance'"
    con.execute(f"""
        BEGIN;
        INSERT INTO t VALUES (4, 40), (7, 70);
        DELETE FROM t WHERE id IN (1, 7);
        ALTER TABLE t SET TBLPROPERTIES ({widening});
        ALTER TABLE t ALTER COLUMN n TYPE BIGINT;
        ALTER TABLE t RENAME COLUMN id TO k;
        ALTER TABLE t ADD COLUMN c VARCHAR;
        INSERT INTO t VALUES (5, 5000000000, 'new')""")
    for reader in (con, other):
        assert_same_rows(reader.sql("FROM t WHERE n >= 30"), [(3, 30, None), (4, 40, None), (5, 5000000000, "new")])
        assert_same_rows(reader.sql("SELECT k FROM t WHERE c IS NULL AND k < 5"), [(2,), (3,), (4,)])
        if reader is con:
            con.execute("COMMIT")


def test_a_table_is_created_and_filled_in_one_commit(con, connect, fmt):
    con.execute(f"BEGIN; CREATE TABLE t (id INT) USING {fmt}; INSERT INTO t VALUES (1), (2), (3)")
    con.execute("DELETE FROM t WHERE id = 2; ALTER TABLE t ADD COLUMN n INT")
    assert connect().sql("SHOW TABLES").fetchall() == []
    con.execute("COMMIT")
    assert_same_rows(connect().sql("FROM t"), [(1, None), (3, None)])
    assert len(history(con)) == 1


def test_a_second_table_in_a_directory_is_refused(con, fmt, table):
    con.execute(f"CREATE TABLE u (id INT) USING {fmt}; BEGIN; INSERT INTO t VALUES (4, 40)")
    with pytest.raises(duckdb.Error, match=r"SQL or REST catalog"):
        con.execute("INSERT INTO u VALUES (1)")
    con.execute("ROLLBACK")
    assert_same_rows(con.sql("FROM t"), START)


UPSERT_9 = "MERGE INTO t USING (SELECT 9 AS id) s ON t.id = s.id WHEN NOT MATCHED THEN INSERT VALUES (s.id, 0)"


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        ("INSERT INTO t VALUES (4, 0)", "INSERT INTO t VALUES (4, 0)", [*START, (4, 0), (4, 0)]),
        ("INSERT INTO t VALUES (4, 0)", "DELETE FROM t", [(4, 0)]),
        ("INSERT INTO t VALUES (4, 0)", "ALTER TABLE t SET TBLPROPERTIES ('a' = 'b')", [*START, (4, 0)]),
        ("DELETE FROM t WHERE id = 1", "DELETE FROM t WHERE id = 2", [(3, 30)]),
        ("DELETE FROM t WHERE id % 3 = 1", "UPDATE t SET n = 0 WHERE id % 3 = 2", [(2, 0), (3, 30)]),
        (
            "UPDATE t SET n = 0 WHERE id = 2",
            "INSERT INTO t VALUES (0, 0), (9, 0)",
            [(0, 0), (1, 10), (2, 0), (3, 30), (9, 0)],
        ),
        (UPSERT_9, UPSERT_9.replace("9", "8"), [*START, (8, 0), (9, 0)]),
        ("ALTER TABLE t SET TBLPROPERTIES ('a' = 'b')", "DELETE FROM t WHERE id = 1", START[1:]),
    ],
)
def test_writers_that_touch_different_rows_both_commit(con, other, fmt, table, ours, theirs, expected):
    con.execute(f"BEGIN; {ours}")
    other.execute(theirs)
    con.execute("COMMIT")
    assert_same_rows(other.sql("FROM t"), expected)
    assert_same_rows(read_with_peer(fmt, table), expected)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("UPDATE t SET n = n + 1 WHERE id = 1", "UPDATE t SET n = n + 1 WHERE id = 1"),
        ("UPDATE t SET n = 0 WHERE id = 1", "DELETE FROM t WHERE id = 1"),
        ("DELETE FROM t WHERE n < 15", "INSERT INTO t VALUES (4, 5)"),
        ("DELETE FROM t WHERE id = 1 AND EXISTS (FROM t WHERE id = 2)", "DELETE FROM t WHERE id = 2"),
        ("SELECT count(*) FROM t; INSERT INTO t VALUES (4, 3)", "INSERT INTO t VALUES (5, 3)"),
        ("SELECT max(id) FROM t; INSERT INTO t VALUES (4, 0)", "INSERT INTO t VALUES (4, 0)"),
        ("FROM t WHERE id = 9; INSERT INTO t VALUES (9, 0)", "INSERT INTO t VALUES (9, 0)"),
        ("FROM t WHERE n IS NULL; INSERT INTO t VALUES (9, 0)", "INSERT INTO t VALUES (8, NULL)"),
        (UPSERT_9, UPSERT_9),
        ("INSERT OVERWRITE t VALUES (7, 0), (8, 0)", "INSERT OVERWRITE t VALUES (5, 0), (6, 0)"),
        ("INSERT OVERWRITE t VALUES (7, 0)", "INSERT INTO t VALUES (4, 0)"),
        ("INSERT INTO t REPLACE WHERE id > 5 VALUES (7, 0)", "INSERT INTO t VALUES (8, 0)"),
        ("TRUNCATE t", "INSERT INTO t VALUES (4, 0)"),
        ("ALTER TABLE t ALTER COLUMN n SET NOT NULL", "INSERT INTO t VALUES (4, NULL)"),
    ],
)
def test_a_true_conflict_names_the_other_commit_and_changes_nothing(con, other, ours, theirs):
    con.execute("BEGIN")
    for statement in ours.split(";"):
        con.execute(statement).fetchall()
    other.execute(theirs)
    version, operation, _ = history(other)[0]
    expected = other.sql("FROM t").fetchall()
    with pytest.raises(duckdb.TransactionException, match=rf"version {version} \({operation} by loader\)"):
        con.execute("COMMIT")
    assert_same_rows(con.sql("FROM t"), expected)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("INSERT INTO t VALUES (4, NULL)", "ALTER TABLE t ALTER COLUMN n SET NOT NULL"),
        ("INSERT INTO t VALUES (4, 0)", "ALTER TABLE t DROP COLUMN n"),
        ("INSERT INTO t VALUES (4, 0)", "CREATE OR REPLACE TABLE t AS SELECT 'a' AS id, 'b' AS n"),
        ("INSERT INTO t VALUES (4, 0)", "DROP TABLE t; CREATE TABLE t (id INT, n INT) USING {fmt}"),
        ("ALTER TABLE t ADD COLUMN a INT", "ALTER TABLE t ADD COLUMN b INT"),
    ],
)
def test_a_change_of_definition_stops_a_writer_that_counted_on_the_old_one(con, other, fmt, ours, theirs):
    con.execute(f"BEGIN; {ours}")
    other.execute(theirs.format(fmt=fmt))
    expected = other.sql("FROM t").fetchall()
    with pytest.raises(duckdb.TransactionException, match="Nothing was committed"):
        con.execute("COMMIT")
    assert_same_rows(con.sql("FROM t"), expected)


def test_two_writers_fill_an_empty_table(con, connect, fmt):
    con.execute(f"CREATE TABLE t (id INT) USING {fmt}; BEGIN; INSERT INTO t VALUES (1)")
    connect().execute("INSERT INTO t VALUES (2)")
    con.execute("COMMIT")
    assert_same_rows(con.sql("FROM t"), [(1,), (2,)])
    second, first = history(con)[:2]
    assert_same_rows(con.sql(f"FROM t VERSION AS OF {first[0]}"), [(2,)])
    assert_same_rows(con.sql(f"FROM t VERSION AS OF {second[0]}"), [(1,), (2,)])


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("UPDATE t SET n = n + meddle(1) WHERE id = 1", [(1, 101), (2, 20), (3, 30)]),
        ("DELETE FROM t WHERE meddle(n) < 25", [(1, 100), (3, 30)]),
        (
            "MERGE INTO t USING (SELECT 1 AS id) s ON t.id = s.id WHEN MATCHED THEN UPDATE SET n = meddle(n) * 2",
            [(1, 200), (2, 20), (3, 30)],
        ),
    ],
)
def test_a_lone_statement_that_meets_a_conflict_runs_again(con, other, statement, expected):
    once = threading.Lock()

    def meddle(value):
        if once.acquire(blocking=False):
            other.execute("UPDATE t SET n = 100 WHERE id = 1")
        return value

    con.create_function("meddle", meddle, ["INTEGER"], "INTEGER", side_effects=True)
    assert con.execute(statement).fetchall() == [(1,)]
    assert_same_rows(other.sql("FROM t"), expected)


def test_an_append_only_table_keeps_its_rows(con):
    con.execute(
        "CREATE TABLE t TBLPROPERTIES ('delta.appendOnly' = 'true') AS SELECT 1 AS id; INSERT INTO t VALUES (2)"
    )
    for statement in (
        "DELETE FROM t WHERE id = 1",
        "UPDATE t SET id = 3",
        "TRUNCATE t",
        "INSERT OVERWRITE t VALUES (3)",
        "CREATE OR REPLACE TABLE t (id INT)",
        "RESTORE TABLE t TO VERSION AS OF 0",
    ):
        with pytest.raises(duckdb.Error, match="append-only"):
            con.execute(statement)
    assert_same_rows(con.sql("FROM t"), [(1,), (2,)])


def test_a_table_that_became_append_only_refuses_a_delete_of_the_transactions_own_rows(con, connect):
    con.execute("CREATE TABLE t (id INT); BEGIN; INSERT INTO t VALUES (1); INSERT OVERWRITE t VALUES (2)")
    connect().execute("ALTER TABLE t SET TBLPROPERTIES ('delta.appendOnly' = 'true')")
    with pytest.raises(duckdb.Error, match="made the table append-only"):
        con.execute("COMMIT")
    assert con.sql("FROM t").fetchall() == []


def test_a_new_rule_applies_to_rows_that_a_transaction_added_and_deleted(con, other):
    con.execute("BEGIN; INSERT INTO t VALUES (7, NULL); DELETE FROM t WHERE id IN (1, 7)")
    other.execute("ALTER TABLE t ALTER n SET NOT NULL")
    with pytest.raises(duckdb.TransactionException, match="changed the rules"):
        con.execute("COMMIT")
    assert_same_rows(con.sql("FROM t"), START)


def test_an_idle_connection_follows_a_table_that_was_dropped_and_made_again(con, other, fmt):
    assert_same_rows(con.sql("FROM t"), START)
    other.execute(f"DROP TABLE t PURGE; CREATE TABLE t USING {fmt} AS SELECT 7 AS id, 70 AS n")
    con.execute("INSERT INTO t VALUES (8, 80)")
    for reader in (con, other):
        assert_same_rows(reader.sql("FROM t"), [(7, 70), (8, 80)])


@pytest.mark.parametrize("has_begun", [False, True])
def test_an_idle_connection_neither_reads_stale_rows_nor_commits_into_a_cleaned_log(con, other, table, has_begun):
    other.execute("""ALTER TABLE t SET TBLPROPERTIES (
        'delta.checkpointInterval' = '3', 'write.metadata.previous-versions-max' = '1')""")
    con.execute("BEGIN; INSERT INTO t VALUES (0, 0)" if has_begun else "FROM t").fetchall()
    for key in range(4, 12):
        other.execute(f"INSERT INTO t VALUES ({key}, 0)")
    log = sorted(table.glob("_delta_log/0*"))
    for path in log:
        if path < max(path for path in log if "checkpoint" in path.name):
            path.unlink()
    assert not (table / "metadata" / "v3.metadata.json").exists()

    con.execute("COMMIT" if has_begun else "INSERT INTO t VALUES (0, 0)")
    for reader in (con, other):
        assert_same_rows(reader.sql("SELECT id FROM t"), [(key,) for key in range(12)])
