"""Random statements give the same rows in a Lakebed table as in a plain DuckDB table, at every version."""

import random

from support.readers import read_with_peer
from support.rows import assert_same_rows
from support.seeds import seeds
from support.tables import using, versions

COLUMNS = "id INTEGER, part INTEGER, amount DOUBLE, note VARCHAR, nested STRUCT(a INTEGER, tags VARCHAR[])"
AMOUNTS = ["NULL", "0.0", "1.5", "-3", "'NaN'::DOUBLE", "'Infinity'::DOUBLE", "1e300"]
NOTES = ["NULL", "''", "'a'", "'it''s'", "'a/b=c%'", "repeat('é', 40)", "repeat('é', 40) || 'z'"]
NESTED = ["NULL", "{a: 1, tags: []}", "{a: NULL, tags: ['x', NULL]}", "{a: 2, tags: NULL}"]


class Statements:
    """Makes statements as pairs: Lakebed's, and what does the same to a plain table. `@` stands for the table."""

    def __init__(self, seed, partitioned):
        self.random = random.Random(seed)
        self.kinds = [self.insert, self.insert, self.bulk_insert, self.update, self.delete, self.merge, self.merge]
        self.kinds += [self.replace_where, self.transaction] + [self.overwrite_partitions] * partitioned

    def next(self):
        return self.random.choice(self.kinds)()

    def pick(self, *options):
        return self.random.choice(options)

    def source(self):
        rows = [
            f"({key}, {self.pick(0, 1, 2, 'NULL')}, {self.pick(*AMOUNTS)}, {self.pick(*NOTES)}, {self.pick(*NESTED)})"
            for key in self.random.sample(range(30), self.random.randint(1, 8))
        ]
        casts = "a::INT AS id, b::INT AS part, c::DOUBLE AS amount, d::VARCHAR AS note, "
        casts += "e::STRUCT(a INT, tags VARCHAR[]) AS nested"
        return f"SELECT {casts} FROM (VALUES {', '.join(rows)}) v(a, b, c, d, e)"

    def condition(self, depth=0):
        if depth < 2 and self.random.random() < 0.3:
            return f"({self.condition(depth + 1)} {self.pick('AND', 'OR')} {self.condition(depth + 1)})"
        comparison = self.pick("=", "<>", "<", ">=")
        return self.pick(
            f"id {comparison} {self.random.randrange(30)}",
            f"id % {self.random.randint(2, 5)} = 1",
            f"part {comparison} {self.random.randrange(3)}",
            f"amount {comparison} {self.pick(*AMOUNTS)}",
            f"note {comparison} {self.pick(*NOTES)}",
            f"{self.pick('part', 'amount', 'note', 'nested', 'nested.a')} IS NULL",
            "nested.a = 1",
        )

    def insert(self):
        return (f"INSERT INTO @ {self.source()}",) * 2

    def bulk_insert(self):
        count = self.pick(50, 3000)
        return (f"INSERT INTO @ (id, part, note) SELECT i, i % 3, 'n' || i FROM range(30, {count}) r(i)",) * 2

    def update(self):
        change = self.pick("part = (part + 1) % 3", f"note = {self.pick(*NOTES)}", "amount = amount + 1, id = id + 1")
        return (f"UPDATE @ SET {change} WHERE {self.condition()}",) * 2

    def delete(self):
        return (f"DELETE FROM @ WHERE {self.condition()}",) * 2

    def merge(self):
        clauses = [
            "WHEN MATCHED AND s.part = 0 THEN DELETE",
            "WHEN MATCHED AND t.note IS NULL THEN UPDATE SET note = s.note, part = s.part",
            "WHEN MATCHED THEN UPDATE SET *",
            "WHEN NOT MATCHED AND s.part = 1 THEN INSERT (id, note) VALUES (s.id, 'short')",
            "WHEN NOT MATCHED THEN INSERT *",
            "WHEN NOT MATCHED BY SOURCE AND t.id % 7 = 0 THEN DELETE",
            "WHEN NOT MATCHED BY SOURCE AND t.part = 2 THEN UPDATE SET amount = 2",
        ]
        chosen = [clause for clause in clauses if self.random.random() < 0.5] or clauses[:1]
        return (f"MERGE INTO @ t USING ({self.source()}) s ON t.id = s.id {' '.join(chosen)}",) * 2

    def replace_where(self):
        condition = self.condition()
        rows = f"FROM ({self.source()}) WHERE {condition}"
        return (
            f"INSERT INTO @ REPLACE WHERE {condition} SELECT * {rows}",
            f"DELETE FROM @ WHERE {condition}; INSERT INTO @ {rows}",
        )

    def overwrite_partitions(self):
        rows = self.source()
        replaced = f"EXISTS (FROM ({rows}) s WHERE s.part IS NOT DISTINCT FROM t.part)"
        return f"INSERT OVERWRITE @ PARTITION (part) {rows}", f"DELETE FROM @ t WHERE {replaced}; INSERT INTO @ {rows}"

    def transaction(self):
        steps = [self.pick(self.insert, self.update, self.delete, self.merge)()[0] for _ in range(4)]
        return (f"BEGIN; {'; '.join(steps)}; {self.pick('COMMIT', 'COMMIT', 'ROLLBACK')}",) * 2


@seeds(3, 9)
def test_random_statements_agree_with_a_plain_table(con, fmt, mode, warehouse, seed):
    partitioned = seed % 2 == 0
    lineage = {
        "delta": {"delta.enableRowTracking": "true", "delta.enableChangeDataFeed": "true"},
        "iceberg": {"format-version": 3},
    }
    properties = lineage[fmt] if seed % 3 == 2 else {}
    con.execute(f"CREATE TABLE t ({COLUMNS}) {using(fmt, mode, 'part' if partitioned else None, **properties)}")
    con.execute(f"CREATE TABLE memory.main.model ({COLUMNS})")
    statements = Statements(seed, partitioned)
    expected = {}
    for _ in range(25):
        ours, plain = statements.next()
        print(ours)
        con.execute(ours.replace("@", "t"))
        con.execute(plain.replace("@", "memory.main.model"))
        rows = con.sql("FROM memory.main.model").fetchall()
        assert_same_rows(con.sql("FROM t").fetchall(), rows)
        expected.update(dict.fromkeys(versions(con)[-1:], rows))
    assert len(expected) > 5
    for version, rows in expected.items():
        assert_same_rows(con.sql(f"FROM t VERSION AS OF {version}").fetchall(), rows)
    if not properties:
        assert_same_rows(read_with_peer(fmt, warehouse / "default" / "t"), con.sql("FROM t"))
