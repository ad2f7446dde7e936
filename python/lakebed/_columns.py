"""Checks the columns of data frames, and refuses what DuckDB or PyArrow would silently change on the way in."""

import sys
from collections.abc import Iterable, Mapping
from typing import Any

from lakebed.errors import SchemaError

# Objects of these types need no check, which would take longer than the write.
_ALWAYS_KEPT = {"date", "bytes", "NoneType", "NaTType"}


def is_a(data: object, module: str, kind: str) -> bool:
    """Imports nothing: an instance exists only once its module is loaded."""
    return isinstance(data, getattr(sys.modules.get(module), kind, ()))


def not_data(data: object) -> TypeError:
    return TypeError(
        f"Cannot write a {type(data).__name__}. Give a pandas or Polars frame, Arrow data, a DuckDB relation, "
        "a dict of columns, or an iterable of frames or Arrow batches."
    )


def unwritable(column: object, reason: object) -> SchemaError:
    return SchemaError(f"Column {column} cannot be written: {reason}. Convert it to another type first.")


def refuse_repeats(columns: Iterable[object]) -> None:
    seen = set()
    for column in columns:
        if (folded := str(column).lower()) in seen:
            raise SchemaError(f"The data has two columns named {column}, ignoring case. Rename one.")
        seen.add(folded)


def check_polars(schema: Mapping[str, Any]) -> None:
    refuse_repeats(schema)
    for name, kind in schema.items():
        if kind.is_object():
            raise unwritable(name, "it holds Python objects")
        if "Int128" in str(kind):
            raise unwritable(name, "Arrow has no integers of 128 bits")


def check_arrow(schema: Any) -> None:
    def check(column: str, kind: Any) -> None:
        # DuckDB would read a pandas period as its bare number, and trips over these scales.
        is_pandas = getattr(kind, "extension_name", "").startswith("pandas.")
        if is_pandas or not 0 <= getattr(kind, "scale", 0) <= getattr(kind, "precision", 0):
            raise unwritable(column, f"no table has the type {kind}")
        for index in range(kind.num_fields):
            check(column, kind.field(index).type)

    refuse_repeats(schema.names)
    for field in schema:
        check(field.name, field.type)


def from_pandas(frame: Any) -> Any:
    """The frame, or an Arrow table if DuckDB would not read one of its columns exactly."""
    frame = _with_named_index(frame)
    return to_arrow(frame) if any(_needs_arrow(frame, *column) for column in frame.dtypes.items()) else frame


def to_arrow(data: Any) -> Any:
    import pyarrow as pa

    if is_a(data, "pandas", "DataFrame"):
        data = _with_named_index(data)
    if isinstance(data, Mapping) or is_a(data, "pandas", "DataFrame"):
        arrays = {str(name): _arrow_column(name, values) for name, values in data.items()}
        if len({len(array) for array in arrays.values()}) > 1:
            raise SchemaError(f"Column {min(arrays, key=lambda name: len(arrays[name]))} is shorter than another")
        data = pa.table(arrays)
    elif is_a(data, "polars", "DataFrame"):
        check_polars(data.schema)
        data = data.to_arrow()
    elif not hasattr(data, "__arrow_c_stream__") and not hasattr(data, "__arrow_c_array__"):
        raise not_data(data)
    table = data if isinstance(data, pa.Table) else pa.table(data)
    check_arrow(table.schema)
    return table


def fit(table: Any, schema: Any) -> Any:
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
            kinds = [pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal]
            are_numbers = all(any(is_kind(kind) for is_kind in kinds) for kind in (column.type, field.type))
            fits = column.type == field.type or cast.null_count == len(cast)
            fits = fits or (are_numbers and cast.cast(column.type).equals(column))
        except pa.ArrowException:
            fits = False
        if not fits:
            raise SchemaError(
                f"Column {field.name} is {field.type} in the first batch and {column.type} in a later one"
            )
        columns.append(cast)
    return pa.Table.from_arrays(columns, schema=schema)


def _with_named_index(frame: Any) -> Any:
    """An index that has a name is data. One that has none only counts rows."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame
    refuse_repeats(frame.columns)
    return frame


def _needs_arrow(frame: Any, name: object, kind: Any) -> bool:
    """DuckDB turns categories, and objects that its sample missed, into text, and cuts zoned times to microseconds."""
    if kind.name in ("object", "category"):
        values = frame[name] if kind.name == "object" else kind.categories
        return bool(sys.modules["pandas"].api.types.infer_dtype(values) != "string")
    return hasattr(kind, "pyarrow_dtype") or (hasattr(kind, "tz") and kind.unit == "ns")


def _arrow_column(name: object, values: Any) -> Any:
    import pyarrow as pa

    if isinstance(values, str | bytes) or not hasattr(values, "__len__"):
        raise SchemaError(f"Column {name} needs a list of values. A dict holds whole columns, not one row.")
    try:
        array = values if isinstance(values, pa.ChunkedArray) else pa.array(values)
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError) as error:
        raise unwritable(name, error) from None
    # Among Python objects PyArrow takes a datetime for a date, drops zones and nanoseconds, and encodes text.
    are_objects = isinstance(values, list | tuple) or str(getattr(values, "dtype", "")) == "object"
    may_change = are_objects and any(word in str(array.type) for word in ("date", "time", "duration", "binary"))
    if may_change and not {kind.__name__ for kind in set(map(type, values))} <= _ALWAYS_KEPT:
        for given, taken in zip(values, array.to_pylist(), strict=True):
            if not _is_kept(given, taken):
                raise unwritable(name, f"{given!r} would become {taken!r}")
    return array


def _is_kept(given: Any, taken: Any) -> bool:
    if isinstance(taken, dict):
        return all(_is_kept(given.get(key), value) for key, value in taken.items())
    if isinstance(taken, list):
        return all(map(_is_kept, given, taken))
    return taken is None or given == taken or (given != given and taken != taken)
