"""RESTORE, the rollback procedures, branches and tags, and the times that pick a version."""

import shutil
import time
from datetime import UTC, datetime, timedelta

import duckdb
import pytest

from support.history import commit, newest
from support.readers import read_with_peer
from support.rows import assert_same_rows
from support.tables import properties, query, using
from support.upkeep import ids, retention


def time_of(con, version):
    return next(row[1] for row in query(con, "DESCRIBE HISTORY t") if row[0] == version)


def load_three(con, fmt):
    """Inserts 1, 2 and 3, each in a version of its own, and returns those."""
    con.execute(f"CREATE TABLE t (id INT) USING {fmt}")
    made = []
    for id in (1, 2, 3):
        time.sleep(0.003)
        made.append(commit(con, f"INSERT INTO t VALUES ({id})"))
    return made


def test_restore_brings_back_rows_that_were_marked_as_deleted(con, fmt, warehouse):
    loaded = commit(con, f"CREATE TABLE t USING {fmt} AS FROM range(10) r(id)")
    (file,) = (warehouse / "default" / "t").rglob("*.parquet")
    deleted = commit(con, "DELETE FROM t WHERE id IN (3, 7)")
    files = set(warehouse.rglob("*.parquet"))
    result = con.execute(f"RESTORE TABLE t TO VERSION AS OF {loaded}")
    size = file.stat().st_size
    assert dict(zip([column[0] for column in result.description], result.fetchall()[0], strict=True)) == {
        "table_size_after_restore": size,
        "num_of_files_after_restore": 1,
        "num_removed_files": 1,
        "num_restored_files": 1,
        "removed_files_size": size,
        "restored_files_size": size,
    }
    assert set(warehouse.rglob("*.parquet")) == files
    assert_same_rows(read_with_peer(fmt, warehouse / "default" / "t"), [(id,) for id in range(10)])
    restore, _, operation, parameters, *_ = query(con, "DESCRIBE HISTORY t")[0]
    assert (operation, parameters["version"]) == ("RESTORE", str(loaded))
    assert_same_rows(
        query(con, f"SELECT id, _change_type FROM table_changes('t', {restore})"), [(3, "insert"), (7, "insert")]
    )
    con.execute(f"RESTORE TABLE t TO VERSION AS OF {deleted}")
    assert len(ids(con)) == 8


def test_restore_brings_back_the_schema_and_the_constraints(con, fmt):
    loaded = commit(con, f"CREATE TABLE t USING {fmt} AS SELECT 1 AS a")
    con.execute("ALTER TABLE t ADD COLUMN b INT")
    rule = "ADD CONSTRAINT positive CHECK (a > 0)" if fmt == "delta" else "ALTER COLUMN a SET NOT NULL"
    con.execute(f"ALTER TABLE t {rule}; INSERT INTO t VALUES (2, 2); RESTORE TABLE t TO VERSION AS OF {loaded}")
    con.execute("INSERT INTO t VALUES (-1), (NULL)")
    assert con.sql("FROM t").columns == ["a"]
    assert_same_rows(query(con, "FROM t"), [(1,), (-1,), (None,)])


def test_restore_brings_back_a_dropped_column_and_a_dropped_rule(con, fmt):
    rule, drop = {
        "delta": ("CONSTRAINT known CHECK (id IS NOT NULL)", "DROP CONSTRAINT known"),
        "iceberg": ("NOT NULL", "ALTER id DROP NOT NULL"),
    }[fmt]
    loaded = commit(con, f"CREATE TABLE t (id INT {rule}, b INT) USING {fmt}; INSERT INTO t VALUES (1, 2)")
    con.execute(f"ALTER TABLE t {drop}; ALTER TABLE t DROP COLUMN b; INSERT INTO t VALUES (NULL)")
    con.execute(f"RESTORE TABLE t TO VERSION AS OF {loaded}")
    assert query(con, "SELECT id, b FROM t") == [(1, 2)]
    with pytest.raises(duckdb.ConstraintException, match="NOT NULL"):
        con.execute("INSERT INTO t VALUES (NULL, 3)")


def test_restore_keeps_todays_retention(con, fmt):
    loaded = commit(con, f"CREATE TABLE t {using(fmt, **retention(fmt, days=0))} AS SELECT 1 AS id")
    ((key, value),) = retention(fmt, days=90).items()
    changed = commit(con, f"ALTER TABLE t SET TBLPROPERTIES ('{key}' = '{value}'); INSERT OVERWRITE t VALUES (2)")
    con.execute(f"RESTORE TABLE t TO VERSION AS OF {loaded}; VACUUM t")
    assert (properties(con)[key], ids(con, f"t VERSION AS OF {changed}")) == (value, [2])


def test_a_rollback_on_iceberg_only_moves_the_branch(con):
    con.execute("CREATE SCHEMA db")
    first = commit(con, "CREATE TABLE db.t USING iceberg AS SELECT 1 AS id", "db.t")
    con.execute("ALTER TABLE db.t ADD COLUMN b INT; INSERT INTO db.t VALUES (2, 2)")
    snapshots = query(con, "FROM db.t.snapshots")
    con.execute(f"CALL lake.system.rollback_to_snapshot('db.t', {first})")
    assert (query(con, "FROM db.t"), query(con, "FROM db.t.snapshots")) == ([(1, None)], snapshots)


def test_restore_by_time(con, fmt):
    _, second, _ = load_three(con, fmt)
    con.execute(f"RESTORE TABLE t TO TIMESTAMP AS OF '{time_of(con, second) + timedelta(milliseconds=1)}'")
    assert ids(con) == [1, 2]


@pytest.mark.parametrize("target", ["VERSION AS OF 99", "VERSION AS OF NULL", "TIMESTAMP AS OF '2001-01-01'"])
def test_restore_to_nowhere_commits_nothing(con, fmt, target):
    *_, last = load_three(con, fmt)
    with pytest.raises(duckdb.Error, match=r"(?i)version"):
        con.execute(f"RESTORE TABLE t TO {target}")
    assert newest(con) == last


def test_restore_is_refused_when_a_file_is_gone(con, fmt, warehouse):
    loaded = commit(con, f"CREATE TABLE t USING {fmt} AS SELECT 1 AS id")
    (file,) = warehouse.rglob("*.parquet")
    last = commit(con, "INSERT OVERWRITE t VALUES (2)")
    file.unlink()
    with pytest.raises(duckdb.Error, match=file.name):
        con.execute(f"RESTORE TABLE t TO VERSION AS OF {loaded}")
    assert (newest(con), ids(con)) == (last, [2])


@pytest.mark.parametrize(
    "call",
    [
        "lake.system.rollback_to_snapshot('default.t', {version})",
        "lake.system.rollback_to_snapshot('default', 't', {version})",
        "system.rollback_to_snapshot(snapshot_id => {version}, table => 't')",
        "lake.system.set_current_snapshot('default.t', {version})",
        "lake.system.rollback_to_timestamp('default.t', TIMESTAMP '{time}')",
        "lake.system.rollback_to_timestamp('default', 't', TIMESTAMP '{time}')",
    ],
)
def test_a_rollback_procedure_returns_the_table_to_a_version(con, fmt, call):
    _, second, third = load_three(con, fmt)
    just_after = (time_of(con, second) + timedelta(milliseconds=1)).replace(tzinfo=None)
    result = query(con, "CALL " + call.format(version=second, time=just_after))
    assert result == [(third, second if fmt == "iceberg" else third + 1)]
    assert ids(con) == [1, 2]
    with pytest.raises(duckdb.Error, match="already undone"):
        con.execute(f"UNDO TABLE t VERSION {third}")


def test_a_rollback_is_logged_at_its_own_time_and_can_be_taken_back(con):
    first, second, third = load_three(con, "iceberg")
    time.sleep(0.003)
    before = datetime.now(UTC)
    time.sleep(0.003)
    con.execute(f"CALL lake.system.rollback_to_snapshot('default.t', {first})")
    log = query(con, "SELECT snapshot_id, made_current_at FROM t.history ORDER BY made_current_at")
    assert [entry[0] for entry in log] == [first, second, third, first]
    assert log[-1][1] > before
    assert ids(con, f"t TIMESTAMP AS OF '{before}'") == [1, 2, 3]
    with pytest.raises(duckdb.Error, match="ancestor"):
        con.execute(f"CALL lake.system.rollback_to_snapshot('default.t', {third})")
    con.execute(f"CALL lake.system.set_current_snapshot('default.t', {third})")
    assert ids(con) == [1, 2, 3]
    con.execute(f"UNDO TABLE t VERSION {second}")
    assert ids(con) == [1, 3]


def test_changes_across_a_rollback_rebuild_the_table(con, fmt):
    first, _, _ = load_three(con, fmt)
    con.execute(f"CALL lake.system.rollback_to_snapshot('default.t', {first}); INSERT INTO t VALUES (4)")
    net = "sum(if(_change_type = 'insert', 1, -1))"
    rebuilt = f"SELECT id, {net} FROM table_changes('t', {first}) GROUP BY id HAVING {net} <> 0"
    assert_same_rows(query(con, rebuilt), [(1, 1), (4, 1)])


def test_work_on_a_branch_reaches_main_by_fast_forward(con, warehouse):
    first, _, third = load_three(con, "iceberg")
    con.execute(f"ALTER TABLE t CREATE TAG start AS OF VERSION {first}; ALTER TABLE t CREATE BRANCH audit")
    con.execute("INSERT INTO t.branch_audit VALUES (4)")
    mistake = commit(con, "DELETE FROM t.branch_audit WHERE id = 1", "t.branch_audit")
    ((head, *_),) = query(con, f"UNDO TABLE t.branch_audit VERSION {mistake}")
    assert (ids(con), ids(con, "t VERSION AS OF 'start'")) == ([1, 2, 3], [1])
    assert query(con, "FROM table_diff('t', 'main', 'audit')") == [(4, "insert")]
    with pytest.raises(duckdb.Error, match="not in the history"):
        con.execute(f"UNDO TABLE t VERSION {mistake}")
    assert query(con, "CALL lake.system.fast_forward('default.t', 'main', 'audit')") == [("main", third, head)]
    assert_same_rows(read_with_peer("iceberg", warehouse / "default" / "t"), [(1,), (2,), (3,), (4,)])

    con.execute("CALL lake.system.set_current_snapshot(table => 'default.t', ref => 'start')")
    assert ids(con) == [1]
    con.execute("ALTER TABLE t DROP BRANCH audit; ALTER TABLE t DROP TAG start")
    assert query(con, "SELECT name FROM t.refs") == [("main",)]


def test_changes_follow_the_history_of_a_branch(con):
    first, second, third = load_three(con, "iceberg")
    con.execute(f"ALTER TABLE t CREATE BRANCH early AS OF VERSION {first}")
    aside = commit(con, "INSERT INTO t.branch_early VALUES (9)", "t.branch_early")
    changes = "SELECT id, _commit_version FROM table_changes"
    assert query(con, f"{changes}('t.branch_early', {first}, {aside})") == [(1, first), (9, aside)]
    assert query(con, f"{changes}('t', {first})") == [(1, first), (2, second), (3, third)]
    for name in ["t", "t.branch_early"]:
        with pytest.raises(duckdb.Error, match=r"not in the history|does not lead to"):
            query(con, f"{changes}('{name}', {second}, {aside})")


def test_refs_are_created_replaced_and_dropped_only_as_asked(con):
    first, _, third = load_three(con, "iceberg")
    con.execute(f"ALTER TABLE t CREATE TAG x AS OF VERSION {first} RETAIN 2 DAYS")
    for statement, message in {
        "CREATE TAG x": 'already has a tag "x"',
        "REPLACE TAG y": "no branch or tag y",
        "DROP TAG y": 'no tag "y"',
        "DROP BRANCH x": 'no branch "x"',
        "DROP BRANCH main": "main",
    }.items():
        with pytest.raises(duckdb.Error, match=message):
            con.execute(f"ALTER TABLE t {statement}")
    con.execute("ALTER TABLE t CREATE TAG IF NOT EXISTS x; ALTER TABLE t DROP TAG IF EXISTS y")
    tag = "SELECT snapshot_id, max_reference_age_in_ms FROM t.refs WHERE name = 'x'"
    assert query(con, tag) == [(first, 2 * 86_400_000)]
    con.execute("ALTER TABLE t CREATE OR REPLACE TAG x")
    assert query(con, tag)[0][0] == third


def test_delta_has_no_branches(con):
    load_three(con, "delta")
    for statement in ["ALTER TABLE t CREATE BRANCH b", "CALL lake.system.fast_forward('default.t', 'main', 'b')"]:
        with pytest.raises(duckdb.Error, match="no branches or tags"):
            con.execute(statement)


def test_a_copied_table_gives_the_same_answers_for_each_time(con, fmt, warehouse, tmp_path):
    times = [time_of(con, version) for version in load_three(con, fmt)]
    copy = shutil.copytree(warehouse / "default" / "t", tmp_path / "copy", copy_function=shutil.copy)
    for count, moment in enumerate(times, start=1):
        assert len(ids(con, f"{fmt}.`{copy}` TIMESTAMP AS OF '{moment}'")) == count
