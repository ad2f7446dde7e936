"""Checks of what a scan gives and reads."""

import re

import duckdb

from support.rows import assert_same_rows


def files_read(con, query):
    """How many files the query's one scan of a table opens, and how many the table has."""
    plan = con.execute(f"EXPLAIN ANALYZE {query}").fetchall()[0][1]
    [(read, total)] = re.findall(r"Files Read: (\d+) of (\d+)", plan)
    return int(read), int(total)


def assert_reads_as(con, source, expected, filtered=True):
    """`source`, the SQL for a table, has the names, types and rows of the Arrow table, also when filtered."""
    __tracebackhide__ = True
    actual, reference = con.sql(f"FROM {source}"), con.from_arrow(expected)
    assert actual.columns == expected.column_names
    assert [_shape(type_) for type_ in actual.types] == [_shape(type_) for type_ in reference.types]
    assert_same_rows(actual, expected)

    if filtered:
        _assert_filters_lose_no_row(con, source, actual)


def _assert_filters_lose_no_row(con, source, actual):
    conditions = ["true"]
    for column in _primitive_paths(zip(actual.columns, actual.types, strict=True)):
        conditions += [f"{column} IS NULL", f"{column} IS NOT NULL"]
        low, high = con.execute(f"SELECT min({column})::VARCHAR, max({column})::VARCHAR FROM {source}").fetchall()[0]
        if low is not None:
            conditions += [f"{column} <= {text_literal(low)}", f"{column} >= {text_literal(high)}"]
    # A FILTER clause prunes nothing.
    wanted = con.execute(f"SELECT {', '.join(f'count(*) FILTER ({c})' for c in conditions)} FROM {source}").fetchall()[
        0
    ]
    found = [con.execute(f"SELECT count(*) FROM {source} WHERE {c}").fetchall()[0][0] for c in conditions]
    assert dict(zip(conditions, found, strict=True)) == dict(zip(conditions, wanted, strict=True))


def text_literal(text):
    return "'" + text.replace("'", "''") + "'"


def _shape(type_):
    """Spark shows a UUID as text."""
    return str(type_).replace("UUID", "VARCHAR")


def _primitive_paths(members, prefix=""):
    for name, type_ in members:
        path = prefix + '"' + name.replace('"', '""') + '"'
        if type_.id == "struct":
            yield from _primitive_paths(type_.children, path + ".")
        elif type_.id not in ("list", "map", "variant") and type_ != duckdb.sqltypes.SQLNULL:
            yield path
