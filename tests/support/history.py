"""Small helpers for tests about a table's versions."""

from collections import Counter


def versions(con, table="t"):
    """Oldest first."""
    return [row[0] for row in reversed(con.execute(f"DESCRIBE HISTORY {table}").fetchall())]


def newest(con, table="t"):
    """None for an Iceberg table that has no snapshot yet."""
    rows = con.execute(f"DESCRIBE HISTORY {table} LIMIT 1").fetchall()
    return rows[0][0] if rows else None


def commit(con, statement, table="t"):
    """Runs the statement and returns the version that it leaves."""
    con.execute(statement)
    return newest(con, table)


def fetch(con, query):
    return con.execute(query).fetchall()


def bag(con, query):
    """The query's rows as a multiset. They must be hashable."""
    return Counter(fetch(con, query))


def copy_on_write(fmt):
    """A TBLPROPERTIES clause under which every change rewrites whole files."""
    if fmt == "delta":
        return "TBLPROPERTIES ('delta.enableDeletionVectors' = 'false')"
    modes = ", ".join(f"'write.{statement}.mode' = 'copy-on-write'" for statement in ("delete", "update", "merge"))
    return f"TBLPROPERTIES ({modes})"
