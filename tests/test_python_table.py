"""`lakebed.Table`"""

import pickle

import duckdb
import pandas as pd
import pytest

import lakebed
from support.proxy import Reply
from support.readers import read_with_peer
from support.rows import assert_same_rows


@pytest.fixture
def table(tmp_path, fmt):
    lakebed.write(tmp_path / "t", {"id": [1, 2, 3], "amount": [10, 20, 30]}, format=fmt)
    return lakebed.Table(tmp_path / "t")


def test_deletes_updates_and_merges(table, fmt):
    assert table.delete("id = ?", [1]) == 1
    assert table.update({"amount": "amount * $factor"}, "id = 2 -- a comment", {"factor": 2}) == 1
    assert table.merge(pd.DataFrame({"amount": [31, 40], "id": [3, 4]}), on="id") == 2
    assert_same_rows(read_with_peer(fmt, table.location), [(2, 40), (3, 31), (4, 40)])
    assert table.merge({"key": [2]}, "target.id = source.key", "WHEN MATCHED THEN DELETE") == 1
    assert table.merge({"id": [3], "note": ["x"]}, ["id"], merge_schema=True) == 1
    assert_same_rows(table.read(), [(3, 31, "x"), (4, 40, None)])
    operations = [row[0] for row in table.history().select("operation").fetchall()]
    assert operations == ["MERGE", "MERGE", "MERGE", "UPDATE", "DELETE", "WRITE"]


def test_refusals_change_nothing(table):
    version = table.version
    for error, message, call in [
        (lakebed.InvalidInputError, "condition is empty", lambda: table.delete("")),
        (lakebed.InvalidInputError, "nope", lambda: table.delete("nope = 1")),
        (lakebed.InvalidInputError, "at least one column", table.update),
        (lakebed.SchemaError, "Column amount", lambda: table.merge({"id": [1], "amount": [0.5]}, "id")),
        (lakebed.SchemaError, "no column note", lambda: table.merge({"id": [1], "note": ["x"]}, "id")),
        (lakebed.InvalidInputError, "key columns", lambda: table.merge({"id": [1]}, [])),
        (lakebed.InvalidInputError, "either a version or a timestamp", table.restore),
        (lakebed.VersionNotFoundError, "no version 99", lambda: table.restore(99)),
        (lakebed.Error, "FORCE", lambda: table.vacuum(0)),
    ]:
        with pytest.raises(error, match=message):
            call()
    assert table.version == version


def test_compares_undoes_and_restores(table):
    first = table.version
    table.update(values={"amount": 0}, where="id = 1")
    mistake = table.version
    table.delete("id = 2")
    assert_same_rows(table.diff(first), [(1, 10, "delete"), (1, 0, "insert"), (2, 20, "delete")])
    assert_same_rows(
        table.changes(mistake, mistake, key="id").select("amount, _change_type, _commit_version"),
        [(10, "update_preimage", mistake), (0, "update_postimage", mistake)],
    )
    assert len(table.undo(mistake, key="id", dry_run=True).fetchall()) == 2
    assert table.undo(mistake, key="id").select("num_updated_rows").fetchall() == [(1,)]
    assert_same_rows(table.read(), [(1, 10), (3, 30)])
    table.restore(mistake)
    assert_same_rows(table.read(), [(1, 0), (2, 20), (3, 30)])


def test_undo_passes_on_what_to_do_about_later_commits(table):
    table.delete("id = 3")
    deleted = table.version
    table.update(values={"amount": 0})
    updated = table.version
    table.merge({"id": [2, 3], "amount": [22, 30]}, "id")
    with pytest.raises(lakebed.ConflictError, match="have changed since"):
        table.undo(updated, key="id")
    table.undo(updated, key="id", keep_current=True)
    with pytest.raises(lakebed.ConflictError, match="DUPLICATES"):
        table.undo(deleted)
    table.undo(deleted, allow_duplicates=True)
    assert_same_rows(table.read(), [(1, 10), (2, 22), (3, 30), (3, 30)])


def test_times_stand_for_versions(table):
    table.update(values={"amount": 0}, where="id = 1")
    table.delete("id = 2")
    _, (updated,), (loaded,) = table.history().select("timestamp").fetchall()
    assert len(table.history(limit=2).fetchall()) == 2
    assert_same_rows(table.diff(loaded, updated, key="id"), [(1, 10, "update_preimage"), (1, 0, "update_postimage")])
    table.restore(timestamp=updated)
    assert_same_rows(table.read(), [(1, 0), (2, 20), (3, 30)])


def test_optimize_takes_partitions_and_an_order(tmp_path, fmt):
    for id in (2, 1):
        lakebed.write(tmp_path, {"id": [id, id], "p": [0, 1]}, "append", format=fmt, partition_by="p")
    table = lakebed.Table(tmp_path)
    assert table.optimize("p = 1", zorder_by="id").select("files_removed, files_added").fetchall() == [(2, 1)]
    assert table.read().filter("p = 1").fetchall() == [(1, 1), (2, 1)]


def test_optimizes_vacuums_and_verifies(table):
    first = table.version
    lakebed.write(table.location, {"id": [4], "amount": [40]}, "append")
    assert table.optimize().select("files_removed, files_added").fetchall() == [(2, 1)]
    assert table.detail().select("numFiles").fetchall() == [(1,)]
    assert table.vacuum(dry_run=True).fetchall() == []
    assert table.vacuum(0, force=True).select("files_deleted").fetchall()[0][0] >= 2
    assert table.verify().fetchall() == []
    assert_same_rows(table.read().select("id"), [(1,), (2,), (3,), (4,)])
    with pytest.raises(lakebed.VersionNotFoundError, match="can be read"):
        table.read(first).to_arrow_table()


def test_follows_each_commit_once_and_in_order(table):
    commits = table.follow(interval=0.01, timeout=0)
    lakebed.write(table.location, {"id": [4], "amount": [40]}, "append")
    table.optimize()
    assert_same_rows(next(commits).select("id, _change_type"), [(4, "insert")])
    table.delete("id = 1")
    table.delete("id = 2")
    assert [changes.select("id, _change_type").fetchall() for changes in commits] == [[(1, "delete")], [(2, "delete")]]


def test_following_starts_after_a_version_and_waits_for_the_next_commit(table, monkeypatch):
    table.delete("id = 1")
    seen = table.version
    table.delete("id = 2")
    commits = table.follow(since=seen)
    assert next(commits).select("id, _change_type").fetchall() == [(2, "delete")]
    monkeypatch.setattr("lakebed.table.time.sleep", lambda _: table.delete("id = 3"))
    assert next(commits).select("id, _commit_version").fetchall() == [(3, table.version)]


def test_following_from_an_unknown_version_is_an_error(table):
    with pytest.raises(lakebed.VersionNotFoundError, match="version 99"):
        next(table.follow(since=99))


def test_survives_pickling_and_a_change_of_directory(table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    relative = lakebed.Table("t")
    monkeypatch.chdir("/")
    assert pickle.loads(pickle.dumps(relative)).version == table.version


def test_a_conflict_has_its_own_class(table, con):
    def batches():
        yield pd.DataFrame({"id": [7]})
        lakebed.write(table.location, {"id": [8]}, "overwrite")

    with pytest.raises(lakebed.ConflictError, match="Nothing was committed"):
        lakebed.write(table.location, batches(), "overwrite")
    assert_same_rows(table.read(), [(8, None)])


def test_a_bare_connection_raises_duckdbs_exception_with_the_same_message(table, con, fmt):
    name = f"{fmt}.`{table.location}`"
    table.update(values={"amount": 0})
    updated = table.version
    table.update(values={"amount": 1})
    for ours, duckdbs, call, statement in [
        (
            lakebed.VersionNotFoundError,
            duckdb.InvalidInputException,
            lambda: table.read(99),
            f"FROM {name} VERSION AS OF 99",
        ),
        (
            lakebed.ConflictError,
            duckdb.TransactionException,
            lambda: table.undo(updated),
            f"UNDO TABLE {name} VERSION {updated}",
        ),
        (
            lakebed.SchemaError,
            duckdb.ConversionException,
            lambda: table.update(values={"amount": "many"}),
            f"UPDATE {name} SET amount = 'many'",
        ),
    ]:
        with pytest.raises(ours) as typed:
            call()
        with pytest.raises(duckdbs) as bare:
            con.execute(statement)
        assert isinstance(typed.value, lakebed.Error) and f"Error: {typed.value}" in str(bare.value)


@pytest.mark.interop
def test_a_commit_whose_fate_is_unknown_has_its_own_class(s3_proxy, con, fmt):
    path = f"{s3_proxy.folder}/t"
    lakebed.write(path, {"id": [1]}, format=fmt, connection=con)
    sent = []

    def cut_off_after_the_commit(request):
        if sent:
            return Reply.s3_error(403, "AccessDenied")
        reply = request.forward()
        is_commit = "if-none-match" in request.headers and request.path.endswith(".json")
        return sent.append(request) if is_commit else reply

    s3_proxy.rule = cut_off_after_the_commit
    with pytest.raises(lakebed.CommitUnknownError, match="unknown whether") as unknown:
        lakebed.write(path, {"id": [2]}, "append", connection=con)
    assert isinstance(unknown.value, lakebed.Error)
    s3_proxy.rule = lambda request: request.forward()
    assert_same_rows(lakebed.read(path, connection=con), [(1,), (2,)])
