"""The shared virtual environment, filled from pyproject.toml's dependency groups."""

import importlib.util
import sys
import tempfile
import tomllib
from pathlib import Path

from tools.workspace import CACHE, PYTHON_VERSION, ROOT, provide, run

VENV = CACHE / f"venv-{PYTHON_VERSION}"
BIN = VENV / "bin"
PYTHON = BIN / "python"
SITE_PACKAGES = VENV / "lib" / f"python{PYTHON_VERSION}" / "site-packages"


def require(*groups: str) -> None:
    """Installs the dependency groups that are missing or have changed."""
    provide(VENV / "pip.stamp", [], lambda _: _create())
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["dependency-groups"]
    for group in groups:
        provide(VENV / f"{group}.stamp", declared[group], _install)


def _install(requirements: list[str]) -> None:
    run(PYTHON, "-m", "pip", "install", "--quiet", "--no-compile", *requirements)


def _create() -> None:
    if importlib.util.find_spec("ensurepip"):
        run(sys.executable, "-m", "venv", VENV)
        return
    run(sys.executable, "-m", "venv", "--without-pip", VENV)
    with tempfile.TemporaryDirectory() as folder:
        wheel = _fetch_debian_pip(Path(folder))
        run(PYTHON, wheel / "pip", "install", "--quiet", "--no-index", wheel)


def _fetch_debian_pip(folder: Path) -> Path:
    """Debian packages ensurepip apart from Python. With its state in `folder`, apt fetches pip without root."""
    (folder / "lists" / "partial").mkdir(parents=True)
    apt = ["apt-get", "-qq", f"-oDir::State::Lists={folder}/lists", f"-oDir::Cache={folder}"]
    run(*apt, "update", cwd=folder)
    run(*apt, "download", "python3-pip-whl", cwd=folder)
    run("dpkg-deb", "--extract", next(folder.glob("*.deb")), folder / "package")
    return next(folder.glob("package/**/pip-*.whl"))
