"""A clean-up takes nothing from a query, a transaction or a write that is under way."""

import os
import shutil
import signal

import duckdb
import pytest

from support.history import newest
from support.processes import Child
from support.tables import data_files, query, using, versions
from support.upkeep import age, ids, parquet_files, retention, vacuum_all
from support.workloads import fork_within_transaction, read_slowly

# Enough that a reader who has taken one row has not opened the last file.
FILES, ROWS = 6, 600_000


def create_large(con, fmt):
    """Returns a query of the version that it makes."""
    rows = f"SELECT range AS id, id // {ROWS // FILES} AS p FROM range({ROWS})"
    con.execute(f"CREATE TABLE t {using(fmt, partitioned_by='p')} AS {rows}")
    return f"SELECT id FROM t VERSION AS OF {newest(con)}"


def leases(table):
    return list((table / "_lakebed" / "leases").iterdir())


def test_a_reader_outlives_vacuum_and_then_lets_go(lake):
    con = lake.connect()
    old = create_large(con, lake.format)
    old_files = data_files(con)
    con.execute("INSERT INTO t VALUES (-1, 0)")
    with Child(read_slowly, lake.elsewhere, f"{lake.preamble} {old}") as reader:
        assert reader.receive() == "reading"
        con.execute("INSERT OVERWRITE t VALUES (1, 1)")
        assert vacuum_all(con)["files_deleted"] == 0
        reader.pipe.send("go on")
        assert reader.receive() == ROWS
        assert vacuum_all(con)["files_deleted"] > FILES
    assert not old_files & set(lake.list_files(os.path.commonpath(old_files).replace("s3:/", "s3://")))
    assert ids(con) == [1]


def test_a_stopped_reader_keeps_its_lease_and_a_dead_one_does_not(con, fmt, warehouse, table):
    old = create_large(con, fmt)
    with Child(read_slowly, warehouse, old) as reader:
        assert reader.receive() == "reading"
        os.kill(reader.process.pid, signal.SIGSTOP)
        age(leases(table), days=0.01)
        con.execute("INSERT OVERWRITE t VALUES (1, 1)")
        assert vacuum_all(con)["files_deleted"] == 0
    vacuum_all(con)
    assert parquet_files(table) == data_files(con)
    assert leases(table) == []


def test_a_reader_that_lost_its_lease_gets_an_error(con, fmt, warehouse, table):
    old = create_large(con, fmt)
    with Child(read_slowly, warehouse, old) as reader:
        assert reader.receive() == "reading"
        age(leases(table))
        con.execute("INSERT OVERWRITE t VALUES (1, 1)")
        assert vacuum_all(con)["files_deleted"] >= FILES
        reader.pipe.send("go on")
        assert "missing" in reader.receive()
    # Its holder might have been about to commit.
    assert query(con, "SELECT operation FROM (DESCRIBE HISTORY t LIMIT 1)") == [("VACUUM",)]


def test_a_forked_child_leaves_its_parents_lease_alone(con, fmt, warehouse, table):
    con.execute(f"CREATE TABLE t USING {fmt} AS SELECT 1 AS id")
    with Child(fork_within_transaction, warehouse, "FROM t") as reader:
        assert reader.receive() == 0
        assert len(leases(table)) == 1


def test_a_lease_keeps_only_its_version_and_later_ones(connect, con, fmt, table):
    con.execute(f"CREATE TABLE t USING {fmt} AS SELECT 1 AS id; INSERT OVERWRITE t VALUES (2)")
    reader, held = connect(), data_files(con)
    reader.execute("BEGIN")
    assert ids(reader) == [2]
    con.execute("INSERT OVERWRITE t VALUES (3)")
    vacuum_all(con)
    assert parquet_files(table) == held | data_files(con)
    assert ids(reader) == [2]
    reader.execute("COMMIT")
    vacuum_all(con)
    assert parquet_files(table) == data_files(con)


@pytest.mark.parametrize("days", [7, 0])
def test_a_file_that_is_not_committed_yet_stays(connect, con, fmt, days):
    con.execute(f"CREATE TABLE t (id INT) {using(fmt, **retention(fmt, days))}")
    writer = connect()
    writer.execute("BEGIN; INSERT INTO t VALUES (1)")
    vacuum_all(con)
    con.execute("CALL lake.system.remove_orphan_files('t', older_than => now() + INTERVAL 1 DAY)")
    writer.execute("COMMIT")
    assert ids(con) == [1]


def test_a_transaction_cannot_delete_from_a_file_that_was_compacted_and_expired(connect, con, fmt, table):
    con.execute(f"CREATE TABLE t USING {fmt} AS SELECT range AS id FROM range(3); INSERT INTO t VALUES (3)")
    writer = connect()
    writer.execute("BEGIN; DELETE FROM t WHERE id = 1")
    shutil.rmtree(table / "_lakebed" / "leases")
    con.execute("OPTIMIZE t")
    assert vacuum_all(con)["versions_expired"] == 2
    with pytest.raises(duckdb.TransactionException, match="Conflict"):
        writer.execute("COMMIT")
    assert ids(con) == [0, 1, 2, 3]


def test_a_read_only_catalog_writes_no_lease(con, fmt, warehouse, table):
    con.execute(f"CREATE TABLE t USING {fmt} AS SELECT 1 AS id; INSERT INTO t VALUES (2)")
    first = versions(con)[0]
    shutil.rmtree(table / "_lakebed")
    con.execute(f"ATTACH '{warehouse}' AS ro (TYPE lakebed, READ_ONLY)")
    assert ids(con, f"ro.t VERSION AS OF {first}") == [1]
    assert query(con, "VERIFY TABLE ro.t") == []
    assert query(con, "DESCRIBE STORAGE ro.t")
    assert not (table / "_lakebed").exists()


@pytest.mark.parametrize("change", ["INSERT OVERWRITE t VALUES (9)", "DELETE FROM t WHERE id = 2"])
def test_a_reader_without_a_lease_fails_when_its_rows_or_deletes_are_taken(connect, con, fmt, warehouse, change):
    con.execute(f"CREATE TABLE t USING {fmt} AS FROM range(9) r(id); DELETE FROM t WHERE id = 1")
    reader = connect()
    reader.execute(f"ATTACH '{warehouse}' AS ro (TYPE lakebed, READ_ONLY); BEGIN; DESCRIBE ro.t").fetchall()
    con.execute(change)
    assert vacuum_all(con)["files_deleted"] > 0
    with pytest.raises(duckdb.IOException, match="missing"):
        ids(reader, "ro.t")


def test_a_table_is_read_and_written_where_no_lease_can_be(con, fmt, table):
    con.execute(f"CREATE TABLE t USING {fmt} AS SELECT 1 AS id")
    shutil.rmtree(table / "_lakebed", ignore_errors=True)
    (table / "_lakebed").touch()
    con.execute("INSERT INTO t VALUES (2)")
    assert ids(con) == [1, 2]


def test_a_table_in_use_is_not_renamed(connect, con):
    con.execute("CREATE TABLE t AS SELECT 1 AS id")
    reader = connect()
    reader.execute("BEGIN; FROM t")
    with pytest.raises(duckdb.Error, match="is using it"):
        con.execute("ALTER TABLE t RENAME TO u")
    reader.execute("ROLLBACK")
    con.execute("ALTER TABLE t RENAME TO u")
    assert ids(con, "u") == [1]


@pytest.mark.interop
def test_queries_share_one_lease_on_an_object_store(connect, bucket, minio, s3_proxy, fmt):
    con = connect(f"{bucket}/wh")
    con.execute(f"CREATE TABLE t USING {fmt} AS SELECT 1 AS id")
    with con.cursor() as holder:
        holder.execute("BEGIN; FROM t").fetchall()
        s3_proxy.requests.clear()
        for _ in range(5):
            assert ids(con) == [1]
        assert len({each.path for each in s3_proxy.requests if each.method == "PUT"}) <= 1
    con.close()
    assert not [path for path in minio.paths(f"{bucket}/wh", leases=True) if "leases" in path]


@pytest.mark.interop
def test_a_command_leaves_no_lease_behind(cli, bucket, minio, fmt):
    assert cli("-w", f"{bucket}/wh", "-c", f"CREATE TABLE t USING {fmt} AS SELECT 1 AS id; FROM t").returncode == 0
    assert not [path for path in minio.paths(f"{bucket}/wh", leases=True) if "leases" in path]
