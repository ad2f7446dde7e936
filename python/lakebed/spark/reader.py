"""`spark.read`"""

import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from duckdb.experimental.spark.sql import DataFrame, readwriter

from lakebed import _engine, _sql
from lakebed.errors import InvalidInputError
from lakebed.spark._options import TABLE_FORMATS, Configurable, choice, flag

if TYPE_CHECKING:
    from lakebed.spark.session import SparkSession

_VERSIONS = ("versionAsOf", "snapshot-id", "branch", "tag")
_TIMES = ("timestampAsOf", "as-of-timestamp")
_STARTS = ("startingVersion", "startingTimestamp")
_ENDS = ("endingVersion", "endingTimestamp")
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)


class DataFrameReader(Configurable):
    """Reads tables itself, and leaves CSV, JSON and Parquet files to DuckDB's reader."""

    def __init__(self, session: "SparkSession") -> None:
        super().__init__()
        self._session = session
        self._schema: Any = None

    def schema(self, schema: Any) -> Self:
        self._schema = schema
        return self

    def load(self, path: _sql.Path, format: str | None = None, schema: Any = None, **options: Any) -> DataFrame:
        """The table or file at the path. For Iceberg it may be a table's name, as in Spark."""
        self.format(format or self._format or "parquet").schema(schema or self._schema).options(**options)
        if self._format in TABLE_FORMATS:
            return self._read(_sql.table_text(path, self._session.conn if self._format == "iceberg" else None))
        files = readwriter.DataFrameReader(self._session)
        if choice("The format", self._format, *TABLE_FORMATS, "csv", "json", "parquet") == "csv":
            return files.csv(str(path), self._schema, **self._options)
        return files.load(str(path), self._format, self._schema, **self._options)

    def table(self, tableName: str) -> DataFrame:
        return self._read(tableName) if self._options else self._session.table(tableName)

    def csv(self, path: str | Path, schema: Any = None, **options: Any) -> DataFrame:
        return self.load(path, "csv", schema, **options)

    def json(self, path: str | Path, schema: Any = None, **options: Any) -> DataFrame:
        return self.load(path, "json", schema, **options)

    def parquet(self, path: str | Path, **options: Any) -> DataFrame:
        return self.load(path, "parquet", **options)

    def _read(self, table: str) -> DataFrame:
        if self._schema is not None:
            raise InvalidInputError("A table has its own schema. Leave this one out, and cast after reading.")
        if any(key.lower() == "readchangefeed" and flag(key, value) for key, value in self._options.items()):
            options = self._known_options("readChangeFeed", *_STARTS, *_ENDS)
            if (start := _point(options, _STARTS)) is None:
                raise InvalidInputError(f"readChangeFeed needs {' or '.join(_STARTS)}")
            rows = _sql.call("table_changes", table, start, _point(options, _ENDS))
        else:
            options = self._known_options("readChangeFeed", *_VERSIONS, *_TIMES)
            version, time = _point(options, _VERSIONS), _point(options, _TIMES)
            rows = _sql.call("lakebed_read", table, version=version, timestamp=time, format=self._format)
        return self._session._frame(_engine.relation(f"FROM {rows}", self._session.conn))


def _point(options: dict[str, Any], names: tuple[str, ...]) -> object:
    """The version or time in whichever of the options is given."""
    given = [name for name in names if name in options]
    if len(given) > 1:
        raise InvalidInputError(f"Give only one of {' and '.join(given)}")
    if given == ["as-of-timestamp"]:
        return _EPOCH + datetime.timedelta(milliseconds=int(options["as-of-timestamp"]))
    return options[given[0]] if given else None
