"""MERGE, in both write modes."""

import duckdb
import pytest

from support.readers import read_with_peer
from support.rows import assert_same_rows
from support.tables import using, versions

ROWS = [(1, "a"), (2, "b"), (3, "c")]


@pytest.fixture
def table(con, fmt, mode, warehouse):
    con.execute(f"CREATE TABLE t (id BIGINT, v VARCHAR) {using(fmt, mode)}")
    con.execute("INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c')")
    return warehouse / "default" / "t"


def test_each_row_takes_the_first_clause_that_it_meets(con, fmt, table):
    con.execute("INSERT INTO t VALUES (4, 'd'), (5, 'e'), (6, 'f')")
    count = con.execute("""
        MERGE INTO t USING (VALUES (1, 'drop'), (2, 'B'), (3, 'skip'), (7, 'g'), (8, 'h'), (9, 'skip')) s(id, v)
        ON t.id = s.id
        WHEN MATCHED AND s.v = 'drop' THEN DELETE
        WHEN MATCHED AND s.v = 'skip' THEN DO NOTHING
        WHEN MATCHED THEN UPDATE SET v = t.v || s.v
        WHEN NOT MATCHED AND s.id = 7 THEN INSERT (id) VALUES (70)
        WHEN NOT MATCHED AND s.v <> 'skip' THEN INSERT *
        WHEN NOT MATCHED BY SOURCE AND t.id = 4 THEN DELETE
        WHEN NOT MATCHED BY SOURCE AND t.id = 5 THEN UPDATE SET v = 'old'
    """).fetchall()
    expected = [(2, "bB"), (3, "c"), (5, "old"), (6, "f"), (70, None), (8, "h")]
    assert count == [(6,)]
    assert_same_rows(con.sql("FROM t"), expected)
    assert_same_rows(read_with_peer(fmt, table), expected)


def test_a_clause_is_computed_only_for_its_own_rows(con, table):
    con.execute("""
        MERGE INTO t USING (VALUES (1, 'gone'), (2, '20')) s(id, text) ON t.id = s.id
        WHEN MATCHED AND s.text = 'gone' THEN DELETE
        WHEN MATCHED THEN UPDATE SET id = s.text
    """)
    assert_same_rows(con.sql("FROM t"), [(20, "b"), (3, "c")])


@pytest.mark.parametrize(
    "source",
    [
        "(VALUES ('B', 2), ('d', 4)) s(V, id)",
        "(VALUES (0, 'B', 2), (0, 'd', 4)) s(extra, v, id)",
        "(VALUES (2, 'B'), (4, 'd')) s(id, other_name)",
    ],
)
def test_a_star_goes_by_name_where_the_source_has_the_names(con, table, source):
    con.execute(
        f"MERGE INTO t USING {source} ON t.id = s.id WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
    )
    assert_same_rows(con.sql("FROM t"), [(1, "a"), (2, "B"), (3, "c"), (4, "d")])


def test_a_star_never_puts_a_named_column_into_another(con, table):
    merge = "MERGE INTO t USING (SELECT '7' AS other, 4 AS id) s ON t.id = s.id WHEN NOT MATCHED THEN INSERT *"
    with pytest.raises(duckdb.Error, match="put its id into column v"):
        con.execute(merge)
    con.execute("MERGE INTO t USING (SELECT 4 AS id) s ON t.id = s.id WHEN NOT MATCHED THEN INSERT BY NAME")
    assert_same_rows(con.sql("FROM t"), [*ROWS, (4, None)])


def test_text_that_is_no_number_changes_nothing(con, table):
    before = versions(con)
    for clause in ("WHEN MATCHED THEN UPDATE SET id = s.text", "WHEN NOT MATCHED THEN INSERT VALUES (s.text, 'x')"):
        with pytest.raises(duckdb.ConversionException, match=r"column id.*'str'"):
            con.execute(f"MERGE INTO t USING (VALUES (1, 'str'), (9, 'str')) s(id, text) ON t.id = s.id {clause}")
    assert versions(con) == before


def test_evolving_adds_the_sources_columns(con, fmt, table):
    before = versions(con)
    con.execute("""
        MERGE WITH SCHEMA EVOLUTION INTO t USING (SELECT 2 AS id, 'B' AS v, 0.5::DOUBLE AS extra) s ON t.id = s.id
        WHEN MATCHED THEN UPDATE SET *
    """)
    expected = [(1, "a", None), (2, "B", 0.5), (3, "c", None)]
    assert_same_rows(con.sql("FROM t"), expected)
    assert_same_rows(read_with_peer(fmt, table), expected)
    assert versions(con)[:-1] == before


def test_evolving_adds_only_the_columns_that_clauses_name(con, table):
    con.execute("""
        MERGE WITH SCHEMA EVOLUTION INTO t USING (SELECT 2 AS id, 'x' AS wanted, 'y' AS unwanted) s ON t.id = s.id
        WHEN MATCHED THEN UPDATE SET wanted = s.wanted
    """)
    assert_same_rows(con.sql("FROM t"), [(1, "a", None), (2, "b", "x"), (3, "c", None)])


def test_two_source_rows_for_one_target_row(con, table):
    merge = "MERGE INTO t USING (VALUES (1, 'p'), (1, 'q')) s(id, v) ON t.id = s.id"
    for clauses in (
        "WHEN MATCHED THEN UPDATE SET *",
        "WHEN MATCHED AND s.v = 'p' THEN DELETE WHEN MATCHED THEN UPDATE SET *",
    ):
        with pytest.raises(duckdb.ConstraintException, match=r"several source rows.*id = 1,"):
            con.execute(f"{merge} {clauses}")
    con.execute(f"{merge} WHEN MATCHED AND s.v = 'p' THEN UPDATE SET *")
    assert_same_rows(con.sql("FROM t"), [(1, "p"), *ROWS[1:]])
    assert con.execute(f"{merge} WHEN MATCHED THEN DELETE").fetchall() == [(1,)]
    assert_same_rows(con.sql("FROM t"), ROWS[1:])


def test_an_error_clause_stops_the_statement(con, table):
    with pytest.raises(duckdb.ConstraintException, match="seen 2"):
        con.execute("MERGE INTO t USING (SELECT 2 AS id) s USING (id) WHEN MATCHED THEN ERROR 'seen ' || t.id")


def test_returning_names_each_rows_action(con, table):
    returned = con.execute("""
        MERGE INTO t USING (VALUES (1, NULL), (2, 'B'), (4, 'd')) s(id, v) ON t.id = s.id
        WHEN MATCHED AND s.v IS NULL THEN DELETE WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *
        RETURNING merge_action, *
    """).fetchall()
    assert_same_rows(returned, [("DELETE", 1, "a"), ("UPDATE", 2, "B"), ("INSERT", 4, "d")])


def test_merging_into_an_empty_table_and_from_the_table_itself(con, fmt):
    con.execute(f"CREATE TABLE t (id INT, v INT) USING {fmt}")
    con.execute("MERGE INTO t USING (SELECT 1 AS id, 1 AS v) s USING (id) WHEN NOT MATCHED THEN INSERT *")
    con.execute("""
        MERGE INTO t USING (SELECT id + n AS id, v * 2 AS v FROM t, range(2) r(n)) s USING (id)
        WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *
    """)
    assert_same_rows(con.sql("FROM t"), [(1, 2), (2, 2)])


def test_a_prepared_star_matches_columns_by_name(con, fmt):
    con.execute(f"CREATE TABLE t USING {fmt} AS SELECT 1 AS id, 0 AS a, 0 AS b")
    merge = """MERGE INTO t USING (SELECT range AS id, $1::INT AS b, 5 AS a FROM range(1, 3)) AS s ON t.id = s.id
               WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"""
    con.executemany(merge, [[6], [7]])
    assert con.execute("FROM t ORDER BY id").fetchall() == [(1, 5, 7), (2, 5, 7)]


@pytest.mark.parametrize(
    "statement",
    [
        "MERGE WITH SCHEMA EVOLUTION INTO t USING ({}) AS s ON t.id = s.id WHEN MATCHED THEN UPDATE SET *",
        "WITH s AS ({}) MERGE WITH SCHEMA EVOLUTION INTO t USING s ON t.id = s.id WHEN MATCHED THEN UPDATE SET *",
        "INSERT WITH SCHEMA EVOLUTION INTO t REPLACE WHERE id = 1 BY NAME {}",
        "WITH s AS ({}) INSERT WITH SCHEMA EVOLUTION INTO t REPLACE WHERE id = 1 FROM s",
    ],
)
def test_a_source_that_reads_the_evolving_table_sees_its_old_columns(con, fmt, statement):
    widens = "TBLPROPERTIES ('delta.enableTypeWidening' = 'true')" if fmt == "delta" else ""
    con.execute(f"CREATE TABLE t USING {fmt} {widens} AS FROM (VALUES (1, 5), (2, 6)) AS given(id, n)")
    con.execute(statement.format("SELECT * REPLACE (n::BIGINT << 32 AS n), 'web' AS channel FROM t WHERE n = 5"))
    assert_same_rows(con.table("t"), [(1, 5 << 32, "web"), (2, 6, None)])


def test_a_star_names_the_column_that_the_source_lacks(con, fmt):
    con.execute(f"CREATE TABLE t USING {fmt} AS SELECT 1 AS id, 2 AS amount")
    with pytest.raises(duckdb.BinderException, match="the source has no amount"):
        con.execute("MERGE INTO t USING (SELECT 1 AS id) AS s ON t.id = s.id WHEN MATCHED THEN UPDATE SET *")
