"""CONVERT TO DELTA"""

import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.readers import read_with_deltalake
from support.rows import assert_same_rows
from support.tables import files_under, refused

NOON = datetime.datetime(2026, 6, 1, 12, tzinfo=datetime.UTC)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "files"


def put(folder, name, columns, **options):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), folder / name, **options)


def test_lists_the_files_where_they_lie(con, folder):
    put(folder, "day=1/shop=a%2Fb+c/x y.parquet", {"id": [1, 2]})
    put(folder, "day=2/shop=__HIVE_DEFAULT_PARTITION__/0", {"note": ["new"], "id": [3]})
    (folder / "_SUCCESS").touch()
    before = {path: path.read_bytes() for path in files_under(folder)}
    statement = f"CONVERT TO DELTA parquet.`{folder}` PARTITIONED BY (day INT, shop STRING)"
    assert con.execute(statement).fetchall() == [(2, 3)]
    assert con.execute(statement).fetchall() == [(0, 0)]
    assert before == {path: path.read_bytes() for path in files_under(folder) if "_delta_log" not in path.parts}
    con.execute(f"DELETE FROM delta.`{folder}` WHERE id = 2")
    for rows in (con.sql(f"FROM delta.`{folder}`"), read_with_deltalake(folder)):
        assert_same_rows(rows, [(1, None, 1, "a/b+c"), (3, "new", 2, None)])


@pytest.mark.parametrize("clause", ["", "NO STATISTICS"])
def test_filters_find_every_row(con, folder, clause):
    put(folder, "a.parquet", {"x": [1.0, float("nan"), None], "s": ["a", "é" * 50, None]})
    put(folder, "b.parquet", {"x": [5.0]})
    con.execute(f"CONVERT TO DELTA parquet.`{folder}` {clause}")
    for condition, count in {"x > 2": 2, "x IS NULL": 1, "s > 'z'": 1, "s IS NULL": 2, "x = 1": 1}.items():
        assert con.execute(f"SELECT count(*) FROM delta.`{folder}` WHERE {condition}").fetchall() == [(count,)]


def test_spark_reads_the_converted_table(con, folder, spark):
    columns = {"ts": [NOON], "nested": [{"times": [NOON]}], "small": pa.array([255], pa.uint8())}
    put(folder, "day=2026-06-01/a.parquet", columns, use_deprecated_int96_timestamps=True, store_schema=False)
    con.execute(f"SET TimeZone = 'Asia/Tokyo'; CONVERT TO DELTA parquet.`{folder}` PARTITIONED BY (day DATE)")
    for rows in (con.sql(f"FROM delta.`{folder}`"), spark.read("delta", folder)):
        assert_same_rows(rows, [(NOON, {"times": [NOON]}, 255, NOON.date())])


@pytest.mark.parametrize(
    ("name", "columns", "clause", "message"),
    [
        ("day=2/b.parquet", {"id": [2]}, "", r"PARTITIONED BY \(day <type>\)"),
        ("b.parquet", {"id": [2]}, "PARTITIONED BY (day INT)", "b.parquet call for no PARTITIONED BY"),
        ("day=1.5/b.parquet", {"id": [2]}, "PARTITIONED BY (day INT)", "day=1.5/b.parquet is no INTEGER"),
        ("day=2/b.parquet", {"id": ["2"]}, "PARTITIONED BY (day INT)", "Column id is VARCHAR in"),
        ("day=2/b.parquet", {"clock": [NOON.time()]}, "PARTITIONED BY (day INT)", "clock"),
        ("_spark_metadata/0", {"id": [2]}, "PARTITIONED BY (day INT)", "not a plain folder"),
    ],
)
def test_refuses_files_that_do_not_fit(con, folder, name, columns, clause, message):
    put(folder, "day=1/a.parquet", {"id": [1]})
    put(folder, name, columns)
    with refused(folder, message):
        con.execute(f"CONVERT TO DELTA parquet.`{folder}` {clause}")


def test_refuses_what_is_no_folder_of_parquet_files(con, folder):
    with refused(folder, "no Parquet files"):
        con.execute(f"CONVERT TO DELTA parquet.`{folder}`")
    con.execute(f"CREATE TABLE iceberg.`{folder}/table` AS SELECT 1 AS id")
    with refused(folder, "iceberg format"):
        con.execute(f"CONVERT TO DELTA parquet.`{folder}/table`")
    put(folder, "plain/a.parquet", {"id": [1]})
    (folder / "plain" / "notes.txt").write_text("not a Parquet file")
    with refused(folder, "notes.txt"):
        con.execute(f"CONVERT TO DELTA parquet.`{folder}/plain`")
