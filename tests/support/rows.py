"""Compares results from any engine as multisets of rows."""

import math
import uuid
from collections import Counter

import pyarrow as pa

SHOWN_ROWS = 10


def rows_of(result):
    """The rows, as tuples, of an Arrow table, a DuckDB relation or cursor, or any sequence of rows."""
    if hasattr(result, "to_arrow_table"):
        result = result.to_arrow_table()
    if isinstance(result, pa.Table):
        return list(zip(*(column.to_pylist() for column in result.columns), strict=True))
    return [tuple(row) for row in result]


def assert_same_rows(actual, expected):
    """Row order is ignored, duplicates count, and columns match by position. NaN equals NaN; -0.0 is not 0.0."""
    __tracebackhide__ = True
    actual, expected = (Counter(tuple(map(_comparable, row)) for row in rows_of(side)) for side in (actual, expected))
    if actual != expected:
        raise AssertionError(
            f"got {actual.total()} rows, expected {expected.total()}"
            + _describe("missing", expected - actual)
            + _describe("unexpected", actual - expected)
        )


def _comparable(value):
    """A hashable value that is equal for what the engines mean as equal."""
    if isinstance(value, float) and (math.isnan(value) or repr(value) == "-0.0"):
        return ("float", repr(value))
    if isinstance(value, bool):
        return ("bool", value)
    if isinstance(value, uuid.UUID):
        return str(value)
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, list | tuple):
        items = tuple(map(_comparable, value))
        # Arrow gives a map as a list of pairs, whose order means nothing.
        is_map = isinstance(value, list) and value and all(isinstance(item, tuple) for item in value)
        return tuple(sorted(items, key=lambda pair: repr(pair[0]))) if is_map else items
    return value


def _describe(label, rows):
    shown = "".join(f"\n  {count} x {row}" for row, count in rows.most_common(SHOWN_ROWS))
    return f"\n{rows.total()} {label}:{shown}" if rows else ""
