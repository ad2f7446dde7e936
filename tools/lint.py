"""The checks of ./dev lint. Each prints its findings and returns whether it passed."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools import build, layers, python_env, style
from tools.python_env import BIN
from tools.workspace import ROOT, locked, run


def lint(folders: list[str]) -> list[str]:
    """Runs every check, on the given folders or on all, and returns the names of those that failed."""
    python_env.require("build", "format", "lint", "test")
    roots = [Path(folder).resolve() for folder in folders] or [ROOT]
    files = [path for path in style.select_files([]) if any(map(path.is_relative_to, roots))]
    if not files:
        raise SystemExit(f"There is nothing to check in {', '.join(folders)}.")
    passed = {}
    if python := style.python_files(files):
        passed["ruff format"] = _passes(BIN / "ruff", "format", "--quiet", "--check", *python)
        passed["ruff check"] = _passes(BIN / "ruff", "check", "--quiet", *python)
        passed["mypy"] = _passes(BIN / "mypy", "--no-error-summary")
    if cpp := style.cpp_files(files):
        passed["layers"] = _layers_pass(cpp)
        passed["clang-format"] = _passes(BIN / "clang-format", "--dry-run", "--Werror", *cpp)
        passed["clang-tidy"] = _clang_tidy_passes(cpp)
    return [name for name, ok in passed.items() if not ok]


def _passes(*command: str | Path) -> bool:
    result = subprocess.run(command, cwd=ROOT, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if result.returncode != 0:
        print(result.stdout, end="", flush=True)
    return result.returncode == 0


def _layers_pass(files: list[Path]) -> bool:
    violations = list(layers.violations(ROOT / "src" / "lakebed", files))
    for violation in violations:
        print(violation)
    return not violations


def _clang_tidy_passes(files: list[Path]) -> bool:
    """Checks the release profile's units, one for each folder, so that DuckDB's headers are parsed few times."""
    directory = build.directory("release")
    with locked(directory):
        build.configure("release")
        run(BIN / "ninja", "--quiet", "-C", directory, "build.ninja")
    units = [Path(entry["file"]) for entry in json.loads((directory / "compile_commands.json").read_text())]
    names = [str(path.relative_to(ROOT)) for path in files]
    wanted = [unit for unit in units if unit in files or any(name in unit.read_text() for name in names)]
    tidy: list[str | Path] = [BIN / "clang-tidy", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", f"-p={directory}"]
    with ThreadPoolExecutor(build.JOBS) as pool:
        return all(list(pool.map(lambda unit: _passes(*tidy, unit), wanted)))
