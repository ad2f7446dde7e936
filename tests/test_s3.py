"""Tables on an object store: MinIO, also behind a proxy that makes trouble."""

import threading

import duckdb
import pyarrow as pa
import pytest
from deltalake import DeltaTable, QueryBuilder
from pyiceberg.table import StaticTable

from support.proxy import Proxy, Reply
from support.rows import assert_same_rows
from support.servers import free_port

pytestmark = pytest.mark.interop


def is_commit(request):
    return "if-none-match" in request.headers and request.path.endswith(".json")


def secret(minio, endpoint=None, **changes):
    host = (endpoint or minio.endpoint).removeprefix("http://")
    options = {"key_id": minio.key_id, "secret": minio.secret, "endpoint": host, "url_style": "path", **changes}
    return f"(TYPE s3, USE_SSL false, {', '.join(f'{key} {value!r}' for key, value in options.items())})"


def test_a_damaged_table_is_repaired_and_other_engines_read_it(connect, bucket, minio, fmt):
    con = connect(f"{bucket}/wh")
    con.execute(f"CREATE TABLE t USING {fmt} PARTITIONED BY (p) AS SELECT range id, 'a b+' || id % 2 p FROM range(6)")
    rows = [(n, f"a b+{n % 2}") for n in range(6)]
    con.execute("DELETE FROM t WHERE id > 1")
    (damage, operation), (before, _) = con.sql("SELECT version, operation FROM (DESCRIBE HISTORY t)").fetchall()
    assert operation == "DELETE"
    assert_same_rows(con.sql(f"FROM t VERSION AS OF {before}"), rows)
    con.execute(f"RESTORE TABLE t TO VERSION AS OF {before}; UPDATE t SET id = 9 WHERE id = 5")
    assert_same_rows(con.sql(f"FROM t VERSION AS OF {damage}"), rows[:2])

    path, rows[5] = f"{bucket}/wh/default/t", (9, "a b+1")
    assert_same_rows(connect().sql(f"FROM {fmt}.`{path.replace('s3:', 's3a:')}`"), rows)
    if fmt == "delta":
        table = DeltaTable(path, storage_options={"allow_http": "true"})
        peer = pa.table(QueryBuilder().register("t", table).execute("SELECT id, p FROM t").read_all())
    else:
        peer = StaticTable.from_metadata(path, {"s3.endpoint": minio.endpoint, "s3.region": "us-east-1"})
        peer = peer.scan().to_arrow()
    assert_same_rows(peer, rows)


class Rounds:
    """A rule that answers requests in rounds of the given sizes. A client that sends fewer at once gets stuck."""

    def __init__(self, sizes):
        self.barriers = [barrier for size in sizes for barrier in [threading.Barrier(size, timeout=10)] * size]
        self.leases = set()
        self.strays = []

    def __call__(self, request):
        # A lease is renewed and deleted in the background.
        if "/leases/" in request.path:
            if request.path in self.leases:
                return request.forward()
            self.leases.add(request.path)
        try:
            self.barriers.pop(0).wait()
        except (IndexError, threading.BrokenBarrierError):
            self.strays.append(f"{request.method} {request.path}")
        return request.forward()


@pytest.mark.parametrize(
    ("statement", "rounds"),
    [
        # Each starts with: a listing for each format; the lease, beside the log or the metadata and its hint; and a
        # listing that confirms the head, beside the manifest list. Then come the manifests, and one file in two parts.
        ("FROM t WHERE id = 7", {"delta": [2, 3, 1, 2], "iceberg": [2, 3, 2, 2, 2]}),
        # The file, twice to test the store; a manifest and a list; the commit between two checks of its base; the hint.
        ("INSERT INTO t VALUES (0, '')", {"delta": [2, 3, 1, 2, 1, 1, 1], "iceberg": [2, 3, 2, 2, 1, 1, 2, 1, 2, 1]}),
    ],
)
def test_a_first_statement_waits_for_few_round_trips(connect, bucket, s3_proxy, fmt, statement, rounds):
    with connect(f"{bucket}/wh") as con:
        con.execute(f"CREATE TABLE t USING {fmt} AS SELECT range AS id, md5(id::TEXT) AS note FROM range(150000)")
        con.execute("INSERT INTO t VALUES (-1, '')")
    con = connect(f"{bucket}/wh")
    s3_proxy.rule = counter = Rounds(rounds[fmt])
    assert len(con.execute(statement).fetchall()) == 1
    assert (counter.strays, counter.barriers) == ([], [])


def test_a_small_checkpoint_or_delete_file_is_read_in_one_request(connect, bucket, s3_proxy, fmt):
    properties = "TBLPROPERTIES ('delta.checkpointInterval' = '1')" if fmt == "delta" else ""
    with connect(f"{bucket}/wh") as con:
        con.execute(f"CREATE TABLE t USING {fmt} {properties} AS FROM range(3); DELETE FROM t WHERE range = 1")
    s3_proxy.requests.clear()
    assert_same_rows(connect(f"{bucket}/wh").sql("FROM t").fetchall(), [(0,), (2,)])
    read = [request.path for request in s3_proxy.requests if request.path.endswith(".parquet")]
    assert len(read) == len(set(read)) == 2


def test_a_commit_between_the_first_look_and_the_lease_is_read(connect, bucket, s3_proxy, fmt):
    writer = connect(f"{bucket}/wh")
    writer.execute(f"CREATE TABLE t USING {fmt} AS SELECT 1 AS id; BEGIN; FROM t").fetchall()
    known = {request.path for request in s3_proxy.requests}
    changes = ["ROLLBACK; UPDATE t SET id = 2; VACUUM t RETAIN 0 HOURS FORCE"]

    def change_before_the_lease(request):
        if request.method == "PUT" and "/leases/" in request.path and request.path not in known and changes:
            writer.execute(changes.pop())
        return request.forward()

    s3_proxy.rule = change_before_the_lease
    assert_same_rows(connect(f"{bucket}/wh").sql("FROM t"), [(2,)])
    assert not changes


def test_a_stray_metadata_file_past_a_gap_is_not_the_head(connect, bucket, minio):
    con = connect(f"{bucket}/wh")
    con.execute("CREATE TABLE t USING iceberg AS SELECT 1 AS id; INSERT INTO t VALUES (2)")
    folder = f"{bucket[5:]}/wh/default/t/metadata"
    minio.files.copy_file(f"{folder}/v1.metadata.json", f"{folder}/v4.metadata.json")
    for reader in [con, connect(f"{bucket}/wh")]:
        assert_same_rows(reader.sql("FROM t"), [(1,), (2,)])


def test_the_file_that_tests_the_store_can_replace_another(connect, bucket):
    for value in [1, 2]:
        connect().execute(f"COPY (SELECT {value} AS id) TO '{bucket}/one.csv'")
    assert_same_rows(connect().sql(f"FROM '{bucket}/one.csv'"), [(2,)])


def test_plain_files_are_read_and_written(con, bucket):
    for kind in ["csv", "parquet"]:
        for part in range(2):
            con.execute(f"COPY (SELECT {part} AS id) TO '{bucket}/files/{part}.{kind}'")
        assert_same_rows(con.sql(f"FROM read_{kind}('{bucket}/files/*.{kind}')"), [(0,), (1,)])


def test_a_commit_that_meets_a_conflicting_request_is_sent_again(connect, bucket, s3_proxy, fmt):
    con = connect(f"{bucket}/wh")
    con.execute(f"CREATE TABLE t (n INT) USING {fmt}")
    refusals = [Reply.s3_error(409, "ConditionalRequestConflict")] * 2
    s3_proxy.rule = lambda request: refusals.pop() if is_commit(request) and refusals else request.forward()
    con.execute("INSERT INTO t VALUES (1)")
    assert not refusals
    assert_same_rows(con.sql("FROM t"), [(1,)])


@pytest.mark.parametrize("statement", ["INSERT INTO t VALUES (2)", "CREATE TABLE u (id INT)"])
def test_a_store_that_ignores_conditions_is_read_but_not_written(connect, bucket, minio, s3_proxy, fmt, statement):
    connect(f"{bucket}/wh").execute(f"CREATE TABLE t USING {fmt} AS SELECT 1 AS id")
    before = minio.paths(bucket)

    def ignore_conditions(request):
        # The header is signed, so the proxy cannot leave it out. It can claim that the write took place.
        reply = request.forward()
        return Reply(200, headers={"etag": '"0"'}) if reply.status == 412 else reply

    s3_proxy.rule = ignore_conditions
    con = connect(f"{bucket}/wh")
    with pytest.raises(duckdb.NotImplementedException, match="ignores If-None-Match"):
        con.execute(statement)
    assert_same_rows(con.sql("FROM t"), [(1,)])
    assert minio.paths(bucket) == before


def test_a_failed_upload_in_parts_is_aborted(con, bucket, minio, s3_proxy):
    s3_proxy.rule = lambda r: Reply.s3_error(403, "AccessDenied") if "partNumber=2" in r.path else r.forward()
    with pytest.raises(duckdb.IOException, match="403"):
        con.execute(f"COPY (SELECT repeat('x', 1000000) FROM range(20)) TO '{bucket}/large.csv'")
    assert [request.method for request in s3_proxy.requests if "uploadId" in request.path][-1] == "DELETE"
    assert minio.paths(bucket) == []


def test_an_upload_in_parts_survives_a_lost_reply(con, bucket, s3_proxy):
    lost = []

    def lose_completion(request):
        reply = request.forward()
        return lost.append(request) if request.method == "POST" and "uploadId" in request.path and not lost else reply

    s3_proxy.rule = lose_completion
    con.execute(f"COPY (SELECT repeat('x', 999999) FROM range(9)) TO '{bucket}/large.csv' (HEADER false)")
    assert lost
    assert_same_rows(con.sql(f"SELECT size FROM read_blob('{bucket}/large.csv')"), [(9_000_000,)])


FALSE_SUCCESSES = {
    "empty": Reply(200),
    "unfinished": Reply(200, b'<?xml version="1.0" encoding="UTF-8"?>\n  '),
    "garbled": Reply(200, b"<Result><ETag>"),
    "error": Reply.s3_error(200, "InternalError"),
}


def fail_once(proxy, matches, reply):
    """Answers the first request that matches in the store's place. The list that it returns is empty once it has."""
    replies = [reply]
    proxy.rule = lambda request: replies.pop() if matches(request) and replies else request.forward()
    return replies


@pytest.mark.parametrize("reply", FALSE_SUCCESSES)
def test_a_200_without_a_result_does_not_complete_an_upload(bucket, s3_proxy, con, reply):
    unused = fail_once(s3_proxy, lambda r: r.method == "POST" and "uploadId" in r.path, FALSE_SUCCESSES[reply])
    con.execute(f"COPY (SELECT repeat('x', 999999) FROM range(9)) TO '{bucket}/large.csv' (HEADER false)")
    assert not unused
    assert_same_rows(con.sql(f"SELECT size FROM read_blob('{bucket}/large.csv')"), [(9_000_000,)])


@pytest.mark.parametrize("reply", FALSE_SUCCESSES)
def test_a_200_without_a_result_is_neither_a_copy_nor_an_empty_folder(bucket, s3_proxy, connect, fmt, reply):
    def is_copy_of_a_commit(request):
        return request.headers.get("x-amz-copy-source", "").endswith(".json")

    con = connect(f"{bucket}/wh").execute(f"CREATE TABLE t USING {fmt} AS SELECT 1 AS id")
    unused = fail_once(s3_proxy, is_copy_of_a_commit, FALSE_SUCCESSES[reply])
    con.execute("DROP TABLE t; UNDROP TABLE t")
    assert not unused
    assert_same_rows(con.sql("FROM t"), [(1,)])
    unused = fail_once(s3_proxy, lambda request: request.path.endswith("default%2F"), FALSE_SUCCESSES[reply])
    assert con.sql("SHOW TABLES").fetchall() == [("t",)]
    assert not unused


def test_a_bucket_with_object_lock_is_given_checksums(bucket, s3_proxy, connect, fmt):
    message = "Content-MD5 OR x-amz-checksum- HTTP header is required for Put Object requests with Object Lock"
    refusal = Reply(400, f"<Error><Code>InvalidRequest</Code><Message>{message}</Message></Error>".encode())
    s3_proxy.rule = lambda r: refusal if r.method == "PUT" and "content-md5" not in r.headers else r.forward()
    connect(f"{bucket}/wh").execute(f"CREATE TABLE t USING {fmt} AS SELECT 1 AS id")
    con = connect(f"{bucket}/wh")
    con.execute(f"COPY (SELECT repeat('x', 999999) FROM range(9)) TO '{bucket}/large.csv' (HEADER false)")
    assert_same_rows(con.sql(f"SELECT id, size FROM t, read_blob('{bucket}/large.csv')"), [(1, 9_000_000)])


def test_listing_tables_writes_nothing_and_reads_them_side_by_side(cli, bucket, s3_proxy, connect, fmt):
    create = "".join(f"CREATE TABLE {name} ({name}_id INT) USING {fmt};" for name in "abc")
    assert cli("-w", f"{bucket}/wh", "-c", create).returncode == 0
    together = threading.Barrier(3, timeout=5)

    def wait_for_the_others(request):
        if request.method == "GET" and request.path.endswith(("00000.json", "v1.metadata.json")) and not met:
            met.append(together.wait())
        return request.forward()

    met, s3_proxy.rule = [], wait_for_the_others
    s3_proxy.requests.clear()
    listed = connect(f"{bucket}/wh").sql("SELECT table_name, column_name FROM duckdb_columns() WHERE NOT internal")
    assert_same_rows(listed, [(name, f"{name}_id") for name in "abc"])
    assert len(met) == 3 and {request.method for request in s3_proxy.requests} <= {"GET", "HEAD"}


@pytest.mark.parametrize("code", ["InternalError", "AccessDenied"])
def test_a_key_that_a_batch_did_not_delete_is_tried_again_or_reported(connect, bucket, minio, s3_proxy, code):
    con = connect(f"{bucket}/wh")
    con.execute("CREATE TABLE t AS SELECT 1 AS id; INSERT INTO t VALUES (2)")
    keys = [path.removeprefix(f"{bucket}/") for path in minio.paths(bucket) if path.endswith(".parquet")]
    errors = "".join(f"<Error><Key>{key}</Key><Code>{code}</Code></Error>" for key in keys)
    replies = [Reply(200, f"<DeleteResult>{errors}</DeleteResult>".encode())]
    s3_proxy.rule = lambda r: (
        replies.pop() if replies and "?delete" in r.path and b".parquet" in r.body else r.forward()
    )
    if code == "AccessDenied":
        with pytest.raises(duckdb.IOException, match=f"Cannot delete .*{keys[0]}.*AccessDenied"):
            con.execute("DROP TABLE t PURGE")
    else:
        con.execute("DROP TABLE t PURGE")
        assert not replies and minio.paths(f"{bucket}/wh/default/t") == []


def test_a_bucket_in_another_region_is_followed(con, bucket, s3_proxy):
    moved = Reply.s3_error(301, "PermanentRedirect", **{"x-amz-bucket-region": "eu-west-1"})
    s3_proxy.rule = lambda r: r.forward() if "/eu-west-1/" in r.headers["authorization"] else moved
    con.execute(f"CREATE TABLE delta.`{bucket}/t` AS SELECT 1 AS id")
    assert_same_rows(con.sql(f"FROM delta.`{bucket}/t`"), [(1,)])


def test_secrets_give_access_by_scope_and_are_never_shown(con, bucket, minio, monkeypatch, fmt):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong-secret")
    con.execute(f"CREATE SECRET one {secret(minio, scope=f'{bucket}/wh/')}; ATTACH '{bucket}/wh' AS c (TYPE lakebed)")
    con.execute(f"CREATE TABLE c.t USING {fmt} AS SELECT 1 AS id; DELETE FROM c.t WHERE id = 1")
    with pytest.raises(duckdb.IOException, match="refused the credentials") as refusal:
        con.execute(f"FROM {fmt}.`{bucket}/other`")
    queries = ["FROM duckdb_secrets()", "FROM duckdb_databases()", "EXPLAIN FROM c.t", "DESCRIBE HISTORY c.t"]
    shown = [str(refusal.value), *(str(con.sql(query).fetchall()) for query in [*queries, "DESCRIBE DETAIL c.t"])]
    stored = [str(minio.files.open_input_stream(path[5:], None).read()) for path in minio.paths(bucket)]
    assert not [text for text in shown + stored if minio.secret in text or "wrong-secret" in text]


def test_credentials_come_from_a_profile(cli, bucket, minio, tmp_path, monkeypatch):
    keys = f"aws_access_key_id = {minio.key_id}\naws_secret_access_key = {minio.secret}\n"
    (tmp_path / "aws-credentials").write_text(f"[lake]\n{keys}")
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    create = f"CREATE TABLE delta.`{bucket}/t` AS SELECT 41 + 1 AS id"
    assert "no credentials were found" in cli("-c", create).stderr
    assert cli("-c", create, env={"AWS_PROFILE": "lake"}).returncode == 0
    chain = "CREATE SECRET (TYPE s3, PROVIDER credential_chain, PROFILE 'lake')"
    assert "42" in cli("-c", f"{chain}; FROM delta.`{bucket}/t`").stdout


@pytest.mark.parametrize("table", ["delta.`{}/t`", "iceberg.`{}/t`", "c.t", "read_csv('{}/t.csv')"])
def test_a_missing_bucket_and_a_wrong_key_are_named(con, bucket, minio, table):
    con.execute(f"ATTACH '{bucket}-missing' AS c (TYPE lakebed)")
    with pytest.raises(duckdb.IOException, match=r"bucket .*-missing does not exist"):
        con.execute(f"FROM {table.format(f'{bucket}-missing')}")
    con.execute(f"DETACH c; ATTACH '{bucket}' AS c (TYPE lakebed); CREATE SECRET {secret(minio, secret='wrong')}")
    with pytest.raises(duckdb.IOException, match=r"403.*refused the credentials.*CREATE SECRET"):
        con.execute(f"FROM {table.format(bucket)}")


def test_an_unreachable_endpoint_is_named(con, bucket, minio):
    endpoint = f"http://127.0.0.1:{free_port()}"
    con.execute(f"CREATE SECRET {secret(minio, endpoint)}")
    with pytest.raises(duckdb.IOException, match=f"{endpoint} could not be reached"):
        con.execute(f"FROM delta.`{bucket}/t`")


def test_a_key_in_a_path_is_refused_and_not_shown(con, bucket):
    path = bucket.replace("//", "//key:hidden@")
    for statement in [f"ATTACH '{path}' AS c (TYPE lakebed)", f"FROM delta.`{path}/t`"]:
        with pytest.raises(duckdb.InvalidInputException, match="CREATE SECRET") as refusal:
            con.execute(statement)
        assert "hidden" not in str(refusal.value).split("LINE")[0]


def test_local_use_asks_no_server_for_anything(cli, bucket, fmt):
    with Proxy() as proxy:
        proxy.rule = lambda request: Reply(404)
        names = ["AWS_ENDPOINT_URL", "AWS_EC2_METADATA_SERVICE_ENDPOINT", "AWS_CONTAINER_CREDENTIALS_FULL_URI"]
        environment = dict.fromkeys([*names, "http_proxy"], proxy.address) | {"AWS_ACCESS_KEY_ID": ""}
        story = f"CREATE TABLE t USING {fmt} AS FROM range(9); DELETE FROM t WHERE range = 1; FROM t; DROP TABLE t"
        assert (
            cli("-c", f"CREATE SECRET (TYPE s3, PROVIDER credential_chain); {story}", env=environment).returncode == 0
        )
        assert proxy.requests == []
        cli("-c", f"FROM delta.`{bucket}/t`", env=environment)
        assert proxy.requests
