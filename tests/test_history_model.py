"""Seeded random histories, checked against plain models of diff, changes and undo."""

import itertools
import random
from collections import Counter

import duckdb
import pytest

from support.history import bag, commit, newest
from support.seeds import seeds
from support.tables import query, using


def literal(value):
    return "NULL" if value is None else repr(value)


class History:
    """A table `t(id, p, a, b)` under random statements. With `unique`, id is a key; without, rows often repeat."""

    def __init__(self, con, fmt, seed, unique):
        self.con, self.random, self.unique = con, random.Random(seed), unique
        clauses = using(fmt, "copy-on-write" if seed % 2 else "merge-on-read", "p" if seed % 3 == 0 else None)
        con.execute(f"CREATE TABLE t (id INT, p INT, a INT, b VARCHAR) {clauses}")
        self.states = {}  # By version, oldest first.
        self.merged_in = set()
        self.insert(12)
        self.record()

    def new_rows(self, count, ids=None):
        if self.unique:
            ids = ids or sorted(set(range(60)) - {row[0] for row in self.rows()})
            chosen = self.random.sample(ids, count)
        else:
            chosen = self.random.choices(range(5), k=count)
        rows = [(i, i % 2, self.random.choice([1, 2, None]), self.random.choice(["x", None])) for i in chosen]
        return "VALUES " + ", ".join("(" + ", ".join(map(literal, row)) + ")" for row in rows)

    def rows(self):
        return bag(self.con, "FROM t")

    def insert(self, count):
        self.con.execute(f"INSERT INTO t {self.new_rows(count)}")

    def step(self):
        where = f"WHERE id % {self.random.randint(4, 6)} = {self.random.randint(0, 3)}"
        kind = self.random.choice(["insert", "delete", "delete", "set a", "set b", "merge", "copy"])
        before = self.rows()
        if kind == "insert":
            self.insert(3)
        elif kind == "delete":
            self.con.execute(f"DELETE FROM t {where}")
        elif kind == "set a":
            self.con.execute(f"UPDATE t SET a = {literal(self.random.choice([1, 2, 3, None]))} {where}")
        elif kind == "set b":
            self.con.execute(f"UPDATE t SET b = {literal(self.random.choice(['x', 'y', None]))} {where}")
        elif kind == "copy":
            self.con.execute("INSERT OVERWRITE t SELECT * FROM t")
        else:
            self.con.execute(
                f"MERGE INTO t USING ({self.new_rows(1, list(range(60)))}) s(id, p, a, b) ON t.id = s.id "
                "WHEN MATCHED THEN UPDATE SET a = s.a WHEN NOT MATCHED THEN INSERT *"
            )
        version = self.record()
        if kind == "merge" and self.rows().total() > before.total():
            self.merged_in.add(version)

    def record(self):
        version = newest(self.con)
        self.states[version] = self.rows()
        return version

    def commits(self):
        """Each version with the rows before and after it."""
        states = [Counter(), *self.states.values()]
        return [(version, *pair) for version, pair in zip(self.states, itertools.pairwise(states), strict=True)]


def random_history(con, fmt, seed, unique, steps):
    history = History(con, fmt, seed, unique)
    for _ in range(steps):
        history.step()
    return history


def tagged(rows, kind):
    return Counter({(*row, kind): count for row, count in rows.items()})


def keyed_changes(before, after):
    gone, came = before - after, after - before
    updated = {row[0] for row in gone} & {row[0] for row in came}
    return Counter(
        [(*row, "update_preimage" if row[0] in updated else "delete") for row in gone]
        + [(*row, "update_postimage" if row[0] in updated else "insert") for row in came]
    )


@seeds(2, 10)
def test_a_diff_is_except_all_both_ways_and_changes_rebuild_every_version(con, fmt, seed):
    history = random_history(con, fmt, seed, unique=False, steps=8)
    for (left, left_rows), (right, right_rows) in itertools.product(history.states.items(), repeat=2):
        expected = tagged(right_rows - left_rows, "insert") + tagged(left_rows - right_rows, "delete")
        assert bag(con, f"FROM table_diff('t', {left}, {right})") == expected, (left, right)

    first, *_, last = history.states
    old, new = f"FROM t VERSION AS OF {first}", f"FROM t VERSION AS OF {last}"
    assert bag(con, f"FROM table_diff('t', {first}, {last})") == bag(
        con,
        f"SELECT *, 'insert' FROM ({new} EXCEPT ALL {old}) UNION ALL SELECT *, 'delete' FROM ({old} EXCEPT ALL {new})",
    )

    changes = query(con, f"SELECT * EXCLUDE (_commit_timestamp) FROM table_changes('t', {first})")
    for version, before, after in history.commits():
        expected = tagged(after - before, "insert") + tagged(before - after, "delete")
        assert Counter(row[:-1] for row in changes if row[-1] == version) == expected, version


@seeds(2, 10)
def test_a_key_pairs_the_rows_of_each_commit(con, fmt, seed):
    history = random_history(con, fmt, seed, unique=True, steps=8)
    first = next(iter(history.states))
    changes = query(con, f"SELECT * EXCLUDE (_commit_timestamp) FROM table_changes('t', {first}, key => ['id'])")
    for version, before, after in history.commits():
        assert Counter(row[:-1] for row in changes if row[-1] == version) == keyed_changes(before, after)
        diff = bag(con, f"FROM table_diff('t', {version}, {first}, key => ['id'])")
        assert diff == keyed_changes(after, history.states[first])


def undo_whole_rows(history, index, allow_duplicates):
    """The rows after the undo, or a part of the message that refuses it."""
    (_, before, after), *later = history.commits()[index:]
    now, written, removed = history.rows(), after - before, before - after
    if not written and not removed:
        return "changed no rows"
    if written - now:
        return "have changed since"
    if removed and not allow_duplicates:
        if any((new - old) & removed for _, old, new in later):
            return "a later commit added these rows"
        if any(version in history.merged_in for version, _, _ in later):
            return "MERGE"
    return now - written + removed


def undo_cells(history, index, keep_current):
    _, before, after = history.commits()[index]
    old, new, now = ({row[0]: row for row in rows} for rows in (before, after, history.rows()))
    changed = {key for key in old.keys() | new.keys() if old.get(key) != new.get(key)}
    if not changed:
        return "changed no rows"
    conflict = False
    for key in changed:
        if key not in new:
            now.setdefault(key, old[key])
        elif key not in now:
            conflict |= key in old
        elif key not in old and now[key] == new[key]:
            del now[key]
        elif key not in old:
            conflict = True
        else:
            cells = list(zip(old[key], new[key], now[key], strict=True))
            conflict |= any(was != made and current not in (was, made) for was, made, current in cells)
            now[key] = tuple(was if current == made else current for was, made, current in cells)
    return "have changed since" if conflict and not keep_current else Counter(now.values())


def check_undo(con, version, options, expected):
    """Leaves the table as it was, and returns whether the undo went through."""
    statement, rows = f"UNDO TABLE t VERSION {version} {options}", bag(con, "FROM t")
    con.execute("BEGIN")
    try:
        if isinstance(expected, str):
            with pytest.raises(duckdb.Error, match=expected):
                con.execute(statement)
            return False
        shown = query(con, f"{statement} DRY RUN")
        assert Counter(row[:-1] for row in shown if row[-1] in ("insert", "update_postimage")) == expected - rows
        assert Counter(row[:-1] for row in shown if row[-1] in ("delete", "update_preimage")) == rows - expected
        con.execute(statement)
        assert bag(con, "FROM t") == expected, statement
        return True
    finally:
        con.execute("ROLLBACK")


@seeds(2, 10)
def test_undo_without_a_key_matches_a_model_of_multisets(con, fmt, seed):
    history = random_history(con, fmt, seed, unique=False, steps=8)
    outcomes = {
        check_undo(con, version, "ALLOW DUPLICATES" * allow, undo_whole_rows(history, index, allow))
        for index, version in enumerate(history.states)
        for allow in (False, True)
    }
    assert outcomes == {True, False}


@seeds(2, 10)
def test_undo_with_a_key_matches_a_model_of_cells(con, fmt, seed):
    history = random_history(con, fmt, seed, unique=True, steps=8)
    outcomes = {
        check_undo(con, version, "KEY (id)" + " ON CONFLICT KEEP CURRENT" * keep, undo_cells(history, index, keep))
        for index, version in enumerate(history.states)
        for keep in (False, True)
    }
    assert outcomes == {True, False}


@seeds(2, 10)
def test_undoing_each_commit_from_the_newest_walks_back_through_every_version(con, fmt, seed):
    history = random_history(con, fmt, seed, unique=False, steps=8)
    for version, before, after in reversed(history.commits()):
        if before != after:
            commit(con, f"UNDO TABLE t VERSION {version}")
        assert history.rows() == before
