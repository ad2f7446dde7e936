"""Delta's file statistics: what we write, and how far we trust what others wrote."""

import json
from datetime import UTC, datetime
from decimal import Decimal

import duckdb
import pyarrow as pa
import pytest

from support.delta_log import DeltaLog, column, metadata, protocol
from support.rows import assert_same_rows


@pytest.fixture
def log(warehouse):
    return DeltaLog(warehouse / "default" / "t")


def bounds(lower, upper, rows=1):
    """Statistics of column x as text, so that numbers keep their digits."""
    return f'{{"numRecords":{rows},"minValues":{{"x":{lower}}},"maxValues":{{"x":{upper}}},"nullCount":{{"x":0}}}}'


def written_stats(log):
    (added,) = log.actions("add")
    return json.loads(added["stats"], parse_float=Decimal)


@pytest.mark.parametrize(
    ("kind", "values", "stats", "condition"),
    [
        (
            "timestamp",
            [datetime(2020, 1, 1, 0, 0, 0, 80758, UTC)],
            bounds('"2020-01-01T00:00:00.080Z"', '"2020-01-01T00:00:00.080Z"'),
            "x = '2020-01-01 00:00:00.080758+00'",
        ),
        (
            "timestamp",  # Stockholm was 1:12:12 ahead, and the writer dropped the seconds.
            [datetime(1850, 1, 1, 0, 0, 0, 0, UTC)],
            bounds('"1850-01-01T01:12:12.000+01:12"', '"1850-01-01T01:12:12.000+01:12"'),
            "x = '1850-01-01 00:00:00+00'",
        ),
        ("string", ["a" * 40], bounds(f'"{"a" * 32}"', f'"{"a" * 32}"'), f"x = '{'a' * 40}'"),
        ("string", ["é" * 32 + "\U0010ffff" * 2], bounds('"é"', f'"{"é" * 32}"'), f"x > '{'é' * 32}\U0010ffff'"),
        ("double", [1.0, float("nan")], bounds(1.0, 1.0, 2), "x > 5"),
        ("double", [1.0, float("nan")], bounds(1.0, '"NaN"', 2), "x = 1"),
        ("double", [1.0, float("inf")], bounds(1.0, "Infinity", 2), "x > 5"),
        ("long", [2**53 + 1], bounds(2**53 + 1, 2**53 + 1), f"x > {2**53}"),
        (
            "decimal(20,2)",
            [Decimal("123456789012345678.91")],
            bounds(*["1.2345678901234568e17"] * 2),
            "x = 123456789012345678.91",
        ),
        ("long", [1, None], None, "x IS NULL"),
        ("long", [1, None], None, "x IS NOT NULL"),
        ("long", [1], '{"numRecords":1,"minValues":{"x":5', "x = 1"),
        ("long", [1], bounds('"five"', "[0]"), "x = 1"),
        ("long", [1, None], '{"numRecords":2,"nullCount":{"y":0},"minValues":null}', "x IS NULL"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_loose_statistics_lose_no_row(con, log, kind, values, stats, condition):
    log.commit(protocol(), metadata([column("x", kind)]), log.add("f", {"x": values}, stats))
    assert len(con.sql(f"FROM t WHERE {condition}").fetchall()) == 1


def test_a_float_that_became_a_double_is_still_found(con, log):
    widened = column("x", "double", **{"delta.typeChanges": [{"fromType": "float", "toType": "double"}]})
    added = log.add("f", {"x": pa.array([3.4], pa.float32())}, bounds(3.4, 3.4))
    log.commit(protocol(["typeWidening"]), metadata([widened]), added)
    assert len(con.sql("FROM t WHERE x = 3.4::FLOAT::DOUBLE").fetchall()) == 1


def test_a_delete_keeps_nulls_that_the_statistics_do_not_count(con, log):
    stats = {"numRecords": 3, "minValues": {"x": 1}, "maxValues": {"x": 100}, "nullCount": {"y": 0}}
    log.commit(
        protocol(), metadata([column("x"), column("y")]), log.add("f", {"x": [1, None, 100], "y": [1, 2, 3]}, stats)
    )
    con.execute("DELETE FROM t WHERE x < 200")
    assert_same_rows(con.sql("FROM t"), [(None, 2)])


@pytest.mark.parametrize("mapping", ["none", "name"])
@pytest.mark.parametrize(
    ("low", "high"),
    [
        ("1", "2"),
        ("1.5::DOUBLE", "2.5::DOUBLE"),
        ("0.1::DECIMAL(38, 38)", "0.2::DECIMAL(38, 38)"),
        ("'a\"\\'", "'b'"),
        ("repeat('a', 99)", "repeat('b', 99)"),
        ("DATE '2020-01-01'", "DATE '2020-01-02'"),
        ("TIMESTAMP '2020-01-01 00:00:00.0001'", "TIMESTAMP '2020-01-01 00:00:00.01'"),
        ("TIMESTAMPTZ '1970-01-01 00:00:00+00'", "TIMESTAMPTZ '1970-01-01 00:00:01+00'"),
    ],
)
def test_our_statistics_rule_out_a_file(con, log, mapping, low, high):
    properties = f"TBLPROPERTIES ('delta.columnMapping.mode' = '{mapping}')"
    con.execute(f"CREATE TABLE t {properties} AS SELECT {low} AS x, {{'a \"b': {low}}} AS s")
    con.execute(f"INSERT INTO t SELECT {high}, {{'a \"b': {high}}}")
    next(log.root.glob(log.actions("add", 0)[0]["path"])).unlink()
    for name in ("x", 's."a ""b"'):
        assert len(con.sql(f"FROM t WHERE {name} >= {high}").fetchall()) == 1
    with pytest.raises(duckdb.IOException):
        con.sql(f"FROM t WHERE x >= {low}").fetchall()


def test_written_bounds_are_true_for_every_reader(con, log):
    con.execute("""
        CREATE TABLE t AS FROM (VALUES
          (1, 'NaN'::DOUBLE, 'inf'::FLOAT, repeat('z', 40), TIMESTAMPTZ '1969-12-31 23:59:59.9995+00', true, [1],
           DATE '12000-01-01', -0.5::DECIMAL(3, 3)),
          (NULL, 1, 1, 'a', TIMESTAMPTZ '2020-01-01 00:00:00.0005+00', false, [2], DATE '2020-01-01', 0.25)
        ) v(i, nan, inf, s, ts, b, l, d, n)""")
    stats = written_stats(log)
    assert stats["numRecords"] == 2
    lower = {"i": 1, "inf": 1, "s": "a", "ts": "1969-12-31T23:59:59.999Z", "d": "2020-01-01", "n": Decimal("-0.5")}
    assert stats["minValues"] == lower
    assert stats["maxValues"] == {"i": 1, "s": "z" * 31 + "{", "ts": "2020-01-01T00:00:00.001Z", "n": Decimal("0.25")}
    assert stats["nullCount"] == {"i": 1, "nan": 0, "inf": 0, "s": 0, "ts": 0, "b": 0, "d": 0, "n": 0}


@pytest.mark.parametrize(
    ("properties", "expected"),
    [
        ("'delta.dataSkippingNumIndexedCols' = '2'", {"a": 1, "s": {"x": 2}}),
        ("'delta.dataSkippingNumIndexedCols' = '0'", {}),
        ("'delta.dataSkippingStatsColumns' = 'S.y, `b c`'", {"s": {"y": 3}, "b c": 4}),
    ],
)
def test_properties_choose_the_columns_with_statistics(con, log, properties, expected):
    query = """SELECT 0 AS p, 1 AS a, {x: 2, y: 3} AS s, 4 AS "b c" """
    con.execute(f"CREATE TABLE t PARTITIONED BY (p) TBLPROPERTIES ({properties}) AS {query}")
    assert written_stats(log)["minValues"] == expected


def test_a_deletion_vector_brings_a_row_count_and_loose_bounds(con, log):
    table = metadata([column("x")], properties={"delta.enableDeletionVectors": "true"})
    log.commit(protocol(["deletionVectors"]), table, log.add("f", {"x": list(range(10))}, tags={"k": "v"}))
    con.execute("DELETE FROM t WHERE x = 3")
    assert written_stats(log) == {"numRecords": 10, "tightBounds": False}
    assert log.actions("add")[0]["tags"] == {"k": "v"}
