"""An UPDATE, DELETE or MERGE that meets a conflict is run again on the new rows."""

import duckdb
import pyarrow as pa
import pytest

from support.rows import assert_same_rows
from support.tables import files_under, using


@pytest.fixture
def race(connect, fmt, mode, warehouse):
    """Runs SQL on a bare connection. Its first call of `interfere(x)` lets a rival commit, and each returns `x`."""
    rival = connect()
    rival.execute(f"CREATE TABLE t {using(fmt, mode)} AS FROM (VALUES (1, 0), (2, 0)) v(id, n)")

    def run(statement, rival_statement, arguments=None, **tables):
        pending = [rival_statement]

        def interfere(value):
            while pending:
                rival.execute(pending.pop())
            return value

        with duckdb.connect() as bare:
            bare.execute(f"ATTACH '{warehouse}' AS w (TYPE lakebed); USE w")
            bare.execute("CREATE TEMPORARY TABLE wanted AS SELECT 1 AS id")
            bare.create_function("interfere", interfere, ["INTEGER"], "INTEGER", side_effects=True)
            for name, rows in tables.items():
                bare.register(name, rows)
            result = bare.execute(statement, arguments).fetchall()
        assert not pending
        return result

    return run


def test_both_increments_count(con, race):
    result = race("UPDATE t SET n = interfere(n) + ? WHERE id = 1 RETURNING n", "UPDATE t SET n = n + 10", [1])
    assert result == [(11,)]
    assert_same_rows(con.sql("FROM t"), [(1, 11), (2, 10)])


def test_the_count_is_that_of_the_run_that_landed(con, race):
    statement = "WITH w AS MATERIALIZED (FROM wanted) DELETE FROM t WHERE interfere(id) IN (FROM w)"
    assert race(statement, "INSERT INTO t VALUES (1, 5), (3, 5)") == [(2,)]
    assert_same_rows(con.sql("FROM t"), [(2, 0), (3, 5)])


def test_a_rerun_may_find_nothing_left_to_do(con, race, warehouse):
    assert race("UPDATE t SET n = interfere(n) + 1 WHERE id = 1", "DELETE FROM t WHERE id = 1") == [(0,)]
    assert con.sql("SELECT operation FROM (DESCRIBE HISTORY t LIMIT 1)").fetchall() == [("DELETE",)]


def test_a_stream_is_not_read_twice(con, race):
    rows = pa.table({"id": [1, 7], "n": [1, 1]}, pa.schema({"id": pa.int32(), "n": pa.int32()}))
    stream = pa.RecordBatchReader.from_batches(rows.schema, iter(rows.to_batches()))
    race(
        """MERGE INTO t USING stream s ON t.id = s.id
           WHEN MATCHED THEN UPDATE SET n = interfere(t.n) + s.n WHEN NOT MATCHED THEN INSERT *""",
        "INSERT OVERWRITE t VALUES (1, 10), (7, 10)",
        stream=stream,
    )
    assert_same_rows(con.sql("FROM t"), [(1, 11), (7, 11)])


def test_a_rerun_obeys_a_rule_that_came_meanwhile(con, race):
    with pytest.raises(duckdb.Error, match=r"NOT NULL|changed the rules of the column n"):
        race("UPDATE t SET n = nullif(interfere(n), 0)", "ALTER TABLE t ALTER COLUMN n SET NOT NULL")
    assert_same_rows(con.sql("FROM t"), [(1, 0), (2, 0)])


def test_any_other_statement_raises_the_conflict_and_leaves_no_file(con, race, warehouse):
    before = files_under(warehouse)
    with pytest.raises(duckdb.TransactionException, match="TRUNCATE"):
        race("INSERT OVERWRITE t SELECT interfere(id), 9 FROM t", "TRUNCATE t")
    assert con.sql("FROM t").fetchall() == []
    assert [path for path in files_under(warehouse) - before if path.suffix == ".parquet"] == []


def test_an_evolving_merge_from_its_own_table_does_not_write_stale_rows(con, race):
    statement = """MERGE WITH SCHEMA EVOLUTION INTO t USING (SELECT *, 'web' AS channel FROM t) AS s
                   ON interfere(t.id) = s.id WHEN MATCHED THEN UPDATE SET *"""
    with pytest.raises(duckdb.TransactionException, match="Nothing was committed"):
        race(statement, "UPDATE t SET n = 10")
    assert_same_rows(con.sql("FROM t"), [(1, 10), (2, 10)])
