"""Checks that each source folder includes only what the architecture allows."""

import re
from collections.abc import Iterator
from pathlib import Path

# A folder may include those before it.
LAYERS = ["model", "storage", "parquet", "table", "delta", "iceberg", "catalog", "sql", "ui", "cli"]
# Likewise for the folders within sql/.
SQL_LAYERS = [
    "secrets",
    "scan",
    "spark",
    "grammar",
    "ddl",
    "catalog",
    "functions",
    "write",
    "ingest",
    "history",
    "upkeep",
]
# These are loaded when first used, so nothing else includes them. Each may include up to the folder that it serves.
MODULES = {"clients": "catalog", "orc": "parquet"}
FORMATS = {"delta", "iceberg"}
# Keeping DuckDB's least stable classes in these folders keeps an upgrade of DuckDB small.
DUCKDB_INTERNALS = ("duckdb/catalog/", "duckdb/parser/", "duckdb/planner/")
MAY_USE_DUCKDB_INTERNALS = {"parquet", "sql"}

_INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)')


def violations(source_root: Path, files: list[Path]) -> Iterator[str]:
    """One message for each forbidden #include in those `files` that lie under `source_root`."""
    for path in files:
        if not path.is_relative_to(source_root):
            continue
        folder, *inner, _ = path.relative_to(source_root).parts
        sql_layer = inner[0] if folder == "sql" and inner else None
        if folder not in [*LAYERS, *MODULES] or sql_layer not in [*SQL_LAYERS, None]:
            yield f"{path}: lies in none of the folders that tools/layers.py lists"
            continue
        for number, line in enumerate(path.read_text().splitlines(), start=1):
            if (include := _INCLUDE.match(line)) and (reason := _objection(folder, sql_layer, include[1])):
                yield f"{path}:{number}: {reason}"


def _objection(folder: str, sql_layer: str | None, header: str) -> str | None:
    if ".." in header:
        return 'write the path from the include root, as in "lakebed/model/schema.hpp"'
    if header.startswith(DUCKDB_INTERNALS) and folder not in MAY_USE_DUCKDB_INTERNALS:
        return f"{folder}/ may not include DuckDB's planner, parser or catalog"
    if header.startswith("lakebed/"):
        other = header.split("/")[1]
        allowed = [folder, *LAYERS[: LAYERS.index(MODULES.get(folder, folder)) + 1]]
        if other not in allowed or {folder, other} == FORMATS:
            return f"{folder}/ may not include {other}/"
        if sql_layer and other == "sql" and header.split("/")[2] not in SQL_LAYERS[: SQL_LAYERS.index(sql_layer) + 1]:
            return f"sql/{sql_layer}/ may not include {header}"
    return None
