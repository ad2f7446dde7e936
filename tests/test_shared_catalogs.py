"""The SQL and REST catalogs: transactions over several tables, and sharing with Spark and PyIceberg."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import duckdb
import pyarrow as pa
import pytest
from pyiceberg.catalog import load_catalog
from pyiceberg.exceptions import CommitFailedException

from support.catalogs import local_files, open_lake
from support.rows import assert_same_rows
from support.servers import free_port, unique_name


def pyiceberg_catalog(lake):
    address = lake.address.replace("postgresql:", "postgresql+psycopg2:")
    return load_catalog("c", type="rest" if lake.kind == "rest" else "sql", uri=address, **lake.options)


def spark_schema(spark, lake):
    """Adds the catalog to Spark, and returns Spark's name for the schema. A JDBC catalog's name is part of its keys."""
    name = lake.options.get("catalog_name", unique_name())
    address = lake.address.replace("sqlite:///", "jdbc:sqlite:")
    settings = {"type": "rest" if lake.kind == "rest" else "jdbc", "uri": address, "cache-enabled": "false"}
    spark.sql(f"SET spark.sql.catalog.{name} = org.apache.iceberg.spark.SparkCatalog")
    for key, value in {**settings, **lake.options}.items():
        spark.sql(f"SET `spark.sql.catalog.{name}.{key}` = `{value}`")
    return f"{name}.{lake.schema}"


def append_with_pyiceberg(catalog, name, value):
    while True:
        with suppress(CommitFailedException):
            return catalog.load_table(name).append(pa.table({"id": pa.array([value], pa.int32())}))


def test_a_transaction_changes_several_tables_or_none(shared_lake):
    con, other = shared_lake.connect(), shared_lake.connect()
    create = "CREATE TABLE a AS SELECT 10 AS n; CREATE TABLE b AS SELECT 0 AS n"
    if shared_lake.kind == "rest":
        # Apache's server takes only existing tables in such a commit.
        with pytest.raises(duckdb.Error, match="create it first"):
            con.execute(f"BEGIN; {create}; COMMIT")
        con.execute(create)
    else:
        con.execute(f"BEGIN; {create}; COMMIT")
    both = "SELECT a.n, b.n FROM a, b"
    con.execute("BEGIN; UPDATE a SET n = n - 3; UPDATE b SET n = n + 3")
    assert_same_rows(other.sql(both), [(10, 0)])
    con.execute("COMMIT")
    assert_same_rows(other.sql(both), [(7, 3)])

    for loser in "ab":
        con.execute("BEGIN; UPDATE a SET n = 0; UPDATE b SET n = 0")
        other.execute(f"UPDATE {loser} SET n = n + 100")
        with pytest.raises(duckdb.TransactionException):
            con.execute("COMMIT")
    assert_same_rows(con.sql(both), [(107, 103)])

    con.execute("BEGIN; INSERT INTO a VALUES (1); INSERT INTO b VALUES (1)")
    other.execute("INSERT INTO b VALUES (2)")
    con.execute("COMMIT")
    assert_same_rows(other.sql("FROM a UNION ALL FROM b"), [(107,), (1,), (103,), (1,), (2,)])


def test_schemas_nest(shared_lake):
    con, inner = shared_lake.connect(), f"{shared_lake.schema}.inner_one"
    con.execute(f"CREATE SCHEMA c.{inner}; CREATE TABLE c.{inner}.t AS SELECT 1 AS id")
    assert_same_rows(pyiceberg_catalog(shared_lake).load_table(f"{inner}.t").scan().to_arrow(), [(1,)])
    assert_same_rows(shared_lake.connect().sql(f"FROM c.{inner.upper()}.T"), [(1,)])
    with pytest.raises(duckdb.Error, match="holds other schemas"):
        con.execute(f"DROP SCHEMA c.{shared_lake.schema}")


def test_delta_is_refused(shared_lake):
    with pytest.raises(duckdb.NotImplementedException, match="only Iceberg"):
        shared_lake.connect().execute("CREATE TABLE t (id INT) USING delta")


@pytest.mark.parametrize("is_adopted", [False, True])
def test_a_catalogs_table_is_not_written_by_path(shared_lake, is_adopted):
    con, folder = shared_lake.connect(), shared_lake.elsewhere
    if is_adopted:
        con.execute(f"CREATE TABLE iceberg.`{folder}` AS SELECT 1 AS id; CREATE TABLE t LOCATION '{folder}'")
    else:
        con.execute(f"CREATE TABLE t LOCATION '{folder}' AS SELECT 1 AS id")
    metadata = pyiceberg_catalog(shared_lake).load_table(f"{shared_lake.schema}.t").metadata_location
    assert_same_rows(con.sql(f"FROM iceberg.`{metadata}`"), [(1,)])
    before = local_files(folder)
    for path in [folder, metadata]:
        with pytest.raises(duckdb.Error, match=r"catalog|metadata file"):
            con.execute(f"INSERT INTO iceberg.`{path}` VALUES (2)")
    assert local_files(folder) == before


@pytest.mark.parametrize("creator", ["lakebed", "pyiceberg"])
def test_pyiceberg_shares_a_table_at_the_same_time(shared_lake, creator):
    con, catalog, name = shared_lake.connect(), pyiceberg_catalog(shared_lake), f"{shared_lake.schema}.t"
    if creator == "lakebed":
        con.execute("CREATE TABLE t (id INT)")
    else:
        catalog.create_table(name, pa.schema({"id": pa.int32()}))
    with ThreadPoolExecutor(1) as pool:
        theirs = [pool.submit(append_with_pyiceberg, catalog, name, -n) for n in range(1, 4)]
        ours = 0
        while ours < 3 or (ours < 30 and not theirs[-1].done()):
            con.execute(f"INSERT INTO t VALUES ({(ours := ours + 1)})")
    con.execute("DELETE FROM t WHERE id = -1; ALTER TABLE t ADD COLUMN note TEXT; ALTER TABLE t RENAME TO u")
    rows = [(n, None) for n in [-3, -2, *range(1, ours + 1)]]
    assert_same_rows(con.sql("FROM u"), rows)
    assert_same_rows(catalog.load_table(f"{shared_lake.schema}.u").scan().to_arrow(), rows)
    con.execute("DROP TABLE u")
    assert catalog.list_tables(shared_lake.schema) == []


@pytest.mark.parametrize("kind", ["sqlite", "rest"])
def test_spark_shares_tables_at_the_same_time(request, spark, kind):
    lake = open_lake(kind, "iceberg", request)
    if kind == "sqlite":
        lake.options["catalog_name"] = unique_name()
    schema = spark_schema(spark, lake)
    spark.sql(f"CREATE NAMESPACE IF NOT EXISTS {schema}")
    retries = "TBLPROPERTIES ('commit.retry.num-retries' = '100', 'commit.retry.max-wait-ms' = '200')"
    spark.sql(f"CREATE TABLE {schema}.theirs (id INT) USING iceberg {retries}")
    con = lake.connect().execute(f"CREATE TABLE ours (id INT) {retries}")
    with ThreadPoolExecutor(1) as pool:
        inserts = [pool.submit(spark.sql, f"INSERT INTO {schema}.{t} VALUES (-1), (-2)") for t in ["ours", "theirs"]]
        n = 0
        while n < 3 or (n < 30 and not inserts[-1].done()):
            n += 1
            both = f"INSERT INTO ours VALUES ({n}); INSERT INTO theirs VALUES ({n})"
            # Apache's REST server does not commit to several tables atomically under a race.
            con.execute(both if kind == "rest" else f"BEGIN; {both}; COMMIT")
    for table in ["ours", "theirs"]:
        con.execute(f"DELETE FROM {table} WHERE id = -1")
        spark.sql(f"DELETE FROM {schema}.{table} WHERE id = 1")
        rows = [(value,) for value in [-2, *range(2, n + 1)]]
        assert_same_rows(spark.sql(f"SELECT * FROM {schema}.{table}"), rows)
        assert_same_rows(con.sql(f"FROM {table}"), rows)


def test_the_first_layout_and_views_are_understood(request, tmp_path):
    lake = open_lake("sqlite", "iceberg", request)
    with closing(sqlite3.connect(tmp_path / "catalog.db", isolation_level=None)) as database:
        database.execute("ALTER TABLE iceberg_tables DROP COLUMN iceberg_type")
        lake.connect().execute("CREATE TABLE t AS SELECT 1 AS id; INSERT INTO t VALUES (2)")
        database.execute("ALTER TABLE iceberg_tables ADD COLUMN iceberg_type VARCHAR(5)")
        database.execute("INSERT INTO iceberg_tables VALUES ('c', ?, 'v', '/v.json', NULL, 'VIEW')", [lake.schema])
    con = lake.connect()
    assert con.sql("SHOW TABLES").fetchall() == [("t",)]
    assert_same_rows(con.sql("FROM t"), [(1,), (2,)])


def test_a_sqlite_address_is_checked(con, tmp_path):
    (tmp_path / "text.db").write_text("not a database, but long enough to be taken for one " * 9)
    for address, problem in [
        ("sqlite://catalog.db", "names a file"),
        (f"sqlite:///{tmp_path}/missing/catalog.db", "folder .* does not exist"),
        (f"sqlite:///{tmp_path}/text.db", "not a database"),
    ]:
        with pytest.raises(duckdb.Error, match=problem):
            con.execute(f"ATTACH '{address}' AS c (TYPE lakebed)")
    con.execute(f"ATTACH 'sqlite:///{tmp_path}/catalog.db' AS c (TYPE lakebed)")
    with pytest.raises(duckdb.Error, match="WAREHOUSE"):
        con.execute("CREATE TABLE c.t (id INT)")


@pytest.mark.interop
def test_postgres_is_reached_again_after_a_broken_connection(request, postgres):
    con = open_lake("postgres", "iceberg", request).connect().execute("CREATE TABLE t AS SELECT 0 AS id")
    disconnect = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE application_name = 'lakebed'"
    assert postgres.execute(disconnect)
    con.execute("BEGIN; INSERT INTO t VALUES (1)")
    assert postgres.execute(disconnect)
    con.execute("COMMIT")
    assert_same_rows(con.sql("FROM t"), [(0,), (1,)])


@pytest.mark.interop
@pytest.mark.parametrize("state", ["40003", "08007"])
def test_a_commit_that_postgres_is_unsure_of_is_looked_into(request, postgres, state):
    lake = open_lake("postgres", "iceberg", request)
    con = lake.connect().execute("CREATE TABLE t AS SELECT 0 AS id")
    doubt_once = f"""
        CREATE SEQUENCE attempts;
        CREATE FUNCTION doubt() RETURNS trigger LANGUAGE plpgsql AS
          $$ BEGIN IF nextval('attempts') = 1 THEN RAISE SQLSTATE '{state}'; END IF; RETURN NEW; END $$;
        CREATE TRIGGER doubt BEFORE UPDATE ON iceberg_tables FOR EACH ROW EXECUTE FUNCTION doubt()"""
    postgres.execute(doubt_once, lake.address.rpartition("/")[2])
    con.execute("INSERT INTO t VALUES (1)")
    assert_same_rows(con.sql("FROM t"), [(0,), (1,)])


@pytest.mark.interop
def test_a_postgres_password_is_never_shown(con, postgres):
    address = postgres.new_database()
    con.execute(f"ATTACH '{address}' AS c (TYPE lakebed)")
    assert postgres.password not in str(con.sql("FROM duckdb_databases()").fetchall())
    for wrong, problem in [
        (address.replace(postgres.password, "hidden"), "password authentication failed"),
        (address.replace(postgres.password, "hidden").replace(f":{postgres.port}", f":{free_port()}"), "refused"),
        (address.replace(postgres.password, "a@hidden"), "%40"),
        (address.replace(postgres.password, "hidden/a"), "%2F"),
        (address.replace(postgres.password, "hidden%zz"), "%25"),
    ]:
        with pytest.raises(duckdb.Error, match=problem) as refusal:
            con.execute(f"ATTACH '{wrong}' AS d (TYPE lakebed)")
        assert "hidden" not in str(refusal.value)


def test_a_warehouse_lets_go_of_a_table_that_a_catalog_adopts(con, warehouse, tmp_path):
    con.execute(
        f"CREATE TABLE t USING iceberg AS SELECT 1 AS id; ATTACH 'sqlite:///{tmp_path}/c.db' AS c (TYPE lakebed)"
    )
    con.execute(f"CREATE TABLE c.t LOCATION '{warehouse}/default/t'")
    assert_same_rows(con.sql("FROM t"), [(1,)])
    con.execute("INSERT INTO c.t VALUES (2)")
    for statement in ["FROM t", "INSERT INTO t VALUES (3)", "DROP TABLE t PURGE"]:
        with pytest.raises(duckdb.Error, match="catalog"):
            con.execute(statement)
    assert_same_rows(con.sql("FROM c.t"), [(1,), (2,)])
