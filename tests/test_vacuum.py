"""VACUUM, expire_snapshots, remove_orphan_files and DESCRIBE STORAGE: what goes, and what must not."""

import shutil
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
import pytest

from support.history import commit
from support.readers import read_with_peer
from support.rows import assert_same_rows
from support.tables import data_files, detail, files_under, query, refused, using, versions
from support.upkeep import age, ids, named_rows, one_row, parquet_files, plant, retention, vacuum_all


def sizes(folder):
    return {str(path): path.stat().st_size for path in files_under(folder)}


def make_history(con, fmt, mode="merge-on-read", **properties):
    con.execute(f"""
        CREATE TABLE t {using(fmt, mode, "p", **properties)} AS SELECT range AS id, id % 2 AS p FROM range(20);
        DELETE FROM t WHERE id = 0; DELETE FROM t WHERE id = 2; UPDATE t SET id = 100 WHERE id = 1;
        INSERT OVERWRITE t PARTITION (p = 1) VALUES (7)""")
    return [4, 6, 7, 8, 10, 12, 14, 16, 18]


def test_what_is_foretold_is_what_is_freed(con, fmt, mode, table):
    rows = make_history(con, fmt, mode)
    plant(table / "stray.parquet")
    before = sizes(table)
    bands = named_rows(con, "DESCRIBE STORAGE t")
    doomed = named_rows(con, "VACUUM t RETAIN 0 HOURS FORCE DRY RUN")
    assert sizes(table) == before
    assert [(band["retention_hours"], band["is_table_retention"]) for band in bands] == [(0, 0), (1, 0), (168, 1)]
    assert [(band["versions"], band["versions_kept"]) for band in bands] == [(1, 1), (4, 5), (0, 5)]
    assert [band["bytes_freed"] for band in bands] == [bands[1]["bytes_held"] + 5, 5, 5]
    assert {row["last_version"] for row in doomed} <= {None, *versions(con)[:-1]}

    freed = vacuum_all(con)
    gone = {path: size for path, size in before.items() if path not in sizes(table)}
    assert gone == {row["path"]: row["bytes"] for row in doomed}
    assert freed == {"files_deleted": len(gone), "bytes_freed": sum(gone.values()), "versions_expired": 4}
    assert (bands[0]["files_freed"], bands[0]["bytes_freed"]) == (len(gone), sum(gone.values()))
    assert ids(con) == sorted(read_with_peer(fmt, table)["id"].to_pylist()) == rows
    assert query(con, "VERIFY TABLE t") == []
    assert vacuum_all(con)["files_deleted"] == 0


def test_the_retention_keeps_every_version(con, fmt, table):
    make_history(con, fmt)
    age(files_under(table))
    assert one_row(con, "VACUUM t") == {"files_deleted": 0, "bytes_freed": 0, "versions_expired": 0}
    assert ids(con, f"t VERSION AS OF {versions(con)[0]}") == list(range(20))


def test_a_version_that_was_cleaned_up_names_those_that_were_not(con, fmt, warehouse):
    make_history(con, fmt)
    first, last = versions(con)[0], versions(con)[-1]
    vacuum_all(con)
    for statement in ["SELECT count(*) FROM t", "RESTORE TABLE t TO"]:
        with refused(warehouse, f"Versions (from )?{last} .*can be read"):
            con.execute(f"{statement} VERSION AS OF {first}")


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("VACUUM t RETAIN 167 HOURS", "below the retention.*168 hours.*FORCE"),
        ("VACUUM t RETAIN 0 HOURS DRY RUN", "FORCE"),
        ("BEGIN; VACUUM t", "VACUUM"),
        ("CALL lake.system.expire_snapshots('t', retain_last => 0)", "1 or more"),
        ("CALL lake.system.expire_snapshots('t', older_than => 'soon')", "no time"),
    ],
)
def test_a_risky_or_senseless_clean_up_is_refused(con, fmt, warehouse, statement, message):
    con.execute(f"CREATE TABLE t USING {fmt} AS SELECT 1 AS id; INSERT OVERWRITE t VALUES (2)")
    with refused(warehouse, message):
        con.execute(statement)


def test_the_tables_own_retention_is_the_default_and_the_least(con, fmt, warehouse):
    for name, properties in {"usual": {}, "short": retention(fmt, days=0), "long": retention(fmt, days=30)}.items():
        con.execute(f"CREATE TABLE {name} {using(fmt, **properties)} AS SELECT 1; INSERT OVERWRITE {name} VALUES (2)")
    with refused(warehouse, "below the retention.*720 hours"):
        con.execute("VACUUM long RETAIN 168 HOURS")
    statements = ["usual RETAIN 168 HOURS", "short RETAIN 1 HOURS", "short", "long RETAIN 168 HOURS FORCE"]
    assert [one_row(con, f"VACUUM {each}")["versions_expired"] for each in statements] == [0, 0, 1, 0]


def test_force_spares_a_young_file_that_no_commit_holds(con, fmt, table):
    con.execute(f"CREATE TABLE t USING {fmt} AS SELECT 1 AS id")
    young, old = (plant(table / f"{days}.parquet", days) for days in (6, 8))
    vacuum_all(con)
    assert (young.exists(), old.exists()) == (True, False)


def test_gc_enabled_false_forbids_every_deletion(con, fmt, warehouse, table):
    make_history(con, fmt, **{"gc.enabled": "false"})
    plant(table / "stray.parquet")
    procedures = ["expire_snapshots('t', now())", "remove_orphan_files('t')"]
    for statement in ["VACUUM t RETAIN 0 HOURS FORCE", *(f"CALL lake.system.{call}" for call in procedures)]:
        with refused(warehouse, "gc.enabled"):
            con.execute(statement)
    assert {band["bytes_freed"] for band in named_rows(con, "DESCRIBE STORAGE t")} == {0}


def test_a_partition_value_with_a_space_is_really_deleted(con, fmt, table):
    con.execute(f"CREATE TABLE t {using(fmt, partitioned_by='_p')} AS SELECT 1 AS id, 'a b' AS _p")
    (old,) = data_files(con)
    con.execute("INSERT OVERWRITE t VALUES (2, 'c%20d')")
    doomed = named_rows(con, "VACUUM t RETAIN 0 HOURS FORCE DRY RUN")
    assert [row["path"] for row in doomed if row["kind"] == "data"] == [old]
    assert vacuum_all(con)["files_deleted"] == (1 if fmt == "delta" else 3)
    assert parquet_files(table) == data_files(con)
    assert len(list(table.rglob("_p=*"))) == 1


def test_deletes_that_are_in_use_stay_however_old(con, fmt, table):
    con.execute(f"CREATE TABLE t USING {fmt} AS SELECT range AS id FROM range(9)")
    con.execute("DELETE FROM t WHERE id = 1; DELETE FROM t WHERE id = 2")
    age(files_under(table))
    vacuum_all(con)
    assert ids(con) == sorted(read_with_peer(fmt, table)["id"].to_pylist()) == [0, *range(3, 9)]


def test_only_old_orphans_in_plain_sight_go(con, fmt, table):
    con.execute(f"CREATE TABLE t USING {fmt} AS SELECT 1 AS id; INSERT OVERWRITE t VALUES (2)")
    old = {str(plant(table / name)) for name in ["old.parquet", "data/p=1/old.parquet"]}
    plant(table / "young.parquet", days=6)
    for name in ["_notes/old", ".hidden", "_SUCCESS"]:
        plant(table / name)
    before = sizes(table)
    call = "CALL lake.system.remove_orphan_files(table => 'default.t', older_than => now()"
    assert {row[0] for row in query(con, f"{call}, dry_run => true)")} == old
    assert sizes(table) == before
    assert {row[0] for row in query(con, f"{call})")} == old
    assert before.keys() - sizes(table).keys() == old


def test_expire_snapshots_keeps_the_last_ones_and_deletes_the_files_of_the_rest(con, fmt, table):
    con.execute(f"CREATE TABLE t USING {fmt} AS SELECT 0 AS id")
    made = [commit(con, f"INSERT OVERWRITE t VALUES ({n})") for n in range(1, 5)]
    stray = plant(table / "stray")
    assert not any(one_row(con, "CALL lake.system.expire_snapshots('default.t')").values())
    call = "CALL lake.system.expire_snapshots(table => 'default.t', older_than => TIMESTAMP '{}', retain_last => 2)"
    assert not any(one_row(con, call.format("2001-01-01")).values())
    counts = one_row(con, call.format("2200-01-01"))
    assert counts["deleted_data_files_count"] == 3
    assert counts["deleted_manifest_lists_count"] == (3 if fmt == "iceberg" else 0)
    assert len(parquet_files(table)) == 2 and stray.exists()
    assert ids(con, f"t VERSION AS OF {made[-2]}") == [3]
    with pytest.raises(duckdb.Error, match="can be read"):
        ids(con, f"t VERSION AS OF {made[-3]}")


def test_a_restored_file_stays(con, fmt, table):
    first = commit(con, f"CREATE TABLE t USING {fmt} AS SELECT range AS id FROM range(3)")
    con.execute(f"INSERT OVERWRITE t VALUES (9); RESTORE TABLE t TO VERSION AS OF {first}")
    vacuum_all(con)
    assert ids(con) == [0, 1, 2]
    assert parquet_files(table) == data_files(con)


def test_a_deleted_value_is_erased_from_the_disk(con, fmt, mode, table):
    feed = {"delta.enableChangeDataFeed": "true"} if fmt == "delta" else {}
    con.execute(f"CREATE TABLE t {using(fmt, mode, **feed)} AS SELECT range AS id, 'user' || id AS name FROM range(9)")

    def holds_it():
        return any("user4" in str(pq.read_table(path).to_pylist()) for path in parquet_files(table))

    con.execute("DELETE FROM t WHERE id = 4")
    assert holds_it()
    con.execute("REORG TABLE t APPLY (PURGE)")
    vacuum_all(con)
    assert not holds_it()
    assert len(ids(con)) == 8


def test_a_copy_is_cleaned_without_touching_the_original(con, fmt, table, tmp_path):
    rows = make_history(con, fmt)
    copy = shutil.copytree(table, tmp_path / "copy")
    before = sizes(table)
    if fmt == "delta":
        assert vacuum_all(con, f"delta.`{copy}`")["files_deleted"] > 0
    else:
        with pytest.raises(duckdb.Error, match="read-only"):
            vacuum_all(con, f"iceberg.`{copy}`")
    assert sizes(table) == before
    assert ids(con, f"{fmt}.`{copy}`") == rows


def test_nothing_of_another_table_or_folder_is_touched(con, fmt, table, tmp_path):
    con.execute(f"CREATE TABLE t USING {fmt} AS SELECT 0 AS id; DROP TABLE t")
    con.execute(f"CREATE TABLE t {using(fmt, **retention(fmt, days=0))} AS SELECT 1 AS id")
    for inner in ["delta", "iceberg"]:
        con.execute(f"CREATE TABLE {inner}.`{table}/in_{inner}` AS SELECT 2 AS id")
    outside = plant(tmp_path / "outside" / "file")
    (table / "link").symlink_to(outside.parent)
    age(files_under(table))
    assert vacuum_all(con)["files_deleted"] == 0
    assert outside.exists()


def test_a_folder_of_both_formats_opens_as_delta_and_keeps_the_files_of_both(con, connect, table):
    con.execute("CREATE TABLE t USING iceberg AS SELECT 1 AS id; INSERT OVERWRITE t VALUES (2)")
    con.execute("CREATE TABLE u USING delta AS SELECT 3 AS id")
    shutil.copytree(table.with_name("u"), table, dirs_exist_ok=True)
    stray = plant(table / "data" / "stray")
    age(files_under(table))
    fresh = connect()
    assert (detail(fresh)["format"], ids(fresh)) == ("delta", [3])
    before = files_under(table)
    vacuum_all(fresh)
    assert before - files_under(table) == {stray}
    assert read_with_peer("iceberg", table)["id"].to_pylist() == [2]


def test_a_table_whose_metadata_is_damaged_loses_no_file(con, fmt, warehouse, table):
    make_history(con, fmt)
    damaged = table / "_delta_log" / f"{2:020}.json" if fmt == "delta" else next(table.rglob("snap-*.avro"))
    damaged.write_bytes(b"damaged")
    age(files_under(table))
    with refused(warehouse, damaged.name):
        con.execute("VACUUM t")


def test_a_batch_stays_written_after_its_version_is_gone(con, fmt, table):
    import lakebed

    rows = con.sql("SELECT 1 AS id").to_arrow_table()
    lakebed.write(str(table), rows, format=fmt, mode="append", app_id="job", batch=1)
    con.execute("INSERT INTO t VALUES (2); OPTIMIZE t")
    vacuum_all(con)
    lakebed.write(str(table), rows, mode="append", app_id="job", batch=1)
    assert ids(con) == [1, 2]


def test_spark_reads_and_writes_after_every_kind_of_upkeep(con, fmt, table, spark):
    eager = {"delta.checkpointInterval": "2", "delta.logRetentionDuration": "interval 0 hours"}
    rows = [(n, n % 2) for n in make_history(con, fmt, **(eager if fmt == "delta" else {}))]
    plant(table / "stray")
    for statement in [
        "REORG TABLE t APPLY (PURGE)",
        "CALL lake.system.rewrite_manifests('t')"
        if fmt == "iceberg"
        else "GENERATE symlink_format_manifest FOR TABLE t",
        "CALL lake.system.expire_snapshots('t', now(), 2); CALL lake.system.remove_orphan_files('t')",
        "OPTIMIZE t ZORDER BY (id); VACUUM t RETAIN 0 HOURS FORCE",
    ]:
        con.execute(statement)
        assert_same_rows(spark.read(fmt, table), rows)
    spark.sql(f"DELETE FROM {spark.table(fmt, table)} WHERE id = 4")
    age([plant(table / "_lakebed" / "leases" / "lapsed")])
    con.execute("OPTIMIZE t")
    vacuum_all(con)
    assert_same_rows(spark.read(fmt, table), rows[1:])
    assert query(con, "VERIFY TABLE t") == []


def test_hadoops_checksums_go_with_their_files(con, fmt, table):
    make_history(con, fmt)
    for file in map(Path, parquet_files(table)):
        plant(file.with_name(f".{file.name}.crc"))
    assert vacuum_all(con)["files_deleted"] > 0
    checksums = {path.name for path in table.rglob(".*.crc")}
    assert checksums == {f".{Path(file).name}.crc" for file in parquet_files(table)}
