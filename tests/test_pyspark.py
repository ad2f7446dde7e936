"""`lakebed.spark`. Each script runs unchanged on Spark and on Lakebed, and yields the frames to compare."""

import datetime

import pytest

import lakebed
from lakebed.spark import SparkSession, functions
from support.readers import read_with_peer
from support.rows import assert_same_rows
from support.servers import unique_name


@pytest.fixture
def session(warehouse):
    builder = SparkSession.builder.appName("test").config("spark.sql.warehouse.dir", warehouse)
    session = builder.config("spark.sql.session.timeZone", "UTC").getOrCreate()
    yield session
    session.stop()


def modes_and_time_travel(spark, F, fmt, path, name):
    import datetime

    def newest():
        if fmt == "delta":
            return spark.sql(f"DESCRIBE HISTORY {name}").sort(F.desc("version")).select("version", "timestamp").head()
        return spark.sql(f"SELECT snapshot_id, committed_at FROM {name}.snapshots ORDER BY 2 DESC").head()

    spark.range(3).write.format(fmt).saveAsTable(name)
    version, time = newest()
    spark.range(3, 5).repartition(2).write.format(fmt).mode("append").saveAsTable(name)
    spark.range(9).write.format(fmt).mode("ignore").saveAsTable(name)
    yield spark.table(name)
    yield spark.read.option("versionAsOf", version).table(name)
    yield spark.read.option("timestampAsOf", str(time + datetime.timedelta(milliseconds=1))).table(name)
    spark.sql(f"DELETE FROM {name} WHERE id = 1")
    spark.range(7, 8).toDF("other").write.insertInto(name)
    yield spark.sql(f"SELECT id FROM {name} EXCEPT SELECT id FROM {name} VERSION AS OF {version}")
    for ids in ([(5,)], [(0,), (6,)]):
        spark.createDataFrame(ids, "id BIGINT").createOrReplaceTempView("changes")
        spark.sql(f"""MERGE INTO {name} t USING changes c ON t.id = c.id
                      WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT *""")
    yield spark.table(name)
    spark.range(2).write.format(fmt).mode("overwrite").saveAsTable(name)
    yield spark.table(name)


def paths_and_new_columns(spark, F, fmt, path, name):
    import datetime
    import decimal

    rows = [(1, "a b", decimal.Decimal("1.50"), datetime.datetime(2026, 6, 1, 12), [1]), (2, None, None, None, None)]
    orders = spark.createDataFrame(rows, "id INT, shop STRING, price DECIMAL(9, 2), ts TIMESTAMP, tags ARRAY<INT>")
    first = orders.write.format(fmt).partitionBy("shop")
    first.save(path) if fmt == "delta" else first.saveAsTable(f"{name}_by_path")
    orders.withColumn("id", F.col("id") + 2).write.mode("append").format(fmt).save(path)
    table = spark.read.format(fmt).load(path)
    yield table
    yield table.groupBy("shop").agg(F.sum("price").alias("total"), F.count("*").alias("orders"))
    table.join(orders.select("id"), "id").write.format(fmt).mode("overwrite").save(path)
    yield spark.read.format(fmt).load(path)
    # Spark wants an Iceberg table's consent before it adds a column.
    consent = "'write.spark.accept-any-schema' = 'true'"
    spark.sql(f"CREATE TABLE {name} (id INT) USING {fmt} TBLPROPERTIES ({consent})")
    orders.select("id", "shop").write.format(fmt).mode("append").option("mergeSchema", "true").saveAsTable(name)
    yield spark.table(name)
    orders.select("price").write.format(fmt).mode("overwrite").option("overwriteSchema", True).saveAsTable(name)
    yield spark.table(name)


def partial_overwrites(spark, F, fmt, path, name):
    def sales(*rows):
        return spark.createDataFrame(rows, "amount INT, day INT").write.format(fmt).mode("overwrite")

    first = sales((10, 1), (20, 2), (30, 3)).partitionBy("day").mode("error")
    first.save(path) if fmt == "delta" else first.saveAsTable(f"{name}_by_path")
    sales((21, 2)).option("partitionOverwriteMode" if fmt == "delta" else "overwrite-mode", "dynamic").save(path)
    yield spark.read.format(fmt).load(path)
    if fmt == "delta":
        sales((31, 3), (40, 4)).option("replaceWhere", "day >= 3").save(path)
        yield spark.read.format(fmt).load(path)
        yield spark.read.format(fmt).option("versionAsOf", "1").load(path)
        sales((50, 5)).options(txnAppId="job", txnVersion=1).save(path, mode="append")
        sales((50, 5)).options(txnAppId="job", txnVersion=1).save(path, mode="append")
    spark.conf.set("spark.sql.sources.partitionOverwriteMode", "dynamic")
    try:
        sales((11, 1)).save(path)
        yield spark.read.format(fmt).load(path)
        sales((10, 1), (20, 2)).partitionBy("day").saveAsTable(name)
        sales((12, 1)).insertInto(name)
        yield spark.table(name)
        sales((13, 1)).partitionBy("day").saveAsTable(name)
        yield spark.table(name)
    finally:
        spark.conf.unset("spark.sql.sources.partitionOverwriteMode")


@pytest.mark.parametrize("script", [modes_and_time_travel, paths_and_new_columns, partial_overwrites])
def test_gives_the_rows_that_spark_gives(script, fmt, session, spark, tmp_path, warehouse):
    name = unique_name()
    theirs = name if fmt == "delta" else f"{spark.catalog(tmp_path / 'spark')}.default.{name}"
    # Spark creates an Iceberg table only by name, so the path is that of a name.
    expected = spark.run_script(script, fmt, f"{tmp_path}/spark/default/{name}_by_path", theirs)
    frames = script(session, functions, fmt, f"{warehouse}/default/{name}_by_path", name)
    for frame, (columns, rows) in zip(frames, expected, strict=True):
        assert frame.columns == columns
        assert_same_rows(frame.collect(), rows)


def test_options_of_one_format_work_on_both(session, fmt, tmp_path):
    path = tmp_path / "t"

    def sales(*rows):
        return session.createDataFrame(rows, ["amount", "day"]).write.format(fmt).mode("overwrite")

    sales((10, 1), (20, 2)).partitionBy(["day"]).option("userMetadata", "first").save(path)
    [(version, time)] = lakebed.Table(path).history().filter("userMetadata = 'first'").select("#1, #2").fetchall()
    sales((21, 2)).option("PARTITIONOVERWRITEMODE", "DYNAMIC").save(path)
    sales((30, 3)).option("replaceWhere", "day > 2").save(path)
    assert_same_rows(read_with_peer(fmt, path), [(10, 1), (21, 2), (30, 3)])
    millis = (time - datetime.datetime.fromtimestamp(0, datetime.UTC)) // datetime.timedelta(milliseconds=1)
    points = {"versionAsOf": version, "snapshot-id": version, "timestampAsOf": time, "as-of-timestamp": millis}
    for key, value in points.items():
        assert_same_rows(session.read.format(fmt).option(key, value).load(path).collect(), [(10, 1), (20, 2)])
    changes = session.read.load(path, fmt, readChangeFeed=True, startingVersion=lakebed.Table(path).version)
    assert_same_rows(changes.select("amount", "_change_type").collect(), [(30, "insert")])


def test_an_append_to_a_path_merges_the_schema_on_request(session, fmt, tmp_path):
    session.range(1).write.format(fmt).save(tmp_path / "t")
    wider = session.createDataFrame([("x", 1)], ["note", "id"])
    wider.write.mode("append").option("mergeSchema", "true").format(fmt).save(tmp_path / "t")
    assert_same_rows(read_with_peer(fmt, tmp_path / "t"), [(0, None), (1, "x")])


def test_refusals_name_their_cause(session, fmt, tmp_path):
    rows, path = session.range(2), tmp_path / "t"
    rows.write.save(path, fmt)
    for message, call in {
        "already exists": lambda: rows.write.save(path, fmt),
        "no option replaceWere": lambda: rows.write.save(path, fmt, "overwrite", replaceWere="id = 1"),
        "true or false": lambda: rows.write.save(path, fmt, "append", mergeSchema="yes"),
        "no column other": lambda: rows.toDF("other").write.save(path, fmt, "append"),
        "two columns named id": lambda: rows.crossJoin(session.range(1)).write.save(path, fmt, "append"),
        "no option versionAsOff": lambda: session.read.load(path, fmt, versionAsOff=0),
        "not both": lambda: session.read.load(path, fmt, versionAsOf=0, timestampAsOf="2026-01-01"),
        "format must be": lambda: session.read.load(path, "hudi"),
    }.items():
        with pytest.raises(lakebed.Error, match=message):
            call()
    assert len(lakebed.Table(path).history().fetchall()) == 1


def test_a_session_takes_sparks_catalog_settings(session, tmp_path):
    settings = {"": "org.apache.iceberg.spark.SparkCatalog", ".type": "hadoop", ".warehouse": tmp_path / "local"}
    builder = SparkSession.builder.config(map={f"spark.sql.catalog.local{key}": v for key, v in settings.items()})
    assert builder.getOrCreate() is session
    assert session.sql("CREATE SCHEMA local.db").collect() == []
    assert not session.catalog.tableExists("local.db.t")
    session.range(3).write.saveAsTable("local.db.t")
    assert session.sql("DELETE FROM local.db.t WHERE id > ?", [0]).head().num_affected_rows == 2
    assert_same_rows(read_with_peer("iceberg", tmp_path / "local" / "db" / "t"), [(0,)])


def test_a_name_is_read_as_spark_reads_it(session, fmt, tmp_path):
    name = f"{fmt}.`{tmp_path}/a.b'c`"
    session.createDataFrame([(1,)], ["a.b"]).write.saveAsTable(name)
    session.range(1).write.insertInto(name)
    session.table(name).createOrReplaceTempView("kept")
    assert_same_rows(session.table("`kept`").collect(), [(0,), (1,)])
    assert session.table(f"{name}.snapshots").count() == 2
    assert session.catalog.tableExists("kept") and not session.catalog.tableExists("kept; DROP VIEW kept")


def test_plain_files_still_read_and_write(session, tmp_path):
    session.range(2).write.option("header", True).csv(tmp_path / "a.csv")
    session.read.option("header", True).schema("id INT").csv(tmp_path / "a.csv").write.save(tmp_path / "a.parquet")
    assert_same_rows(session.read.parquet(tmp_path / "a.parquet").collect(), [(0,), (1,)])


def test_dynamic_overwrite_reaches_sql_and_yields_to_an_option(session, fmt):
    session.sql(f"CREATE TABLE t USING {fmt} PARTITIONED BY (p) AS SELECT range AS id, range AS p FROM range(3)")
    session.conf.set("spark.sql.sources.partitionOverwriteMode", "DYNAMIC")
    session.sql("INSERT OVERWRITE t VALUES (7, 1)")
    assert_same_rows(session.table("t").collect(), [(0, 0), (7, 1), (2, 2)])
    session.conf.unset("spark.sql.sources.partitionOverwriteMode")
    session.sql("SET spark.sql.sources.partitionOverwriteMode = dynamic")
    frame = session.sql("SELECT 8 AS id, 2 AS p")
    frame.write.insertInto("t", overwrite=True)
    assert_same_rows(session.table("t").collect(), [(0, 0), (7, 1), (8, 2)])
    frame.write.option("partitionOverwriteMode", "static").insertInto("t", overwrite=True)
    assert_same_rows(session.table("t").collect(), [(8, 2)])


@pytest.mark.parametrize(
    "key",
    [
        "spark.wap.branch",
        "spark.databricks.delta.write.txnAppId",
        "spark.databricks.delta.properties.defaults.deletedFileRetentionDuration",
    ],
)
def test_a_setting_that_would_change_writes_is_not_ignored(session, key):
    with pytest.raises(lakebed.UnsupportedError, match=key):
        session.conf.set(key, "x")


def test_the_default_catalog_gets_the_tables(session, tmp_path):
    key = "spark.sql.catalog.prod"
    catalog = {
        key: "org.apache.iceberg.spark.SparkCatalog",
        f"{key}.type": "hadoop",
        f"{key}.warehouse": tmp_path / "prod",
    }
    SparkSession.builder.config(map={**catalog, "spark.sql.defaultCatalog": "prod"}).getOrCreate()
    session.range(1).write.saveAsTable("t")
    assert_same_rows(read_with_peer("iceberg", tmp_path / "prod" / "default" / "t"), [(0,)])
