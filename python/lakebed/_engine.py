"""The database behind calls that name no connection. Opening one takes far longer than a small write, so it is kept."""

import ctypes
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeAlias

import duckdb

from lakebed import _sql
from lakebed.errors import Error, _typed

Connection: TypeAlias = duckdb.DuckDBPyConnection


def new_database() -> Connection:
    return duckdb.connect(config={"autoinstall_known_extensions": False})


class _Shared:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._database: Connection | None = None
        self.idle: list[Connection] = []
        self.threads = threading.local()

    def cursor(self) -> Connection:
        with self._lock:
            if self._database is None:
                self._database = new_database()
            return self._database.cursor()


_shared = _Shared()


def _start_over_after_fork() -> None:
    global _shared
    # The child has none of the database's threads, and closing it would wait for them for ever.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(_shared))
    _shared = _Shared()


os.register_at_fork(after_in_child=_start_over_after_fork)


def reader() -> Connection:
    """A new connection to the shared database, for a result that the caller keeps."""
    return _shared.cursor()


def cursor() -> Connection:
    """A new connection to the shared database, for use with `typed_errors`."""
    connection = _shared.cursor()
    connection.execute("SET errors_as_json = true; SET enable_progress_bar = false")
    return connection


@contextmanager
def typed_errors() -> Iterator[None]:
    global _shared
    try:
        yield
    except Error:
        raise
    except duckdb.Error as error:
        if isinstance(error, duckdb.FatalException):
            # DuckDB has given the database up, and would fail every later call.
            _shared = _Shared()
        raise _typed(error) from None


@contextmanager
def transaction() -> Iterator[Connection]:
    """A new connection in a transaction, which is committed unless the block raises."""
    with typed_errors(), cursor() as connection:
        yield connection.execute("BEGIN")
        connection.execute("COMMIT")


@contextmanager
def borrow(connection: Connection | None = None, message: str | None = None) -> Iterator[Connection]:
    """The caller's connection or an idle one of ours, raising Lakebed's errors and signing commits with `message`."""
    shared = _shared
    settings: dict[str, object] = {} if message is None else {"lakebed_commit_message": message}
    if connection is not None:
        with typed_errors(), _settings(connection, {**settings, "errors_as_json": True}):
            yield connection
        return
    try:
        own = shared.idle.pop()
    except IndexError:
        own = cursor()
    with typed_errors(), _settings(own, settings):
        yield own
    # After an error, or Ctrl-C, it may hold an open result and is dropped.
    shared.idle.append(own)


@contextmanager
def _settings(connection: Connection, settings: dict[str, object]) -> Iterator[None]:
    before = {name: connection.execute(f"SELECT current_setting('{name}')").fetchall()[0][0] for name in settings}
    try:
        for name, value in settings.items():
            connection.execute(f"SET {name} = {_sql.literal(value)}")
        yield
    finally:
        for name, value in before.items():
            connection.execute(f"SET {name} = {_sql.literal(value)}")


def relation(query: str, connection: Connection | None = None) -> duckdb.DuckDBPyRelation:
    """A lazy relation. One thread's relations share a connection, because only then can they be joined."""
    connection = connection or _thread_connection()
    try:
        return connection.sql(query)
    except duckdb.CatalogException as error:
        # Unlike a failed statement, this leaves the caller's transaction usable.
        raise _typed(error) from None
    except duckdb.Error:
        pass
    # Only executing gives an error's JSON form, which tells its kind. The relation's later errors should stay readable.
    with borrow(connection):
        connection.execute(f"DESCRIBE {query}").fetchall()
        return connection.sql(query)


def owner(data: object) -> Connection | None:
    """The connection of a relation that `relation` gave this thread. A write on it reads in the same transaction."""
    ours = getattr(_shared.threads, "connection", None)
    return ours if isinstance(data, duckdb.DuckDBPyRelation) and data._con is ours else None


def _thread_connection() -> Connection:
    threads = _shared.threads
    try:
        # This fails while an earlier relation is being streamed.
        connection: Connection = threads.connection.execute("SELECT 1")
        connection.fetchall()
    except (AttributeError, duckdb.Error):
        threads.connection = connection = _shared.cursor()
    return connection
