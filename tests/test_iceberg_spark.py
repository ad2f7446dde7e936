"""Lakebed and Spark take turns at one Iceberg table, and each reads every version as the other does."""

import random

import duckdb
import pyarrow as pa
import pytest

from support.iceberg import add_equality_deletes, read_metadata, snapshot_ids
from support.rows import assert_same_rows, rows_of

MERGE_ON_READ = ", ".join(f"'write.{kind}.mode' = 'merge-on-read'" for kind in ("delete", "update", "merge"))


class SharedTable:
    """Runs statements that both engines understand; `{t}` stands for the table."""

    def __init__(self, con, spark, path):
        self.con, self.spark, self.path = con, spark, path
        self.spark_name = spark.table("iceberg", path)

    def ours(self, *statements):
        for statement in statements:
            self.con.execute(statement.replace("{t}", "t"))

    def theirs(self, *statements):
        for statement in statements:
            self.spark.sql(statement.replace("{t}", self.spark_name))

    def agree(self, *queries):
        """Asks Spark once for all the queries, which must have the same columns. Returns the number of rows."""
        query = " UNION ALL ".join(f"SELECT {number} AS query, * FROM ({q})" for number, q in enumerate(queries))
        expected = self.spark.sql(query.replace("{t}", self.spark_name))
        assert_same_rows(self.con.sql(query.replace("{t}", "t")), expected)
        return len(expected)

    def agree_on_every_version(self, columns="*", where="true"):
        by_schema = {}
        for snapshot in read_metadata(self.path)["snapshots"]:
            query = f"SELECT {columns} FROM {{t}} VERSION AS OF {snapshot['snapshot-id']} WHERE {where}"
            by_schema.setdefault(snapshot["schema-id"], []).append(query)
        assert sum(self.agree(*queries) for queries in by_schema.values()) > 0


@pytest.fixture
def shared(con, spark, warehouse):
    return SharedTable(con, spark, warehouse / "default" / "t")


def random_statement(rng, step):
    low = rng.randrange(60)
    rows = f"SELECT id, id % 3, CAST(id * {step} AS STRING) FROM (SELECT x AS id FROM range({low}, {low + 20}) r(x))"
    return rng.choice(
        [
            f"INSERT INTO {{t}} {rows}",
            f"DELETE FROM {{t}} WHERE id % 11 = {low % 11}",
            f"UPDATE {{t}} SET s = 'step {step}', p = {low % 4} WHERE id % 13 = {low % 13}",
            f"""MERGE INTO {{t}} AS t USING (SELECT x FROM range({low}, {low + 4}) r(x)) AS s ON t.id = s.x
                WHEN MATCHED THEN UPDATE SET s = NULL
                WHEN NOT MATCHED THEN INSERT (id, p, s) VALUES (x, NULL, 'new')""",
        ]
    )


@pytest.mark.parametrize("version", [1, 2, 3])
def test_random_turns_with_schema_and_partition_changes(shared, version):
    rng = random.Random(version)
    modes = f", {MERGE_ON_READ}" if version > 1 else ""
    engines = [shared.ours, shared.theirs][:: 1 if version == 2 else -1]
    engines[0](
        f"""CREATE TABLE {{t}} (id BIGINT, p INT, s STRING) USING iceberg PARTITIONED BY (p)
            TBLPROPERTIES ('format-version' = '{version}', 'commit.manifest.min-count-to-merge' = '3'{modes})""",
        "INSERT INTO {t} SELECT x, x % 3, 'first' FROM range(60) r(x)",
    )
    alterations = {
        2: "ADD PARTITION FIELD bucket(2, id)",
        5: "ALTER COLUMN p TYPE BIGINT",
        6: "DROP PARTITION FIELD p",
        9: "ADD PARTITION FIELD truncate(1, s)",
    }
    for step in range(12):
        if step in alterations:
            engines[step % 2](f"ALTER TABLE {{t}} {alterations[step]}")
        engines[(step + 1) % 2](random_statement(rng, step))
    shared.agree_on_every_version()
    shared.agree(
        *(f"SELECT * FROM {{t}} WHERE {p}" for p in ("p = 1", "p IS NULL", "id = 30", "s LIKE 'st%'", "s IS NULL"))
    )


TRANSFORMED = {
    "i": ("INT", ["-11", "0", "2147483647"], ["{}", "bucket(5, {})", "truncate(10, {})"]),
    "l": ("BIGINT", ["-1", "34", "9007199254740993"], ["bucket(7, {})", "truncate(10, {})"]),
    "n": ("DECIMAL(20, 2)", ["-0.01", "14.20", "123456789012345678.90"], ["{}", "bucket(5, {})", "truncate(50, {})"]),
    "s": ("STRING", ["''", "'é/ü=%20 a long partition value'", "'😀😀😀'"], ["{}", "bucket(3, {})", "truncate(2, {})"]),
    "d": ("DATE", ["'1969-12-31'", "'1970-01-01'", "'2026-06-01'"], ["{}", "months({})", "bucket(3, {})"]),
    "y": ("DATE", ["'1850-06-01'", "'1969-01-01'", "'2026-12-31'"], ["years({})"]),
    "ts": (
        "TIMESTAMP_NTZ",
        ["'1969-12-31 23:59:59.999999'", "'1970-01-01'", "'2026-06-01 12:30:00'"],
        ["{}", "hours({})"],
    ),
    "tz": (
        "TIMESTAMP_LTZ",
        ["'1969-12-31 23:00:00'", "'1970-01-01'", "'2026-06-01 12:30:00'"],
        ["days({})", "bucket(3, {})"],
    ),
    "f": ("DOUBLE", ["'NaN'", "-1.5", "1e300"], ["{}"]),
    "flag": ("BOOLEAN", ["true", "false", "true"], ["{}"]),
}


def test_every_transform_gives_sparks_partitions(shared):
    columns = ", ".join(f"{name} {kind}" for name, (kind, _, _) in TRANSFORMED.items())
    fields = ", ".join(transform.format(name) for name, (_, _, all_) in TRANSFORMED.items() for transform in all_)
    literals = {
        name: [f"CAST({v} AS {kind})" for v in [*values, "NULL"]] for name, (kind, values, _) in TRANSFORMED.items()
    }
    insert = "INSERT INTO {t} VALUES " + ", ".join(
        f"({', '.join(row)})" for row in zip(*literals.values(), strict=True)
    )
    shared.ours(f"CREATE TABLE {{t}} ({columns}) USING iceberg PARTITIONED BY ({fields})", insert)
    shared.theirs(insert)
    # Equal rows fall into one partition, whoever wrote them.
    assert shared.spark.rows(f"SELECT file_count FROM {shared.spark_name}.partitions") == [(2,)] * 4
    assert shared.con.sql("SELECT file_count FROM t.partitions").fetchall() == [(2,)] * 4
    tests = [f"{name} {test} {values[row]}" for name, values in literals.items() for test, row in [("=", 1), ("<=", 0)]]
    assert shared.agree(*(f"SELECT * FROM {{t}} WHERE {test}" for test in tests)) >= 2 * len(tests)
    shared.ours("DELETE FROM {t} WHERE i = 0")
    assert shared.agree("SELECT * FROM {t}") == 6


def test_schema_changes_of_each_engine_at_every_depth(shared):
    shared.theirs(
        "CREATE TABLE {t} (id INT, s STRUCT<a: INT, b: FLOAT>, l ARRAY<INT>, m MAP<STRING, DECIMAL(5, 1)>) "
        "USING iceberg",
        "INSERT INTO {t} VALUES (1, named_struct('a', 1, 'b', 0.5), array(1, NULL), map('k', 1.5)), "
        "(2, NULL, NULL, NULL)",
    )
    shared.ours(
        "ALTER TABLE {t} RENAME COLUMN s.a TO renamed",
        "ALTER TABLE {t} ALTER COLUMN s.b TYPE DOUBLE",
        "ALTER TABLE {t} ADD COLUMN s.a STRING",
        "INSERT INTO {t} VALUES (3, {'renamed': 3, 'b': 0.1, 'a': 'new'}, [], MAP {'z': NULL})",
    )
    shared.theirs("ALTER TABLE {t} DROP COLUMN l", "ALTER TABLE {t} ALTER COLUMN id TYPE BIGINT")
    shared.ours("ALTER TABLE {t} ADD COLUMN l STRING", "UPDATE {t} SET l = 'again' WHERE id = 1")
    shared.agree_on_every_version()
    assert shared.agree(*(f"SELECT * FROM {{t}} WHERE {p}" for p in ("s.renamed = 1", "s.b < 0.2", "id = 2"))) == 3


@pytest.mark.parametrize("mode", ["merge-on-read", "copy-on-write"])
def test_rows_keep_their_ids_through_both_engines_writes(shared, mode):
    properties = f"'format-version' = '3', 'write.update.mode' = '{mode}', 'commit.manifest.min-count-to-merge' = '2'"
    shared.ours(
        f"CREATE TABLE {{t}} USING iceberg TBLPROPERTIES ({properties}) AS SELECT x AS id, 0 AS n FROM range(9) r(x)"
    )
    shared.theirs("INSERT INTO {t} VALUES (9, 0)")
    shared.ours("INSERT INTO {t} VALUES (10, 0)")

    def lineage():
        rows = shared.spark.rows(
            f"SELECT id, _row_id, _last_updated_sequence_number FROM {shared.spark_name} ORDER BY id"
        )
        return [row[1] for row in rows], [row[2] for row in rows]

    row_ids, _ = lineage()
    assert len(set(row_ids) - {None}) == 11
    shared.ours("UPDATE {t} SET n = 1 WHERE id IN (1, 9)")
    shared.theirs("UPDATE {t} SET n = 2 WHERE id = 2")
    shared.ours("UPDATE {t} SET n = 3 WHERE id IN (2, 3)")
    assert lineage() == (row_ids, [1, 4, 6, 6, 1, 1, 1, 1, 1, 4, 3])


def test_defaults_of_version_three(shared):
    shared.ours(
        "CREATE TABLE {t} USING iceberg TBLPROPERTIES ('format-version' = '3') AS SELECT 1 AS id",
        "ALTER TABLE {t} ADD COLUMN n DECIMAL(9, 2) DEFAULT 1.5",
        "ALTER TABLE {t} ADD COLUMN ts TIMESTAMPTZ DEFAULT '2026-06-01 12:00:00.25+02'",
        "ALTER TABLE {t} ADD COLUMN s STRING DEFAULT 'it''s'",
        "INSERT INTO {t} (id, s) VALUES (2, NULL)",
    )
    assert shared.agree("SELECT * FROM {t} WHERE n = 1.5") == 2


def test_branches_tags_and_rollbacks(shared):
    shared.ours("CREATE TABLE {t} (id INT) USING iceberg", "ALTER TABLE {t} CREATE BRANCH early")
    shared.ours("INSERT INTO {t} VALUES (1)", "ALTER TABLE {t} CREATE TAG one", "ALTER TABLE {t} CREATE BRANCH ours")
    shared.theirs("ALTER TABLE {t} CREATE BRANCH theirs", "INSERT INTO {t}.branch_ours VALUES (2)")
    shared.ours("INSERT INTO {t}.branch_theirs VALUES (3)", "DELETE FROM {t}.branch_ours WHERE id = 1")
    shared.ours("CALL lake.system.fast_forward('default.t', 'main', 'theirs')", "ALTER TABLE {t} ADD COLUMN s STRING")
    assert (
        shared.agree(*(f"SELECT * FROM {{t}} VERSION AS OF '{ref}'" for ref in ("main", "ours", "theirs", "early")))
        == 5
    )
    assert shared.agree("SELECT * FROM {t} VERSION AS OF 'one'") == 1
    shared.ours(f"CALL lake.system.rollback_to_snapshot('default.t', {snapshot_ids(shared.path)[1]})")
    assert shared.agree("SELECT * FROM {t}") == 1
    for name in ("refs", "history", "snapshots", "metadata_log_entries"):
        shared.agree(f"SELECT * FROM {{t}}.{name}")


def test_metadata_tables_of_files(shared):
    shared.theirs(
        f"""CREATE TABLE {{t}} (id BIGINT, day DATE) USING iceberg PARTITIONED BY (months(day))
            TBLPROPERTIES ({MERGE_ON_READ})""",
        "INSERT INTO {t} SELECT x, date_add(DATE '2026-01-25', CAST(x AS INT)) FROM range(20) r(x)",
    )
    shared.ours("DELETE FROM {t} WHERE id = 1", "ALTER TABLE {t} ADD PARTITION FIELD bucket(2, id)")
    shared.ours("INSERT INTO {t} VALUES (50, NULL)")
    for name in ("manifests", "partitions", "files"):
        ours = shared.con.sql(f"FROM t.{name}")
        assert_same_rows(ours, shared.spark.sql(f"SELECT {', '.join(ours.columns)} FROM {shared.spark_name}.{name}"))


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_restored_table_survives_javas_expiry(shared, version):
    shared.ours(
        f"CREATE TABLE {{t}} USING iceberg TBLPROPERTIES ('format-version' = '{version}') AS FROM range(10) r(id)",
        "DELETE FROM {t} WHERE id = 1",
    )
    target = snapshot_ids(shared.path)[-1]
    shared.theirs("ALTER TABLE {t} ADD COLUMN p INT", "ALTER TABLE {t} ADD PARTITION FIELD p")
    shared.theirs("ALTER TABLE {t} WRITE ORDERED BY p", "INSERT OVERWRITE {t} VALUES (100, 1)")
    shared.ours(f"RESTORE TABLE {{t}} TO VERSION AS OF {target}")
    shared.theirs("INSERT INTO {t} VALUES (10)")
    shared.spark.expire_with_java(shared.path)
    assert shared.agree("SELECT * FROM {t}") == 10


@pytest.mark.parametrize("version", [1, 2])
def test_spark_goes_on_after_partition_columns_are_dropped_and_their_names_reused(shared, version):
    shared.ours(
        f"""CREATE TABLE {{t}} USING iceberg PARTITIONED BY (p) TBLPROPERTIES ('format-version' = '{version}')
            AS SELECT 1 AS id, 2 AS p"""
    )
    replace = "CREATE OR REPLACE TABLE {t} USING iceberg PARTITIONED BY (p) AS SELECT 2 AS id, 'text' AS p"
    if version == 1:
        shared.ours("ALTER TABLE {t} DROP PARTITION FIELD p")
        for statement in (replace, "ALTER TABLE {t} DROP COLUMN p"):
            with pytest.raises(duckdb.Error, match=r'"p" must stay.*format-version'):
                shared.ours(statement)
        shared.ours("ALTER TABLE {t} SET TBLPROPERTIES ('format-version' = 2)")
    shared.ours(replace)
    shared.theirs("INSERT INTO {t} VALUES (3, 'more')")
    assert shared.agree("SELECT * FROM {t}") == 2
    shared.ours("ALTER TABLE {t} DROP PARTITION FIELD p", "ALTER TABLE {t} DROP COLUMN p")
    shared.ours("ALTER TABLE {t} ADD COLUMN p DATE", "INSERT INTO {t} VALUES (4, '2026-01-01')")
    assert shared.agree("SELECT * FROM {t}") == 3
    shared.agree_on_every_version()


def test_equality_deletes_under_both_engines_writes(shared):
    shared.ours(
        "CREATE TABLE {t} USING iceberg AS SELECT x AS id, if(x % 5 = 0, NULL, 's' || x % 3) AS s FROM range(30) r(x)"
    )
    add_equality_deletes(shared.path, pa.table({"s": ["s1", None]}), {"s": 2})
    shared.ours("UPDATE {t} SET s = 's1' WHERE id = 2", "INSERT INTO {t} VALUES (100, NULL)")
    add_equality_deletes(shared.path, pa.table({"id": [2, 3]}), {"id": 1})
    shared.theirs("DELETE FROM {t} WHERE id = 6")
    shared.ours("DELETE FROM {t} WHERE id = 8")
    shared.agree_on_every_version()


def test_sparks_commits_appear_under_deltas_names(shared):
    shared.theirs(
        f"CREATE TABLE {{t}} USING iceberg TBLPROPERTIES ({MERGE_ON_READ}) AS SELECT id FROM range(0, 10, 1, 1)",
        "DELETE FROM {t} WHERE id IN (1, 2)",
        "DELETE FROM {t} WHERE id = 3",
        "UPDATE {t} SET id = 40 WHERE id = 4",
    )
    catalog = shared.spark_name.split(".")[0]
    shared.theirs(f"CALL {catalog}.system.rewrite_data_files('default.t', options => map('rewrite-all', 'true'))")
    history = shared.con.sql("SELECT operation, numOutputRows FROM (DESCRIBE HISTORY t)")
    assert rows_of(history) == [("OPTIMIZE", None), ("MERGE", None), ("DELETE", 1), ("DELETE", 2), ("WRITE", 10)]
    shared.agree_on_every_version()
