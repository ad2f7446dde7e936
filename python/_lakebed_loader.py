"""Loads Lakebed's C++ library beside DuckDB's, and starts the `lakebed` command.

This module lies outside the package so that the command does not pay for `import duckdb`.
"""

import ctypes
import os
import signal
import sys
from importlib.machinery import PathFinder

# The library uses DuckDB's internal C++ classes, whose layout changes from one version to the next.
DUCKDB_VERSION = "2.0.1"


def load() -> ctypes.CDLL:
    """Returns the library: the one in the package, or the one that LAKEBED_LIBRARY names."""
    remedy = f"Run: pip install duckdb=={DUCKDB_VERSION}"
    module = PathFinder.find_spec("_duckdb")
    if module is None:
        raise ImportError(f"Lakebed needs DuckDB {DUCKDB_VERSION}, which is not installed. {remedy}")
    # RTLD_GLOBAL lets our library see DuckDB's symbols, even if Python has already loaded the module privately.
    duckdb = ctypes.CDLL(module.origin, ctypes.RTLD_GLOBAL)
    duckdb.duckdb_library_version.restype = ctypes.c_char_p
    found = duckdb.duckdb_library_version().decode().removeprefix("v")
    if found != DUCKDB_VERSION:
        raise ImportError(f"Lakebed needs DuckDB {DUCKDB_VERSION}, but {found} is installed. {remedy}")
    packaged = os.path.join(os.path.dirname(__file__), "lakebed", "liblakebed.so")
    return ctypes.CDLL(os.environ.get("LAKEBED_LIBRARY", packaged))


def main(argv: list[str] | None = None) -> int:
    """Runs the `lakebed` command and returns its exit status. `argv` starts with the program's name."""
    try:
        library = load()
    except ImportError as error:
        print(error, file=sys.stderr)
        return 1
    # Behave like the native program. Python's own handlers would not run until the C++ code returned.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    arguments = [os.fsencode(argument) for argument in argv or ["lakebed", *sys.argv[1:]]]
    return int(library.lakebed_main(len(arguments), (ctypes.c_char_p * (len(arguments) + 1))(*arguments, None)))
