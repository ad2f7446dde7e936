"""table_timeline and schema_diff."""

import json

import deltalake
import pyarrow as pa

from support.history import commit
from support.tables import query, using

EFFECTS = "SELECT operation, rows_inserted, rows_updated, rows_deleted, row_count FROM table_timeline('t')"


def assert_counts_are_true(con, table="t"):
    counts = query(con, f"SELECT version, row_count FROM table_timeline('{table}')")
    assert counts
    for version, rows in counts:
        assert [(rows,)] == query(con, f"SELECT count(*) FROM {table} VERSION AS OF {version}")


def test_the_timeline_counts_the_rows_of_every_kind_of_commit(con, fmt, mode):
    loaded = commit(con, f"CREATE TABLE t {using(fmt, mode)} AS SELECT id, 0 AS n FROM range(100) r(id)")
    deleted = commit(con, "DELETE FROM t WHERE id < 30")
    con.execute(f"""
        UPDATE t SET n = 1 WHERE id >= 90;
        UNDO TABLE t VERSION {deleted};
        MERGE INTO t USING range(95, 103) s(id) ON t.id = s.id
            WHEN MATCHED AND s.id = 95 THEN DELETE WHEN MATCHED THEN UPDATE SET n = 2
            WHEN NOT MATCHED THEN INSERT VALUES (s.id, 3);
        INSERT INTO t VALUES (200, 0);
        INSERT OVERWRITE t SELECT id, 4 FROM range(40) r(id);
        BEGIN; DELETE FROM t WHERE id < 5; INSERT INTO t VALUES (300, 0); COMMIT;
        TRUNCATE t;
        RESTORE TABLE t TO VERSION AS OF {loaded}""")
    effects = query(con, EFFECTS)[::-1]
    assert effects[:7] + effects[8:] == [
        ("CREATE TABLE AS SELECT", 100, 0, 0, 100),
        ("DELETE", 0, 0, 30, 70),
        ("UPDATE", 0, 10, 0, 70),
        ("UNDO", 30, 0, 0, 100),
        ("MERGE", 3, 4, 1, 102),
        ("WRITE", 1, 0, 0, 103),
        ("WRITE", 0, 40, 63, 40),
        ("TRUNCATE", 0, 0, 36, 0),
        ("RESTORE", 100, 0, 0, 100),
    ]
    assert_counts_are_true(con)
    assert query(con, EFFECTS.replace("'t'", "'t', 2")) == effects[:-3:-1]
    (parameters,) = query(con, f"SELECT parameters FROM table_timeline('t') WHERE version = {deleted}")[0]
    assert "id < 30" in json.loads(parameters)["predicate"]


def test_the_timeline_counts_what_another_engine_wrote(con, warehouse):
    path = warehouse / "default" / "t"
    deltalake.write_deltalake(path, pa.table({"id": range(10)}))
    deltalake.write_deltalake(path, pa.table({"id": range(10, 15)}), mode="append")
    deltalake.DeltaTable(path).delete("id < 3")
    deltalake.write_deltalake(path, pa.table({"id": [1, 2]}), mode="overwrite")
    assert [row[1:] for row in query(con, EFFECTS)] == [(0, 2, 10, 2), (0, 0, 3, 12), (5, 0, 0, 15), (10, 0, 0, 10)]


def test_the_timeline_outlives_a_clean_up(con, fmt):
    con.execute(f"""
        CREATE TABLE t USING {fmt} AS FROM range(10) r(id); DELETE FROM t WHERE id < 4;
        INSERT OVERWRITE t VALUES (1), (2); VACUUM t RETAIN 0 HOURS FORCE""")
    newest, *older = query(con, EFFECTS)
    assert newest == ("WRITE", None, None, None, 2)
    assert older == ([("DELETE", 0, 0, 4, 6), ("CREATE TABLE AS SELECT", 10, 0, 0, 10)] if fmt == "delta" else [])


def test_the_timeline_marks_what_a_rollback_abandoned(con):
    first = commit(con, "CREATE TABLE t USING iceberg AS FROM range(10) r(id)")
    mistake = commit(con, "DELETE FROM t WHERE id < 4")
    con.execute(f"CALL lake.system.rollback_to_snapshot('default.t', {first})")
    last = commit(con, "INSERT INTO t VALUES (10)")
    assert query(con, "SELECT version, previous_version, is_rolled_back, row_count FROM table_timeline('t')") == [
        (last, first, False, 11),
        (mistake, first, True, 6),
        (first, None, False, 10),
    ]


def test_schema_diff_follows_a_renamed_column(con, fmt):
    first = commit(con, f"CREATE TABLE t USING {fmt} AS SELECT 1 AS same, 2 AS old, 3 AS narrow, 4 AS gone")
    con.execute("""
        ALTER TABLE t RENAME old TO renamed; ALTER TABLE t ALTER narrow TYPE BIGINT;
        ALTER TABLE t DROP gone; ALTER TABLE t ADD COLUMN gone VARCHAR""")
    assert query(con, f"FROM schema_diff('t', {first})") == [
        ("old", "INTEGER", "renamed", "INTEGER"),
        ("narrow", "INTEGER", "narrow", "BIGINT"),
        (None, None, "gone", "VARCHAR"),
        ("gone", "INTEGER", None, None),
    ]
    assert query(con, f"FROM schema_diff('t', {first}, {first})") == []
