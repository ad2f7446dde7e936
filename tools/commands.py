"""The commands of ./dev. To add one, write a function that takes its arguments and mark it with @command."""

import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from tools import build, fuzz, lint, mutations, python_env, servers, spark, style
from tools.python_env import PYTHON
from tools.workspace import ROOT, locked, run

Command = Callable[[list[str]], None]
COMMANDS: dict[str, Command] = {}


def command(name: str) -> Callable[[Command], Command]:
    return lambda function: COMMANDS.setdefault(name, function)


@command("build")
def build_targets(arguments: list[str]) -> None:
    """[TARGET...]  Build the library, the native program and the C++ tests."""
    build.build(*arguments)


@command("demo")
def demo(arguments: list[str]) -> None:
    """Build, then run `lakebed demo`."""
    run_lakebed(["demo", *arguments])


@command("run")
def run_lakebed(arguments: list[str]) -> None:
    """[ARGUMENT...]  Build, then run this checkout's `lakebed`."""
    build.build("lakebed_program")
    _become(build.directory() / "lakebed", *arguments)


@command("python")
def run_python(arguments: list[str]) -> None:
    """[ARGUMENT...]  Build, then run Python with this checkout's package and the test libraries."""
    build.build("lakebed_program")
    python_env.require("test")
    _become(PYTHON, *arguments)


@command("test")
def test(arguments: list[str]) -> None:
    """[--interop | --all] [PYTEST ARGUMENT...]  Run the C++ tests, then the Python ones. --interop adds Spark."""
    build.build()
    run(build.directory() / "lakebed_tests", "--gtest_brief=1")
    test_python(arguments)


@command("test-cpp")
def test_cpp(arguments: list[str]) -> None:
    """[FILTER] [GOOGLETEST OPTION...]  Run the C++ tests, or those that match a filter such as 'Schema*'."""
    build.build("lakebed_tests")
    options = [argument if argument.startswith("-") else f"--gtest_filter={argument}" for argument in arguments]
    _become(build.directory() / "lakebed_tests", "--gtest_brief=1", *options)


@command("test-python")
def test_python(arguments: list[str]) -> None:
    """[--interop | --all] [PYTEST ARGUMENT...]  Run the Python tests."""
    if {"--interop", "--all"} & set(arguments):
        spark.require()
        servers.require()
    if "--all" in arguments:
        python_env.require("ray")
    os.chdir(ROOT)
    run_python(["-m", "pytest", *arguments])


@command("bench")
def bench(arguments: list[str]) -> None:
    """[--quick] [ROW...]  Install the peers, then time Lakebed beside them. --help lists the options."""
    spark.require()
    servers.require()
    os.environ["LAKEBED_BENCH_PEERS"] = str(python_env.require_apart("peers"))
    os.chdir(ROOT)
    run_python(["-m", "bench", *arguments])


@command("fuzz")
def run_fuzzers(arguments: list[str]) -> None:
    """[TARGET...] [SECONDS]  Fuzz avro, puffin, deletion_vector and json, for ten minutes each. Needs CXX=clang++."""
    seconds = int(arguments.pop()) if arguments and arguments[-1].isdigit() else fuzz.DEFAULT_SECONDS
    if unknown := set(arguments) - set(fuzz.SEEDS):
        sys.exit(f"./dev fuzz: there is no target {min(unknown)}; choose from {', '.join(fuzz.SEEDS)}.")
    fuzz.fuzz(arguments or list(fuzz.SEEDS), seconds)


@command("mutate")
def mutate(arguments: list[str]) -> None:
    """[RULE...]  Take each safety rule out in turn, and check that the simulator notices."""
    if survived := mutations.survivors(arguments):
        sys.exit(f"./dev mutate: the simulator passes without {', '.join(survived)}.")


@command("spark")
def serve_spark(arguments: list[str]) -> None:
    """Keep a Spark warm for `spark-sql`, and for tests that have LAKEBED_SPARK_SOCKET set."""
    spark.require()
    with locked(spark.SOCKET):
        spark.SOCKET.unlink(missing_ok=True)
        run(PYTHON, ROOT / "tests" / "support" / "spark_server.py", spark.SOCKET, *arguments)


@command("spark-sql")
def spark_sql(arguments: list[str]) -> None:
    """[-w WAREHOUSE] SQL...  Run statements in the Spark that `./dev spark` keeps."""
    python_env.require("test")
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "tests")}
    os.execve(PYTHON, [str(PYTHON), "-m", "support.spark", f"--socket={spark.SOCKET}", *arguments], environment)


@command("format")
def format_code(arguments: list[str]) -> None:
    """[--changed | FILE...]  Format all code, or what differs from the upstream branch, or the named files."""
    style.format_files(style.select_files(arguments))


@command("lint")
def lint_code(arguments: list[str]) -> None:
    """[FOLDER...]  Check formatting, types, layering and clang-tidy's rules, everywhere or in some folders."""
    if failed := lint.lint(arguments):
        sys.exit(f"./dev lint: {', '.join(failed)} failed.")


def _become(program: Path, *arguments: str) -> NoReturn:
    os.execve(program, [str(program), *arguments], build.environment())


def main() -> None:
    name, *arguments = sys.argv[1:] or ["--help"]
    if name not in COMMANDS:
        print("usage: ./dev COMMAND\n")
        for known, function in COMMANDS.items():
            print(f"  {known:12}{function.__doc__}")
        sys.exit(0 if name in ("-h", "--help") else 2)
    try:
        COMMANDS[name](arguments)
    except subprocess.CalledProcessError as failure:
        sys.exit(f"./dev {name}: {Path(failure.cmd[0]).name} failed with exit status {failure.returncode}.")
    except KeyboardInterrupt:
        sys.exit(130)
