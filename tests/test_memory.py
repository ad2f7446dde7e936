"""Large writes stay within DuckDB's memory limit. Run with -s to see the peaks."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

MEASURED = """
import sys, lakebed
con = lakebed.connect(sys.argv[1])
con.execute("SET enable_progress_bar = false; SET memory_limit = '1GB'")
con.execute(f"SET temp_directory = '{sys.argv[1]}.spill'; {sys.argv[2]}")
print(next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1])
"""


def run_within_a_gigabyte(warehouse, statement):
    result = subprocess.run([sys.executable, "-c", MEASURED, warehouse, statement], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    peak = int(result.stdout) * 1024
    print(f"\n{peak / 1e6:.0f} MB: {statement[:60]}")
    assert peak < 1e9


def orders(count):
    return f"SELECT range AS id, (hash(range) % 5000)::INT AS shop, 'order ' || range AS note FROM range({count})"


def test_a_small_merge_into_a_hundred_million_rows(con, fmt, warehouse):
    run_within_a_gigabyte(warehouse, f"CREATE TABLE t USING {fmt} AS {orders(100_000_000)}")
    source = "SELECT range * 100003 AS id, -1 AS shop, 'merged' AS note FROM range(1, 1001)"
    run_within_a_gigabyte(
        warehouse,
        f"MERGE INTO t USING ({source}) s ON t.id = s.id WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *",
    )
    assert con.sql("SELECT count(*), count(*) FILTER (shop = -1) FROM t").fetchall() == [(100_000_001, 1000)]


def test_a_load_into_five_thousand_partitions(con, fmt, warehouse):
    run_within_a_gigabyte(warehouse, f"CREATE TABLE t USING {fmt} PARTITIONED BY (shop) AS {orders(10_000_000)}")
    assert con.sql("SELECT count(*), sum(record_count) FROM t.files").fetchall() == [(5000, 10_000_000)]
    summary = "SELECT sum(hash(id, shop, note)) FROM"
    assert con.sql(f"{summary} t").fetchall() == con.sql(f"{summary} ({orders(10_000_000)})").fetchall()
