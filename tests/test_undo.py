"""UNDO: its rules, its options, and its place among other commits."""

import re
from pathlib import Path

import duckdb
import pytest

from support.history import commit, newest
from support.readers import read_with_peer
from support.rows import assert_same_rows
from support.tables import query

ROWS = [(1, "a", 10), (2, "b", 20), (3, "c", 30)]


@pytest.fixture
def loaded(con, fmt):
    con.execute(f"CREATE TABLE t (id INT NOT NULL, name VARCHAR, n INT) USING {fmt}")
    return commit(con, "INSERT INTO t VALUES " + ", ".join(map(str, ROWS)))


def assert_table(con, rows):
    assert_same_rows(query(con, "FROM t"), rows)


def assert_refused(con, statement, message):
    rows, version = query(con, "FROM t"), newest(con)
    with pytest.raises(duckdb.Error, match=message):
        con.execute(statement)
    assert newest(con) == version
    assert_table(con, rows)


def test_undo_is_one_commit_that_names_the_version_and_can_be_undone(con, fmt, loaded, warehouse):
    mistake = commit(con, "DELETE FROM t WHERE id < 3")
    con.execute("INSERT INTO t VALUES (4, 'd', 40)")
    result = query(con, f"UNDO TABLE t VERSION {mistake}")
    undo, _, operation, parameters, changed_rows, *_ = query(con, "DESCRIBE HISTORY t")[0]
    assert result == [(undo, mistake, 2, 0, 0, 0)]
    assert (operation, parameters, changed_rows) == ("UNDO", {"version": str(mistake)}, 2)
    assert_same_rows(read_with_peer(fmt, warehouse / "default" / "t"), [*ROWS, (4, "d", 40)])

    for options in ["", "KEY (id)", "ALLOW DUPLICATES", "DRY RUN"]:
        assert_refused(con, f"UNDO TABLE t VERSION {mistake} {options}", f"already undone, by version {undo}")
    con.execute(f"UNDO TABLE t VERSION {undo}")
    assert_table(con, [ROWS[2], (4, "d", 40)])
    con.execute(f"UNDO TABLE t VERSION {mistake}")
    assert_table(con, [*ROWS, (4, "d", 40)])


def test_undoing_a_double_load_leaves_one_copy(con, loaded):
    again = commit(con, "INSERT INTO t FROM t")
    con.execute(f"UNDO TABLE t VERSION {again}")
    assert_table(con, ROWS)
    assert_refused(con, f"UNDO TABLE t VERSION {again}", "already undone")


def test_a_changed_row_is_shown_and_a_key_undoes_the_other_cells(con, loaded):
    mistake = commit(con, "UPDATE t SET n = 0")
    con.execute("UPDATE t SET name = 'new' WHERE id = 2")
    assert_refused(con, f"UNDO TABLE t VERSION {mistake}", r"changed since:\n  id = 2, name = b, n = 0\n.*KEY")
    con.execute("UPDATE t SET n = 33 WHERE id = 3")
    assert_refused(
        con, f"UNDO TABLE t VERSION {mistake} KEY (id)", r"since:\n  id = 3, name = c, n = 0\n.*KEEP CURRENT"
    )

    preview = query(con, f"FROM lakebed_undo(['t'], {mistake}, key := ['id'], preview := true)")
    changes = [
        (1, "a", 0, "update_preimage"),
        (1, "a", 10, "update_postimage"),
        (2, "new", 0, "update_preimage"),
        (2, "new", 20, "update_postimage"),
    ]
    assert preview == [*changes, (3, "c", 0, "conflict")]
    statement = f"UNDO TABLE t VERSION {mistake} KEY (id) ON CONFLICT KEEP CURRENT"
    version = newest(con)
    assert query(con, f"{statement} DRY RUN") == changes
    assert newest(con) == version
    assert query(con, statement)[0][2:] == (0, 0, 2, 1)
    assert_table(con, [(1, "a", 10), (2, "new", 20), (3, "c", 33)])


def test_a_long_dry_run_gives_every_row(con, fmt):
    con.execute(f"CREATE TABLE t USING {fmt} AS FROM range(40000) r(id)")
    mistake = commit(con, "DELETE FROM t")
    assert query(con, f"UNDO TABLE t VERSION {mistake} DRY RUN") == [(id, "insert") for id in range(40000)]


def test_rows_that_came_back_are_not_doubled_even_after_they_changed(con, loaded):
    mistake = commit(con, "DELETE FROM t WHERE id < 3")
    con.execute("INSERT INTO t VALUES (1, 'a', 10)")
    con.execute("UPDATE t SET n = 11 WHERE id = 1")
    assert_refused(con, f"UNDO TABLE t VERSION {mistake}", r"(?s)id = 1, name = a, n = 10.*KEY.*ALLOW DUPLICATES")
    assert query(con, f"UNDO TABLE t VERSION {mistake} KEY (id)")[0][2:] == (1, 0, 0, 1)
    assert_table(con, [(1, "a", 11), *ROWS[1:]])


def test_a_later_merge_that_inserted_rows_needs_a_decision(con, loaded):
    mistake = commit(con, "DELETE FROM t WHERE id = 1")
    merge = "MERGE INTO t USING (VALUES ({}, 'm', 0)) s(id, name, n) ON t.id = s.id "
    merge += "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
    con.execute(merge.format(2))
    assert query(con, f"UNDO TABLE t VERSION {mistake} DRY RUN") == [(*ROWS[0], "insert")]
    inserted = commit(con, merge.format(1))
    assert_refused(con, f"UNDO TABLE t VERSION {mistake}", f"MERGE of version {inserted}.*KEY.*ALLOW DUPLICATES")
    assert query(con, f"UNDO TABLE t VERSION {mistake} KEY (id)") == [(None, mistake, 0, 0, 0, 1)]
    con.execute(f"UNDO TABLE t VERSION {mistake} ALLOW DUPLICATES")
    assert_table(con, [ROWS[0], (1, "m", 0), (2, "m", 0), ROWS[2]])


def test_a_key_must_identify_a_row(con, loaded):
    mistake = commit(con, "UPDATE t SET n = 0 WHERE id < 3")
    assert_refused(con, f"UNDO TABLE t VERSION {mistake} KEY (n)", "that version changed several with n = 0")
    con.execute("INSERT INTO t VALUES (1, 'twin', 5)")
    assert_refused(con, f"UNDO TABLE t VERSION {mistake} KEY (id)", "the table has several with id = 1")
    assert_refused(con, f"UNDO TABLE t VERSION {mistake} KEY (nope)", "nope")
    con.execute(f"UNDO TABLE t VERSION {mistake} KEY (id, name)")
    assert_table(con, [*ROWS, (1, "twin", 5)])


def test_keeping_later_changes_needs_a_key_which_identifier_fields_give(con, fmt, loaded):
    mistake = commit(con, "UPDATE t SET n = 0")
    con.execute("UPDATE t SET n = 33 WHERE id = 3; UPDATE t SET name = 'new' WHERE id = 2")
    statement = f"UNDO TABLE t VERSION {mistake} ON CONFLICT KEEP CURRENT"
    assert_refused(con, statement, "needs a KEY")
    if fmt == "iceberg":
        con.execute(f"ALTER TABLE t SET IDENTIFIER FIELDS id; {statement}")
        assert_table(con, [ROWS[0], (2, "new", 20), (3, "c", 33)])


def test_rows_come_back_in_the_columns_of_today(con, loaded):
    con.execute("ALTER TABLE t ADD COLUMN early INT")
    mistake = commit(con, "DELETE FROM t WHERE id = 1")
    for change in [
        "RENAME COLUMN name TO label",
        "DROP COLUMN early",
        "ALTER COLUMN n TYPE BIGINT",
        "ADD COLUMN x INT",
    ]:
        con.execute(f"ALTER TABLE t {change}")
    con.execute(f"UNDO TABLE t VERSION {mistake}")
    assert_table(con, [(*row, None) for row in ROWS])


def test_a_schema_change_is_left_to_restore(con, fmt, loaded):
    evolved = commit(
        con,
        "MERGE WITH SCHEMA EVOLUTION INTO t USING (SELECT 4 AS id, 'd' AS name, 40 AS n, 1 AS x) s ON t.id = s.id "
        "WHEN NOT MATCHED THEN INSERT *",
    )
    assert_refused(con, f"UNDO TABLE t VERSION {evolved}", f"schema.*RESTORE TABLE .*t TO VERSION AS OF {loaded}")
    if fmt == "delta":
        assert_refused(con, f"UNDO TABLE t VERSION {commit(con, 'ALTER TABLE t ADD COLUMN y INT')}", "schema.*RESTORE")
        assert_refused(con, "UNDO TABLE t VERSION 0", "created the table")
    mistake = commit(con, "DELETE FROM t WHERE id = 1")
    replaced = commit(con, f"CREATE OR REPLACE TABLE t USING {fmt} AS SELECT 'x' AS other")
    assert_refused(con, f"UNDO TABLE t VERSION {replaced}", "schema.*RESTORE")
    assert_refused(con, f"UNDO TABLE t VERSION {mistake}", "replaced the table")
    assert_refused(con, "UNDO TABLE t VERSION 99", "no version 99")


def test_undo_obeys_constraints(con, fmt, loaded):
    con.execute("INSERT INTO t VALUES (4, NULL, -1)")
    mistake = commit(con, "DELETE FROM t WHERE id = 4")
    if fmt == "delta":
        con.execute("ALTER TABLE t ADD CONSTRAINT positive CHECK (n > 0)")
        assert_refused(con, f"UNDO TABLE t VERSION {mistake}", "positive")
        con.execute("ALTER TABLE t DROP CONSTRAINT positive")
    con.execute("ALTER TABLE t ALTER COLUMN name SET NOT NULL")
    assert_refused(con, f"UNDO TABLE t VERSION {mistake}", "NOT NULL.*name")


def test_a_restore_takes_back_the_commits_after_its_target(con, loaded):
    mistake = commit(con, "DELETE FROM t WHERE id = 1")
    later = commit(con, "INSERT INTO t VALUES (4, 'd', 40)")
    restore = commit(con, f"RESTORE TABLE t TO VERSION AS OF {loaded}")
    assert_refused(con, f"UNDO TABLE t VERSION {mistake} ALLOW DUPLICATES", f"already undone.*{restore}")
    con.execute(f"UNDO TABLE t VERSION {restore}")
    assert_table(con, [*ROWS[1:], (4, "d", 40)])
    undo = commit(con, f"UNDO TABLE t VERSION {mistake}")
    con.execute(f"RESTORE TABLE t TO VERSION AS OF {later}")
    assert_refused(con, f"UNDO TABLE t VERSION {undo}", "already undone")
    con.execute(f"UNDO TABLE t VERSION {mistake}")
    assert_table(con, [*ROWS, (4, "d", 40)])


def test_undo_may_start_a_transaction_but_not_follow_a_change(con, loaded):
    mistake = commit(con, "DELETE FROM t WHERE id = 1")
    con.execute("BEGIN; INSERT INTO t VALUES (1, 'a', 10)")
    with pytest.raises(duckdb.Error, match="first change"):
        con.execute(f"UNDO TABLE t VERSION {mistake}")
    con.execute(f"ROLLBACK; BEGIN; UNDO TABLE t VERSION {mistake}; UPDATE t SET n = 11 WHERE id = 1; COMMIT")
    assert_table(con, [(1, "a", 11), *ROWS[1:]])
    assert_refused(con, f"UNDO TABLE t VERSION {mistake} ALLOW DUPLICATES", "already undone")


MERGE_IN = "MERGE INTO t USING (SELECT 1 AS id, 'm' AS name, 0 AS n) s ON t.id = s.id WHEN NOT MATCHED THEN INSERT *"


@pytest.mark.parametrize(
    ("mistake", "options", "rival", "conflicts"),
    [
        ("DELETE FROM t WHERE id <> 2", "", "INSERT INTO t VALUES (2, 'b', 21)", False),
        ("DELETE FROM t WHERE id <> 2", "KEY (id)", "UPDATE t SET n = 0 WHERE id = 2", False),
        ("DELETE FROM t WHERE id <> 2", "", "INSERT INTO t VALUES (1, 'a', 10)", True),
        ("DELETE FROM t WHERE id <> 2", "", MERGE_IN, True),
        ("DELETE FROM t WHERE id <> 2", "KEY (id)", "INSERT INTO t VALUES (1, 'other', 0)", True),
        ("DELETE FROM t WHERE id <> 2", "ALLOW DUPLICATES", "UNDO TABLE t VERSION {}", True),
        ("INSERT INTO t FROM t", "", "UNDO TABLE t VERSION {}", True),
        ("UPDATE t SET n = 0 WHERE id = 1", "", "UPDATE t SET name = 'z' WHERE id = 1", True),
    ],
)
def test_undo_is_checked_against_a_concurrent_writer(con, connect, loaded, mistake, options, rival, conflicts):
    version = commit(con, mistake)
    con.execute(f"BEGIN; UNDO TABLE t VERSION {version} {options}")
    other = connect()
    other.execute(rival.format(version))
    rows = query(other, "FROM t")
    if conflicts:
        with pytest.raises(duckdb.TransactionException, match="Conflict"):
            con.execute("COMMIT")
        assert_table(con, rows)
    else:
        con.execute("COMMIT")
        assert_table(con, [*rows, ROWS[0], ROWS[2]])


def test_the_manuals_examples_run(con):
    page = (Path(__file__).parents[1] / "docs" / "history.md").read_text()
    for example in re.findall(r"```sql\n(.*?)```", page, re.DOTALL):
        con.execute(example).fetchall()
        if example.startswith("UNDO"):
            assert_same_rows(query(con, "FROM orders"), [(1, "paid", 5), (2, "paid", 6), (3, "paid", 7)])
    assert_same_rows(query(con, "FROM prices"), [(1,), (2,)])


def test_a_preview_lists_the_rows_that_a_later_merge_may_have_made_again(con, loaded):
    mistake = commit(con, "DELETE FROM t WHERE id = 1")
    con.execute("MERGE INTO t USING (SELECT 1 AS id) s ON t.id = s.id WHEN NOT MATCHED THEN INSERT VALUES (1, 'z', 0)")
    preview = query(con, f"FROM lakebed_undo(['t'], {mistake}, preview := true)")
    assert preview == [(1, "a", 10, "insert"), (1, "a", 10, "possible_duplicate")]
