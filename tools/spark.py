"""Installs Spark for the tests that ask it what a table holds."""

import hashlib
import os
import shutil
from pathlib import Path

from tools import python_env
from tools.workspace import CACHE, ROOT, provide, run

SOCKET = Path(os.environ.get("LAKEBED_SPARK_SOCKET") or CACHE / "spark.sock")


def require() -> None:
    """Installs PySpark and the jars, and names their folder in LAKEBED_SPARK_JARS for the programs we start."""
    if not (shutil.which("java") and shutil.which("mvn")):
        raise SystemExit("Spark needs Java 17 and Maven. On Debian: apt-get install openjdk-17-jre-headless maven")
    python_env.require("test", "interop")
    os.environ["LAKEBED_SPARK_JARS"] = str(jars(ROOT / "tools" / "spark-jars.xml"))


def jars(project: Path) -> Path:
    """The cache folder that holds the dependencies of a Maven project."""
    folder = CACHE / f"{project.stem}-{hashlib.sha256(project.read_bytes()).hexdigest()[:12]}"
    copy = ["dependency:copy-dependencies", f"-DoutputDirectory={folder}", "-DincludeScope=runtime"]
    provide(folder / "jars.stamp", [], lambda _: run("mvn", "--batch-mode", "--quiet", "--file", project, *copy))
    return folder
