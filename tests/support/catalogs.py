"""Fixtures for the servers, and for each kind of catalog on them."""

import os
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from support.proxy import Proxy
from support.servers import minio_server, postgres_server, rest_server, unique_name

interop = pytest.mark.interop


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    with minio_server(tmp_path_factory.mktemp("minio")) as server:
        yield server


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    with postgres_server(tmp_path_factory.mktemp("postgres")) as server:
        yield server


@pytest.fixture(scope="session")
def rest(tmp_path_factory):
    """The address of Apache's REST fixture. All tests share its one catalog."""
    with rest_server(tmp_path_factory.mktemp("rest")) as address:
        yield address


@pytest.fixture
def bucket(minio, monkeypatch, tmp_path):
    """A new `s3://` bucket, which the environment gives access to, and nothing else does."""
    for name in [name for name in os.environ if name.startswith("AWS_") and name != "AWS_EC2_METADATA_DISABLED"]:
        monkeypatch.delenv(name)
    files = {"AWS_CONFIG_FILE": tmp_path / "aws-config", "AWS_SHARED_CREDENTIALS_FILE": tmp_path / "aws-credentials"}
    for name, value in {**minio.environment, **files}.items():
        monkeypatch.setenv(name, str(value))
    return minio.new_bucket()


@pytest.fixture
def s3_proxy(minio, bucket, monkeypatch):
    """A `Proxy` through which connections that are opened from now on reach the bucket, its `folder`."""
    with Proxy(minio.endpoint) as proxy:
        proxy.folder = bucket
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.address)
        yield proxy


@dataclass
class Lake:
    """A catalog with one new, empty schema."""

    kind: str
    format: str
    address: str
    options: dict
    schema: str
    # A folder outside the warehouse, on the same store.
    elsewhere: str
    list_files: object = field(repr=False)
    new_connection: object = field(repr=False)

    def attach(self, name="c", **more):
        options = "".join(f", {key} '{value}'" for key, value in {**self.options, **more}.items())
        return f"ATTACH '{self.address}' AS {name} (TYPE lakebed{options})"

    @property
    def preamble(self):
        return f"{self.attach()}; USE c.{self.schema};"

    def connect(self):
        """A connection that shares nothing with any other, and starts in the schema."""
        return self.new_connection().execute(self.preamble)


def local_files(folder):
    return sorted(str(path) for path in Path(folder).rglob("*") if path.is_file())


def open_lake(kind, fmt, request):
    get = request.getfixturevalue
    folder = get("bucket") if kind.endswith("s3") else get("tmp_path")
    options = {"warehouse": f"{folder}/shared"}
    if kind.startswith("sqlite"):
        address = f"sqlite:///{get('tmp_path')}/catalog.db"
    elif kind == "postgres":
        address = get("postgres").new_database()
    elif kind == "rest":
        address, options = get("rest"), {}
    else:
        address, options = options["warehouse"], {}
    files = get("minio").paths if kind.endswith("s3") else local_files
    lake = Lake(kind, fmt, address, options, unique_name(), f"{folder}/elsewhere", files, get("connect"))
    lake.new_connection().execute(f"{lake.attach()}; CREATE SCHEMA c.{lake.schema}")
    return lake


SHARED_CATALOGS = ["sqlite", *(pytest.param(kind, marks=interop) for kind in ["postgres", "rest"])]
WAREHOUSES = [
    pytest.param((kind, fmt), id=f"{kind}-{fmt}", marks=[interop] if kind == "s3" else [])
    for kind in ["directory", "s3"]
    for fmt in ["delta", "iceberg"]
]


@pytest.fixture(params=[*WAREHOUSES, *SHARED_CATALOGS, pytest.param("sqlite-s3", marks=interop)])
def lake(request):
    """Runs the test on every kind of catalog, with each format that it holds."""
    return open_lake(*((request.param, "iceberg") if isinstance(request.param, str) else request.param), request)


@pytest.fixture(params=SHARED_CATALOGS)
def shared_lake(request):
    """Runs the test on the SQL and REST catalogs."""
    return open_lake(request.param, "iceberg", request)
