"""NOT NULL, CHECK, defaults, and generated and identity columns."""

from datetime import date

import duckdb
import pytest

from support.rows import assert_same_rows
from support.spark import SparkError
from support.tables import columns, properties, query, refused, versions

# Each writes the value into column a of t (id, a), which holds the row (1, 1).
WRITES = [
    "INSERT INTO t (id, a) VALUES (2, {})",
    "INSERT OVERWRITE t (id, a) VALUES (2, {})",
    "UPDATE t SET a = {}",
    "MERGE INTO t USING (SELECT 1 AS k) ON id = k WHEN MATCHED THEN UPDATE SET a = {}",
    "MERGE INTO t USING (SELECT 2 AS k) ON id = k WHEN NOT MATCHED THEN INSERT (id, a) VALUES (k, {})",
]


def checks(con):
    prefix = "delta.constraints."
    return {key.removeprefix(prefix): value for key, value in properties(con).items() if key.startswith(prefix)}


@pytest.mark.parametrize("write", WRITES)
def test_not_null_holds_for_every_write(con, fmt, warehouse, write):
    con.execute(f"CREATE TABLE t (id INT, a INT NOT NULL) USING {fmt}; INSERT INTO t VALUES (1, 1)")
    with refused(warehouse, "NOT NULL"):
        con.execute(write.format("NULL"))
    con.execute("ALTER TABLE t ALTER a DROP NOT NULL;" + write.format("NULL"))
    assert query(con, "SELECT count(*) FROM t WHERE a IS NULL") == [(1,)]


@pytest.mark.parametrize("column", ["a", "s.x"])
def test_set_not_null_checks_the_live_rows(con, fmt, warehouse, column):
    con.execute(f"CREATE TABLE t USING {fmt} AS FROM (VALUES (1, {{x: 1}}), (2, NULL), (NULL, {{x: NULL}})) v(a, s)")
    with refused(warehouse, f"Cannot make column {column} NOT NULL"):
        con.execute(f"ALTER TABLE t ALTER {column} SET NOT NULL")
    con.execute(f"DELETE FROM t WHERE a IS NULL; ALTER TABLE t ALTER {column} SET NOT NULL")
    with refused(warehouse, "NOT NULL"):
        con.execute("INSERT INTO t VALUES (NULL, {x: NULL})")


def test_a_new_rule_sees_the_transactions_own_rows(con, fmt):
    con.execute(f"CREATE TABLE t (a INT) USING {fmt}; BEGIN; INSERT INTO t VALUES (NULL)")
    with pytest.raises(duckdb.ConstraintException):
        con.execute("ALTER TABLE t ALTER a SET NOT NULL")


def test_a_new_rule_conflicts_with_rows_added_meanwhile(con, connect, fmt):
    con.execute(f"CREATE TABLE t USING {fmt} AS SELECT 1 AS a; BEGIN; ALTER TABLE t ALTER a SET NOT NULL")
    connect().execute("INSERT INTO t VALUES (NULL)")
    with pytest.raises(duckdb.TransactionException):
        con.execute("COMMIT")
    assert query(con, 'SELECT "null" FROM (DESCRIBE t)') == [("YES",)]


@pytest.mark.parametrize("write", WRITES)
def test_a_check_holds_for_every_write(con, warehouse, write):
    con.execute("CREATE TABLE t (id INT, a INT CONSTRAINT Positive CHECK (a > 0)); INSERT INTO t VALUES (1, 1)")
    for value in ("0", "NULL"):
        with refused(warehouse, "positive"):
            con.execute(write.format(value))
    con.execute("ALTER TABLE t DROP CONSTRAINT POSITIVE; ALTER TABLE t DROP CONSTRAINT IF EXISTS positive")
    con.execute(write.format(0))
    assert query(con, "SELECT min(a) FROM t") == [(0,)]


def test_checks_without_a_name_get_one(con):
    con.execute(
        "CREATE TABLE t (a INT CHECK (a > 0), CONSTRAINT check_1 CHECK (a < 9)); ALTER TABLE t ADD CHECK (a <> 5)"
    )
    assert checks(con) == {"check_1": "a < 9", "check_2": "a > 0", "check_3": "a != 5"}


def test_a_new_check_shows_a_row_that_breaks_it(con, warehouse):
    con.execute("CREATE TABLE t AS FROM (VALUES (1, 2, 'x'), (7, 3, 'y'), (0, NULL, NULL)) v(a, b, c)")
    con.execute("ALTER TABLE t ADD CONSTRAINT n CHECK (a >= 0)")
    for constraint, message in [
        ("m CHECK (a < b OR b IS NULL)", "a row with a = 7, b = 3"),
        ("m CHECK (c <> '')", "a row with c = NULL"),
        ("N CHECK (a < 10)", "already has a constraint n"),
        ("m CHECK (z > 0)", "no column z"),
        ("m CHECK (a + 1)", "BOOLEAN"),
        ("m CHECK (a > random())", "random"),
    ]:
        with refused(warehouse, message):
            con.execute(f"ALTER TABLE t ADD CONSTRAINT {constraint}")


def test_a_column_that_an_expression_uses_stays(con, warehouse):
    con.execute("""
        CREATE TABLE t (a INT, b INT, year INT, d DATE, s STRUCT<x: INT, a: INT>, g INT GENERATED ALWAYS AS (b + 1),
                        CONSTRAINT n CHECK (s.x > year(d)))""")
    for change, user in [
        ("DROP COLUMN b", "generated column g"),
        ("RENAME b TO c", "generated column g"),
        ("ALTER b TYPE BIGINT", "generated column g"),
        ("DROP COLUMN s", "constraint n"),
        ("RENAME s.x TO y", "constraint n"),
    ]:
        with refused(warehouse, user):
            con.execute(f"ALTER TABLE t {change}")
    con.execute("ALTER TABLE t DROP COLUMNS (a, year, s.a, g, b)")
    assert [name for name, _ in columns(con)] == ["d", "s"]


def test_restoring_takes_back_a_column_and_its_constraint(con):
    con.execute("""
        CREATE TABLE t AS SELECT 1 AS a;
        BEGIN; ALTER TABLE t ADD COLUMN b INT; ALTER TABLE t ADD CONSTRAINT n CHECK (a > 0 AND b IS NULL); COMMIT""")
    assert versions(con) == [0, 1]
    con.execute("RESTORE TABLE t TO VERSION AS OF 0; INSERT INTO t VALUES (-1)")
    assert (columns(con), checks(con)) == ([("a", "INTEGER")], {})


@pytest.mark.parametrize(
    "definition",
    [
        "a INT CHECK (a > 0)",
        "a INT, g INT GENERATED ALWAYS AS (a + 1)",
        "a BIGINT GENERATED ALWAYS AS IDENTITY",
        "a DATE DEFAULT current_date",
    ],
)
def test_iceberg_refuses_what_is_deltas(con, warehouse, definition):
    with refused(warehouse, "Iceberg"):
        con.execute(f"CREATE TABLE t ({definition}) USING iceberg TBLPROPERTIES ('format-version' = 3)")


def test_defaults_fill_what_a_write_leaves_out(con, fmt):
    version = "TBLPROPERTIES ('format-version' = 3)" if fmt == "iceberg" else ""
    con.execute(rf"""
        CREATE TABLE t (id INT, a INT DEFAULT 6 * 7, s STRING COMMENT 'c' DEFAULT 'it''s \',
                        d DATE DEFAULT '2026-01-02')
        USING {fmt} {version};
        INSERT INTO t (id) VALUES (1);
        ALTER TABLE t ALTER a SET DEFAULT -1; ALTER TABLE t ALTER s DROP DEFAULT;
        INSERT INTO t VALUES (2, DEFAULT, DEFAULT, NULL)""")
    assert_same_rows(query(con, "FROM t"), [(1, 42, "it's \\", date(2026, 1, 2)), (2, -1, None, None)])


def test_a_default_may_be_the_time_of_the_write(con):
    con.execute("CREATE TABLE t (id INT, made TIMESTAMPTZ DEFAULT now(), day DATE DEFAULT current_date)")
    con.execute("BEGIN; INSERT INTO t (id) VALUES (1)")
    assert query(con, "SELECT made = now(), day = current_date FROM t") == [(True, True)]


def test_iceberg_gives_a_new_columns_default_to_old_rows(con):
    con.execute("""
        CREATE TABLE t USING iceberg TBLPROPERTIES ('format-version' = 3) AS SELECT 1 AS id;
        ALTER TABLE t ADD COLUMN a INT NOT NULL DEFAULT 5; ALTER TABLE t ALTER a SET DEFAULT 6;
        INSERT INTO t (id) VALUES (2)""")
    assert_same_rows(query(con, "FROM t"), [(1, 5), (2, 6)])


@pytest.mark.parametrize(
    ("definition", "message"),
    [
        ("a INT DEFAULT 'x'", "'x' does not fit column a"),
        ("a DOUBLE DEFAULT random()", "random"),
        ("a INT[] DEFAULT [1]", "only be NULL"),
        ("a INT GENERATED ALWAYS AS IDENTITY", "BIGINT"),
        ("a BIGINT GENERATED ALWAYS AS IDENTITY (INCREMENT BY 0)", "other than 0"),
        ("a BIGINT GENERATED ALWAYS AS IDENTITY (START WITH 1.5)", "whole numbers"),
        ("a BIGINT GENERATED ALWAYS AS IDENTITY DEFAULT 1", "generated"),
        ("a INT, g INT AS (a + 1), h INT AS (g + 1)", "generated too"),
        ("a STRING, g STRING AS (soundex_or_so(a))", "soundex_or_so"),
        ("a STRING, g STRING AS (reverse(a))", "the function reverse"),
    ],
)
def test_a_bad_column_rule_is_refused(con, warehouse, definition, message):
    with refused(warehouse, message):
        con.execute(f"CREATE TABLE t (id INT, {definition})")


def test_a_generated_column_follows_its_sources(con, warehouse):
    con.execute("""
        CREATE TABLE t (a INT, g BIGINT GENERATED ALWAYS AS (a + 1), ts TIMESTAMP, day AS (ts::DATE))
        PARTITIONED BY (day);
        INSERT INTO t (a, ts) VALUES (1, '2026-01-02 03:04:05');
        UPDATE t SET a = 10, ts = ts + INTERVAL 1 DAY;
        INSERT INTO t (a, g) VALUES (5, 6)""")
    assert_same_rows(query(con, "SELECT a, g, day FROM t"), [(10, 11, date(2026, 1, 3)), (5, 6, None)])
    for write in ["INSERT INTO t (a, g) VALUES (5, 7)", "UPDATE t SET g = 0"]:
        with refused(warehouse, r"\bg\b"):
            con.execute(write)


def test_a_generated_column_survives_schema_evolution(con):
    con.execute("""
        CREATE TABLE t (a INT, g INT GENERATED ALWAYS AS (a + 1));
        INSERT WITH SCHEMA EVOLUTION INTO t BY NAME SELECT 1 AS a, 'x' AS extra;
        INSERT INTO t (a) VALUES (2)""")
    assert_same_rows(query(con, "FROM t"), [(1, 2, "x"), (2, 3, None)])


def test_identity_columns_count_on(con, connect, warehouse):
    con.execute("""
        CREATE TABLE t (id BIGINT GENERATED ALWAYS AS IDENTITY (START WITH -10 INCREMENT BY -5),
                        other BIGINT NOT NULL GENERATED BY DEFAULT AS IDENTITY, v INT);
        INSERT INTO t (v) VALUES (1), (2)""")
    connect().execute("INSERT INTO t (other, v) VALUES (100, 3); UPDATE t SET v = v * 10")
    assert_same_rows(query(con, "FROM t"), [(-10, 1, 10), (-15, 2, 20), (-20, 100, 30)])
    for write in ["INSERT INTO t (id, v) VALUES (1, 1)", "UPDATE t SET id = 1"]:
        with refused(warehouse, r"\bid\b"):
            con.execute(write)


def test_spark_obeys_our_rules(con, warehouse, spark):
    con.execute(r"""
        CREATE TABLE t (id BIGINT GENERATED ALWAYS AS IDENTITY, a INT NOT NULL, g BIGINT GENERATED ALWAYS AS (a * 2),
                        s STRING DEFAULT 'it''s \', d DATE DEFAULT '2026-01-02', CONSTRAINT small CHECK (a < 10));
        INSERT INTO t (a) VALUES (1)""")
    name = spark.table("delta", warehouse / "default" / "t")
    spark.sql(f"INSERT INTO {name} (a) VALUES (2)")
    with pytest.raises(SparkError, match="small"):
        spark.sql(f"INSERT INTO {name} (a) VALUES (10)")
    con.execute("INSERT INTO t (a) VALUES (3)")
    expected = [(a, a, a * 2, "it's \\", date(2026, 1, 2)) for a in (1, 2, 3)]
    assert_same_rows(spark.sql(f"SELECT * FROM {name}"), expected)


def test_we_obey_sparks_rules(con, warehouse, spark):
    name = spark.table("delta", warehouse / "default" / "t")
    spark.sql(f"""
        CREATE TABLE {name} (a INT, s STRING DEFAULT "x") USING delta
        TBLPROPERTIES ('delta.feature.allowColumnDefaults' = 'supported')""")
    spark.sql(f"""ALTER TABLE {name} ADD CONSTRAINT n CHECK (NOT `a` <=> 0L AND s RLIKE "^\\\\w$")""")
    con.execute("INSERT INTO t (a) VALUES (NULL)")
    for row in ["0, 'y'", "1, 'yy'"]:
        with refused(warehouse, r"\bn\b"):
            con.execute(f"INSERT INTO t VALUES ({row})")
    spark.sql(f"ALTER TABLE {name} ADD CONSTRAINT odd CHECK (soundex(s) <> '')")
    with refused(warehouse, "soundex"):
        con.execute("INSERT INTO t VALUES (1, 'y')")
    assert query(con, "FROM t") == [(None, "x")]
