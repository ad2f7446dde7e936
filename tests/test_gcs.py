"""What is particular to Google Cloud Storage. Every server that hands out tokens is a mock on loopback."""

import base64
import json
import subprocess
from urllib.parse import parse_qsl

import duckdb
import pytest

from support.iceberg import read_metadata
from support.proxy import Proxy, Reply
from support.rows import assert_same_rows
from support.servers import server_program

FILE = b"id\n42\n"
METADATA_PATH = "/computeMetadata/v1/instance/service-accounts/default/token"


class Google(Proxy):
    """Serves one file to the token in `valid`, which the other paths hand out."""

    def __init__(self):
        super().__init__()
        self.valid = "hidden-1"
        self.rule = self.answer

    def answer(self, request):
        token = {"access_token": self.valid, "expires_in": 3599}
        if request.path == METADATA_PATH and request.headers["metadata-flavor"] == "Google":
            return Reply(200, json.dumps(token).encode(), {"metadata-flavor": "Google"})
        others = {"/token": token, "/own": {"access_token": "own"}, "/as": {"accessToken": self.valid}}
        if reply := {**others, "/subject": {"value": "foreign"}}.get(request.path):
            return Reply.json(reply)
        if (given := request.headers.get("authorization")) != f"Bearer {self.valid}":
            return Reply.json({"error": {"message": f"Invalid: {given}"}}, 401)
        if "alt=media" in request.path:
            return Reply(200, FILE)
        return Reply.json(
            {"name": "t.csv", "size": str(len(FILE)), "updated": "2026-01-01T00:00:00Z", "generation": "1"}
        )

    def asked(self, path):
        return [request for request in self.requests if request.path == path]

    def form(self, path="/token"):
        (request,) = self.asked(path)
        return dict(parse_qsl(request.body.decode()))


@pytest.fixture
def google(con, monkeypatch):
    with Google() as server:
        monkeypatch.setenv("GCE_METADATA_HOST", server.address.removeprefix("http://"))
        con.execute(f"CREATE SECRET (TYPE gcs, ENDPOINT '{server.address}')")
        yield server


@pytest.fixture
def credentials(tmp_path, monkeypatch):
    """Makes its keywords the application's credentials."""
    path = tmp_path / "credentials.json"
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(path))
    return lambda **members: path.write_text(json.dumps(members))


def read(con):
    assert con.sql("SELECT content FROM read_blob('gs://bucket/t.csv')").fetchall() == [(FILE,)]


def user(token_uri):
    keys = {"client_id": "id", "client_secret": "hidden+&", "refresh_token": "hidden/2"}
    return {"type": "authorized_user", "token_uri": token_uri, **keys}


def test_the_machines_token_is_kept_until_it_is_refused(con, google):
    read(con)
    read(con)
    assert len(google.asked(METADATA_PATH)) == 1
    google.valid = "hidden-2"
    read(con)
    assert len(google.asked(METADATA_PATH)) == 2


def test_gclouds_login_comes_before_the_machines(con, google, tmp_path, monkeypatch):
    (tmp_path / "application_default_credentials.json").write_text(json.dumps(user(f"{google.address}/token")))
    monkeypatch.setenv("CLOUDSDK_CONFIG", str(tmp_path))
    read(con)
    keys = {"client_id": "id", "client_secret": "hidden+&", "refresh_token": "hidden/2"}
    assert google.form() == {"grant_type": "refresh_token", **keys}
    assert not google.asked(METADATA_PATH)


@pytest.mark.interop
def test_a_service_account_signs_its_request(con, google, credentials, tmp_path):
    def openssl(*arguments, **options):
        return subprocess.run(
            [server_program("openssl"), *arguments], check=True, capture_output=True, **options
        ).stdout

    key, url = tmp_path / "key.pem", f"{google.address}/token"
    openssl("genpkey", "-algorithm", "RSA", "-out", key)
    credentials(type="service_account", client_email="a@b.example", private_key=key.read_text(), token_uri=url)
    read(con)
    assertion = google.form()["assertion"]
    header, claims, signature = (base64.urlsafe_b64decode(part + "==") for part in assertion.split("."))
    assert signature == openssl("dgst", "-sha256", "-sign", key, input=assertion.rpartition(".")[0].encode())
    claims = json.loads(claims)
    assert json.loads(header)["alg"] == "RS256"
    assert (claims["iss"], claims["aud"], claims["exp"] - claims["iat"]) == ("a@b.example", url, 3600)


def test_a_user_acts_as_a_service_account(con, google, credentials):
    acting = {"service_account_impersonation_url": f"{google.address}/as"}
    credentials(type="impersonated_service_account", source_credentials=user(f"{google.address}/own"), **acting)
    read(con)
    assert [request.headers["authorization"] for request in google.asked("/as")] == ["Bearer own"]


@pytest.mark.parametrize("kind", ["file", "url"])
def test_another_providers_token_is_exchanged(con, google, credentials, tmp_path, kind):
    (tmp_path / "subject").write_text("foreign")
    by_url = {"url": f"{google.address}/subject", "format": {"type": "json", "subject_token_field_name": "value"}}
    source = {"file": str(tmp_path / "subject")} if kind == "file" else by_url
    credentials(type="external_account", audience="pool", token_url=f"{google.address}/token", credential_source=source)
    read(con)
    assert (google.form()["subject_token"], google.form()["audience"]) == ("foreign", "pool")


def test_a_secret_comes_before_the_default_credentials_and_is_not_shown(con, google, tmp_path):
    (tmp_path / "key.json").write_text(json.dumps(user(f"{google.address}/token")))
    for option in [f"KEY_FILE '{tmp_path}/key.json'", "BEARER_TOKEN 'hidden-1'"]:
        con.execute(
            f"CREATE OR REPLACE SECRET s (TYPE gcs, ENDPOINT '{google.address}', SCOPE 'gcs://bucket', {option})"
        )
        read(con)
    assert len(google.asked("/token")) == 1 and not google.asked(METADATA_PATH)
    google.valid = "other"
    with pytest.raises(duckdb.IOException, match="refused the credentials") as refusal:
        read(con)
    assert "hidden" not in f"{refusal.value} {con.sql('FROM duckdb_secrets()').fetchall()}"
    with pytest.raises(duckdb.NotImplementedException, match="HMAC"):
        con.execute("CREATE SECRET hmac (TYPE gcs, KEY_ID 'a', SECRET 'b')")


def test_a_catalogs_token_comes_first_within_its_table(con, google, warehouse):
    con.execute("CREATE TABLE t (id INT) USING iceberg")
    metadata = read_metadata(warehouse / "default" / "t") | {"location": "gs://bucket/t"}
    google.valid = "vended"
    table = {"metadata-location": "gs://bucket/t/metadata/1.metadata.json", "metadata": metadata}
    con.execute(f"CREATE SECRET s (TYPE gcs, ENDPOINT '{google.address}', SCOPE 'gs://bucket', BEARER_TOKEN 'own')")
    with Proxy() as catalog:
        loaded = Reply.json({**table, "config": {"gcs.oauth2.token": "vended"}})
        catalog.rule = lambda request: loaded if request.path.endswith("/tables/t") else Reply.json({})
        con.execute(f"ATTACH '{catalog.address}' AS c (TYPE lakebed, READ_ONLY); DESCRIBE c.s.t").fetchall()
        assert_same_rows(con.sql("SELECT content FROM read_blob('gs://bucket/t/t.csv')"), [(FILE,)])
    with pytest.raises(duckdb.IOException, match="refused the credentials"):
        read(con)


def test_missing_and_broken_credentials_are_named(con, google, monkeypatch, request):
    def fails(message):
        with pytest.raises(duckdb.IOException, match=message) as refusal:
            read(con)
        assert "hidden" not in str(refusal.value)

    monkeypatch.setenv("NO_GCE_CHECK", "true")
    fails("no credentials were found.*gcloud auth")
    credentials = request.getfixturevalue("credentials")
    fails("credentials.json does not exist")
    credentials(type="service_account", client_email="a", private_key="hidden", token_uri=f"{google.address}/token")
    fails("not an RSA key")
    credentials(**user(f"{google.address}/revoked"))
    fails("answered 401. Renew the credentials")
    assert not google.asked(METADATA_PATH)


@pytest.mark.slow
def test_an_emulator_gets_no_credentials_and_a_missing_bucket_is_named(con, gcs, credentials):
    credentials(type="never read")
    con.execute(f"COPY (SELECT 1 AS id) TO '{gcs.folder}/t.parquet'")
    assert_same_rows(con.sql(f"FROM '{gcs.folder}/t.parquet'"), [(1,)])
    with pytest.raises(duckdb.IOException, match=r"bucket .*-missing does not exist"):
        con.execute(f"FROM delta.`{gcs.folder}-missing/t`")


def test_an_object_that_google_unpacks_is_not_cut_to_its_packed_size(con, google):
    unpacked = Reply(200, FILE + b"43\n", {"x-goog-stored-content-encoding": "gzip"})
    google.rule = lambda request: unpacked if "alt=media" in request.path else google.answer(request)
    with pytest.raises(duckdb.Error, match="Content-Encoding: gzip"):
        con.sql("FROM read_csv('gs://bucket/t.csv')").fetchall()


def test_a_large_upload_goes_on_from_what_the_store_kept(con, google):
    kept, answer = bytearray(), google.rule

    def keep_parts(request):
        if "uploadType=resumable" in request.path:
            return Reply(200, headers={"location": f"{google.address}/session"})
        if request.path != "/session":
            return Reply(404) if "/b/bucket/" in request.path else answer(request)
        span, total = request.headers["content-range"].removeprefix("bytes ").split("/")
        fresh = request.body[len(kept) - int(span.split("-")[0]) :]
        kept.extend(fresh[: 5 << 20])
        if len(google.asked("/session")) == 2:
            return Reply(503)
        is_whole = str(len(kept)) == total
        return Reply.json({"size": total}) if is_whole else Reply(308, headers={"range": f"bytes=0-{len(kept) - 1}"})

    google.rule = keep_parts
    con.execute(
        "COPY (SELECT repeat(chr(65 + i::INT), 999999) FROM range(26) r(i)) TO 'gs://bucket/l.csv' (HEADER false)"
    )
    assert kept == b"".join(bytes([65 + i]) * 999999 + b"\n" for i in range(26))
