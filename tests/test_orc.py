"""Iceberg tables whose files are ORC."""

import json

import duckdb
import pyarrow as pa
import pytest
from pyarrow import orc
from pyiceberg.manifest import DataFileContent, FileFormat

from support.history import commit
from support.iceberg import add_file, read_metadata
from support.rows import assert_same_rows
from support.tables import query, versions

AS_ORC = "USING iceberg TBLPROPERTIES ('write.format.default' = 'orc')"
COLUMNS = {
    "flag BOOLEAN": ["true", "false"],
    "small INT": ["-2147483647", "2147483647"],
    "large BIGINT": ["-9223372036854775807", "9223372036854775807"],
    "single FLOAT": ["'NaN'", "0.1", "'-0.0'"],
    "wide DOUBLE": ["'-Infinity'", "1e300", "'NaN'"],
    "cents DECIMAL(4, 2)": ["-99.99", "0.01"],
    "money DECIMAL(18, 3)": ["-999999999999999.999", "1.5"],
    "huge DECIMAL(38, 10)": ["-9999999999999999999999999999.9999999999", "0.0000000001"],
    "day DATE": ["'0001-01-01'", "'1582-10-10'", "'9999-12-31'"],
    "instant TIMESTAMPTZ": [
        "'1969-12-31 23:59:58.5+00'",
        "'1500-01-01 00:00:00.000001+00'",
        "'2026-03-29 02:30:00+00'",
    ],
    "wall TIMESTAMP": ["'1900-06-01 12:00:00.999999'", "'2026-03-29 02:30:00.000001'"],
    "text STRING": ["''", "'é longer than twelve bytes 🙂'", "'z'"],
    "bytes BLOB": [r"'\x00\xFF'", r"'\xFE'"],
    "token UUID": ["'f79c3e09-677c-4bbd-a479-3f349cb785e7'", "'00000000-0000-0000-0000-000000000001'"],
    "items INT[][]": ["[]", "[[1, NULL], NULL, []]"],
    "lookup MAP(STRING, STRUCT(n INT))": ["MAP {}", "MAP {'a': {n: 1}, 'b': NULL}"],
    "nested STRUCT(a INT, b STRUCT(c STRING[]))": ["{a: NULL, b: NULL}", "{a: 1, b: {c: ['x']}}"],
}


def fill_with_every_type(con, columns=COLUMNS, rows=5000):
    """Makes `t` in ORC and its twin `p` in Parquet."""
    choices = [
        f"CASE id % {len(values) + 1} "
        + " ".join(f"WHEN {n} THEN {value}::{column.split(' ', 1)[1]}" for n, value in enumerate(values))
        + " END"
        for column, values in columns.items()
    ]
    for name, clause in {"t": AS_ORC, "p": "USING iceberg"}.items():
        con.execute(f"CREATE TABLE {name} (id BIGINT NOT NULL, {', '.join(columns)}) {clause}")
        con.execute(f"INSERT INTO {name} SELECT id, {', '.join(choices)} FROM range({rows}) r(id)")


def formats(con):
    return {row[0] for row in query(con, "SELECT file_format FROM t.files WHERE content = 0")}


def test_every_type_gives_the_rows_and_statistics_of_parquet(con):
    fill_with_every_type(con, {**COLUMNS, "clock TIME": ["'00:00:00'", "'23:59:59.999999'"]})
    assert formats(con) == {"ORC"}
    statistics = "value_counts, null_value_counts, nan_value_counts, lower_bounds, upper_bounds"
    queries = [
        "FROM {}",
        "SELECT count(*) FROM {} WHERE text = 'z' AND wide > 0",
        "SELECT nested.b.c, nested.a, lookup['a'].n FROM {} WHERE id % 1000 < 3",
        f"SELECT {statistics} FROM {{}}.files WHERE content = 0",
    ]
    for change in [
        "FROM {} LIMIT 0",
        "DELETE FROM {} WHERE id % 3 = 0 OR id < 2100",
        "UPDATE {} SET id = -id",
        "OPTIMIZE {}",
    ]:
        con.execute(f"{change.format('t')}; {change.format('p')}")
        for select in queries:
            assert_same_rows(con.sql(select.format("t")), con.sql(select.format("p")))
    assert formats(con) == {"ORC"} and query(con, "VERIFY TABLE t") == []


@pytest.mark.interop
def test_spark_reads_filters_and_writes_every_type(con, spark, table):
    fill_with_every_type(con, rows=24)
    name = spark.table("iceberg", table)
    assert_same_rows(spark.sql(f"SELECT * FROM {name}"), con.sql("FROM p"))
    # Spark skips stripes by the statistics within the file.
    for condition in [
        "wide > 0",
        "single > 1",
        "text > 'z'",
        "huge < 0",
        "day < DATE '1600-01-01'",
        "wall < '1901-01-01'",
    ]:
        select = f"SELECT id FROM {{}} WHERE {condition}"
        twin = spark.table("iceberg", table.with_name("p"))
        assert_same_rows(spark.sql(select.format(name)), spark.sql(select.format(twin)))
    spark.sql(f"INSERT INTO {name} SELECT * FROM {name}")
    assert_same_rows(con.sql("FROM t"), con.sql("FROM p UNION ALL FROM p"))


@pytest.mark.parametrize("version", [2, pytest.param(3, marks=pytest.mark.slow)])
def test_spark_and_lakebed_take_turns_and_agree_at_every_version(con, spark, table, version):
    name = spark.table("iceberg", table)
    modes = ", ".join(f"'write.{statement}.mode' = 'merge-on-read'" for statement in ["delete", "update"])
    properties = f"'write.format.default' = 'orc', 'format-version' = '{version}', {modes}"
    rows = "SELECT CAST(id AS INT) AS id, id % 2 AS p, CAST(id AS FLOAT) AS x, named_struct('a', id, 'b', 's') AS s"
    spark.sql(
        f"CREATE TABLE {name} USING iceberg PARTITIONED BY (p) TBLPROPERTIES ({properties}) AS {rows} FROM range(12)"
    )
    turns = [
        ("lakebed", "INSERT INTO {} VALUES (20, 0, 0.5, (20, 'ours')), (21, 1, NULL, NULL), (22, 0, 1, (0, ''))"),
        ("spark", "DELETE FROM {} WHERE id IN (1, 22)"),
        ("lakebed", "ALTER TABLE {0} RENAME COLUMN x TO y; ALTER TABLE {0} ADD COLUMN x STRING"),
        ("lakebed", "UPDATE {} SET x = 'new' WHERE id IN (2, 3)"),
        ("spark", "ALTER TABLE {} ALTER COLUMN id TYPE BIGINT"),
        ("spark", "ALTER TABLE {} DROP COLUMN s.b"),
        ("spark", "ALTER TABLE {} ADD COLUMN s.b STRING"),
        ("spark", "UPDATE {} SET id = id + 5000000000 WHERE id IN (3, 4)"),
        ("lakebed", "ALTER TABLE {0} ALTER COLUMN y TYPE DOUBLE; DELETE FROM {0} WHERE id IN (5, 5000000004)"),
        ("spark", "ALTER TABLE {} SET TBLPROPERTIES ('write.format.default' = 'parquet')"),
        ("lakebed", "UPDATE {} SET y = 0.1 WHERE id = 6"),
        ("spark", "DELETE FROM {} WHERE id = 7"),
    ]
    for engine, statement in turns:
        spark.sql(f"REFRESH TABLE {name}")
        spark.sql(statement.format(name)) if engine == "spark" else con.execute(statement.format("t"))
    assert formats(con) == {"ORC", "PARQUET"}
    ids = [0, 2, 5000000003, 6, 8, 9, 10, 11, 20, 21]
    assert_same_rows(con.sql("SELECT id, s.b FROM t"), [(id, None) for id in ids])
    assert len(versions(con)) == 8
    for snapshot in versions(con):
        select = f"SELECT * FROM {{}} VERSION AS OF {snapshot}"
        assert_same_rows(con.sql(select.format("t")), spark.sql(select.format(name)))


def test_one_thread_goes_from_file_to_file_of_both_kinds(con):
    con.execute("SET threads = 1; CREATE TABLE t (id BIGINT) USING iceberg")
    for n, kind in enumerate(["parquet", "orc", "parquet", "orc", "orc", "parquet"]):
        con.execute(f"ALTER TABLE t SET TBLPROPERTIES ('write.format.default' = '{kind}'); INSERT INTO t VALUES ({n})")
    assert_same_rows(con.sql("FROM t"), [(n,) for n in range(6)])


def test_rows_are_deleted_by_position_in_a_file_of_several_stripes(con, table):
    con.execute(f"SET threads = 1; CREATE TABLE t (id BIGINT, noise BLOB) {AS_ORC}")
    con.execute("ALTER TABLE t SET TBLPROPERTIES ('write.orc.compression-codec' = 'none')")
    con.execute("INSERT INTO t SELECT range, encode(repeat(md5(range::STRING), 64)) FROM range(20000)")
    (path,) = table.rglob("*.orc")
    assert orc.ORCFile(path).nstripes > 1
    con.execute("RESET threads; DELETE FROM t WHERE id < 15000 OR id % 2 = 1")
    whole = "noise = encode(repeat(md5(id::STRING), 64))"
    assert_same_rows(con.sql(f"SELECT id FROM t WHERE {whole}"), [(n,) for n in range(15000, 20000, 2)])


@pytest.mark.parametrize("codec", ["zstd", "zlib", "snappy", "lz4", "none"])
def test_the_tables_codec_is_used(con, table, codec):
    con.execute(f"CREATE TABLE t {AS_ORC[:-1]}, 'write.orc.compression-codec' = '{codec}') AS FROM range(3)")
    con.execute("DELETE FROM t WHERE range = 1")
    (file,) = map(orc.ORCFile, table.rglob("*.orc"))
    assert file.compression == {"none": "UNCOMPRESSED"}.get(codec, codec.upper())
    assert_same_rows(file.read(), [(0,), (1,), (2,)])
    assert_same_rows(con.sql("FROM t"), [(0,), (2,)])


def test_hives_files_are_read_by_name_deleted_from_and_restored(con, table):
    mapping = json.dumps([{"field-id": 1, "names": ["id"]}, {"field-id": 2, "names": ["s"]}])
    con.execute("CREATE TABLE t (id INT, s STRING) USING iceberg")
    con.execute(f"ALTER TABLE t SET TBLPROPERTIES ('schema.name-mapping.default' = '{mapping}')")
    add_file(table, pa.table({"s": ["a", "b"], "id": pa.array([1, 2], pa.int8())}), file_format=FileFormat.ORC)
    add_file(
        table, pa.table({"id": [2]}), DataFileContent.EQUALITY_DELETES, equality_ids=[1], file_format=FileFormat.ORC
    )
    before = read_metadata(table)["current-snapshot-id"]
    assert_same_rows(con.sql("FROM t"), [(1, "a")])
    con.execute(f"TRUNCATE t; RESTORE TABLE t TO VERSION AS OF {before}")
    assert_same_rows(con.sql("FROM t"), [(1, "a")])
    assert formats(con) == {"ORC"}


def test_nanoseconds_and_row_ids_are_kept(con):
    rows = "SELECT range AS id, TIMESTAMP_NS '1960-01-01 00:00:00.123456789' AS at FROM range(3)"
    con.execute(f"CREATE TABLE t {AS_ORC[:-1]}, 'format-version' = '3') AS {rows}; UPDATE t SET id = 9 WHERE id = 1")
    expected = [(row_id, id, "1960-01-01 00:00:00.123456789") for row_id, id in enumerate([0, 9, 2])]
    assert_same_rows(con.sql('SELECT _row_id, id, "at"::STRING FROM t'), expected)


def test_what_orc_cannot_hold_is_refused(con, table):
    before = commit(con, f"CREATE TABLE t {AS_ORC} AS SELECT TIMESTAMP '1969-12-31 23:59:59' AS moment")
    with pytest.raises(duckdb.NotImplementedException, match=r'"moment" holds a time within the last second of 1969'):
        con.execute("INSERT INTO t VALUES ('1969-12-31 23:59:59.5')")
    with pytest.raises(duckdb.NotImplementedException, match=r'"v" of type VARIANT.*write.format.default'):
        con.execute(f"CREATE TABLE u {AS_ORC[:-1]}, 'format-version' = '3') AS SELECT 1::VARIANT AS v")
    for key in ["write.format.default", "write.orc.compression-codec"]:
        with pytest.raises(duckdb.InvalidInputException, match="It must be"):
            con.execute(f"ALTER TABLE t SET TBLPROPERTIES ('{key}' = 'avro')")
    assert versions(con) == [before] and len(list(table.rglob("*.orc"))) == 1


@pytest.mark.parametrize("damage", ["missing", "cut short", "zeroed", "no footer"])
@pytest.mark.parametrize("codec", ["zlib", "zstd"])
def test_a_damaged_file_is_named(con, table, damage, codec):
    using = f"{AS_ORC[:-1]}, 'write.orc.compression-codec' = '{codec}')"
    con.execute(f"CREATE TABLE t {using} AS SELECT md5(range::STRING) FROM range(1000)")
    (path,) = table.rglob("*.orc")
    data = path.read_bytes()
    damaged = {"cut short": data[:100], "zeroed": bytes(9000) + data[9000:], "no footer": bytes(len(data))}
    path.unlink() if damage == "missing" else path.write_bytes(damaged[damage])
    with pytest.raises(duckdb.IOException, match=f"{path.name} is missing or damaged"):
        con.execute("FROM t").fetchall()
    assert [problem[1] for problem in query(con, "VERIFY TABLE t")] == [str(path)]


@pytest.mark.interop
def test_a_table_on_a_remote_store(connect, bucket):
    con = connect(bucket)
    con.execute(f"CREATE TABLE t {AS_ORC} AS FROM range(5); DELETE FROM t WHERE range < 3")
    assert_same_rows(con.sql("FROM t"), [(3,), (4,)])
