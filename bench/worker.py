"""Runs one engine's calls in the Python that has the engine. Each line of input is a job, and gets a line back."""

import importlib
import json
import multiprocessing
import os
import sys
import time
from typing import Any


def make_engine(job: dict[str, Any]) -> Any:
    module, name = job["engine"].split(".")
    return getattr(importlib.import_module(f"bench.engines.{module}"), name)(job["format"], job["folder"])


def racing_writer(job: dict[str, Any], keys: range, barrier: Any, failures: Any) -> None:
    engine = make_engine(job)
    barrier.wait()
    failed = []
    for key in keys:
        try:
            engine.append_row(key)
        except Exception:
            failed.append(key)
    failures.put(failed)


def race(job: dict[str, Any], first: int, writers: int, each: int) -> dict[str, Any]:
    context = multiprocessing.get_context("spawn")
    barrier, failures = context.Barrier(writers + 1), context.Queue()
    for start in range(first, first + writers * each, each):
        context.Process(target=racing_writer, args=(job, range(start, start + each), barrier, failures)).start()
    barrier.wait(timeout=300)
    began = time.perf_counter()
    failed = [key for _ in range(writers) for key in failures.get()]
    return {"seconds": time.perf_counter() - began, "failed": failed}


def peak_megabytes() -> float:
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1024


def perform(job: dict[str, Any]) -> dict[str, Any]:
    engine = make_engine(job)
    reply: dict[str, Any] = {}
    for method, *arguments in job["calls"]:
        if method == "race":
            reply = race(job, *arguments)
            continue
        began = time.perf_counter()
        rows = getattr(engine, method)(*arguments)
        reply = {"seconds": time.perf_counter() - began, "rows": rows, "megabytes": peak_megabytes()}
    if job["summarize"]:
        reply["rows"] = engine.summary()
    return reply


def main() -> None:
    # Engines print to standard output.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    for line in sys.stdin:
        try:
            reply = perform(json.loads(line))
        except Exception as error:
            reply = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps(reply, default=float), file=replies, flush=True)
    for child in multiprocessing.active_children():
        child.join()
    os._exit(0)


if __name__ == "__main__":
    main()
