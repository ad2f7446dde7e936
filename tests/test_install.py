"""Installs Lakebed into new environments, as users do. Each way compiles it anew, from the last commit."""

import itertools
import os
import subprocess
import sys
import tomllib

import pytest

from support import examples
from support.examples import ROOT

pytestmark = pytest.mark.slow

LIBRARIES = ["pandas", "polars", "pyarrow"]
MODULES = ["lakebed", "ssl", *LIBRARIES]
OF_THE_CHECKOUT = ("PYTHONPATH", "LAKEBED_LIBRARY", "LD_PRELOAD", "LD_LIBRARY_PATH")

# The SQL catalog loads the clients of stores and catalogs, which bring an OpenSSL of their own.
USE_LAKEBED = """
con = lakebed.connect("warehouse")
con.execute("ATTACH 'sqlite:///catalog.db' AS c (TYPE lakebed, WAREHOUSE 'other'); SHOW ALL TABLES").fetchall()
"""
USE_ALL = """
ssl.create_default_context()
for mode, frame in [("overwrite", pandas.DataFrame), ("append", polars.DataFrame), ("append", pyarrow.table)]:
    lakebed.write("t", frame({"id": [1]}), mode)
rows = lakebed.read("t")
assert len(rows.df()) == len(rows.pl()) == len(rows.to_arrow_table()) == 3
"""


def run(*command, **options):
    environment = {name: value for name, value in os.environ.items() if name not in OF_THE_CHECKOUT}
    environment["PATH"] = os.pathsep.join([os.path.dirname(command[0]), environment["PATH"]])
    subprocess.run(command, env=environment, check=True, **options)


def install(python, *requirements):
    run(sys.executable, "-m", "pip", "--python", python, "install", "--quiet", *requirements)


@pytest.fixture(scope="module", params=["wheel", "git"])
def python(request, tmp_path_factory):
    """The Python of an environment that has nothing but Lakebed."""
    folder = tmp_path_factory.mktemp(request.param)
    source = f"git+{ROOT.as_uri()}"
    if request.param == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", folder, source)
        [source] = folder.glob("lakebed-*.whl")
    run(sys.executable, "-m", "venv", "--without-pip", folder / "venv")
    python = folder / "venv" / "bin" / "python"
    install(python, source)
    return python


def test_runs_the_readme_and_the_demo(python, tmp_path):
    run(python, examples.__file__, ROOT / "README.md", cwd=tmp_path)
    run(python.with_name("lakebed"), "demo", cwd=tmp_path)
    assert list(python.parents[1].glob("lib/*/site-packages/lakebed/py.typed"))


@pytest.mark.parametrize("steps", [["import sqlite3", USE_LAKEBED], [USE_LAKEBED, "import sqlite3"]])
def test_shares_one_sqlite_with_python(python, tmp_path, steps):
    check = "assert len({line.split()[-1] for line in open('/proc/self/maps') if 'libsqlite3' in line}) == 1"
    run(python, "-c", "\n".join(["import lakebed", *steps, check]), cwd=tmp_path)


def test_may_be_imported_in_any_order(python, tmp_path):
    tested = tomllib.loads((ROOT / "pyproject.toml").read_text())["dependency-groups"]["test"]
    install(python, *(name for name in tested if name.partition("==")[0] in LIBRARIES))
    for order in itertools.permutations(MODULES):
        imports = "".join(f"import {name}\n{USE_LAKEBED if name == 'lakebed' else ''}" for name in order)
        run(python, "-c", imports + USE_ALL, cwd=tmp_path)
