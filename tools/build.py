"""Configures and builds the checkout in build/<profile>."""

import os
from pathlib import Path

from tools import native_dependencies, python_env
from tools.python_env import BIN, PYTHON
from tools.workspace import CACHE, PYTHON_VERSION, ROOT, locked, run

PROFILE = os.environ.get("LAKEBED_PROFILE", "release")
JOBS = int(os.environ.get("LAKEBED_JOBS") or len(os.sched_getaffinity(0)))
BUILD_TOOLS = ["ccache=4.14", "mold=2.40.4"]

# Paths relative to the checkout, and no timestamps, let checkouts share results, precompiled headers included.
CCACHE_SETTINGS = [
    f"cache_dir={CACHE / 'ccache'}",
    f"base_dir={ROOT}",
    "hash_dir=false",
    "depend_mode=true",
    "sloppiness=pch_defines,time_macros,include_file_mtime,include_file_ctime",
]


def directory(profile: str = PROFILE) -> Path:
    return ROOT / "build" / profile


def build(*targets: str) -> None:
    """Builds the CMake targets, or all of them."""
    with locked(directory()):
        configure()
        run(BIN / "ninja", "-C", directory(), f"-j{JOBS}", *targets)


def configure(profile: str = PROFILE) -> None:
    """Runs CMake if its settings have changed. Ninja runs it again when files come and go."""
    python_env.require("build")
    tools = native_dependencies.conda_prefix(PYTHON, "build-tools", BUILD_TOOLS) / "bin"
    libraries = native_dependencies.libraries(PYTHON)
    settings = {
        "LAKEBED_PROFILE": profile,
        "LAKEBED_DEVELOPMENT": "ON",
        "DUCKDB_SOURCE_DIR": native_dependencies.duckdb_headers(PYTHON),
        "DUCKDB_LIBRARIES": ";".join(map(str, _duckdb_libraries())),
        "CMAKE_PREFIX_PATH": libraries,
        "CMAKE_MAKE_PROGRAM": BIN / "ninja",
        "CMAKE_CXX_COMPILER": os.environ.get("CXX", "c++"),
        "CMAKE_CXX_COMPILER_LAUNCHER": ";".join([str(tools / "ccache"), *CCACHE_SETTINGS]),
    }
    if profile == "debug":
        linker_flags = f"-B{tools} -fuse-ld=mold {os.environ.get('LDFLAGS', '')}"
        settings["CMAKE_EXE_LINKER_FLAGS"] = settings["CMAKE_SHARED_LINKER_FLAGS"] = linker_flags
        settings["CMAKE_MODULE_LINKER_FLAGS"] = linker_flags
    arguments = [f"-D{name}={value}" for name, value in settings.items()]
    # Installed headers keep their packaged times, so Ninja alone would not notice a new version of a library.
    state = "\n".join([*arguments, (libraries / "libraries.stamp").read_text()])
    stamp = directory(profile) / "settings.stamp"
    if not stamp.exists() or stamp.read_text() != state:
        run(BIN / "cmake", "--fresh", "--log-level=WARNING", "-GNinja", "-B", directory(profile), *arguments)
        stamp.write_text(state)


def environment() -> dict[str, str]:
    """The environment in which the shared Python runs this checkout's package and library."""
    libraries = native_dependencies.libraries(PYTHON) / "lib"
    return {
        **os.environ,
        "PYTHONPATH": str(ROOT / "python"),
        "LAKEBED_LIBRARY": str(directory() / "liblakebed.so"),
        # Python would load the system's older OpenSSL first, under the same names. The wheel renames its copy.
        "LD_PRELOAD": f"{libraries / 'libcrypto.so.3'}:{libraries / 'libssl.so.3'}",
    }


def _duckdb_libraries() -> list[Path]:
    if installed := os.environ.get("DuckDB_ROOT"):  # noqa: SIM112
        return [Path(installed) / "lib" / "libduckdb.so"]
    # Many systems ship Python without libpython, which the wheel's library needs outside a Python process.
    prefix = native_dependencies.conda_prefix(
        PYTHON, f"libpython-{PYTHON_VERSION}", [f"libpython={PYTHON_VERSION}"], system_runtime=True
    )
    return [next(python_env.SITE_PACKAGES.glob("_duckdb*.so")), prefix / "lib" / f"libpython{PYTHON_VERSION}.so"]
