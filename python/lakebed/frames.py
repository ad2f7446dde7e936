"""Reading a table into data frames, and writing data frames to one."""

from collections.abc import Mapping
from typing import Any, Literal

import duckdb

from lakebed import _engine, _sql
from lakebed._sources import Source
from lakebed.errors import AlreadyExistsError, ConflictError, InvalidInputError

Mode = Literal["error", "append", "overwrite", "overwrite_partitions", "ignore"]
Format = Literal["delta", "iceberg"]

_ATTEMPTS = 10


def read(
    path: _sql.Path,
    version: _sql.Version | None = None,
    *,
    timestamp: _sql.Time | None = None,
    format: Format | None = None,
    connection: duckdb.DuckDBPyConnection | None = None,
    **unknown: object,
) -> duckdb.DuckDBPyRelation:
    """Returns a table's rows as a lazy DuckDB relation.

    Narrow it with `filter` and `select`, which skip files and columns, and run it with `df`, `pl`, `to_arrow_table`
    or, in batches, `to_arrow_reader`. Without a version or time, each run sees the newest version.

    Args:
        path: The table's folder, local or remote, or one Iceberg metadata file.
        version: A Delta version, or an Iceberg snapshot id, branch or tag.
        timestamp: Read the newest version that is not later. Without a zone it is local time.
        format: Refuse a table of the other format.
        connection: Use this connection's secrets, settings and transaction. `path` may then be a table's name.

    Raises:
        NotFoundError: There is no table.
        VersionNotFoundError: The version or time cannot be read.
    """
    refuse_unknown(unknown)
    table = _sql.table_text(path, connection)
    rows = _sql.call("lakebed_read", table, version=version, timestamp=timestamp, format=format)
    return _engine.relation(f"FROM {rows}", connection)


def write(
    path: _sql.Path,
    data: Any,
    mode: Mode = "error",
    *,
    format: Format | None = None,
    partition_by: _sql.Columns | None = None,
    properties: Mapping[str, str] | None = None,
    merge_schema: bool = False,
    overwrite_schema: bool = False,
    replace_where: str | None = None,
    app_id: str | None = None,
    batch: int | None = None,
    message: str | None = None,
    connection: duckdb.DuckDBPyConnection | None = None,
    **unknown: object,
) -> None:
    """Writes data to a table in one commit, and creates the table if there is none.

    The data is streamed, and its columns are matched by name. A column that it lacks gets its default or NULL.

    Args:
        path: The table's folder, local or remote.
        data: A pandas or Polars frame, any Arrow data or stream, a DuckDB relation, a dict of columns, or an iterable
            of frames or Arrow batches. A pandas index is written if it has a name.
        mode: What to do if the table exists: `error`, `append`, `overwrite`, `ignore`, or `overwrite_partitions`,
            which replaces the partitions that the data has rows for.
        format: That of a new table; Delta by default. A table that exists must have it.
        partition_by: Likewise its partition columns. Iceberg also takes transforms, such as `days(ts)`.
        properties: Likewise its table properties.
        merge_schema: Add the columns that the table lacks, and widen types where the table allows it.
        overwrite_schema: With `overwrite`, take the columns and partitioning from this call.
        replace_where: With `overwrite`, replace only the rows that meet this SQL condition, as every new row must.
        app_id: With `batch`, do nothing if this application has already committed that number or a higher one.
        batch: See `app_id`.
        message: Recorded in the table's history.
        connection: Use this connection's secrets, settings and transaction. `path` may then be a table's name.

    Raises:
        AlreadyExistsError: The table exists and the mode is `error`.
        SchemaError: The table lacks a column, or a cast would change a value.
        ConflictError: Another writer was first, and the data is a stream that cannot be read again.
    """
    refuse_unknown(unknown)
    write_with(
        _sql.table_text(path, connection),
        data,
        connection,
        message,
        mode=mode,
        format=format,
        partition_by=_sql.names(partition_by),
        properties=properties or None,
        merge_schema=merge_schema,
        overwrite_schema=overwrite_schema,
        replace_where=replace_where,
        app_id=app_id,
        batch=batch,
    )


def write_with(
    table: str, data: Any, connection: duckdb.DuckDBPyConnection | None, message: str | None, **options: object
) -> bool:
    """Calls `lakebed_write` with the options. Returns False if the mode or the batch number left nothing to do."""
    with _engine.borrow(connection or _engine.owner(data), message) as borrowed:
        source = Source(borrowed, data)
        statement = "CALL " + _sql.call("lakebed_write", table, source.query, **options)
        appends, attempt = options["mode"] == "append", 0
        while True:
            attempt += 1
            try:
                with _engine.typed_errors():
                    return bool(source.execute(statement, appends=appends))
            except (ConflictError, AlreadyExistsError):
                # Writers that all find no table, or all add a column, should not have to retry by hand.
                if attempt == _ATTEMPTS or not appends or not source.can_read_again:
                    raise


def refuse_unknown(options: Mapping[str, object]) -> None:
    if options:
        raise _UnknownOptionError(f"There is no option {', '.join(options)}. help() lists those there are.")


class _UnknownOptionError(InvalidInputError, TypeError):
    """Also what Python itself raises for an unknown keyword."""
