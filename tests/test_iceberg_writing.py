"""What Lakebed writes to Iceberg tables, beyond the rows."""

import time
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest

from support.iceberg import commit_metadata, metadata_version, read_metadata, snapshot_ids
from support.readers import open_with_pyiceberg, read_with_pyiceberg
from support.rows import assert_same_rows, rows_of


def column(con, query):
    return [row[0] for row in con.sql(query).fetchall()]


def test_a_new_table_has_the_documented_defaults_and_no_snapshot(con, table):
    con.execute("CREATE TABLE t (id INT) USING iceberg TBLPROPERTIES ('write.merge.mode' = 'copy-on-write')")
    metadata = read_metadata(table)
    assert (metadata["format-version"], metadata["snapshots"]) == (2, [])
    assert metadata["properties"] == {
        "write.delete.mode": "merge-on-read",
        "write.update.mode": "merge-on-read",
        "write.merge.mode": "copy-on-write",
        "history.expire.max-snapshot-age-ms": "604800000",
        "write.metadata.delete-after-commit.enabled": "true",
    }
    assert read_with_pyiceberg(table).num_rows == 0


@pytest.mark.parametrize("version", [1, 2, 3])
def test_pyiceberg_reads_every_version(con, table, version):
    con.execute(
        f"""CREATE TABLE t (id BIGINT, day DATE, at_time TIME, u UUID, s STRING) USING iceberg
            PARTITIONED BY (months(day), truncate(1, s), at_time) TBLPROPERTIES ('format-version' = {version});
            INSERT INTO t SELECT i, DATE '1969-12-30' + (i % 4)::INT, '01:02:03.5', uuid(), chr(97 + i::INT % 2) || i
            FROM range(40) r(i);
            DELETE FROM t WHERE id IN (1, 2);
            UPDATE t SET s = 'changed' WHERE id = 5;
            DELETE FROM t WHERE id = 9"""
    )
    for snapshot in snapshot_ids(table):
        assert_same_rows(read_with_pyiceberg(table, snapshot), con.sql(f"FROM t VERSION AS OF {snapshot}").fetchall())
    filtered = open_with_pyiceberg(table).scan(row_filter="day < '1970-01-01' and s >= 'b'").to_arrow()
    assert_same_rows(filtered, con.sql("FROM t WHERE day < '1970-01-01' AND s >= 'b'").fetchall())


def test_a_rollback_is_logged_at_its_own_time(con, table):
    con.execute("CREATE TABLE t USING iceberg AS SELECT 1 AS id; INSERT INTO t VALUES (2)")
    first, second = snapshot_ids(table)
    time.sleep(0.02)
    before_rollback = int(time.time() * 1000)
    con.execute(f"CALL lake.system.rollback_to_snapshot('default.t', {first})")
    log = read_metadata(table)["snapshot-log"]
    assert [entry["snapshot-id"] for entry in log] == [first, second, first]
    assert log[2]["timestamp-ms"] >= before_rollback
    assert len(rows_of(con.sql(f"FROM t TIMESTAMP AS OF epoch_ms({log[2]['timestamp-ms'] - 1})"))) == 2
    assert len(rows_of(con.sql(f"FROM t TIMESTAMP AS OF epoch_ms({log[2]['timestamp-ms']})"))) == 1
    assert column(con, "SELECT is_current_ancestor FROM t.history") == [True, False, True]


def test_times_rise_even_when_the_clock_is_behind_the_table(con, table):
    con.execute("CREATE TABLE t USING iceberg AS SELECT 1 AS id")
    metadata = read_metadata(table)
    future = metadata["snapshot-log"][0]["timestamp-ms"] = metadata["last-updated-ms"] + 3_600_000
    commit_metadata(table, metadata)
    con.execute("INSERT INTO t VALUES (2); INSERT INTO t VALUES (3)")
    assert [entry["timestamp-ms"] - future for entry in read_metadata(table)["snapshot-log"]] == [0, 1, 2]


def test_two_first_inserts_both_land_with_their_own_sequence_numbers(con, connect, table):
    con.execute("CREATE TABLE t (id INT) USING iceberg")
    writers = [connect(), connect()]
    for number, writer in enumerate(writers):
        writer.execute(f"BEGIN; INSERT INTO t VALUES ({number})")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda writer: writer.execute("COMMIT"), writers))
    assert_same_rows(con.sql("FROM t"), [(0,), (1,)])
    entries = open_with_pyiceberg(table).inspect.entries()
    assert sorted(entries["sequence_number"].to_pylist()) == [1, 2]


@pytest.mark.parametrize("version", [2, 3])
def test_files_from_before_an_upgrade_take_deletes(con, table, mode, version):
    con.execute(
        "CREATE TABLE t USING iceberg TBLPROPERTIES ('format-version' = 1) AS FROM (VALUES (1), (2), (3)) v(id)"
    )
    con.execute(f"ALTER TABLE t SET TBLPROPERTIES ('format-version' = {version}, 'write.delete.mode' = '{mode}')")
    con.execute("DELETE FROM t WHERE id = 1; DELETE FROM t WHERE id = 2; INSERT INTO t VALUES (4)")
    assert_same_rows(con.sql("FROM t"), [(3,), (4,)])
    assert_same_rows(read_with_pyiceberg(table), [(3,), (4,)])
    assert column(con, "SELECT operation FROM (DESCRIBE HISTORY t)")[:3] == ["WRITE", "DELETE", "DELETE"]


@pytest.mark.parametrize(("version", "file_format"), [(2, "PARQUET"), (3, "PUFFIN")])
def test_a_data_file_has_one_delete_file_which_leaves_with_it(con, table, version, file_format):
    con.execute(f"CREATE TABLE t USING iceberg TBLPROPERTIES ('format-version' = {version}) AS FROM range(100) r(id)")
    con.execute("DELETE FROM t WHERE id = 1; DELETE FROM t WHERE id IN (2, 3); INSERT INTO t VALUES (1000)")
    assert_same_rows(con.sql("SELECT file_format, record_count FROM t.delete_files"), [(file_format, 3)])
    con.execute("DELETE FROM t WHERE id < 100")
    assert len(rows_of(con.sql("FROM t.delete_files"))) == 0
    summaries = [snapshot["summary"] for snapshot in read_metadata(table)["snapshots"]]
    assert [summary["operation"] for summary in summaries] == ["append", "delete", "delete", "append", "delete"]
    assert [int(summary["total-position-deletes"]) for summary in summaries] == [0, 1, 3, 3, 0]
    assert [int(summary["total-records"]) for summary in summaries] == [100, 100, 100, 101, 1]
    assert int(summaries[-1]["total-files-size"]) == column(con, "SELECT file_size_in_bytes FROM t.files")[0]


@pytest.mark.parametrize("version", [2, 3])
def test_a_transaction_deletes_from_its_own_new_file(con, table, version):
    con.execute(f"CREATE TABLE t (id BIGINT) USING iceberg TBLPROPERTIES ('format-version' = {version})")
    con.execute("BEGIN; INSERT INTO t FROM range(10); DELETE FROM t WHERE id = 3; COMMIT")
    assert len(snapshot_ids(table)) == 1
    assert sorted(read_with_pyiceberg(table)["id"].to_pylist()) == [0, 1, 2, 4, 5, 6, 7, 8, 9]


@pytest.mark.parametrize("version", [1, 2, 3])
def test_manifests_are_merged_without_changing_rows_or_deletes(con, table, version):
    properties = f"'format-version' = {version}, 'commit.manifest.min-count-to-merge' = 4"
    con.execute(f"CREATE TABLE t (id BIGINT, p BIGINT) USING iceberg PARTITIONED BY (p) TBLPROPERTIES ({properties})")
    for p in range(12):
        con.execute(f"INSERT INTO t SELECT range, {p} FROM range(5); DELETE FROM t WHERE p = {p} AND id = 0")
    assert max(column(con, "SELECT count(*) FROM t.manifests GROUP BY content")) <= 5
    expected = [(number, p) for p in range(12) for number in range(1, 5)]
    assert_same_rows(con.sql("FROM t"), expected)
    assert_same_rows(read_with_pyiceberg(table), expected)


def test_partition_filters_count_rows_on_both_sides_of_a_merge_of_manifests(con, connect):
    con.execute("CREATE TABLE t (id INT, p STRING) USING iceberg PARTITIONED BY (p)")
    con.execute("INSERT INTO t VALUES (1, 'x');" * 200)
    assert 1 < len(column(con, "FROM t.manifests")) < 200
    counts = [len(column(connect(), f"FROM t WHERE {test}")) for test in ("p = 'x'", "p <> 'y'", "p = 'y'")]
    assert counts == [200, 200, 0]


def test_a_file_is_removed_although_its_manifest_was_merged_meanwhile(con, connect):
    con.execute(
        "CREATE TABLE t USING iceberg TBLPROPERTIES ('commit.manifest.min-count-to-merge' = 2) AS SELECT 1 AS id"
    )
    con.execute("BEGIN; DELETE FROM t WHERE id = 1")
    connect().execute("INSERT INTO t VALUES (2); INSERT INTO t VALUES (3); INSERT INTO t VALUES (4)")
    con.execute("COMMIT")
    assert_same_rows(con.sql("FROM t"), [(2,), (3,), (4,)])


def test_an_append_opens_no_manifest_and_a_query_only_those_of_its_partitions(con, connect, table):
    con.execute("CREATE TABLE t USING iceberg PARTITIONED BY (p) AS SELECT 1 AS p")
    (manifest,) = (table / "metadata").glob("*-m0.avro")
    manifest.unlink()
    other = connect()
    other.execute("INSERT INTO t VALUES (2)")
    assert_same_rows(other.sql("FROM t WHERE p = 2"), [(2,)])
    with pytest.raises(duckdb.Error, match=manifest.name):
        other.sql("FROM t WHERE p = 1").fetchall()


@pytest.mark.parametrize(
    ("setting", "kept"),
    [("'a' = 'b'", 3), ("'write.metadata.delete-after-commit.enabled' = false", 7), ("'gc.enabled' = false", 7)],
)
def test_old_metadata_files_are_deleted_as_the_properties_say(con, connect, table, setting, kept):
    con.execute(
        f"CREATE TABLE t (id INT) USING iceberg TBLPROPERTIES ('write.metadata.previous-versions-max' = 2, {setting})"
    )
    idle = connect()
    idle.execute("BEGIN; INSERT INTO t VALUES (0)")
    for number in range(1, 6):
        con.execute(f"INSERT INTO t VALUES ({number})")
    idle.execute("COMMIT")
    assert metadata_version(table) == 7
    assert len(list((table / "metadata").glob("*.metadata.json"))) == kept
    assert len(read_metadata(table)["metadata-log"]) == 2
    assert len(rows_of(con.sql("FROM t"))) == 6


def test_a_commit_keeps_what_it_does_not_understand_and_deletes_only_metadata_files(con, table, tmp_path):
    con.execute(
        "CREATE TABLE t USING iceberg TBLPROPERTIES ('write.metadata.previous-versions-max' = 1) AS SELECT 1 id"
    )
    outside = tmp_path / "v1.metadata.json"
    outside.touch()
    (data_file,) = (table / "data").iterdir()
    metadata = read_metadata(table)
    extras = {"statistics": [{"snapshot-id": 1, "statistics-path": "x"}], "from-the-future": {"a": [1.5]}}
    metadata["snapshots"][0]["note"] = "kept"
    metadata["metadata-log"] = [{"timestamp-ms": 1, "metadata-file": str(path)} for path in (outside, data_file)]
    commit_metadata(table, metadata | extras)
    con.execute("INSERT INTO t VALUES (2)")
    assert read_metadata(table).items() >= extras.items()
    assert read_metadata(table)["snapshots"][0] == metadata["snapshots"][0]
    assert outside.exists()
    assert data_file.exists()


def test_statistics_follow_the_metrics_modes(con):
    modes = {"b": "none", "c": "counts", "d": "full", "e": "truncate(2)"}
    properties = ", ".join(f"'write.metadata.metrics.column.{name}' = '{mode}'" for name, mode in modes.items())
    con.execute(
        f"""CREATE TABLE t USING iceberg TBLPROPERTIES ({properties})
            AS SELECT repeat('é', 20) AS a, a AS b, a AS c, a AS d, 'a' || chr(1114111) || 'x' AS e"""
    )
    counts, lower, upper = con.execute("SELECT value_counts, lower_bounds, upper_bounds FROM t.files").fetchall()[0]
    assert sorted(counts) == [1, 3, 4, 5]
    assert {key: bound.decode() for key, bound in lower.items()} == {1: "é" * 16, 4: "é" * 20, 5: "a\U0010ffff"}
    assert {key: bound.decode() for key, bound in upper.items()} == {1: "é" * 15 + "ê", 4: "é" * 20, 5: "b"}


def test_types_that_iceberg_lacks_are_widened(con):
    con.execute(
        """CREATE TABLE t USING iceberg AS SELECT 1::TINYINT a, 1::UINTEGER b, 18446744073709551615::UBIGINT c,
           sum(1) d, 'x'::ENUM('x') e, [1, 2]::SMALLINT[2] f, TIMESTAMP_S '2020-01-01' g, '{}'::JSON h"""
    )
    expected = ["INTEGER", "BIGINT", "DECIMAL(20,0)", "DECIMAL(38,0)", "VARCHAR", "INTEGER[]", "TIMESTAMP", "VARCHAR"]
    assert [str(kind) for kind in con.sql("FROM t").types] == expected
    assert column(con, "SELECT c FROM t") == [18446744073709551615]


def test_a_dropped_columns_id_is_never_used_again(con):
    con.execute(
        """CREATE TABLE t (id INT) USING iceberg;
           BEGIN; ALTER TABLE t ADD COLUMN a INT; INSERT INTO t VALUES (1, 5); ALTER TABLE t DROP COLUMN a;
           ALTER TABLE t ADD COLUMN b INT; COMMIT"""
    )
    assert_same_rows(con.sql("FROM t"), [(1, None)])


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ("CREATE TABLE u (span INTERVAL) USING iceberg", '"span" has type INTERVAL'),
        ("CREATE TABLE u (s STRUCT(at_ns TIMESTAMP_NS)) USING iceberg", '"s.at_ns".*format version 3'),
        ("CREATE TABLE u (a INT CHECK (a > 0)) USING iceberg", "no CHECK"),
        ("CREATE TABLE u (a INT, g INT GENERATED ALWAYS AS (a + 1)) USING iceberg", 'generated.*"g"'),
        ("CREATE TABLE u (a DATE DEFAULT current_date) USING iceberg", 'constants.*"a"'),
        ("CREATE TABLE u (a DOUBLE DEFAULT 'nan') USING iceberg", 'default of column "a"'),
        ("CREATE TABLE u (a DOUBLE) USING iceberg PARTITIONED BY (bucket(2, a))", "bucket.*DOUBLE"),
        ("CREATE TABLE u (a INT, a_bucket INT) USING iceberg PARTITIONED BY (bucket(2, a))", "a_bucket"),
        ("ALTER TABLE t ALTER COLUMN id TYPE DOUBLE", '"id" cannot change'),
        ("ALTER TABLE t DROP COLUMN p", "partition"),
        ("ALTER TABLE t ADD PARTITION FIELD p", "already partitioned"),
        ("ALTER TABLE t ADD COLUMN n INT DEFAULT 5", "format version 3"),
        ("ALTER TABLE t SET TBLPROPERTIES ('format-version' = 1)", "lowered"),
        ("ALTER TABLE t SET TBLPROPERTIES ('format-version' = 4)", "versions 1 to 3"),
        ("ALTER TABLE t SET TBLPROPERTIES ('write.delete.mode' = 'fast')", "merge-on-read"),
        ("ALTER TABLE t SET TBLPROPERTIES ('schema.name-mapping.default' = '[')", "name mapping"),
    ],
)
def test_what_iceberg_cannot_store_is_refused_and_changes_nothing(con, table, statement, reason):
    con.execute("CREATE TABLE t USING iceberg PARTITIONED BY (p) AS SELECT 1 AS id, 2 AS p")
    with pytest.raises(duckdb.Error, match=reason):
        con.execute(statement)
    assert metadata_version(table) == 1
    assert column(con, "SHOW TABLES") == ["t"]


def test_a_restore_continues_from_its_target_and_keeps_the_highest_column_id(con, table):
    con.execute("CREATE TABLE t USING iceberg AS SELECT 1 AS id")
    con.execute("ALTER TABLE t ADD COLUMN p INT; ALTER TABLE t ADD PARTITION FIELD p; INSERT INTO t VALUES (2, 7)")
    first, second = snapshot_ids(table)
    con.execute("ALTER TABLE t CREATE BRANCH other")
    with pytest.raises(duckdb.Error, match=r'"p".*"other"'):
        con.execute(f"RESTORE TABLE t TO VERSION AS OF {first}")
    con.execute(f"ALTER TABLE t DROP BRANCH other; RESTORE TABLE t TO VERSION AS OF {first}; INSERT INTO t VALUES (3)")
    metadata = read_metadata(table)
    assert (metadata["snapshots"][2]["parent-snapshot-id"], metadata["last-column-id"]) == (first, 2)
    assert column(con, "SELECT version FROM (DESCRIBE HISTORY t)") == snapshot_ids(table)[::-1]
    assert_same_rows(con.sql("FROM t"), [(1,), (3,)])
    con.execute(f"RESTORE TABLE t TO VERSION AS OF {second}")
    assert_same_rows(con.sql("FROM t"), [(1, None), (2, 7)])


def test_a_restore_is_refused_when_a_delete_file_that_was_read_before_is_gone(con, table):
    con.execute("CREATE TABLE t USING iceberg AS FROM range(10) r(id); DELETE FROM t WHERE id = 1")
    assert len(con.sql("FROM t").fetchall()) == 9
    target = snapshot_ids(table)[-1]
    con.execute("TRUNCATE t")
    (deletes,) = (table / "data").glob("*deletes.parquet")
    deletes.unlink()
    with pytest.raises(duckdb.Error, match=deletes.name):
        con.execute(f"RESTORE TABLE t TO VERSION AS OF {target}")
