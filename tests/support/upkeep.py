"""Small helpers for tests of clean-up and compaction."""

import os
import time

from support.tables import files_under, query

DAY = 24 * 3600


def retention(fmt, days):
    """The property that keeps so much history."""
    if fmt == "delta":
        return {"delta.deletedFileRetentionDuration": f"interval {days} days"}
    return {"history.expire.max-snapshot-age-ms": str(days * DAY * 1000)}


def named_rows(con, statement):
    result = con.execute(statement)
    names = [column[0] for column in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]


def one_row(con, statement):
    (row,) = named_rows(con, statement)
    return row


def vacuum_all(con, table="t"):
    return one_row(con, f"VACUUM {table} RETAIN 0 HOURS FORCE")


def ids(con, source="t"):
    return [row[0] for row in query(con, f"SELECT id FROM {source} ORDER BY id")]


def parquet_files(folder):
    """The data files and Parquet delete files on the disk."""
    return {str(path) for path in files_under(folder) if path.suffix == ".parquet" and "_delta_log" not in path.parts}


def age(paths, days=40):
    then = time.time() - days * DAY
    for path in paths:
        os.utime(path, (then, then))


def plant(path, days=40):
    """Makes a file that no commit holds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"stray")
    age([path], days)
    return path
