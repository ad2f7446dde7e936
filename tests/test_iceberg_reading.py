"""Reading Iceberg tables in the states that other engines leave them in."""

import gzip
import json
import shutil
import struct

import duckdb
import pyarrow as pa
import pytest
from pyiceberg.manifest import FileFormat

from support.iceberg import (
    add_equality_deletes,
    add_file,
    add_position_deletes,
    commit_metadata,
    metadata_path,
    read_metadata,
    snapshot_ids,
    with_field_ids,
)
from support.rows import assert_same_rows, rows_of
from support.tables import refused
from support.upkeep import ids


def make_three_versions(con):
    con.execute("CREATE TABLE t USING iceberg AS SELECT 1 AS id; INSERT INTO t VALUES (2); INSERT INTO t VALUES (3)")


def test_a_time_picks_the_latest_entry_of_a_log_that_is_out_of_order(con, table):
    make_three_versions(con)
    metadata = read_metadata(table)
    for entry, time in zip(metadata["snapshot-log"], [2000, 1000, 3000], strict=True):
        entry["timestamp-ms"] = time
    commit_metadata(table, metadata)
    assert ids(con, "t TIMESTAMP AS OF epoch_ms(2500)") == [1]
    assert ids(con, "t TIMESTAMP AS OF epoch_ms(1999)") == [1, 2]
    assert ids(con, "t TIMESTAMP AS OF epoch_ms(3000)") == [1, 2, 3]
    with pytest.raises(duckdb.Error, match="from 1970-01-01 00:00:01"):
        ids(con, "t TIMESTAMP AS OF epoch_ms(999)")


@pytest.mark.parametrize("hint", [None, "", "1", "99", "garbage/..", "x" * 5000])
def test_the_newest_version_is_found_whatever_the_hint_says(con, connect, table, hint):
    make_three_versions(con)
    hint_path = table / "metadata" / "version-hint.text"
    hint_path.unlink() if hint is None else hint_path.write_text(hint)
    other = connect()
    assert ids(other) == [1, 2, 3]
    other.execute("INSERT INTO t VALUES (4)")
    assert ids(con) == [1, 2, 3, 4]
    assert hint_path.read_text() == "4"


@pytest.mark.parametrize("name", ["v3.gz.metadata.json", "v3.metadata.json.gz"])
def test_compressed_metadata_is_read_and_committed_on(con, connect, table, name):
    make_three_versions(con)
    plain = metadata_path(table)
    plain.with_name(name).write_bytes(gzip.compress(plain.read_bytes()))
    plain.unlink()
    connect().execute("INSERT INTO t VALUES (4)")
    assert ids(con) == [1, 2, 3, 4]


@pytest.mark.parametrize("codec", ["null", "deflate", "snappy", "zstandard"])
def test_manifests_of_every_codec_are_read_and_rewritten(con, table, codec):
    con.execute("CREATE TABLE t (id BIGINT) USING iceberg")
    for number in (1, 2):
        add_file(table, with_field_ids(pa.table({"id": [number]}), {"id": 1}), codec=codec)
    assert ids(con) == [1, 2]
    con.execute("DELETE FROM t WHERE id = 1")
    assert ids(con) == [2]


def test_a_copied_table_reads_from_its_own_files_and_is_read_only(con, table, tmp_path):
    con.execute("CREATE TABLE t USING iceberg AS SELECT range AS id FROM range(10); DELETE FROM t WHERE id = 0")
    shutil.move(table, tmp_path / "moved")
    assert ids(con, f"iceberg.`{tmp_path}/moved`") == list(range(1, 10))
    with pytest.raises(duckdb.Error, match="copied or moved from"):
        con.execute(f"INSERT INTO iceberg.`{tmp_path}/moved` VALUES (1)")


def test_a_table_that_a_catalog_named_needs_a_file_or_a_hint_and_is_read_only(con, connect, table):
    make_three_versions(con)
    folder = table / "metadata"
    (folder / "version-hint.text").unlink()
    for version in (1, 2, 3):
        (folder / f"v{version}.metadata.json").rename(folder / f"0000{version}-abc.metadata.json")
    other = connect()
    with pytest.raises(duckdb.Error, match=r"(?s)00003-abc.metadata.json.*00002-abc.metadata.json"):
        ids(other, f"iceberg.`{table}`")
    by_file = f"iceberg.`{folder}/00002-abc.metadata.json`"
    assert ids(other, by_file) == [1, 2]
    (folder / "version-hint.text").write_text("00003-abc")
    assert ids(other, f"iceberg.`{table}`") == [1, 2, 3]
    for name in (by_file, f"iceberg.`{table}`"):
        for statement in [
            f"DELETE FROM {name}",
            f"VACUUM {name} RETAIN 0 HOURS FORCE",
            f"CALL lake.system.expire_snapshots('{name}', now())",
            f"CALL lake.system.remove_orphan_files('{name}')",
        ]:
            with refused(table, "read-only"):
                other.execute(statement)


def test_a_version_one_snapshot_may_name_its_manifests_itself(con, connect, table):
    con.execute(
        "CREATE TABLE t USING iceberg PARTITIONED BY (id) TBLPROPERTIES ('format-version' = 1) AS SELECT 1 AS id"
    )
    metadata = read_metadata(table)
    snapshot = metadata["snapshots"][0]
    snapshot["manifests"] = [row[0] for row in con.sql("SELECT path FROM t.manifests").fetchall()]
    for key in ("manifest-list", "summary", "schema-id"):
        del snapshot[key]
    for key in ("table-uuid", "schemas", "current-schema-id", "partition-specs", "default-spec-id", "refs"):
        del metadata[key]
    commit_metadata(table, metadata)
    other = connect()
    assert ids(other, "t WHERE id = 1") == [1]
    other.execute("INSERT INTO t VALUES (2); ALTER TABLE t SET TBLPROPERTIES ('format-version' = 3)")
    other.execute("INSERT INTO t VALUES (3); DELETE FROM t WHERE id = 1")
    assert ids(con) == [2, 3]
    assert read_metadata(table)["table-uuid"]


def test_files_without_field_ids_are_read_through_the_name_mapping(con, table):
    mapping = json.dumps([{"field-id": 1, "names": ["id", "key"]}, {"field-id": 2, "names": ["label"]}])
    con.execute(
        "CREATE TABLE t (id BIGINT, s STRING) USING iceberg "
        f"TBLPROPERTIES ('schema.name-mapping.default' = '{mapping}')"
    )
    add_file(table, pa.table({"label": ["a"], "key": [1]}))
    add_file(table, pa.table({"id": [2], "s": ["not mapped"]}))
    con.execute("ALTER TABLE t RENAME COLUMN s TO text")
    assert_same_rows(con.sql("FROM t"), [(1, "a"), (2, None)])


def test_what_lakebed_lacks_is_refused_by_name(con, table):
    con.execute("CREATE TABLE t (id BIGINT) USING iceberg")
    add_file(table, pa.table({"id": [1]}), file_format=FileFormat.AVRO)
    with pytest.raises(duckdb.Error, match="AVRO"):
        ids(con)
    commit_metadata(table, read_metadata(table) | {"format-version": 4})
    with pytest.raises(duckdb.Error, match="format version 4"):
        ids(con)


def test_names_that_differ_only_in_case_are_told_apart_and_forbid_writes(con, table):
    con.execute("CREATE TABLE t USING iceberg AS SELECT 1 AS id, 2 AS other, 3 AS id_1")
    metadata = read_metadata(table)
    metadata["schemas"][0]["fields"][1]["name"] = "ID"
    commit_metadata(table, metadata)
    assert con.sql("FROM t WHERE ID_2 = 2").to_arrow_table().to_pylist() == [{"id": 1, "ID_2": 2, "id_1": 3}]
    with pytest.raises(duckdb.Error, match='"ID" differs from another only in case'):
        con.execute("ALTER TABLE t ADD COLUMN n INT")


def test_an_unknown_transform_prunes_nothing_and_forbids_writes(con, table):
    con.execute("CREATE TABLE t USING iceberg PARTITIONED BY (bucket(4, id)) AS SELECT range AS id FROM range(9)")
    metadata = read_metadata(table)
    metadata["partition-specs"][0]["fields"][0]["transform"] = "zorder"
    commit_metadata(table, metadata)
    assert ids(con, "t WHERE id IN (3, 4)") == [3, 4]
    with pytest.raises(duckdb.Error, match="zorder"):
        con.execute("INSERT INTO t VALUES (1)")


def test_nearly_all_rows_can_be_deleted_by_equality(con, table):
    con.execute("CREATE TABLE t USING iceberg AS SELECT range AS id FROM range(50000)")
    kept = [0, 2047, 2048, 31000, 49999]
    add_equality_deletes(table, pa.table({"id": sorted(set(range(50000)) - set(kept))}), {"id": 1})
    assert ids(con) == kept
    assert con.execute("SELECT count(*) FROM t").fetchall()[0] == (5,)


def test_equality_deletes_match_null_and_spare_later_rows(con, table):
    con.execute("CREATE TABLE t (id INT, s STRING) USING iceberg")
    con.execute("INSERT INTO t VALUES (1, 'a'), (1, NULL), (NULL, 'a'), (2, ''), (2, NULL), (3, 'a')")
    before = snapshot_ids(table)[-1]
    deletes = pa.table({"id": pa.array([1, None, 2], pa.int32()), "s": [None, "a", ""]})
    add_equality_deletes(table, deletes, {"id": 1, "s": 2})
    con.execute("INSERT INTO t VALUES (1, NULL)")
    assert_same_rows(con.sql("FROM t"), [(1, "a"), (2, None), (3, "a"), (1, None)])
    assert len(rows_of(con.sql(f"FROM t VERSION AS OF {before}"))) == 6


def test_an_equality_key_may_be_nested_promoted_or_dropped(con, table):
    con.execute("CREATE TABLE t (id INT, code STRING, s STRUCT(a INT, b INT)) USING iceberg")
    con.execute("INSERT INTO t SELECT i, 'c' || i, if(i = 5, NULL, {a: i * 10, b: 0}) FROM range(1, 7) r(i)")
    add_equality_deletes(table, pa.table({"id": pa.array([1], pa.int32())}), {"id": 1})
    add_equality_deletes(table, pa.table({"code": ["c2"]}), {"code": 2})
    nested = pa.array([{"a": 30}, {"a": None}], pa.struct([("a", pa.int32())]))
    add_equality_deletes(table, pa.table({"s": nested}), {"s": 3, "s.a": 4}, key=[4])
    con.execute("ALTER TABLE t ALTER COLUMN id TYPE BIGINT; ALTER TABLE t DROP COLUMN code")
    con.execute("ALTER TABLE t ADD COLUMN code STRING")
    assert ids(con) == [4, 6]
    con.execute("UPDATE t SET id = 40 WHERE id = 4")
    assert ids(con) == [6, 40]


def test_equality_deletes_stay_in_their_partition_unless_their_spec_has_none(con, table):
    con.execute("CREATE TABLE t (id BIGINT, p STRING) USING iceberg; ALTER TABLE t ADD PARTITION FIELD p")
    con.execute("INSERT INTO t VALUES (1, 'a'), (1, 'b'), (2, 'a'), (2, 'b'), (3, NULL), (3, 'a')")
    add_equality_deletes(table, pa.table({"id": [1]}), {"id": 1}, partition=["a"])
    add_equality_deletes(table, pa.table({"id": [3]}), {"id": 1}, partition=[None])
    add_equality_deletes(table, pa.table({"id": [2]}), {"id": 1}, spec_id=0)
    assert_same_rows(con.sql("FROM t"), [(1, "b"), (3, "a")])
    assert_same_rows(con.sql("FROM t WHERE p = 'b'"), [(1, "b")])


def test_an_equality_delete_file_is_not_opened_for_data_outside_its_bounds(con, table):
    con.execute("CREATE TABLE t USING iceberg AS SELECT range AS id FROM range(10); INSERT INTO t VALUES (100), (101)")
    bounds = {1: struct.pack("<q", 100)}
    stats = {"lower_bounds": bounds, "upper_bounds": bounds, "null_value_counts": {1: 0}}
    add_equality_deletes(table, pa.table({"id": [100]}), {"id": 1}, **stats)
    (deletes,) = table.glob("*.parquet")
    deletes.rename(table / "away")
    assert ids(con, "t WHERE id < 2") == [0, 1]
    (table / "away").rename(deletes)
    assert ids(con, "t WHERE id > 50") == [101]


def test_an_equality_delete_file_without_its_key_column_is_an_error(con, table):
    con.execute("CREATE TABLE t USING iceberg AS SELECT 1::BIGINT AS id, NULL::BIGINT AS other")
    add_equality_deletes(table, pa.table({"id": [5]}), {"id": 1}, key=[2])
    with pytest.raises(duckdb.Error, match="lacks field 2"):
        ids(con)


@pytest.mark.parametrize("version", [2, 3])
def test_a_position_file_for_several_data_files_outlives_new_deletes(con, table, version):
    con.execute("CREATE TABLE t USING iceberg AS SELECT range AS id FROM range(10); INSERT INTO t FROM range(10, 20)")
    paths = [row[0] for row in con.sql("SELECT file_path FROM t.files").fetchall()]
    add_position_deletes(table, [(path, position) for path in paths for position in (0, 0, 1)])
    assert con.execute("SELECT count(*) FROM t").fetchall()[0] == (16,)
    con.execute(f"ALTER TABLE t SET TBLPROPERTIES ('format-version' = {version}); DELETE FROM t WHERE id = 2")
    assert ids(con) == [*range(3, 10), *range(12, 20)]
    assert con.execute("SELECT count(*) FROM t").fetchall()[0] == (15,)


def test_changes_show_rows_that_were_deleted_by_equality(con, table):
    con.execute("CREATE TABLE t USING iceberg AS SELECT range AS id FROM range(4)")
    add_equality_deletes(table, pa.table({"id": [1]}), {"id": 1})
    add_equality_deletes(table, pa.table({"id": [1, 2]}), {"id": 1})
    _, first, second = snapshot_ids(table)
    assert_same_rows(con.sql(f"FROM table_diff('t', {first}, {second})"), [(2, "delete")])
