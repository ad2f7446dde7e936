"""Who takes part, and how a job reaches them."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

Call = Sequence[Any]


class EngineError(Exception):
    """An engine failed, or gave a wrong result."""


@dataclass(frozen=True)
class Contender:
    name: str
    # A class in bench/engines, as module.Class.
    engine: str
    role: Literal["ours", "beside", "peer", "floor"] = "peer"
    # Who makes the tables of a contender that only reads.
    writer: "Contender | None" = None
    # Keeps its process from one job to the next, and gets its best time instead of the median.
    warm: bool = False

    @property
    def python(self) -> str:
        # The peers need other versions of DuckDB and PySpark than Lakebed and Spark do.
        return os.environ["LAKEBED_BENCH_PEERS"] if self.role == "peer" and not self.warm else sys.executable


LAKEBED = Contender("Lakebed", "ours.Lakebed", "ours")
COPY_ON_WRITE = Contender("Lakebed, copy-on-write", "ours.LakebedCopyOnWrite", "beside")
FLOOR = Contender("floor", "floor.Floor", "floor")
DELTALAKE = Contender("deltalake", "delta_rs.Deltalake")
PYICEBERG = Contender("PyIceberg", "py_iceberg.PyIceberg")
POLARS_DELTA = Contender("Polars", "polars_reader.Polars", writer=DELTALAKE)
POLARS_ICEBERG = Contender("Polars", "polars_reader.Polars", writer=PYICEBERG)
DUCKDB_DELTA = Contender("DuckDB", "duck.DuckReader", writer=DELTALAKE)
DUCKDB_BY_PATH = Contender("DuckDB", "duck.DuckReader", writer=LAKEBED)
DUCKDB_REST = Contender("DuckDB", "duck.DuckIceberg")
DUCKLAKE = Contender("DuckLake", "duck.DuckLake")
SAIL = Contender("Sail", "sparks.Sail")
SPARK = Contender("Spark", "sparks.Spark", warm=True)


class Workers:
    """Starts a process for each job, or keeps one for a warm contender."""

    def __init__(self) -> None:
        self._warm: dict[Contender, subprocess.Popen[str]] = {}

    def close(self) -> None:
        for process in self._warm.values():
            process.communicate()

    def run(
        self,
        contender: Contender,
        fmt: str,
        folder: str,
        calls: Sequence[Call],
        *,
        summarize: bool = False,
        environment: Mapping[str, str] | None = None,
    ) -> dict[str, Any]:
        """Makes the calls, and returns the last one's `seconds`, `rows` and `megabytes`, and `process_seconds`.

        With `summarize`, `rows` is the table's summary afterwards.
        """
        began = time.perf_counter()
        process = self._warm.get(contender) or self._start(contender, environment or {})
        assert process.stdin and process.stdout
        job = {"engine": contender.engine, "format": fmt, "folder": folder, "calls": calls, "summarize": summarize}
        print(json.dumps(job), file=process.stdin, flush=True)
        reply: dict[str, Any] = json.loads(process.stdout.readline() or '{"error": "the process ended"}')
        reply["process_seconds"] = time.perf_counter() - began
        if contender.warm:
            self._warm[contender] = process
            reply.pop("megabytes", None)
        else:
            process.communicate()
        if "error" in reply:
            raise EngineError(reply["error"])
        return reply

    @staticmethod
    def _start(contender: Contender, environment: Mapping[str, str]) -> subprocess.Popen[str]:
        return subprocess.Popen(
            [contender.python, "-m", "bench.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            env={**os.environ, **environment},
        )
