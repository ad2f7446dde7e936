"""CREATE TABLE in all its forms, and dropping, taking back and adopting a table."""

from datetime import UTC, date, datetime

import duckdb
import pyarrow as pa
import pytest
from deltalake import write_deltalake

from support.iceberg import commit_metadata, read_metadata
from support.readers import read_with_peer
from support.rows import assert_same_rows
from support.tables import COPY_ON_WRITE, columns, data_files, detail, properties, query, refused, using, versions


def test_a_new_table_is_delta(con):
    con.execute("CREATE TABLE t (a INT)")
    assert detail(con)["format"] == "delta"


def test_clauses_come_in_any_order(con, fmt, tmp_path):
    con.execute(f"""
        CREATE TABLE t (id INT COMMENT 'the key' NOT NULL, Day DATE)
        TBLPROPERTIES ('Owner' = 'it''s me', 'owner' 'you', team.size = 3, reviewed = TRUE)
        COMMENT 'orders' LOCATION '{tmp_path}/elsewhere' PARTITIONED BY (day) USING {fmt.upper()};
        INSERT INTO t VALUES (1, '2026-01-02')""")
    described = detail(con)
    assert [described[key] for key in ("format", "description", "location", "partitionColumns")] == [
        fmt,
        "orders",
        f"{tmp_path}/elsewhere",
        ["Day"],
    ]
    assert properties(con).items() >= {"Owner": "it's me", "owner": "you", "team.size": "3", "reviewed": "true"}.items()
    facts = "SELECT comment, is_nullable FROM duckdb_columns() WHERE table_name = 't'"
    assert query(con, facts) == [("the key", False), (None, True)]
    assert_same_rows(read_with_peer(fmt, tmp_path / "elsewhere"), [(1, date(2026, 1, 2))])


def test_duckdb_options_name_the_format_and_properties(con, fmt):
    con.execute(f"CREATE TABLE t (a INT, b INT) PARTITIONED BY (a) WITH (format = '{fmt}', 'team' = 'x')")
    assert (detail(con)["format"], detail(con)["partitionColumns"], properties(con)["team"]) == (fmt, ["a"], "x")


def test_a_typed_partition_column_is_added(con, fmt):
    con.execute(f"CREATE TABLE t (a INT) USING {fmt} PARTITIONED BY (day DATE COMMENT 'when', region STRING)")
    assert columns(con) == [("a", "INTEGER"), ("day", "DATE"), ("region", "VARCHAR")]
    assert detail(con)["partitionColumns"] == ["day", "region"]


def test_a_query_gives_the_columns(con, fmt):
    con.execute(f"CREATE TABLE t (x, y) USING {fmt} PARTITIONED BY (y) AS WITH q AS (SELECT 1, 'a') FROM q")
    con.execute(f"CREATE TABLE empty USING {fmt} AS FROM t WITH NO DATA")
    assert (query(con, "FROM t"), query(con, "FROM empty")) == ([(1, "a")], [])
    assert columns(con) == columns(con, "empty") == [("x", "INTEGER"), ("y", "VARCHAR")]


def test_sparks_types_are_stored_and_only_two_timestamps_have_a_zone(con, fmt, table):
    con.execute(f"""
        CREATE TABLE t (s STRING, n LONG, l ARRAY<LONG>, m MAP<STRING, INT>, r STRUCT<a: STRING>,
                        plain TIMESTAMP, ntz TIMESTAMP_NTZ, tz TIMESTAMPTZ, ltz TIMESTAMP_LTZ) USING {fmt};
        SET TimeZone = 'Asia/Tokyo';
        INSERT INTO t SELECT 'a', 1, [2], MAP {{'k': 3}}, {{a: 'b'}}, x, x, x, x
        FROM (SELECT TIMESTAMP '2026-06-01 12:00:00' AS x)""")
    noon, instant = datetime(2026, 6, 1, 12), datetime(2026, 6, 1, 3, tzinfo=UTC)
    for rows in (con.sql("FROM t"), read_with_peer(fmt, table)):
        assert_same_rows(rows, [("a", 1, [2], [("k", 3)], {"a": "b"}, noon, noon, instant, instant)])


def test_a_stored_view_is_refused_and_a_temporary_one_works(con, fmt, warehouse):
    con.execute(f"CREATE TABLE t USING {fmt} AS SELECT 1 AS id")
    with refused(warehouse, "CREATE TEMPORARY VIEW"):
        con.execute("CREATE VIEW v AS FROM t")
    con.execute("CREATE TEMPORARY VIEW v AS FROM t; INSERT INTO t VALUES (2)")
    assert_same_rows(query(con, "FROM v"), [(1,), (2,)])


def test_properties_override_each_default(con, fmt):
    wanted = (
        COPY_ON_WRITE[fmt]
        | {
            "delta": {"delta.enableInCommitTimestamps": "false"},
            "iceberg": {
                "history.expire.max-snapshot-age-ms": "5",
                "write.metadata.delete-after-commit.enabled": "false",
            },
        }[fmt]
    )
    con.execute(f"CREATE TABLE t (id INT) {using(fmt, **wanted)}")
    assert detail(con)["properties"].items() >= wanted.items()


def test_a_table_without_our_defaults_is_not_given_them(con, fmt, table):
    if fmt == "delta":
        write_deltalake(table, pa.table({"id": range(9)}))
    else:
        con.execute("CREATE TABLE t USING iceberg AS FROM range(9) r(id)")
        commit_metadata(table, read_metadata(table) | {"properties": {}})
    before, files = properties(con), data_files(con)
    con.execute("DELETE FROM t WHERE id = 1")
    assert data_files(con).isdisjoint(files)
    con.execute("INSERT INTO t VALUES (9); OPTIMIZE t; ALTER TABLE t ADD COLUMN n INT")
    assert properties(con) == before


def test_replacing_keeps_the_history_and_if_not_exists_the_table(con, fmt):
    con.execute(f"""
        CREATE TABLE t USING {fmt} AS SELECT 1 AS a;
        CREATE OR REPLACE TABLE t USING {fmt} AS SELECT 'x' AS b;
        CREATE TABLE IF NOT EXISTS t (c INT) USING {fmt}""")
    assert query(con, "FROM t") == [("x",)]
    assert query(con, f"FROM t VERSION AS OF {versions(con)[0]}") == [(1,)]


def test_iceberg_partitions_by_transforms(con, warehouse):
    con.execute("""
        CREATE TABLE t (id INT, name STRING, a TIMESTAMP, b TIMESTAMP, c TIMESTAMP, d TIMESTAMP, s STRUCT<x: INT>)
        USING iceberg PARTITIONED BY (bucket(16, id), truncate(name, 2), years(a), month(b), date(c), hours(d), S.X);
        INSERT INTO t SELECT 1, 'abc', ts, ts, ts, ts, {x: 5} FROM (SELECT TIMESTAMP '2026-03-04 05:06:07' AS ts)""")
    expected = ["bucket(16, id)", "truncate(2, name)", "year(a)", "month(b)", "day(c)", "hour(d)", "s.x"]
    assert detail(con)["partitionColumns"] == expected
    row = (1, "abc", *[datetime(2026, 3, 4, 5, 6, 7)] * 4, {"x": 5})
    assert_same_rows(read_with_peer("iceberg", warehouse / "default" / "t"), [row])


@pytest.mark.parametrize(
    ("definition", "message"),
    [
        ("USING {fmt}", "needs columns"),
        ("(a, b) USING {fmt}", "each column a type"),
        ("(a INT) USING {fmt} USING {fmt}", "USING twice"),
        ("(a INT) USING parquet", "delta or iceberg"),
        ("(a INT PRIMARY KEY) USING {fmt}", "PRIMARY KEY"),
        ("(a INT, A INT) USING {fmt}", "already exists"),
        ("(a INT) USING {fmt} AS SELECT 1", "types from the query"),
        ("(a INT) USING {fmt} LOCATION ''", "LOCATION is empty"),
        ("(a INT) USING {fmt} TBLPROPERTIES ('k' = '1', 'k' = '2')", "k is given twice"),
        ("(a INT) USING {fmt} TBLPROPERTIES ('delta.constraints.c' = 'a > 0')", "ADD CONSTRAINT"),
        ("(a INT, b INT) USING {fmt} PARTITIONED BY (c)", "no column c"),
        ("(a INT, b INT) USING {fmt} PARTITIONED BY (a, A)", "twice"),
        ("(a INT, b INT) USING {fmt} PARTITIONED BY (a + 1)", "Cannot partition by"),
        ("(a INT, b INT) USING {fmt} PARTITIONED BY (bucket(0, a))", "Cannot partition by"),
        ("(a INT, b INT) USING {fmt} PARTITIONED BY (bucket(a))", "Cannot partition by"),
        ("(a INT, b INT) USING {fmt} PARTITIONED BY (days(a))", "(?i)day"),
        ("(a INT, b INT[]) USING {fmt} PARTITIONED BY (b)", r"\bb\b"),
        ("(a INT, b INT) USING delta PARTITIONED BY (bucket(4, a))", "USING iceberg"),
        ("(a INT, span INTERVAL) USING {fmt}", "span"),
        ("(a STRING COLLATE NOCASE) USING {fmt}", '"a" has a collation'),
        ('(s STRUCT(x INT), "s.x" INT) USING iceberg', '"s.x" would name two'),
        ("(a INT) SORTED BY (a) WITH (format = '{fmt}')", "SORTED BY"),
    ],
)
def test_a_bad_definition_creates_nothing(con, fmt, warehouse, definition, message):
    with refused(warehouse, message):
        con.execute("CREATE TABLE t " + definition.format(fmt=fmt))


@pytest.mark.parametrize(
    "adopt",
    [
        "CREATE TABLE s.t LOCATION '{path}'",
        "CREATE TABLE s.t USING {fmt} LOCATION '{path}'",
        "CALL lake.system.register_table(table => 's.t', metadata_file => '{path}')",
        "CALL system.register_table('lake.s.t', '{path}')",
    ],
)
def test_a_table_is_adopted_by_its_location(con, fmt, tmp_path, adopt):
    path = tmp_path / "found"
    con.execute(f"CREATE SCHEMA s; CREATE TABLE {fmt}.`{path}` AS SELECT 1 AS a")
    con.execute(adopt.format(fmt=fmt, path=path))
    con.execute("INSERT INTO s.t VALUES (2); DROP TABLE s.t PURGE")
    assert_same_rows(query(con, f"FROM {fmt}.`{path}`"), [(1,), (2,)])


def test_adopting_needs_a_table_and_changes_none_of_it(con, fmt, warehouse, tmp_path):
    con.execute(f"CREATE TABLE {fmt}.`{tmp_path}/found` AS SELECT 1 AS a")
    other = {"delta": "iceberg", "iceberg": "delta"}[fmt]
    for clauses, message in [
        (f"LOCATION '{tmp_path}/nothing'", "nothing"),
        (f"USING {other} LOCATION '{tmp_path}/found'", f"(?i){fmt}"),
        (f"LOCATION '{tmp_path}/found' TBLPROPERTIES ('k' = 'v')", "keeps its"),
    ]:
        with refused(warehouse, message):
            con.execute(f"CREATE TABLE t {clauses}")


def test_a_drop_can_be_taken_back_unless_it_purges(con, fmt, warehouse):
    con.execute(f"CREATE SCHEMA s; CREATE TABLE s.t USING {fmt} AS SELECT 1; DROP TABLE s.t; USE s; UNDROP TABLE t")
    con.execute("USE default; DROP SCHEMA s CASCADE; UNDROP TABLE lake.s.t")
    assert query(con, "FROM s.t") == [(1,)]
    con.execute("DROP TABLE s.t PURGE; DROP TABLE IF EXISTS s.t PURGE")
    assert list(warehouse.rglob("*.parquet")) == []
    with pytest.raises(duckdb.Error, match=r"s\.t"):
        con.execute("UNDROP TABLE s.t")


def test_purge_takes_the_table_that_a_query_would(con, fmt):
    con.execute(f"CREATE TABLE t USING {fmt} AS SELECT 1; CREATE TEMPORARY TABLE t AS SELECT 2; DROP TABLE t PURGE")
    assert query(con, "FROM t") == [(1,)]


def test_spark_sees_the_definition(con, fmt, warehouse, spark):
    con.execute(f"""
        CREATE TABLE t (id LONG NOT NULL COMMENT 'the key', tags MAP<STRING, ARRAY<INT>>, day DATE)
        USING {fmt} PARTITIONED BY (day) COMMENT 'orders' TBLPROPERTIES ('team' = 'x');
        INSERT INTO t VALUES (1, MAP {{'a': [2]}}, '2026-01-02')""")
    table = spark.table(fmt, warehouse / "default" / "t")
    described = spark.rows(f"DESCRIBE EXTENDED {table}")
    assert described[:2] == [("id", "bigint", "the key"), ("tags", "map<string,array<int>>", None)]
    assert ("Comment", "orders", "") in described
    assert ("team", "x") in spark.rows(f"SHOW TBLPROPERTIES {table}")
    assert_same_rows(
        spark.sql(f"SELECT * FROM {table} WHERE day = '2026-01-02'"), [(1, [("a", [2])], date(2026, 1, 2))]
    )
