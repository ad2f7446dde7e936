"""Spark, and Sail, which speaks Spark's protocol from a server inside the worker."""

import functools
import os
import zlib
from datetime import date
from typing import Any

from pyspark.sql import SparkSession

from bench.engines.base import Rows, SqlWriter


class SparkLike(SqlWriter):
    spark: Any

    def sql(self, statement: str) -> Rows:
        return [tuple(row) for row in self.spark.sql(statement).collect()]

    def parquet(self, path: str) -> str:
        self.spark.read.parquet(path).createOrReplaceTempView("source")
        return "source"


class Sail(SparkLike):
    def __init__(self, fmt: str, folder: str) -> None:
        from pysail.spark import SparkConnectServer

        super().__init__(fmt, folder)
        self.server = SparkConnectServer(ip="127.0.0.1")
        self.server.start()
        self.spark = SparkSession.builder.remote("sc://{}:{}".format(*self.server.listening_address)).getOrCreate()
        self.sql("SELECT 1")
        self.address = self.path if "://" in self.path else f"file://{self.path}"

    def table(self) -> str:
        self.sql(f"CREATE TABLE IF NOT EXISTS t USING {self.fmt} LOCATION '{self.address}'")
        return "t"

    def look_up(self, key: int, **options: str) -> Rows:
        rows = self.spark.read.format(self.fmt).options(**options).load(self.address).where(f"id = {key}").collect()
        return [(row.id, row.note) for row in rows]

    def travel(self, time: str, key: int) -> Rows:
        return self.look_up(key, timestampAsOf=time)

    def load(self, source: str, partitioned: bool = False) -> None:
        writer = self.spark.read.parquet(source).write.format(self.fmt)
        (writer.partitionBy("day") if partitioned else writer).save(self.address)

    def append(self, source: str) -> None:
        self.spark.read.parquet(source).write.format(self.fmt).mode("append").save(self.address)

    def append_row(self, key: int) -> None:
        columns = "id long, customer_id long, status string, amount double, day date, note string"
        row = self.spark.createDataFrame([(key, 1, "new", 1.5, date(2026, 1, 1), "one row")], columns)
        row.write.format(self.fmt).mode("append").save(self.address)


@functools.cache
def warm_spark() -> Any:
    settings = {
        "spark.master": "local[*]",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "6g",
        "spark.driver.extraClassPath": os.environ["LAKEBED_SPARK_JARS"] + "/*",
        "spark.log.level": "ERROR",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": str(os.cpu_count()),
        "spark.sql.warehouse.dir": os.environ["LAKEBED_BENCH_SCRATCH"] + "/spark",
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension,"
        "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.databricks.delta.snapshotPartitions": str(os.cpu_count()),
    }
    return SparkSession.builder.config(map=dict(settings)).getOrCreate()


class Spark(SparkLike):
    def __init__(self, fmt: str, folder: str) -> None:
        super().__init__(fmt, folder)
        self.spark = warm_spark()
        self.spark._jvm.org.apache.spark.sql.delta.DeltaLog.clearCache()
        self.catalog = f"c{zlib.crc32(folder.encode())}"
        options = {"": "org.apache.iceberg.spark.SparkCatalog", ".type": "hadoop", ".cache-enabled": "false"}
        for key, value in {**options, ".warehouse": folder}.items():
            self.spark.conf.set(f"spark.sql.catalog.{self.catalog}{key}", value)

    def table(self) -> str:
        return f"delta.`{self.path}`" if self.fmt == "delta" else f"{self.catalog}.db.t"

    def load(self, source: str, partitioned: bool = False) -> None:
        modes = ", ".join(f"'write.{kind}.mode' = 'merge-on-read'" for kind in ("delete", "update", "merge"))
        properties = "'delta.enableDeletionVectors' = 'true'" if self.fmt == "delta" else modes
        layout = "PARTITIONED BY (day)" if partitioned else ""
        definition = f"{self.table()} USING {self.fmt} {layout} TBLPROPERTIES ({properties})"
        self.sql(f"CREATE TABLE {definition} AS SELECT * FROM {self.parquet(source)}")

    def vacuum(self) -> None:
        self.sql(f"CALL {self.catalog}.system.expire_snapshots('db.t', TIMESTAMP '2999-01-01 00:00:00', 1)")
