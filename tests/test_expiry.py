"""What is particular to each format in a clean-up: Delta's log, and Iceberg's refs and metadata files."""

import json
import time

import duckdb
import pytest

from support.delta_log import DeltaLog, metadata, protocol, remove
from support.history import commit
from support.iceberg import commit_metadata, read_metadata, snapshot_ids
from support.readers import read_with_peer
from support.tables import data_files, files_under, query, refused, using
from support.upkeep import DAY, age, ids, one_row, parquet_files, plant, vacuum_all

NO_LOG = {"delta.logRetentionDuration": "interval 0 hours"}


def days_ago(days):
    return int((time.time() - days * DAY) * 1000)


def write_log(con, table, ages, **properties):
    """A version of each age in days, which adds one row. Lakebed writes the last, with the only checkpoint."""
    log = DeltaLog(table)
    start = [protocol(), metadata(properties={"delta.checkpointInterval": str(len(ages) - 1), **properties})]
    for version in range(len(ages) - 1):
        log.commit(*([] if version else start), log.add(f"{version}.parquet", {"id": [version]}))
    con.execute(f"INSERT INTO t VALUES ({len(ages) - 1})")
    for version, days in enumerate(ages):
        age([log.path(version)], days)
    return log


def test_a_log_that_has_wholly_expired_starts_at_its_checkpoint(connect, con, table):
    log = write_log(con, table, [50, 49, 48, 47])
    assert one_row(con, "VACUUM t")["versions_expired"] == 3
    assert log.versions() == log.versions("checkpoint.parquet") == [3]
    assert ids(connect()) == sorted(read_with_peer("delta", table)["id"].to_pylist()) == [0, 1, 2, 3]
    assert query(con, "VERIFY TABLE t") == []


def test_expired_commits_stay_while_retained_versions_are_built_from_them(con, table):
    log = write_log(con, table, [50] * 5 + [1] * 5)
    assert one_row(con, "VACUUM t")["files_deleted"] == 0
    assert log.versions() == list(range(10))
    assert ids(con, "t VERSION AS OF 5") == list(range(6))


@pytest.mark.parametrize(
    ("properties", "retain"),
    [
        ({"delta.enableExpiredLogCleanup": "false"}, ""),
        ({"delta.logRetentionDuration": "interval 60 days"}, ""),
        ({"delta.deletedFileRetentionDuration": "interval 60 days"}, ""),
        ({}, "RETAIN 60 DAYS"),
    ],
)
def test_the_log_is_kept_for_as_long_as_asked(con, table, properties, retain):
    log = write_log(con, table, [50, 49, 48], **properties)
    con.execute(f"VACUUM t {retain}")
    assert log.versions() == [0, 1, 2]


@pytest.mark.parametrize(("log_days", "removed_days", "stays"), [(60, 50, True), (60, 70, False), (2, 5, True)])
def test_a_log_retention_alone_keeps_the_files_for_as_long_or_a_week(con, table, log_days, removed_days, stays):
    log = DeltaLog(table)
    properties = {"delta.logRetentionDuration": f"interval {log_days} days"}
    log.commit(protocol(), metadata(properties=properties), log.add("a.parquet", {"id": [1]}), modified=days_ago(80))
    log.commit(remove("a.parquet", deletionTimestamp=days_ago(removed_days)), modified=days_ago(removed_days))
    age([table / "a.parquet"], 80)
    con.execute("VACUUM t")
    assert (table / "a.parquet").exists() == stays


def test_a_checkpoint_trims_no_log_that_forbids_deletion(con, table):
    properties = {**NO_LOG, "delta.checkpointInterval": 1, "gc.enabled": "false"}
    con.execute(f"CREATE TABLE t (id INT) {using('delta', **properties)};" + "INSERT INTO t VALUES (1);" * 4)
    assert DeltaLog(table).versions() == [0, 1, 2, 3, 4]


def test_the_log_stays_if_its_checkpoint_is_damaged(con, table):
    log = write_log(con, table, [50, 49, 48])
    assert ids(con) == [0, 1, 2]
    log.path(2, "checkpoint.parquet").write_bytes(b"damaged")
    con.execute("VACUUM t")
    assert log.versions() == [0, 1, 2]


def test_checkpoints_trim_the_log_but_not_under_a_reader(connect, con, table):
    con.execute(f"CREATE TABLE t (id INT) {using('delta', **NO_LOG, **{'delta.checkpointInterval': 2})}")
    reader, log = connect(), DeltaLog(table)
    for n in range(1, 13):
        con.execute(f"INSERT INTO t VALUES ({n})")
        if n == 5:
            reader.execute("BEGIN; SELECT 1 FROM t LIMIT 0")
    assert 0 < log.versions()[0] <= 4
    assert ids(reader) == [1, 2, 3, 4, 5]
    reader.execute("COMMIT")
    con.execute("INSERT INTO t VALUES (13); INSERT INTO t VALUES (14)")
    assert log.versions()[0] >= 10
    assert ids(connect()) == list(range(1, 15))


def test_a_file_outlives_its_commit_until_its_tombstone_expires(con, table):
    log = DeltaLog(table)
    adds = [log.add(name, {"id": [0]}) for name in ["long_gone.parquet", "just_gone.parquet"]]
    log.commit(protocol(), metadata(properties={**NO_LOG, "delta.checkpointInterval": "2"}), *adds)
    removed = {"long_gone.parquet": 9, "just_gone.parquet": 1}
    log.commit(*(remove(name, deletionTimestamp=days_ago(days)) for name, days in removed.items()))
    age(files_under(table))
    con.execute("INSERT INTO t VALUES (1); VACUUM t; VACUUM t")
    assert log.versions() == [2]
    assert parquet_files(table) == data_files(con) | {str(table / "just_gone.parquet")}
    vacuum_all(con)
    assert parquet_files(table) == data_files(con)


def test_a_file_that_the_log_names_through_a_link_stays(con, table, tmp_path):
    log = DeltaLog(table)
    (tmp_path / "link").symlink_to(table)
    log.commit(protocol(), metadata(), log.add("a.parquet", {"id": [1]}, uri=f"file://{tmp_path}/link/a.parquet"))
    age(files_under(table))
    vacuum_all(con)
    assert ids(con) == [1]


def test_versions_without_a_lost_file_stay_readable_on_delta(con):
    con.execute("CREATE TABLE t AS SELECT 1 AS id; INSERT INTO t VALUES (2)")
    assert vacuum_all(con)["versions_expired"] == 0
    con.execute("RESTORE TABLE t TO VERSION AS OF 0")
    assert ids(con) == [1]


def test_expiring_one_snapshot_keeps_the_files_of_its_neighbours(con, table):
    first = commit(con, "CREATE TABLE t USING iceberg AS SELECT 1 AS id")
    second = commit(con, "DELETE FROM t")
    third = commit(con, "INSERT INTO t VALUES (2)")
    counts = one_row(con, f"CALL lake.system.expire_snapshots('t', snapshot_ids => [{second}])")
    assert (counts["deleted_data_files_count"], counts["deleted_manifest_lists_count"]) == (0, 1)
    assert snapshot_ids(table) == [first, third]
    assert ids(con, f"t VERSION AS OF {first}") == [1]
    # The times of the expired snapshot must not be answered with the one before.
    assert [entry["snapshot-id"] for entry in read_metadata(table)["snapshot-log"]] == [third]
    with refused(table, "main"):
        con.execute(f"CALL lake.system.expire_snapshots('t', snapshot_ids => [{third}])")


def test_a_file_stays_when_the_tag_and_the_snapshot_that_added_it_expire(con, table):
    con.execute("CREATE TABLE t USING iceberg PARTITIONED BY (id) AS SELECT 0 AS id; ALTER TABLE t CREATE TAG short")
    con.execute("INSERT INTO t VALUES (1), (2); DELETE FROM t WHERE id = 1")
    stored = read_metadata(table)
    stored["refs"]["short"]["max-ref-age-ms"] = 1
    commit_metadata(table, stored)
    counts = one_row(con, "CALL lake.system.expire_snapshots('t', now() + INTERVAL 1 HOUR)")
    assert (counts["deleted_data_files_count"], counts["deleted_manifest_lists_count"]) == (1, 2)
    assert list(read_metadata(table)["refs"]) == ["main"]
    assert ids(con) == [0, 2]


def test_tags_and_branches_keep_their_snapshots(con, table):
    tagged = commit(con, "CREATE TABLE t USING iceberg AS SELECT 0 AS id")
    con.execute("ALTER TABLE t CREATE TAG v0; ALTER TABLE t CREATE BRANCH b WITH SNAPSHOT RETENTION 2 SNAPSHOTS")
    on_branch = [commit(con, f"INSERT OVERWRITE t.branch_b VALUES ({n})", "t.branch_b") for n in [1, 2, 3]]
    on_main = [commit(con, f"INSERT OVERWRITE t VALUES ({n})") for n in [4, 5]]
    vacuum_all(con)
    assert snapshot_ids(table) == [tagged, *on_branch[1:], on_main[1]]
    assert [ids(con, f"t VERSION AS OF {version}") for version in snapshot_ids(table)] == [[0], [2], [3], [5]]
    assert len(parquet_files(table)) == 4


def test_vacuum_counts_a_snapshots_age_from_when_it_was_replaced(con, table):
    con.execute(f"CREATE TABLE t {using('iceberg', **{'history.expire.min-snapshots-to-keep': 1})} AS SELECT 0 AS id")
    con.execute("INSERT OVERWRITE t VALUES (1)")
    stored = read_metadata(table)
    for entry in stored["snapshots"] + stored["snapshot-log"]:
        entry["timestamp-ms"] -= 30 * DAY * 1000
    commit_metadata(table, stored)
    con.execute("INSERT OVERWRITE t VALUES (2); VACUUM t")
    assert [ids(con, f"t VERSION AS OF {version}") for version in snapshot_ids(table)] == [[1], [2]]
    con.execute("CALL lake.system.expire_snapshots('t')")
    assert len(snapshot_ids(table)) == 1


def test_the_least_number_of_snapshots_is_kept(con, table):
    con.execute(f"CREATE TABLE t (id INT) {using('iceberg', **{'history.expire.min-snapshots-to-keep': 3})}")
    made = [commit(con, f"INSERT OVERWRITE t VALUES ({n})") for n in range(5)]
    vacuum_all(con)
    assert snapshot_ids(table) == made[2:]


def test_neither_another_spelling_nor_a_statistics_file_is_an_orphan(con, table):
    con.execute("CREATE TABLE t (id INT) USING iceberg")
    commit_metadata(table, read_metadata(table) | {"location": f"file:{table}"})
    first = commit(con, "INSERT INTO t VALUES (1)")
    statistics = plant(table / "metadata" / "first.stats")
    entry = {"snapshot-id": first, "statistics-path": f"file://{statistics}", "file-size-in-bytes": 5}
    commit_metadata(table, read_metadata(table) | {"statistics": [entry]})
    age(files_under(table))
    # These edits left earlier metadata files out of the log.
    assert all(path.endswith(".json") for (path,) in query(con, "CALL lake.system.remove_orphan_files('t')"))
    con.execute("INSERT INTO t VALUES (2)")
    assert one_row(con, "CALL lake.system.expire_snapshots('t', now())")["deleted_statistics_files_count"] == 1
    assert read_metadata(table)["statistics"] == []
    assert ids(con) == [1, 2]


def test_metadata_files_that_left_the_log_go_once_they_are_old(connect, con, table):
    kept = {"write.metadata.delete-after-commit.enabled": "false", "write.metadata.previous-versions-max": 2}
    con.execute(f"CREATE TABLE t (id INT) {using('iceberg', **kept)}")
    for n in range(5):
        con.execute(f"INSERT INTO t VALUES ({n})")
    assert one_row(con, "VACUUM t")["files_deleted"] == 0
    age(files_under(table))
    con.execute("VACUUM t")
    assert sorted(path.name[:2] for path in table.rglob("*.metadata.json")) == ["v4", "v5", "v6"]
    assert ids(connect()) == list(range(5))


def test_no_orphan_is_told_in_a_folder_that_another_table_shares(con, table):
    con.execute("CREATE TABLE t USING iceberg AS SELECT 1 AS id")
    other = read_metadata(table) | {"table-uuid": "00000000-0000-4000-8000-000000000000"}
    (table / "metadata" / "00000-other.metadata.json").write_text(json.dumps(other))
    plant(table / "data" / "theirs.parquet")
    age(files_under(table))
    assert vacuum_all(con)["files_deleted"] == 0


def test_what_only_the_other_format_has_is_refused(con, fmt):
    con.execute(f"CREATE TABLE t USING {fmt} AS SELECT 1 AS id")
    statements = {
        "delta": [
            "CALL lake.system.expire_snapshots('t', snapshot_ids => [0])",
            "CALL lake.system.rewrite_manifests('t')",
        ],
        "iceberg": ["GENERATE symlink_format_manifest FOR TABLE t"],
    }
    for statement in statements[fmt]:
        with pytest.raises(duckdb.Error, match=r"(?i)delta table"):
            con.execute(statement)
