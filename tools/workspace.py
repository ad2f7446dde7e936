"""Where things are, and how to run a program or fill the cache that all checkouts share."""

import fcntl
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
_USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
CACHE = Path(os.environ.get("LAKEBED_CACHE") or _USER_CACHE / "lakebed").resolve()
PYTHON_VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"


def run(*command: str | Path, env: Mapping[str, str] | None = None, cwd: Path = ROOT) -> None:
    """Runs a program with `env` added. Its output goes to stderr, leaving stdout to results."""
    subprocess.run(command, cwd=cwd, env={**os.environ, **(env or {})}, stdout=sys.stderr, check=True)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Lets one process at a time work on `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.with_name(f"{path.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def provide(stamp: Path, wanted: Iterable[str], install: Callable[[list[str]], None]) -> None:
    """Calls `install` with package specifications, unless the `stamp` file already lists all those `wanted`.

    Packages that other checkouts asked for stay in the list, so that two checkouts do not undo each other's set-up.
    """
    specs = list(wanted)

    def recorded() -> list[str]:
        return stamp.read_text().splitlines() if stamp.exists() else []

    def is_current() -> bool:
        return stamp.exists() and set(specs) <= set(recorded())

    if is_current():
        return
    with locked(stamp.parent):
        if not is_current():
            print(f"Setting up {stamp.stem} in {stamp.parent}", file=sys.stderr)
            newest_by_name = {re.split(r"[ =<>!~\[]", spec)[0]: spec for spec in recorded() + specs}
            merged = sorted(newest_by_name.values())
            install(merged)
            stamp.write_text("\n".join(merged))
