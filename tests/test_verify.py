"""VERIFY TABLE finds a missing, truncated or damaged file of each kind."""

import pytest

from support.tables import query, using
from support.upkeep import parquet_files

SETTINGS = {
    "delta": ("delta", {"delta.checkpointInterval": 2, "delta.enableChangeDataFeed": "true"}),
    "iceberg 2": ("iceberg", {}),
    "iceberg 3": ("iceberg", {"format-version": 3}),
}
KINDS = [
    ("delta", "part-*.parquet"),
    ("delta", "deletion_vector_*"),
    ("delta", "cdc-*"),
    ("delta", f"{0:020}.json"),
    ("delta", f"{1:020}.json"),
    ("delta", f"{2:020}.checkpoint.parquet"),
    ("iceberg 2", "data/*.parquet"),
    ("iceberg 2", "*-m*.avro"),
    ("iceberg 2", "snap-*.avro"),
    ("iceberg 2", "v4.metadata.json"),
    ("iceberg 3", "*.puffin"),
]


def harm(path, how):
    content = path.read_bytes()
    path.unlink()
    if how == "truncated":
        path.write_bytes(content[:-9])
    elif how == "damaged":
        path.write_bytes(content[:4] + b"\xff" * 24 + content[28:])


def create(con, setting):
    fmt, properties = SETTINGS[setting]
    con.execute(f"CREATE TABLE t {using(fmt, **properties)} AS SELECT range AS id FROM range(99)")
    con.execute("DELETE FROM t WHERE id = 1; INSERT INTO t VALUES (100); INSERT OVERWRITE t VALUES (101)")


@pytest.mark.parametrize(("setting", "pattern"), KINDS)
def test_harm_to_any_file_is_found(con, warehouse, setting, pattern):
    create(con, setting)
    assert query(con, "VERIFY TABLE t") == []
    paths = list(warehouse.rglob(pattern))
    assert paths
    for path in paths:
        content = path.read_bytes()
        for how in ["missing", "truncated", "damaged"]:
            harm(path, how)
            problems = [problem for _, _, problem in query(con, "VERIFY TABLE t")]
            assert len(problems) == 1 and path.name in problems[0], (path.name, how, problems)
            path.write_bytes(content)
    assert query(con, "VERIFY TABLE t") == []


def test_the_command_tells_by_its_status_and_names_the_version(cli, con, fmt, warehouse):
    con.execute(f"CREATE TABLE t USING {fmt} AS SELECT 1 AS id")
    ((first,),), (path,) = query(con, "SELECT version FROM (DESCRIBE HISTORY t)"), parquet_files(warehouse)
    con.execute("INSERT OVERWRITE t VALUES (2)")
    assert cli("verify", "t").returncode == 0
    (warehouse / path).unlink()
    result = cli("--format", "csv", "verify", "warehouse/default/t")
    assert result.returncode == 1
    assert f"{first},{path}," in result.stdout
