"""Reading Delta logs: replay, paths, deletion vectors, commit times and damage."""

import json
import os
import shutil
import struct
import zlib
from datetime import UTC, date, datetime
from decimal import Decimal

import duckdb
import pytest

from support.delta_log import DeltaLog, column, metadata, protocol, remove
from support.rows import assert_same_rows
from support.upkeep import ids

# Rows 0 and 9, as a portable Roaring bitmap behind its magic number.
ROWS_0_AND_9 = bytes.fromhex("d1d33964 0100000000000000 00000000 3a300000 01000000 0000 0100 10000000 0000 0900")
VECTOR_FILE = b"\x01" + struct.pack(">I", 36) + ROWS_0_AND_9 + struct.pack(">I", zlib.crc32(ROWS_0_AND_9))
VECTOR_NAME = "deletion_vector_61d16c75-6994-46b7-a15b-8b538852e50e.bin"
Z85 = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
STAMPED = {"delta.enableInCommitTimestamps": "true"}


@pytest.fixture
def log(tmp_path):
    return DeltaLog(tmp_path / "table")


def as_of(log, millis):
    return f"{log.name} TIMESTAMP AS OF make_timestamp_ms({millis})"


def z85(data):
    words = struct.unpack(f">{len(data) // 4}I", data)
    return "".join(Z85[word // 85**power % 85] for word in words for power in range(4, -1, -1))


def test_the_newest_action_for_a_file_wins(con, log):
    first, second = log.add("a.parquet", {"id": [1]}), log.add("b.parquet", {"id": [2]})
    log.commit(protocol(), metadata(), first, second, {"unknownAction": {"x": 1}})
    log.commit(remove("a.parquet"), remove("never-added.parquet"))
    log.commit(first, second)
    assert [ids(con, f"{log.name} VERSION AS OF {version}") for version in range(3)] == [[1, 2], [2], [1, 2]]
    assert_same_rows(con.sql(f"FROM table_diff('{log.name}', 1, 2)"), [(1, "insert")])
    assert_same_rows(con.sql(f"FROM table_diff('{log.name}', 1, 0)"), [(1, "insert")])
    assert_same_rows(con.sql(f"FROM table_diff('{log.name}', 0, 2)"), [])


@pytest.mark.parametrize(
    "spelling", ["p=a%20b/f+%25.parquet", "{root}/p=a%20b/f+%25.parquet", "file://{root}/p%3Da%20b/f%2B%25.parquet"]
)
def test_every_spelling_of_a_path_names_one_file(con, log, spelling):
    added = log.add("p=a b/f+%.parquet", {"id": [1]}, uri=spelling.format(root=log.root))
    log.commit(protocol(), metadata(), added)
    assert ids(con, log.name) == [1]
    log.commit(remove(f"file:{log.root}/./p=a%20b/f+%25.parquet"))
    assert ids(con, log.name) == []


def test_a_remove_repeats_the_path_as_it_was_added(con, log):
    uri = f"file://{log.root}/f%2B.parquet"
    log.commit(protocol(), metadata(), log.add("f+.parquet", {"id": [1]}, uri=uri))
    con.execute(f"DELETE FROM {log.name}")
    assert [action["path"] for action in log.actions("remove")] == [uri]


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        ("byte", "-128", -128),
        ("long", "9223372036854775807", 2**63 - 1),
        ("double", "1.0E-5", 1e-5),
        ("float", "-Infinity", float("-inf")),
        ("double", "NaN", float("nan")),
        (
            "decimal(38,2)",
            "123456789012345678901234567890123456.78",
            Decimal("123456789012345678901234567890123456.78"),
        ),
        ("decimal(12,10)", "1E-10", Decimal("1E-10")),
        ("decimal(4,2)", "-0.50", Decimal("-0.5")),
        ("boolean", "TRUE", True),
        ("string", "", None),
        ("string", None, None),
        ("string", "null", "null"),
        ("binary", "\u0001a", b"\x01a"),
        ("date", "0001-01-01", date(1, 1, 1)),
        ("timestamp", "2024-02-29 01:02:03.000004", datetime(2024, 2, 29, 1, 2, 3, 4, UTC)),
        ("timestamp", "2024-02-29T01:02:03.5+01:00", datetime(2024, 2, 29, 0, 2, 3, 500000, UTC)),
        ("timestamp_ntz", "2024-02-29 01:02:03", datetime(2024, 2, 29, 1, 2, 3)),
    ],
)
def test_partition_values_read_in_their_type(con, log, kind, text, value):
    columns = [column("id"), column("p", kind)]
    log.commit(protocol(["timestampNtz"]), metadata(columns, ["p"]), log.add("f", {"id": [1]}, partition={"p": text}))
    assert_same_rows(con.sql(f"SELECT p FROM {log.name}"), [(value,)])


def vector_table(log, **descriptor):
    descriptor = {"sizeInBytes": 36, "cardinality": 2, **descriptor}
    added = log.add("f.parquet", {"id": list(range(10))}, {"numRecords": 10}, deletionVector=descriptor)
    log.commit(protocol(["deletionVectors"]), metadata(), added)


@pytest.mark.parametrize("storage", ["relative", "prefixed", "absolute", "inline"])
def test_deletion_vectors_of_every_storage_kind(con, log, storage):
    folder = log.root / ("ab" if storage in ("prefixed", "absolute") else "")
    folder.mkdir(parents=True)
    (folder / VECTOR_NAME).write_bytes(VECTOR_FILE)
    descriptor = {
        "relative": {"storageType": "u", "pathOrInlineDv": "vBn[lx{q8@P<9BNH/isA", "offset": 1},
        "prefixed": {"storageType": "u", "pathOrInlineDv": "abvBn[lx{q8@P<9BNH/isA", "offset": 1},
        "absolute": {"storageType": "p", "pathOrInlineDv": f"file:{folder}/{VECTOR_NAME}", "offset": 1},
        "inline": {"storageType": "i", "pathOrInlineDv": z85(ROWS_0_AND_9)},
    }[storage]
    vector_table(log, **descriptor)
    assert ids(con, log.name) == list(range(1, 9))
    assert con.sql(f"SELECT count(*) FROM {log.name}").fetchall() == [(8,)]


@pytest.mark.parametrize(
    ("content", "descriptor"),
    [
        (None, {}),
        (VECTOR_FILE[:-3], {}),
        (VECTOR_FILE[:-6] + b"\x08" + VECTOR_FILE[-5:], {}),
        (VECTOR_FILE, {"cardinality": 3}),
        (VECTOR_FILE, {"sizeInBytes": 2**31 - 1}),
        (VECTOR_FILE, {"offset": 2}),
    ],
    ids=["missing", "cut", "flipped", "miscounted", "huge", "misplaced"],
)
def test_a_damaged_deletion_vector_is_named(con, log, content, descriptor):
    vector_table(log, **{"storageType": "u", "pathOrInlineDv": "vBn[lx{q8@P<9BNH/isA", "offset": 1, **descriptor})
    if content:
        (log.root / VECTOR_NAME).write_bytes(content)
    with pytest.raises(duckdb.IOException, match=VECTOR_NAME):
        ids(con, log.name)


@pytest.mark.parametrize(
    "text",
    [
        "",
        '{"add":{"path":"f.parq',
        '{"add":{"size":1}}',
        '{"add":{"path":"f","size":"big"}}',
        '{"add":{"path":"f","size":-1}}',
        "[1]",
        '{"commitInfo":' + "[" * 100_000 + "]" * 100_000 + "}",
        json.dumps(metadata([column("id"), column("ID")])),
        json.dumps(metadata(partition_by=["absent"])),
        json.dumps({"metaData": {**metadata()["metaData"], "schemaString": '{"type":'}}),
    ],
    ids=lambda text: text[:30],
)
def test_a_damaged_commit_is_named(con, log, text):
    log.commit(protocol(), metadata())
    log.path(1).write_text(text)
    with pytest.raises(duckdb.IOException, match=log.path(1).name):
        ids(con, log.name)


def test_a_gap_in_the_log_is_named_however_far_the_next_version_is(con, log):
    log.commit(protocol(), metadata())
    shutil.copy(log.path(0), log.path(10**15))
    with pytest.raises(duckdb.IOException, match=r"0{14}\d{6}\.json is missing"):
        ids(con, log.name)


def test_an_unknown_reader_feature_is_refused_by_name(con, log):
    log.commit(protocol(["timeCrystals"]), metadata())
    with pytest.raises(duckdb.NotImplementedException, match="timeCrystals"):
        ids(con, log.name)


def test_an_unknown_writer_feature_allows_reads_only(con, log):
    log.commit(protocol(writer=["icebergCompatV2"]), metadata(), log.add("f", {"id": [1]}))
    assert ids(con, log.name) == [1]
    with pytest.raises(duckdb.NotImplementedException, match="icebergCompatV2"):
        con.execute(f"INSERT INTO {log.name} VALUES (2)")
    assert log.versions() == [0]


def test_a_type_change_that_is_no_widening_is_refused(con, log):
    changed = column("id", "double", **{"delta.typeChanges": [{"fromType": "long", "toType": "double"}]})
    log.commit(protocol(["typeWidening"]), metadata([changed]))
    with pytest.raises(duckdb.NotImplementedException, match="from long to double"):
        ids(con, log.name)


def test_in_commit_timestamps_outrank_file_times(con, log):
    first = [protocol(writer=["inCommitTimestamp"]), metadata(properties=STAMPED), log.add("a", {"id": [1]})]
    log.commit({"commitInfo": {"inCommitTimestamp": 1000}}, *first, modified=9000)
    log.commit({"commitInfo": {"inCommitTimestamp": 2000}}, log.add("b", {"id": [2]}), modified=9000)
    assert [ids(con, as_of(log, time)) for time in (1000, 1500, 1999, 2000, 99999)] == [[1]] * 3 + [[1, 2]] * 2
    with pytest.raises(duckdb.InvalidInputException, match=r"Versions 0 to 1 .* 1970-01-01 00:00:01 UTC"):
        ids(con, as_of(log, 999))


def test_a_copy_of_a_table_keeps_its_times(con, warehouse, log):
    con.execute("CREATE TABLE t AS SELECT 0::BIGINT AS id; INSERT INTO t VALUES (1); INSERT INTO t VALUES (2)")
    times = con.sql("SELECT epoch_ms(timestamp) FROM (DESCRIBE HISTORY t) ORDER BY version").fetchall()
    shutil.copytree(warehouse / "default" / "t", log.root)
    for version in range(3):
        os.utime(log.path(version), (9 - version, 9 - version))
    assert [ids(con, as_of(log, time)) for (time,) in times] == [[0], [0, 1], [0, 1, 2]]


def test_file_times_are_made_to_rise(con, log):
    log.commit(protocol(), metadata(), {"commitInfo": {"timestamp": 7}}, modified=1000)
    for version, time in enumerate([5000, 2000, 5000, 9000], 1):
        log.commit(log.add(f"f{version}", {"id": [version]}), modified=time)
    history = con.sql(f"SELECT epoch_ms(timestamp) FROM (DESCRIBE HISTORY {log.name})").fetchall()
    assert history == [(9000,), (5002,), (5001,), (5000,), (1000,)]
    assert [len(ids(con, as_of(log, time))) for time in (4999, 5000, 5001, 8999, 9000)] == [0, 1, 2, 3, 4]


def test_turning_in_commit_timestamps_on_keeps_the_earlier_times(con, log):
    log.commit(protocol(), metadata(), modified=1000)
    future = int(datetime(2200, 1, 1, tzinfo=UTC).timestamp()) * 1000
    log.commit(log.add("a", {"id": [1]}), modified=future)
    con.execute(f"ALTER TABLE {log.name} SET TBLPROPERTIES ('delta.enableInCommitTimestamps' = 'true')")
    con.execute(f"INSERT INTO {log.name} VALUES (2)")
    properties = log.newest("metaData")["configuration"]
    assert properties["delta.inCommitTimestampEnablementVersion"] == "2"
    assert properties["delta.inCommitTimestampEnablementTimestamp"] == str(future + 1)
    assert [ids(con, as_of(log, time)) for time in (1000, future, future + 1, future + 2)] == [[], [1], [1], [1, 2]]


def test_history_takes_any_commit_info(con, log):
    log.commit(protocol(), metadata(), {"commitInfo": "a note"})
    merge = {"numOutputRows": "100", "numTargetRowsInserted": "1", "numTargetRowsUpdated": 2, "rate": "fast"}
    log.commit({"commitInfo": {"operation": "MERGE", "operationParameters": {"n": [1]}, "operationMetrics": merge}})
    log.commit({"commitInfo": {"operation": 5, "userName": None, "operationMetrics": {"num_deleted_rows": 4}}})
    history = con.sql(f"SELECT version, operationParameters['n'], numOutputRows FROM (DESCRIBE HISTORY {log.name})")
    assert history.fetchall() == [(2, None, 4), (1, "[1]", 3), (0, None, None)]


def test_metadata_tables(con, warehouse):
    con.execute("CREATE TABLE t PARTITIONED BY (p) AS SELECT range AS id, range % 2 AS p FROM range(20)")
    con.execute("INSERT INTO t VALUES (100, 0); DELETE FROM t WHERE id = 1")
    assert con.sql("SELECT snapshot_id, parent_id FROM t.history").fetchall() == [(0, None), (1, 0), (2, 1)]
    assert con.sql("SELECT operation FROM t.snapshots WHERE snapshot_id > 0").fetchall() == [("WRITE",), ("DELETE",)]
    files = con.sql("SELECT partition.p, record_count, deleted_record_count FROM t.files")
    assert_same_rows(files, [(0, 10, 0), (0, 1, 0), (1, 10, 1)])
    partitions = con.sql("SELECT partition.p, record_count, file_count, position_delete_record_count FROM t.partitions")
    assert_same_rows(partitions, [(0, 11, 2, 0), (1, 10, 1, 1)])
    for path, size in con.sql("SELECT file_path, file_size_in_bytes FROM t.files").fetchall():
        assert os.path.getsize(path) == size
