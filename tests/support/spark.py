"""A client for the Spark in spark_server.py. As a program, it runs SQL there and prints the results."""

import argparse
import inspect
import subprocess
import sys
import time
import zlib
from contextlib import contextmanager
from multiprocessing.connection import Client
from pathlib import Path

from support.rows import rows_of

START_SECONDS = 300


class SparkError(Exception):
    """Spark refused or failed a request. The message is Spark's own."""


class Spark:
    """One Spark session. What it SETs stays private to it. Every result is an Arrow table."""

    def __init__(self, socket):
        self._connection = Client(str(socket))

    def close(self):
        self._connection.close()

    def sql(self, statement):
        return self._request("sql", statement)

    def rows(self, statement):
        """The statement's result as a list of tuples."""
        return rows_of(self.sql(statement))

    def read(self, fmt, path, version=None, **options):
        """The table at `path`, through DataFrameReader. `version` is a Delta version or an Iceberg snapshot id."""
        if version is not None:
            options["versionAsOf"] = version
        return self._request("read", fmt, str(path), options)

    def run_script(self, script, *arguments):
        """Runs the generator `script(spark, functions, *arguments)`, which may use no global name, in Spark's process.
        Returns the columns and rows of each data frame that it yields."""
        return self._request("run_script", inspect.getsource(script), script.__name__, arguments)

    def table(self, fmt, path):
        """The name by which Spark's SQL creates, reads and writes the table in the folder `path`."""
        path = Path(path).absolute()
        if fmt == "delta":
            return f"delta.`{path}`"
        return f"{self.catalog(path.parent.parent)}.`{path.parent.name}`.`{path.name}`"

    def catalog(self, warehouse, name=None):
        """Adds an Iceberg Hadoop catalog on the folder `warehouse`, and returns its name."""
        name = name or f"warehouse_{zlib.crc32(str(warehouse).encode()):x}"
        self._request("add_catalog", name, str(warehouse))
        return name

    def expire_with_java(self, path):
        """Expires all but the current snapshot with Iceberg's own `expireSnapshots()`. Unlike Spark's procedure, that
        may delete a removed file without asking whether a later snapshot added it back."""
        self._request("expire_with_java", str(path), int(time.time() * 1000) + 60_000)

    def _request(self, *request):
        self._connection.send(request)
        result, error = self._connection.recv()
        if error:
            raise SparkError(error)
        return result


@contextmanager
def private_server(folder):
    """Runs a Spark server with its files in `folder`, and yields its socket."""
    socket, log = folder / "spark.sock", folder / "spark.log"
    command = [sys.executable, Path(__file__).with_name("spark_server.py"), socket, "--until-stdin-closes"]
    with (
        log.open("w") as output,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=output, stderr=output) as server,
    ):
        deadline = time.monotonic() + START_SECONDS
        while "Spark is listening" not in log.read_text():
            if server.poll() is not None or time.monotonic() > deadline:
                server.terminate()
                raise SparkError(f"Spark did not start:\n{log.read_text()}")
            time.sleep(0.2)
        yield socket


def main():
    parser = argparse.ArgumentParser(prog="./dev spark-sql")
    parser.add_argument("--socket", required=True, help=argparse.SUPPRESS)
    parser.add_argument("-w", "--warehouse", type=Path, help="a folder to open as the Iceberg catalog `lake`")
    parser.add_argument("statements", nargs="+", metavar="SQL")
    arguments = parser.parse_args()
    try:
        spark = Spark(arguments.socket)
    except OSError:
        sys.exit(f"No Spark is listening at {arguments.socket}. Start one with ./dev spark.")
    if arguments.warehouse:
        spark.catalog(arguments.warehouse.absolute(), "lake")
    for statement in arguments.statements:
        try:
            result = spark.sql(statement)
        except SparkError as error:
            sys.exit(str(error))
        for row in [result.column_names, *rows_of(result)] if result.num_columns else []:
            print(*row, sep="\t")


if __name__ == "__main__":
    main()
