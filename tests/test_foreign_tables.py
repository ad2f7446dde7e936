"""Tables that other engines wrote give exactly their rows, at every version, or an error that names the cause."""

import json
import shutil
import tarfile
from datetime import UTC, datetime, time

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from conftest import SHARED_TABLES
from support.readers import read_with_deltalake
from support.rows import assert_same_rows
from support.scans import assert_reads_as


def listed_reads():
    for archive in sorted(SHARED_TABLES.glob("*.tar.zst")):
        fmt = archive.name.removesuffix(".tar.zst")
        with pa.input_stream(archive, compression="zstd") as stream, tarfile.open(fileobj=stream, mode="r|") as tar:
            listing = next(json.load(tar.extractfile(file)) for file in tar if file.name == f"{fmt}/cases.json")
        for case in listing["cases"]:
            for read in case["expected"]:
                version = read.get("version", read.get("snapshot_id"))
                yield {
                    "id": f"{fmt}/{case['name']}" + ("" if version is None else f"@{version}"),
                    "format": fmt,
                    "folder": f"{fmt}/{case['name']}",
                    "table": case.get("metadata", "table"),
                    "version": version,
                    "expected": read.get("file"),
                }


READS = list(listed_reads())


def reads(condition):
    return pytest.mark.parametrize("read", [pytest.param(read, id=read["id"]) for read in READS if condition(read)])


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    import lakebed

    with lakebed.connect(str(tmp_path_factory.mktemp("warehouse"))) as con:
        # A zone other than the writers' shows any timestamp that is taken for a local one.
        con.execute("SET autoinstall_known_extensions = false; SET TimeZone = 'Asia/Tokyo'")
        yield con


def source_of(read, shared_tables):
    table = f"{read['format']}.`{shared_tables / read['folder'] / read['table']}`"
    return table if read["version"] is None else f"{table} VERSION AS OF {read['version']}"


# Its statistics count no NULL in a column that its files lack, so every engine skips them for IS NULL.
FALSE_STATISTICS = "delta/parsed-stats"
# Its log compaction files repeat their commits' actions, newest first. From those Spark brings deleted rows back.
BAD_COMPACTIONS = "delta/compacted-log-files-table"
# The names of the columns differ only in case, which DuckDB's cannot.
TWIN_NAMES = "iceberg/case_sensitive_names"
# Reads that Spark could not make, of the snapshot that PyIceberg read as the latest.
SAME_AS_LATEST = [
    "iceberg/add_columns_with_defaults@1915606074736806848",
    "iceberg/add_columns_with_defaults_in_struct@7163205664921901236",
]
EVENTS = [("2024-01-01", 12345, "click"), ("2024-01-02", 67890, "purchase")]
LATER_EVENTS = [("2024-01-03", 13579, "view"), ("2024-01-03", 24680, "click")]
LATER_EVENTS += [("2024-01-04", 97531, "purchase"), ("2024-01-04", 86420, "view")]
# For other reads that no engine made: what to select, and the rows that the specification and the files call for.
WORKED_OUT = {
    "delta/timestamp-partitioned-table": ("id, x, s, epoch(time)", [(1, 0.5, "", 49_000_000)]),
    "delta/type-widening": (
        "byte_long, float_double, short_double, byte_decimal::VARCHAR, long_decimal::VARCHAR, date_timestamp_ntz",
        [
            (1, 3.4000000953674316, 6.0, "1.0", "4.0", datetime(2024, 9, 9)),
            (
                2**63 - 1,
                *[1.234567890123] * 2,
                "123.4",
                "123456789012345678.9",
                datetime(2024, 9, 9, 12, 34, 56, 123456),
            ),
        ],
    ),
    "delta/unshredded-variant": (
        "count(*), bool_and(v.key::BIGINT = id), bool_and(array_of_variants[3].key::BIGINT = id)",
        [(102, True, True)],
    ),
    "iceberg/hive_partitioned_table@2541674261311761067": ("event_date::VARCHAR, user_id, event_type", EVENTS),
    "iceberg/hive_partitioned_table@5128628767169163501": (
        "event_date::VARCHAR, user_id, event_type",
        EVENTS + LATER_EVENTS,
    ),
    "iceberg/map_stats@8792170059756986233": ("input, metadata", [("hello", {"key": "value1"})]),
    "iceberg/map_stats@554549470069664013": ("input, metadata", [("hello", {"key": "value1"})] * 2),
    "iceberg/name_mapping": ("count(*), sum(a)", [(10_000, sum(range(10_000)))]),
    "iceberg/partition_fixed_length_binary": (
        "partition_col, user_id",
        [(b"hello world", 12345), (b"fixed value", 67890)],
    ),
    "iceberg/partition_time": ("partition_col, user_id", [(time(12, 34, 56), 12345), (time(8, 21, 9), 67890)]),
    "iceberg/partition_timestamp": (
        "partition_col, user_id",
        [(datetime(2023, 5, 15, 14, 30, 45), 12345), (datetime(2023, 8, 22, 9, 15, 20), 67890)],
    ),
    "iceberg/partition_timestamptz": (
        "partition_col, user_id",
        [(datetime(2023, 5, 15, 14, 30, 45, tzinfo=UTC), 12345), (datetime(2023, 8, 22, 9, 15, 20, tzinfo=UTC), 67890)],
    ),
}
# Tables that are broken on purpose, lack files, or use what Lakebed lacks.
ERRORS = {
    "delta/app-txn-with-last-updated": r"part-.*\.parquet is missing",
    "delta/checkpoint": r"table/\d+ is missing",
    "delta/crc-malformed": "crc-malformed/table.* does not exist",
    "delta/data-reader-absolute-paths-escaped-chars": "no metadata action",
    "delta/delete-re-add-same-file-different-transactions": "table/(foo|bar) is missing",
    "delta/deltalog-commit-info": r"0\.json has no columns",
    "delta/deltalog-invalid-protocol-version": "reader version 99",
    "delta/deltalog-state-reconstruction-from-checkpoint-missing-metadata": r"checkpoint\.parquet .*no metadata",
    "delta/deltalog-state-reconstruction-from-checkpoint-missing-protocol": r"checkpoint\.parquet .*no protocol",
    "delta/deltalog-state-reconstruction-without-metadata": "no metadata action",
    "delta/deltalog-state-reconstruction-without-protocol": "no protocol action",
    "delta/log-replay-special-characters-b": "special p@#h is missing",
    "delta/snapshot-vacuumed@3": r"part-.*\.parquet is missing",
    "delta/table-with-geo": "geospatial",
    "delta/update-deleted-directory": r"checkpoint\.parquet has no columns",
    "delta/versions-not-contiguous": r"1\.json is missing",
    "delta/with_checkpoint_no_last_checkpoint": r"part-.*\.parquet is missing",
    # It has expected rows, but its one data file lay outside the table's folder and is not in the archive.
    "iceberg/column_mapping": r"mock_data\.parquet is missing",
    # Their snapshot ids do not fit 64 bits.
    "iceberg/equality_delete_cross_partition": r"vfinal\.metadata\.json .*snapshot-id",
    "iceberg/equality_delete_extra_column": r"vfinal\.metadata\.json .*snapshot-id",
    "iceberg/equality_deletes@7342794868382145167": r"snap-.*\.avro is missing",
}


@reads(lambda read: read["folder"] == BAD_COMPACTIONS)
def test_rows_are_those_of_the_commits_whatever_a_bad_compaction_file_says(reader, shared_tables, read, tmp_path):
    table = shared_tables / read["folder"] / read["table"]
    only_commits = shutil.copytree(table, tmp_path / "table", ignore=shutil.ignore_patterns("*.compacted.json"))
    assert_same_rows(
        reader.sql(f"FROM {source_of(read, shared_tables)}"), read_with_deltalake(only_commits, read["version"])
    )


@reads(lambda read: read["id"] not in ERRORS | WORKED_OUT and read["folder"] != BAD_COMPACTIONS)
def test_rows_and_types_are_those_that_the_reference_engine_read(reader, shared_tables, read):
    file = "expected/latest.parquet" if read["id"] in SAME_AS_LATEST else read["expected"]
    expected = pq.read_table(shared_tables / read["folder"] / file)
    if read["folder"] == TWIN_NAMES:
        expected = expected.rename_columns(["user_id", "uSeR_Id_1"])
    assert_reads_as(reader, source_of(read, shared_tables), expected, filtered=read["folder"] != FALSE_STATISTICS)


@reads(lambda read: read["id"] in WORKED_OUT)
def test_rows_that_no_reference_engine_read(reader, shared_tables, read):
    selected, expected = WORKED_OUT[read["id"]]
    assert_same_rows(reader.sql(f"SELECT {selected} FROM {source_of(read, shared_tables)}"), expected)


@reads(lambda read: read["id"] in ERRORS)
def test_a_table_that_cannot_be_read_names_the_cause(reader, shared_tables, read):
    with pytest.raises(duckdb.Error, match=ERRORS[read["id"]]):
        reader.execute(f"FROM {source_of(read, shared_tables)}").fetchall()
