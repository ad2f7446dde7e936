"""Times the history page on 100,000 commits and on diffs of a million rows, from opening an address to seeing rows.

Run `./dev python -m bench.history_page FOLDER`. It makes its tables in FOLDER the first time.
"""

import json
import os
import shutil
import statistics
import sys
import time
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

import lakebed
from tools.workspace import ROOT

sys.path.append(str(ROOT / "tests"))

from support.history_page import CHROMIUM_FLAGS, HistoryPage

COMMITS = 100_000
MILLIS_APART = 5_000
ORDERS = """SELECT id, (hash(id) % 1000000)::BIGINT AS customer_id, ['new', 'paid', 'shipped'][1 + id % 3] AS status,
    hash(id, 1) % 100000 / 100 AS amount, md5(id::VARCHAR)[:24] AS note FROM range(2000000) r(id)"""


def lengthen_delta_log(log: Path, start: int) -> None:
    """Repeats the table's one append, with a file of another name each time. No view here opens those files."""
    created, appended = (
        [json.loads(line) for line in (log / f"{version:020}.json").read_text().splitlines()] for version in (0, 1)
    )
    for version in range(COMMITS):
        actions = appended if version else created
        actions[0]["commitInfo"]["inCommitTimestamp"] = start + version * MILLIS_APART
        if version:
            actions[1]["add"]["path"] = f"part-{version}.parquet"
        (log / f"{version:020}.json").write_text("\n".join(map(json.dumps, actions)))


def lengthen_iceberg_metadata(path: Path, start: int) -> None:
    """Repeats the table's one append. The snapshots share its manifests."""
    metadata = json.loads(path.read_text())
    append = metadata["snapshots"][-1]
    ids = [append["snapshot-id"] - back for back in reversed(range(COMMITS))]
    log = [{"snapshot-id": id, "timestamp-ms": start + index * MILLIS_APART} for index, id in enumerate(ids)]
    metadata["snapshots"] = [
        append | entry | {"parent-snapshot-id": entry["snapshot-id"] - 1, "sequence-number": index + 1}
        for index, entry in enumerate(log)
    ]
    path.write_text(json.dumps(metadata | {"snapshot-log": log, "last-sequence-number": COMMITS}))


def make_tables(warehouse: Path) -> None:
    with lakebed.connect(str(warehouse)) as connection:
        for fmt in ["delta", "iceberg"]:
            connection.execute(f"""
                CREATE TABLE long_{fmt} USING {fmt} AS FROM range({COMMITS}); INSERT INTO long_{fmt} VALUES (1);
                CREATE TABLE deleted_{fmt} USING {fmt} AS {ORDERS}; DELETE FROM deleted_{fmt} WHERE id % 2 = 0;
                CREATE TABLE updated_{fmt} USING {fmt} AS {ORDERS};
                UPDATE updated_{fmt} SET amount = -1 WHERE id % 4 = 0""")
    start = int(time.time() * 1000) - COMMITS * MILLIS_APART
    lengthen_delta_log(warehouse / "default/long_delta/_delta_log", start)
    lengthen_iceberg_metadata(max(warehouse.glob("default/long_iceberg/metadata/v*.metadata.json")), start)
    with lakebed.connect(str(warehouse)) as connection:
        connection.execute("INSERT INTO long_delta VALUES (1)")  # Writes a checkpoint.


def time_view(browser: Browser, warehouse: Path, view: str, signs: list[str]) -> list[float]:
    """The seconds until each selector matches, with a new server and a new tab."""
    server = HistoryPage(Path(os.environ["LAKEBED_LIBRARY"]).with_name("lakebed"), warehouse)
    page = browser.new_page()
    began = time.perf_counter()
    page.goto(f"{server.address}#/default/{view}", wait_until="commit")
    seconds = []
    for sign in signs:
        page.evaluate(
            "async (sign) => { while (!document.querySelector(sign)) await new Promise(requestAnimationFrame); }", sign
        )
        seconds.append(time.perf_counter() - began)
    page.close()
    server.stop()
    return seconds


def main() -> None:
    warehouse = Path(sys.argv[1]).resolve()
    if not warehouse.exists():
        make_tables(warehouse)
    views = {}
    with lakebed.connect(str(warehouse)) as connection:
        for fmt in ["delta", "iceberg"]:
            views[f"long_{fmt}/history"] = {"newest commits": ".commits", "all": "main:not(:has([aria-busy]))"}
            for table in [f"deleted_{fmt}", f"updated_{fmt}"]:
                version = connection.execute(f"DESCRIBE HISTORY {table}").fetchall()[0][0]
                views[f"{table}/commit?version={version}"] = {"commit": ".footer", "rows": ".grid"}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS)
        for view, signs in views.items():
            runs = [time_view(browser, warehouse, view, list(signs.values())) for _ in range(3)]
            medians = [statistics.median(seconds) for seconds in zip(*runs, strict=True)]
            print(view.split("/")[0], *(f"{name} {median:.2f} s" for name, median in zip(signs, medians, strict=True)))


if __name__ == "__main__":
    main()
