"""ALTER TABLE and COMMENT."""

from datetime import date

import pytest

from support.readers import open_with_pyiceberg, read_with_peer
from support.rows import assert_same_rows
from support.tables import columns, detail, properties, query, refused, versions


@pytest.fixture
def table(con, fmt, warehouse):
    """Makes the table `t`, with one row, and gives its folder."""
    con.execute(f"""
        CREATE TABLE t (a INT, p STRING, s STRUCT<x: INT, y: STRING>, l ARRAY<STRUCT<e: INT>>)
        USING {fmt} PARTITIONED BY (p);
        INSERT INTO t VALUES (1, 'p', (2, 'y'), [{{e: 3}}])""")
    return warehouse / "default" / "t"


def names(con):
    return [name for name, _ in columns(con)]


def test_added_columns_are_null_in_old_rows(con, fmt, table):
    con.execute("""
        ALTER TABLE t ADD COLUMN b INT;
        ALTER TABLE t ADD COLUMN IF NOT EXISTS B STRING;
        ALTER TABLE t ADD COLUMNS (first_ DATE COMMENT 'new' FIRST, c ARRAY<INT> AFTER a, s.z INT AFTER x);
        ALTER TABLE t ADD COLUMN l.element.f STRING""")
    assert names(con) == ["first_", "a", "c", "p", "s", "l", "b"]
    expected = [(None, 1, None, "p", {"x": 2, "z": None, "y": "y"}, [{"e": 3, "f": None}], None)]
    assert_same_rows(query(con, "FROM t"), expected)
    assert_same_rows(read_with_peer(fmt, table), expected)


def test_a_column_that_duckdb_adds_in_several_steps_is_one_commit(con, warehouse):
    con.execute("CREATE TABLE t AS SELECT 1 AS a; ALTER TABLE t ADD COLUMN b INT NOT NULL DEFAULT 1 + 1")
    con.execute("INSERT INTO t (a) VALUES (3)")
    assert versions(con) == [0, 1, 2]
    assert_same_rows(read_with_peer("delta", warehouse / "default" / "t"), [(1, 2), (3, 2)])


def test_a_member_may_be_named_like_a_keyword(con, fmt):
    con.execute(f"CREATE TABLE t USING {fmt} AS SELECT {{'inner': {{'order': 1}}}} AS s")
    con.execute("ALTER TABLE t RENAME COLUMN s.inner.order TO x")
    assert query(con, "FROM t") == [({"inner": {"x": 1}},)]


def test_a_filter_finds_a_renamed_column(con, table):
    con.execute("ALTER TABLE t RENAME COLUMN a TO b; ALTER TABLE t RENAME p TO q; ALTER TABLE t RENAME s.x TO w")
    con.execute("INSERT INTO t VALUES (5, 'q', (6, 'z'), [])")
    assert query(con, "SELECT b, q, s.w FROM t WHERE b = 1 AND q = 'p' AND s.w = 2") == [(1, "p", 2)]
    assert detail(con)["partitionColumns"] == ["q"]


def test_swapped_names_keep_their_values(con, fmt):
    con.execute(f"""
        CREATE TABLE t USING {fmt} AS SELECT 1 AS a, 2 AS b;
        ALTER TABLE t RENAME a TO c; ALTER TABLE t RENAME b TO a; ALTER TABLE t RENAME c TO B""")
    assert query(con, "SELECT a, b FROM t WHERE a = 2") == [(2, 1)]


@pytest.mark.parametrize("begin", ["", "BEGIN;"])
def test_a_column_that_is_dropped_and_added_again_is_empty(con, table, begin):
    con.execute(f"{begin} ALTER TABLE t DROP COLUMNS (a, s.x); ALTER TABLE t ADD COLUMNS (a INT, s.x INT)")
    con.execute("ALTER TABLE t DROP COLUMN IF EXISTS nothing; " + ("COMMIT" if begin else ""))
    assert query(con, "SELECT a, s FROM t") == [(None, {"y": "y", "x": None})]


def test_types_widen_without_a_rewrite(con, table):
    files = set(table.rglob("*.parquet"))
    con.execute("""
        ALTER TABLE t ALTER COLUMN a TYPE BIGINT;
        ALTER TABLE t ALTER s.x SET DATA TYPE LONG;
        ALTER TABLE t CHANGE COLUMN l TYPE ARRAY<STRUCT<e: BIGINT>>""")
    assert set(table.rglob("*.parquet")) == files
    con.execute("INSERT INTO t SELECT big, 'p', (big, 'y'), [{e: big}] FROM (SELECT 1::BIGINT << 40 AS big)")
    assert_same_rows(query(con, "SELECT a, s.x, l[1].e FROM t WHERE a > 0"), [(1, 2, 3), (2**40,) * 3])


def test_columns_move(con, table):
    con.execute("ALTER TABLE t ALTER COLUMN a AFTER s; ALTER TABLE t ALTER l FIRST; ALTER TABLE t ALTER s.y FIRST")
    assert query(con, "FROM t") == [([{"e": 3}], "p", {"y": "y", "x": 2}, 1)]
    assert columns(con)[2] == ("s", "STRUCT(y VARCHAR, x INTEGER)")


def test_the_result_names_a_new_reader_feature(con):
    con.execute("CREATE TABLE t AS SELECT 1 AS a, 2 AS b")
    assert query(con, "ALTER TABLE t ADD COLUMN c INT") == []
    assert "columnMapping" in query(con, "ALTER TABLE t RENAME a TO d")[0][0]
    assert query(con, "ALTER TABLE t DROP COLUMN c") == []
    assert "typeWidening" in query(con, "ALTER TABLE t ALTER b TYPE BIGINT")[0][0]


def test_comments(con, table):
    comments = "SELECT comment FROM duckdb_columns() WHERE table_name = 't' AND column_name IN ('a', 'p')"
    con.execute("COMMENT ON TABLE t IS 'all'; COMMENT ON COLUMN t.a IS 'one'; ALTER TABLE t ALTER p COMMENT 'two'")
    assert (detail(con)["description"], query(con, comments)) == ("all", [("one",), ("two",)])
    con.execute("COMMENT ON TABLE t IS NULL; COMMENT ON COLUMN t.a IS NULL")
    assert (detail(con)["description"], query(con, comments)) == (None, [(None,), ("two",)])


def test_properties_are_set_and_unset(con, table):
    before = properties(con)
    con.execute("ALTER TABLE t SET TBLPROPERTIES ('a' = '1', b.c = 2); ALTER TABLE t SET ('d' = 'x')")
    assert properties(con) == before | {"a": "1", "b.c": "2", "d": "x"}
    con.execute("ALTER TABLE t UNSET TBLPROPERTIES IF EXISTS ('a', b.c, 'nothing'); ALTER TABLE t RESET (d)")
    assert properties(con) == before


@pytest.mark.parametrize(
    "change",
    ["ADD COLUMN IF NOT EXISTS a INT", "DROP COLUMN IF EXISTS z", "ALTER a TYPE INT", "ALTER a DROP NOT NULL"],
)
def test_a_change_of_nothing_commits_nothing(con, table, change):
    files = set(table.rglob("*.json"))
    con.execute(f"ALTER TABLE t {change}; ALTER TABLE IF EXISTS missing ADD COLUMNS (b INT)")
    assert set(table.rglob("*.json")) == files


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("ADD COLUMN A INT", "already has a column A"),
        ("ADD COLUMNS (b INT, B INT)", "already has a column B"),
        ("ADD COLUMNS (b INT, c INT AFTER z)", "after z"),
        ("ADD COLUMN a.b INT", "not a struct"),
        ("ADD COLUMN l.b INT", "not a struct"),
        ("ADD COLUMN b INT NOT NULL", r"\bb\b"),
        ("ADD COLUMNS (b INT NOT NULL)", r"\bb\b"),
        ("ADD COLUMN b INT DEFAULT 1", "(?i)default"),
        ("ADD COLUMN b INT UNIQUE", "(?i)unique|index"),
        ("ADD COLUMN span INTERVAL", "span"),
        ("ADD COLUMN b STRING COLLATE NOCASE", "(?i)collat"),
        ("DROP COLUMN z", "no column z"),
        ("DROP COLUMN p", "partitioned by it"),
        ("DROP COLUMNS (s.x, s.y)", "only one of its struct"),
        ("DROP COLUMN l.element", "not a struct"),
        ("RENAME a TO P", "already is a column p"),
        ("RENAME l.element TO item", "not a struct"),
        ("ALTER a TYPE STRING", r"\ba\b"),
        ("ALTER p TYPE INT", r"\bp\b"),
        ("ALTER a TYPE BIGINT USING a + 1", "USING"),
        ("ALTER s TYPE STRUCT(x INT)", "one by one"),
        ("ALTER a TYPE INT[]", "Cannot change column a"),
        ("ALTER l.element.e SET NOT NULL", "within the list"),
        ("ADD PRIMARY KEY (a)", "(?i)primary key|index"),
        ("DROP CONSTRAINT c", "no constraint c"),
        ("DROP PARTITION FIELD a", "not partitioned by a"),
        ("ADD PARTITION FIELD p", "already partitioned by p"),
        ("SET TBLPROPERTIES ('delta.constraints.c' = 'a > 5')", "ADD CONSTRAINT"),
        ("SET SORTED BY (a)", "do not support"),
    ],
)
def test_a_bad_change_leaves_the_table_alone(con, table, warehouse, change, message):
    with refused(warehouse, message):
        con.execute(f"ALTER TABLE t {change}")
    assert query(con, "SELECT a, p FROM t") == [(1, "p")]


def test_a_transaction_holds_changes_of_schema_and_rows(con, connect, table):
    other = connect()
    change = "BEGIN; ALTER TABLE t ADD COLUMN b INT; UPDATE t SET b = a + 1; ALTER TABLE t DROP COLUMN a"
    con.execute(f"{change}; ROLLBACK")
    before = versions(con)
    con.execute(change)
    assert names(other) == ["a", "p", "s", "l"]
    con.execute("COMMIT")
    assert (names(other), query(other, "SELECT b FROM t")) == (["p", "s", "l", "b"], [(2,)])
    assert versions(con)[:-1] == before


def test_iceberg_partitioning_evolves(con, warehouse):
    con.execute("CREATE TABLE t (id INT, day DATE) USING iceberg")
    changes = [
        ("ADD PARTITION FIELD months(day) AS m", ["month(day)"]),
        ("ADD PARTITION FIELD bucket(4, id)", ["month(day)", "bucket(4, id)"]),
        ("REPLACE PARTITION FIELD m WITH day", ["bucket(4, id)", "day"]),
        ("DROP PARTITION FIELD bucket(4, id)", ["day"]),
        ("SET PARTITIONED BY (years(day), id)", ["year(day)", "id"]),
        ("RESET PARTITIONED BY", []),
    ]
    for number, (change, expected) in enumerate(changes):
        con.execute(f"ALTER TABLE t {change}; INSERT INTO t VALUES ({number}, '2026-01-02')")
        assert detail(con)["partitionColumns"] == expected
    rows = [(number, date(2026, 1, 2)) for number in range(len(changes))]
    assert_same_rows(query(con, "FROM t WHERE day = '2026-01-02'"), rows)
    assert_same_rows(read_with_peer("iceberg", warehouse / "default" / "t"), rows)


@pytest.mark.parametrize("change", ["ADD PARTITION FIELD a", "DROP PARTITION FIELD p", "SET IDENTIFIER FIELDS a"])
def test_delta_refuses_what_is_icebergs(con, warehouse, change):
    con.execute("CREATE TABLE t (a INT NOT NULL, b INT, p INT) PARTITIONED BY (p)")
    with refused(warehouse, "Delta|Iceberg"):
        con.execute(f"ALTER TABLE t {change}")


def test_iceberg_identifier_fields(con, warehouse):
    def identifiers():
        return open_with_pyiceberg(warehouse / "default" / "t").schema().identifier_field_names()

    con.execute("CREATE TABLE t (a INT NOT NULL, b INT NOT NULL, c INT) USING iceberg")
    con.execute("ALTER TABLE t SET IDENTIFIER FIELDS a, b")
    assert identifiers() == {"a", "b"}
    for change in ["DROP COLUMN a", "ALTER a DROP NOT NULL", "SET IDENTIFIER FIELDS c"]:
        with refused(warehouse, "identif"):
            con.execute(f"ALTER TABLE t {change}")
    con.execute("ALTER TABLE t DROP IDENTIFIER FIELDS a")
    assert identifiers() == {"b"}


def test_appending_a_new_column_keeps_the_partitioning(con, table):
    con.execute("INSERT WITH SCHEMA EVOLUTION INTO t BY NAME SELECT 5 AS A, 'q' AS p, {x: 6, z: 7} AS s, 8 AS extra")
    assert (names(con), detail(con)["partitionColumns"]) == (["a", "p", "s", "l", "extra"], ["p"])
    assert_same_rows(query(con, "SELECT a, p, s.z, extra FROM t"), [(1, "p", None, None), (5, "q", 7, 8)])


def test_evolution_widens_where_the_table_allows(con, fmt, table, warehouse):
    insert = "INSERT WITH SCHEMA EVOLUTION INTO t BY NAME SELECT 1::BIGINT << 40 AS a"
    if fmt == "delta":
        with refused(warehouse, r"\ba\b"):
            con.execute(insert)
        con.execute("ALTER TABLE t SET TBLPROPERTIES ('delta.enableTypeWidening' = 'true')")
    con.execute(insert)
    with refused(warehouse, "text"):
        con.execute("INSERT WITH SCHEMA EVOLUTION INTO t BY NAME SELECT 'text' AS a")
    assert columns(con)[0] == ("a", "BIGINT")
    assert_same_rows(query(con, "SELECT a FROM t"), [(1,), (2**40,)])


def test_spark_reads_and_writes_an_altered_table(con, fmt, table, spark):
    con.execute("""
        ALTER TABLE t RENAME a TO b; ALTER TABLE t ALTER b TYPE BIGINT; ALTER TABLE t RENAME p TO q;
        ALTER TABLE t DROP COLUMN s.x; ALTER TABLE t ADD COLUMNS (s.x STRING, c INT FIRST); ALTER TABLE t DROP l;
        ALTER TABLE t ALTER b SET NOT NULL; INSERT INTO t VALUES (4, 5, 'q', ('y', 'x'))""")
    name = spark.table(fmt, table)
    spark.sql(f"INSERT INTO {name} VALUES (6, 7, 'r', NULL)")
    expected = [(None, 1, "p", {"y": "y", "x": None}), (4, 5, "q", {"y": "y", "x": "x"}), (6, 7, "r", None)]
    assert_same_rows(spark.sql(f"SELECT * FROM {name} WHERE b > 0 AND q >= 'p'"), expected)
    assert_same_rows(query(con, "FROM t"), expected)
