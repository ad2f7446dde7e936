"""What is particular to Alibaba OSS, on a stand-in."""

import duckdb
import pytest

from support.rows import assert_same_rows

pytestmark = pytest.mark.interop


def test_commits_stop_when_versioning_is_turned_on(connect, oss, bucket, minio, fmt):
    con = connect(oss.folder)
    con.execute(f"CREATE TABLE t USING {fmt} AS SELECT 1 AS id")
    before = minio.paths(bucket)
    oss.is_versioned = True
    for writer in [con, connect(oss.folder)]:
        for statement in ["INSERT INTO t VALUES (2)", "ALTER TABLE t ADD COLUMN n INT", "CREATE TABLE u (id INT)"]:
            with pytest.raises(duckdb.NotImplementedException, match="bucket without versioning"):
                writer.execute(statement)
        assert_same_rows(writer.sql("FROM t"), [(1,)])
    assert minio.paths(bucket) == before


def test_an_s3_path_to_oss_is_refused_with_the_remedy(con, oss, bucket, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", oss.address)
    with pytest.raises(duckdb.NotImplementedException, match="by oss:// paths"):
        con.execute(f"CREATE TABLE delta.`{bucket}/t` AS SELECT 1 AS id")


def test_amazons_settings_are_not_used(con, oss, minio, monkeypatch):
    create = f"CREATE TABLE delta.`{oss.folder}/t` AS SELECT 1 AS id"
    monkeypatch.delenv("OSS_ACCESS_KEY_ID")
    with pytest.raises(duckdb.IOException, match=r"no credentials were found.*OSS_ACCESS_KEY_ID"):
        con.execute(create)
    assert not [request for request in oss.requests if "authorization" in request.headers]
    monkeypatch.delenv("OSS_ENDPOINT")
    with pytest.raises(duckdb.InvalidInputException, match="OSS_ENDPOINT"):
        con.execute(create)
    con.execute(f"CREATE SECRET (TYPE oss, KEY_ID '{minio.key_id}', SECRET '{minio.secret}', ENDPOINT '{oss.address}')")
    con.execute(create)
    assert minio.secret not in str(con.sql("FROM duckdb_secrets()").fetchall())
