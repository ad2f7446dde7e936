"""Tables whose metadata is the work. Every engine opens the same one, so they use no optional feature."""

import json
import shutil
import time
from datetime import UTC, datetime
from pathlib import Path

import pyarrow.parquet as pq
from deltalake import DeltaTable, write_deltalake
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.typedef import Record

import lakebed
from bench.engines.delta_rs import one_row
from bench.engines.ours import Lakebed
from bench.engines.py_iceberg import PyIceberg, catalog_file

PLAIN = {
    "delta": "'delta.enableDeletionVectors' = 'false', 'delta.enableInCommitTimestamps' = 'false', "
    "'delta.checkpointInterval' = '1000000'",
    "iceberg": "'commit.manifest-merge.enabled' = 'false'",
}
FILES_PER_COMMIT = 10_000


def long_history(fmt: str, folder: str, commits: int) -> str:
    """One row and one file a commit, with no checkpoint and no merged manifest. Returns a time halfway."""
    engine = Lakebed(fmt, folder)
    row = "SELECT 0::BIGINT id, 1::BIGINT customer_id, 'new' status, 1.5::DOUBLE amount, today() AS day, 'one row' note"
    engine.sql(f"CREATE SCHEMA db; CREATE TABLE db.t USING {fmt} TBLPROPERTIES ({PLAIN[fmt]}) AS {row}")
    halfway = ""
    for key in range(1, commits):
        engine.append_row(key)
        if key == commits // 2:
            time.sleep(1.1)
            halfway = datetime.now(UTC).isoformat(" ", "seconds")
    for compaction in Path(engine.path).glob("_delta_log/*.compacted.json"):
        compaction.unlink()
    return halfway


def many_files(fmt: str, folder: str, count: int, stored: range) -> None:
    """File n holds the id n. Only those in `stored` exist, since a look-up opens no other."""
    data = Path(folder, "db", "t", "data")
    data.mkdir(parents=True)
    for key in stored:
        pq.write_table(one_row(key), data / f"{key}.parquet")
    size = (data / f"{stored[0]}.parquet").stat().st_size
    (_list_in_delta if fmt == "delta" else _list_in_iceberg)(folder, count, size)


def dead_files(fmt: str, folder: str, count: int) -> None:
    many_files(fmt, folder, count, range(count))
    with lakebed.connect(folder) as connection:
        connection.execute("INSERT OVERWRITE db.t VALUES (0, 1, 'new', 1.5, DATE '2026-01-01', 'one row')")


def _list_in_delta(folder: str, count: int, size: int) -> None:
    table = Path(folder, "db", "t")
    write_deltalake(table, one_row(0).slice(0, 0))
    with (table / "_delta_log" / f"{1:020}.json").open("w") as commit:
        for key in range(count):
            bounds = {"id": key, "customer_id": 1, "status": "new", "amount": 1.5, "note": "one row"}
            stats = {"numRecords": 1, "minValues": bounds, "maxValues": bounds, "nullCount": dict.fromkeys(bounds, 0)}
            file = {"path": f"data/{key}.parquet", "partitionValues": {}, "size": size, "modificationTime": 0}
            print(json.dumps({"add": {**file, "dataChange": True, "stats": json.dumps(stats)}}), file=commit)
    DeltaTable(table).create_checkpoint()


def _list_in_iceberg(folder: str, count: int, size: int) -> None:
    table = PyIceberg("iceberg", folder).create(one_row(0).schema)
    with table.transaction() as transaction:
        transaction.set_properties({"schema.name-mapping.default": table.schema().name_mapping.model_dump_json()})
    for first in range(0, count, FILES_PER_COMMIT):
        with table.transaction() as transaction, transaction.update_snapshot().fast_append() as append:
            for key in range(first, min(count, first + FILES_PER_COMMIT)):
                bounds = {1: key.to_bytes(8, "little"), 2: (1).to_bytes(8, "little"), 3: b"new", 6: b"one row"}
                file = DataFile.from_args(
                    content=DataFileContent.DATA,
                    file_path=f"{table.location()}/data/{key}.parquet",
                    file_format=FileFormat.PARQUET,
                    partition=Record(),
                    record_count=1,
                    file_size_in_bytes=size,
                    value_counts=dict.fromkeys(bounds, 1),
                    null_value_counts=dict.fromkeys(bounds, 0),
                    lower_bounds=bounds,
                    upper_bounds=bounds,
                )
                file.spec_id = 0
                append.append_data_file(file)
    # As a table that needs no catalog.
    metadata = Path(table.metadata_location).parent
    shutil.copy(table.metadata_location, metadata / "v1.metadata.json")
    for named_by_catalog in metadata.glob("0*.metadata.json"):
        named_by_catalog.unlink()
    (metadata / "version-hint.text").write_text("1")
    catalog_file(folder).unlink()
