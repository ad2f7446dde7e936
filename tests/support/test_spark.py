"""The engines that judge Lakebed's tables agree with each other."""

import pytest

from support.readers import read_with_peer
from support.rows import assert_same_rows
from support.spark import SparkError

ROW_DELETES = {"delta": "'delta.enableDeletionVectors' = 'true'", "iceberg": "'write.delete.mode' = 'merge-on-read'"}
VERSIONS = {"delta": "DESCRIBE HISTORY {}", "iceberg": "SELECT snapshot_id FROM {}.snapshots"}


def test_peers_read_each_version_that_spark_wrote(spark, fmt, warehouse):
    path = warehouse / "default" / "t"
    table = spark.table(fmt, path)
    query = "SELECT id, map('k', array(id)) AS nested FROM range(0, 3, 1, 1)"
    spark.sql(f"CREATE TABLE {table} USING {fmt} TBLPROPERTIES ({ROW_DELETES[fmt]}) AS {query}")
    [(first, *_)] = spark.rows(VERSIONS[fmt].format(table))
    spark.sql(f"DELETE FROM {table} WHERE id = 1")

    for read in (spark.read, read_with_peer):
        assert_same_rows(read(fmt, path), [(i, {"k": [i]}) for i in (0, 2)])
        assert_same_rows(read(fmt, path, first), [(i, {"k": [i]}) for i in (0, 1, 2)])


def test_a_failed_statement_raises_sparks_error(spark):
    with pytest.raises(SparkError, match="TABLE_OR_VIEW_NOT_FOUND"):
        spark.sql("SELECT * FROM missing")
