"""Presents the caller's data to a statement as a query, refusing what DuckDB would silently change on the way in."""

import itertools
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import duckdb
from duckdb import _seam

from lakebed import _sql
from lakebed._attendant import Attendant
from lakebed._engine import Connection, borrow
from lakebed.errors import InvalidInputError, SchemaError, _typed


class Source:
    """`query` gives the data on the connection for as long as this object lives."""

    def __init__(self, connection: Connection, data: Any) -> None:
        self._connection = connection
        self._attendant: Attendant | None = None
        self._handle: object = None
        self.can_read_again = True
        if isinstance(data, duckdb.DuckDBPyRelation):
            self.query = self._query_of_relation(data)
        else:
            self._data = self._scannable(data)
            self.query = f"FROM {self._register(self._data)}"

    def execute(self, statement: str, parameters: object = None, *, is_long: bool = False) -> list[tuple[Any, ...]]:
        """Runs a statement that reads `query`. `is_long` says that it may spend long on something else."""

        def work() -> list[tuple[Any, ...]]:
            return self._connection.execute(statement, parameters).fetchall()

        attendant = self._attendant or (Attendant() if is_long else None)
        try:
            return attendant.run(self._connection, work) if attendant else work()
        except (duckdb.NotImplementedException, duckdb.InvalidInputException):
            self._refuse_unreadable_column()
            raise

    def _register(self, data: object) -> str:
        self._handle = handle = _seam.register_source(self._connection, data)
        return _sql.name(handle.name)

    def _query_of_relation(self, relation: duckdb.DuckDBPyRelation) -> str:
        _refuse_repeats(relation.columns)
        self._data = None
        if relation._con is self._connection:
            self._handle = relation
            return relation._registry_text()
        # Only its own connection sees its temporary tables and its transaction. Arrow forgets some types, as UUID.
        casts = (
            f"#{position}{'' if _survives_arrow(kind) else f'::{kind}'} AS {_sql.name(column)}"
            for position, (column, kind) in enumerate(zip(relation.columns, relation.types, strict=True), start=1)
        )
        self.can_read_again = False
        return f"SELECT {', '.join(casts)} FROM {self._register(relation.__arrow_c_stream__())}"

    def _scannable(self, data: Any) -> Any:
        if _is(data, "pandas", "DataFrame"):
            return _from_pandas(data)
        if _is(data, "polars", "DataFrame"):
            _check_polars(data.schema)
            return _Stream(data)
        if _is(data, "polars", "LazyFrame"):
            _check_polars(data.collect_schema())
            return self._from_batches(itertools.chain([data.clear().collect()], data.collect_batches()))
        if isinstance(data, Mapping):
            return self._scannable(_arrow_table(data))
        if hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__") or hasattr(data, "to_batches"):
            _refuse_repeats(getattr(getattr(data, "schema", None), "names", ()))
            self.can_read_again = hasattr(data, "__len__")
            return data
        if isinstance(data, Iterable) and not isinstance(data, str | bytes):
            return self._from_batches(iter(data))
        raise _not_data(data)

    def _from_batches(self, parts: Iterator[Any]) -> Any:
        import pyarrow as pa

        tables = map(_batch_as_arrow, parts)
        first = next(tables, None)
        if first is None:
            raise InvalidInputError("There are no batches, so the columns are unknown. Give at least an empty one.")
        schema = first.schema
        _refuse_repeats(schema.names)
        fitted = (_fit(table, schema) for table in itertools.chain([first], tables))
        self._attendant = Attendant()
        self.can_read_again = False
        batches = itertools.chain.from_iterable(table.to_batches() for table in self._attendant.relay(fitted))
        return pa.RecordBatchReader.from_batches(schema, batches)

    def _refuse_unreadable_column(self) -> None:
        """DuckDB names only the type that it cannot read."""
        for name, column in _single_columns(self._data):
            with borrow() as probe:
                try:
                    handle = _seam.register_source(probe, column)
                    probe.execute(f"FROM {_sql.name(handle.name)} LIMIT 0").fetchall()
                except duckdb.Error as error:
                    raise _unwritable(name, _typed(error)) from None


class _Stream:
    """Hides all but the Arrow stream, for which DuckDB needs no PyArrow."""

    def __init__(self, frame: Any) -> None:
        self.frame = frame

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.frame.__arrow_c_stream__()


def _survives_arrow(kind: Any) -> bool:
    return not any(word in str(kind) for word in ("UUID", "BIT", "TIME WITH TIME ZONE", "BIGNUM"))


def _is(data: object, module: str, kind: str) -> bool:
    """Imports nothing: an instance exists only once its module is loaded."""
    return isinstance(data, getattr(sys.modules.get(module), kind, ()))


def _not_data(data: object) -> TypeError:
    return TypeError(
        f"Cannot write a {type(data).__name__}. Give a pandas or Polars frame, Arrow data, a DuckDB relation, "
        "a dict of columns, or an iterable of frames or Arrow batches."
    )


def _unwritable(column: object, reason: object) -> SchemaError:
    return SchemaError(f"Column {column} cannot be written: {reason}. Convert it to another type first.")


def _refuse_repeats(columns: Iterable[object]) -> None:
    seen = set()
    for column in columns:
        if (folded := str(column).lower()) in seen:
            raise SchemaError(f"The data has two columns named {column}, ignoring case. Rename one.")
        seen.add(folded)


def _check_polars(schema: Mapping[str, Any]) -> None:
    _refuse_repeats(schema)
    for name, kind in schema.items():
        if kind.is_object():
            raise _unwritable(name, "it holds Python objects")


def _with_named_index(frame: Any) -> Any:
    """An index that has a name is data. One that has none only counts rows."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame
    _refuse_repeats(frame.columns)
    return frame


def _from_pandas(frame: Any) -> Any:
    frame = _with_named_index(frame)
    # DuckDB guesses the type of Python objects from a sample, and turns what does not fit into text.
    infer = sys.modules["pandas"].api.types.infer_dtype
    if any(kind == "object" and infer(frame[name]) != "string" for name, kind in frame.dtypes.items()):
        return _arrow_table(frame)
    return frame


def _arrow_table(columns: Any) -> Any:
    import pyarrow as pa

    arrays = {}
    for name, values in columns.items():
        try:
            arrays[str(name)] = values if isinstance(values, pa.ChunkedArray) else pa.array(values)
        except (pa.ArrowException, OverflowError, TypeError) as error:
            raise _unwritable(name, error) from None
    return pa.table(arrays)


def _batch_as_arrow(part: Any) -> Any:
    import pyarrow as pa

    if _is(part, "pandas", "DataFrame"):
        return _arrow_table(_with_named_index(part))
    if _is(part, "polars", "DataFrame"):
        _check_polars(part.schema)
    if not hasattr(part, "__arrow_c_stream__") and not hasattr(part, "__arrow_c_array__"):
        raise _not_data(part)
    return pa.table(part)


def _fit(table: Any, schema: Any) -> Any:
    """A later batch in the columns of the first. Readers that work in chunks often type numbers differently."""
    import pyarrow as pa

    if table.schema.equals(schema):
        return table
    if differing := set(table.schema.names) ^ set(schema.names):
        raise SchemaError(f"Column {min(differing)} is in some batches and not in others")
    columns = []
    for field in schema:
        column = table[field.name]
        try:
            cast = pa.nulls(len(column), field.type) if column.null_count == len(column) else column.cast(field.type)
            are_numbers = all(pa.types.is_integer(t) or pa.types.is_floating(t) for t in (column.type, field.type))
            fits = column.type == field.type or cast.null_count == len(cast)
            fits = fits or (are_numbers and cast.cast(column.type).equals(column))
        except pa.ArrowException:
            fits = False
        if not fits:
            raise SchemaError(f"Column {field.name} is {field.type} in the first batch and {column.type} in a later one")
        columns.append(cast)
    return pa.Table.from_arrays(columns, schema=schema)


def _single_columns(data: Any) -> Iterator[tuple[object, Any]]:
    if isinstance(data, _Stream):
        yield from ((name, _Stream(data.frame[[name]].head(0))) for name in data.frame.columns)
    elif _is(data, "pandas", "DataFrame"):
        yield from ((name, data[[name]]) for name in data.columns)
    elif _is(getattr(data, "schema", None), "pyarrow", "Schema"):
        pa = sys.modules["pyarrow"]
        yield from ((field.name, pa.RecordBatchReader.from_batches(pa.schema([field]), [])) for field in data.schema)
