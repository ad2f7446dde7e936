"""Times one contender on one row, each time in a new process and on a new copy of the table."""

import math
import os
import shutil
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from bench import contenders as c
from bench.contenders import Contender, EngineError, Workers
from bench.engines.base import Rows
from bench.rows import Row
from support.proxy import Proxy
from support.servers import minio_server, rest_server

S3_DELAY_SECONDS = 0.02
# A peer's first time stands if it is this many times the best peer's, or this many seconds.
HOPELESS_RATIO = 1.5
HOPELESS_SECONDS = 5


@dataclass
class Timing:
    contender: Contender
    milliseconds: float
    megabytes: float | None
    disk_megabytes: float | None
    requests: int | None
    failed_appends: int


def _same(actual: Rows, expected: Rows) -> bool:
    def same_value(left: Any, right: Any) -> bool:
        return bool(left == right if isinstance(right, str) else math.isclose(left, right, rel_tol=1e-10))

    pairs = zip(sorted(map(tuple, actual)), sorted(map(tuple, expected)), strict=False)
    return len(actual) == len(expected) and all(all(map(same_value, *pair)) for pair in pairs)


def _copy(source: str, target: str) -> None:
    """Links a large data file, which nobody changes. Deleting a link would be cheaper than deleting a file."""
    is_large_data = source.endswith(".parquet") and os.path.getsize(source) > 2**20
    (os.link if is_large_data else shutil.copy2)(source, target)


class Track(ExitStack):
    """Holds the tables that rows start from, and the servers, which start when a row first needs them."""

    def __init__(self, scratch: Path, repeats: int) -> None:
        super().__init__()
        self._scratch = scratch
        self._repeats = repeats
        self._workers = Workers()
        self.callback(self._workers.close)
        # By folder, what the shared maker returned.
        self._made: dict[str, str | None] = {}
        self._changed: set[str] = set()

    def _server_folder(self, name: str) -> Path:
        (self._scratch / name).mkdir()
        return self._scratch / name

    @cached_property
    def _rest(self) -> str:
        return str(self.enter_context(rest_server(self._server_folder("rest"))))

    @cached_property
    def _s3(self) -> tuple[str, Any]:
        """A bucket, and a proxy that delays each request to it."""
        minio = self.enter_context(minio_server(self._server_folder("minio")))
        # The proxy takes no chunked body, which is how PyArrow would send checksums.
        os.environ.update(minio.environment, AWS_ALLOW_HTTP="true", AWS_REQUEST_CHECKSUM_CALCULATION="when_required")
        proxy = self.enter_context(Proxy(minio.endpoint))

        def delay(request: Any) -> Any:
            time.sleep(S3_DELAY_SECONDS)
            return request.forward()

        proxy.rule = delay
        return minio.new_bucket(), proxy

    def time(self, row: Row, fmt: str, contender: Contender, expected: Rows | None, best_peer: float) -> Timing:
        """`expected` is None for the floor, which makes no table."""
        if contender == c.DUCKDB_REST:
            os.environ["LAKEBED_BENCH_REST"] = self._rest
        timings = [self._time_once(row, fmt, contender, expected)]
        first = timings[0].milliseconds
        hopeless = first > HOPELESS_RATIO * best_peer or first * row.operations > HOPELESS_SECONDS * 1000
        if contender.warm or contender.role != "peer" or not hopeless:
            timings += [self._time_once(row, fmt, contender, expected) for _ in range(self._repeats - 1)]
        pick = min if contender.warm else statistics.median_low
        chosen = pick(timing.milliseconds for timing in timings)
        return next(timing for timing in timings if timing.milliseconds == chosen)

    def _time_once(self, row: Row, fmt: str, contender: Contender, expected: Rows | None) -> Timing:
        folder = self._table(row, fmt, contender)
        method = row.floor_call if contender == c.FLOOR and row.floor_call else row.call
        call = [self._made[folder] if argument == "{made}" else argument for argument in method]
        environment, requests = {}, None
        if row.on_s3:
            environment["AWS_ENDPOINT_URL"] = self._s3[1].address
            self._s3[1].requests.clear()
        # Nothing that earlier steps wrote may be flushed at this one's expense.
        os.sync()
        if row.cold and contender == c.LAKEBED:
            reply = _run_command(folder)
        else:
            summarize = row.writes and expected is not None and not row.on_s3
            reply = self._workers.run(contender, fmt, folder, [call], summarize=summarize, environment=environment)
        if row.on_s3:
            requests = sum("/_lakebed/" not in request.path for request in self._s3[1].requests)
        if expected is not None:
            self._check(row, fmt, contender, folder, reply, expected)
        seconds = reply["process_seconds" if row.cold else "seconds"]
        disk = None if row.on_s3 else sum(file.stat().st_size for file in Path(folder).rglob("*.*")) / 2**20
        failed = len(reply.get("failed", []))
        return Timing(contender, seconds * 1000 / row.operations, reply.get("megabytes"), disk, requests, failed)

    def _check(
        self, row: Row, fmt: str, contender: Contender, folder: str, reply: dict[str, Any], expected: Rows
    ) -> None:
        rows = reply["rows"]
        if row.writes and row.on_s3:  # Apart, so that its requests are not counted.
            rows = self._workers.run(contender, fmt, folder, [("summary",)])["rows"]
        if failed := reply.get("failed"):
            if contender.role != "peer":
                raise EngineError(f"{len(failed)} appends failed")
            rows = [(rows[0][0] + len(failed), rows[0][1] + sum(failed), rows[0][2] + 1.5 * len(failed))]
        if not _same(rows, expected):
            raise EngineError(f"wrong result: {rows} instead of {expected}")
        if row.emptied and len(list(Path(folder, "db", "t", row.emptied).glob("*"))) > 2:
            raise EngineError("dead files are left")

    def _table(self, row: Row, fmt: str, contender: Contender) -> str:
        """The folder of a table as the row wants it."""
        writer = contender.writer or contender
        has_format = writer not in (c.FLOOR, c.DUCKLAKE) or row.start.shared
        name = f"{row.start.name}-{fmt if has_format else 'any'}-{'shared' if row.start.shared else writer.engine}"
        if row.on_s3:
            # A store has no cheap copy, so a row that writes gets a table made anew.
            folder = f"{self._s3[0]}/{name}{len(self._made) if row.writes else ''}"
            if folder not in self._made:
                self._make(row, fmt, writer, folder)
            return folder
        folder, saved = str(self._scratch / name), self._scratch / f"{name}.saved"
        if folder not in self._made:
            os.mkdir(folder)
            self._make(row, fmt, writer, folder)
            shutil.copytree(folder, saved, copy_function=_copy)
        elif folder in self._changed:
            shutil.rmtree(folder)
            shutil.copytree(saved, folder, copy_function=_copy)
            if writer == c.DUCKDB_REST:
                self._workers.run(writer, fmt, folder, [("adopt",)])
            self._changed.remove(folder)
        if row.writes:
            self._changed.add(folder)
        return folder

    def _make(self, row: Row, fmt: str, writer: Contender, folder: str) -> None:
        made = row.start.shared(fmt, folder) if row.start.shared else None
        # A floor with a call of its own reads the sources.
        if (calls := row.start.calls()) and not (writer == c.FLOOR and row.floor_call):
            self._workers.run(writer, fmt, folder, calls)
        self._made[folder] = made


def _run_command(folder: str) -> dict[str, Any]:
    """Starts `lakebed` as the installed command does."""
    command = [sys.executable, "-c", "import _lakebed_loader; _lakebed_loader.main()", "--format", "csv", "-w", folder]
    began = time.perf_counter()
    output = subprocess.run([*command, "-c", "FROM db.t LIMIT 1"], capture_output=True, text=True, check=True).stdout
    return {"process_seconds": time.perf_counter() - began, "rows": [(len(output.splitlines()) - 1,)]}
