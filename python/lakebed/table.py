"""One table, its history and its upkeep."""

import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import duckdb
from duckdb import DuckDBPyRelation

from lakebed import _engine, _sql, frames
from lakebed._attendant import Attendant
from lakebed._sources import Source
from lakebed.errors import InvalidInputError

Parameters = Sequence[object] | Mapping[str, object]

_UPSERT = "WHEN MATCHED THEN UPDATE BY NAME WHEN NOT MATCHED THEN INSERT BY NAME"


class Table:
    """A Delta or Iceberg table. It holds no version: each call sees the newest. Safe to share and to pickle.

    Conditions are SQL. Pass values as `params`, for `?` or `$name`, and never by formatting them into the text.

    Attributes:
        format: `delta` or `iceberg`.
        location: The table's folder.
    """

    def __init__(self, path: _sql.Path, *, connection: duckdb.DuckDBPyConnection | None = None) -> None:
        """Opens the table at a path, or raises `NotFoundError`.

        With a connection, `path` may be a table's name, and every call uses that connection, on one thread at a time.
        """
        self._connection = connection
        self._text = _sql.table_text(path, connection)
        self._name: str
        self.format: str
        self.location: str
        self._name, self.format, self.location, _ = self._look_up("lakebed_locate")[0]

    def __repr__(self) -> str:
        return f"lakebed.Table({self._text!r})"

    @property
    def version(self) -> int | None:
        """The current Delta version or Iceberg snapshot id. None for an Iceberg table that has no snapshot yet."""
        version: int | None = self._look_up("lakebed_locate")[0][3]
        return version

    def read(self, version: _sql.Version | None = None, *, timestamp: _sql.Time | None = None) -> DuckDBPyRelation:
        """The rows, as `lakebed.read` gives them."""
        return frames.read(self._text, version, timestamp=timestamp, connection=self._connection)

    def history(self, limit: int | None = None) -> DuckDBPyRelation:
        """The versions, newest first, as DESCRIBE HISTORY lists them."""
        newest = "" if limit is None else f" LIMIT {int(limit)}"
        return self._relation(f"(DESCRIBE HISTORY {self._name}{newest})")

    def detail(self) -> DuckDBPyRelation:
        """One row with the table's size, partitioning and properties, as DESCRIBE DETAIL gives it."""
        return self._relation(f"(DESCRIBE DETAIL {self._name})")

    def diff(
        self,
        start: _sql.Version | _sql.Time,
        end: _sql.Version | _sql.Time | None = None,
        *,
        key: _sql.Columns | None = None,
    ) -> DuckDBPyRelation:
        """The net difference between two versions or times: the table's columns and `_change_type`.

        `end` is the current version by default. With a key, a row that changed shows as an update.
        """
        return self._relation(_sql.call("table_diff", self._text, start, end, key=_sql.names(key)))

    def changes(
        self,
        start: _sql.Version | _sql.Time,
        end: _sql.Version | _sql.Time | None = None,
        *,
        key: _sql.Columns | None = None,
    ) -> DuckDBPyRelation:
        """Like `diff` for each commit from `start` to `end`, both included, with its version and time."""
        return self._relation(_sql.call("table_changes", self._text, start, end, key=_sql.names(key)))

    def follow(
        self,
        since: int | None = None,
        *,
        key: _sql.Columns | None = None,
        interval: float = 0.2,
        timeout: float | None = None,
    ) -> Iterator[DuckDBPyRelation]:
        """Yields the `changes` of each later commit as it lands, except those that only move rows or alter columns.

        Args:
            since: The last version that you have seen. By default the current one.
            key: As for `changes`.
            interval: Seconds between two looks at the table.
            timeout: End after so many seconds without a commit. By default it never ends.
        """
        return self._follow(self.version if since is None else since, _sql.names(key), interval, timeout)

    def _follow(
        self, since: int | None, key: list[str] | None, interval: float, timeout: float | None
    ) -> Iterator[DuckDBPyRelation]:
        quiet_since = time.monotonic()
        while True:
            commits = self._look_up("lakebed_commits_since", since)
            for since, changes_rows in commits:
                if changes_rows:
                    yield self.changes(since, since, key=key)
                quiet_since = time.monotonic()
            if not commits:
                left = interval if timeout is None else quiet_since + timeout - time.monotonic()
                if timeout is not None and left <= 0:
                    return
                time.sleep(min(interval, left))

    def delete(self, where: str | None = None, params: Parameters | None = None, *, message: str | None = None) -> int:
        """Deletes the rows that meet the condition, or all, and returns how many."""
        return self._count(f"DELETE FROM {self._name}{_sql.where(where)}", params, message)

    def update(
        self,
        set: Mapping[str, object] | None = None,
        where: str | None = None,
        params: Parameters | None = None,
        *,
        values: Mapping[str, object] | None = None,
        message: str | None = None,
    ) -> int:
        """Changes the rows that meet the condition, or all, and returns how many.

        Args:
            set: Columns and their new values, where text is a SQL expression, as in `{"amount": "amount * 2"}`.
            where: A SQL condition.
            params: The values of the parameters in `set` and `where`.
            values: Columns and their new values, where text is text.
            message: Recorded in the table's history.
        """
        assignments = [
            f"{_sql.name(column)} = ({value if are_sql and isinstance(value, str) else _sql.literal(value)}\n)"
            for given, are_sql in [(set, True), (values, False)]
            for column, value in (given or {}).items()
        ]
        if not assignments:
            raise InvalidInputError("update needs at least one column, in set or in values")
        return self._count(f"UPDATE {self._name} SET {', '.join(assignments)}{_sql.where(where)}", params, message)

    def merge(
        self,
        data: Any,
        on: _sql.Columns,
        clauses: str | None = None,
        params: Parameters | None = None,
        *,
        merge_schema: bool = False,
        message: str | None = None,
    ) -> int:
        """Updates the rows that the data matches and inserts the rest. Returns how many rows changed.

        Args:
            data: As for `lakebed.write`, and checked in the same way unless there are `clauses`.
            on: The key columns, or a SQL condition on `target` and `source`.
            clauses: SQL in place of the default, such as `WHEN MATCHED AND source.gone THEN DELETE`.
            params: The values of the parameters in `on` and `clauses`.
            merge_schema: Add the columns that the table lacks.
            message: Recorded in the table's history.
        """
        if isinstance(on, str) and on.lower() not in map(str.lower, self.read().columns):
            condition = on
        else:
            condition = " AND ".join(f"target.{key} = source.{key}" for key in map(_sql.name, _sql.names(on) or []))
        if not condition:
            raise InvalidInputError("merge needs key columns or a condition")
        with _engine.borrow(self._connection or _engine.owner(data), message) as connection:
            source = Source(connection, data)
            checked = _sql.call("lakebed_exact_rows", self._text, source.query, merge_schema=merge_schema)
            statement = (
                f"MERGE {'WITH SCHEMA EVOLUTION' if merge_schema else ''} INTO {self._name} AS target "
                f"USING {f'({source.query})' if clauses else checked} AS source ON ({condition}\n) {clauses or _UPSERT}"
            )
            return int(source.execute(statement, params)[0][0])

    def restore(
        self, version: _sql.Version | None = None, *, timestamp: _sql.Time | None = None, message: str | None = None
    ) -> DuckDBPyRelation:
        """Makes a new version with the rows, columns and constraints of an old one. Returns RESTORE's figures."""
        if (version is None) == (timestamp is None):
            raise InvalidInputError("restore needs either a version or a timestamp")
        unit, point = ("VERSION", version) if timestamp is None else ("TIMESTAMP", timestamp)
        return self._run(f"RESTORE TABLE {self._name} TO {unit} AS OF {_sql.literal(point)}", message)

    def undo(
        self,
        version: int,
        *,
        key: _sql.Columns | None = None,
        keep_current: bool = False,
        allow_duplicates: bool = False,
        dry_run: bool = False,
        message: str | None = None,
    ) -> DuckDBPyRelation:
        """Takes back what one version did to the rows, and keeps every later commit. Returns UNDO's figures.

        Args:
            version: The version to take back.
            key: The columns that identify a row, to undo cell by cell.
            keep_current: Where a later commit changed the same cell, keep that instead of failing.
            allow_duplicates: Without a key, bring rows back even if they may be there again.
            dry_run: Return the rows that would change, and change nothing.
            message: Recorded in the table's history.
        """
        statement = f"UNDO TABLE {self._name} VERSION {_sql.literal(version)}{_listed(' KEY', key)}"
        flags = {"ON CONFLICT KEEP CURRENT": keep_current, "ALLOW DUPLICATES": allow_duplicates, "DRY RUN": dry_run}
        return self._run(statement + _chosen(flags), message)

    def optimize(self, where: str | None = None, *, zorder_by: _sql.Columns | None = None) -> DuckDBPyRelation:
        """Joins small files, in the partitions that meet the condition or in all. Returns OPTIMIZE's figures."""
        return self._run(f"OPTIMIZE {self._name}{_sql.where(where)}{_listed(' ZORDER BY', zorder_by)}")

    def vacuum(
        self, retain_hours: float | None = None, *, force: bool = False, dry_run: bool = False
    ) -> DuckDBPyRelation:
        """Deletes the files that no retained version needs. Returns what VACUUM does.

        Args:
            retain_hours: How much history to keep. By default the table's retention.
            force: Allow less than the table's retention.
            dry_run: List the files, and delete nothing.
        """
        retain = "" if retain_hours is None else f" RETAIN {float(retain_hours)} HOURS"
        return self._run(f"VACUUM {self._name}{retain}{_chosen({'FORCE': force, 'DRY RUN': dry_run})}")

    def verify(self) -> DuckDBPyRelation:
        """Checks every retained version. Returns one row for each problem."""
        return self._run(f"VERIFY TABLE {self._name}")

    def _relation(self, rows: str) -> DuckDBPyRelation:
        return _engine.relation(f"FROM {rows}", self._connection)

    def _look_up(self, function: str, *arguments: object) -> list[tuple[Any, ...]]:
        with _engine.borrow(self._connection) as connection:
            return connection.execute(f"FROM {_sql.call(function, self._text, *arguments)}").fetchall()

    def _count(self, statement: str, params: Parameters | None, message: str | None) -> int:
        with _engine.borrow(self._connection, message) as connection:
            return int(Attendant().run(connection, lambda: connection.execute(statement, params).fetchall())[0][0])

    def _run(self, statement: str, message: str | None = None) -> DuckDBPyRelation:
        """Runs the statement now, and keeps its result."""
        with _engine.borrow(self._connection or _engine.reader(), message) as connection:
            return Attendant().run(connection, lambda: connection.sql(statement).materialize())


def _listed(keyword: str, columns: _sql.Columns | None) -> str:
    names = _sql.names(columns)
    return f"{keyword} ({', '.join(map(_sql.name, names))})" if names else ""


def _chosen(flags: Mapping[str, bool]) -> str:
    return "".join(f" {words}" for words, is_on in flags.items() if is_on)
