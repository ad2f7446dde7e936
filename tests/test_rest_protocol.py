"""What a REST catalog may ask of its clients. A proxy in front of Apache's fixture plays the parts that it lacks."""

import json
import random
import re
import subprocess
import time
from urllib.parse import parse_qs, urlsplit
from urllib.request import Request, urlopen

import duckdb
import pytest

from support.catalogs import open_lake
from support.iceberg import read_metadata
from support.proxy import Proxy, Reply
from support.rows import assert_same_rows
from support.servers import free_port, server_program

pytestmark = pytest.mark.interop


@pytest.fixture
def proxy(rest):
    with Proxy(rest) as server:
        yield server


@pytest.fixture
def proxied(request, proxy):
    """A `Lake` on the fixture, through `proxy`."""
    lake = open_lake("rest", "iceberg", request)
    lake.address = proxy.address
    return lake


def is_commit(request):
    return request.method == "POST" and b'"updates"' in request.body


def test_the_servers_prefix_and_pages_are_followed(proxied, proxy):
    def serve(request):
        url = urlsplit(request.path)
        if url.path == "/v1/config":
            assert parse_qs(url.query) == {"warehouse": ["a b&c"]}
            return Reply.json({"defaults": {"prefix": "wrong"}, "overrides": {"prefix": "tenant/7"}})
        assert url.path.startswith("/v1/tenant/7/")
        request.path = request.path.replace("/tenant/7", "")
        if request.method != "GET" or not url.path.endswith(f"{proxied.schema}/tables"):
            return request.forward()
        request.path = urlsplit(request.path).path
        tables = json.loads(request.forward().body)["identifiers"]
        page = len(parse_qs(url.query).get("pageToken", [""])[0])
        token = "&" * (page + 1) if page + 1 < len(tables) else None
        return Reply.json({"identifiers": tables[page : page + 1], "next-page-token": token})

    proxy.rule, proxied.options = serve, {"warehouse": "a b&c"}
    con = proxied.connect().execute("".join(f"CREATE TABLE {name} (id INT);" for name in "abc"))
    assert con.sql("SHOW TABLES").fetchall() == [("a",), ("b",), ("c",)]


def test_a_token_is_sent_and_never_shown(proxied, proxy):
    def check(request):
        sent = request.headers.get("authorization")
        return request.forward() if sent == "Bearer hidden-1" else Reply.json({"error": {"message": f"{sent}?"}}, 401)

    proxy.rule, proxied.options = check, {"token": "hidden-1"}
    con = proxied.connect().execute("CREATE TABLE t AS SELECT 1 AS id")
    with pytest.raises(duckdb.IOException, match=r"401.*TOKEN") as refusal:
        con.execute(proxied.attach("d", token="hidden-2"))
    queries = ["FROM duckdb_databases()", "EXPLAIN FROM t", "DESCRIBE HISTORY t", "SHOW TBLPROPERTIES t"]
    assert "hidden" not in str([refusal.value, *(con.sql(query).fetchall() for query in queries)])
    with pytest.raises(duckdb.InvalidInputException, match="line break"):
        con.execute(proxied.attach("d", token="a\r\nX-Other: b"))


@pytest.mark.parametrize("life", [3600, 0])
def test_client_credentials_get_a_new_token_when_one_expires_or_is_refused(proxied, proxy, life):
    valid, refused = [], []

    def authorize(request):
        if request.path == "/login":
            form = parse_qs(request.body.decode())
            if form["client_secret"] != ["hidden&=1"]:
                return Reply.json({"error": f"invalid_client {form['client_secret']}"}, 401)
            assert (form["client_id"], form["grant_type"], form["scope"]) == (["me"], ["client_credentials"], ["all"])
            valid.append(f"token-{len(proxy.requests)}")
            return Reply.json({"access_token": valid[-1], "token_type": "bearer", "expires_in": life})
        if request.headers.pop("authorization").removeprefix("Bearer ") in valid:
            return request.forward()
        refused.append(request)
        return Reply(401)

    proxy.rule = authorize
    proxied.options = {"client_id": "me", "client_secret": "hidden&=1", "oauth2_scope": "all"}
    proxied.options["oauth2_server_uri"] = f"{proxy.address}/login"
    con = proxied.connect().execute("CREATE TABLE t (id INT); BEGIN; INSERT INTO t VALUES (1)")
    assert (len(valid) == 1) == bool(life)
    valid.clear()
    con.execute("COMMIT")
    assert len(refused) == bool(life)
    assert_same_rows(con.sql("FROM t"), [(1,)])
    with pytest.raises(duckdb.IOException, match="invalid_client") as refusal:
        con.execute(proxied.attach("d", client_secret="hidden-2"))
    assert "hidden" not in str(refusal.value)


def test_each_commit_lands_once_whatever_happens_to_its_reply(proxied, proxy):
    con = proxied.connect().execute("CREATE TABLE a (n INT); CREATE TABLE b (n INT)")
    chance, faults = random.Random(3), []

    def make_trouble(request):
        if not is_commit(request):
            return request.forward() if chance.random() < 0.9 else chance.choice([None, Reply(500), Reply(503)])
        times, reply = faults.pop() if faults else (1, "own")
        replies = [request.forward() for _ in range(times)]
        return replies[-1] if reply == "own" else reply

    proxy.rule = make_trouble
    cases = [(times, reply) for times in (0, 1) for reply in (None, *map(Reply, [408, 500, 502, 503, 504]))]
    cases += [(0, Reply(429)), (2, "own"), (1, Reply(403))]
    for n, fault in enumerate(cases):
        for statement in [
            "INSERT INTO a VALUES ({0})",
            "BEGIN; INSERT INTO a VALUES ({0}); INSERT INTO b VALUES ({0}); COMMIT",
        ]:
            faults.append(fault)
            con.execute(statement.format(n))
            assert not faults
    assert_same_rows(con.sql("FROM a"), [(n,) for n in range(len(cases))] * 2)
    assert_same_rows(con.sql("FROM b"), [(n,) for n in range(len(cases))])


def test_a_server_without_transactions_is_known_to_have_committed_nothing(proxied, proxy):
    con = proxied.connect().execute("CREATE TABLE a (n INT); CREATE TABLE b (n INT)")
    proxy.rule = lambda request: Reply(501) if request.path.endswith("/transactions/commit") else request.forward()
    with pytest.raises(duckdb.Error, match=r"Cannot commit to several tables at once.*501") as failure:
        con.execute("BEGIN; INSERT INTO a VALUES (1); INSERT INTO b VALUES (1); COMMIT")
    assert "unknown" not in str(failure.value)


def test_a_busy_server_is_left_alone_for_as_long_as_it_asks(proxied, proxy):
    times = []

    def throttle(request):
        times.append(time.monotonic())
        return Reply(429, headers={"retry-after": "1"}) if len(times) == 1 else request.forward()

    proxy.rule = throttle
    proxied.connect()
    assert times[1] - times[0] >= 1


def test_tables_that_had_one_name_never_share_a_folder(proxied, proxy, tmp_path):
    def name_folders_in_capitals(request):
        if b"stage-create" in request.body:
            table = json.loads(request.body)
            request.body = json.dumps({"location": f"{tmp_path}/{table['name'].upper()}", **table}).encode()
        return request.forward()

    proxy.rule = name_folders_in_capitals
    con = proxied.connect().execute("CREATE TABLE t AS SELECT 1 AS id; ALTER TABLE t RENAME TO kept")
    con.execute("CREATE TABLE t AS SELECT 2 AS id; DROP TABLE t PURGE")
    assert_same_rows(con.sql("FROM kept"), [(1,)])


def test_a_transaction_of_which_the_server_drops_a_part_is_not_acknowledged(proxied, proxy):
    con = proxied.connect().execute("CREATE TABLE a (n INT); CREATE TABLE b (n INT)")

    def drop_the_last_table(request):
        if request.path.endswith("/transactions/commit"):
            request.body = json.dumps({"table-changes": json.loads(request.body)["table-changes"][:1]}).encode()
        return request.forward()

    proxy.rule = drop_the_last_table
    with pytest.raises(duckdb.Error, match="does not show its part"):
        con.execute("BEGIN; INSERT INTO a VALUES (1); INSERT INTO b VALUES (1); COMMIT")


def test_a_commit_that_stays_unknown_keeps_its_files(proxied, proxy, rest):
    con = proxied.connect().execute("CREATE TABLE t (n INT)")
    proxy.rule = lambda request: Reply(503) if is_commit(request) else request.forward()
    with pytest.raises(duckdb.IOException, match="unknown whether"):
        con.execute("INSERT INTO t VALUES (1)")
    late = next(request for request in reversed(proxy.requests) if is_commit(request))
    urlopen(Request(rest + late.path, late.body, {"content-type": "application/json"})).close()
    assert_same_rows(con.sql("FROM t"), [(1,)])


@pytest.mark.parametrize("member", ["config", "storage-credentials"])
def test_vended_credentials_are_used_and_renewed(con, bucket, minio, member):
    con.execute(f"CREATE TABLE iceberg.`{bucket}/t` AS SELECT 1 AS id")
    path = [path for path in minio.paths(bucket) if path.endswith(".metadata.json")][-1]
    metadata = json.load(minio.files.open_input_stream(path[5:]))
    con.execute(f"CREATE SECRET (TYPE s3, KEY_ID 'own', SECRET 'wrong', SCOPE '{bucket}')")

    def serve(request):
        if not request.path.endswith("/tables/t"):
            return Reply.json({"defaults": {"s3.endpoint": minio.endpoint}, "overrides": {}})
        assert request.headers["x-iceberg-access-delegation"] == "vended-credentials"
        loads = sum(earlier.path.endswith("/tables/t") for earlier in catalog.requests)
        is_stale = loads <= 2
        keys = {"s3.access-key-id": minio.key_id, "s3.secret-access-key": "stale" if is_stale else minio.secret}
        keys["s3.session-token-expires-at-ms"] = str(int(time.time() + (30 if is_stale else 3600)) * 1000)
        vended = keys if member == "config" else [{"prefix": "s3", "config": keys}]
        return Reply.json({"metadata-location": path, "metadata": metadata, member: vended})

    with Proxy() as catalog:
        catalog.rule = serve
        con.execute(f"ATTACH '{catalog.address}' AS c (TYPE lakebed)")
        assert_same_rows(con.sql("FROM c.s.t"), [(1,)])
    with pytest.raises(duckdb.IOException, match="refused the credentials"):
        con.execute(f"FROM read_csv('{bucket}/outside.csv')")


@pytest.mark.parametrize("store", ["s3", "gs"])
def test_vended_credentials_are_renewed_while_a_file_is_being_written(con, warehouse, store):
    con.execute("CREATE TABLE t (id INT) USING iceberg")
    metadata = read_metadata(warehouse / "default" / "t") | {"location": f"{store}://bucket/t"}
    vended, steps = [], []

    def serve(request):
        if request.path.endswith("/tables/t"):
            vended.append(key := f"key-{len(vended)}-")
            soon = str(int(time.time() + 30) * 1000)
            config = {"s3.access-key-id": key, "s3.secret-access-key": "x", "s3.session-token-expires-at-ms": soon}
            config |= {"gcs.oauth2.token": key, "gcs.oauth2.token-expires-at": soon}
            return Reply.json({"metadata-location": "/none.metadata.json", "metadata": metadata, "config": config})
        if request.path.startswith("/v1/"):
            return Reply.json({})
        if request.method not in ("POST", "PUT"):
            return Reply(404)
        if "?uploads" in request.path or "resumable" in request.path:
            steps.append(request)
            return Reply(200, b"<R><UploadId>1</UploadId></R>", {"location": f"{server.address}/session"})
        if (span := request.headers.get("content-range", "")).endswith("/*"):
            return Reply(308, headers={"range": f"bytes=0-{len(request.body) - 1}"})
        steps.append(request)
        return Reply.json({"size": "17000000"}) if span else Reply(200, b"<R><ETag>1</ETag></R>")

    with Proxy() as server:
        server.rule = serve
        con.execute(f"CREATE SECRET (TYPE {store.replace('gs', 'gcs')}, ENDPOINT '{server.address}')")
        con.execute(f"ATTACH '{server.address}' AS c (TYPE lakebed, READ_ONLY); DESCRIBE c.s.t").fetchall()
        con.execute(f"COPY (SELECT repeat('x', 999999) FROM range(17)) TO '{store}://bucket/t/l.csv' (HEADER false)")
    first, last = (re.search(r"key-(\d+)-", steps[n].headers["authorization"])[1] for n in (0, -1))
    assert int(first) < int(last)


def test_tls_is_verified(con, rest, tmp_path, monkeypatch):
    pem = tmp_path / "server.pem"
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", pem, "-out", pem]
    name = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([server_program("openssl"), "req", "-x509", *key, *name], check=True, capture_output=True)
    with Proxy(rest, certificate=pem) as proxy:
        attach = f"ATTACH '{proxy.address}' AS c (TYPE lakebed, TOKEN 'hidden')"
        with pytest.raises(duckdb.IOException, match=r"certificate.*SSL_CERT_FILE"):
            con.execute(attach)
        monkeypatch.setenv("SSL_CERT_FILE", str(pem))
        with pytest.raises(duckdb.IOException, match="certificate"):
            con.execute(attach.replace("127.0.0.1", "localhost"))
        assert proxy.requests == []
        con.execute(attach)
        assert proxy.requests


def test_a_wrong_address_is_named(con, proxy):
    with pytest.raises(duckdb.IOException, match="could not be reached"):
        con.execute(f"ATTACH 'http://127.0.0.1:{free_port()}' AS c (TYPE lakebed)")
    with pytest.raises(duckdb.InvalidInputException, match="no user, password or query") as refusal:
        con.execute(f"ATTACH '{proxy.address.replace('//', '//me:hidden@')}' AS c (TYPE lakebed)")
    assert "hidden" not in str(refusal.value)
    for reply, problem in [(Reply(404), "answered 404"), (Reply(200, b"<html>"), "not valid JSON")]:
        proxy.rule = lambda request, reply=reply: reply
        with pytest.raises(duckdb.IOException, match=problem):
            con.execute(f"ATTACH '{proxy.address}' AS c (TYPE lakebed)")
