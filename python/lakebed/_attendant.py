"""Runs a statement on another thread while the caller's thread attends to it."""

import queue
import threading
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from lakebed._engine import Connection
from lakebed.errors import Error

_Item = TypeVar("_Item")
_END = object()
_CANCELLED = object()


class Attendant:
    """After Ctrl-C, DuckDB on its own may finish a long step of the statement first. And many iterators, such as one
    over a SQLite cursor, work only on the thread that made them."""

    def __init__(self) -> None:
        self._requests: queue.SimpleQueue[Iterator[Any] | None] = queue.SimpleQueue()
        self._replies: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def relay(self, items: Iterator[_Item]) -> Iterator[_Item]:
        """The items for any thread to take during `run`, each made by the thread that called that."""
        while True:
            self._requests.put(items)
            item = self._replies.get()
            if item is _END:
                return
            if item is _CANCELLED:
                raise Error("The write was cancelled")
            yield item

    def run(self, connection: Connection, work: Callable[[], _Item]) -> _Item:
        results: list[_Item] = []
        failures: list[BaseException] = []

        def work_and_report() -> None:
            try:
                results.append(work())
            except BaseException as failure:
                failures.append(failure)
            finally:
                self._requests.put(None)

        worker = threading.Thread(target=work_and_report, name="lakebed")
        try:
            worker.start()
            while (items := self._requests.get()) is not None:
                self._replies.put(next(items, _END))
        except BaseException:
            self._replies.put(_CANCELLED)
            while worker.is_alive():
                connection.interrupt()
                worker.join(0.02)
            raise
        if failures:
            raise failures.pop()
        return results[0]
