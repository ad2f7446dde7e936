"""Starts MinIO, PostgreSQL and Apache's REST catalog fixture, each reachable only on loopback."""

import atexit
import os
import socket
import subprocess
import sys
import time
import urllib.request
import uuid
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from signal import SIGINT

from pyarrow.fs import FileSelector, FileType, S3FileSystem

START_SECONDS = 120


def server_program(name):
    return Path(os.environ["LAKEBED_SERVERS"]) / name


def free_port():
    """A port that refuses connections, and that the system gives to nobody else while a server is starting."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    atexit.register(holder.close)
    return holder.getsockname()[1]


def unique_name():
    return "n" + uuid.uuid4().hex[:12]


def answers(url):
    try:
        with urllib.request.urlopen(url, timeout=5):
            return True
    except OSError:
        return False


@contextmanager
def running(command, folder, is_ready, stop=subprocess.Popen.kill, start_seconds=START_SECONDS, **options):
    log = folder / "server.log"
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output, **options) as server:
        try:
            deadline = time.monotonic() + start_seconds
            while not is_ready():
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.1)
            yield
        finally:
            stop(server)


@dataclass
class Minio:
    endpoint: str
    key_id: str = "test-key"
    secret: str = "test-secret-8f3a61"

    @property
    def files(self):
        keys = {"access_key": self.key_id, "secret_key": self.secret}
        return S3FileSystem(endpoint_override=self.endpoint, region="us-east-1", allow_bucket_creation=True, **keys)

    @property
    def environment(self):
        return {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": self.key_id,
            "AWS_SECRET_ACCESS_KEY": self.secret,
            "AWS_REGION": "us-east-1",
        }

    def new_bucket(self):
        name = unique_name()
        self.files.create_dir(name)
        return f"s3://{name}"

    def paths(self, folder, leases=False):
        """Every object under an s3:// folder. Leases, which outlast their queries by a second, only on request."""
        listed = self.files.get_file_info(FileSelector(folder[5:], recursive=True, allow_not_found=True))
        paths = sorted(f"s3://{info.path}" for info in listed if info.type == FileType.File)
        return [path for path in paths if leases or "/_lakebed/leases/" not in path]


@contextmanager
def minio_server(folder):
    address = f"127.0.0.1:{free_port()}"
    minio = Minio(f"http://{address}")
    settings = {
        "MINIO_ROOT_USER": minio.key_id,
        "MINIO_ROOT_PASSWORD": minio.secret,
        "MINIO_BROWSER": "off",
        "MINIO_UPDATE": "off",
        "MINIO_SCANNER_SPEED": "slowest",
        "HOME": str(folder),
    }
    command = [server_program("minio"), "server", "--quiet", "--address", address, folder / "data"]
    health = f"{minio.endpoint}/minio/health/cluster"
    with running(command, folder, lambda: answers(health), env={**os.environ, **settings}):
        yield minio


@dataclass
class Postgres:
    port: int
    password: str = "test-password-27c9"

    def address(self, database):
        return f"postgresql://tester:{self.password}@127.0.0.1:{self.port}/{database}"

    def execute(self, statement, database="postgres"):
        import psycopg2

        with closing(psycopg2.connect(self.address(database))) as connection:
            connection.autocommit = True
            cursor = connection.cursor()
            cursor.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def new_database(self):
        name = unique_name()
        self.execute(f"CREATE DATABASE {name}")
        return self.address(name)


@contextmanager
def postgres_server(folder):
    postgres = Postgres(free_port())
    (folder / "password").write_text(postgres.password)
    # PostgreSQL will not run as root. In a user namespace it is an ordinary user who owns the same files.
    user = ["unshare", "--map-user=1000", "--map-group=1000"] if os.geteuid() == 0 else []
    data = ["-D", folder / "data"]
    login = ["--username=tester", f"--pwfile={folder / 'password'}", "--auth=scram-sha-256"]
    initialize = [*user, server_program("initdb"), *data, *login, "--no-sync", "--encoding=UTF8", "--locale=C"]
    subprocess.run(initialize, check=True, stdout=subprocess.DEVNULL)
    address = ["-h", "127.0.0.1", "-p", str(postgres.port)]

    def is_ready():
        return subprocess.run([server_program("pg_isready"), "--quiet", *address]).returncode == 0

    command = [*user, server_program("postgres"), *data, *address, "-k", "", "-F"]
    with running(command, folder, is_ready, stop=lambda server: server.send_signal(SIGINT)):
        yield postgres


@contextmanager
def rest_server(folder):
    """Yields the catalog's address. Its warehouse is `folder / "warehouse"`."""
    settings = {
        "CATALOG_WAREHOUSE": str(folder / "warehouse"),
        "CATALOG_URI": f"jdbc:sqlite:{folder / 'catalog.db'}?journal_mode=WAL&synchronous=OFF&busy_timeout=30000",
    }
    java = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=off"]
    java += ["-cp", os.environ["LAKEBED_REST_JARS"] + "/*", "org.apache.iceberg.rest.RESTCatalogServer"]
    # The fixture listens on every interface, so it gets a network of its own.
    with socket.create_server(("127.0.0.1", 0)) as door:
        address = f"http://127.0.0.1:{door.getsockname()[1]}"
        relay = [sys.executable, Path(__file__).with_name("isolated.py"), str(door.fileno()), "8181"]
        options = {"env": {**os.environ, **settings}, "pass_fds": [door.fileno()], "stdin": subprocess.PIPE}
        command = ["unshare", "--map-root-user", "--net", *relay, *java]
        with running(command, folder, lambda: answers(f"{address}/v1/config"), lambda s: s.stdin.close(), **options):
            yield address
