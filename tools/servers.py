"""Installs the servers that the tests of object stores and shared catalogs start."""

import os

from tools import native_dependencies, spark
from tools.python_env import PYTHON
from tools.workspace import ROOT

PROGRAMS = ["minio-server=2025.01.20.14.49.07", "openssl", "postgresql=18"]


def require() -> None:
    """Names the programs' folder in LAKEBED_SERVERS, and the REST fixture's jars in LAKEBED_REST_JARS."""
    os.environ["LAKEBED_SERVERS"] = str(native_dependencies.conda_prefix(PYTHON, "servers", PROGRAMS) / "bin")
    os.environ["LAKEBED_REST_JARS"] = str(spark.jars(ROOT / "tools" / "rest-jars.xml"))
