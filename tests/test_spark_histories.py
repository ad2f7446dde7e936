"""Spark makes a random history, alone or in turns with Lakebed, and the two read the same at every version."""

import re

from support.random_tables import History
from support.rows import assert_same_rows
from support.scans import assert_reads_as
from support.seeds import seeds


def check_every_version(con, spark, path, history, take_turns):
    versions = {}
    for statement in history.statements():
        print(statement)
        con.execute(statement) if history.ours else spark.sql(statement)
        rows = spark.read(history.fmt, path)
        assert_reads_as(con, "t", rows)
        # On Iceberg a change of schema makes no version, and an older version keeps its own schema.
        for (version,) in con.sql("SELECT version FROM (DESCRIBE HISTORY t LIMIT 1)").fetchall():
            versions.setdefault(version, rows)
        history.ours = take_turns and not history.ours
    assert len(versions) > 1
    for version, rows in versions.items():
        assert_reads_as(con, f"t VERSION AS OF {version}", rows)


@seeds(0, 6)
def test_every_version_reads_as_in_spark(con, spark, fmt, warehouse, seed):
    path = warehouse / "default" / "t"
    con.execute("SET TimeZone = 'America/St_Johns'")
    check_every_version(con, spark, path, History(spark, fmt, path, seed), take_turns=False)


@seeds(1, 5)
def test_the_engines_take_turns(con, spark, fmt, warehouse, seed):
    path = warehouse / "default" / "t"
    history = History(spark, fmt, path, f"turns {seed}")
    history.ours = seed % 2 == 1
    check_every_version(con, spark, path, history, take_turns=True)
    filtered = " UNION ALL ".join(
        f"SELECT {number}, id FROM {{t}} WHERE {condition}" for number, condition in enumerate(history.equalities(8))
    )
    print(filtered)
    # To Spark 0.0 equals -0.0, but the filters that it pushes into a scan tell them apart, and so lose rows.
    for_spark = re.sub(r"(\w+) = CAST\((0|'-0.0') AS (FLOAT|DOUBLE)\)", r"abs(\1) = 0", filtered)
    assert_same_rows(con.sql(filtered.format(t="t")), spark.sql(for_spark.format(t=history.spark_name)))
