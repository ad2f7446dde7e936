"""Looks into Iceberg tables and edits them behind Lakebed's back, as other engines do."""

import json
import re
import uuid

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import orc
from pyiceberg.manifest import (
    DataFile,
    DataFileContent,
    FileFormat,
    ManifestContent,
    ManifestEntry,
    ManifestEntryStatus,
    ManifestWriterV2,
    write_manifest_list,
)
from pyiceberg.schema import Schema
from pyiceberg.typedef import Record

from support.readers import open_with_pyiceberg


def metadata_version(table):
    return int((table / "metadata" / "version-hint.text").read_text())


def metadata_path(table):
    return table / "metadata" / f"v{metadata_version(table)}.metadata.json"


def read_metadata(table):
    return json.loads(metadata_path(table).read_text())


def commit_metadata(table, metadata):
    version = metadata_version(table) + 1
    (table / "metadata" / f"v{version}.metadata.json").write_text(json.dumps(metadata))
    (table / "metadata" / "version-hint.text").write_text(str(version))


def snapshot_ids(table):
    """Oldest first."""
    return [snapshot["snapshot-id"] for snapshot in read_metadata(table)["snapshots"]]


def with_field_ids(rows, ids):
    """The Arrow table with Parquet field ids. `ids` maps dotted names to them."""

    def numbered(field, prefix):
        name = prefix + field.name
        if pa.types.is_struct(field.type):
            field = field.with_type(pa.struct([numbered(child, name + ".") for child in field.type]))
        return field.with_metadata({"PARQUET:field_id": str(ids[name])})

    return rows.cast(pa.schema([numbered(field, "") for field in rows.schema]))


def add_equality_deletes(table, rows, ids, *, key=None, **options):
    """Commits the Arrow table as an equality delete file. `key` lists the field ids to match; by default all."""
    content = DataFileContent.EQUALITY_DELETES
    add_file(table, with_field_ids(rows, ids), content, equality_ids=key or list(ids.values()), **options)


def add_position_deletes(table, positions, **options):
    """Commits one position delete file for the (path, position) pairs, which may name several data files."""
    paths, rows = zip(*sorted(positions), strict=True)
    deletes = with_field_ids(pa.table({"file_path": paths, "pos": rows}), {"file_path": 2147483546, "pos": 2147483545})
    add_file(table, deletes, DataFileContent.POSITION_DELETES, **options)


def add_file(table, rows, content=DataFileContent.DATA, *, partition=(), spec_id=None, codec="deflate", **entry):
    """Commits one file to a table of format version 2, with PyIceberg's Avro writer. ORC files get Hive's names."""
    peer, metadata = open_with_pyiceberg(table), read_metadata(table)
    name, parent = uuid.uuid4(), peer.current_snapshot()
    snapshot_id, sequence_number = name.int >> 66, metadata["last-sequence-number"] + 1
    is_orc = entry.get("file_format") == FileFormat.ORC
    path = table / (f"{name}_0" if is_orc else f"{name}.parquet")
    (orc if is_orc else pq).write_table(rows, path)
    entry = {"file_format": FileFormat.PARQUET, "file_size_in_bytes": path.stat().st_size, **entry}
    file = DataFile.from_args(
        content=content, file_path=str(path), partition=Record(*partition), record_count=len(rows), **entry
    )

    spec = peer.spec() if spec_id is None else peer.specs()[spec_id]
    writer_class = ManifestWriterV2 if content == DataFileContent.DATA else _DeleteManifestWriter
    output = peer.io.new_output(str(table / "metadata" / f"{name}-m0.avro"))
    with writer_class(spec, peer.schema(), output, snapshot_id, codec) as writer:
        writer.add_entry(ManifestEntry.from_args(status=ManifestEntryStatus.ADDED, data_file=file))
    manifest_list = str(table / "metadata" / f"snap-{name}.avro")
    parent_id = parent and parent.snapshot_id
    with write_manifest_list(
        2, peer.io.new_output(manifest_list), snapshot_id, parent_id, sequence_number, codec
    ) as out:
        out.add_manifests([writer.to_manifest_file(), *(parent.manifests(peer.io) if parent else [])])

    time = metadata["last-updated-ms"] + 1
    snapshot = {
        "snapshot-id": snapshot_id,
        "sequence-number": sequence_number,
        "timestamp-ms": time,
        "manifest-list": manifest_list,
        "summary": {"operation": "append" if content == DataFileContent.DATA else "delete"},
        "schema-id": metadata["current-schema-id"],
    }
    metadata["snapshots"].append(snapshot | ({"parent-snapshot-id": parent_id} if parent else {}))
    metadata["snapshot-log"].append({"timestamp-ms": time, "snapshot-id": snapshot_id})
    metadata["refs"]["main"] = {"snapshot-id": snapshot_id, "type": "branch"}
    metadata |= {"last-sequence-number": sequence_number, "last-updated-ms": time, "current-snapshot-id": snapshot_id}
    commit_metadata(table, metadata)


class _DeleteManifestWriter(ManifestWriterV2):
    def _with_partition(self, format_version):
        """PyIceberg declares the equality ids as longs. The spec says int, and Java insists."""
        schema = super()._with_partition(format_version).model_dump_json()
        return Schema.model_validate_json(re.sub(r'("element-id":136,[^}]*)"long"', r'\1"int"', schema))

    def content(self):
        return ManifestContent.DELETES

    @property
    def _meta(self):
        return {**super()._meta, "content": "deletes"}
