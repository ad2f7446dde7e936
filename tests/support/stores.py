"""Fixtures for the remote stores besides S3: a stand-in for OSS, an emulator of GCS, and a real HDFS."""

import json
import os
import subprocess
import urllib.request
from contextlib import ExitStack
from dataclasses import dataclass

import pytest

from support.proxy import Proxy, Reply
from support.servers import answers, free_port, running, unique_name
from tools import servers

STORES = [pytest.param("s3", marks=pytest.mark.interop)]
STORES += [pytest.param(name, marks=pytest.mark.slow) for name in ["oss", "gcs", "hdfs"]]


def fetch_json(url, body=None, method=None):
    request = urllib.request.Request(
        url, body and json.dumps(body).encode(), {"content-type": "application/json"}, method=method
    )
    with urllib.request.urlopen(request, timeout=30) as reply:
        return json.load(reply)


class Oss(Proxy):
    """Makes MinIO treat conditional writes as Alibaba's documentation says that OSS does."""

    is_versioned = False

    def __init__(self, target):
        super().__init__(target)
        self.rule = self.answer

    def answer(self, request):
        if request.method == "PUT" and "if-none-match" in request.headers:
            return Reply.s3_error(501, "NotImplemented")
        if request.headers.get("x-oss-forbid-overwrite") == "true" and not self.is_versioned:
            request.headers["if-none-match"] = "*"
        reply = request.forward()
        request.headers.pop("if-none-match", None)
        return Reply.s3_error(409, "FileAlreadyExists") if reply.status == 412 else reply


@pytest.fixture
def oss(minio, bucket, monkeypatch):
    """An `Oss` that the environment leads to. Its `folder` is a new bucket."""
    with Oss(minio.endpoint) as server:
        server.folder = bucket.replace("s3:", "oss:")
        monkeypatch.setenv("OSS_ENDPOINT", server.address)
        monkeypatch.setenv("OSS_ACCESS_KEY_ID", minio.key_id)
        monkeypatch.setenv("OSS_ACCESS_KEY_SECRET", minio.secret)
        yield server


@pytest.fixture(scope="session")
def gcs_server(tmp_path_factory):
    """The address of fake-gcs-server."""
    port = free_port()
    address = f"http://127.0.0.1:{port}"
    options = {"scheme": "http", "host": "127.0.0.1", "port": port, "backend": "memory", "external-url": address}
    command = [
        servers.install("gcs") / "fake-gcs-server",
        "-log-level=error",
        *(f"-{k}={v}" for k, v in options.items()),
    ]
    with running(command, tmp_path_factory.mktemp("gcs"), lambda: answers(f"{address}/storage/v1/b")):
        yield address


@pytest.fixture
def gcs(gcs_server, monkeypatch):
    """A `Proxy` before the emulator that the environment leads to. Its `folder` is a new bucket."""
    with Proxy(gcs_server) as proxy:
        proxy.folder = "gs://" + fetch_json(f"{gcs_server}/storage/v1/b", {"name": unique_name()})["name"]
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", proxy.address)
        yield proxy


@dataclass
class Hdfs:
    root: str
    web: str

    def is_ready(self):
        status = f"{self.web}/jmx?qry=Hadoop:service=NameNode,name=FSNamesystemState"
        return answers(status) and any(bean["CapacityTotal"] > 0 for bean in fetch_json(status)["beans"])


@pytest.fixture(scope="session")
def hdfs_server(tmp_path_factory):
    """A name node and a data node."""
    folder = tmp_path_factory.mktemp("hdfs")
    cluster = Hdfs(f"hdfs://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}")
    settings = {
        "fs.defaultFS": cluster.root,
        "hadoop.tmp.dir": folder,
        "hadoop.security.group.mapping": "org.apache.hadoop.security.NullGroupsMapping",
        "dfs.namenode.http-address": cluster.web.removeprefix("http://"),
        **{f"dfs.datanode.{name}": "127.0.0.1:0" for name in ["address", "http.address", "ipc.address"]},
        "dfs.datanode.hostname": "127.0.0.1",
        "dfs.replication": 1,
        "dfs.client.block.write.locateFollowingBlock.initial.delay.ms": 20,
        "dfs.client.block.write.locateFollowingBlock.retries": 10,
    }
    properties = "".join(f"<property><name>{k}</name><value>{v}</value></property>" for k, v in settings.items())
    for name in ["core-site.xml", "hdfs-site.xml"]:
        (folder / name).write_text(f"<configuration>{properties}</configuration>")
    java = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]
    java += ["-Xmx1g", "-cp", f"{folder}:{servers.install('hadoop')}/*"]
    name_node, data_node = (f"org.apache.hadoop.hdfs.server.{kind.lower()}.{kind}" for kind in ["NameNode", "DataNode"])
    subprocess.run([*java, name_node, "-format", "-nonInteractive"], check=True, capture_output=True)
    with ExitStack() as nodes:
        nodes.enter_context(running([*java, name_node], folder, lambda: answers(f"{cluster.web}/jmx")))
        nodes.enter_context(running([*java, data_node], tmp_path_factory.mktemp("data_node"), cluster.is_ready))
        yield cluster


@pytest.fixture
def hdfs(hdfs_server, monkeypatch):
    """A `Proxy` before the name node that the environment leads to. Its `folder` is a new directory."""
    with Proxy(hdfs_server.web) as proxy:
        proxy.folder = f"{hdfs_server.root}/{unique_name()}"
        monkeypatch.setenv("LAKEBED_WEBHDFS_URL", proxy.address)
        yield proxy


@pytest.fixture(params=STORES)
def remote_folder(request):
    """Runs the test in an empty folder of each remote store, which the environment gives access to."""
    if request.param == "s3":
        return request.getfixturevalue("bucket")
    return request.getfixturevalue(request.param).folder


@pytest.fixture(scope="session", autouse=True)
def no_real_stores(tmp_path_factory):
    """Leaves a test no way to Google, to a metadata server, or to the developer's own credentials and clusters."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("OSS_", "GOOGLE_", "HADOOP_", "LAKEBED_WEBHDFS"))]:
            patch.delenv(name)
        patch.setenv("CLOUDSDK_CONFIG", str(tmp_path_factory.mktemp("gcloud")))
        for name in ["GCE_METADATA_HOST", "STORAGE_EMULATOR_HOST"]:
            patch.setenv(name, f"127.0.0.1:{free_port()}")
        yield
