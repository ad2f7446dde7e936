"""Delta stores expressions as Spark SQL. Whoever wrote one, Lakebed and Spark must compute the same value."""

import json

import duckdb
import pytest

from support.rows import assert_same_rows, rows_of
from support.tables import query, refused

COLUMNS = """id INT, i INT, tiny TINYINT, big BIGINT, f FLOAT, x DOUBLE, m DECIMAL(18, 2), s STRING, b BOOLEAN, d DATE,
             ts TIMESTAMP, tz TIMESTAMPTZ, r STRUCT(n INT), l INT[], "odd `name" INT"""
NAMES = 'id, i, tiny, big, f, x, m, s, b, d, ts, tz, r, l, "odd `name"'
ROWS = r"""
    (1, 7, 127, 9000000000, 0.1, 2.5, 9999999999999999.99, ' It''s 5% a\b ', true, '2024-02-29',
     '2024-12-30 23:59:58.5', '2024-06-30 23:30:00+00', {n: 1}, [1, 2], 1),
    (2, -7, -128, -1, -1.5, -3.5, -2.50, e'ab\n', false, '1999-01-03', '1969-12-31 01:02:03', '2000-01-01 00:00:00+00',
     {n: NULL}, [], 2),
    (3, 0, 0, 0, 'NaN', 0.49, 0.05, 'é_', NULL, '2026-01-01', '2026-01-01', '2026-01-01 12:00:00+00', NULL, [NULL], 3),
    (4, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)"""

DUCKDB_EXPRESSIONS = r"""
    i + 1 - -2 * (i - 3); -(-i); i / 2; i // 2; i % 4; big * 2; x * 1.5; x / 4; m / 4; i / 2.0; abs(i); "odd `name" + 1
    x::INT; (m - m + 2.5)::INT; m::DOUBLE; i::VARCHAR; m::VARCHAR; b::INT; ts::VARCHAR; ts::DATE; tz::DATE; d::TIMESTAMP
    round(x); round(m, 1); floor(x); ceil(m); isnan(x) OR x IS NULL; m + 1.005; (m - 1)::BIGINT; 1e3 * i
    i > 0 AND NOT b OR s IS NULL; i BETWEEN -7 AND 0; i NOT IN (7, NULL); i IS DISTINCT FROM 7; b IS NOT TRUE
    d >= '2024-01-01'; ts < TIMESTAMP '2000-01-01'; tz > d; r.n = 1; r['n'] IS NULL; len(l); m <> 0.05
    CASE WHEN i > 0 THEN 'plus' WHEN i < 0 THEN 'minus' END; CASE i WHEN 7 THEN 1 ELSE 2.5 END; if(b, i, big)
    coalesce(i, big, 5); nullif(i, 7); greatest(i, 1); least(d, DATE '2020-01-01')
    s || '''\'; concat(s, i, '!'); concat_ws('-', s, 'x'); length(s); strlen(s); upper(s); lower(s); trim(s); md5(s)
    substring(s, 2, 3); left(s, 2); right(s, 0); replace(s, 'a', ''); instr(s, 'b')
    s LIKE '%a\b%'; s NOT LIKE '_\_'; s LIKE '_!_' ESCAPE '!'; s ILIKE ' it%'; starts_with(s, 'a'); contains(s, '%')
    regexp_matches(s, '\d%'); year(ts); month(tz); day(d); hour(tz); minute(ts); second(ts); extract(quarter FROM d)
    dayofweek(d); dayofyear(ts); weekofyear(ts); d + 1; d - DATE '2020-01-01'; last_day(d); date(ts)
    date_trunc('month', ts); date_trunc('hour', tz); date_trunc('week', d); strftime(ts, '%Y-%m-%d %H:%M:%S')
"""

SPARK_EXPRESSIONS = r"""
    tiny + 1; tiny + 0Y; i * 2L; i + 1.5; i / 2; i DIV 2; -i % 4; x * 2D; 1.5F + f; m * m; m + 10BD; `odd ``name` - 1
    f > 0.1; f = f; i == 7; i <=> NULL; i != 0; !(i < 0); NOT i > 0 AND b; i IN (0, 7.0); i NOT BETWEEN 0 AND 6
    b IS FALSE; s IS NOT NULL; i IS NOT DISTINCT FROM 0; isnull(r.N); d < "2020-01-01"
    tz >= TIMESTAMP '2024-06-30 23:30:00'
    CAST(x AS INT); CAST(m AS LONG); CAST(i AS DECIMAL(5, 1)); CAST(m AS DECIMAL(20, 1)); CAST(tz AS STRING); b::string
    CAST(tz AS DATE); CAST(ts AS TIMESTAMP); CAST(tz AS TIMESTAMP_NTZ); to_date(ts); DATE'2020-01-31' + i; X'00FF'
    concat(s, '\t', "\""); s || i; concat_ws(s, 'a', NULL, 'b'); substr(s, 3); len(s); ltrim(s); rtrim(s)
    endswith(s, '_')
    s LIKE '%5\%%'; s LIKE '%\\\\%'; s RLIKE '^[a-b]+$'; s RLIKE 'ab.'; s NOT RLIKE '\\s'; s ILIKE 'AB_'
    nvl(i, 0); ifnull(s, ''); if(b, 1, NULL); CASE WHEN b THEN d ELSE ts END; CASE s WHEN 'é_' THEN 1 END; size(l)
    isnan(f); round(x); rint(x); round(m); floor(m); ceil(x); abs(m); greatest(i, x); least(i, NULL)
    YEAR(tz); dayofmonth(tz); dayofweek(ts); weekofyear(d); hour(d); date_add(d, i); date_sub(ts, 1); datediff(d, ts)
    date_format(tz, 'yyyy-MM-dd-HH'); date_trunc('DD', tz); date_trunc('YEAR', d); trunc(d, 'MM'); trunc(ts, 'week')
"""


def split(expressions):
    return [each.strip() for line in expressions.strip().splitlines() for each in line.split(";")]


def first_commit(warehouse):
    return warehouse / "default" / "t" / "_delta_log" / f"{0:020}.json"


def stored_fields(warehouse):
    actions = map(json.loads, first_commit(warehouse).read_text().splitlines())
    return next(json.loads(action["metaData"]["schemaString"])["fields"] for action in actions if "metaData" in action)


def write_log(warehouse, fields):
    """Makes the table `t` as another engine would have."""
    schema = json.dumps({"type": "struct", "fields": fields})
    metadata = {"id": "1", "format": {"provider": "parquet"}, "schemaString": schema, "partitionColumns": []}
    protocol = {"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": ["timestampNtz"]}
    protocol["writerFeatures"] = ["timestampNtz", "generatedColumns"]
    first_commit(warehouse).parent.mkdir(parents=True)
    first_commit(warehouse).write_text(json.dumps({"protocol": protocol}) + "\n" + json.dumps({"metaData": metadata}))


def field(name, spark_type, expression=None):
    metadata = {"delta.generationExpression": expression} if expression else {}
    return {"name": name, "type": spark_type, "nullable": True, "metadata": metadata}


def assert_same_values(expressions, actual, expected):
    """Both results have one column for each expression, and rows in the same order."""
    actual, expected = (list(zip(*rows_of(side), strict=True)) for side in (actual, expected))
    assert_same_rows(zip(expressions, actual, strict=True), zip(expressions, expected, strict=True))


def generate_from_duckdb(con):
    expressions = split(DUCKDB_EXPRESSIONS)
    generated = ", ".join(f"g{number} AS ({expression})" for number, expression in enumerate(expressions))
    con.execute(f"CREATE TABLE t ({COLUMNS}, {generated}); INSERT INTO t ({NAMES}) VALUES {ROWS}")
    return expressions, con.sql(r"SELECT COLUMNS('^g\d') FROM t ORDER BY id")


def test_a_stored_expression_keeps_its_duckdb_meaning(con):
    expressions, stored = generate_from_duckdb(con)
    assert_same_values(expressions, stored, con.sql(f"SELECT {', '.join(expressions)} FROM t ORDER BY id"))


def test_spark_computes_our_expressions_alike(con, warehouse, spark):
    expressions, stored = generate_from_duckdb(con)
    texts = [each["metadata"]["delta.generationExpression"] for each in stored_fields(warehouse)[-len(expressions) :]]
    selected = ", ".join(f"{text} AS g{number}" for number, text in enumerate(texts))
    name = spark.table("delta", warehouse / "default" / "t")
    assert_same_values(texts, stored, spark.sql(f"SELECT {selected} FROM {name} ORDER BY id"))


def test_we_compute_sparks_expressions_alike(con, connect, warehouse, tmp_path, spark):
    con.execute(f"CREATE TABLE t ({COLUMNS}); INSERT INTO t VALUES {ROWS}")
    expressions = split(SPARK_EXPRESSIONS)
    selected = ", ".join(f"{expression} AS g{number}" for number, expression in enumerate(expressions))
    computed = f"SELECT {selected} FROM {spark.table('delta', warehouse / 'default' / 't')} ORDER BY id"
    spellings = {"int": "integer", "bigint": "long", "tinyint": "byte"}
    types = [spellings.get(row[1], row[1]) for row in spark.rows(f"DESCRIBE QUERY {computed}")]
    generated = [field(f"g{number}", *pair) for number, pair in enumerate(zip(types, expressions, strict=True))]
    write_log(tmp_path / "other", stored_fields(warehouse) + generated)

    other = connect(tmp_path / "other")
    other.execute(f"INSERT INTO t ({NAMES}) VALUES {ROWS}")
    assert_same_values(expressions, other.sql(r"SELECT COLUMNS('^g\d') FROM t ORDER BY id"), spark.sql(computed))


@pytest.mark.parametrize(
    ("expression", "reason"),
    [
        ("hash(i)", "the function hash"),
        ("i / 1.5", "division of decimals"),
        ("CAST(i / 2 AS STRING)", "a cast from DOUBLE to VARCHAR"),
        ("substring(s, -1)", "the function substring"),
        ("s = 1", "a mix of VARCHAR and INTEGER"),
        ("s RLIKE '(?=a)'", "the pattern"),
        ("date_format(current_date, 'EEE')", "EEE"),
        ("i --1", "`--`"),
        ("i; DROP TABLE t", "`;`"),
        ("(SELECT 1)", "SELECT"),
        ("'open", "not closed"),
        ("i +", "cut short"),
        ("99999999999999999999999999999999999999999", "the number"),
        pytest.param("(" * 5000 + "i" + ")" * 5000, "nesting", id="deep"),
        pytest.param("i" + " + i" * 5000, "nesting", id="long chain"),
        pytest.param("i / (" * 25 + "i" + ")" * 25, "so long", id="nested divisors"),
        pytest.param("nullif(" * 40 + "i" + ", 1)" * 40, "so long|nesting", id="nested macros"),
        pytest.param("'" + "x" * 100_000 + "'", "bytes", id="large"),
    ],
)
def test_any_other_expression_refuses_the_write_by_name(con, warehouse, expression, reason):
    write_log(warehouse, [field("i", "integer"), field("s", "string"), field("g", "string", expression)])
    with refused(warehouse, reason):
        con.execute("INSERT INTO t (i, s) VALUES (1, 'a')")
    assert query(con, "FROM t") == []


def test_division_by_zero_fails_as_in_spark(con):
    con.execute("CREATE TABLE t (a INT, g AS (1 / a))")
    with pytest.raises(duckdb.Error, match="Division by zero"):
        con.execute("INSERT INTO t (a) VALUES (0)")
