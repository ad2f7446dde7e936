"""Files in which Spark counted the days before 1582 by the Julian calendar."""

from datetime import date, timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.delta_log import DeltaLog, column, metadata, protocol
from support.readers import read_with_deltalake
from support.rows import assert_same_rows
from support.scans import assert_reads_as

SPARK_2 = {"org.apache.spark.version": "2.4.8"}
SPARK_3 = {"org.apache.spark.version": "3.5.1"}


@pytest.mark.parametrize(
    ("marks", "shift"),
    [(SPARK_2, 5), (SPARK_3 | {"org.apache.spark.legacyDateTime": ""}, 5), (SPARK_3, 0), ({}, 0)],
)
def test_the_footer_decides_the_calendar_also_of_rows_that_are_rewritten(con, warehouse, marks, shift):
    log, name = DeltaLog(warehouse / "default" / "t"), "part-00000-a.c000.snappy.parquet"
    rows = {"id": [1, 2, 3], "day": [date(1000, 1, 1) + timedelta(shift), date(1582, 10, 15), None]}
    added = log.add(name, rows)
    pq.write_table(pa.table(rows, metadata=marks), log.root / name)
    added["add"]["size"] = (log.root / name).stat().st_size
    log.commit(protocol(), metadata([column("id"), column("day", "date")]), added)
    assert con.sql("SELECT id FROM t WHERE day = '1000-01-01'").fetchall() == [(1,)]
    # This reads the day twice: as the key, and as a value that the row keeps.
    source = "(SELECT DATE '1000-01-01' AS day) s"
    con.execute(f"MERGE INTO t USING {source} ON t.day = s.day WHEN MATCHED THEN UPDATE SET id = 4")
    con.execute("DELETE FROM t WHERE id = 3")
    assert_same_rows(read_with_deltalake(log.root), [(4, date(1000, 1, 1)), (2, date(1582, 10, 15))])


@pytest.mark.parametrize("timestamps", ["INT96", pytest.param("TIMESTAMP_MICROS", marks=pytest.mark.slow)])
def test_days_at_any_depth_read_as_in_spark(con, spark, warehouse, timestamps):
    path = warehouse / "default" / "t"
    settings = {"datetimeRebaseModeInWrite": "LEGACY", "int96RebaseModeInWrite": "LEGACY"}
    settings["outputTimestampType"] = timestamps
    days = "('0001-01-01'), ('0100-03-01'), ('1000-02-28'), ('1582-10-04'), ('1582-10-15'), ('2026-01-01'), (NULL)"
    try:
        for key, value in settings.items():
            spark.sql(f"SET spark.sql.parquet.{key} = {value}")
        spark.sql(f"""
            CREATE TABLE delta.`{path}` USING delta AS
            SELECT /*+ COALESCE(1) */ d, ts, CAST(ts AS TIMESTAMP_NTZ) AS ntz,
                struct(d, array(ts) AS l) AS s, map(1, d) AS m
            FROM (SELECT date(x) AS d, timestamp(x || ' 23:59:59.5') AS ts FROM VALUES {days} AS v(x))""")
    finally:
        for key in settings:
            spark.sql(f"RESET spark.sql.parquet.{key}")
    assert_reads_as(con, "t", spark.read("delta", path))
