"""Fixtures that all the Python tests share. `./dev test` points them at the checkout's build."""

import os
import subprocess
import tarfile
from contextlib import closing
from pathlib import Path

import pyarrow as pa
import pytest

from support.spark import Spark, private_server

pytest_plugins = ["support.catalogs", "support.history_page", "support.stores"]

SHARED_TABLES = Path(__file__).parents[2] / "shared" / "tables"

# No test may reach beyond this machine, or depend on the developer's own warehouse and time zone.
os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    MINIO_UPDATE="off",
    RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",  # On any system, this gives Ray's nodes the loopback address.
    RAY_USAGE_STATS_ENABLED="0",
    SPARK_LOCAL_IP="127.0.0.1",
    TZ="UTC",
)
os.environ.pop("LAKEBED_WAREHOUSE", None)


def pytest_addoption(parser):
    parser.addoption("--interop", action="store_true", help="also run the tests that need Spark or a server")
    parser.addoption("--all", action="store_true", help="run every test, the slow ones too")


def pytest_configure(config):
    config.addinivalue_line("markers", "interop: needs Spark or a server; implied by the `spark` fixture")
    config.addinivalue_line("markers", "slow: takes too long for CI")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        if "spark_socket" in item.fixturenames:
            item.add_marker(pytest.mark.interop)
        if config.getoption("--all"):
            continue
        if item.get_closest_marker("slow"):
            item.add_marker(pytest.mark.skip(reason="needs --all"))
        elif item.get_closest_marker("interop") and not config.getoption("--interop"):
            item.add_marker(pytest.mark.skip(reason="needs --interop"))


@pytest.fixture(params=["delta", "iceberg"])
def fmt(request):
    """Runs the test once for each table format."""
    return request.param


@pytest.fixture
def warehouse(tmp_path):
    """A warehouse that does not exist yet."""
    return tmp_path / "warehouse"


@pytest.fixture
def table(warehouse):
    """The folder that table `t` will lie in."""
    return warehouse / "default" / "t"


@pytest.fixture
def connect(warehouse):
    """Opens one more connection, to `warehouse` or to another, and closes it after the test."""
    import lakebed

    connections = []

    def open_connection(location=warehouse):
        connection = lakebed.connect(str(location))
        connections.append(connection)
        connection.execute("SET GLOBAL autoinstall_known_extensions = false; SET GLOBAL TimeZone = 'UTC'")
        return connection

    yield open_connection
    for connection in connections:
        connection.close()


@pytest.fixture
def con(connect):
    """A connection to `warehouse`."""
    return connect()


@pytest.fixture(scope="session")
def program():
    """The path of the native `lakebed` program."""
    return Path(os.environ["LAKEBED_LIBRARY"]).with_name("lakebed")


@pytest.fixture
def cli(program, warehouse, tmp_path):
    """Runs `lakebed` with `warehouse` as its default. Keywords, such as `input`, go to `subprocess.run`."""

    def run(*arguments, env=None, **options):
        environment = {**os.environ, "LAKEBED_WAREHOUSE": str(warehouse), **(env or {})}
        options = {"input": "", "cwd": tmp_path, "timeout": 120, **options}
        return subprocess.run([program, *arguments], env=environment, capture_output=True, text=True, **options)

    return run


@pytest.fixture(scope="session")
def shared_tables(tmp_path_factory):
    """A folder with `delta/` and `iceberg/`: tables that other engines wrote. Copy one before changing it."""
    if not SHARED_TABLES.is_dir():
        pytest.skip(f"the tables that other engines wrote are not at {SHARED_TABLES}")
    folder = tmp_path_factory.mktemp("shared_tables")
    for archive in SHARED_TABLES.glob("*.tar.zst"):
        with pa.input_stream(archive, compression="zstd") as stream, tarfile.open(fileobj=stream, mode="r|") as tar:
            tar.extractall(folder)
    return folder


@pytest.fixture(scope="session")
def spark_socket(tmp_path_factory):
    """The socket of the running Spark that LAKEBED_SPARK_SOCKET names, or else of one started for this run."""
    if shared := os.environ.get("LAKEBED_SPARK_SOCKET"):
        yield shared
    else:
        with private_server(tmp_path_factory.mktemp("spark")) as socket:
            yield socket


@pytest.fixture(scope="session")
def spark(spark_socket):
    """A `support.spark.Spark`, which serves both formats."""
    with closing(Spark(spark_socket)) as session:
        yield session


@pytest.fixture(params=["merge-on-read", "copy-on-write"])
def mode(request):
    """Runs the test once for each write mode."""
    return request.param
