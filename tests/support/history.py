"""Small helpers for tests about a table's versions."""

from collections import Counter

from support.tables import query


def newest(con, table="t"):
    """None for an Iceberg table that has no snapshot yet."""
    rows = con.execute(f"DESCRIBE HISTORY {table} LIMIT 1").fetchall()
    return rows[0][0] if rows else None


def commit(con, statement, table="t"):
    """Runs the statement and returns the version that it leaves."""
    con.execute(statement)
    return newest(con, table)


def bag(con, statement):
    """The query's rows as a multiset. They must be hashable."""
    return Counter(query(con, statement))
