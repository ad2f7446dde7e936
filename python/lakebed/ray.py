"""Ray Data over a table, for work that outgrows one machine.

Every node needs the same release of Lakebed, and the table at the same path with credentials in its environment.
"""

import functools
import heapq
import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal

import pyarrow as pa
import ray.data
from ray.data.block import BlockAccessor, BlockMetadata

from lakebed import _engine, _sql, frames
from lakebed.errors import InvalidInputError, NotFoundError

# A file's description, its size in bytes, and its live rows if they are known.
_File = tuple[bytes, int, int | None]


def read(
    path: _sql.Path,
    version: _sql.Version | None = None,
    *,
    timestamp: _sql.Time | None = None,
    columns: _sql.Columns | None = None,
    filter: str | None = None,
    **read_options: Any,
) -> "ray.data.Dataset":
    """Returns one version of a table as a dataset. VACUUM spares that version while the dataset lives.

    Args:
        path: The table's folder.
        version: As for `lakebed.read`. By default the version that is current now.
        timestamp: Likewise.
        columns: Read only these.
        filter: A SQL condition. Files that cannot hold a matching row are not opened.
        read_options: For `ray.data.read_datasource`, such as `override_num_blocks`.
    """
    source = _Source(_sql.table_text(path, None), version, timestamp, _sql.names(columns), filter)
    return ray.data.read_datasource(source, **read_options)


def write(
    dataset: "ray.data.Dataset",
    path: _sql.Path,
    mode: Literal["error", "append", "overwrite", "ignore"] = "error",
    *,
    format: frames.Format | None = None,
    partition_by: _sql.Columns | None = None,
    properties: Mapping[str, str] | None = None,
    merge_schema: bool = False,
    overwrite_schema: bool = False,
    app_id: str | None = None,
    batch: int | None = None,
    message: str | None = None,
    **write_options: Any,
) -> None:
    """Writes a dataset. The workers write files and this process makes one commit, so all rows land once, or none.

    The arguments are those of `lakebed.write`. `write_options` go to `Dataset.write_datasink`, such as `concurrency`.
    The files of a failed task or write stay behind, unread, until VACUUM deletes them.
    """
    if mode not in ("error", "append", "overwrite", "ignore"):
        raise InvalidInputError(f"There is no mode '{mode}' on Ray. Choose append, overwrite, error or ignore.")
    table = _sql.table_text(path, None)
    layout = {
        "format": format,
        "partition_by": _sql.names(partition_by),
        "properties": properties or None,
        "merge_schema": merge_schema,
        "overwrite_schema": overwrite_schema,
    }
    with _engine.transaction() as driver:
        # Asking a dataset for its columns may run a part of it, so it is asked only if the table needs them.
        existing = None if merge_schema or overwrite_schema else _no_rows_of_table(table, driver)
        no_rows = _no_rows_of_dataset(dataset) if existing is None else existing
        if frames.write_with(table, no_rows, driver, message, mode=mode, app_id=app_id, batch=batch, **layout):
            sink = _Sink(table, no_rows if existing is None else None, layout)
            dataset.write_datasink(sink, **write_options)
            with _engine.borrow(driver, message):
                driver.execute("FROM lakebed_take_over(?, ?::BLOB[])", [table, sink.descriptions]).fetchall()


def _no_rows_of_table(table: str, connection: _engine.Connection) -> Any:
    try:
        return frames.read(table, connection=connection).limit(0)
    except NotFoundError:
        return None


def _no_rows_of_dataset(dataset: "ray.data.Dataset") -> Any:
    schema: Any = dataset.schema()
    if schema is not None and isinstance(schema.base_schema, pa.Schema):
        return schema.base_schema.empty_table()
    # pandas blocks tell their types only by their values.
    for rows in dataset.limit(1000).iter_batches(batch_size=1000, batch_format="pyarrow"):
        return pa.table(rows).schema.empty_table()
    raise InvalidInputError("The dataset is empty, so its columns are unknown. Create the table first.")


class _Lease:
    """An open transaction, which stays in the process that planned the read."""

    def __init__(self, connection: _engine.Connection | None) -> None:
        self._connection = connection

    def __reduce__(self) -> tuple[Any, ...]:
        return _Lease, (None,)

    def __deepcopy__(self, memo: object) -> "_Lease":
        return self


class _Source(ray.data.Datasource):  # type: ignore[misc]
    def __init__(
        self, table: str, version: object, timestamp: object, columns: list[str] | None, condition: str | None
    ) -> None:
        super().__init__()
        connection = _engine.cursor()
        self._lease = _Lease(connection)
        plan = _sql.call("lakebed_plan_read", table, version=version, timestamp=timestamp, filter=condition)
        with _engine.typed_errors():
            (layout, _, _), *files = connection.execute("BEGIN").execute(f"FROM {plan}").fetchall()
            # A time in the condition must mean the same on every node.
            zone = connection.execute("SELECT current_setting('TimeZone')").fetchall()[0][0]
        self._files: list[_File] = files
        self._is_filtered = condition is not None
        select = "*" if columns is None else ", ".join(map(_sql.name, columns))
        query = f"SELECT {select} FROM lakebed_read_files(?, ?::BLOB[]){_sql.where(condition)}"
        self._scan = functools.partial(_scan, query, zone, layout)
        [empty] = self._scan([])
        self._schema = empty.schema

    def get_name(self) -> str:
        return "Lakebed"

    def estimate_inmemory_data_size(self) -> int:
        return sum(size for _, size, _ in self._files)

    def get_read_tasks(
        self, parallelism: int, per_task_row_limit: int | None = None, data_context: object = None
    ) -> list[Any]:
        return [
            ray.data.ReadTask(
                functools.partial(self._scan, [description for description, _, _ in files]),
                self._metadata(files),
                self._schema,
                per_task_row_limit,
            )
            for files in _even_shares(self._files, parallelism)
        ]

    def _metadata(self, files: list[_File]) -> Any:
        counts = [rows for _, _, rows in files if rows is not None]
        rows = sum(counts) if len(counts) == len(files) and not self._is_filtered else None
        size = sum(size for _, size, _ in files)
        return BlockMetadata(num_rows=rows, size_bytes=size, input_files=None, exec_stats=None)


def _even_shares(files: list[_File], most: int) -> list[list[_File]]:
    """At least one share, since an empty table has columns too."""
    shares: list[tuple[int, int, list[_File]]] = [(0, index, []) for index in range(max(1, min(most, len(files))))]
    for file in sorted(files, key=lambda file: -file[1]):
        size, index, share = shares[0]
        share.append(file)
        heapq.heapreplace(shares, (size + file[1], index, share))
    return [share for _, _, share in shares]


def _scan(query: str, zone: str, layout: bytes, files: list[bytes]) -> Iterator[Any]:
    with _engine.typed_errors(), _engine.cursor() as connection:
        connection.execute(f"SET TimeZone = {_sql.literal(zone)}")
        batches = connection.sql(query, params=[layout, files]).to_arrow_reader()
        yield batches.schema.empty_table()
        yield from (pa.Table.from_batches([batch]) for batch in batches)


class _Sink(ray.data.Datasink):  # type: ignore[misc]
    """A task that is run again writes new files, and Ray reports the result of only one of its runs."""

    def __init__(self, table: str, no_rows: Any, layout: dict[str, Any]) -> None:
        self._table = table
        self._no_rows = no_rows
        self._layout = layout
        self.descriptions: list[bytes] = []

    def get_name(self) -> str:
        return "Lakebed"

    def write(self, blocks: Iterable[Any], ctx: object) -> bytes:
        with _engine.typed_errors(), _engine.cursor() as worker:
            worker.execute("BEGIN")
            # The driver has not committed its new columns. This transaction repeats them, and is never committed.
            if self._no_rows is not None:
                mode = "overwrite" if self._layout["overwrite_schema"] else "append"
                frames.write_with(self._table, self._no_rows, worker, None, mode=mode, **self._layout)
            tables = (BlockAccessor.for_block(block).to_arrow() for block in blocks)
            for _, same in itertools.groupby(filter(len, tables), lambda table: table.schema):
                frames.write_with(self._table, same, worker, None, mode="append")
            description: bytes = worker.execute("FROM lakebed_hand_over(?)", [self._table]).fetchall()[0][0]
            return description

    def on_write_complete(self, write_result: Any) -> None:
        self.descriptions = write_result.write_returns
