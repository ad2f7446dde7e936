"""A clean-up of the log takes the sidecar files of other engines' V2 checkpoints, once none needs them."""

import json
import uuid
from contextlib import suppress

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.delta_log import DeltaLog, metadata, protocol
from support.readers import read_with_deltalake
from support.tables import files_under, query
from support.upkeep import age, ids, plant

START = [protocol(["v2Checkpoint"]), metadata(properties={"delta.checkpointPolicy": "v2"})]
ADD = pa.struct(
    {
        "path": pa.string(),
        "partitionValues": pa.map_(pa.string(), pa.string()),
        "size": pa.int64(),
        "modificationTime": pa.int64(),
        "dataChange": pa.bool_(),
    }
)


def write_checkpoint(log, version, sidecars):
    """`sidecars` maps each file's name to the versions whose files it lists."""
    actions = [{"checkpointMetadata": {"version": version}}, *START]
    for name, versions in sidecars.items():
        path = log.folder / "_sidecars" / f"{name}.parquet"
        path.parent.mkdir(exist_ok=True)
        pq.write_table(pa.table({"add": pa.array([log.actions("add", each)[0] for each in versions], ADD)}), path)
        actions.append({"sidecar": {"path": path.name, "sizeInBytes": path.stat().st_size, "modificationTime": 0}})
    path = log.path(version, f"checkpoint.{uuid.uuid4()}.json")
    path.write_text("".join(json.dumps(action) + "\n" for action in actions))
    return path


def sidecars(log):
    return {path.stem for path in (log.folder / "_sidecars").iterdir()}


@pytest.fixture
def log(table):
    """Versions 0 to 3, each of which adds its number as a row, with checkpoints at 1 and 3 that share a sidecar."""
    log = DeltaLog(table)
    for version in range(4):
        log.commit(*([] if version else START), log.add(f"{version}.parquet", {"id": [version]}))
    write_checkpoint(log, 1, {"shared": [0], "old": [1]})
    write_checkpoint(log, 3, {"shared": [0], "new": [1, 2, 3]})
    age(files_under(table))
    return log


def test_only_old_sidecars_that_no_remaining_checkpoint_names_go(con, connect, log):
    write_checkpoint(log, 3, {"twin": [0, 1, 2, 3]})
    age(files_under(log.root))
    plant(log.folder / "_sidecars" / "abandoned.parquet")
    plant(log.folder / "_sidecars" / "under way.parquet", days=0.5)
    doomed = {row[0] for row in query(con, "VACUUM t DRY RUN")}
    before = files_under(log.root)
    con.execute("VACUUM t")
    assert doomed == {str(path) for path in before - files_under(log.root)}
    assert (log.versions(), sidecars(log)) == ([3], {"shared", "new", "twin", "under way"})
    assert ids(connect()) == sorted(read_with_deltalake(log.root)["id"].to_pylist()) == [0, 1, 2, 3]
    assert query(con, "VERIFY TABLE t") == []


def test_the_sidecars_of_a_checkpoint_that_a_retained_version_starts_from_stay(con, connect, log):
    age([log.path(2), log.path(3)], days=1)
    con.execute("VACUUM t")
    assert (log.versions(), sidecars(log)) == ([1, 2, 3], {"shared", "old", "new"})
    assert ids(connect(), "t VERSION AS OF 2") == [0, 1, 2]


def test_the_sidecars_that_a_reader_started_from_stay(con, connect, log):
    reader = connect()
    reader.execute("BEGIN; DESCRIBE FROM t VERSION AS OF 2").fetchall()
    con.execute("VACUUM t")
    assert ids(reader, "t VERSION AS OF 2") == [0, 1, 2]
    reader.execute("COMMIT")
    con.execute("VACUUM t")
    assert sidecars(log) == {"shared", "new"}


def test_our_own_checkpoint_frees_every_sidecar(con, connect, log):
    con.execute("ALTER TABLE t SET TBLPROPERTIES ('delta.checkpointInterval' = 1); INSERT INTO t VALUES (4)")
    age(files_under(log.root))
    con.execute("VACUUM t")
    assert sidecars(log) == set()
    assert ids(connect()) == sorted(read_with_deltalake(log.root)["id"].to_pylist()) == [0, 1, 2, 3, 4]


def test_the_log_stays_if_a_sidecar_of_its_last_checkpoint_is_damaged(con, log):
    assert ids(con) == [0, 1, 2, 3]
    (log.folder / "_sidecars" / "new.parquet").write_bytes(b"damaged")
    before = files_under(log.root)
    with suppress(duckdb.IOException):
        con.execute("VACUUM t")
    assert files_under(log.root) == before
    ((_, _, problem),) = query(con, "VERIFY TABLE t")
    assert "new.parquet" in problem
