"""Presents the caller's data to a statement as a query."""

import itertools
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import duckdb
from duckdb import _seam

from lakebed import _columns, _sql
from lakebed._attendant import Attendant
from lakebed._engine import Connection, borrow
from lakebed.errors import InvalidInputError, _typed

# An append of fewer rows ends before anyone could interrupt it, and is spared the cost of a thread.
_FEW_ROWS = 10_000
_HUGE = re.compile(r"\bU?HUGEINT(?=[,)\[]|$)")
_FORGOTTEN = re.compile("UUID|BIT|TIME WITH TIME ZONE|BIGNUM")


class Source:
    """`query` gives the data on the connection for as long as this object lives."""

    def __init__(self, connection: Connection, data: Any) -> None:
        self._connection = connection
        self._attendant = Attendant()
        # The data, or the last batch that was taken from it.
        self._data: Any = None
        self._is_small = False
        self._handle: object = None
        self.can_read_again = True
        if isinstance(data, duckdb.DuckDBPyRelation):
            self.query = self._query_of_relation(data)
        else:
            self.query = f"FROM {self._register(self._scannable(data))}"

    def execute(self, statement: str, parameters: object = None, *, appends: bool = False) -> list[tuple[Any, ...]]:
        """Runs a statement that reads `query`. `appends` says that it does little else."""

        def work() -> list[tuple[Any, ...]]:
            return self._connection.execute(statement, parameters).fetchall()

        try:
            return work() if appends and self._is_small else self._attendant.run(self._connection, work)
        except (duckdb.NotImplementedException, duckdb.InvalidInputException) as error:
            if '"lakebed":' not in str(error):
                self._refuse_unreadable_column()
            raise

    def _register(self, data: object) -> str:
        self._handle = handle = _seam.register_source(self._connection, data)
        return _sql.name(handle.name)

    def _query_of_relation(self, relation: duckdb.DuckDBPyRelation) -> str:
        _columns.refuse_repeats(relation.columns)
        if relation._con is self._connection:
            self._handle = relation
            return relation._registry_text()
        # Only its own connection sees its temporary tables and its transaction. Arrow takes an integer of 128 bits
        # for a decimal unchecked, and forgets some types, as UUID.
        columns = list(zip(map(_sql.name, relation.columns), map(str, relation.types), strict=True))
        sent = (
            f"{name}::{_HUGE.sub('DECIMAL(38, 0)', kind)} AS {name}" if _HUGE.search(kind) else name
            for name, kind in columns
        )
        taken = (f"{name}::{kind} AS {name}" if _FORGOTTEN.search(kind) else name for name, kind in columns)
        self.can_read_again = False
        stream = relation.select(", ".join(sent)).__arrow_c_stream__()
        return f"SELECT {', '.join(taken)} FROM {self._register(stream)}"

    def _scannable(self, data: Any) -> Any:
        if _columns.is_a(data, "pandas", "DataFrame"):
            return self._whole(_columns.from_pandas(data), len(data))
        if _columns.is_a(data, "polars", "DataFrame"):
            _columns.check_polars(data.schema)
            # DuckDB cannot read the stream's form of a column of NULLs.
            return self._whole(data.to_arrow() if "Null" in str(data.dtypes) else _Stream(data), len(data))
        if _columns.is_a(data, "polars", "LazyFrame"):
            return self._from_batches(itertools.chain([data.clear().collect()], data.collect_batches()))
        if isinstance(data, Mapping) or hasattr(data, "__arrow_c_array__") or _columns.is_a(data, "pyarrow", "Table"):
            table = _columns.to_arrow(data)
            return self._whole(table, len(table))
        if hasattr(data, "__arrow_c_stream__") or hasattr(data, "to_batches"):
            if _columns.is_a(schema := getattr(data, "schema", None), "pyarrow", "Schema"):
                _columns.check_arrow(schema)
                self._data = sys.modules["pyarrow"].Table.from_batches([], schema)
            self.can_read_again = False
            return data
        if isinstance(data, Iterable) and not isinstance(data, str | bytes):
            return self._from_batches(iter(data))
        raise _columns.not_data(data)

    def _whole(self, data: Any, rows: int) -> Any:
        self._data, self._is_small = data, rows < _FEW_ROWS
        return data

    def _from_batches(self, parts: Iterator[Any]) -> Any:
        import pyarrow as pa

        tables = map(_columns.to_arrow, parts)
        self._data = next(tables, None)
        if self._data is None:
            raise InvalidInputError("There are no batches, so the columns are unknown. Give at least an empty one.")
        schema = self._data.schema
        self.can_read_again = False

        def batches() -> Iterator[Any]:
            yield from self._data.to_batches()
            for table in tables:
                self._data = _columns.fit(table, schema)
                yield from self._data.to_batches()

        return pa.RecordBatchReader.from_batches(schema, self._attendant.relay(batches()))

    def _refuse_unreadable_column(self) -> None:
        """DuckDB names only the type or the value that it cannot read."""
        for name, column in _single_columns(self._data):
            with borrow() as probe:
                try:
                    handle = _seam.register_source(probe, column)
                    probe.execute(f"SELECT count(#1) FROM {_sql.name(handle.name)}").fetchall()
                except duckdb.Error as error:
                    raise _columns.unwritable(name, _typed(error)) from None


class _Stream:
    """Hides all of a Polars frame but its Arrow stream, for which DuckDB needs no PyArrow."""

    def __init__(self, frame: Any) -> None:
        self._frame = frame

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._frame.__arrow_c_stream__()


def _single_columns(data: Any) -> Iterator[tuple[object, Any]]:
    if _columns.is_a(data, "pandas", "DataFrame"):
        yield from ((name, data[[name]]) for name in data.columns)
    elif _columns.is_a(data, "pyarrow", "Table"):
        yield from ((name, data.select([name])) for name in data.schema.names)
    elif isinstance(data, _Stream):
        yield from ((name, _Stream(data._frame[[name]])) for name in data._frame.columns)
