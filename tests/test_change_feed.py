"""Delta's change feed tells the whole of each commit, whatever statements the commit is made of."""

from collections import Counter

import pytest

from support.history import bag, commit
from support.rows import rows_of
from support.tables import query, using

FEED = "delta.enableChangeDataFeed"
ON, OFF = (f"ALTER TABLE t SET TBLPROPERTIES ('{FEED}' = '{value}')" for value in ("true", "false"))
REPLACE = (
    f"CREATE OR REPLACE TABLE t TBLPROPERTIES ('{FEED}' = 'true') AS FROM (VALUES (7, 0), (8, 0), (9, 0)) v(id, n)"
)
# Whether the feed is on before the transaction, and its statements.
TRANSACTIONS = {
    "replace": (True, [REPLACE]),
    "replace amid writes": (True, ["DELETE FROM t WHERE id = 1", REPLACE, "UPDATE t SET n = 1 WHERE id = 7"]),
    "replace and turn on": (False, [REPLACE, "DELETE FROM t WHERE id = 8"]),
    "turn on first": (False, [ON, "UPDATE t SET n = 1 WHERE id = 2"]),
    "turn on midway": (False, ["DELETE FROM t WHERE id = 1", ON, "UPDATE t SET n = 1 WHERE id = 2"]),
    "turn on last": (False, ["UPDATE t SET n = 1 WHERE id = 2", ON]),
    "pause": (True, ["DELETE FROM t WHERE id = 1", OFF, "INSERT INTO t VALUES (5, 5)", ON]),
    "whole files": (True, ["TRUNCATE t", "INSERT INTO t VALUES (5, 5), (6, 6)", "DELETE FROM t WHERE id = 5"]),
}


def run_transaction(con, mode, name):
    """Returns its version and the rows before it."""
    starts_on, statements = TRANSACTIONS[name]
    clauses = using("delta", mode, **{FEED: str(starts_on).lower()})
    con.execute(f"CREATE TABLE t {clauses} AS SELECT range::INT AS id, 0 AS n FROM range(4)")
    before = bag(con, "FROM t")
    return commit(con, f"BEGIN; {'; '.join(statements)}; COMMIT"), before


def replay(rows, changes):
    rows = Counter(rows)
    for *row, kind, _, _ in changes:
        rows[tuple(row)] += 1 if kind in ("insert", "update_postimage") else -1
    return rows


@pytest.mark.parametrize("name", TRANSACTIONS)
def test_a_transactions_changes_lead_from_the_old_rows_to_the_new(con, mode, name):
    version, before = run_transaction(con, mode, name)
    assert replay(before, query(con, f"FROM table_changes('t', {version})")) == bag(con, "FROM t")


@pytest.mark.parametrize("name", ["replace amid writes", "turn on midway"])
def test_sparks_feed_leads_there_too(con, spark, warehouse, name):
    version, before = run_transaction(con, "merge-on-read", name)
    changes = spark.read("delta", warehouse / "default" / "t", readChangeFeed="true", startingVersion=version)
    assert replay(before, rows_of(changes)) == bag(con, "FROM t")
