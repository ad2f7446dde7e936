"""table_diff, table_changes and row_history."""

import os
from datetime import timedelta

import duckdb
import pytest

from support.history import commit, newest
from support.rows import assert_same_rows
from support.tables import query, using, versions

AWKWARD_VALUES = {
    "DOUBLE": ["0.0", "'-0.0'", "'nan'", "'inf'"],
    "FLOAT[]": ["[0.0]", "['-0.0']", "['nan']", "[NULL]", "[]"],
    "STRUCT(x DOUBLE, y VARCHAR)": ["{'x': NULL, 'y': NULL}", "{'x': 0.0, 'y': ''}", "{'x': '-0.0', 'y': ''}"],
    "MAP(VARCHAR, DOUBLE)": ["MAP {}", "MAP {'a': NULL}", "MAP {'a': 0.0}", "MAP {'a': '-0.0'}"],
    "VARCHAR": ["''", "'a'", "'A'", "'a '", "'it''s'", "'a' || chr(0) || 'b'"],
    "BLOB": ["''", "'\\x00'"],
}


def data_files(warehouse):
    return {path for path in (warehouse / "default" / "t").rglob("*.parquet") if "_delta_log" not in path.parts}


@pytest.mark.parametrize("kind", AWKWARD_VALUES)
def test_values_that_look_alike_differ_and_copies_do_not(con, fmt, kind):
    values = [f"({value})::{kind}" for value in [*AWKWARD_VALUES[kind], "NULL"]]
    con.execute(f"CREATE TABLE t (id INT, v {kind}) {using(fmt, 'copy-on-write')}")
    loaded = commit(con, "INSERT INTO t VALUES " + ", ".join(f"({i}, {v}), (-1, {v})" for i, v in enumerate(values)))
    rows = query(con, "FROM t")
    cases = " ".join(f"WHEN {i} THEN {values[i - 1]}" for i in range(len(values)))
    rotated = commit(con, f"UPDATE t SET v = CASE id {cases} END WHERE id >= 0")
    assert_same_rows(
        query(con, f"FROM table_diff('t', {loaded}, {rotated})"),
        query(
            con,
            f"SELECT *, 'delete' FROM t VERSION AS OF {loaded} WHERE id >= 0 "
            "UNION ALL SELECT *, 'insert' FROM t WHERE id >= 0",
        ),
    )
    assert query(con, f"SELECT count(*) FROM table_diff('t', {loaded}, {rotated})") == [(2 * len(values),)]
    undone = commit(con, f"UNDO TABLE t VERSION {rotated}")
    assert_same_rows(query(con, "FROM t"), rows)
    con.execute(f"UNDO TABLE t VERSION {undone} KEY (id)")
    assert query(con, f"FROM table_diff('t', {rotated})") == []


def test_variants_are_compared_by_value(con, fmt):
    version = {"format-version": 3} if fmt == "iceberg" else {}
    con.execute(f"CREATE TABLE t (id INT, v VARIANT) {using(fmt, 'copy-on-write', **version)}")
    loaded = commit(con, "INSERT INTO t VALUES (1, {'a': [1, 2]}::VARIANT), (2, 1::VARIANT), (3, NULL)")
    changed = commit(con, "UPDATE t SET v = '1'::VARIANT WHERE id = 2")
    assert_same_rows(query(con, f"FROM table_diff('t', {loaded})"), [(2, 1, "delete"), (2, "1", "insert")])
    con.execute(f"UNDO TABLE t VERSION {changed}")
    assert_same_rows(query(con, "FROM t"), [(1, {"a": [1, 2]}), (2, 1), (3, None)])


def test_columns_are_followed_through_renames_drops_and_wider_types(con, fmt):
    con.execute(f"CREATE TABLE t (id INT, a INT, gone INT, s STRUCT(x INT), l STRUCT(x INT)[]) USING {fmt}")
    first = commit(con, "INSERT INTO t VALUES (1, 10, 5, {'x': 1}, [{'x': 1}]), (2, 20, 5, NULL, [NULL])")
    for change in [
        "RENAME COLUMN a TO b",
        "ALTER COLUMN b TYPE BIGINT",
        "DROP COLUMN gone",
        "ADD COLUMN gone VARCHAR",
        "ADD COLUMN s.y INT",
        "RENAME COLUMN s.x TO z",
        "ADD COLUMN l.element.y INT",
    ]:
        con.execute(f"ALTER TABLE t {change}")
    copied = commit(con, "INSERT OVERWRITE t SELECT * FROM t")
    assert query(con, f"FROM table_diff('t', {first}, {copied})") == []
    last = commit(con, "UPDATE t SET b = 5000000000 WHERE id = 1")
    nested = ({"z": 1, "y": None}, [{"x": 1, "y": None}], None)
    diff = con.sql(f"FROM table_diff('t', {last}, {first}, key => ['ID'])")
    assert diff.columns == ["id", "b", "s", "l", "gone", "_change_type"]
    assert_same_rows(
        diff.fetchall(), [(1, 5000000000, *nested, "update_preimage"), (1, 10, *nested, "update_postimage")]
    )
    assert query(con, "SELECT b, _change_type FROM row_history('t', 'id = 1')") == [
        (10, "insert"),
        (10, "delete"),
        (5000000000, "insert"),
    ]


def test_a_replaced_table_is_compared_in_types_that_hold_both(con):
    con.execute("CREATE TABLE t USING delta PARTITIONED BY (v) AS SELECT 1 AS id, 'abc' AS v")
    con.execute("CREATE OR REPLACE TABLE t USING delta PARTITIONED BY (id) AS SELECT 7 AS v, 1 AS id")
    assert_same_rows(query(con, "FROM table_diff('t', 0, 1)"), [("abc", 1, "delete"), ("7", 1, "insert")])


def test_columns_may_have_the_names_that_the_comparison_uses(con, fmt):
    names = ["step", "kind", "sign", "copies", "c0", "s1", "_pos", "_file_number", "it's"]
    columns = ", ".join(f'{i} + id AS "{name}"' for i, name in enumerate(names))
    con.execute(f"CREATE TABLE t USING {fmt} AS SELECT {columns} FROM range(100, 110) r(id) LIMIT 0")
    loaded = commit(con, f"INSERT INTO t SELECT {columns} FROM range(100, 110) r(id)")
    changed = commit(con, "UPDATE t SET kind = 0 WHERE step = 103")
    con.execute("DELETE FROM t WHERE step = 105")
    assert query(con, f"SELECT count(*) FROM table_changes('t', {loaded}, key => ['step'])") == [(13,)]
    con.execute(f"UNDO TABLE t VERSION {changed} KEY (step)")
    assert query(con, f"SELECT step, _pos, _change_type FROM table_diff('t', {loaded})") == [(105, 111, "delete")]


def test_files_that_both_versions_share_are_not_opened(con, fmt, warehouse):
    con.execute(f"CREATE TABLE t USING {fmt} AS FROM range(1000) r(id)")
    untouched = data_files(warehouse)
    loaded = commit(con, "INSERT INTO t FROM range(1000, 2000)")
    changed = commit(con, "UPDATE t SET id = id + 1000 WHERE id = 1500")
    con.execute("INSERT INTO t VALUES (5)")
    for path in untouched:
        path.unlink()
    assert_same_rows(query(con, f"FROM table_diff('t', {loaded}, {changed})"), [(1500, "delete"), (2500, "insert")])
    assert query(con, f"SELECT count(*) FROM table_changes('t', {changed})") == [(3,)]
    con.execute(f"UNDO TABLE t VERSION {changed}")
    assert query(con, f"FROM table_diff('t', {loaded})") == [(5, "insert")]


def test_many_commits_to_one_file_need_no_more_scans_than_a_few(con, fmt):
    con.execute(f"CREATE TABLE t USING {fmt} AS FROM range(5000) r(id)")
    made = [commit(con, f"DELETE FROM t WHERE id IN ({i}, {4999 - i})") for i in range(30)]

    def plan_size(last):
        return len(query(con, f"EXPLAIN FROM table_changes('t', {made[0]}, {last})")[0][1].splitlines())

    assert plan_size(made[-1]) == plan_size(made[2])
    assert_same_rows(
        query(con, f"SELECT id, _commit_version FROM table_changes('t', {made[0]})"),
        [(id, version) for i, version in enumerate(made) for id in (i, 4999 - i)],
    )


def test_a_large_comparison_spills(con, fmt, tmp_path):
    con.execute(f"CREATE TABLE t USING {fmt} AS SELECT id, repeat('x', 200) || id AS s FROM range(400000) r(id)")
    loaded = newest(con)
    con.execute("INSERT OVERWRITE t SELECT * FROM t WHERE id <> 7")
    con.execute(f"SET memory_limit = '100MB'; SET threads = 2; SET temp_directory = '{tmp_path / 'spill'}'")
    assert query(con, f"SELECT id, _change_type FROM table_diff('t', {loaded})") == [(7, "delete")]


@pytest.fixture
def orders(con, fmt):
    """Three versions of `t`: a load, an update by Ada, and a delete."""
    con.execute(f"CREATE TABLE t (id INT, v VARCHAR) USING {fmt}")
    loaded = commit(con, "INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c')")
    con.execute("SET lakebed_user = 'ada'")
    return loaded, commit(con, "UPDATE t SET v = 'z' WHERE id = 2"), commit(con, "DELETE FROM t WHERE id > 1")


def test_row_history_tells_who_did_what_in_order(con, orders):
    loaded, updated, deleted = orders
    history = con.sql("FROM row_history('t', 'id = 2', key => ['id'])")
    assert history.columns == ["id", "v", "_change_type", "_commit_version", "_commit_timestamp", "_operation", "_user"]
    rows = history.fetchall()
    assert [(row[1], row[2], row[3], row[5]) for row in rows] == [
        ("b", "insert", loaded, "WRITE"),
        ("b", "update_preimage", updated, "UPDATE"),
        ("z", "update_postimage", updated, "UPDATE"),
        ("z", "delete", deleted, "DELETE"),
    ]
    assert (rows[-1][4], rows[-1][6]) == (query(con, "DESCRIBE HISTORY t")[0][1], "ada")


def test_changes_name_the_version_and_time_of_each_commit_in_the_range(con, orders):
    loaded, updated, _ = orders
    changes = con.sql(f"FROM table_changes('t', {loaded}, {updated})")
    assert changes.columns == ["id", "v", "_change_type", "_commit_version", "_commit_timestamp"]
    times = dict(query(con, "SELECT version, timestamp FROM (DESCRIBE HISTORY t)"))
    assert [row[3:] for row in changes.fetchall()] == [(each, times[each]) for each in [loaded] * 3 + [updated] * 2]


def test_row_history_leaves_out_commits_whose_files_were_cleaned_up(con, fmt, warehouse):
    con.execute(f"CREATE TABLE t USING {fmt} AS SELECT 1 AS id, 'a' AS v")
    cleaned = data_files(warehouse)
    con.execute("INSERT OVERWRITE t VALUES (1, 'b'), (2, 'b')")
    last = commit(con, "UPDATE t SET v = 'c' WHERE id = 1")
    for path in cleaned:
        os.remove(path)
    assert query(con, "SELECT v, _commit_version FROM row_history('t', 'id = 1')") == [("b", last), ("c", last)]


def test_versions_may_be_times_and_tables_may_be_paths(con, orders, warehouse, fmt):
    times = {row[0]: row[1] for row in query(con, "DESCRIBE HISTORY t")}
    loaded, updated, deleted = orders
    expected = [(2, "b", "delete"), (2, "z", "insert")]
    path = warehouse / "default" / "t"
    for table in ["lake.default.t", str(path), f"{fmt}.`{path}`"]:
        for points in [(times[loaded], times[updated]), (str(times[loaded]), str(updated))]:
            assert_same_rows(con.execute("FROM table_diff(?, ?, ?)", [table, *points]).fetchall(), expected)
    since = times[loaded] + timedelta(milliseconds=1)
    found = con.execute("SELECT DISTINCT _commit_version FROM table_changes('t', ?)", [since]).fetchall()
    assert_same_rows(found, [(updated,), (deleted,)])


def test_a_lazy_relation_and_a_prepared_statement_see_later_commits(con, orders):
    count = f"SELECT count(*) FROM table_changes('t', {orders[1]})"
    relation = con.sql(count)
    con.execute(f"PREPARE changes AS {count}; CREATE TEMP VIEW recent AS {count}")
    assert query(con, "EXECUTE changes") == [(4,)]
    con.execute("INSERT INTO t VALUES (9, 'n')")
    assert relation.fetchall() == query(con, "EXECUTE changes") == query(con, "FROM recent") == [(5,)]


def test_two_comparisons_in_one_query_stay_apart(con, orders):
    loaded, updated, deleted = orders
    both = " UNION ALL ".join(
        f"SELECT count(*), sum(id) FROM table_changes('t', {first}, {last})"
        for first, last in [(loaded, updated), (updated, deleted), (loaded, updated)]
    )
    assert query(con, both) == [(5, 10), (4, 9), (5, 10)]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("table_diff('t', {0}, 99)", "no version 99"),
        ("table_diff('nowhere', 0, 1)", "nowhere"),
        ("table_diff('t', NULL, {1})", "needs a value for from_version"),
        ("table_diff('t', {0}, {1}, key => ['nope'])", '"nope", which is no column.*id, v'),
        ("table_diff('t', {0}, {1}, key => ['id', 'id'])", "twice"),
        ("table_changes('t', {2}, {0})", "does not lead to"),
        ("row_history('t', 'nope = 1')", "nope"),
        ("row_history('t', 'id = 1, id = 2')", "one condition"),
        ("row_history('t', 'true; DROP TABLE t')", "Parser Error"),
    ],
)
def test_a_bad_call_names_its_cause(con, orders, call, message):
    with pytest.raises(duckdb.Error, match=message):
        query(con, "FROM " + call.format(*orders))
    assert versions(con)[-3:] == list(orders)


def test_a_key_that_pairs_several_rows_is_refused(con, fmt):
    con.execute(f"CREATE TABLE t USING {fmt} AS FROM (VALUES (1, 'a'), (1, 'b')) r(id, v)")
    loaded = newest(con)
    con.execute("UPDATE t SET v = upper(v)")
    with pytest.raises(duckdb.Error, match="several changed rows have id = 1"):
        query(con, f"FROM table_diff('t', {loaded}, key => ['id'])")


@pytest.mark.parametrize("feed", [False, True])
def test_a_row_that_two_source_rows_delete_is_one_change(con, fmt, feed):
    properties = "TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true')" if feed and fmt == "delta" else ""
    con.execute(f"CREATE TABLE t USING {fmt} {properties} AS SELECT 1 AS id, '' AS v")
    merge = "MERGE INTO t USING (VALUES (1, 'a'), (1, 'b')) s(id, v) ON t.id = s.id WHEN MATCHED"
    with pytest.raises(duckdb.Error, match=r"\b1\b"):
        con.execute(f"{merge} THEN UPDATE SET v = s.v")
    con.execute(f"{merge} AND s.v = 'a' THEN UPDATE SET v = s.v")
    deleted = commit(con, f"{merge} THEN DELETE")
    assert query(con, f"SELECT id, v, _change_type FROM table_changes('t', {deleted})") == [(1, "a", "delete")]
