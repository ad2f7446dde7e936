"""Real processes that race each other, are killed, or meet a disk that refuses."""

import os
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pyarrow as pa
import pytest
from deltalake import write_deltalake
from deltalake.exceptions import CommitFailedError

from support import workloads
from support.processes import TIMEOUT, Child, race
from support.readers import read_with_peer
from support.rows import assert_same_rows
from support.tables import files_in

KILLS_PER_BANK = 20


def rounds(name, quick, full):
    return pytest.mark.parametrize(name, [quick, pytest.param(full, marks=pytest.mark.slow)])


@rounds("each", 10, 200)
def test_no_append_of_sixteen_processes_fails_or_is_lost(con, fmt, warehouse, each):
    con.execute(f"CREATE TABLE t (writer INT, n INT) USING {fmt}")
    appends = [[f"INSERT INTO t VALUES ({writer}, {n})" for n in range(each)] for writer in range(16)]
    race(workloads.run_statements, [(warehouse, statements) for statements in appends])
    expected = [(writer, n) for writer in range(16) for n in range(each)]
    assert_same_rows(con.sql("FROM t"), expected)
    assert_same_rows(read_with_peer(fmt, warehouse / "default" / "t"), expected)


@rounds("increments", 10, 50)
def test_eight_processes_lose_no_increment_of_one_counter(con, fmt, warehouse, increments):
    con.execute(f"CREATE TABLE t USING {fmt} AS SELECT range AS id, 0 AS n FROM range(3)")
    race(workloads.run_statements, [(warehouse, ["UPDATE t SET n = n + 1 WHERE id = 1"] * increments)] * 8)
    assert_same_rows(con.sql("FROM t"), [(0, 0), (1, 8 * increments), (2, 0)])


def test_processes_that_create_one_table_if_it_is_missing_all_write_to_it(con, fmt, warehouse):
    create = f"CREATE TABLE IF NOT EXISTS t (id INT) USING {fmt}"
    race(workloads.run_statements, [(warehouse, [create, f"INSERT INTO t VALUES ({id})"]) for id in range(8)])
    assert_same_rows(con.sql("FROM t"), [(id,) for id in range(8)])


def audit(con, table, acknowledged):
    rows = con.sql(f"FROM {table}").fetchall()
    balances = dict.fromkeys(range(workloads.ACCOUNTS), 1000)
    receipts = [row for row in rows if row[1] is None]
    for _, _, payer, payee, amount in receipts:
        balances[payer] -= amount
        balances[payee] += amount
    assert sorted(row[:2] for row in rows if row[1] is not None) == sorted(balances.items())
    assert len({row[0] for row in receipts}) == len(receipts)
    assert acknowledged <= {row[0] for row in receipts}


@rounds("kills", 10, 1000)
def test_killing_tellers_loses_no_acknowledged_transfer_and_no_money(con, fmt, warehouse, kills):
    dice = random.Random(0)
    for first in range(0, kills, KILLS_PER_BANK):
        table, acknowledged = f"bank{first}", set()
        con.execute(f"""
            CREATE TABLE {table} (id BIGINT, balance INT, payer INT, payee INT, amount INT) USING {fmt};
            INSERT INTO {table} (id, balance) SELECT range, 1000 FROM range({workloads.ACCOUNTS})""")
        for teller in range(first + 1, min(first + KILLS_PER_BANK, kills), 2):
            with ExitStack() as stack:
                tellers = [
                    stack.enter_context(Child(workloads.transfer_for_ever, warehouse, table, number))
                    for number in (teller, teller + 1)
                ]
                for child in tellers:
                    child.receive()
                # One transfer sets the pace, so that the kills fall anywhere within the next ones on any machine.
                start = time.monotonic()
                acknowledged.add(tellers[0].receive())
                pace = min(time.monotonic() - start, 0.2)
                for child in dice.sample(tellers, 2):
                    time.sleep(dice.uniform(0, pace))
                    child.kill()
                    acknowledged.update(child.remaining())
                    assert child.process.exitcode == -signal.SIGKILL
                    audit(con, table, acknowledged)


def test_deltalake_and_lakebed_write_one_table_at_once(con, warehouse):
    path = warehouse / "default" / "t"
    write_deltalake(path, pa.table({"id": [0], "n": [0]}))

    def append_with_deltalake(key):
        try:
            write_deltalake(path, pa.table({"id": [key], "n": [0]}), mode="append")
            return [(key, 0)]
        except CommitFailedError:
            return []

    # deltalake gives up against a writer that never rests, so ours stops after none, one or many rounds.
    ours, acknowledged = 0, []
    with ThreadPoolExecutor() as pool:
        for key, rounds in enumerate([0, 1, 1, 2, 100] * 6, start=100):
            theirs = pool.submit(append_with_deltalake, key)
            for _ in range(rounds):
                ours += 1
                con.execute(f"INSERT INTO t VALUES ({-ours}, 0); UPDATE t SET n = n + 1 WHERE id = 0")
                if theirs.done():
                    break
            acknowledged += theirs.result()
    assert acknowledged
    expected = [(0, ours), *((-key, 0) for key in range(1, ours + 1)), *acknowledged]
    assert_same_rows(con.sql("FROM t"), expected)
    assert_same_rows(read_with_peer("delta", path), expected)


@pytest.fixture
def table(con, fmt, warehouse):
    con.execute(f"CREATE TABLE t USING {fmt} AS SELECT range AS id FROM range(3)")
    return warehouse / "default" / "t"


def error_of(work, *arguments):
    with Child(work, *arguments) as child:
        return child.remaining()[-1]


def test_a_full_disk_leaves_the_table_as_it_was(con, warehouse, table):
    before, limit = files_in(table), 64
    while error := error_of(workloads.try_with_file_size_limit, warehouse, "UPDATE t SET id = 7 WHERE id = 1", limit):
        assert "File too large" in error
        assert files_in(table) == before
        limit *= 2
    assert limit > 256
    assert_same_rows(con.sql("FROM t"), [(0,), (7,), (2,)])


@pytest.mark.parametrize("folder", ["data", "log"])
def test_a_folder_that_cannot_be_written_leaves_the_table_as_it_was(con, fmt, warehouse, table, folder):
    locked = (
        table
        / {"delta": {"data": "", "log": "_delta_log"}, "iceberg": {"data": "data", "log": "metadata"}}[fmt][folder]
    )
    before = files_in(table)
    locked.chmod(0o555)
    error = error_of(workloads.try_without_privileges, warehouse, "UPDATE t SET id = 7 WHERE id = 1")
    locked.chmod(0o755)
    assert "Permission denied" in error
    assert str(locked) in error
    assert files_in(table) == before
    assert_same_rows(con.sql("FROM t"), [(0,), (1,), (2,)])


def test_ctrl_c_leaves_the_table_as_it_was(con, warehouse, table):
    before = files_in(table)
    with Child(workloads.try_statement, warehouse, "INSERT INTO t FROM range(1_000_000_000_000)") as child:
        deadline = time.monotonic() + TIMEOUT
        while files_in(table) == before and child.process.is_alive() and time.monotonic() < deadline:
            time.sleep(0.005)
        os.kill(child.process.pid, signal.SIGINT)
        assert "interrupt" in child.remaining()[-1].lower()
    assert files_in(table) == before
    assert_same_rows(con.sql("FROM t"), [(0,), (1,), (2,)])
