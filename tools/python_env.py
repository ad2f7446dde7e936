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


def require(*groups: str, venv: Path = VENV) -> None:
    """Installs the dependency groups that are missing or have changed."""
    install: list[str | Path] = [venv / "bin" / "python", "-m", "pip", "install", "--quiet", "--no-compile"]
    provide(venv / "pip.stamp", [], lambda _: _create(venv))
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["dependency-groups"]
    for group in groups:
        provide(venv / f"{group}.stamp", declared[group], lambda requirements: run(*install, *requirements))


def require_apart(group: str) -> Path:
    """Installs a group whose versions clash with the others' in an environment of its own, and returns its Python."""
    venv = CACHE / f"{group}-{PYTHON_VERSION}"
    require(group, venv=venv)
    return venv / "bin" / "python"


def _create(venv: Path) -> None:
    if importlib.util.find_spec("ensurepip"):
        run(sys.executable, "-m", "venv", venv)
        return
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    with tempfile.TemporaryDirectory() as folder:
        wheel = _fetch_debian_pip(Path(folder))
        run(venv / "bin" / "python", wheel / "pip", "install", "--quiet", "--no-index", wheel)


def _fetch_debian_pip(folder: Path) -> Path:
    """Debian packages ensurepip apart from Python. With its state in `folder`, apt fetches pip without root."""
    (folder / "lists" / "partial").mkdir(parents=True)
    apt = ["apt-get", "-qq", f"-oDir::State::Lists={folder}/lists", f"-oDir::Cache={folder}"]
    run(*apt, "update", cwd=folder)
    run(*apt, "download", "python3-pip-whl", cwd=folder)
    run("dpkg-deb", "--extract", next(folder.glob("*.deb")), folder / "package")
    return next(folder.glob("package/**/pip-*.whl"))
