"""Small helpers for tests that write and inspect tables through SQL."""

from contextlib import contextmanager

import duckdb
import pytest

COPY_ON_WRITE = {
    "delta": {"delta.enableDeletionVectors": "false"},
    "iceberg": {f"write.{statement}.mode": "copy-on-write" for statement in ("delete", "update", "merge")},
}


def using(fmt, mode="merge-on-read", partitioned_by=None, **properties):
    """The clauses of CREATE TABLE for a format and a write mode."""
    properties = (COPY_ON_WRITE[fmt] if mode == "copy-on-write" else {}) | properties
    clauses = f"USING {fmt}"
    if partitioned_by:
        clauses += f" PARTITIONED BY ({partitioned_by})"
    if properties:
        clauses += " TBLPROPERTIES (" + ", ".join(f"'{key}' = '{value}'" for key, value in properties.items()) + ")"
    return clauses


def versions(con, table="t"):
    """Oldest first."""
    return [row[0] for row in con.execute(f"DESCRIBE HISTORY {table}").fetchall()][::-1]


def data_files(con, table="t"):
    """The paths of the files that hold the table's rows."""
    return {row[0] for row in con.execute(f"SELECT DISTINCT _file FROM {table}").fetchall()}


def files_in(folder):
    return {path for path in folder.rglob("*") if path.is_file()}


def files_under(folder):
    """Every file of the table itself, without Lakebed's own bookkeeping."""
    return {path for path in files_in(folder) if "_lakebed" not in path.parts}


def query(con, statement):
    return con.execute(statement).fetchall()


def columns(con, table="t"):
    """The name and type of each column."""
    return [row[:2] for row in query(con, f"DESCRIBE {table}")]


def properties(con, table="t"):
    return dict(query(con, f"SHOW TBLPROPERTIES {table}"))


def detail(con, table="t"):
    result = con.execute(f"DESCRIBE DETAIL {table}")
    return dict(zip([column[0] for column in result.description], result.fetchall()[0], strict=True))


@contextmanager
def refused(warehouse, message):
    """The block must raise an error that matches `message`, and leave the warehouse's files as they were."""
    before = files_under(warehouse)
    with pytest.raises(duckdb.Error, match=message):
        yield
    assert files_under(warehouse) == before
