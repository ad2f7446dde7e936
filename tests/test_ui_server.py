"""The server of `lakebed ui`: whom it answers, and what it can reach."""

import os
from pathlib import Path

import pytest

from support.history import commit
from support.history_page import HistoryPage


@pytest.fixture
def versions(con, fmt):
    return [
        commit(con, f"CREATE TABLE t USING {fmt} AS SELECT id, 'secret ' || id AS name FROM range(200) r(id)"),
        commit(con, "UPDATE t SET name = 'changed' WHERE id < 60"),
    ]


def test_a_request_without_the_token_is_refused(ui, program, warehouse):
    other = HistoryPage(program, warehouse)
    assert other.stop() == 0
    root = ui.url.path
    assert len(root) == 34 and root != other.url.path
    for path in ["", "main.js", "api/tables"]:
        assert ui.request(root + path)[0] == 200
        for wrong in ["/", other.url.path, root[:-2] + "/", root[:-1] + "0/"]:
            assert ui.request(wrong + path) == (403, "Open the whole address that `lakebed ui` printed.\n")


def test_a_request_for_another_host_is_refused(ui):
    def status(host):
        return ui.request(f"{ui.url.path}api/tables", headers={"Host": host})[0]

    port = ui.url.port
    assert status(f"localhost:{port}") == 200
    for host in [f"other.example:{port}", f"localhost.example:{port}", f"127.0.0.1:{port + 1}", "127.0.0.1", ""]:
        assert status(host) == 403


def test_it_listens_on_loopback_only(ui):
    process = Path("/proc") / str(ui.process.pid)
    own = {os.readlink(descriptor) for descriptor in (process / "fd").iterdir()}
    tables = [path for path in (process / "net" / "tcp", process / "net" / "tcp6") if path.exists()]
    sockets = [line.split() for table in tables for line in table.read_text().splitlines()[1:]]
    assert [row[1] for row in sockets if f"socket:[{row[9]}]" in own] == [f"0100007F:{ui.url.port:04X}"]


def test_a_taken_port_is_an_error(ui, cli):
    result = cli("ui", "--port", str(ui.url.port))
    assert result.returncode == 1
    assert "choose another with --port" in result.stderr


def test_it_changes_nothing(versions, ui, warehouse):
    def everything():
        return {path: path.stat().st_mtime_ns for path in warehouse.rglob("*")}

    before = everything()
    first, second = versions
    calls = {
        "tables": {},
        "table": {},
        "commits": {},
        "commit": {"version": second},
        "schema": {"from": first},
        "diff": {"from": first, "key": "id"},
        "rows": {"version": first},
        "row": {"is.id": 7},
        "undo": {"version": second},
        "restore": {"version": first, "head": second},
        "storage": {},
    }
    for endpoint, parameters in calls.items():
        assert ui.ask(endpoint, **parameters).get("error") is None
    assert ui.request(f"{ui.url.path}api/undo", method="POST")[0] == 405
    assert everything() == before


def test_it_reaches_only_the_warehouse(versions, ui, connect, tmp_path, fmt):
    connect(tmp_path / "other").execute(f"CREATE TABLE t USING {fmt} AS SELECT 'outside' AS word")
    outside = tmp_path / "other" / "default" / "t"
    (tmp_path / "file.csv").write_text("word\noutside\n")
    names = [
        (fmt, outside),
        ("default", outside),
        ("default", "../../other/default/t"),
        ("../other/default", "t"),
        ("default", tmp_path / "file.csv"),
        ("information_schema", "tables"),
        ("main", "duckdb_tables"),
    ]
    for schema, table in names:
        for endpoint in ["rows", "commits", "table"]:
            assert list(ui.ask(endpoint, schema=schema, table=table)) == ["error"]
    assert ui.request(f"{ui.url.path}../../file.csv")[0] == 404


def test_text_in_a_request_never_becomes_sql(versions, ui):
    first, second = versions
    assert ui.ask("row", **{"is.name": "secret 70"})["rows"][0][:3] == ["70", "secret 70", "insert"]
    assert ui.ask("row", **{"is.name": "x' OR 'a' = 'a"})["rows"] == []
    assert "not found" in ui.ask("row", **{'is.id" = 7 OR "id': 8})["error"]
    assert ui.ask("commits", user="x' OR true OR 'a' = 'a")["total"] == "0"
    assert ui.ask("diff", key="id'], 1", **{"from": first})["error"].endswith("no column. The columns are: id, name")
    assert "whole number" in ui.ask("undo", version=f"{second}, preview := false")["error"]
    assert "whole number" in ui.ask("rows", page="1; SELECT 1")["error"]
    assert "error" in ui.ask("rows", version=f"{first}' UNION ALL SELECT 1, '")
    assert "error" in ui.ask("rows", table='t" UNION ALL FROM "t')
    assert "NUL" in ui.ask("rows", table="t\0")["error"]


def test_long_values_are_cut_but_stay_apart(con, ui):
    con.execute("CREATE TABLE t AS SELECT repeat('€', 1000) || id AS text FROM range(2) r(id)")
    (first,), (second,) = ui.ask("rows")["rows"]
    assert first["start"] == second["start"] == "€" * 666
    assert first["hash"] != second["hash"]


def test_a_view_keeps_its_result_until_the_state_changes(versions, ui, con):
    assert ui.ask("commits", state="before")["total"] == "2"
    con.execute("DELETE FROM t")
    assert ui.ask("commits", state="before")["total"] == "2"
    assert ui.ask("commits", state="after")["total"] == "3"
