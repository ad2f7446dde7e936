"""Checkpoints, log compaction files and the hint: when we write them, and that a table reads the same through them."""

import json
import shutil

import duckdb
import pyarrow.parquet as pq
import pytest

from support.delta_log import DeltaLog, column, metadata, protocol, remove
from support.readers import read_with_deltalake
from support.rows import assert_same_rows

CHECKPOINT = "checkpoint.parquet"


@pytest.fixture
def log(warehouse):
    return DeltaLog(warehouse / "default" / "t")


def create(con, interval, more=""):
    properties = f"'delta.checkpointInterval' = '{interval}' {more}"
    con.execute(f"CREATE TABLE t (id BIGINT, p STRING) PARTITIONED BY (p) TBLPROPERTIES ({properties})")


def append(con, ids, partition="'x'"):
    for number in ids:
        con.execute(f"INSERT INTO t VALUES ({number}, {partition})")


def count(con, source="t"):
    return len(con.sql(f"SELECT id FROM {source}").fetchall())


def pad_to(log, version):
    while log.versions()[-1] < version:
        log.commit({"commitInfo": {}})


@pytest.mark.parametrize("policy", ["classic", "v2"])
def test_a_checkpoint_alone_holds_the_table(con, connect, log, policy):
    create(con, 4, f", 'delta.checkpointPolicy' = '{policy}', 'delta.enableRowTracking' = 'true', 'mine' = ''")
    con.execute("INSERT INTO t SELECT range, [NULL, 'a b', 'c'][range % 3 + 1] FROM range(30)")
    con.execute("DELETE FROM t WHERE id % 10 = 0")
    con.execute("DELETE FROM t WHERE p = 'c'")
    con.execute("ALTER TABLE t ADD CONSTRAINT small CHECK (id < 99)")
    queries = ["SELECT *, _row_id FROM t", "FROM t.files", "SHOW TBLPROPERTIES t"]
    before = [con.sql(query).fetchall() for query in queries]
    log.delete_before(4)

    for query, rows in zip(queries, before, strict=True):
        assert_same_rows(connect().sql(query), rows)
    assert_same_rows(read_with_deltalake(log.root), con.sql("FROM t"))
    checkpoint = pq.read_table(log.path(4, CHECKPOINT))
    assert ("checkpointMetadata" in checkpoint.column_names) == (policy == "v2")
    assert len(checkpoint["remove"].drop_null()) == 4
    hint = json.loads((log.folder / "_last_checkpoint").read_text())
    assert (hint["version"], hint["size"], hint["numOfAddFiles"]) == (4, len(checkpoint), 2)
    assert [path.name for path in log.folder.glob(".*")] == []


def test_partition_filters_count_rows_on_both_sides_of_a_checkpoint(con, connect, log):
    create(con, 120)
    append(con, range(200))
    assert log.versions(CHECKPOINT) == [120]
    assert [count(connect(), f"t WHERE {test}") for test in ("p = 'x'", "p <> 'y'", "p = 'y'")] == [200, 200, 0]


def test_old_tombstones_and_batches_leave_the_checkpoint(con, log):
    properties = {"delta.checkpointInterval": "1", "delta.setTransactionRetentionDuration": "interval 1 day"}
    actions = [remove("old", deletionTimestamp=1), remove("new", deletionTimestamp=2**50)]
    actions += [{"txn": {"appId": "old", "version": 1, "lastUpdated": 1}}, {"txn": {"appId": "ageless", "version": 2}}]
    actions += [
        {"domainMetadata": {"domain": name, "configuration": "{}", "removed": name == "gone"}}
        for name in ("gone", "kept")
    ]
    log.commit(protocol(writer=["domainMetadata"]), metadata(properties=properties), *actions)
    con.execute("INSERT INTO t VALUES (1)")
    checkpoint = pq.read_table(log.path(1, CHECKPOINT))
    for kind, key, expected in [
        ("remove", "path", "new"),
        ("txn", "appId", "ageless"),
        ("domainMetadata", "domain", "kept"),
    ]:
        assert [action[key] for action in checkpoint[kind].drop_null().to_pylist()] == [expected]


@pytest.mark.parametrize(
    "hint",
    [None, "", "{", '{"version":2}', '{"version":5}', '{"version":999}', '{"version":4,"parts":3}', '{"version":-7}'],
)
def test_a_useless_hint_costs_only_time(con, connect, log, hint):
    create(con, 2)
    append(con, range(5))
    log.delete_before(4)
    path = log.folder / "_last_checkpoint"
    path.unlink() if hint is None else path.write_text(hint)
    for connection in (connect(), con):
        append(connection, [9])
    assert count(connect()) == 7
    assert json.loads(path.read_text())["version"] == 6


def test_an_unfinished_checkpoint_is_passed_over(con, connect, log):
    create(con, 2)
    append(con, range(3))
    log.path(3, CHECKPOINT).touch()
    shutil.copy(log.path(2, CHECKPOINT), log.path(3, "checkpoint.0000000001.0000000002.parquet"))
    (log.folder / "_last_checkpoint").unlink()
    assert count(connect()) == 3


def test_a_damaged_checkpoint_is_named(con, connect, log):
    create(con, 2)
    append(con, range(2))
    path = log.path(2, CHECKPOINT)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(duckdb.IOException, match=path.name):
        count(connect())


def test_versions_before_the_oldest_checkpoint_are_refused_with_the_range(con, log):
    create(con, 3)
    append(con, range(7))
    assert count(con, "t VERSION AS OF 2") == 2
    log.delete_before(2)
    assert [count(con, f"t VERSION AS OF {version}") for version in (5, 3, 4, 7, 6)] == [5, 3, 4, 7, 6]
    assert [row[0] for row in con.sql("DESCRIBE HISTORY t").fetchall()] == [7, 6, 5, 4, 3, 2]
    for version in (-1, 0, 2, 8):
        with pytest.raises(duckdb.InvalidInputException, match="Versions 3 to 7 can be read"):
            count(con, f"t VERSION AS OF {version}")


@pytest.mark.parametrize("cleaned_before", [4, 6])
def test_an_idle_connection_follows_a_clean_up(con, connect, log, cleaned_before):
    create(con, 2)
    append(con, range(4))
    assert count(con) == 4
    append(connect(), range(2))
    log.delete_before(cleaned_before)
    append(con, [9])
    assert log.versions() == list(range(cleaned_before, 8))
    assert count(con) == 7


def test_a_transaction_never_commits_into_a_hole(con, connect, log):
    create(con, 3)
    con.execute("BEGIN; INSERT INTO t VALUES (9, 'x')")
    append(connect(), range(3))
    # An object store deletes in any order, so the transaction's base may outlive its successors.
    log.path(1).unlink()
    log.path(2).unlink()
    con.execute("COMMIT")
    assert log.versions() == [0, 3, 4]
    assert count(connect()) == 4


def test_checkpoints_wait_until_they_pay_and_compaction_fills_in(con, connect, log):
    # Files of another partition, which no query here opens.
    files = [
        {
            "add": {
                "path": f"{hash(str(n)):x}{hash(f'{n}.'):x}" * 4,
                "partitionValues": {"p": "y"},
                "size": 1,
                "modificationTime": 0,
                "dataChange": True,
            }
        }
        for n in range(20_000)
    ]
    log.commit(protocol(), metadata([column("id"), column("p", "string")], ["p"]), *files)
    pad_to(log, 19)
    append(con, [1])
    assert log.versions(CHECKPOINT) == [20]

    append(con, [2, 3])
    con.execute("DELETE FROM t WHERE p = 'x' AND id < 3")
    for version in (99, 199):
        pad_to(log, version)
        append(con, [version])
    assert log.versions(CHECKPOINT) == [20]
    assert sorted(path.name for path in log.folder.glob("*.compacted.json")) == [
        f"{first:020}.{last:020}.compacted.json" for first, last in [(21, 100), (101, 200)]
    ]
    assert count(connect(), "t VERSION AS OF 22 WHERE p = 'x'") == 3
    log.path(22).write_text("A reader that takes the compaction file never sees this.")
    assert_same_rows(connect().sql("SELECT id FROM t WHERE p = 'x'"), [(3,), (99,), (199,)])


def test_a_compaction_file_that_only_strings_commits_together_is_passed_over(con, log):
    added = log.add("a.parquet", {"id": [1]})
    log.commit(protocol(), metadata())
    log.commit(added)
    log.commit(remove("a.parquet"))
    pad_to(log, 101)
    newest_first = log.path(2).read_text() + log.path(1).read_text()
    (log.folder / f"{1:020}.{100:020}.compacted.json").write_text(newest_first)
    assert count(con) == 0


def test_a_young_table_gets_its_first_checkpoint_at_a_hundred_commits(con, log):
    con.execute("CREATE TABLE t (id BIGINT, p STRING)")
    append(con, range(101))
    assert log.versions(CHECKPOINT) == [100]
    assert_same_rows(read_with_deltalake(log.root), [(number, "x") for number in range(101)])
