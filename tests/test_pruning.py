"""Skipping files by their metadata never changes a result, and files really are skipped."""

import random

import pytest
from deltalake import write_deltalake

from support.scans import files_read
from support.tables import using
from support.upkeep import ids

LONG = "z" * 40
VALUES = {
    "i": ("INTEGER", ["-2147483648", "-11", "-1", "0", "9", "10", "2147483647"]),
    "b": ("BIGINT", ["-9223372036854775808", "-1", "9007199254740992", "9007199254740993", "9223372036854775807"]),
    "f": ("FLOAT", ["NaN", "-0.0", "0.0", "0.1", "Infinity", "-Infinity"]),
    "d": ("DOUBLE", ["NaN", "-0.0", "0.0", "0.1", "1e308", "Infinity", "-5e-324"]),
    "n": ("DECIMAL(20, 2)", ["-0.01", "0", "10.65", "999999999999999999.99"]),
    "t": (
        "VARCHAR",
        ["a", "ab", "ab%", "b c", LONG, LONG + "a", LONG + "é", "é" * 40, "\U0010ffff" * 40, "\ud7ff" * 40],
    ),
    "x": ("BLOB", ["", r"\x00", "ab", r"\xFF" * 40, r"\xFF" * 41]),
    "o": ("BOOLEAN", ["true", "false"]),
    "day": ("DATE", ["1850-01-01", "1969-12-31", "1970-01-01", "2024-02-29", "2024-03-01"]),
    "ts": ("TIMESTAMP", ["1969-12-31 23:59:59.999999", "1970-01-01", "2024-02-29 23:00:00.080758", "2024-03-01"]),
    "tz": ("TIMESTAMPTZ", ["1850-01-01 00:00:01Z", "1969-12-31 23:59:59.9995Z", "2024-02-29 23:00:00.080758Z"]),
}
MEMBERS = {"s.a": "i", "s.e.d": "d"}
# Constants of another type than the column's, which put a cast around the column.
OTHER_TYPES = {
    "i": ["9.5", "-0.5", "-10.5::DOUBLE", "2147483648", "'NaN'::DOUBLE"],
    "b": ["9007199254740992::DOUBLE", "-0.5"],
    "f": ["0.1::DOUBLE", "1e300::DOUBLE", "1e-300::DOUBLE"],
    "n": ["10.649", "10.651", "10.65::DOUBLE"],
    "day": ["TIMESTAMP '1969-12-31 12:00:00'", "TIMESTAMPTZ '2024-02-29 23:00:00Z'"],
    "ts": ["DATE '1970-01-01'", "TIMESTAMPTZ '2024-02-29 14:00:00.080758Z'"],
    "tz": ["DATE '2024-03-01'", "TIMESTAMP '2024-03-01 08:00:00.080758'"],
}
LAYOUTS = {
    "delta": [
        "",
        "PARTITIONED BY (t, day)",
        "PARTITIONED BY (d, tz, o)",
        "PARTITIONED BY (n, ts) TBLPROPERTIES ('delta.dataSkippingNumIndexedCols' = '3')",
    ],
    "iceberg": [
        "",
        "PARTITIONED BY (d, t, day) TBLPROPERTIES ('write.metadata.metrics.default' = 'counts')",
        "PARTITIONED BY (bucket(3, t), years(day)) TBLPROPERTIES ('write.metadata.metrics.default' = 'truncate(1)')",
        """PARTITIONED BY (truncate(10, i), truncate(7, b), truncate(50, n), truncate(2, t), truncate(1, x), hours(tz),
           months(day), days(ts)) TBLPROPERTIES ('write.metadata.metrics.default' = 'none')""",
    ],
}


def constant(rng, column):
    type_, values = VALUES[column]
    return f"'{rng.choice(values)}'::{type_}"


def random_batches(rng):
    """Queries for a few rows each."""

    def value(column):
        return f"NULL::{VALUES[column][0]}" if rng.random() < 0.25 else constant(rng, column)

    def row():
        struct = f"CASE WHEN {rng.random() < 0.8} THEN {{a: {value('i')}, e: {{d: {value('d')}}}}} END"
        return f"({rng.getrandbits(48)}::BIGINT, {', '.join(map(value, VALUES))}, {struct})"

    for _ in range(14):
        yield f"FROM (VALUES {', '.join(row() for _ in range(rng.randint(1, 3)))}) v(id, {', '.join(VALUES)}, s)"


def random_condition(rng, depth=2):
    if depth and rng.random() < 0.35:
        left, right = random_condition(rng, depth - 1), random_condition(rng, depth - 1)
        return rng.choice([f"({left} AND {right})", f"({left} OR {right})", f"NOT ({left})"])
    column = rng.choice([*VALUES, *MEMBERS])
    kind = MEMBERS.get(column, column)

    def value():
        return rng.choice(OTHER_TYPES[kind]) if kind in OTHER_TYPES and rng.random() < 0.25 else constant(rng, kind)

    comparison = rng.choice(["=", "<>", "<", "<=", ">", ">=", "IS DISTINCT FROM", "IS NOT DISTINCT FROM"])
    choices = 3 * [f"{column} {comparison} {value()}"] + [
        f"{value()} {comparison} {column}",
        f"{column} IS {rng.choice(['', 'NOT'])} NULL",
        f"{column} {rng.choice(['', 'NOT'])} BETWEEN {value()} AND {value()}",
        f"{column} {rng.choice(['', 'NOT'])} IN ({value()}, {value()}, {rng.choice([value(), 'NULL'])})",
        f"{column} IN (SELECT unnest([{constant(rng, kind)}, {constant(rng, kind)}]))",
    ]
    if kind == "t":
        prefix = rng.choice(VALUES["t"][1])[: rng.choice([1, 2, 17, 41])]
        choices += [
            f"t LIKE '{prefix}%'",
            f"t LIKE '{prefix}_%a'",
            f"starts_with(t, '{prefix}')",
            f"t ILIKE '{prefix.upper()}'",
        ]
    if kind in ("ts", "tz"):
        choices += 2 * [f"{column}::DATE {comparison} {constant(rng, 'day')}"]
    if kind == "o":
        choices += ["o", "NOT o"]
    return rng.choice(choices)


@pytest.fixture(params=[60, pytest.param(1000, marks=pytest.mark.slow)])
def conditions(request):
    """How many to try."""
    return request.param


def assert_pruning_changes_nothing(con, rng, source, conditions):
    con.execute("SET TimeZone = 'Asia/Tokyo'")
    con.execute(f"CREATE TEMP TABLE everything AS FROM {source}")
    for _ in range(conditions):
        condition = random_condition(rng)
        verdicts = con.execute(f"SELECT id, {condition} FROM everything ORDER BY id").fetchall()
        found = con.execute(f"SELECT id FROM {source} WHERE {condition} ORDER BY id").fetchall()
        assert found == [(id_,) for id_, passes in verdicts if passes], condition


@pytest.mark.parametrize("layout", range(4))
def test_pruning_never_changes_a_result(con, fmt, layout, conditions):
    rng = random.Random(f"{fmt} {layout}")
    first, *others = random_batches(rng)
    con.execute(f"CREATE TABLE r USING {fmt} {LAYOUTS[fmt][layout]} AS {first}")
    for batch in others:
        con.execute(f"INSERT INTO r {batch}")
    con.execute("DELETE FROM r WHERE id % 7 = 0")
    assert_pruning_changes_nothing(con, rng, "r", conditions)


def test_pruning_by_the_statistics_of_deltalake_never_changes_a_result(con, tmp_path, conditions):
    rng = random.Random("deltalake")
    for batch in random_batches(rng):
        write_deltalake(tmp_path / "r", con.sql(batch).to_arrow_table(), mode="append")
    assert_pruning_changes_nothing(con, rng, f"delta.`{tmp_path / 'r'}`", conditions)


def create_five_files(con, fmt):
    """File k holds the ids from 1000 k, in day k + 1 of January."""
    con.execute(
        f"CREATE TABLE t (id BIGINT, small INT, name VARCHAR, at_ TIMESTAMP, s STRUCT(a BIGINT), gap INT) USING {fmt}"
    )
    for k in range(5):
        con.execute(f"""INSERT INTO t SELECT i, i, '{"abcde"[k]}' || i, TIMESTAMP '2024-01-0{k + 1}' + to_seconds(i),
            {{a: i}}, {"NULL" if k == 2 else 1} FROM range({1000 * k}, {1000 * k + 1000}) r(i)""")


def test_conditions_skip_files(con, fmt):
    create_five_files(con, fmt)
    expected = {
        "id = 1500": 1,
        "id = -1": 0,
        "id < 1000": 1,
        "id BETWEEN 999 AND 1000": 2,
        "id IN (1, 2, 3, 4, 5, 6, 7, 4001)": 2,
        "id = 1 OR small = 4001": 2,
        "id > 1000 AND small < 2000": 1,
        "small > 3999.5": 1,
        "name LIKE 'b%'": 1,
        "name LIKE 'b_0%1'": 1,
        "at_::DATE = '2024-01-02'": 1,
        "at_::DATE > '2024-01-04'": 1,
        "s.a = 2500": 1,
        "gap IS NULL": 1,
        "gap IS NOT NULL": 4,
        "gap <> 1": 0,
        "id % 2 = 0": 5,
    }
    found = {condition: files_read(con, f"FROM t WHERE {condition}") for condition in expected}
    assert found == {condition: (files, 5) for condition, files in expected.items()}


@pytest.mark.parametrize(
    ("keys", "column", "rows", "files"),
    [
        ("SELECT unnest([5, 4005])::BIGINT", "id", 2, 2),
        ("SELECT unnest(range(100, 200) || range(4100, 4200))", "id", 200, 2),
        ("SELECT unnest(range(1000, 2000, 7))::INT", "small", 143, 1),
        ("SELECT 'b' || unnest(range(1000, 1100))", "name", 100, 1),
    ],
)
def test_a_join_skips_files_by_its_keys(con, fmt, keys, column, rows, files):
    create_five_files(con, fmt)
    con.execute(f"CREATE TEMP TABLE keys (key) AS {keys}")
    query = f"SELECT count(*) FROM t JOIN keys ON {column} = key"
    assert con.execute(query).fetchall()[0] == (rows,)
    assert files_read(con, query) == (files, 5)


@pytest.mark.parametrize(
    ("partitioning", "condition", "files"),
    [
        ("bucket(4, id)", "id = 34", (1, 4)),
        ("truncate(10, id)", "id < 20", (2, 4)),
        ("days(at_)", "at_ >= '2024-01-02' AND at_ < '2024-01-03'", (1, 2)),
        ("truncate(1, name)", "name LIKE '35%'", (1, 10)),
    ],
)
def test_transforms_skip_files_that_have_no_statistics(con, partitioning, condition, files):
    con.execute(f"""CREATE TABLE t USING iceberg PARTITIONED BY ({partitioning})
        TBLPROPERTIES ('write.metadata.metrics.default' = 'none')
        AS SELECT i AS id, TIMESTAMP '2024-01-01' + to_hours(i) AS at_, i::VARCHAR AS name FROM range(40) r(i)""")
    assert files_read(con, f"FROM t WHERE {condition}") == files


NO_STATISTICS = {
    "delta": {"delta.dataSkippingNumIndexedCols": 0},
    "iceberg": {"write.metadata.metrics.default": "none"},
}


@pytest.mark.parametrize("partitioned_by", [None, "ts"])
@pytest.mark.parametrize("moment", ["2020-01-01 00:00:00.080758", "1850-01-01 00:00:00"])
def test_equality_finds_a_time_that_was_written_in_stockholm(con, connect, fmt, moment, partitioned_by):
    con.execute("SET TimeZone = 'Europe/Stockholm'")
    con.execute(f"CREATE TABLE t {using(fmt, partitioned_by=partitioned_by)} AS SELECT 1 id, TIMESTAMPTZ '{moment}' ts")
    assert ids(con, f"t WHERE ts = '{moment}'") == [1]
    assert ids(connect(), f"t WHERE ts = TIMESTAMP '{moment}' AT TIME ZONE 'Europe/Stockholm'") == [1]


@pytest.mark.parametrize("of_other_columns", [False, True])
def test_nulls_that_no_statistics_count_are_found_and_kept(con, fmt, of_other_columns):
    only_id = {
        "delta": {"delta.dataSkippingNumIndexedCols": 1},
        "iceberg": {"write.metadata.metrics.column.id": "full"},
    }
    properties = NO_STATISTICS[fmt] | (only_id[fmt] if of_other_columns else {})
    con.execute(f"CREATE TABLE t {using(fmt, **properties)} AS FROM (VALUES (1, 1), (2, NULL), (3, 100)) v(id, x)")
    assert (ids(con, "t WHERE x IS NULL"), ids(con, "t WHERE x IS NOT NULL")) == ([2], [1, 3])
    con.execute("DELETE FROM t WHERE x < 200")
    assert ids(con) == [2]
