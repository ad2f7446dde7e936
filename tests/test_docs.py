"""Runs the examples in the README and the docs."""

import os
import subprocess
import sys
import tempfile

import pytest

from support import examples
from support.examples import PAGES, examples_of
from support.isolated import without_network


def pages_with(mark):
    pages = [page for page in PAGES if any(example.mark == mark for example in examples_of(page))]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture
def run(program, tmp_path):
    def run_page(command, **variables):
        environment = {**os.environ, "PATH": f"{program.parent}{os.pathsep}{os.environ['PATH']}", **variables}
        subprocess.run(command, cwd=tmp_path, env=environment, check=True, timeout=900)

    return run_page


@pages_with("")
def test_examples(run, page):
    run([sys.executable, examples.__file__, page])


@pytest.mark.interop
@pages_with("s3")
def test_examples_on_s3(run, page, minio, bucket):
    minio.files.create_dir("bucket")
    minio.files.delete_dir_contents("bucket")
    run([sys.executable, examples.__file__, page, "s3"])


@pytest.mark.slow
@pages_with("slow")
def test_slow_examples(run, page):
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder:
        run(without_network(sys.executable, examples.__file__, page, "slow"), RAY_TMPDIR=folder)


@pages_with("test")
def test_examples_of_tests(page, con, fmt, warehouse, spark):
    [example] = [example for example in examples_of(page) if example.mark == "test"]
    namespace = {}
    exec(example.code, namespace)
    [test] = [value for name, value in namespace.items() if name.startswith("test_")]
    test(con, fmt, warehouse, spark)
