"""`lakebed.read` and `lakebed.write`."""

import datetime
import itertools
import sqlite3

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pytest

import lakebed
from support.readers import read_with_peer
from support.rows import assert_same_rows
from support.tables import files_under

COLUMNS = {"id": [1, 2], "name": ["a", None]}
ROWS = [(1, "a"), (2, None)]

SOURCES = {
    "pandas": lambda: pd.DataFrame(COLUMNS),
    "pandas with an index": lambda: pd.DataFrame(COLUMNS).set_index("id"),
    "polars": lambda: pl.DataFrame(COLUMNS),
    "lazy polars": lambda: pl.LazyFrame(COLUMNS),
    "arrow table": lambda: pa.table(COLUMNS),
    "arrow batch": lambda: pa.record_batch(COLUMNS),
    "arrow reader": lambda: pa.table(COLUMNS).to_reader(),
    "arrow dataset": lambda: pyarrow.dataset.dataset(pa.table(COLUMNS)),
    "relation": lambda: duckdb.sql("FROM (VALUES (1, 'a'), (2, NULL)) AS v(id, name)"),
    "dict": lambda: COLUMNS,
    "batches": lambda: iter([pd.DataFrame({"id": [1], "name": ["a"]}), pa.table({"name": [None], "id": [2.0]})]),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "t"


@pytest.mark.parametrize("source", SOURCES)
def test_writes_each_kind_of_data(path, fmt, source):
    lakebed.write(path, SOURCES[source](), format=fmt)
    lakebed.write(path, SOURCES[source](), mode="append")
    assert_same_rows(read_with_peer(fmt, path), ROWS * 2)
    assert lakebed.read(path).columns == ["id", "name"]


def test_reads_into_each_kind_of_frame(path, fmt):
    lakebed.write(path, COLUMNS, format=fmt)
    assert lakebed.read(path).df().equals(pd.DataFrame(COLUMNS))
    assert lakebed.read(path).pl().equals(pl.DataFrame(COLUMNS))
    assert lakebed.read(path).to_arrow_reader().read_all().to_pydict() == COLUMNS


def test_relations_join_stream_together_and_feed_a_write(path, fmt):
    lakebed.write(path, COLUMNS, format=fmt)
    assert lakebed.read(path).join(lakebed.read(path).set_alias("other"), "id").count("*").fetchall() == [(2,)]
    first = lakebed.read(path).to_arrow_reader(1)
    second = lakebed.read(path).to_arrow_reader(1)
    assert first.read_all() == second.read_all()
    lakebed.write(path, lakebed.read(path).filter("id = 1"), mode="overwrite")
    assert_same_rows(lakebed.read(path), [(1, "a")])


def test_a_column_of_nulls_fits_any_type(path, fmt):
    lakebed.write(path, COLUMNS, format=fmt)
    for frame in (pd.DataFrame, pl.DataFrame, pa.table):
        lakebed.write(path, frame({"id": [None], "name": ["b"]}), "append")
    assert_same_rows(lakebed.read(path), ROWS + [(None, "b")] * 3)


def test_a_relation_of_another_database_keeps_its_values(path, fmt):
    lakebed.write(path, duckdb.sql("SELECT sum(2) AS total, [sum(3)] AS totals"), format=fmt)
    with pytest.raises(lakebed.Error, match="total"):
        lakebed.write(path, duckdb.sql(f"SELECT '{2**128 - 1}'::UHUGEINT AS total"), "append")
    assert_same_rows(lakebed.read(path), [(2, [3])])


@pytest.mark.interop
def test_works_on_s3(fmt, bucket):
    lakebed.write(f"{bucket}/t", COLUMNS, format=fmt)
    assert lakebed.Table(f"{bucket}/t").delete("id = 2") == 1
    assert_same_rows(lakebed.read(f"{bucket}/t"), [(1, "a")])


def test_modes(path, fmt):
    lakebed.write(path, {"day": [1, 2], "n": [1, 2]}, mode="append", format=fmt, partition_by="day")
    with pytest.raises(lakebed.AlreadyExistsError, match="append or overwrite"):
        lakebed.write(path, {"day": [9], "n": [9]})
    lakebed.write(path, {"day": [9], "n": [9]}, mode="ignore")
    lakebed.write(path, {"n": [3], "day": [2]}, mode="overwrite_partitions")
    assert_same_rows(lakebed.read(path), [(1, 1), (2, 3)])
    lakebed.write(path, {"day": [1], "n": [4]}, mode="overwrite", replace_where="n IN (1, 4)")
    assert_same_rows(lakebed.read(path), [(1, 4), (2, 3)])
    lakebed.write(path, {"day": [5]}, mode="overwrite")
    assert_same_rows(lakebed.read(path), [(5, None)])
    lakebed.write(path, {"other": ["x"]}, mode="overwrite", overwrite_schema=True)
    assert_same_rows(read_with_peer(fmt, path), [("x",)])
    assert len(lakebed.Table(path).history().fetchall()) == 5


def test_reads_old_versions(path, fmt):
    lakebed.write(path, {"id": [1]}, format=fmt)
    [(version, time)] = lakebed.Table(path).history().select("version, timestamp").fetchall()
    assert version == 0 or fmt == "iceberg"
    lakebed.write(path, {"id": [2]}, mode="overwrite")
    assert_same_rows(lakebed.read(path, version=version), [(1,)])
    assert_same_rows(lakebed.read(path, timestamp=time), [(1,)])
    for missing in ({"version": 77}, {"timestamp": datetime.date(2001, 1, 1)}):
        with pytest.raises(lakebed.VersionNotFoundError):
            lakebed.read(path, **missing)


def test_merge_schema_adds_and_widens(path, fmt):
    widening = {"delta.enableTypeWidening": "true"} if fmt == "delta" else None
    lakebed.write(path, pa.table({"id": pa.array([1], pa.int32())}), format=fmt, properties=widening)
    lakebed.write(path, {"id": [2**40], "note": ["x"]}, mode="append", merge_schema=True)
    assert_same_rows(lakebed.read(path), [(1, None), (2**40, "x")])


def test_a_new_table_is_delta_and_widens_a_type_only_where_its_property_allows(path):
    lakebed.write(path, pa.table({"id": pa.array([1], pa.int32())}))
    with pytest.raises(lakebed.SchemaError, match=r"\bid\b"):
        lakebed.write(path, {"id": [2**40]}, mode="append", merge_schema=True)
    assert (lakebed.Table(path).format, lakebed.Table(path).version) == ("delta", 0)


REFUSALS = [
    (lakebed.SchemaError, "no column extra", {"id": [1], "extra": [1]}, {}),
    (lakebed.SchemaError, "Column id .* 1.5", {"id": [1.0, 1.5]}, {}),
    (lakebed.SchemaError, "Column id", {"id": ["1"]}, {}),
    (lakebed.SchemaError, "Column name", {"name": [1]}, {}),
    (lakebed.SchemaError, "name", {"name": [1]}, {"merge_schema": True}),
    (lakebed.SchemaError, "two columns named ID", {"id": [1], "ID": [2]}, {}),
    (lakebed.SchemaError, "Column id", [pa.table({"id": [1]}), pa.table({"id": [1.5]})], {}),
    (lakebed.SchemaError, "Column name needs a list", {"name": "ab"}, {}),
    (lakebed.SchemaError, "Column id is shorter", {"id": [1], "name": ["a", "b"]}, {}),
    (lakebed.ConstraintError, "id = 5", {"id": [5]}, {"mode": "overwrite", "replace_where": "id = 1"}),
    (lakebed.InvalidInputError, "no option mergeSchema", COLUMNS, {"mergeSchema": True}),
    (lakebed.InvalidInputError, "no mode 'upsert'", COLUMNS, {"mode": "upsert"}),
    (lakebed.InvalidInputError, "partitioned by", COLUMNS, {"partition_by": ["id"]}),
    (lakebed.InvalidInputError, "both app_id and batch", COLUMNS, {"batch": 1}),
    (lakebed.InvalidInputError, "replace_where is empty", COLUMNS, {"mode": "overwrite", "replace_where": ""}),
    (lakebed.InvalidInputError, "no batches", [], {}),
    (TypeError, "Cannot write a str", "orders.csv", {}),
]


def test_refusals_name_their_cause_and_change_nothing(path, fmt):
    lakebed.write(path, COLUMNS, format=fmt)
    before = files_under(path)
    for error, message, data, options in REFUSALS:
        with pytest.raises(error, match=message):
            lakebed.write(path, data, **{"mode": "append", **options})
    with pytest.raises(lakebed.InvalidInputError, match=f"in the {fmt} format"):
        lakebed.write(path, COLUMNS, "append", format="iceberg" if fmt == "delta" else "delta")
    assert files_under(path) == before


def test_a_missing_table_is_not_found_and_not_made(path):
    for call in (lakebed.read, lakebed.Table):
        with pytest.raises(lakebed.NotFoundError, match=str(path)):
            call(path)
    assert not path.exists()


def test_an_error_of_the_callers_iterator_arrives_as_it_is(path, fmt):
    def batches():
        yield pa.table(COLUMNS)
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        lakebed.write(path, batches(), format=fmt)
    with pytest.raises(lakebed.NotFoundError):
        lakebed.read(path)


def test_batches_are_made_on_the_callers_thread(path):
    database = sqlite3.connect(":memory:")
    lakebed.write(path, pd.read_sql("SELECT 1 AS id UNION SELECT 2 UNION SELECT 3", database, chunksize=1))
    assert_same_rows(lakebed.read(path), [(1,), (2,), (3,)])


def test_paths_names_and_values_stay_text(tmp_path, fmt):
    text = "x'); DROP TABLE t; -- \"`?$1*[a]"
    path = tmp_path / text
    lakebed.write(path, {text: [text], "n": [1]}, format=fmt, partition_by=[text], message=text, app_id=text, batch=0)
    table = lakebed.Table(path)
    assert table.merge({text: [text], "n": [2]}, on=text) == 1
    assert table.update(values={text: text + "!"}, where="n = ?", params=[2]) == 1
    assert lakebed.read(path).to_arrow_table().to_pydict() == {text: [text + "!"], "n": [2]}
    assert table.history().select("userMetadata").fetchall() == [(None,), (None,), (text,)]


def test_a_repeated_batch_is_a_no_op(path, fmt):
    for batch in (0, 0, 1, 0, 1):
        lakebed.write(path, {"id": [batch]}, "append", format=fmt, app_id="loader", batch=batch)
    lakebed.write(path, {"id": [7]}, "append", app_id="other", batch=0)
    lakebed.Table(path).vacuum(0, force=True)
    lakebed.write(path, {"id": [1]}, "append", app_id="loader", batch=1)
    assert_same_rows(lakebed.read(path), [(0,), (1,), (7,)])


@pytest.mark.parametrize("earlier", [[], [4]])
def test_a_batch_that_a_restore_took_back_is_written_again(path, fmt, earlier):
    lakebed.write(path, {"id": [0]}, format=fmt)
    for batch in earlier:
        lakebed.write(path, {"id": [batch]}, "append", app_id="loader", batch=batch)
    table = lakebed.Table(path)
    before = table.version
    lakebed.write(path, {"id": [5]}, "append", app_id="loader", batch=5)
    table.restore(before)
    for batch in [*earlier, 5, 5]:
        lakebed.write(path, {"id": [batch]}, "append", app_id="loader", batch=batch)
    assert_same_rows(lakebed.read(path), [(n,) for n in [0, *earlier, 5]])


def test_a_connection_lends_its_names_and_its_transaction(con, fmt):
    lakebed.write("t", COLUMNS, format=fmt, connection=con)
    con.execute("BEGIN; CREATE TEMP TABLE more AS SELECT 3 AS id")
    with pytest.raises(lakebed.NotFoundError, match=r"^There is no"):
        lakebed.read("u", connection=con)
    lakebed.write("t", con.table("more"), "append", connection=con, message="mine")
    assert_same_rows(lakebed.read("t", connection=con), [*ROWS, (3, None)])
    with pytest.raises(lakebed.SchemaError):
        lakebed.write("t", {"id": [0.5]}, "append", connection=con, message="mine")
    con.execute("ROLLBACK")
    assert_same_rows(con.table("t"), ROWS)
    with pytest.raises(duckdb.CatalogException, match=r"^Catalog Error: Table with name u"):
        con.execute("FROM u")


def test_a_path_may_come_to_hold_the_other_format(path, con):
    for fmt, number in zip(itertools.cycle(["delta", "iceberg"]), range(3)):
        lakebed.write(path, {"id": [number]}, format=fmt)
        assert_same_rows(lakebed.read(path), [(number,)])
        path.rename(path.with_name(f"old{number}"))


def test_any_later_database_can_attach_a_warehouse(con, fmt, warehouse):
    assert isinstance(con, duckdb.DuckDBPyConnection)
    con.execute(f"CREATE TABLE t USING {fmt} AS SELECT 1")
    with duckdb.connect() as plain:
        assert plain.execute(f"ATTACH '{warehouse}' AS w (TYPE lakebed); FROM w.default.t").fetchall() == [(1,)]
