"""Comparing and repairing tables that Spark also reads and writes."""

from collections import Counter

import duckdb
import pytest

from support.history import bag, commit, newest
from support.rows import assert_same_rows
from support.tables import query, versions

SPARK_STATEMENTS = [
    "INSERT INTO {t} SELECT id, id % 2, 'a' FROM range(0, 12, 1, 1)",
    "UPDATE {t} SET v = 'b' WHERE id IN (1, 2)",
    "UPDATE {t} SET v = v WHERE id = 3",
    "DELETE FROM {t} WHERE id = 4",
    "MERGE INTO {t} t USING (SELECT * FROM VALUES (5, 1, 'm'), (6, 0, 'gone'), (20, 0, 'm') s(id, p, v)) s "
    "ON t.id = s.id WHEN MATCHED AND s.v = 'gone' THEN DELETE WHEN MATCHED THEN UPDATE SET * "
    "WHEN NOT MATCHED THEN INSERT *",
    "DELETE FROM {t} WHERE p = 1",
]


def write_with_spark(spark, fmt, warehouse, properties, more=()):
    table = spark.table(fmt, warehouse / "default" / "t")
    spark.sql(
        f"CREATE TABLE {table} (id BIGINT, p BIGINT, v STRING) USING {fmt} PARTITIONED BY (p) "
        f"TBLPROPERTIES ({properties})"
    )
    for statement in [*SPARK_STATEMENTS, *more]:
        spark.sql(statement.format(t=table))
    return table


@pytest.mark.parametrize(
    "properties",
    [
        "'delta.enableDeletionVectors' = 'true'",
        pytest.param("'delta.columnMapping.mode' = 'id'", marks=pytest.mark.slow),
    ],
    ids=["vectors", "ids"],
)
def test_changes_equal_those_of_sparks_feed(con, spark, warehouse, properties):
    more = [
        "OPTIMIZE {t}",
        "RESTORE TABLE {t} TO VERSION AS OF 3",
        "INSERT OVERWRITE {t} SELECT * FROM {t} WHERE id < 9",
    ]
    write_with_spark(spark, "delta", warehouse, f"'delta.enableChangeDataFeed' = 'true', {properties}", more)
    mistake = commit(con, "UPDATE t SET v = 'x' WHERE id = 7")
    con.execute(f"UNDO TABLE t VERSION {mistake}")
    expected = spark.read("delta", warehouse / "default" / "t", readChangeFeed="true", startingVersion=0)
    assert_same_rows(query(con, "FROM table_changes('t', 0)"), expected)


def test_changes_of_sparks_commits_need_no_feed_and_can_be_undone(con, fmt, spark, warehouse):
    properties = "'delta.enableDeletionVectors' = 'true'" if fmt == "delta" else "'write.delete.mode' = 'merge-on-read'"
    table = write_with_spark(spark, fmt, warehouse, properties)
    made = versions(con)
    changes = query(con, f"FROM table_changes('t', {made[0]})")
    row_counts = dict(query(con, "SELECT version, row_count FROM table_timeline('t')"))
    rows = Counter()
    for version in made:
        for *row, kind, _, _ in (change for change in changes if change[4] == version):
            rows[tuple(row)] += {"insert": 1, "delete": -1}[kind]
        assert rows == Counter(spark.rows(f"SELECT * FROM {table} VERSION AS OF {version}")), version
        assert row_counts[version] == rows.total()

    *_, deleted, _, emptied = made
    with pytest.raises(duckdb.Error, match="MERGE"):
        con.execute(f"UNDO TABLE t VERSION {deleted}")
    con.execute(f"UNDO TABLE t VERSION {deleted} KEY (id); UNDO TABLE t VERSION {emptied}")
    expected = [*spark.rows(f"SELECT * FROM {table} VERSION AS OF {made[-2]}"), (4, 0, "a")]
    assert_same_rows(spark.sql(f"SELECT * FROM {table}"), expected)


def test_one_bad_delete_is_undone_and_forty_later_commits_stay(con, fmt, spark, warehouse):
    """`sound` is a plain DuckDB table that gets every statement but the mistake."""
    con.execute(f"CREATE TABLE t (id INT, day INT, n INT) USING {fmt} PARTITIONED BY (day)")
    con.execute("CREATE TEMP TABLE sound (id INT, day INT, n INT)")

    def on_both(statement):
        con.execute(statement.format("t"))
        con.execute(statement.format("sound"))

    on_both("INSERT INTO {} SELECT id, id // 10000, id % 7 FROM range(40000) r(id)")
    mistake = commit(con, "DELETE FROM t WHERE day < 2 AND id % 4 = 0")
    for i in range(19):
        on_both(f"INSERT INTO {{}} (id, day, n) VALUES ({50000 + i}, {i % 3}, 0)")
        on_both(f"UPDATE {{}} SET n = -1 WHERE id = {4 * i + 1}")
        if i == 10:
            on_both("ALTER TABLE {} ADD COLUMN note VARCHAR")
    con.execute("INSERT INTO t REPLACE WHERE day = 3 VALUES (7, 3, 7, 'new')")
    con.execute("DELETE FROM sound WHERE day = 3; INSERT INTO sound VALUES (7, 3, 7, 'new')")

    assert query(con, f"UNDO TABLE t VERSION {mistake}")[0][2] == 5000
    assert bag(con, "FROM t") == bag(con, "FROM sound")
    assert_same_rows(spark.read(fmt, warehouse / "default" / "t"), query(con, "FROM sound"))


@pytest.mark.parametrize("repair", ["UNDO TABLE t VERSION {mistake}", "RESTORE TABLE t TO VERSION AS OF {sound}"])
def test_a_repaired_table_survives_icebergs_own_expiry(con, connect, spark, warehouse, repair):
    con.execute("CREATE TABLE t USING iceberg PARTITIONED BY (p) AS SELECT id, id % 2 AS p FROM range(10) r(id)")
    sound = commit(con, "DELETE FROM t WHERE id = 3")
    expected = [*query(con, "FROM t"), (10, 0)]
    mistake = commit(con, "DELETE FROM t WHERE p = 1 OR id = 2")
    con.execute(repair.format(mistake=mistake, sound=sound))
    last = commit(con, "INSERT INTO t VALUES (10, 0)")
    path = warehouse / "default" / "t"
    spark.expire_with_java(path)
    fresh = connect()
    assert versions(fresh) == [last]
    assert_same_rows(query(fresh, "FROM t"), expected)
    assert_same_rows(spark.read("iceberg", path), expected)


def test_identifier_fields_are_the_default_key(con, spark, warehouse):
    con.execute("CREATE TABLE t (id INT NOT NULL, a INT, b INT) USING iceberg; INSERT INTO t VALUES (1, 1, 1)")
    spark.sql(f"ALTER TABLE {spark.table('iceberg', warehouse / 'default' / 't')} SET IDENTIFIER FIELDS id")
    con.execute("UPDATE t SET a = 2")
    mistake = newest(con)
    con.execute(f"UPDATE t SET b = 3; UNDO TABLE t VERSION {mistake}")
    assert query(con, "FROM t") == [(1, 1, 3)]
