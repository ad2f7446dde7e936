"""`lakebed.ray` on a local cluster of two nodes. `test_ray.py` runs these."""

import datetime
import gc
import logging
import os
import signal
import socket
import tempfile
from contextlib import suppress

import pandas as pd
import pyarrow as pa
import pytest
import ray
from ray.cluster_utils import Cluster

import lakebed
import lakebed.ray
from support.readers import read_with_peer
from support.rows import assert_same_rows


@pytest.fixture(scope="module", autouse=True)
def cluster():
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run these through test_ray.py"
    node = {"num_cpus": 1, "object_store_memory": 200 << 20, "include_log_monitor": False}
    # The paths of Ray's sockets must be short.
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder:
        os.environ.update(RAY_TMPDIR=folder, RAY_enable_worker_prestart="0")
        nodes = Cluster()
        try:
            nodes.add_node(**node, include_dashboard=False, no_monitor=True)
            nodes.add_node(**node)
            ray.init(address=nodes.address, log_to_driver=False)
            logging.getLogger("ray.data").setLevel(logging.WARNING)
            ray.data.DataContext.get_current().enable_progress_bars = False
            yield
        finally:
            ray.shutdown()
            nodes.shutdown()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "t"


def rows_in(dataset):
    return [tuple(row.values()) for row in dataset.take_all()]


def numbers(count):
    return ray.data.range(count, override_num_blocks=4)


def commits(path):
    return len(lakebed.Table(path).history().fetchall())


def test_a_read_equals_a_direct_read(con, fmt, path):
    name = f"{fmt}.`{path}`"
    con.execute(f"""
        CREATE TABLE {name} PARTITIONED BY (day) AS SELECT
            range AS id, DATE '2026-06-01' + (id % 6)::INT AS day, {{'tags': [id::VARCHAR]}} AS nested FROM range(600)
    """)
    first = lakebed.Table(path).version
    con.execute(f"""
        DELETE FROM {name} WHERE id % 7 = 0;
        ALTER TABLE {name} RENAME COLUMN nested TO renamed;
        ALTER TABLE {name} ADD COLUMN amount DECIMAL(9, 2);
        UPDATE {name} SET amount = id / 4 WHERE id % 5 = 0
    """)
    dataset = lakebed.ray.read(path, override_num_blocks=4)
    assert dataset.schema().names == ["id", "day", "renamed", "amount"]
    assert dataset.count() == 514
    assert_same_rows(rows_in(dataset), lakebed.read(path))
    assert_same_rows(rows_in(lakebed.ray.read(path, version=first)), lakebed.read(path, first))
    nodes = dataset.map_batches(lambda _: {"node": [ray.get_runtime_context().get_node_id()]})
    assert len(set(rows_in(nodes))) == 2


def test_a_filter_opens_only_the_files_that_may_match(fmt, path):
    lakebed.write(path, {"day": [1, 1, 2], "id": [1, 2, 3]}, format=fmt, partition_by="day")
    [other] = path.rglob("day=2/*.parquet")
    other.write_bytes(b"damaged")
    assert rows_in(lakebed.ray.read(path, columns=["id"], filter="day = 1 AND id % 2 = 0")) == [(2,)]
    nothing = lakebed.ray.read(path, filter="day = 3")
    assert (nothing.count(), nothing.schema().names) == (0, ["day", "id"])


def test_a_dataset_keeps_its_version_through_a_vacuum(fmt, path):
    lakebed.write(path, {"id": [1]}, format=fmt)
    [old] = path.rglob("*.parquet")
    dataset = lakebed.ray.read(path)
    lakebed.write(path, {"id": [2]}, "overwrite")
    lakebed.Table(path).vacuum(0, force=True)
    assert rows_in(dataset) == [(1,)]
    del dataset
    gc.collect()
    lakebed.Table(path).vacuum(0, force=True)
    assert not old.exists()


def test_each_mode_makes_one_commit(fmt, path):
    days = numbers(100).map(lambda row: {**row, "day": row["id"] % 3})
    lakebed.ray.write(days, path, format=fmt, partition_by="day", message="first")
    with pytest.raises(lakebed.AlreadyExistsError):
        lakebed.ray.write(days, path)
    lakebed.ray.write(days, path, "ignore")
    for _ in range(2):
        lakebed.ray.write(days, path, "append", app_id="job", batch=1)
    assert_same_rows(read_with_peer(fmt, path), [(n, n % 3) for n in range(100)] * 2)
    lakebed.ray.write(lakebed.ray.read(path, filter="id = 1"), path, "overwrite")
    noon = datetime.datetime(2026, 6, 1, 12)
    lakebed.ray.write(ray.data.from_pandas(pd.DataFrame({"id": [2], "ts": [noon]})), path, "append", merge_schema=True)
    assert_same_rows(read_with_peer(fmt, path), [(1, 1, None), (1, 1, None), (2, None, noon)])
    lakebed.ray.write(numbers(4), path, "overwrite", overwrite_schema=True)
    assert_same_rows(read_with_peer(fmt, path), [(n,) for n in range(4)])
    history = lakebed.Table(path).history().select("numOutputRows, userMetadata").fetchall()
    assert history[::-1] == [(100, "first"), (100, None), (2, None), (1, None), (4, None)]


@pytest.mark.parametrize("retries", [3, 0])
def test_a_killed_worker_leaves_every_row_once_or_none(fmt, path, tmp_path, monkeypatch, retries):
    lakebed.write(path, {"id": [-1]}, format=fmt)
    killed, write = tmp_path / "killed", lakebed.ray._Sink.write

    class DyingSink(lakebed.ray._Sink):
        """The first task to have written its files dies before it can report them."""

        def write(self, blocks, context):
            description = write(self, blocks, context)
            with suppress(FileExistsError):
                killed.touch(exist_ok=False)
                os.kill(os.getpid(), signal.SIGKILL)
            return description

    monkeypatch.setattr(lakebed.ray, "_Sink", DyingSink)
    if retries:
        lakebed.ray.write(numbers(1000), path, "append", ray_remote_args={"max_retries": retries})
    else:
        with pytest.raises(ray.exceptions.WorkerCrashedError):
            lakebed.ray.write(numbers(1000), path, "append", ray_remote_args={"max_retries": 0})
    assert killed.exists()
    assert len(list(path.rglob("*.parquet"))) > lakebed.Table(path).detail().select("numFiles").fetchall()[0][0]
    assert_same_rows(read_with_peer(fmt, path), [(n,) for n in range(-1, 1000 if retries else 0)])
    assert commits(path) == (2 if retries else 1)


def test_a_value_that_does_not_fit_commits_nothing(fmt, path):
    lakebed.write(path, pa.table({"id": pa.array([1], pa.int32())}), format=fmt)
    with pytest.raises(lakebed.SchemaError, match="Column id"):
        lakebed.ray.write(numbers(200).map(lambda row: {"id": row["id"] * 2**24}), path, "overwrite")
    assert commits(path) == 1


def test_a_vacuum_or_an_append_during_the_write_loses_nothing(fmt, path, monkeypatch):
    lakebed.write(path, {"id": [-2]}, format=fmt)
    complete = lakebed.ray._Sink.on_write_complete

    def interfere(sink, result):
        lakebed.write(path, {"id": [-1]}, "append")
        lakebed.Table(path).vacuum(0, force=True)
        complete(sink, result)

    monkeypatch.setattr(lakebed.ray._Sink, "on_write_complete", interfere)
    lakebed.ray.write(numbers(8), path, "append")
    assert_same_rows(read_with_peer(fmt, path), [(n,) for n in range(-2, 8)])
