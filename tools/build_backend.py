"""The build backend: scikit-build-core, with the C++ dependencies fetched before it and bundled after it.

Bundling here, and not in a release script, makes `pip install` from a checkout or a git URL self-contained.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from scikit_build_core import build as scikit_build

from tools import native_dependencies
from tools.workspace import run

build_sdist = scikit_build.build_sdist
get_requires_for_build_sdist = scikit_build.get_requires_for_build_sdist
get_requires_for_build_wheel = scikit_build.get_requires_for_build_wheel
prepare_metadata_for_build_wheel = scikit_build.prepare_metadata_for_build_wheel


def build_wheel(
    wheel_directory: str,
    config_settings: dict[str, str | list[str]] | None = None,
    metadata_directory: str | None = None,
) -> str:
    python = Path(sys.executable)
    settings = dict(config_settings or {})
    # A packager who names these has their own copies, and nothing is fetched.
    for name, fetch in [
        ("cmake.define.DUCKDB_SOURCE_DIR", native_dependencies.duckdb_headers),
        ("cmake.define.CMAKE_PREFIX_PATH", native_dependencies.libraries),
    ]:
        if name not in settings:
            settings[name] = str(fetch(python))
    with tempfile.TemporaryDirectory() as built, tempfile.TemporaryDirectory() as repaired:
        name = scikit_build.build_wheel(built, settings, metadata_directory)
        # CMakeLists.txt bundles SQLite itself, and says why.
        options = ["--exclude", "libsqlite3.so.0", "--wheel-dir", repaired]
        run(python, "-m", "auditwheel", "repair", *options, Path(built, name))
        (wheel,) = Path(repaired).iterdir()
        shutil.move(wheel, Path(wheel_directory, wheel.name))
        return wheel.name
