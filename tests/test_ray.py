"""Ray listens on every interface, so the tests in `ray_cases.py` run in a network of their own."""

import subprocess
import sys
from pathlib import Path

import pytest

from support.isolated import without_network


@pytest.mark.slow
def test_on_a_cluster_of_two_nodes(tmp_path):
    cases = [Path(__file__).with_name("ray_cases.py"), f"--basetemp={tmp_path / 'cases'}", "-p", "no:cacheprovider"]
    subprocess.run(without_network(sys.executable, "-m", "pytest", *cases), check=True, timeout=1800)
