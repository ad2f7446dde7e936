"""Lakebed and Spark take turns at one Delta table, and each reads every version as the other does."""

import json

import pytest

from support.delta_log import DeltaLog
from support.readers import read_with_deltalake
from support.rows import assert_same_rows
from support.spark import SparkError


def variants(name, first, *others):
    """Spark spends about a second on each statement, so only the first runs without --all."""
    return pytest.mark.parametrize(name, [first, *(pytest.param(other, marks=pytest.mark.slow) for other in others)])


class Turns:
    """One table under both engines. In a statement, `{t}` stands for it."""

    def __init__(self, con, spark, root):
        self.con, self.spark, self.log = con, spark, DeltaLog(root)

    def ours(self, *statements):
        for statement in statements:
            self.con.execute(statement.replace("{t}", self.log.name))

    def theirs(self, *statements):
        for statement in statements:
            self.spark.sql(statement.replace("{t}", self.log.name))

    def agree(self, query):
        query = query.replace("{t}", self.log.name)
        rows = self.spark.sql(query)
        assert_same_rows(self.con.sql(query), rows)
        return rows

    def agree_on_every_version(self, condition):
        """`condition` must hold for some rows and not for others, and be one that statistics can decide."""
        for version in self.log.versions():
            source = f"{{t}} VERSION AS OF {version}"
            self.agree(f"SELECT *, 0 FROM {source} UNION ALL SELECT *, 1 FROM {source} WHERE {condition}")
        assert (
            0 < len(self.agree(f"SELECT * FROM {{t}} WHERE {condition}")) < len(self.con.sql(f"FROM {self.log.name}"))
        )


@pytest.fixture
def table(con, spark, tmp_path):
    return Turns(con, spark, tmp_path / "table")


def numbers(first, end, columns="id, id % 2 AS p, 'v' || id AS v"):
    values = ", ".join(f"({number})" for number in range(first, end))
    return f"SELECT {columns} FROM (VALUES {values}) AS numbers(id)"


def create(properties, layout="PARTITIONED BY (p)"):
    return f"CREATE TABLE {{t}} USING delta {layout} TBLPROPERTIES ({properties}) AS {numbers(0, 20)}"


MERGE = f"""MERGE INTO {{t}} AS t USING ({numbers(18, 22)}) AS s ON t.id = s.id
            WHEN MATCHED THEN UPDATE SET v = 'merged' WHEN NOT MATCHED THEN INSERT *"""


def test_deletion_vectors_and_restore(table):
    table.ours(create("'a' = 'b'"), "DELETE FROM {t} WHERE id IN (1, 2)")
    table.theirs("DELETE FROM {t} WHERE id IN (3, 4)")
    table.ours(MERGE, "RESTORE TABLE {t} TO VERSION AS OF 2")
    table.theirs("RESTORE TABLE {t} TO VERSION AS OF 3")
    table.ours("UPDATE {t} SET v = 'updated' WHERE id = 5")
    table.agree_on_every_version("id > 17 AND p = 1")
    assert_same_rows(read_with_deltalake(table.log.root), table.con.sql(f"FROM {table.log.name}"))
    history = f"DESCRIBE HISTORY {table.log.name}"
    theirs = table.spark.sql(history).select(["version", "timestamp", "operation"])
    assert_same_rows(table.con.sql(f"SELECT version, timestamp, operation FROM ({history})"), theirs)


@variants("vectors", "true", "false")
def test_change_feed(table, vectors):
    table.theirs(create(f"'delta.enableChangeDataFeed' = 'true', 'delta.enableDeletionVectors' = '{vectors}'"))
    table.ours("DELETE FROM {t} WHERE id = 1", "UPDATE {t} SET p = 7 WHERE id = 2", MERGE)
    table.theirs("UPDATE {t} SET v = 'spark' WHERE id = 4")
    table.ours("DELETE FROM {t} WHERE p = 7", "RESTORE TABLE {t} TO VERSION AS OF 1")
    changes = table.agree("SELECT id, p, v, _change_type, _commit_version FROM table_changes('{t}', 1)").to_pylist()
    assert {(row["p"], row["_change_type"]) for row in changes if row["_commit_version"] == 2} == {
        (0, "update_preimage"),
        (7, "update_postimage"),
    }


@variants("mode", "none", "name", "id")
def test_column_mapping(table, mode):
    properties = "'a' = 'b'" if mode == "none" else f"'delta.columnMapping.mode' = '{mode}'"
    nested = "{x: id, y: [{z: id}]} AS s, MAP {id: {z: id}} AS m"
    rows = numbers(0, 9, f"id, id % 2 AS p, id AS v, {nested}")
    table.ours(f"CREATE TABLE {{t}} PARTITIONED BY (p) TBLPROPERTIES ({properties}) AS {rows}")
    table.ours("ALTER TABLE {t} RENAME COLUMN p TO q", "ALTER TABLE {t} DROP COLUMN v")
    table.theirs("ALTER TABLE {t} ADD COLUMN v STRING", "ALTER TABLE {t} RENAME COLUMN s.x TO w")
    table.theirs("UPDATE {t} SET v = 'spark' WHERE id = 1")
    table.ours("UPDATE {t} SET v = 'ours' WHERE id = 2", "RESTORE TABLE {t} TO VERSION AS OF 0")
    table.agree_on_every_version("id < 3")


@variants("more", "'delta.enableDeletionVectors' = 'true'", "'delta.columnMapping.mode' = 'id'")
def test_row_tracking(table, more):
    table.theirs(create(f"'delta.enableRowTracking' = 'true', {more}"))
    theirs = f"SELECT id, _metadata.row_id, _metadata.row_commit_version FROM {table.log.name}"
    first_ids = {row[0]: row[1] for row in table.spark.rows(theirs)}
    table.ours("UPDATE {t} SET v = 'ours' WHERE id = 1", MERGE)
    table.theirs("UPDATE {t} SET v = 'spark' WHERE id IN (1, 2)")
    table.ours("DELETE FROM {t} WHERE id = 3", f"INSERT INTO {{t}} {numbers(30, 32)}")
    rows = table.spark.rows(theirs)
    assert_same_rows(table.con.sql(f"SELECT id, _row_id, _last_updated_sequence_number FROM {table.log.name}"), rows)
    assert all(first_ids.get(number, row_id) == row_id for number, row_id, _ in rows)
    assert len({row_id for _, row_id, _ in rows}) == len(rows) == 23
    assert {number: version for number, _, version in rows if version} == {
        1: 3,
        2: 3,
        18: 2,
        19: 2,
        20: 2,
        21: 2,
        30: 5,
        31: 5,
    }


def test_type_widening(table):
    columns = "id, 1.1::FLOAT AS f, 1.5::DECIMAL(4, 1) AS n, DATE '2020-01-01' AS d, [id] AS l, id::SMALLINT AS p"
    table.ours(f"CREATE TABLE {{t}} PARTITIONED BY (p) AS {numbers(0, 2, columns)}")
    widenings = ["f TYPE DOUBLE", "n TYPE DECIMAL(22, 3)", "d TYPE TIMESTAMP", "l TYPE BIGINT[]", "p TYPE INT"]
    table.ours("BEGIN", *(f"ALTER TABLE {{t}} ALTER COLUMN {widening}" for widening in widenings), "COMMIT")
    table.theirs("ALTER TABLE {t} ALTER COLUMN id TYPE BIGINT")
    table.theirs("INSERT INTO {t} VALUES (5000000000, 0.1, 0.125, '2021-01-01 01:02:03', array(5000000000), 70000)")
    table.ours("UPDATE {t} SET id = id + 6000000000 WHERE p = 1")
    table.agree_on_every_version("id > 0")


@variants("policy", "v2", "classic")
def test_each_engine_continues_from_the_others_checkpoint(table, connect, policy):
    table.ours(create(f"'delta.checkpointInterval' = '2', 'delta.checkpointPolicy' = '{policy}'"))
    table.ours("DELETE FROM {t} WHERE id = 1")
    for step, engine in enumerate([table.theirs, table.ours, table.theirs]):
        engine(f"DELETE FROM {{t}} WHERE id = {step + 2}")
        version = table.log.versions()[-1]
        assert json.loads((table.log.folder / "_last_checkpoint").read_text())["version"] == version
        table.log.delete_before(version)
        table.con = connect()
        table.ours(f"INSERT INTO {{t}} {numbers(30 + step, 31 + step)}")
        table.agree_on_every_version("id > 17 AND p = 1")
    assert len(table.agree("SELECT * FROM {t}")) == 19


def test_spark_reads_through_our_compaction_file(table):
    table.ours(create("'delta.checkpointInterval' = '1000'"), "DELETE FROM {t} WHERE id = 1", MERGE)
    table.ours("ALTER TABLE {t} ADD COLUMN extra INT", "DELETE FROM {t} WHERE id = 3")
    while table.log.versions()[-1] < 99:
        table.log.commit({"commitInfo": {"inCommitTimestamp": 2**42 + len(table.log.versions())}})
    table.ours("DELETE FROM {t} WHERE id = 5", "DELETE FROM {t} WHERE id = 7")
    expected = table.con.sql(f"FROM {table.log.name}").fetchall()
    assert len(expected) == 18
    # Whoever replays this commit instead of the compaction file misses its rows.
    table.log.path(2).write_text(table.log.path(2).read_text().splitlines()[0])
    assert_same_rows(table.agree("SELECT * FROM {t}"), expected)


def test_clustering_and_its_domain_survive_our_commits(table):
    table.theirs(create("'delta.checkpointInterval' = '2', 'delta.dataSkippingNumIndexedCols' = '3'", "CLUSTER BY (v)"))
    table.ours("ALTER TABLE {t} SET TBLPROPERTIES ('delta.dataSkippingNumIndexedCols' = '1')")
    table.ours(f"INSERT INTO {{t}} {numbers(20, 22)}")
    assert json.loads(table.log.actions("add")[0]["stats"])["minValues"] == {"id": 20, "v": "v20"}
    table.log.delete_before(2)
    detail = f"DESCRIBE DETAIL {table.log.name}"
    assert table.spark.sql(detail)["clusteringColumns"].to_pylist() == [["v"]]
    assert table.con.sql(f"SELECT clusteringColumns FROM ({detail})").fetchall() == [(["v"],)]
    table.agree_on_every_version("v = 'v20'")


def test_spark_obeys_the_rules_that_we_stored(table):
    table.ours("""CREATE TABLE {t} (n BIGINT GENERATED ALWAYS AS IDENTITY, a INT NOT NULL, b INT DEFAULT 7,
                  g INT GENERATED ALWAYS AS (a + 1), "odd name (1)" STRING, CONSTRAINT positive CHECK (a > 0))""")
    table.ours("INSERT INTO {t} (a) VALUES (1)")
    # Spark reads such a name in any table, but writes it only through column mapping.
    table.agree("SELECT * FROM {t}")
    table.ours("ALTER TABLE {t} SET TBLPROPERTIES ('delta.columnMapping.mode' = 'name')")
    table.theirs("INSERT INTO {t} (a) VALUES (2)")
    table.ours("INSERT INTO {t} (a) VALUES (3)")
    with pytest.raises(SparkError, match="positive"):
        table.theirs("INSERT INTO {t} (a) VALUES (0)")
    assert_same_rows(table.agree("SELECT a, b, g FROM {t}"), [(1, 7, 2), (2, 7, 3), (3, 7, 4)])
    assert len(table.agree("SELECT DISTINCT n FROM {t}")) == 3


PARTITION_VALUES = {
    "s STRING": ["'twenty characters ok'", "'a b:c/d%e+f=g''é😀#?'"],
    "d DATE": ["DATE '0001-01-01'", "DATE '2024-02-29'"],
    "z TIMESTAMP_LTZ": ["TIMESTAMP '1969-12-31 23:59:59.000001'", "TIMESTAMP '2024-02-29 01:02:03'"],
    "n TIMESTAMP_NTZ": ["CAST('2024-02-29 01:02:03.12' AS TIMESTAMP_NTZ)", "CAST('1900-01-01' AS TIMESTAMP_NTZ)"],
    "x DECIMAL(20, 20)": ["0.00000000000000000001", "-0.5"],
    "f DOUBLE": ["CAST('NaN' AS DOUBLE)", "1e-7"],
    "b BOOLEAN": ["true", "false"],
    "y BINARY": ["CAST('ab' AS BINARY)", "CAST('c d' AS BINARY)"],
}


def test_partition_values_of_every_type(table):
    names = [definition.split()[0] for definition in PARTITION_VALUES]
    table.ours(f"CREATE TABLE {{t}} (id INT, {', '.join(PARTITION_VALUES)}) PARTITIONED BY ({', '.join(names)})")
    rows = [[values[row] for values in PARTITION_VALUES.values()] for row in range(2)] + [["NULL"] * len(names)]
    values = ", ".join(f"({number}, {', '.join(row)})" for number in range(4) for row in rows)
    table.ours(f"INSERT INTO {{t}} VALUES {values}")
    table.theirs("DELETE FROM {t} WHERE id = 0")
    table.ours("DELETE FROM {t} WHERE id = 1")
    assert len(table.agree("SELECT * FROM {t}")) == 6
    for row in rows[:2]:
        condition = " AND ".join(f"{name} = {value}" for name, value in zip(names, row, strict=True))
        assert len(table.agree(f"SELECT * FROM {{t}} WHERE {condition}")) == 2


def test_variant(table):
    table.ours("CREATE TABLE {t} AS SELECT 1 AS id, {a: 1, b: 'x'}::VARIANT AS v")
    table.theirs("""INSERT INTO {t} SELECT 2, parse_json('{"a": 2, "b": "y"}')""")
    theirs = table.spark.sql(
        f"SELECT id, variant_get(v, '$.a', 'int'), variant_get(v, '$.b', 'string') FROM {table.log.name}"
    )
    assert_same_rows(theirs, [(1, 1, "x"), (2, 2, "y")])
    assert_same_rows(table.con.sql(f"SELECT id, v.a::INT, v.b::STRING FROM {table.log.name}"), theirs)


def test_a_void_column_is_never_stored(table):
    table.theirs("CREATE TABLE {t} USING delta AS SELECT 1 AS id, NULL AS nothing")
    table.ours("INSERT INTO {t} (id) VALUES (2)", "ALTER TABLE {t} ADD COLUMN extra INT", "UPDATE {t} SET extra = id")
    assert_same_rows(table.agree("SELECT id, extra FROM {t}"), [(1, 1), (2, 2)])
    assert_same_rows(table.con.sql(f"SELECT nothing::INT FROM {table.log.name}"), [(None,), (None,)])
