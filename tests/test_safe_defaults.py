"""Mistakes that would cost rows or files later, and are refused when they are made."""

import math
import uuid

import duckdb
import pytest

import lakebed
from support.readers import read_with_peer
from support.tables import files_under


@pytest.mark.parametrize("name", ["notes/thesis.txt", f"part-00000-{uuid.UUID(int=1)}-c000.snappy.parquet"])
def test_no_table_is_created_among_other_files(con, fmt, warehouse, name):
    folder = warehouse / "default" / "t"
    (folder / name).parent.mkdir(parents=True)
    (folder / name).write_text("mine")
    for table in ("t", f"u LOCATION '{folder}'", f"{fmt}.`{folder}`"):
        with pytest.raises(duckdb.InvalidInputException, match=f"other files, such as {name}"):
            con.execute(f"CREATE TABLE {table} USING {fmt} AS SELECT 1 AS id")
    with pytest.raises(lakebed.InvalidInputError, match="CONVERT TO DELTA"):
        lakebed.write(folder, {"id": [1]}, "append", format=fmt)
    assert len(files_under(warehouse)) == 1


def test_hidden_files_and_an_earlier_attempt_do_not_stop_a_new_table(con, fmt, warehouse):
    folder = warehouse / "default" / "t"
    folder.mkdir(parents=True)
    for name in (".gitkeep", "_SUCCESS", f"part-{uuid.UUID(int=1)}.parquet"):
        (folder / name).touch()
    con.execute(f"CREATE TABLE t USING {fmt} AS SELECT 1 AS id")
    assert con.table("t").fetchall() == [(1,)]


@pytest.mark.parametrize(
    ("fmt", "key", "advice"),
    [
        ("delta", "history.expire.max-snapshot-age-ms", "delta.deletedFileRetentionDuration"),
        ("iceberg", "delta.deletedFileRetentionDuration", "max-snapshot-age-ms"),
        ("iceberg", "delta.logRetentionDuration", "max-snapshot-age-ms"),
        ("iceberg", "history.expire.max-snapshot-age", "max-snapshot-age-ms"),
        ("iceberg", "delta.appendOnly", "cannot be append-only"),
    ],
)
def test_a_property_that_would_protect_nothing_is_refused(con, fmt, key, advice):
    con.execute(f"CREATE TABLE t (id INT) USING {fmt}")
    for start in ("ALTER TABLE t SET", f"CREATE TABLE u (id INT) USING {fmt}"):
        with pytest.raises(duckdb.InvalidInputException, match=advice):
            con.execute(f"{start} TBLPROPERTIES ('{key}' = '90')")


def test_a_replacement_keeps_the_retention_unless_it_names_one(con, fmt):
    def replace(days=None):
        key, value = {
            "delta": ("delta.deletedFileRetentionDuration", f"interval {days} days"),
            "iceberg": ("history.expire.max-snapshot-age-ms", (days or 0) * 86_400_000),
        }[fmt]
        properties = f"TBLPROPERTIES ('{key}' = '{value}', 'gc.enabled' = 'false')" if days else ""
        con.execute(f"CREATE OR REPLACE TABLE t USING {fmt} {properties} AS SELECT 1 AS id")
        assert con.sql("SHOW TBLPROPERTIES t ('gc.enabled')").fetchall() == [("gc.enabled", "false")]
        return con.sql("SELECT retention_hours / 24 FROM (DESCRIBE STORAGE t) WHERE is_table_retention").fetchall()

    assert [replace(90), replace(), replace(30)] == [[(90,)], [(90,)], [(30,)]]


@pytest.mark.parametrize("value", ["NULL", "[]"])
def test_a_column_of_nulls_gets_no_guessed_type(con, fmt, value):
    with pytest.raises(duckdb.BinderException, match=r"note.* has no type"):
        con.execute(f"CREATE TABLE t USING {fmt} AS SELECT 1 AS id, {value} AS note")


def create_zeros(con, fmt, kind):
    con.execute(f"""CREATE TABLE t (id INT, x {kind}) USING {fmt} PARTITIONED BY (x);
                    INSERT INTO t VALUES (1, '-0.0'), (2, '0.0'), (3, '-0.0'); INSERT INTO t VALUES (4, '0.0');
                    OPTIMIZE t""")


def signs(rows):
    return [math.copysign(1, x) for _, x in sorted(map(tuple, rows))]


@pytest.mark.parametrize("kind", ["FLOAT", "DOUBLE"])
def test_a_partition_value_keeps_the_sign_of_zero(con, fmt, warehouse, kind):
    create_zeros(con, fmt, kind)
    assert signs(con.sql("FROM t WHERE x = 0").fetchall()) == [-1, 1, -1, 1]
    assert signs(row.values() for row in read_with_peer(fmt, warehouse / "default" / "t").to_pylist()) == [-1, 1, -1, 1]


def test_spark_keeps_the_sign_of_zero_too(con, fmt, warehouse, spark):
    create_zeros(con, fmt, "DOUBLE")
    table = spark.table(fmt, warehouse / "default" / "t")
    spark.sql(f"INSERT INTO {table} VALUES (5, double('-0.0'))")
    assert signs(con.table("t").fetchall()) == [-1, 1, -1, 1, -1]
    texts = spark.sql(f"SELECT string(x) AS x FROM {table} ORDER BY id")
    assert texts.column("x").to_pylist() == ["-0.0", "0.0", "-0.0", "0.0", "-0.0"]
