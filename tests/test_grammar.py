"""Lakebed's syntax, and that DuckDB's own keeps its meaning."""

import duckdb
import pytest

from support.rows import assert_same_rows
from support.tables import columns, query, refused, versions


@pytest.fixture
def plain(con):
    """A connection whose current catalog is one of DuckDB's own."""
    con.execute("ATTACH ':memory:' AS plain; USE plain")
    return con


@pytest.mark.parametrize(
    "script",
    [
        "CREATE TABLE t (a INT); FROM t version",
        "CREATE TABLE t (a INT); INSERT INTO t VALUES (1); SELECT timestamp.a FROM t timestamp",
        "CREATE TABLE history (a INT); DESCRIBE history",
        "CREATE TABLE detail (a INT, b INT); DESC detail",
        "CREATE TABLE storage (a INT); FROM (DESCRIBE storage)",
        "CREATE TABLE purge (a INT); DROP TABLE purge; SHOW TABLES",
        "CREATE TABLE overwrite (a INT); INSERT INTO overwrite VALUES (1); FROM overwrite",
        "CREATE TABLE t (location INT, comment TEXT, tblproperties INT, optimize INT, restore INT); DESCRIBE t",
        "CREATE TABLE t (a INT); ALTER TABLE t ADD columns INT; ALTER TABLE t ADD partition TEXT; DESCRIBE t",
        "CREATE TABLE t (a INT, branch INT, tag INT); ALTER TABLE t DROP branch; ALTER TABLE t DROP tag; DESCRIBE t",
        "CREATE TABLE t (a INT CONSTRAINT positive CHECK (a > 0)); SELECT sql FROM duckdb_tables()",
        "CREATE TABLE t (a INT); VACUUM t; VACUUM ANALYZE t; VACUUM t (a); VACUUM; FROM t",
        "CREATE TABLE force (a INT); VACUUM force",
        "SELECT map < 1 AND struct > 'a' FROM (SELECT 0 AS map, 'b' AS struct)",
        "SELECT 8 >> 1, [1] < [2], ARRAY[1] < ARRAY[2], MAP {1: 2}",
        "CALL system.range(2)",
        "ATTACH ':memory:' AS delta; CREATE TABLE delta.t AS SELECT 1; FROM delta.t",
        "CREATE SCHEMA iceberg; CREATE TABLE iceberg.t AS SELECT 1; FROM iceberg.t",
        'CREATE TABLE "t$files" AS SELECT 1; FROM "t$files"',
        "CREATE TABLE t (a INT DEFAULT 7); INSERT INTO t VALUES (DEFAULT); UPDATE t SET a = DEFAULT; FROM t",
        "CREATE TABLE t (a INT, b INT); MERGE INTO t USING (SELECT 1 AS b, 2 AS a) s ON false "
        "WHEN NOT MATCHED THEN INSERT *; FROM t",
        "CREATE TABLE t AS PIVOT (SELECT 'x' AS k, 1 AS v) ON k USING sum(v); FROM t",
        "CREATE TABLE t (a INT); INSERT INTO t VALUES (1); ALTER TABLE t ADD b INT DEFAULT 1 + 1; FROM t",
        "CREATE TABLE t (a INT); INSERT INTO t VALUES (1); ALTER TABLE t ADD b INT NOT NULL DEFAULT 2; FROM t",
        "CREATE TABLE t (a INT, b INT GENERATED ALWAYS AS (a + 1) VIRTUAL); INSERT INTO t VALUES (1); FROM t",
    ],
)
def test_duckdb_statements_keep_their_meaning(plain, script):
    with duckdb.connect() as reference:
        reference.execute("RESET active_grammar_extensions; ATTACH ':memory:' AS plain; USE plain")
        with pytest.raises(duckdb.ParserException):
            reference.execute("OPTIMIZE t")
        assert query(plain, script) == query(reference, script)


@pytest.mark.parametrize(
    "statement",
    [
        "CREATE TABLE u (a INT) USING delta",
        "CREATE TABLE u (a INT) TBLPROPERTIES ('k' = 'v')",
        "CREATE TABLE u (a BIGINT GENERATED ALWAYS AS IDENTITY)",
        "CREATE TEMPORARY TABLE u USING iceberg AS SELECT 1",
        "ALTER TABLE t SET TBLPROPERTIES ('k' = 'v')",
        "EXPLAIN ANALYZE ALTER TABLE t ADD COLUMNS (b INT)",
        "INSERT OVERWRITE t VALUES (2)",
        "EXPLAIN ANALYZE INSERT OVERWRITE t VALUES (2)",
        "WITH written AS (INSERT OVERWRITE t VALUES (2)) SELECT 1",
        "INSERT INTO t REPLACE WHERE a = 1 VALUES (1)",
        "INSERT INTO t PARTITION (a = 1) VALUES (1)",
        "DESCRIBE HISTORY t",
        "RESTORE TABLE t TO VERSION AS OF 0",
    ],
)
def test_lakebed_clauses_are_refused_on_other_tables(plain, statement):
    plain.execute("CREATE TABLE t AS SELECT 1 AS a")
    with pytest.raises(duckdb.Error, match=r"Delta|Lakebed|OVERWRITE"):
        query(plain, statement)
    assert query(plain, "FROM t") == [(1,)]
    assert query(plain, "SHOW TABLES") == [("t",)]


def test_cursors_have_the_grammar(con, fmt):
    con.execute(f"CREATE TABLE t USING {fmt} AS SELECT 1")
    assert len(query(con.cursor(), "DESCRIBE HISTORY t")) == 1


def test_the_default_schema_needs_no_quotes(con, fmt):
    con.execute(f"CREATE TABLE default.t (a INT) USING {fmt}; INSERT INTO lake.default.t VALUES (1)")
    con.execute("CREATE SCHEMA other; USE other; COMMENT ON TABLE default.t IS 'x'; UPDATE default.t SET a = 2")
    assert query(con, "SELECT default.t.a FROM default.t") == [(2,)]
    assert query(con, "SELECT count(*) > 0 FROM default.t.snapshots") == [(True,)]
    assert query(con, "SHOW TABLES IN default") == query(con, "SHOW TABLES FROM lake.default") == [("t",)]
    assert query(con, "CREATE SCHEMA IF NOT EXISTS default; USE default; FROM t") == [(2,)]


def test_a_path_stands_wherever_a_name_may(con, fmt, tmp_path):
    path = tmp_path / "it's a.table"
    table = f"{fmt}.`{path}`"
    con.execute(f"""
        CREATE TABLE {table} (a INT);
        INSERT INTO {table} VALUES (1), (2);
        UPDATE {table} SET a = 3 WHERE a = 2;
        DELETE FROM {table} WHERE a = 1;
        MERGE INTO {table} t USING (SELECT 4 AS a) s ON t.a = s.a WHEN NOT MATCHED THEN INSERT *;
        ALTER TABLE {table} ADD COLUMN b INT;
        ALTER TABLE {table} ADD COLUMNS (c INT);
        COMMENT ON COLUMN {table}.a IS 'first'""")
    assert_same_rows(query(con, f"FROM {table}"), [(3, None, None), (4, None, None)])
    assert query(con, f'SELECT count(*) > 0 FROM {fmt.upper()}."{path}".files') == [(True,)]
    assert versions(con, table) == versions(con, "'" + str(path).replace("'", "''") + "'")
    assert query(con, "SHOW TABLES") == []


def test_trino_spells_metadata_tables_with_a_dollar(con, fmt):
    con.execute(f"CREATE TABLE t USING {fmt} AS SELECT 1")
    assert query(con, 'FROM "t$snapshots"') == query(con, "FROM t.snapshots") != []


@pytest.mark.parametrize(
    ("spelling", "meaning"),
    [
        ("STRING", "VARCHAR"),
        ("LONG", "BIGINT"),
        ("BYTE", "TINYINT"),
        ("TIMESTAMP_NTZ", "TIMESTAMP"),
        ("TIMESTAMP_LTZ", "TIMESTAMP WITH TIME ZONE"),
        ("ARRAY<INT>", "INTEGER[]"),
        ("array<array<array<string>>>", "VARCHAR[][][]"),
        ("ARRAY<INT>[]", "INTEGER[][]"),
        ("MAP<STRING, ARRAY<DECIMAL(10, 2)>>", "MAP(VARCHAR, DECIMAL(10,2)[])"),
        ("STRUCT<a:INT, `b c` STRUCT<order: TIMESTAMP_NTZ> >", 'STRUCT(a INTEGER, "b c" STRUCT("order" TIMESTAMP))'),
        ("STRUCT(a ARRAY<INT>)", "STRUCT(a INTEGER[])"),
    ],
)
def test_spark_type_names(con, spelling, meaning):
    assert query(con, f"SELECT typeof(CAST(NULL AS {spelling}))") == [(meaning,)]


@pytest.mark.parametrize("spelling", ["ARRAY<INT", "ARRAY<INT>>", "ARRAY<>", "ARRAY<INT, INT>", "ARRAY<INT) + (1>"])
def test_broken_type_brackets_are_syntax_errors(con, spelling):
    with pytest.raises(duckdb.ParserException):
        con.execute(f"SELECT CAST(NULL AS {spelling})")


def test_merge_takes_qualified_targets(con, fmt):
    con.execute(f"""
        CREATE TABLE t USING {fmt} AS SELECT 1 AS id, 'old' AS v;
        MERGE INTO t AS target USING (VALUES (1, 'new'), (2, 'added')) AS s(id, v) ON target.id = s.id
        WHEN MATCHED THEN UPDATE SET target.v = s.v
        WHEN NOT MATCHED THEN INSERT (target.v, target.id) VALUES (s.v, s.id)""")
    assert_same_rows(query(con, "FROM t"), [(1, "new"), (2, "added")])


def test_update_sets_members_of_a_struct(con, fmt, warehouse):
    con.execute(f"""
        CREATE TABLE t (id INT, s STRUCT<a: INT, inner_: STRUCT<b: STRING, c: INT>>) USING {fmt};
        INSERT INTO t VALUES (1, (1, ('x', 2))), (2, NULL);
        UPDATE t SET s.inner_.b = 'y', t.id = id * 10, t.s.a = s.a + 1""")
    expected = [(10, {"a": 2, "inner_": {"b": "y", "c": 2}}), (20, {"a": None, "inner_": {"b": "y", "c": None}})]
    assert_same_rows(query(con, "FROM t"), expected)
    for assignments, message in [
        ("s.missing = 1", "missing"),
        ("s.a = 1, s = NULL", "Multiple"),
        ("x.id = 1", "column x"),
    ]:
        with refused(warehouse, message):
            con.execute(f"UPDATE t SET {assignments}")


def test_insert_names_a_partition(con, fmt):
    con.execute(f"""
        CREATE TABLE t (p INT, v STRING) USING {fmt} PARTITIONED BY (p);
        INSERT INTO TABLE t PARTITION (p = 1) VALUES ('a');
        INSERT INTO t PARTITION (p = 1) VALUES ('b');
        INSERT INTO t PARTITION (p) VALUES (2, 'c');
        INSERT OVERWRITE TABLE t PARTITION (p = 2) VALUES ('d')""")
    assert_same_rows(query(con, "FROM t"), [(1, "a"), (1, "b"), (2, "d")])


@pytest.mark.parametrize(
    "statement",
    ["ALTER TABLE t ADD COLUMN b INT", "ALTER TABLE t ADD COLUMNS (b INT)", "DROP TABLE t PURGE", "TRUNCATE t"],
)
def test_explain_changes_nothing(con, fmt, statement):
    con.execute(f"CREATE TABLE t USING {fmt} AS SELECT 1 AS a")
    assert query(con, f"EXPLAIN {statement}")
    assert (query(con, "FROM t"), columns(con), len(versions(con))) == ([(1,)], [("a", "INTEGER")], 1)


def test_analyze_has_nothing_to_do_and_an_index_is_refused(con, fmt, warehouse):
    con.execute(f"CREATE TABLE t USING {fmt} AS SELECT 1 AS a; ANALYZE t")
    assert len(versions(con)) == 1
    with refused(warehouse, "no indexes"):
        con.execute("CREATE INDEX i ON t (a)")


def test_procedures_check_their_arguments(con, fmt, warehouse):
    con.execute(f"CREATE TABLE t USING {fmt} AS SELECT 1")
    for call, message in [
        ("lake.system.no_such_thing('t')", "no procedure system.no_such_thing"),
        ("system.register_table(table => 'u')", "needs a value for metadata_file"),
        ("lake.system.register_table('u', 'x', colour => 1)", "no parameter colour"),
        ("lake.system.register_table('u', table => 'u')", "given table twice"),
    ]:
        with refused(warehouse, message):
            con.execute(f"CALL {call}")
