"""Spells Python values and names in SQL."""

import datetime
import os
from collections.abc import Iterable, Mapping
from typing import TypeAlias

import duckdb
from duckdb import _seam

from lakebed.errors import InvalidInputError

Path: TypeAlias = str | os.PathLike[str]
Version: TypeAlias = int | str
Time: TypeAlias = datetime.datetime | datetime.date | str
Columns: TypeAlias = str | Iterable[str]


def literal(value: object) -> str:
    if isinstance(value, str):
        return _quoted(value, "'")
    if value is None:
        return "NULL"
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, Mapping):
        return f"MAP({literal(list(value))}, {literal(list(value.values()))})"
    return str(value) if type(value) in (bool, int) else _seam.value_literal(value)


def name(text: str) -> str:
    return _quoted(text, '"')


def names(columns: Columns | None) -> list[str] | None:
    """One name counts as a list of one."""
    if columns is None:
        return None
    return [columns] if isinstance(columns, str) else list(columns)


def call(function: str, *arguments: object, **options: object) -> str:
    """Leaves out the options that are None or False."""
    given = (
        f"{name(key)} := {literal(value)}" for key, value in options.items() if value is not None and value is not False
    )
    return f"{function}({', '.join([*map(literal, arguments), *given])})"


def where(condition: str | None) -> str:
    if condition is not None and not condition.strip():
        raise InvalidInputError("The condition is empty. Leave it out to mean every row.")
    return "" if condition is None else f" WHERE ({condition}\n)"


def table_text(table: Path, connection: duckdb.DuckDBPyConnection | None) -> str:
    """A table as Lakebed's functions take it. A path is made absolute, since it may be used after a `chdir`."""
    if not isinstance(table, str | os.PathLike):
        raise TypeError(f"The first argument is the table's path, not a {type(table).__name__}")
    text = os.fspath(table)
    if not text:
        raise InvalidInputError("The table's path is empty")
    is_name = connection is not None and isinstance(table, str) and ("/" not in text or "`" in text)
    return text if is_name or "://" in text or text.startswith("file:") else os.path.abspath(os.path.expanduser(text))


def _quoted(text: str, quote: str) -> str:
    if "\0" in text:
        raise InvalidInputError(f"{text!r} holds a NUL character, which no name or path can")
    return quote + text.replace(quote, quote * 2) + quote
