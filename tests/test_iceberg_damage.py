"""A damaged Iceberg file gives an error that names it, and never other rows."""

import gzip
import json
import random
import zlib

import duckdb
import pytest

from support.iceberg import metadata_path, read_metadata

KINDS = ["metadata", "manifest list", "data manifest", "delete manifest", "position deletes", "deletion vector"]


def make_table(con, warehouse, kind):
    """Returns the file of that kind."""
    version = 3 if kind == "deletion vector" else 2
    con.execute(f"CREATE TABLE t USING iceberg TBLPROPERTIES ('format-version' = {version}) AS FROM range(100) r(id)")
    con.execute("DELETE FROM t WHERE id % 10 = 0")
    table = warehouse / "default" / "t"
    if kind == "metadata":
        return metadata_path(table)
    query = {
        "manifest list": "SELECT manifest_list FROM t.snapshots WHERE parent_id IS NOT NULL",
        "data manifest": "SELECT path FROM t.manifests WHERE content = 0",
        "delete manifest": "SELECT path FROM t.manifests WHERE content = 1",
    }.get(kind, "SELECT file_path FROM t.delete_files")
    return table / con.execute(query).fetchall()[0][0]


def read_afresh(con, warehouse):
    con.execute(f"ATTACH '{warehouse}' AS fresh (TYPE lakebed, READ_ONLY)")
    try:
        return con.execute('SELECT sum(id) FROM fresh."default".t').fetchall()[0][0]
    finally:
        con.execute("DETACH fresh")


@pytest.mark.parametrize("kind", KINDS)
def test_a_cut_or_overwritten_file_is_named(con, warehouse, kind):
    path = make_table(con, warehouse, kind)
    whole = path.read_bytes()
    # Only the vector itself is read of a Puffin file. An Avro file that is cut after its header is still valid Avro.
    needed = whole.index(b"PFA1", 4) if kind == "deletion vector" else len(whole)
    after_header = [whole.index(whole[-16:]) + 16] if path.suffix == ".avro" else []
    cuts = [1, 4, needed // 3, needed // 2, needed - 9, needed - 1, *after_header]
    for damaged in [*(whole[:cut] for cut in cuts), random.Random(0).randbytes(len(whole)), bytes(len(whole)), b""]:
        path.write_bytes(damaged)
        with pytest.raises(duckdb.Error, match=path.name):
            read_afresh(con, warehouse)
    path.write_bytes(whole)
    assert read_afresh(con, warehouse) == 4500


@pytest.mark.parametrize("kind", KINDS[1:])
def test_a_missing_file_is_named(con, warehouse, kind):
    path = make_table(con, warehouse, kind)
    path.unlink()
    with pytest.raises(duckdb.Error, match=path.name):
        read_afresh(con, warehouse)


def avro_long(number):
    zigzag, encoded = number << 1, b""
    while zigzag >= 0x80:
        zigzag, encoded = zigzag >> 7, encoded + bytes([zigzag & 0x7F | 0x80])
    return encoded + bytes([zigzag])


def avro_file(field_type, block, records=1, codec="null"):
    schema = {"type": "record", "name": "r", "fields": [{"name": "f", "type": field_type}]}
    texts = [b"avro.schema", json.dumps(schema).encode(), b"avro.codec", codec.encode()]
    header = b"Obj\x01" + avro_long(2) + b"".join(avro_long(len(text)) + text for text in texts) + bytes(17)
    return header + avro_long(records) + avro_long(len(block)) + block + bytes(16)


def nested_arrays(depth):
    return {"type": "array", "items": nested_arrays(depth - 1)} if depth else "int"


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: avro_file("string", avro_long(2**60)), "cut short"),
        (lambda: avro_file("int", b"\0", records=2**60), "more than"),
        (lambda: avro_file({"type": "array", "items": "null"}, avro_long(2**60)), "empty values"),
        (lambda: avro_file(["null", "r"], b"\0"), "recursive"),
        (lambda: avro_file(nested_arrays(40), b"\0"), "levels deep"),
        (lambda: avro_file("int", zlib.compress(bytes(70 << 20), 1, -15), codec="deflate"), "expand"),
        (lambda: avro_file("int", b"\0", codec="xz"), "xz"),
    ],
)
def test_avro_that_would_take_unbounded_time_or_memory_is_refused(con, warehouse, make, reason):
    path = make_table(con, warehouse, "manifest list")
    path.write_bytes(make())
    with pytest.raises(duckdb.Error, match=f"{path.name}.*{reason}"):
        read_afresh(con, warehouse)


def without(metadata, key):
    return json.dumps({name: value for name, value in metadata.items() if name != key}).encode()


@pytest.mark.parametrize(
    "damage",
    [
        *(lambda metadata, key=key: without(metadata, key) for key in ("schemas", "snapshots", "last-sequence-number")),
        lambda metadata: json.dumps(metadata | {"current-snapshot-id": 5}).encode(),
        lambda metadata: json.dumps(metadata | {"default-spec-id": 5}).encode(),
        lambda metadata: json.dumps(metadata | {"location": 5}).encode(),
        lambda metadata: b'{"a":' + b"[" * 100_000 + b"]" * 100_000 + b"}",
        lambda metadata: gzip.compress(json.dumps(metadata).encode())[:-20],
    ],
)
def test_metadata_that_makes_no_sense_is_named(con, warehouse, damage):
    path = make_table(con, warehouse, "metadata")
    path.write_bytes(damage(read_metadata(path.parents[1])))
    with pytest.raises(duckdb.Error, match=path.name):
        read_afresh(con, warehouse)
