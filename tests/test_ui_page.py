"""The history page, in Chromium."""

import re
import subprocess
from urllib.parse import quote

import pytest

from support.history import commit, newest
from support.tables import query

pytestmark = pytest.mark.interop

MARKUP = '<img src=x onerror="window.ran=1"><b>&amp;\''


@pytest.fixture
def expect(browser):
    from playwright.sync_api import expect

    return expect


def copied(page, expect, button="Copy SQL"):
    page.evaluate("navigator.clipboard.writeText('')")
    page.get_by_role("button", name=button).click()
    expect(page.get_by_role("button", name="Copied").last).to_be_visible()
    return page.evaluate("navigator.clipboard.readText()")


def cells(page):
    """Those of the first row."""
    return page.locator(".grid tbody tr").first.locator("td:not(.rest)")


def test_from_the_table_list_to_the_repair_of_the_demo(cli, warehouse, con, ui, page, expect):
    assert cli("demo", "-w", str(warehouse)).returncode == 0
    for table in ["sales_delta", "sales_iceberg"]:
        ((version, deleted),) = query(
            con, f"SELECT version, numOutputRows FROM (DESCRIBE HISTORY {table}) WHERE userName = 'clean-up'"
        )
        ((rows,),) = query(con, f"SELECT count(*) FROM {table}")
        page.goto(ui.address)
        page.get_by_role("link", name=table).click()
        page.get_by_role("link", name=f"DELETE by clean-up removed {deleted:,} rows").click()
        expect(page.locator(".facts .version")).to_have_text(str(version))
        expect(page.get_by_role("link", name=f"{deleted:,} deleted")).to_be_visible()
        expect(cells(page)).to_have_text(["deleted", "3", "north", "paid", "111.00"])
        page.get_by_role("link", name="Undo this commit").click()
        expect(page.get_by_role("link", name=f"{deleted:,} to insert")).to_be_visible()
        statement = copied(page, expect)
        assert statement == f"UNDO TABLE {table} VERSION {version};"
        con.execute(statement)
        assert query(con, f"SELECT count(*) FROM {table}") == [(rows + deleted,)]
        page.reload()
        expect(page.get_by_role("alert")).to_contain_text("already undone")


def test_large_numbers_are_exact_and_changed_cells_are_marked(con, fmt, ui, page, expect):
    big, wide = 2**63 - 1, "1234567890123456789012345678.0123456789"
    con.execute(f"CREATE TABLE t USING {fmt} AS SELECT {big} AS id, {wide} AS amount, NULL::VARCHAR AS note")
    version = commit(con, "UPDATE t SET note = 'NULL'")
    page.goto(f"{ui.address}#/default/t/commit?version={version}")
    expect(cells(page)).to_have_text(["updated", str(big), wide, "NULL → NULL"])
    expect(page.locator(".changed")).to_have_count(1)
    page.get_by_role("link", name=str(big)).click()
    expect(page.locator(".grid .kind")).to_have_text(["inserted", "updated"])
    expect(page.locator(".about .version").last).to_have_text(str(version))


def test_markup_in_names_and_values_is_text(con, fmt, ui, page, expect, program):
    name, text = '"' + MARKUP.replace('"', '""') + '"', "'" + MARKUP.replace("'", "''") + "'"
    table = f"{name}.{name}"
    con.execute(f"""
        SET lakebed_user = {text}; SET lakebed_commit_message = {text}; CREATE SCHEMA {name};
        CREATE TABLE {table} USING {fmt} AS SELECT {text} AS {name}; COMMENT ON TABLE {table} IS {text};
        DELETE FROM {table} WHERE {name} = {text}""")
    if fmt == "iceberg":
        con.execute(f"ALTER TABLE {table} CREATE TAG {name}")

    def check(*selectors):
        for selector in selectors:
            expect(page.locator(selector).first).to_contain_text(MARKUP)
        assert page.locator("main :is(img, b)").count() == 0
        assert page.evaluate("window.ran") is None

    page.goto(ui.address)
    check(".row-link", ".summary")
    page.locator(".row-link").click()
    check("h1", ".who", ".summary", ".callout")
    page.locator(".callout").click()
    check(".quote", ".grid th div", ".grid td div")
    page.locator(".grid .row-link").click()
    expect(page.locator(".grid .kind")).to_have_text(["inserted", "deleted"])
    check(".grid td div")
    page.go_back()
    page.get_by_role("link", name="Undo this commit").click()
    expect(page.locator(".statement")).to_contain_text(table)
    subprocess.run(["sh", "-c", f"{program.parent}/{copied(page, expect, 'Copy command')}"], check=True)
    assert query(con, f"FROM {table}") == [(MARKUP,)]
    page.goto(f"{ui.address}#/default/{quote(MARKUP)}x/history")
    check("[role=alert]")


def test_a_conflict_is_shown_and_resolved(con, fmt, ui, page, expect):
    first = commit(con, f"CREATE TABLE t USING {fmt} AS SELECT id, id * 10 AS n FROM range(1, 4) r(id)")
    mistake = commit(con, "UPDATE t SET n = 0")
    con.execute("UPDATE t SET n = 33 WHERE id = 3")
    page.goto(f"{ui.address}#/default/t/undo?version={mistake}")
    expect(page.locator(".notice")).to_contain_text("Later commits changed 1 row that this one wrote")
    assert page.locator(".statement").count() == 0
    page.get_by_role("link", name="Show those rows").click()
    expect(cells(page)).to_have_text(["in conflict", "3", "0"])
    page.get_by_role("link", name="id", exact=True).click()
    expect(page.locator(".notice")).to_contain_text("Keep later changes")
    page.get_by_role("link", name="Keep later changes").click()
    con.execute(copied(page, expect))
    assert query(con, "FROM t ORDER BY id") == [(1, 10), (2, 20), (3, 33)]

    con.execute("ALTER TABLE t RENAME n TO m; INSERT INTO t VALUES (4, 40)")
    page.goto(f"{ui.address}#/default/t/restore?version={first}")
    expect(page.get_by_role("heading", name=re.compile("drops the work of [45] later commits"))).to_be_visible()
    expect(page.get_by_role("row", name="renamed")).to_contain_text("m → n")
    con.execute(copied(page, expect))
    assert query(con, "SELECT n FROM t ORDER BY id") == [(10,), (20,), (30,)]


def test_the_keyboard_pages_through_every_changed_row_once(con, ui, page, expect):
    con.execute("""
        CREATE TABLE t AS SELECT id, 0 AS n FROM range(60) r(id);
        BEGIN; DELETE FROM t WHERE id = 0; UPDATE t SET n = 1; COMMIT""")
    page.goto(ui.address)
    for selector in [".tables", ".commits"]:
        expect(page.locator(selector)).to_be_visible()
        page.keyboard.press("j")
        page.keyboard.press("Enter")
    seen = []
    for number in [1, 2, 3]:
        expect(page.locator(".pager")).to_contain_text(f"Page {number} of 3")
        seen += page.locator(".grid tbody tr").all_text_contents()
        page.keyboard.press("]")
    assert seen == ["deleted00", *(f"updated{row}0 → 1" for row in range(1, 60))]


def test_an_id_that_is_no_key_still_gives_the_rows(con, ui, page, expect):
    con.execute("CREATE TABLE t AS SELECT 1 AS id, n FROM range(2) r(n); UPDATE t SET n = n + 5")
    page.goto(f"{ui.address}#/default/t/commit?version=1")
    expect(page.locator(".grid tbody tr")).to_have_text(["deleted10", "deleted11", "inserted15", "inserted16"])
    page.get_by_role("link", name="id", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("The key does not identify a row")
    page.get_by_role("link", name="id", exact=True).click()
    expect(page.locator(".grid tbody tr")).to_have_count(4)


def test_filters_branches_and_rollbacks(con, ui, page, expect):
    first = commit(con, "CREATE TABLE t USING iceberg AS FROM range(10) r(id)")
    con.execute(f"""
        SET lakebed_user = 'clean-up'; DELETE FROM t WHERE id < 5; SET lakebed_user = 'loader';
        CALL lake.system.rollback_to_snapshot('default.t', {first});
        ALTER TABLE t CREATE TAG launch; ALTER TABLE t CREATE BRANCH audit;
        UPDATE t.branch_audit SET id = -1 WHERE id = 0; INSERT INTO t VALUES (10)""")
    operations = page.locator(".commits .row-link")
    page.goto(f"{ui.address}#/default/t/history")
    expect(page.locator(".commits .badge")).to_have_text(["main", "50% of rows", "rolled back", "launch"])
    expect(page.locator(".rollbacks")).to_contain_text(f"main went back to {first}")
    page.get_by_label("User").select_option("clean-up")
    expect(operations).to_have_text(["DELETE"])
    page.get_by_label("Operation").select_option("WRITE")
    expect(page.get_by_text("No commit matches")).to_be_visible()
    page.get_by_role("link", name="Clear").click()
    expect(operations).to_have_count(3)
    page.get_by_label("To", exact=True).fill("2001-01-01T00:00")
    page.keyboard.press("Enter")
    expect(page.get_by_text("No commit in that time")).to_be_visible()
    page.get_by_role("link", name="branch audit").click()
    expect(operations).to_have_text(["UPDATE", "CREATE TABLE AS SELECT"])
    operations.first.click()
    page.get_by_role("link", name="Undo this commit").click()
    head = newest(con)
    con.execute(copied(page, expect))
    assert query(con, "SELECT min(id) FROM t.branch_audit") == [(0,)]
    assert newest(con) == head


def test_a_long_history_is_read_to_its_end(con, ui, page, expect):
    con.execute("CREATE TABLE t AS FROM range(100) r(id); DELETE FROM t WHERE id < 40")
    con.execute("INSERT INTO t VALUES (0);" * 508)
    page.goto(f"{ui.address}#/default/t/history")
    expect(page.get_by_role("heading", name="510 commits")).to_be_visible()
    expect(page.locator(".callout")).to_contain_text("removed 40 rows, 40% of the table")
    page.locator(".chart .target").first.click()
    expect(page.locator(".commits .version")).to_have_text(["4", "3", "2", "1", "0"])
    page.locator(".chart .target").nth(1).click()
    expect(page.get_by_role("link", name="40 deleted")).to_be_visible()


def test_time_travel_compare_and_storage(con, fmt, ui, page, expect):
    page.goto(ui.address)
    expect(page.get_by_text("This warehouse has no tables")).to_be_visible()
    first = commit(con, f"CREATE TABLE t USING {fmt} AS FROM range(3) r(id)")
    con.execute("INSERT OVERWRITE t VALUES (2), (7)")
    page.goto(f"{ui.address}#/default/t/rows")
    expect(page.locator(".grid td div")).to_have_text(["2", "7"])
    page.get_by_label("As of").fill(str(first))
    page.keyboard.press("Enter")
    expect(page.locator(".grid td div")).to_have_text(["0", "1", "2"])
    page.get_by_role("link", name="Compare").click()
    expect(page.locator(".grid tbody tr")).to_have_text(["deleted0", "deleted1", "inserted7"])
    page.get_by_role("link", name="Storage").click()
    page.get_by_role("link", name="No history").click()
    expect(page.locator(".notice")).to_contain_text("gives up 1 version")
    assert query(con, copied(page, expect))[0][0] > 0
    assert query(con, "FROM t ORDER BY id") == [(2,), (7,)]
