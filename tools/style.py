"""Formats the code."""

import subprocess
from pathlib import Path

from tools import python_env
from tools.python_env import BIN
from tools.workspace import ROOT, run


def select_files(arguments: list[str]) -> list[Path]:
    """The named files; with `--changed`, those that this checkout changed; with no arguments, all."""
    if arguments and arguments != ["--changed"]:
        return [Path(argument).resolve() for argument in arguments]
    known = _git("diff", "--name-only", "--merge-base", "@{upstream}") if arguments else _git("ls-files")
    return [path for path in known + _git("ls-files", "--others", "--exclude-standard") if path.is_file()]


def cpp_files(files: list[Path]) -> list[Path]:
    return [path for path in files if path.suffix in (".cpp", ".hpp")]


def python_files(files: list[Path]) -> list[Path]:
    return [path for path in files if path.suffix in (".py", ".pyi") or path == ROOT / "dev"]


def format_files(files: list[Path]) -> None:
    python_env.require("format")
    if cpp := cpp_files(files):
        run(BIN / "clang-format", "-i", *cpp)
    if python := python_files(files):
        run(BIN / "ruff", "check", "--quiet", "--select=I", "--fix", *python)
        run(BIN / "ruff", "format", "--quiet", *python)


def _git(*arguments: str) -> list[Path]:
    return [ROOT / line for line in subprocess.check_output(["git", *arguments], cwd=ROOT, text=True).splitlines()]
