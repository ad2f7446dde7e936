"""Fetches what the C++ build needs into the cache. `python` is an interpreter that has pip and py-rattler."""

import hashlib
import tarfile
import tempfile
from pathlib import Path

from tools.workspace import CACHE, ROOT, provide, run

DUCKDB_VERSION = "2.0.1"
DUCKDB_SOURCE_SHA256 = "5b3f493140e35b75298ee0fc606d98e3065e8601e64fe81b09326de7a6fd68e0"


def conda_prefix(python: Path, name: str, specs: list[str], *, system_runtime: bool = False) -> Path:
    """The cache folder `name`, holding the conda-forge packages in `specs`."""
    prefix = CACHE / name
    options = ["--system-runtime"] if system_runtime else []
    script = ROOT / "tools" / "conda_install.py"
    provide(prefix / f"{name}.stamp", specs, lambda merged: run(python, script, prefix, *merged, *options))
    return prefix


def libraries(python: Path) -> Path:
    """The folder that holds everything in libraries.txt."""
    rows = [line.split("|") for line in (ROOT / "libraries.txt").read_text().splitlines() if line[:1].isalpha()]
    return conda_prefix(python, "libraries", [spec for row in rows for spec in row[1].split()], system_runtime=True)


def duckdb_headers(python: Path) -> Path:
    """DuckDB's source tree, cut down to its headers. The wheel has the compiled library but none of these."""
    folder = CACHE / f"duckdb-{DUCKDB_VERSION}"
    provide(folder / "headers.stamp", [DUCKDB_SOURCE_SHA256], lambda _: _unpack_duckdb_headers(python, folder))
    return folder


def _unpack_duckdb_headers(python: Path, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as downloads:
        download = ["download", "--quiet", "--no-deps", "--no-binary=duckdb", "--dest", downloads]
        run(python, "-m", "pip", *download, f"duckdb=={DUCKDB_VERSION}")
        (archive,) = Path(downloads).iterdir()
        if hashlib.sha256(archive.read_bytes()).hexdigest() != DUCKDB_SOURCE_SHA256:
            raise SystemExit(f"{archive.name} does not have the expected SHA-256. Check which index pip uses.")
        with tarfile.open(archive) as source:
            for member in source:
                _, in_tree, path = member.name.partition("/external/duckdb/")
                if in_tree and path.endswith((".h", ".hpp")) and (header := source.extractfile(member)):
                    (folder / path).parent.mkdir(parents=True, exist_ok=True)
                    (folder / path).write_bytes(header.read())
