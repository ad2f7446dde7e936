"""Trino reads what Lakebed writes, and the other way round. The tables lie on MinIO."""

from datetime import UTC, datetime

import pytest

from support.history import commit
from support.rows import assert_same_rows
from support.servers import unique_name
from support.tables import query, versions
from support.trino import TrinoError, trino_server

pytestmark = pytest.mark.slow

COLUMNS = "id INT, p VARCHAR, x DOUBLE, price DECIMAL(9, 2), day DATE, ok BOOLEAN, tags {tags}"
ROWS = """
    (1, 'a b', 0.5, 1.25, DATE '2026-01-02', true, ARRAY['x', NULL]), (2, 'a b', NULL, NULL, NULL, NULL, NULL),
    (3, 'e/=', -1e300, -9999999.99, DATE '1900-01-01', false, ARRAY['y']),
    (4, NULL, 2, 0, DATE '1970-01-01', true, NULL)"""
BY_P = "PARTITIONED BY (p)"
# In types that Trino's JSON and Python give alike.
QUERY = "SELECT id, p, x, CAST(price AS VARCHAR), CAST(day AS VARCHAR), ok, tags FROM {}"


@pytest.fixture(scope="module")
def trino(tmp_path_factory, minio, postgres):
    catalog, bucket = postgres.new_database(), minio.new_bucket()
    folder = tmp_path_factory.mktemp("trino")
    with trino_server(folder, minio, postgres, catalog.rpartition("/")[2], f"{bucket}/iceberg") as server:
        server.catalog, server.bucket = catalog, bucket
        yield server


@pytest.fixture
def schema(con, trino, bucket):
    """The name of a new schema in the catalogs `iceberg` and `delta`, which both engines have."""
    name = unique_name()
    con.execute(f"ATTACH '{trino.catalog}' AS iceberg (TYPE lakebed, WAREHOUSE '{trino.bucket}/iceberg')")
    con.execute(f"ATTACH '{trino.bucket}/delta' AS delta (TYPE lakebed)")
    con.execute(f"CREATE SCHEMA iceberg.{name}; CREATE SCHEMA delta.{name}")
    trino.sql(f"CREATE SCHEMA delta.{name}")
    return name


def location(trino, schema):
    return f"{trino.bucket}/delta/{schema}/t"


def create_in_lakebed(con, trino, schema, fmt, clauses=""):
    table, columns = f"{fmt}.{schema}.t", COLUMNS.format(tags="VARCHAR[]")
    con.execute(f"CREATE TABLE {table} ({columns}) USING {fmt} {clauses}")
    con.execute(f"INSERT INTO {table} VALUES {ROWS}")
    if fmt == "delta":
        trino.sql(f"CALL delta.system.register_table('{schema}', 't', '{location(trino, schema)}')")
    return table


def assert_agree(con, trino, table, ids):
    rows = trino.sql(QUERY.format(table))
    assert sorted(row[0] for row in rows) == ids
    assert_same_rows(con.sql(QUERY.format(table)), rows)


@pytest.mark.parametrize(
    ("fmt", "clauses"),
    [
        ("iceberg", BY_P),
        ("delta", ""),
        # This Trino misreads the deletion vectors of a partitioned table, whoever wrote them.
        ("delta", f"{BY_P} TBLPROPERTIES ('delta.enableDeletionVectors' = 'false')"),
    ],
    ids=["iceberg", "delta", "partitioned delta"],
)
def test_trino_reads_our_table(con, trino, schema, fmt, clauses):
    table = create_in_lakebed(con, trino, schema, fmt, clauses)
    assert_agree(con, trino, table, [1, 2, 3, 4])
    con.execute(f"DELETE FROM {table} WHERE id = 1; UPDATE {table} SET id = 5 WHERE id = 4")
    assert_agree(con, trino, table, [2, 3, 5])
    con.execute(f"RESTORE TABLE {table} TO VERSION AS OF {versions(con, table)[-2]}")
    assert_agree(con, trino, table, [2, 3, 4])
    con.execute(f"INSERT INTO {table} (id, p, x) SELECT range, 'many', range / 7 FROM range(10, 5000)")
    if fmt == "delta":
        con.execute(f"ALTER TABLE {table} SET TBLPROPERTIES ('delta.checkpointInterval' = '2')")
    for ids in ["10 AND 12", "13 AND 15", "16 AND 19"]:
        con.execute(f"DELETE FROM {table} WHERE id BETWEEN {ids}")
    assert_agree(con, trino, table, [2, 3, 4, *range(20, 5000)])
    assert trino.sql(f"SELECT id FROM {table} WHERE price < 0 AND day < DATE '1901-01-01'") == [(3,)]


def test_trino_reads_our_encodings_of_a_table_without_floats(con, trino, schema, fmt):
    table = f"{fmt}.{schema}.t"
    con.execute(f"CREATE TABLE {table} USING {fmt} AS SELECT range AS id, md5(id::VARCHAR) AS s FROM range(20000)")
    if fmt == "delta":
        trino.sql(f"CALL delta.system.register_table('{schema}', 't', '{location(trino, schema)}')")
    assert_same_rows(trino.sql(f"SELECT * FROM {table}"), con.sql(f"FROM {table}"))


@pytest.mark.parametrize("files", ["parquet", "orc"])
def test_trino_travels_in_time_and_lists_snapshots(con, trino, schema, files):
    table = create_in_lakebed(
        con, trino, schema, "iceberg", f"{BY_P} TBLPROPERTIES ('write.format.default' = '{files}')"
    )
    (first,) = versions(con, table)
    moment = datetime.now(UTC).strftime("%F %T.%f")[:-3]
    second = commit(con, f"DELETE FROM {table} WHERE id = 1", table)
    assert_agree(con, trino, f"{table} FOR VERSION AS OF {first}", [1, 2, 3, 4])
    assert_agree(con, trino, f"{table} FOR VERSION AS OF {second}", [2, 3, 4])
    assert_agree(
        con, trino, f"{table} FOR TIMESTAMP AS OF CAST('{moment} UTC' AS TIMESTAMP WITH TIME ZONE)", [1, 2, 3, 4]
    )
    snapshots = f'SELECT snapshot_id, parent_id, operation FROM iceberg.{schema}."t$snapshots"'
    assert_same_rows(trino.sql(snapshots), query(con, snapshots))


def test_trino_lists_our_delta_history_but_cannot_travel_in_it(con, trino, schema):
    table = create_in_lakebed(con, trino, schema, "delta")
    history = f'SELECT version, operation FROM delta.{schema}."t$history"'
    assert_same_rows(trino.sql(history), query(con, f"SELECT version, operation FROM (DESCRIBE HISTORY {table})"))
    with pytest.raises(TrinoError, match="does not support versioned tables"):
        trino.sql(f"SELECT * FROM {table} FOR VERSION AS OF 1")


def take_turns(con, trino, table):
    trino.sql(f"DELETE FROM {table} WHERE id = 1")
    assert_agree(con, trino, table, [2, 3, 4])
    con.execute(f"UPDATE {table} SET id = 5 WHERE id = 2")
    trino.sql(f"UPDATE {table} SET id = 6, x = 9 WHERE id = 3")
    assert_agree(con, trino, table, [4, 5, 6])
    assert_same_rows(con.sql(f"SELECT id FROM {table} VERSION AS OF {versions(con, table)[-2]}"), [(3,), (4,), (5,)])


def test_trino_changes_our_iceberg_table(con, trino, schema):
    take_turns(con, trino, create_in_lakebed(con, trino, schema, "iceberg", BY_P))


def test_trino_changes_our_delta_table_only_without_the_newer_features(con, trino, schema):
    table = create_in_lakebed(con, trino, schema, "delta")
    with pytest.raises(TrinoError, match="Unsupported writer features"):
        trino.sql(f"DELETE FROM {table} WHERE id = 1")
    trino.sql(f"CALL delta.system.unregister_table('{schema}', 't')")
    con.execute(f"DROP TABLE {table} PURGE")
    older = "TBLPROPERTIES ('delta.enableDeletionVectors' = 'false', 'delta.enableInCommitTimestamps' = 'false')"
    take_turns(con, trino, create_in_lakebed(con, trino, schema, "delta", f"{BY_P} {older}"))


@pytest.mark.parametrize("kind", ["delta", "PARQUET", "ORC"])
def test_we_read_and_change_trinos_table(con, trino, schema, kind):
    table = f"{'delta' if kind == 'delta' else 'iceberg'}.{schema}.t"
    options = f"partitioning = ARRAY['p'], format = '{kind}'"
    if kind == "delta":
        options = f"partitioned_by = ARRAY['p'], location = '{location(trino, schema)}', checkpoint_interval = 2"
    trino.sql(f"CREATE TABLE {table} ({COLUMNS.format(tags='ARRAY(VARCHAR)')}) WITH ({options})")
    trino.sql(f"INSERT INTO {table} VALUES {ROWS}")
    assert_agree(con, trino, table, [1, 2, 3, 4])
    take_turns(con, trino, table)
