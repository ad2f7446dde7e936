"""Installs the servers that the tests of object stores and shared catalogs start."""

import os
import shutil
from pathlib import Path

from tools import native_dependencies, spark
from tools.python_env import PYTHON
from tools.workspace import CACHE, ROOT, provide, run

PROGRAMS = ["minio-server=2025.01.20.14.49.07", "openssl", "postgresql=18"]
FAKE_GCS = "github.com/fsouza/fake-gcs-server@v1.56.1"


def require() -> None:
    """Names the programs' folder in LAKEBED_SERVERS, and the REST fixture's jars in LAKEBED_REST_JARS."""
    os.environ["LAKEBED_SERVERS"] = str(native_dependencies.conda_prefix(PYTHON, "servers", PROGRAMS) / "bin")
    os.environ["LAKEBED_REST_JARS"] = str(spark.jars(ROOT / "tools" / "rest-jars.xml"))


def install(name: str) -> Path:
    """Installs a server that only slow tests start, and returns its folder. They call this, since each is large."""
    if name == "hadoop":
        return spark.jars(ROOT / "tools" / "hadoop-jars.xml")
    if name == "trino":
        return native_dependencies.conda_prefix(PYTHON, "trino", ["trino-server=434"])
    folder = CACHE / "fake-gcs"
    provide(folder / "fake-gcs.stamp", [FAKE_GCS], lambda _: _build_fake_gcs(folder))
    return folder


def _build_fake_gcs(folder: Path) -> None:
    go = shutil.which("go") or native_dependencies.conda_prefix(PYTHON, "go", ["go-nocgo"]) / "bin" / "go"
    run(go, "install", FAKE_GCS, env={"GOBIN": str(folder), "CGO_ENABLED": "0"})
