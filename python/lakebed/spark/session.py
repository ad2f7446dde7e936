"""The session, its settings, and what its data frames gain over DuckDB's."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import duckdb
from duckdb.experimental.spark import context, sql
from duckdb.experimental.spark.sql import DataFrame, dataframe

from lakebed import _engine, _sql
from lakebed.connection import connect
from lakebed.errors import NotFoundError, UnsupportedError
from lakebed.spark.reader import DataFrameReader
from lakebed.spark.writer import DataFrameWriter

_NAME_PART = re.compile(r"`((?:[^`]|``)*)`|([^.]+)")
_CATALOG_SETTING = re.compile(r"spark\.sql\.catalog\.(?!spark_catalog$)([^.]+)")
# These live in the connection, where SQL can set them too.
_CONNECTION_SETTINGS = {
    "spark.sql.session.timeZone": "TimeZone",
    "spark.databricks.delta.commitInfo.userMetadata": "lakebed_commit_message",
    "spark.sql.sources.partitionOverwriteMode": "spark.sql.sources.partitionOverwriteMode",
    "spark.databricks.delta.schema.autoMerge.enabled": "spark.databricks.delta.schema.autoMerge.enabled",
}
_REFUSED_SETTINGS = {
    r"spark\.wap\.": "Write to the branch by name, as in t.branch_audit.",
    r"spark\.databricks\.delta\.write\.txn(AppId|Version)$": "Give the write the options txnAppId and txnVersion.",
    r"spark\.databricks\.delta\.properties\.defaults\.|spark\.sql\.catalog\.[^.]+\.table-(default|override)\.": (
        "Give each table its TBLPROPERTIES."
    ),
}


class _Context(context.SparkContext):
    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self._connection = connection

    def setLogLevel(self, logLevel: str) -> None:
        """There is no log."""


class RuntimeConfig(sql.RuntimeConfig):
    """Keeps every setting. Those that only tune Spark have no effect."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        super().__init__(connection)
        self._values: dict[str, str] = {}

    def set(self, key: str, value: object) -> None:
        text = str(value).lower() if isinstance(value, bool) else str(value)
        for pattern, remedy in _REFUSED_SETTINGS.items():
            if re.match(pattern, key):
                raise UnsupportedError(f"Lakebed cannot obey {key}, which changes what is written. {remedy}")
        if key in _CONNECTION_SETTINGS:
            with _engine.borrow(self._connection):
                self._connection.execute(f"SET {_sql.name(_CONNECTION_SETTINGS[key])} = {_sql.literal(text)}")
        else:
            self._values[key] = text

    def get(self, key: str, default: Any = ...) -> Any:
        if key in _CONNECTION_SETTINGS:
            query = "SELECT current_setting(?)::VARCHAR"
            return self._connection.execute(query, [_CONNECTION_SETTINGS[key]]).fetchall()[0][0]
        return self._values[key] if default is ... else self._values.get(key, default)

    def unset(self, key: str) -> None:
        if key in _CONNECTION_SETTINGS:
            self._connection.execute(f"RESET {_sql.name(_CONNECTION_SETTINGS[key])}")
        self._values.pop(key, None)


class Catalog(sql.Catalog):
    def tableExists(self, tableName: str) -> bool:
        try:
            self._session.table(tableName)
        except NotFoundError:
            return False
        return True


class SparkSession(sql.SparkSession):
    """A session on the warehouse in `spark.sql.warehouse.dir`, or else on that of `lakebed.connect()`."""

    _active: ClassVar["SparkSession | None"] = None

    def __init__(self, warehouse: _sql.Path | None = None) -> None:
        connection = connect(warehouse)
        connection.execute("SET default_null_order = 'nulls_first_on_asc_last_on_desc'")
        super().__init__(_Context(connection))
        self._conf: RuntimeConfig = RuntimeConfig(connection)

    class Builder(sql.SparkSession.Builder):
        def __init__(self, settings: Mapping[str, Any] | None = None) -> None:
            self._settings = dict(settings or {})

        def config(
            self, key: str | None = None, value: Any = None, conf: Any = None, *, map: Mapping[str, Any] | None = None
        ) -> "SparkSession.Builder":
            given = map or (dict(conf.getAll()) if conf is not None else {str(key): value})
            return SparkSession.Builder({**self._settings, **given})

        def getOrCreate(self) -> "SparkSession":
            session = SparkSession._active or SparkSession(self._settings.get("spark.sql.warehouse.dir"))
            for key, value in self._settings.items():
                session.conf.set(key, value)
            for key in self._settings:
                if catalog := _CATALOG_SETTING.fullmatch(key):
                    session._attach(catalog[1])
            if (default := self._settings.get("spark.sql.defaultCatalog", "spark_catalog")) != "spark_catalog":
                session.conn.execute(f"USE {_sql.name(default)}")
            SparkSession._active = session
            return session

    builder = Builder()

    @property
    def conf(self) -> RuntimeConfig:
        return self._conf

    @property
    def catalog(self) -> Catalog:
        return Catalog(self)

    @property
    def read(self) -> DataFrameReader:  # type: ignore[override]
        return DataFrameReader(self)

    def sql(self, sqlQuery: str, args: Sequence[object] | None = None) -> DataFrame:  # type: ignore[override]
        """Runs a statement in Lakebed's SQL. `args` are the values of its `?` marks."""
        relation = self.conn.sql(sqlQuery, params=args)
        if relation is None or relation._return_type == "nothing":
            relation = self.conn.sql("SELECT '' AS result LIMIT 0")
        elif relation._return_type == "changed_rows":
            relation = relation.select("#1 AS num_affected_rows")
        return self._frame(relation)

    def table(self, tableName: str) -> DataFrame:
        parts = (bare or quoted.replace("``", "`") for quoted, bare in _NAME_PART.findall(tableName))
        return self._frame(_engine.relation(f"FROM {'.'.join(map(_sql.name, parts))}", self.conn))

    def stop(self) -> None:
        if SparkSession._active is self:
            SparkSession._active = None
        super().stop()

    def _frame(self, relation: duckdb.DuckDBPyRelation) -> DataFrame:
        return dataframe._source_frame(relation, self)

    def _attach(self, name: str) -> None:
        """Opens one of Spark's Iceberg catalogs."""
        kind, uri, warehouse = (
            self.conf.get(f"spark.sql.catalog.{name}.{key}", None) for key in ("type", "uri", "warehouse")
        )
        if kind not in ("hadoop", "rest") or not (warehouse if kind == "hadoop" else uri):
            raise UnsupportedError(
                f"Catalog {name} needs the type hadoop and a warehouse, or rest and a uri. "
                "For any other, leave its settings out and run ATTACH with spark.sql."
            )
        address, option = (
            (warehouse, "") if kind == "hadoop" else (uri, warehouse and f", WAREHOUSE {_sql.literal(warehouse)}")
        )
        self.conn.execute(
            f"ATTACH IF NOT EXISTS {_sql.literal(address)} AS {_sql.name(name)} (TYPE lakebed{option or ''})"
        )

    def _format_of_catalog(self, table: str) -> str | None:
        first, dot, _ = table.partition(".")
        catalogs = (first.strip("`") if dot else None, self.conn.execute("SELECT current_catalog()").fetchall()[0][0])
        return "iceberg" if any(self.conf.get(f"spark.sql.catalog.{name}.type", None) for name in catalogs) else None


def _writer(frame: DataFrame) -> object:
    session = frame.session
    return DataFrameWriter(frame, session) if isinstance(session, SparkSession) else sql.DataFrameWriter(frame)


def _create_temp_view(frame: DataFrame, name: str) -> None:
    """DuckDB's own stores the view in the current catalog, which here holds only tables."""
    frame.session.conn.register(name, frame.toDF(*frame.columns).relation)


# DuckDB's operations all return its own class, so a subclass would be lost at the first one.
DataFrame.write = property(_writer)  # type: ignore[assignment, method-assign]
DataFrame.createOrReplaceTempView = _create_temp_view  # type: ignore[assignment, method-assign]
# Scripts call these before a write to size its files, which Lakebed does itself.
DataFrame.repartition = DataFrame.coalesce = lambda frame, *_: frame  # type: ignore[attr-defined]
