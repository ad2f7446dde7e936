"""What every catalog does with names, and how a warehouse directory lays them out."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest

from support.catalogs import local_files
from support.history import commit, newest
from support.readers import read_with_peer
from support.rows import assert_same_rows
from support.upkeep import ids


def tables(con):
    return [name for (name,) in con.sql("SHOW TABLES").fetchall()]


def schemas(con):
    query = "SELECT schema_name FROM duckdb_schemas() WHERE database_name = current_database()"
    return {name for (name,) in con.sql(query).fetchall()}


def test_a_table_is_found_by_its_name_in_any_case(lake):
    lake.connect().execute(f"CREATE TABLE Orders USING {lake.format} AS SELECT 1 AS id")
    other = lake.connect()
    other.execute(f"INSERT INTO c.{lake.schema.upper()}.ORDERS VALUES (2)")
    assert tables(other) == ["Orders"]
    assert_same_rows(other.sql("FROM orders"), [(1,), (2,)])
    with pytest.raises(duckdb.CatalogException, match="already exists"):
        other.execute(f"CREATE TABLE orders (id INT) USING {lake.format}")
    with pytest.raises(duckdb.CatalogException, match="does not exist"):
        other.execute("FROM invoices")


def test_schemas_come_and_go(lake):
    con, name = lake.connect(), f"{lake.schema}_more"
    with pytest.raises(duckdb.CatalogException, match="does not exist"):
        con.execute(f"CREATE TABLE c.{name}.t (id INT) USING {lake.format}")
    con.execute(f"CREATE SCHEMA c.{name}; CREATE TABLE c.{name}.t (id INT) USING {lake.format}")
    assert {"default", lake.schema, name} <= schemas(lake.connect())
    with pytest.raises(duckdb.CatalogException, match="already exists"):
        con.execute(f"CREATE SCHEMA c.{name.upper()}")
    with pytest.raises(duckdb.Error, match="not empty"):
        con.execute(f"DROP SCHEMA c.{name}")
    con.execute(f"DROP TABLE c.{name}.t; DROP SCHEMA c.{name}")
    assert not {name, "lakebed_dropped", "_lakebed"} & schemas(lake.connect())
    with pytest.raises(duckdb.Error, match="cannot be dropped"):
        con.execute('DROP SCHEMA c."default"')


def test_names_stay_text(lake):
    con = lake.connect()
    names = ["a b", "it's", "a%2Fb", "x=1&y", "é#?", "a+b"]
    for number, name in enumerate(names):
        con.execute(f'CREATE TABLE "{name}" USING {lake.format} AS SELECT {number} AS id')
    other = lake.connect()
    assert sorted(tables(other)) == sorted(names)
    assert [other.sql(f'FROM "{name}"').fetchall() for name in names] == [[(n,)] for n in range(len(names))]


def test_no_name_leads_out_of_its_folder(lake):
    con = lake.connect()
    con.execute(f"CREATE TABLE t USING {lake.format} AS SELECT 1 AS id")
    before = lake.list_files(lake.elsewhere.removesuffix("/elsewhere"))
    for name in ["..", ".", "../escaped", "a/b", f"../{lake.schema}/t", "_lakebed", "line\nbreak", "x" * 300]:
        with pytest.raises(duckdb.Error, match="cannot name a table"):
            con.execute(f'CREATE TABLE c.{lake.schema}."{name}" (id INT) USING {lake.format}')
        with pytest.raises(duckdb.Error, match="cannot name a schema"):
            con.execute(f'CREATE SCHEMA c."{name}"')
        for statement in ["FROM", "DROP TABLE", "UNDROP TABLE"]:
            with pytest.raises(duckdb.CatalogException):
                con.execute(f'{statement} c.{lake.schema}."{name}"')
    assert lake.list_files(lake.elsewhere.removesuffix("/elsewhere")) == before


@pytest.mark.parametrize("located", [False, True])
def test_a_name_exists_only_once_its_first_commit_has_landed(lake, located):
    con = lake.connect()
    create = f"CREATE TABLE t USING {lake.format} {f'LOCATION {lake.elsewhere!r}' if located else ''} AS SELECT"
    with pytest.raises(duckdb.Error, match="too bad"):
        con.execute(f"{create} CASE WHEN range = 1 THEN error('too bad') ELSE 1 END AS id FROM range(2)")
    con.execute(f"BEGIN; {create} 1 AS id")
    assert tables(lake.connect()) == []
    con.execute("ROLLBACK")
    assert tables(con) == []
    con.execute(f"{create} 2 AS id")
    assert_same_rows(lake.connect().sql("FROM t"), [(2,)])
    assert bool(lake.list_files(lake.elsewhere)) == located


@pytest.mark.parametrize("first_is_located", [False, True])
def test_of_two_creators_of_one_name_the_second_fails(lake, first_is_located):
    first, second = lake.connect(), lake.connect()
    places = [f"LOCATION '{lake.elsewhere}'", ""][:: 1 if first_is_located else -1]
    second.execute(f"BEGIN; CREATE TABLE t USING {lake.format} {places[1]} AS SELECT 2 AS id")
    first.execute(f"CREATE TABLE t USING {lake.format} {places[0]} AS SELECT 1 AS id")
    with pytest.raises(duckdb.Error, match=r"exists|created"):
        second.execute("COMMIT")
    assert_same_rows(lake.connect().sql("FROM t"), [(1,)])


def test_a_table_is_adopted_by_its_location(lake):
    con = lake.connect()
    with pytest.raises(duckdb.Error, match="no table at"):
        con.execute(f"CREATE TABLE t LOCATION '{lake.elsewhere}'")
    con.execute(f"CREATE TABLE {lake.format}.`{lake.elsewhere}` AS SELECT 1 AS id")
    with pytest.raises(duckdb.Error, match="already exists"):
        con.execute(f"CREATE TABLE t (id INT) USING {lake.format} LOCATION '{lake.elsewhere}'")
    con.execute(f"CREATE TABLE t LOCATION '{lake.elsewhere}'; INSERT INTO t VALUES (2)")
    assert_same_rows(lake.connect().sql("FROM t"), [(1,), (2,)])


def test_racing_writers_all_land(lake):
    lake.connect().execute(f"CREATE TABLE t (writer INT, n INT) USING {lake.format}")

    def write(writer, con):
        for n in range(5):
            con.execute(f"INSERT INTO t VALUES ({writer}, {n})")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(4), [lake.connect() for _ in range(4)]))
    assert_same_rows(lake.connect().sql("FROM t"), [(writer, n) for writer in range(4) for n in range(5)])


def test_a_read_only_catalog_changes_nothing(lake):
    lake.connect().execute(
        f"CREATE TABLE t USING {lake.format} AS FROM range(1); CREATE TABLE u AS FROM t; DROP TABLE u"
    )
    con = lake.new_connection().execute(lake.preamble.replace("TYPE lakebed", "TYPE lakebed, READ_ONLY"))
    before = lake.list_files(lake.elsewhere.removesuffix("/elsewhere"))
    assert_same_rows(con.sql("FROM t"), [(0,)])
    changes = ["INSERT INTO t VALUES (1)", "DROP TABLE t", "DROP TABLE t PURGE", "UNDROP TABLE u", "CREATE SCHEMA s"]
    for statement in [*changes, "ALTER TABLE t RENAME TO v", "CREATE TABLE v (id INT)"]:
        with pytest.raises(duckdb.Error, match=r"(?i)read.only"):
            con.execute(statement)
    assert lake.list_files(lake.elsewhere.removesuffix("/elsewhere")) == before


def test_a_table_is_renamed_where_its_files_allow_it(lake):
    con, idle = lake.connect(), lake.connect()
    con.execute(f"CREATE TABLE t USING {lake.format} AS FROM range(3); DELETE FROM t WHERE range = 1")
    con.execute(f"CREATE TABLE taken (id INT) USING {lake.format}")
    idle.execute("FROM t").fetchall()
    with pytest.raises(duckdb.Error, match="already exists"):
        con.execute("ALTER TABLE t RENAME TO taken")
    if lake.kind == "s3" or (lake.kind, lake.format) == ("directory", "iceberg"):
        with pytest.raises(duckdb.NotImplementedException, match="SQL or REST catalog"):
            con.execute("ALTER TABLE t RENAME TO u")
        assert_same_rows(idle.sql("FROM t"), [(0,), (2,)])
        return
    con.execute("ALTER TABLE t RENAME TO u")
    with pytest.raises(duckdb.CatalogException):
        idle.execute("INSERT INTO t VALUES (7)")
    con.execute(f"CREATE TABLE t USING {lake.format} AS SELECT 9; DROP TABLE t PURGE; ALTER TABLE u RENAME TO U")
    assert sorted(tables(idle)) == ["U", "taken"]
    assert_same_rows(idle.sql("FROM u"), [(0,), (2,)])
    assert len(idle.sql("DESCRIBE HISTORY u").fetchall()) == 2


def test_a_table_at_a_location_is_renamed_without_moving(lake):
    con = lake.connect()
    con.execute(f"CREATE TABLE t USING {lake.format} LOCATION '{lake.elsewhere}' AS SELECT 1 AS id")
    before = lake.list_files(lake.elsewhere)
    con.execute("ALTER TABLE t RENAME TO u")
    assert lake.list_files(lake.elsewhere) == before
    assert tables(con) == ["u"]
    assert_same_rows(con.sql("FROM u"), [(1,)])


def test_reading_creates_nothing(con, tmp_path):
    con.execute(f"ATTACH 'sqlite:///{tmp_path}/catalog.db' AS c (TYPE lakebed, WAREHOUSE '{tmp_path}/other')")
    assert con.sql("SHOW ALL TABLES").fetchall() == []
    for name in ["t", "s.t", "c.t", f"delta.`{tmp_path}/none`", f"iceberg.`{tmp_path}/none`"]:
        with pytest.raises(duckdb.CatalogException):
            con.execute(f"FROM {name}")
    con.execute("DROP TABLE IF EXISTS t; DROP SCHEMA IF EXISTS s; DROP TABLE IF EXISTS c.t")
    assert list(tmp_path.iterdir()) == []


def test_a_table_lies_in_its_schemas_folder(con, fmt, warehouse):
    con.execute(f"CREATE SCHEMA s; CREATE TABLE s.t USING {fmt} AS SELECT 1 AS id")
    assert_same_rows(read_with_peer(fmt, warehouse / "s" / "t"), [(1,)])
    (warehouse / "s" / "notes").mkdir()
    assert tables(con.execute("USE s")) == ["t"]


@pytest.mark.parametrize("name", ["delta", "iceberg"])
def test_a_catalog_may_have_the_name_of_a_format(con, fmt, tmp_path, name):
    con.execute(f"""
        ATTACH '{tmp_path}/other' AS {name} (TYPE lakebed); CREATE SCHEMA {name}.s;
        CREATE TABLE {name}.t USING {fmt} AS SELECT 1 AS id; CREATE TABLE {name}.s.t USING {fmt} AS SELECT 2 AS id""")
    first = newest(con, f"{name}.s.t")
    con.execute(f"DELETE FROM {name}.s.t; CALL {name}.system.rollback_to_snapshot('s.t', {first})")
    assert ids(con, f"{name}.t") == ids(con, f"{fmt}.`{tmp_path}/other/default/t`") == [1]
    assert ids(con, f"{name}.s.t") == ids(con, f"{fmt}.`{tmp_path}/other/s/t`") == [2]


def test_a_moved_table_reads_every_version_from_its_own_files(con, fmt, table, tmp_path):
    first = commit(con, f"CREATE TABLE t USING {fmt} PARTITIONED BY (p) AS SELECT range id, id % 2 p FROM range(9)")
    con.execute("DELETE FROM t WHERE id = 1; UPDATE t SET id = 20 WHERE id = 2")
    moved = f"{fmt}.`{table.rename(tmp_path / 'moved')}`"
    assert ids(con, moved) == [0, *range(3, 9), 20]
    assert ids(con, f"{moved} VERSION AS OF {first}") == list(range(9))
    assert con.execute(f"VERIFY TABLE {moved}").fetchall() == []


def test_naming_the_other_format_is_an_error(con, fmt, warehouse):
    other = {"delta": "iceberg", "iceberg": "delta"}[fmt]
    path = warehouse / "default" / "t"
    con.execute(f"CREATE TABLE t USING {fmt} AS SELECT 1 AS id")
    before = local_files(warehouse)
    for statement in [
        f"FROM {other}.`{path}`",
        f"CREATE TABLE {other}.`{path}` (id INT)",
        f"CREATE OR REPLACE TABLE t (id INT) USING {other}",
        f"CREATE TABLE u USING {other} LOCATION '{path}'",
    ]:
        with pytest.raises(duckdb.Error, match=f"in the {fmt} format"):
            con.execute(statement)
    assert local_files(warehouse) == before
    con.execute("CREATE OR REPLACE TABLE t AS SELECT 2 AS id")
    assert_same_rows(read_with_peer(fmt, path), [(2,)])


def test_a_name_whose_location_was_deleted_is_free_again(con, fmt, tmp_path):
    con.execute(f"CREATE TABLE t USING {fmt} LOCATION '{tmp_path}/elsewhere' AS SELECT 1 AS id")
    shutil.rmtree(tmp_path / "elsewhere")
    assert tables(con) == []
    con.execute(f"CREATE TABLE t USING {fmt} AS SELECT 2 AS id")
    assert_same_rows(con.sql("FROM t"), [(2,)])


@pytest.mark.parametrize(
    ("address", "service"),
    [
        ("abfss://container@account.example/wh", "Azure"),
        ("az://container/wh", "Azure"),
        ("glue://123456789012", "Glue"),
        ("arn:aws:glue:us-east-1:123456789012:catalog", "Glue"),
        ("unity://main", "Unity"),
        ("jdbc:mysql://db.example/catalog?password=hidden", "jdbc"),
    ],
)
def test_other_services_are_refused_by_name(con, address, service):
    with pytest.raises(duckdb.NotImplementedException, match=f"does not support [^.]*{service}") as refusal:
        con.execute(f"ATTACH '{address}' AS c (TYPE lakebed)")
    assert "hidden" not in str(refusal.value)


def test_an_unknown_option_is_refused(con, tmp_path):
    for address in [tmp_path, f"sqlite:///{tmp_path}/catalog.db"]:
        with pytest.raises(duckdb.InvalidInputException, match="no option WHAREHOUSE"):
            con.execute(f"ATTACH '{address}' AS c (TYPE lakebed, WHAREHOUSE 'x')")


def test_sparks_hadoop_catalog_reads_the_warehouse(con, warehouse, spark):
    con.execute("CREATE SCHEMA s; CREATE TABLE s.gone USING iceberg AS SELECT 0 AS id; DROP TABLE s.gone")
    catalog = spark.catalog(warehouse)
    spark.sql(f"CREATE TABLE {catalog}.s.t USING iceberg AS SELECT 1 AS id")
    con.execute("DROP TABLE s.t; CREATE TABLE s.t USING iceberg AS SELECT 2 AS id")
    assert [row[1] for row in spark.rows(f"SHOW TABLES IN {catalog}.s")] == ["t"]
    assert_same_rows(spark.sql(f"SELECT * FROM {catalog}.s.t"), [(2,)])
    con.execute("DROP TABLE s.t PURGE; UNDROP TABLE s.t")
    spark.sql(f"INSERT INTO {catalog}.s.t VALUES (3)")
    assert_same_rows(con.sql("FROM s.t"), [(1,), (3,)])
