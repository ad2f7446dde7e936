"""Data files keep to the encodings that every reader has."""

from support.readers import read_with_peer
from support.rows import assert_same_rows, rows_of

# Too many values for a dictionary, with neighbours as far apart as their type allows.
WIDE_VALUES = """
    SELECT range AS id,
        CASE range % 4 WHEN 0 THEN 2147483647 - range WHEN 1 THEN range - 2147483649 WHEN 2 THEN range END::INT AS i,
        CASE range % 4 WHEN 0 THEN 9223372036854775807 - range WHEN 1 THEN -9223372036854775807 + range END AS l,
        (hash(range) % 1000000 / 100)::DECIMAL(9, 2) AS small, (hash(range) % 100000000000)::DECIMAL(18, 3) AS large,
        DATE '2000-01-01' + (range * 7919 % 20000 - 10000)::INT AS d,
        TIMESTAMPTZ '2000-01-01' + to_microseconds((hash(range) % 1000000000000)::BIGINT) AS ts,
        hash(range) / 7 AS f,
        CASE range % 7 WHEN 0 THEN NULL WHEN 1 THEN '' ELSE repeat('é', range % 5) || range END AS s,
        unhex(md5(range::VARCHAR)) AS b, [range, NULL, -range] AS list, {'x': range * 3} AS struct
    FROM range(12000)"""


def test_other_engines_read_values_that_lie_far_apart(con, fmt, warehouse, spark):
    con.execute(f"CREATE TABLE t USING {fmt} AS {WIDE_VALUES}")
    path, expected = warehouse / "default" / "t", rows_of(con.sql(WIDE_VALUES))
    stored = con.sql(f"SELECT DISTINCT encodings, compression FROM parquet_metadata('{path}/**/*.parquet')")
    assert stored.fetchall() == [("PLAIN", "SNAPPY")]
    assert_same_rows(read_with_peer(fmt, path), expected)
    # Without nested columns, Spark reads with its vectorised code.
    flat = "SELECT id, i, l, small, large, d, ts, f, s, b FROM"
    assert_same_rows(spark.sql(f"{flat} {spark.table(fmt, path)}"), con.sql(f"{flat} t"))
