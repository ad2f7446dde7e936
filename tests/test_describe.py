"""DESCRIBE HISTORY, DESCRIBE DETAIL and the SHOW statements."""

import time

import duckdb
import pytest

from support.rows import assert_same_rows
from support.tables import detail, properties, query, versions


def test_history_tells_who_did_what(con, fmt):
    con.execute(f"""
        CREATE TABLE t USING {fmt} AS FROM range(10) r(id);
        INSERT INTO t VALUES (10), (11);
        SET lakebed_user = 'loader'; SET lakebed_commit_message = 'tidy up';
        DELETE FROM t WHERE id < 3;
        UPDATE t SET id = -1 WHERE id = 5""")
    result = con.sql("DESCRIBE HISTORY t")
    first = ["version", "timestamp", "operation", "operationParameters", "numOutputRows", "userName"]
    assert result.columns[:6] == first
    history = result.to_arrow_table().to_pylist()
    assert [(row["operation"], row["numOutputRows"]) for row in history[:3]] == [
        ("UPDATE", 1),
        ("DELETE", 3),
        ("WRITE", 2),
    ]
    assert (history[1]["userName"], history[1]["userMetadata"]) == ("loader", "tidy up")
    assert "id < 3" in dict(history[1]["operationParameters"])["predicate"]
    assert history[3]["numOutputRows"] == 10
    assert [row["timestamp"] for row in history] == sorted((row["timestamp"] for row in history), reverse=True)


def test_history_records_each_statements_predicate_and_rows(con, fmt):
    con.execute(f"""
        CREATE TABLE t USING {fmt} AS FROM range(10) r(id);
        UPDATE t SET id = -1 WHERE id = 5;
        MERGE INTO t USING range(8, 12) s(k) ON id = k
            WHEN MATCHED AND k = 8 THEN DELETE WHEN MATCHED THEN UPDATE SET id = 90
            WHEN NOT MATCHED THEN INSERT VALUES (k);
        INSERT INTO t REPLACE WHERE id > 50 VALUES (60), (70)""")
    newest = "SELECT operation, numOutputRows, operationParameters['predicate'] FROM (DESCRIBE HISTORY t LIMIT 3)"
    expected = [("WRITE", 2, "id > 50"), ("MERGE", 4, "id = k"), ("UPDATE", 1, "id = 5")]
    for (*found, predicate), (*wanted, condition) in zip(query(con, newest), expected, strict=True):
        assert found == wanted and condition in predicate


def test_metadata_tables_have_the_same_columns_for_the_same_facts(con, fmt):
    con.execute(f"CREATE TABLE t USING {fmt} PARTITIONED BY (p) AS SELECT range AS id, id % 2 AS p FROM range(5)")
    con.execute("INSERT INTO t VALUES (5, 0)")
    (second, later), (first, earlier) = query(con, "SELECT version, timestamp FROM (DESCRIBE HISTORY t)")
    for source in ["committed_at FROM t.snapshots", "made_current_at FROM t.history"]:
        assert query(con, f"SELECT snapshot_id, parent_id, {source}") == [
            (first, None, earlier),
            (second, first, later),
        ]
    files = "SELECT file_path, partition.p, record_count FROM t.files"
    assert_same_rows(query(con, files), query(con, "SELECT _file, p, count(*) FROM t GROUP BY ALL"))
    partitions = "SELECT partition.p, record_count, file_count FROM t.partitions"
    assert_same_rows(query(con, partitions), [(0, 4, 2), (1, 2, 1)])


def test_history_is_a_query(con, fmt):
    con.execute(f"CREATE TABLE t USING {fmt} AS SELECT 0 AS a;" + "INSERT INTO t VALUES (1);" * 39)
    newest_first = versions(con)[::-1]
    assert len(set(newest_first)) == 40

    def listed(statement):
        return [row[0] for row in query(con, statement)]

    for limit in (0, 1, 32, 33, 100):
        assert listed(f"DESCRIBE HISTORY t LIMIT {limit}") == newest_first[:limit]
    assert listed("DESC HISTORY t LIMIT 1 + 1 OFFSET 3") == newest_first[3:5]
    assert listed("FROM (DESCRIBE HISTORY lake.default.t) LIMIT 2") == newest_first[:2]
    assert con.sql("DESCRIBE HISTORY t").select("version").fetchall() == [(version,) for version in newest_first]


def test_two_histories_in_one_query_stay_apart(con, fmt):
    con.execute(f"CREATE TABLE t USING {fmt} AS SELECT 1; CREATE TABLE u USING {fmt} AS FROM t; INSERT INTO u FROM t")
    counts = "SELECT (SELECT count(*) FROM (DESCRIBE HISTORY t)), (SELECT count(*) FROM (DESCRIBE HISTORY u))"
    assert query(con, counts) == [(1, 2)]


def test_a_prepared_history_is_read_anew(con, fmt):
    con.execute(f"CREATE TABLE t USING {fmt} AS SELECT 1; PREPARE h AS SELECT count(*) FROM (DESCRIBE HISTORY t)")
    assert query(con, "EXECUTE h") == [(1,)]
    assert query(con, "INSERT INTO t VALUES (2); EXECUTE h") == [(2,)]


def test_a_limit_reads_no_older_commit(con, connect, warehouse):
    con.execute(
        "CREATE TABLE t (a INT) TBLPROPERTIES ('delta.checkpointInterval' = 4);" + "INSERT INTO t VALUES (1);" * 5
    )
    (warehouse / "default" / "t" / "_delta_log" / f"{2:020}.json").write_text("damaged")
    other = connect()
    assert query(other, "SELECT version FROM (DESCRIBE HISTORY t LIMIT 3)") == [(5,), (4,), (3,)]
    with pytest.raises(duckdb.Error, match=f"{2:020}.json"):
        query(other, "SELECT version FROM (DESCRIBE HISTORY t LIMIT 4)")


def test_delta_history_names_schema_changes(con):
    con.execute("""
        CREATE TABLE t (a INT); ALTER TABLE t ADD COLUMN b INT; ALTER TABLE t RENAME b TO c;
        ALTER TABLE t ALTER c TYPE BIGINT; ALTER TABLE t DROP c; ALTER TABLE t ADD CONSTRAINT n CHECK (a > 0);
        ALTER TABLE t DROP CONSTRAINT n; ALTER TABLE t SET TBLPROPERTIES (k = 1);
        ALTER TABLE t UNSET TBLPROPERTIES (k)""")
    assert query(
        con, "SELECT operation, operationParameters FROM (DESCRIBE HISTORY t) WHERE version > 0 ORDER BY version"
    ) == [
        ("ADD COLUMNS", {"columns": "b"}),
        ("RENAME COLUMN", {"newColumnPath": "c", "oldColumnPath": "b"}),
        ("CHANGE COLUMN", {"column": "c"}),
        ("DROP COLUMNS", {"columns": "c"}),
        ("ADD CONSTRAINT", {"expr": "a > 0", "name": "n"}),
        ("DROP CONSTRAINT", {"name": "n"}),
        ("SET TBLPROPERTIES", {"properties": '{"k":"1"}'}),
        ("UNSET TBLPROPERTIES", {"properties": '["k"]'}),
    ]


def test_detail_counts_the_live_files(con, fmt, warehouse):
    start = time.time()
    con.execute(f"CREATE TABLE t USING {fmt} PARTITIONED BY (p) AS SELECT range AS a, range % 3 AS p FROM range(9)")
    folder = warehouse / "default" / "t"
    described = detail(con)
    assert (described["format"], described["location"], described["numFiles"]) == (fmt, str(folder), 3)
    assert described["sizeInBytes"] == sum(file.stat().st_size for file in folder.rglob("*.parquet"))
    protocol = ("delta.minReaderVersion", "delta.minWriterVersion", "delta.feature.")
    assert described["properties"] == {
        key: text for key, text in properties(con).items() if not key.startswith(protocol)
    }
    assert start - 1 < described["lastModified"].timestamp() < time.time() + 1
    con.execute("DELETE FROM t WHERE p = 0")
    assert detail(con)["numFiles"] == 2


def test_a_table_can_be_described_before_it_is_committed(con, fmt):
    con.execute(f"BEGIN; CREATE TABLE t USING {fmt} TBLPROPERTIES (k = 'v') AS SELECT 1")
    assert (versions(con), detail(con)["numFiles"], properties(con)["k"]) == ([], 1, "v")


def test_one_property_is_shown_by_its_key(con, fmt):
    con.execute(f"CREATE TABLE t (a INT) USING {fmt} TBLPROPERTIES ('a.b' = 'c')")
    assert query(con, "SHOW TBLPROPERTIES t ('a.b')") == query(con, "SHOW TBLPROPERTIES t (a.b)") == [("a.b", "c")]
    assert query(con, "SHOW TBLPROPERTIES t ('unset')") == [("unset", None)]


def test_schemas_and_tables_are_listed(con, fmt):
    con.execute(f"CREATE SCHEMA s; CREATE TABLE s.u (a INT) USING {fmt}; CREATE TABLE t (a INT) USING {fmt}")
    assert (query(con, "SHOW TABLES"), query(con, "SHOW TABLES IN s")) == ([("t",)], [("u",)])
    assert {row[1] for row in query(con, "SHOW SCHEMAS") if row[0] == "lake"} == {"default", "s"}


@pytest.mark.parametrize("statement", ["DESCRIBE HISTORY", "DESCRIBE DETAIL", "SHOW TBLPROPERTIES"])
def test_a_missing_table_is_named(con, statement):
    with pytest.raises(duckdb.CatalogException, match="nowhere"):
        query(con, f"{statement} nowhere")


def test_spark_describes_a_delta_table_alike(con, warehouse, spark):
    con.execute("""
        CREATE TABLE t (a INT, p INT, CONSTRAINT n CHECK (a > 0)) PARTITIONED BY (p) COMMENT 'all';
        INSERT INTO t VALUES (1, 1), (2, 2); ALTER TABLE t RENAME p TO q""")
    name = spark.table("delta", warehouse / "default" / "t")
    spark.sql(f"DELETE FROM {name} WHERE a = 1")
    ours, theirs = detail(con), spark.sql(f"DESCRIBE DETAIL {name}").to_pylist()[0]
    theirs.update(properties=dict(theirs["properties"]), tableFeatures=set(theirs["tableFeatures"]))
    ours.update(tableFeatures=set(ours["tableFeatures"]))
    same = ours.keys() - {"name", "location"}
    assert {key: ours[key] for key in same} == {key: theirs[key] for key in same}

    shared = ["version", "timestamp", "operation", "readVersion", "isolationLevel", "isBlindAppend", "engineInfo"]
    history = con.sql("DESCRIBE HISTORY t").to_arrow_table()
    spark_history = spark.sql(f"DESCRIBE HISTORY {name}")
    assert history.select(shared).to_pylist() == spark_history.select(shared).to_pylist()
    assert set(history.column_names) == {*spark_history.column_names, "numOutputRows"}


def test_show_all_tables_gives_each_table_its_columns(con, fmt):
    con.execute(f"CREATE SCHEMA s; CREATE TABLE t (a INT) USING {fmt}; CREATE TABLE s.t (b DATE, c INT) USING {fmt}")
    assert query(con, "SELECT schema, name, column_names FROM (SHOW ALL TABLES)") == [
        ("default", "t", ["a"]),
        ("s", "t", ["b", "c"]),
    ]
