"""OPTIMIZE, REORG, rewrite_data_files, rewrite_manifests and the symlink manifest."""

from concurrent.futures import ThreadPoolExecutor

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.history import commit
from support.iceberg import add_equality_deletes
from support.readers import read_with_peer
from support.rows import assert_same_rows
from support.tables import data_files, query, refused, using, versions
from support.upkeep import ids, one_row


def create(con, fmt, appends=3, **options):
    con.execute(f"CREATE TABLE t (id BIGINT, p BIGINT) {using(fmt, **options)}")
    for start in range(0, appends * 10, 10):
        con.execute(f"INSERT INTO t SELECT range, range % 2 FROM range({start}, {start + 10})")


def test_small_files_are_joined_and_deletes_folded_in(con, fmt, table):
    create(con, fmt, partitioned_by="p")
    before = commit(con, "DELETE FROM t WHERE id = 4")
    result = one_row(con, "OPTIMIZE t")
    assert (result["files_removed"], result["files_added"], result["rows_purged"]) == (6, 2, 1)
    assert query(con, "SELECT version, operation FROM (DESCRIBE HISTORY t LIMIT 1)") == [
        (result["version"], "OPTIMIZE")
    ]
    assert sum(pq.read_metadata(path).num_rows for path in data_files(con)) == 29
    assert_same_rows(read_with_peer(fmt, table), [(n, n % 2) for n in range(30) if n != 4])
    assert query(con, f"FROM table_diff('t', {before}, {result['version']})") == []
    assert one_row(con, "OPTIMIZE t")["version"] is None
    assert versions(con)[-1] == result["version"]


def test_where_chooses_the_partitions(con, fmt):
    create(con, fmt, partitioned_by="p")
    assert one_row(con, "OPTIMIZE t WHERE p = 1")["files_removed"] == 3
    assert query(con, "SELECT p, count(DISTINCT _file) FROM t GROUP BY p ORDER BY p") == [(0, 3), (1, 1)]


def test_reorg_rewrites_only_files_with_deleted_rows(con, fmt):
    create(con, fmt)
    untouched = data_files(con, "t WHERE id >= 10")
    con.execute("DELETE FROM t WHERE id IN (1, 2)")
    result = one_row(con, "REORG TABLE t APPLY (PURGE)")
    assert (result["files_removed"], result["files_added"], result["rows_purged"]) == (1, 1, 2)
    assert untouched < data_files(con)
    assert len(ids(con)) == 28


def test_zorder_lets_each_column_skip_row_groups(con, fmt):
    side = 1024
    con.execute(f"""CREATE TABLE t USING {fmt} AS
        SELECT (range % {side})::INT AS x, {{'y': (range // {side}) ** 3}} AS s FROM range({side * side})""")
    con.execute("SET threads = 1; OPTIMIZE t ZORDER BY (x, s.y)")
    assert query(con, "SELECT count(*), count(DISTINCT (x, s)) FROM t") == [(side * side, side * side)]
    (path,) = data_files(con)
    stored = pq.read_metadata(path)
    for column, value in enumerate([100, 100**3]):
        bounds = [stored.row_group(n).column(column).statistics for n in range(stored.num_row_groups)]
        assert sum(each.min <= value <= each.max for each in bounds) < len(bounds) * 0.7


def test_zorder_takes_any_type_and_nulls(con, fmt):
    rows = "SELECT range id, if(id % 3 = 0, NULL, 'é' || id) a, DATE '2020-01-01' + id::INT b, [id] c FROM range(50)"
    con.execute(f"CREATE TABLE t USING {fmt} AS {rows}; OPTIMIZE t ZORDER BY (a, b, C)")
    assert_same_rows(con.sql("FROM t"), query(con, rows))


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("OPTIMIZE t ZORDER BY (nothing)", "no column nothing"),
        ("OPTIMIZE t ZORDER BY (id, p)", "partitioned by"),
        ("OPTIMIZE t WHERE nothing = 1", "nothing"),
        ("CALL lake.system.rewrite_data_files('t', strategy => 'sort')", "sort_order"),
        ("CALL lake.system.rewrite_data_files('t', options => MAP {'speed': 'high'})", "option speed"),
        ("CALL lake.system.rewrite_data_files('t', sort_order => 'id; DROP TABLE t')", "Parser Error"),
    ],
)
def test_a_senseless_compaction_is_refused(con, fmt, warehouse, statement, message):
    create(con, fmt, appends=2, partitioned_by="p")
    with refused(warehouse, message):
        con.execute(statement)


def test_rewrite_data_files_takes_sparks_arguments(con, fmt):
    create(con, fmt)
    call = "CALL lake.system.rewrite_data_files(table => 'default.t'"
    assert one_row(con, f"{call}, options => map('min-input-files', '4'))")["rewritten_data_files_count"] == 0
    con.execute("DELETE FROM t WHERE id = 0")
    counts = one_row(con, f"{call}, strategy => 'sort', sort_order => 'id DESC NULLS LAST', where => 'id < 20')")
    assert (counts["rewritten_data_files_count"], counts["added_data_files_count"]) == (2, 1)
    assert counts["removed_delete_files_count"] == (fmt == "iceberg")
    (path,) = data_files(con, "t WHERE id < 20")
    assert pq.read_table(path)["id"].to_pylist() == list(range(19, 0, -1))
    assert one_row(con, f"{call}, sort_order => 'zorder(id, p)')")["rewritten_data_files_count"] == 2


def test_rows_that_are_appended_during_a_compaction_stay(connect, con, fmt):
    con.execute(f"CREATE TABLE t USING {fmt} AS SELECT range AS id FROM range(350)")
    con.execute("INSERT INTO t FROM range(350, 700); BEGIN; OPTIMIZE t")
    connect().execute("INSERT INTO t FROM range(700, 1400)")
    con.execute("COMMIT")
    assert ids(con) == list(range(1400))
    assert len(data_files(con)) == 2


def test_a_compaction_brings_back_no_row_that_another_engine_deleted(con, table):
    con.execute("CREATE TABLE t USING iceberg AS FROM range(1, 3) r(id); INSERT INTO t VALUES (3); BEGIN; OPTIMIZE t")
    add_equality_deletes(table, pa.table({"id": [2]}), {"id": 1})
    with pytest.raises(duckdb.TransactionException, match="Conflict"):
        con.execute("COMMIT")
    con.execute("INSERT INTO t VALUES (4); OPTIMIZE t")
    assert ids(con) == [1, 3, 4]
    assert query(con, "FROM t.delete_files") == []


def test_compacting_twice_after_a_checkpoint_keeps_every_row_once(connect, con, fmt):
    con.execute(f"CREATE TABLE t (id BIGINT) {using(fmt, **{'delta.checkpointInterval': 4})}")
    for start in range(0, 4000, 1000):
        con.execute(f"INSERT INTO t FROM range({start}, {start + 1000})")
    con.execute("OPTIMIZE t; OPTIMIZE t ZORDER BY (id)")
    assert ids(connect()) == list(range(4000))


def test_upkeep_and_writers_do_not_fail_each_other(connect, con, fmt):
    create(con, fmt)

    def repeat(connection, statement):
        for n in range(6):
            connection.execute(statement.format(n=n))

    work = ["INSERT INTO t VALUES (100 + {n}, 0)", "DELETE FROM t WHERE id = {n}", "OPTIMIZE t"]
    work.append("VACUUM t RETAIN 0 HOURS FORCE")
    with ThreadPoolExecutor(len(work)) as pool:
        list(pool.map(repeat, [connect() for _ in work], work))
    assert ids(con) == [*range(6, 30), *range(100, 106)]
    assert query(con, "VERIFY TABLE t") == []


def test_undo_works_across_a_compaction(con, fmt):
    create(con, fmt)
    appended = versions(con)[-1]
    deleted = commit(con, "DELETE FROM t WHERE id = 4")
    con.execute(f"OPTIMIZE t; UNDO TABLE t VERSION {deleted}; OPTIMIZE t; UNDO TABLE t VERSION {appended}")
    assert ids(con) == list(range(20))


def test_files_of_an_earlier_partitioning_are_rewritten(con):
    create(con, "iceberg", appends=1)
    con.execute("ALTER TABLE t ADD PARTITION FIELD p")
    assert one_row(con, "OPTIMIZE t")["files_added"] == 2
    assert ids(con) == list(range(10))


def test_rewrite_manifests_leaves_one_of_each_kind(con, table):
    create(con, "iceberg")
    con.execute("DELETE FROM t WHERE id = 1; DELETE FROM t WHERE id = 11")
    files = data_files(con)
    assert query(con, "CALL lake.system.rewrite_manifests('t')") == [(5, 2)]
    assert query(con, "CALL lake.system.rewrite_manifests('t')") == [(0, 0)]
    assert data_files(con) == files
    assert_same_rows(read_with_peer("iceberg", table), [(n, n % 2) for n in range(30) if n not in (1, 11)])


def test_the_symlink_manifest_lists_each_partitions_files(con, warehouse, table):
    create(con, "delta", partitioned_by="p")
    generate = "GENERATE symlink_format_manifest FOR TABLE t"

    def listed():
        con.execute(generate)
        manifests = (table / "_symlink_format_manifest").glob("*/manifest")
        return {path.parent.name: set(path.read_text().replace("file:", "").splitlines()) for path in manifests}

    assert listed() == {f"p={p}": data_files(con, f"t WHERE p = {p}") for p in [0, 1]}
    con.execute("DELETE FROM t WHERE p = 1 OR id = 0")
    with refused(warehouse, "deletion vectors.*REORG"):
        con.execute(generate)
    con.execute("REORG TABLE t APPLY (PURGE)")
    assert listed() == {"p=0": data_files(con)}


def test_long_work_shows_progress(cli, con, fmt):
    create(con, fmt)
    for statement in ["OPTIMIZE t", "VERIFY TABLE t", "VACUUM t"]:
        result = cli("-c", f"SET progress_bar_time = 0; {statement}")
        assert "100%" in result.stdout + result.stderr
