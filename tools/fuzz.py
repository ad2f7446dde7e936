"""Builds and runs the libFuzzer programs of tests/fuzz, under AddressSanitizer and UndefinedBehaviorSanitizer."""

import shutil
import tempfile
from pathlib import Path

from tools import build
from tools.python_env import BIN
from tools.workspace import ROOT, locked, run

# Each target, with the files of the seed tables that it starts from.
SEEDS = {"avro": "*.avro", "puffin": "*.puffin", "deletion_vector": "*.bin", "json": "*.json"}
DEFAULT_SECONDS = 600

# What a damaged file may cost. A run that exceeds either fails.
LIMITS = ["-timeout=5", "-malloc_limit_mb=200"]
REPORTING = ["-print_funcs=0", "-print_final_stats=1"]


def fuzz(targets: list[str], seconds: int) -> None:
    """Runs the targets one after another. The corpus, and any input that fails, stay in build/fuzz/."""
    directory = build.directory("fuzz")
    with locked(directory):
        build.configure("fuzz")
        run(BIN / "ninja", "-C", directory, f"-j{build.JOBS}", *(f"{target}_fuzzer" for target in targets))
        if not (directory / "corpus").exists():
            _write_seeds(directory / "corpus")
    for target in targets:
        options = [f"-max_total_time={seconds}", f"-artifact_prefix={directory}/{target}-", *REPORTING]
        run(directory / f"{target}_fuzzer", *LIMITS, *options, directory / "corpus" / target)


def _write_seeds(corpus: Path) -> None:
    build.build("lakebed_program")
    with tempfile.TemporaryDirectory() as warehouse:
        run(build.directory() / "lakebed", "-w", warehouse, "-f", ROOT / "tests" / "fuzz" / "seeds.sql")
        for target, pattern in SEEDS.items():
            (corpus / target).mkdir(parents=True)
            for number, seed in enumerate(Path(warehouse).rglob(pattern)):
                shutil.copy(seed, corpus / target / f"seed-{number}")
