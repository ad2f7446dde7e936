"""One Spark for Delta and Iceberg, serving the client in spark.py on a Unix socket that only its owner can open.

Spark is slow to start and to warm up. As a process of its own it can outlive a test run.
"""

import argparse
import os
import signal
import sys
import tempfile
import threading
from multiprocessing.connection import Listener

import pyarrow as pa
from pyspark.sql import SparkSession, functions


def hadoop_catalog(name, warehouse):
    # With its cache on, the catalog would not see other writers' commits.
    options = {"": "org.apache.iceberg.spark.SparkCatalog", ".type": "hadoop", ".cache-enabled": "false"}
    return {f"spark.sql.catalog.{name}{key}": value for key, value in {**options, ".warehouse": warehouse}.items()}


def start_spark(scratch):
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", AWS_EC2_METADATA_DISABLED="true", PYSPARK_PYTHON=sys.executable)
    settings = {
        "spark.master": "local[2]",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "3g",
        "spark.driver.extraClassPath": os.environ["LAKEBED_SPARK_JARS"] + "/*",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=512m "
        "-XX:+UseSerialGC -Duser.timezone=UTC",
        "spark.local.dir": scratch,
        "spark.log.level": "ERROR",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.ui.retainedExecutions": "1",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.warehouse.dir": f"{scratch}/warehouse",
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension,"
        "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.databricks.delta.snapshotPartitions": "1",
        "spark.databricks.delta.vacuum.enforceTimeTravelWithinDeletedFileRetentionDuration": "false",
        # Reads by path go through this catalog, which would otherwise look for a Hive metastore.
        **hadoop_catalog("default_iceberg", f"{scratch}/iceberg"),
    }
    return SparkSession.builder.config(map=settings).getOrCreate()


class Session:
    """The requests that a client can make."""

    def __init__(self, spark):
        self._spark = spark.newSession()
        spark._jvm.SparkSession.setActiveSession(self._spark._jsparkSession)

    def sql(self, statement):
        self._forget_delta_logs()
        result = self._spark.sql(statement)
        # PySpark cannot turn the metrics of Delta's OPTIMIZE into Arrow.
        return result.toArrow() if result.columns and not statement.startswith("OPTIMIZE") else pa.table({})

    def read(self, fmt, path, options):
        self._forget_delta_logs()
        return self._spark.read.format(fmt).options(**options).load(path).toArrow()

    def run_script(self, source, name, arguments):
        self._forget_delta_logs()
        script = {}
        exec(source, script)
        frames = script[name](self._spark, functions, *arguments)
        return [(frame.columns, [tuple(row) for row in frame.collect()]) for frame in frames]

    def add_catalog(self, name, warehouse):
        for key, value in hadoop_catalog(name, warehouse).items():
            self._spark.conf.set(key, value)

    def expire_with_java(self, path, older_than):
        tables = self._spark._jvm.org.apache.iceberg.hadoop.HadoopTables(self._spark._jsc.hadoopConfiguration())
        tables.load(path).expireSnapshots().expireOlderThan(older_than).commit()

    def _forget_delta_logs(self):
        """An answer must come from the files as they are now, checkpoints included."""
        self._spark._jvm.org.apache.spark.sql.delta.DeltaLog.clearCache()


def serve(spark, connection):
    session = Session(spark)
    with connection:
        try:
            while True:
                method, *arguments = connection.recv()
                try:
                    reply = getattr(session, method)(*arguments), None
                except Exception as error:
                    reply = None, f"{type(error).__name__}: {error}"
                connection.send(reply)
        except (EOFError, ConnectionError):
            return


def stop_when_stdin_closes():
    sys.stdin.read()
    os.kill(os.getpid(), signal.SIGTERM)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("socket")
    parser.add_argument("--until-stdin-closes", action="store_true", help="end with the process that holds the pipe")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="lakebed-spark-", ignore_cleanup_errors=True) as scratch:
        spark = start_spark(scratch)
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, lambda *_: sys.exit())
        if arguments.until_stdin_closes:
            threading.Thread(target=stop_when_stdin_closes, daemon=True).start()
        os.umask(0o077)
        with Listener(arguments.socket, backlog=16) as listener:
            print(f"Spark is listening (process {os.getpid()}). LAKEBED_SPARK_SOCKET={arguments.socket}", flush=True)
            while True:
                threading.Thread(target=serve, args=(spark, listener.accept()), daemon=True).start()


if __name__ == "__main__":
    main()
