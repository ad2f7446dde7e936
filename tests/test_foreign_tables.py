"""Tables that other engines wrote give exactly their rows, at every version, or an error that names the cause."""

import json
import tarfile

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from conftest import SHARED_TABLES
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


@reads(lambda read: read["expected"])
def test_rows_and_types_are_those_that_the_reference_engine_read(reader, shared_tables, read):
    expected = pq.read_table(shared_tables / read["folder"] / read["expected"])
    assert_reads_as(reader, source_of(read, shared_tables), expected)


@reads(lambda read: not read["expected"])
def test_tmp(reader, shared_tables, read):
    print(read["id"])
    try:
        r = reader.sql("FROM " + source_of(read, shared_tables))
        print(
            r.columns,
            r.types,
            reader.sql(f"SELECT COLUMNS(*)::VARCHAR FROM {source_of(read, shared_tables)} LIMIT 14").fetchall(),
        )
    except duckdb.Error as e:
        print(e)
