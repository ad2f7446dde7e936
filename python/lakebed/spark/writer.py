"""`df.write`"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self

from duckdb.experimental.spark.sql import DataFrame, readwriter

from lakebed import _columns, _sql, frames
from lakebed.errors import NotFoundError, UnsupportedError
from lakebed.spark._options import TABLE_FORMATS, Configurable, choice, flag
from lakebed.table import Table

if TYPE_CHECKING:
    from lakebed.spark.session import SparkSession

_OPTIONS = (
    *("mergeSchema", "overwriteSchema", "replaceWhere", "partitionOverwriteMode", "txnAppId", "txnVersion"),
    *("userMetadata", "merge-schema", "overwrite-mode"),
)


class DataFrameWriter(Configurable):
    """Writes tables itself, and leaves CSV and Parquet files to DuckDB's writer."""

    def __init__(self, frame: DataFrame, session: "SparkSession") -> None:
        super().__init__()
        self._frame = frame
        self._session = session
        self._mode = "error"
        self._partition_by: list[str] | None = None

    def mode(self, saveMode: str | None) -> Self:
        if saveMode is not None:
            mode = choice("The mode", saveMode, "append", "overwrite", "ignore", "error", "errorifexists", "default")
            self._mode = "error" if mode in ("errorifexists", "default") else mode
        return self

    def partitionBy(self, *cols: str | Iterable[str]) -> Self:
        self._partition_by = [name for given in cols for name in _sql.names(given) or []]
        return self

    def save(
        self,
        path: _sql.Path,
        format: str | None = None,
        mode: str | None = None,
        partitionBy: _sql.Columns | None = None,
        **options: Any,
    ) -> None:
        """Writes the table or file at the path. For Iceberg it may be a table's name, as in Spark."""
        self._take(format or self._format or "parquet", mode, partitionBy, options)
        if self._format in TABLE_FORMATS:
            return self._write(_sql.table_text(path, self._session.conn if self._format == "iceberg" else None))
        kind = choice("The format", self._format, *TABLE_FORMATS, "csv", "parquet")
        if self._partition_by:
            raise UnsupportedError("Plain files cannot be partitioned. Choose the format delta or iceberg.")
        getattr(readwriter.DataFrameWriter(self._frame), kind)(str(path), self._mode, **self._options)

    def saveAsTable(
        self,
        name: str,
        format: str | None = None,
        mode: str | None = None,
        partitionBy: _sql.Columns | None = None,
        **options: Any,
    ) -> None:
        """Writes a table of the warehouse. A new one is Delta, unless the format or its catalog is Iceberg."""
        self._take(format or self._format or self._session._format_of_catalog(name), mode, partitionBy, options)
        self._write(name, replaces_iceberg=True)

    def insertInto(self, tableName: str, overwrite: bool | None = None) -> None:
        """Writes to a table that exists, matching columns by position."""
        self._frame = self._frame.toDF(*self._session.table(tableName).columns)
        overwrites = self._mode == "overwrite" if overwrite is None else overwrite
        self.mode("overwrite" if overwrites else "append")._write(tableName, inserts=True)

    def csv(self, path: _sql.Path, mode: str | None = None, **options: Any) -> None:
        self.save(path, "csv", mode, **options)

    def parquet(self, path: _sql.Path, mode: str | None = None, **options: Any) -> None:
        self.save(path, "parquet", mode, **options)

    def _take(self, format: str | None, mode: str | None, columns: _sql.Columns | None, options: Any) -> None:
        self._format = format and format.lower()
        self._partition_by = _sql.names(columns) or self._partition_by
        self.mode(mode).options(**options)

    def _is_iceberg(self, table: str) -> bool:
        try:
            return Table(table, connection=self._session.conn).format == "iceberg"
        except NotFoundError:
            return False

    def _write(self, table: str, *, replaces_iceberg: bool = False, inserts: bool = False) -> None:
        connection, conf = self._session.conn, self._session.conf
        options = self._known_options(*_OPTIONS)
        mode, condition = self._mode, options.get("replaceWhere")
        replaces = flag("overwriteSchema", options.get("overwriteSchema"))
        if mode == "overwrite" and condition is None:
            is_iceberg = self._is_iceberg(table)
            scope = options.get("partitionOverwriteMode", options.get("overwrite-mode"))
            # In Spark the setting reaches an Iceberg table only through INSERT, and saveAsTable replaces one whole.
            if scope is None and not replaces and (inserts or not is_iceberg):
                scope = conf.get("spark.sql.sources.partitionOverwriteMode", None)
            if choice("partitionOverwriteMode", scope or "static", "static", "dynamic") == "dynamic":
                mode = "overwrite_partitions"
            elif is_iceberg and replaces_iceberg:
                replaces = True
        always_merges = conf.get("spark.databricks.delta.schema.autoMerge.enabled", None)
        _columns.refuse_repeats(self._frame.columns)
        frames.write_with(
            table,
            self._frame.toDF(*self._frame.columns).relation,
            connection,
            options.get("userMetadata"),
            mode=mode,
            format=self._format,
            partition_by=self._partition_by,
            merge_schema=flag("mergeSchema", options.get("mergeSchema", options.get("merge-schema", always_merges))),
            # Scripts often set it whatever the mode, and Spark ignores it unless rows are overwritten.
            overwrite_schema=replaces and self._mode == "overwrite",
            replace_where=condition,
            app_id=options.get("txnAppId"),
            batch=options.get("txnVersion"),
            local_times=True,
        )
