"""The orders that the benchmark loads and changes, as Parquet files, and what a plain table says of them."""

from pathlib import Path

import duckdb

from bench.engines.base import Rows

FILES = 10


class Orders:
    def __init__(self, folder: Path, count: int) -> None:
        self.count = count
        self._folder = folder / f"orders-{count}"
        self._folder.mkdir(parents=True, exist_ok=True)
        self.whole = self._file("whole", f"FROM range({count})")

    def parts(self, count: int = FILES, size: int | None = None) -> list[str]:
        """Consecutive slices, which by default make up the whole."""
        size = size or self.count // count
        return [self._file(f"{size}-{i}", f"FROM range({i * size}, {(i + 1) * size})") for i in range(count)]

    def changes(self, changed: int, new: int) -> str:
        """Other values for ids all over the table, and ids past its end."""
        scattered = f"FROM range({self.count}) ORDER BY hash(range, 'pick') LIMIT {changed}"
        ids = f"({scattered}) UNION ALL FROM range({self.count}, {self.count + new})"
        return self._file(f"changes-{changed}-{new}", ids, seed="changed")

    def _file(self, name: str, ids: str, seed: str = "first") -> str:
        path = self._folder / f"{name}.parquet"
        if not path.exists():
            duckdb.execute(f"""COPY (
                SELECT id, (hash(id, 'customer') % 1000000)::BIGINT AS customer_id,
                    ['new', 'paid', 'shipped', 'delivered', 'returned'][1 + (hash(id, 'status') % 5)::INT] AS status,
                    (hash(id, '{seed}') % 100000) / 100 AS amount,
                    DATE '2026-01-01' + least(29, id * 30 // {self.count})::INT AS day,
                    md5(id || '{seed}')[:24] AS note
                FROM ({ids}) ids(id)) TO '{path}.part' (FORMAT parquet)""")
            Path(f"{path}.part").rename(path)
        return str(path)


def answer(query: str) -> Rows:
    return duckdb.execute(query).fetchall()


def summary(rows: str) -> Rows:
    """What an engine's `summary` gives for a table that holds the rows of this query."""
    return answer(f"SELECT count(*), sum(id), sum(amount) FROM ({rows})")
