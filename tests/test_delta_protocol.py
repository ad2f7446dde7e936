"""What Delta accepts as a table's next schema and properties, and the protocol and actions that follow from it."""

import json

import duckdb
import pytest

import lakebed
from support.delta_log import DeltaLog, column, metadata, protocol
from support.readers import read_with_deltalake
from support.rows import assert_same_rows

PLAIN = "'delta.enableDeletionVectors' = 'false', 'delta.enableInCommitTimestamps' = 'false'"
BASIC = {"appendOnly", "invariants"}


@pytest.fixture
def log(warehouse):
    return DeltaLog(warehouse / "default" / "t")


def versions_and_features(log):
    action = log.newest("protocol")
    listed = [set(action[key]) if key in action else None for key in ("readerFeatures", "writerFeatures")]
    return (action["minReaderVersion"], action["minWriterVersion"], *listed)


def properties(log):
    return log.newest("metaData")["configuration"]


def fields(log):
    return json.loads(log.newest("metaData")["schemaString"])["fields"]


def refused(con, log, statement, message):
    before = log.versions()
    with pytest.raises(duckdb.Error, match=message):
        con.execute(statement)
    assert log.versions() == before


def test_a_new_table_has_deletion_vectors_and_in_commit_timestamps(con, log):
    con.execute("CREATE TABLE t (id INT)")
    assert versions_and_features(log) == (3, 7, {"deletionVectors"}, BASIC | {"deletionVectors", "inCommitTimestamp"})
    assert properties(log) == {"delta.enableDeletionVectors": "true", "delta.enableInCommitTimestamps": "true"}
    assert "inCommitTimestamp" in json.loads(log.path(0).read_text().splitlines()[0])["commitInfo"]


@pytest.mark.parametrize(
    ("columns", "more", "expected"),
    [
        ("", "", (1, 2, None, None)),
        (", CHECK (id > 0)", "", (1, 3, None, None)),
        ("", ", 'delta.enableChangeDataFeed' = 'true'", (1, 4, None, None)),
        ("", ", 'delta.columnMapping.mode' = 'id'", (2, 5, None, None)),
        (", n BIGINT GENERATED ALWAYS AS IDENTITY", "", (1, 6, None, None)),
        (", n INT DEFAULT 1", "", (1, 7, None, BASIC | {"allowColumnDefaults"})),
        (", n TIMESTAMP[]", "", (3, 7, {"timestampNtz"}, BASIC | {"timestampNtz"})),
        ("", ", 'delta.enableRowTracking' = 'TRUE'", (1, 7, None, BASIC | {"rowTracking", "domainMetadata"})),
        ("", ", 'delta.feature.v2checkpoint' = 'supported'", (3, 7, {"v2Checkpoint"}, BASIC | {"v2Checkpoint"})),
        ("", ", 'delta.minWriterVersion' = '4'", (1, 4, None, None)),
    ],
)
def test_a_table_gets_the_lowest_protocol_that_it_needs(con, log, columns, more, expected):
    con.execute(f"CREATE TABLE t (id INT {columns}) TBLPROPERTIES ({PLAIN} {more})")
    assert versions_and_features(log) == expected
    assert not [key for key in properties(log) if "delta.feature" in key or "delta.min" in key]


def test_listing_features_keeps_those_that_the_old_versions_implied(con, log):
    con.execute(f"CREATE TABLE t (id INT) TBLPROPERTIES ({PLAIN}, 'delta.columnMapping.mode' = 'name')")
    result = con.execute("ALTER TABLE t SET TBLPROPERTIES ('delta.enableDeletionVectors' = 'true')").fetchall()
    assert "deletionVectors" in str(result)
    readers = {"columnMapping", "deletionVectors"}
    writers = BASIC | readers | {"checkConstraints", "changeDataFeed", "generatedColumns"}
    assert versions_and_features(log) == (3, 7, readers, writers)


@pytest.mark.parametrize(
    ("alteration", "feature", "key", "value"),
    [
        ("RENAME COLUMN a TO c", "columnMapping", "delta.columnMapping.mode", "name"),
        ("DROP COLUMN a", "columnMapping", "delta.columnMapping.mode", "name"),
        ("ALTER COLUMN a TYPE BIGINT", "typeWidening", "delta.enableTypeWidening", "true"),
        ("ADD COLUMN c TIMESTAMP", "timestampNtz", "delta.feature.timestampNtz", "supported"),
    ],
)
def test_only_an_alter_that_needs_a_reader_feature_adds_it(con, log, alteration, feature, key, value):
    con.execute("CREATE TABLE modern AS SELECT 1 AS a, 2 AS b")
    assert "feature" not in str(con.execute("ALTER TABLE modern ADD COLUMN z INT").fetchall())
    assert feature in str(con.execute(f"ALTER TABLE modern {alteration}").fetchall())

    con.execute(f"CREATE TABLE t TBLPROPERTIES ({PLAIN}) AS SELECT 1 AS a, 2 AS b")
    refused(con, log, f"ALTER TABLE t {alteration}", f"'{key}' = '{value}'")
    con.execute(f"ALTER TABLE t SET TBLPROPERTIES ('{key}' = '{value}'); ALTER TABLE t {alteration}")
    assert_same_rows(con.sql("FROM t"), con.sql("SELECT * EXCLUDE (z) FROM modern").fetchall())


def test_a_column_that_is_added_again_starts_empty(con, log):
    con.execute("CREATE TABLE t AS SELECT 1 AS a, {x: 2, y: 3} AS s")
    con.execute("BEGIN; ALTER TABLE t DROP COLUMN a; ALTER TABLE t ADD COLUMN a INT; COMMIT")
    con.execute("ALTER TABLE t DROP COLUMN s.x; ALTER TABLE t ADD COLUMN s.x INT")
    assert_same_rows(con.sql("FROM t"), [({"y": 3, "x": None}, None)])
    assert properties(log)["delta.columnMapping.maxColumnId"] == "5"


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("'delta.enableDeletionVector' = 'true'", "no Delta property delta.enableDeletionVector"),
        ("'delta.appendOnly' = 'yes'", "true or false"),
        ("'delta.checkpointInterval' = '0'", "a number from 1"),
        ("'delta.logRetentionDuration' = 'interval 2 months'", "without months"),
        ("'delta.deletedFileRetentionDuration' = 'interval -1 day'", "delta.deletedFileRetentionDuration"),
        ("'delta.targetFileSize' = 'big'", "a size"),
        ("'delta.columnMapping.mode' = 'id'", "from 'none' to 'name'"),
        ("'delta.columnMapping.maxColumnId' = '0'", "cannot be changed"),
        ("'delta.minWriterVersion' = '2'", "cannot be lowered"),
        ("'delta.feature.catalogManaged' = 'supported'", "catalogManaged"),
        ("'delta.constraints.c' = 'id > 5'", "ADD CONSTRAINT"),
        ("'delta.dataSkippingStatsColumns' = 'absent'", "absent"),
    ],
)
def test_a_property_that_would_not_be_obeyed_is_refused(con, log, assignment, message):
    con.execute("CREATE TABLE t (id INT)")
    refused(con, log, f"ALTER TABLE t SET TBLPROPERTIES ({assignment})", message)


@pytest.mark.parametrize(
    ("alteration", "message"),
    [
        ("DROP COLUMN p", "partition"),
        ("DROP COLUMN checked", "constraint c|CHECK"),
        ("RENAME COLUMN checked TO x", "constraint c|CHECK"),
        ("RENAME COLUMN source TO x", "twice"),
        ("ALTER COLUMN n TYPE INT", "from BIGINT to INTEGER"),
        ("ALTER COLUMN n TYPE DOUBLE", "from BIGINT to DOUBLE"),
        ("ALTER COLUMN n TYPE DECIMAL(19, 0)", "only widens"),
        ("ADD COLUMN x INT DEFAULT 1", "default"),
        ("ADD COLUMN x TIME", '"x" has type TIME'),
        ("ADD PARTITION FIELD n", "partitioning"),
        ("CREATE BRANCH b", "Iceberg"),
    ],
)
def test_a_change_that_delta_cannot_store_is_refused(con, log, alteration, message):
    con.execute("""CREATE TABLE t (p INT, n BIGINT, checked INT, source INT,
                   twice INT GENERATED ALWAYS AS (source * 2), CONSTRAINT c CHECK (checked > 0)) PARTITIONED BY (p)""")
    refused(con, log, f"ALTER TABLE t {alteration}", message)


def test_a_partition_value_that_others_would_misread_is_refused(con, log):
    con.execute("CREATE TABLE t (id INT, d DATE, b BLOB) PARTITIONED BY (d, b)")
    refused(con, log, "INSERT INTO t VALUES (1, '12000-01-01', 'a')", 'column "d"')
    refused(con, log, r"INSERT INTO t VALUES (1, '2020-01-01', '\xFF')", 'column "b"')


def test_raising_the_log_retention_keeps_the_files_too(con, log):
    con.execute("CREATE TABLE t (id INT)")
    con.execute("ALTER TABLE t SET TBLPROPERTIES ('delta.logretentionduration' = 'interval 2 days')")
    assert "delta.deletedFileRetentionDuration" not in properties(log)
    for days in (90, 100):
        con.execute(f"ALTER TABLE t SET TBLPROPERTIES ('delta.logRetentionDuration' = 'interval {days} days')")
        assert properties(log)["delta.deletedFileRetentionDuration"] == "interval 90 days"


def test_a_table_that_is_created_with_a_long_log_retention_keeps_the_files_too(con, log):
    con.execute("CREATE TABLE t (id INT) TBLPROPERTIES ('delta.logRetentionDuration' = 'interval 90 days')")
    assert properties(log)["delta.deletedFileRetentionDuration"] == "interval 90 days"


def test_the_statistics_columns_follow_a_rename(con, log):
    con.execute("CREATE TABLE t (a INT, b INT, c INT) TBLPROPERTIES ('delta.dataSkippingStatsColumns' = 'a, b')")
    con.execute('ALTER TABLE t RENAME COLUMN a TO "x y"; ALTER TABLE t DROP COLUMN b')
    assert properties(log)["delta.dataSkippingStatsColumns"] == "`x y`"


def test_what_we_do_not_understand_survives_an_alter(con, log):
    annotated = column("id", note={"nested": [1, None]}, comment="the key")
    table = metadata(
        [annotated, column("v", "string", __CHAR_VARCHAR_TYPE_STRING="varchar(3)")], properties={"delta.future": "x"}
    )
    table["metaData"].update(name="named", createdTime=5)
    log.commit(protocol(), table)
    con.execute("ALTER TABLE t ADD COLUMN extra INT")
    assert fields(log)[:2] == json.loads(table["metaData"]["schemaString"])["fields"]
    assert {**log.newest("metaData"), "schemaString": ""} == {**table["metaData"], "schemaString": ""}
    assert log.actions("protocol") == []


def test_replacing_a_table_adds_no_feature_and_one_metadata_action(con, log):
    log.commit(protocol(), metadata(), log.add("f", {"id": [1]}))
    con.execute("CREATE OR REPLACE TABLE t AS SELECT 2 AS id, 'new' AS extra")
    assert [len(log.actions(kind)) for kind in ("metaData", "protocol", "remove", "add")] == [1, 0, 1, 1]
    assert_same_rows(read_with_deltalake(log.root), [(2, "new")])


def test_an_overwrite_that_adds_a_column_holds_one_metadata_action(con, log):
    log.commit(protocol(), metadata(), log.add("f", {"id": [1]}))
    lakebed.write(log.root, {"id": [2], "extra": ["new"]}, "overwrite", merge_schema=True)
    assert (log.versions(), len(log.actions("metaData"))) == ([0, 1], 1)
    assert_same_rows(read_with_deltalake(log.root), [(2, "new")])


def test_one_commit_puts_its_deletion_vectors_in_one_file(con, log):
    con.execute("CREATE TABLE t PARTITIONED BY (p) AS SELECT range AS id, range % 3 AS p FROM range(60)")
    con.execute("BEGIN; INSERT INTO t SELECT range, 5 FROM range(60, 80); DELETE FROM t WHERE id % 10 = 0; COMMIT")
    assert len(list(log.root.glob("deletion_vector_*.bin"))) == 1
    assert (len(log.actions("add")), len(log.actions("remove"))) == (4, 3)
    assert sorted(read_with_deltalake(log.root)["id"].to_pylist()) == [n for n in range(80) if n % 10]


def test_turning_row_tracking_on_numbers_the_rows_that_are_there(con, log):
    log.commit(protocol(), metadata(), log.add("a", {"id": [1, 2]}), log.add("b", {"id": [3]}))
    con.execute("ALTER TABLE t SET TBLPROPERTIES ('delta.enableRowTracking' = 'true')")
    assert {action["dataChange"] for action in log.actions("add")} == {False}
    con.execute("INSERT INTO t VALUES (4); UPDATE t SET id = 20 WHERE id = 2")
    assert_same_rows(con.sql("SELECT id, _row_id FROM t"), [(1, 0), (20, 1), (3, 2), (4, 3)])
    assert_same_rows(con.sql("SELECT id FROM table_diff('t', 0, 2)"), [(4,)])


def test_restore_keeps_todays_retention_mapping_and_identity(con, log):
    con.execute(
        "CREATE TABLE t (n BIGINT GENERATED ALWAYS AS IDENTITY, a INT, b INT); INSERT INTO t (a, b) VALUES (1, 2)"
    )
    con.execute("ALTER TABLE t RENAME COLUMN a TO c; ALTER TABLE t DROP COLUMN b; INSERT INTO t (c) VALUES (3)")
    con.execute("ALTER TABLE t SET TBLPROPERTIES ('delta.logRetentionDuration' = 'interval 90 days', 'mine' = '1')")
    con.execute("RESTORE TABLE t TO VERSION AS OF 1; INSERT INTO t (a, b) VALUES (5, 6)")
    assert_same_rows(con.sql("FROM t"), [(1, 1, 2), (3, 5, 6)])
    assert "mine" not in properties(log)
    assert properties(log)["delta.deletedFileRetentionDuration"] == "interval 90 days"
    assert (properties(log)["delta.columnMapping.mode"], properties(log)["delta.columnMapping.maxColumnId"]) == (
        "name",
        "4",
    )
    assert [field["metadata"]["delta.columnMapping.id"] for field in fields(log)] == [1, 2, 4]


def test_restore_keeps_in_commit_timestamps_on(con, log):
    con.execute(f"CREATE TABLE t TBLPROPERTIES ({PLAIN}) AS SELECT 1 AS id")
    con.execute("ALTER TABLE t SET TBLPROPERTIES ('delta.enableInCommitTimestamps' = 'true'); TRUNCATE t")
    enabled = properties(log)
    con.execute("RESTORE TABLE t TO VERSION AS OF 0; INSERT INTO t VALUES (2)")
    assert properties(log) == enabled
    assert all("inCommitTimestamp" in log.actions("commitInfo", version)[0] for version in (3, 4))


def test_restore_takes_back_the_batch_numbers(con, log):
    log.commit(
        protocol(), metadata(), {"txn": {"appId": "old", "version": 4}}, {"txn": {"appId": "idle", "version": 1}}
    )
    log.commit(
        log.add("f", {"id": [1]}), {"txn": {"appId": "old", "version": 5}}, {"txn": {"appId": "new", "version": 5}}
    )
    con.execute("RESTORE TABLE t TO VERSION AS OF 0")
    assert {action["appId"]: action["version"] for action in log.actions("txn")} == {"old": 4, "new": -1}
