"""What the child processes of `support.processes` do. Each function first takes its pipe to the test."""

import ctypes
import itertools
import os
import random
import resource

import duckdb

import lakebed

ACCOUNTS = 5


def _connect(warehouse):
    con = lakebed.connect(str(warehouse))
    con.execute("SET threads = 1")
    return con


def run_statements(pipe, warehouse, statements):
    con = _connect(warehouse)
    pipe.send("ready")
    pipe.recv()
    for statement in statements:
        con.execute(statement)


def transfer_for_ever(pipe, warehouse, table, teller):
    """Moves money between accounts and files a receipt, in one transaction. Sends each committed receipt's id."""
    con = _connect(warehouse)
    dice = random.Random(teller)
    pipe.send("ready")
    for receipt in itertools.count(teller * 1_000_000):
        (payer, payee), amount = dice.sample(range(ACCOUNTS), 2), dice.randrange(1, 100)
        try:
            con.execute(f"""
                BEGIN;
                UPDATE {table} SET balance = balance - {amount} WHERE id = {payer};
                UPDATE {table} SET balance = balance + {amount} WHERE id = {payee};
                INSERT INTO {table} VALUES ({receipt}, NULL, {payer}, {payee}, {amount});
                COMMIT""")
        except duckdb.TransactionException:
            continue
        pipe.send(receipt)


def try_statement(pipe, warehouse, statement):
    """Sends "ready", and then what the statement raised, or None."""
    con = _connect(warehouse)
    pipe.send("ready")
    error = None
    try:
        con.execute(statement)
    except (duckdb.Error, KeyboardInterrupt, RuntimeError) as raised:
        error = f"{type(raised).__name__}: {raised}"
    con.close()
    pipe.send(error)


def try_with_file_size_limit(pipe, warehouse, statement, limit):
    """A write beyond the limit is cut short and then fails, as on a full disk."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
    try_statement(pipe, warehouse, statement)


def try_without_privileges(pipe, warehouse, statement):
    """Gives up all capabilities, so that permissions bind root too."""
    version_3_for_this_thread = (ctypes.c_uint32 * 2)(0x20080522, 0)
    assert ctypes.CDLL(None).capset(version_3_for_this_thread, (ctypes.c_uint32 * 6)()) == 0
    try_statement(pipe, warehouse, statement)


def read_slowly(pipe, warehouse, query):
    """Sends "reading" after the first row, waits for a word, and then sends the number of rows or the error. It stays
    connected until it is killed."""
    con = _connect(warehouse)
    result = con.execute(query)
    count = len(result.fetchmany(1))
    pipe.send("reading")
    pipe.recv()
    try:
        pipe.send(count + len(result.fetchall()))
    except duckdb.Error as error:
        pipe.send(str(error))
    pipe.recv()


def fork_within_transaction(pipe, warehouse, query):
    """Runs the query in a transaction, forks a child that ends its copy of that, and sends the child's status."""
    con = _connect(warehouse)
    con.execute(f"BEGIN; {query}").fetchall()
    if (child := os.fork()) == 0:
        con.execute("ROLLBACK")
        os._exit(0)
    pipe.send(os.waitpid(child, 0)[1])
    pipe.recv()
