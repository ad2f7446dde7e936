"""Times Lakebed beside its peers and the floor, checks every result, and prints the ratios."""

import argparse
import itertools
import math
import os
import sys
import tempfile
from pathlib import Path

from tools.workspace import CACHE, ROOT

sys.path.append(str(ROOT / "tests"))

from bench import contenders as c
from bench import report, rows
from bench.contenders import EngineError
from bench.measure import Track
from bench.orders import Orders

FORMATS = ["delta", "iceberg"]
# What --quick leaves out: they take seconds to start, and are seldom the best.
SLOW_STARTERS = [c.SPARK, c.SAIL, c.POLARS_DELTA, c.POLARS_ICEBERG, c.COPY_ON_WRITE]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help="only the rows whose names hold one of these")
    parser.add_argument("--quick", action="store_true", help="a tenth of the size, once, with fewer peers and no S3")
    parser.add_argument("--orders", type=int, help="the table's rows; 10 million by default")
    parser.add_argument("--format", choices=FORMATS, help="only this format")
    parser.add_argument("--no-peers", action="store_true", help="only Lakebed and the floor")
    parser.add_argument("--chart", type=Path, help="draw the ratios into this SVG file")
    return parser.parse_args()


def chosen_rows(options: argparse.Namespace) -> list[rows.Row]:
    shrink = 10 if options.quick else 1
    cache = CACHE / "bench"
    orders = Orders(cache, options.orders or 10_000_000 // shrink)
    groups = [rows.data_rows(orders), rows.commit_rows(orders, shrink), rows.metadata_rows(shrink)]
    groups.append(rows.tpch_rows(cache, shrink))
    if not options.quick:
        groups.append(rows.s3_rows(Orders(cache, 1_000_000), shrink))
    words = [word.lower() for word in options.rows] or [""]
    return [row for row in itertools.chain(*groups) if any(word in row.name.lower() for word in words)]


def contest(track: Track, row: rows.Row, fmt: str, options: argparse.Namespace) -> report.Outcome:
    outcome = report.Outcome(row.name, fmt, row.goals[FORMATS.index(fmt)], [])
    row.start.calls()
    expected = row.expected(fmt)
    print(f"{row.name}, {fmt}:", end="", file=sys.stderr)
    for contender in [c.LAKEBED, *row.others[fmt]]:
        if (options.quick and contender in SLOW_STARTERS) or (
            options.no_peers and contender.role in ("peer", "beside")
        ):
            continue
        best = outcome.best("peer")
        try:
            wanted = None if contender == c.FLOOR else expected
            outcome.timings.append(track.time(row, fmt, contender, wanted, best.milliseconds if best else math.inf))
            result = report.number(outcome.timings[-1].milliseconds)
        except EngineError as error:
            if contender.role != "peer":
                sys.exit(f"\n{contender.name} failed: {error}")
            result = f"failed ({' '.join(str(error).split())[:160]})"
        print(f"  {contender.name} {result}", end="", file=sys.stderr, flush=True)
    print(file=sys.stderr)
    return outcome


def main() -> None:
    options = parse_arguments()
    if not (wanted := chosen_rows(options)):
        sys.exit("./dev bench: no row has such a name. docs/performance.md lists them.")
    os.environ.update(AWS_EC2_METADATA_DISABLED="true", SPARK_LOCAL_IP="127.0.0.1", TZ="UTC")
    with (
        tempfile.TemporaryDirectory(dir=CACHE / "bench") as scratch,
        Track(Path(scratch), repeats=1 if options.quick else 3) as track,
    ):
        os.environ["LAKEBED_BENCH_SCRATCH"] = scratch
        formats = [options.format] if options.format else FORMATS
        outcomes = [contest(track, row, fmt, options) for row in wanted for fmt in formats]
    print(report.table(outcomes))
    if options.chart:
        options.chart.write_text(report.chart(outcomes))


if __name__ == "__main__":
    main()
