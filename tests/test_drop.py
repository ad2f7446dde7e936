"""DROP TABLE and UNDROP TABLE on every catalog. tests/cpp/catalog/ has the crashes and the passing of time."""

import threading
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest

from support.catalogs import local_files
from support.readers import read_with_peer
from support.rows import assert_same_rows
from support.tables import versions
from support.upkeep import DAY, parquet_files


def create(con, lake, *values, name="t"):
    """Makes the table with one commit for each value, and returns its folder."""
    con.execute(f"CREATE TABLE {name} USING {lake.format} AS SELECT {values[0]} AS id")
    for value in values[1:]:
        con.execute(f"INSERT INTO {name} VALUES ({value})")
    return con.execute(f"SELECT location FROM (DESCRIBE DETAIL {name})").fetchall()[0][0].removeprefix("file:")


def data_files(lake, folder):
    return [path for path in lake.list_files(folder) if path.endswith(".parquet")]


def test_a_dropped_table_comes_back_with_its_history(lake):
    con, idle = lake.connect(), lake.connect()
    folder = create(con, lake, 1, 2, 3)
    history, files = idle.sql("SELECT version FROM (DESCRIBE HISTORY t)").fetchall(), data_files(lake, folder)
    con.execute("DROP TABLE t")
    assert data_files(lake, folder) == files
    assert idle.sql("SHOW TABLES").fetchall() == []
    for statement in ["FROM t", "INSERT INTO t VALUES (4)", "DROP TABLE t"]:
        with pytest.raises(duckdb.CatalogException, match="does not exist"):
            idle.execute(statement)

    lake.connect().execute("UNDROP TABLE T")
    assert idle.sql("SELECT version FROM (DESCRIBE HISTORY t)").fetchall() == history
    assert_same_rows(idle.sql(f"FROM t VERSION AS OF {history[-1][0]}"), [(1,)])
    con.execute("INSERT INTO t VALUES (4)")
    assert_same_rows(idle.sql("FROM t"), [(1,), (2,), (3,), (4,)])
    with pytest.raises(duckdb.CatalogException, match="already exists"):
        con.execute("UNDROP TABLE t")


def test_a_table_made_again_starts_over_and_spares_the_dropped_one(lake):
    con, idle = lake.connect(), lake.connect()
    create(con, lake, 1, 2)
    idle.execute("FROM t").fetchall()
    con.execute("DROP TABLE t")
    create(con, lake, 7)
    (version,) = versions(idle)
    assert version == 0 or lake.format == "iceberg"
    assert_same_rows(idle.sql("FROM t"), [(7,)])

    con.execute("DROP TABLE t; UNDROP TABLE t")
    assert_same_rows(idle.sql("FROM t"), [(7,)])
    con.execute("DROP TABLE t PURGE; UNDROP TABLE t")
    assert_same_rows(idle.sql("FROM t"), [(1,), (2,)])


def test_purge_deletes_every_file_for_good(lake):
    con = lake.connect()
    folder = create(con, lake, 1, 2)
    con.execute("DELETE FROM t WHERE id = 1; DROP TABLE t PURGE")
    assert lake.list_files(folder) == []
    with pytest.raises(duckdb.CatalogException, match="no dropped table"):
        con.execute("UNDROP TABLE t")


def test_files_at_a_location_are_never_deleted(lake):
    con, idle = lake.connect(), lake.connect()
    con.execute(f"CREATE TABLE t USING {lake.format} LOCATION '{lake.elsewhere}' AS SELECT 1 AS id")
    idle.execute("FROM t").fetchall()
    files = lake.list_files(lake.elsewhere)
    con.execute("DROP TABLE t")
    with pytest.raises(duckdb.CatalogException):
        idle.execute("INSERT INTO t VALUES (2)")
    con.execute("UNDROP TABLE t")
    assert_same_rows(idle.sql("FROM t"), [(1,)])
    con.execute("DROP TABLE t PURGE")
    assert lake.list_files(lake.elsewhere) == files


def test_purge_spares_a_table_inside_the_folder(lake):
    con = lake.connect()
    folder = create(con, lake, 1)
    con.execute(f"CREATE TABLE nested USING {lake.format} LOCATION '{folder}/inner' AS SELECT 2 AS id")
    con.execute("DROP TABLE t PURGE")
    assert lake.list_files(folder) == lake.list_files(f"{folder}/inner")
    assert_same_rows(lake.connect().sql("FROM nested"), [(2,)])


def test_a_table_that_forbids_deletion_is_not_purged(lake):
    con = lake.connect()
    con.execute(f"CREATE TABLE t USING {lake.format} TBLPROPERTIES ('gc.enabled' = 'false') AS SELECT 1 AS id")
    with pytest.raises(duckdb.Error, match=r"gc\.enabled"):
        con.execute("DROP TABLE t PURGE")
    assert_same_rows(con.sql("FROM t"), [(1,)])


def test_a_running_reader_finishes_and_a_running_writer_fails(lake):
    con, reader, writer = lake.connect(), lake.connect(), lake.connect()
    create(con, lake, 1, 2)
    reader.execute("BEGIN; DESCRIBE t").fetchall()
    writer.execute("BEGIN; INSERT INTO t VALUES (3)")
    con.execute("DROP TABLE t")
    create(con, lake, 7, 8)
    assert_same_rows(reader.sql("FROM t"), [(1,), (2,)])
    with pytest.raises(duckdb.TransactionException, match=r"dropped|replaced"):
        writer.execute("COMMIT")
    assert_same_rows(con.sql("FROM t"), [(7,), (8,)])


def test_cascade_drops_each_table_so_that_it_can_come_back(lake):
    con, schema = lake.connect(), f"c.{lake.schema}_more"
    con.execute(f"CREATE SCHEMA {schema}")
    create(con, lake, 1, name=f"{schema}.t")
    create(con, lake, 2, name=f"{schema}.u")
    con.execute(f"DROP SCHEMA {schema} CASCADE")
    with pytest.raises(duckdb.CatalogException):
        con.execute(f"CREATE TABLE {schema}.v (id INT)")
    con.execute(f"UNDROP TABLE {schema}.t; USE {schema}")
    assert con.sql("SHOW TABLES").fetchall() == [("t",)]
    assert_same_rows(con.sql("FROM t"), [(1,)])


def test_a_drop_amid_writers_keeps_exactly_the_acknowledged_rows(lake):
    con = lake.connect()
    create(con, lake, 0)
    acknowledged, unknown, busy = {0}, set(), threading.Semaphore(0)

    def write(first, own):
        for value in range(first, first + 1000):
            try:
                own.execute(f"INSERT INTO t VALUES ({value})")
            except duckdb.Error as error:
                if "unknown whether" in str(error):
                    unknown.add(value)
                return error
            acknowledged.add(value)
            busy.release()

    with ThreadPoolExecutor(3) as pool:
        writers = [pool.submit(write, first, lake.connect()) for first in (1000, 2000, 3000)]
        assert all(busy.acquire(timeout=60) for _ in range(6))
        con.execute("DROP TABLE t")
    assert all(writer.result() for writer in writers)
    assert con.sql("SHOW TABLES").fetchall() == []
    con.execute("UNDROP TABLE t")
    assert {value for (value,) in con.sql("FROM t").fetchall()} - unknown == acknowledged


def test_other_engines_see_only_the_current_table_of_a_name(con, fmt, warehouse):
    folder = warehouse / "default" / "t"
    con.execute("CREATE TABLE t USING delta TBLPROPERTIES ('delta.checkpointInterval' = '1') AS SELECT 1 AS id")
    con.execute(f"INSERT INTO t VALUES (2); DROP TABLE t; CREATE TABLE t USING {fmt} AS SELECT 7 AS id")
    assert_same_rows(read_with_peer(fmt, folder), [(7,)])
    con.execute("DROP TABLE t PURGE; UNDROP TABLE t")
    assert_same_rows(read_with_peer("delta", folder), [(1,), (2,)])


def test_a_damaged_table_can_be_dropped(con, connect, fmt, warehouse):
    con.execute(f"CREATE TABLE t USING {fmt} AS SELECT 1 AS id")
    for path in (warehouse / "default" / "t").rglob("*.json"):
        path.write_text("damaged")
    connect().execute("DROP TABLE t PURGE")
    assert local_files(warehouse) == []


def backdate_drop(table, days):
    """A drop's id starts with its time, and names its record and its archive."""
    (record,) = (table.parent / "_lakebed" / "dropped" / table.name).iterdir()
    millis, rest = record.name.split("-", 1)
    earlier = f"{int(millis) - days * DAY * 1000}-{rest}"
    record.write_text(record.read_text().replace(record.name, earlier))
    for path in (record, table / "_lakebed" / "dropped" / record.name):
        path.rename(path.with_name(earlier))


@pytest.mark.parametrize("statement", ["VACUUM other", "DROP TABLE other"])
@pytest.mark.parametrize("days", [6, 8])
def test_the_schemas_next_vacuum_or_drop_after_seven_days_deletes_the_files(con, fmt, table, statement, days):
    con.execute(f"CREATE TABLE t USING {fmt} AS SELECT 1 AS id; CREATE TABLE other USING {fmt} AS FROM t; DROP TABLE t")
    backdate_drop(table, days)
    con.execute("VACUUM other DRY RUN")
    assert len(parquet_files(table)) == 1
    con.execute(statement)
    if days < 7:
        assert con.execute("UNDROP TABLE t; FROM t").fetchall() == [(1,)]
    else:
        assert local_files(table) == []
        with pytest.raises(duckdb.CatalogException, match="seven days"):
            con.execute("UNDROP TABLE t")


def test_a_location_that_is_the_names_own_folder_keeps_its_files(con, fmt, warehouse):
    folder = warehouse / "default" / "t"
    con.execute(f"CREATE TABLE t USING {fmt} LOCATION '{folder}' AS SELECT 1 AS id; DROP TABLE t; UNDROP TABLE t")
    assert_same_rows(con.sql("FROM t"), [(1,)])
    con.execute("DROP TABLE t PURGE")
    assert con.sql("SHOW TABLES").fetchall() == []
    assert len(list(folder.rglob("*.parquet"))) == 1


def test_a_table_is_renamed_onto_a_dropped_name(con):
    con.execute("CREATE TABLE t AS SELECT 1 AS id; CREATE TABLE staged AS SELECT 2 AS id")
    con.execute("DROP TABLE t; ALTER TABLE staged RENAME TO t")
    assert_same_rows(con.sql("FROM t"), [(2,)])
    con.execute("ALTER TABLE t RENAME TO newer; UNDROP TABLE t")
    assert_same_rows(con.sql("FROM t UNION ALL FROM newer"), [(1,), (2,)])


def test_a_path_cannot_be_dropped(con, fmt, tmp_path):
    table = f"{fmt}.`{tmp_path}/t`"
    con.execute(f"CREATE TABLE {table} AS SELECT 1 AS id")
    with pytest.raises(duckdb.NotImplementedException, match="not on paths"):
        con.execute(f"DROP TABLE {table}")
    assert_same_rows(con.sql(f"FROM {table}"), [(1,)])
