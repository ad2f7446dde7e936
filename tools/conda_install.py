"""`python conda_install.py PREFIX [--system-runtime] SPEC...` makes PREFIX hold those conda-forge packages."""

import argparse
import asyncio
import os
from pathlib import Path

import rattler

# A Python process has already loaded the system's copies. Leaving these out makes a library that needs newer ones
# fail in our own tests, instead of when a user imports it.
COMPILER_RUNTIME = {"libstdcxx", "libstdcxx-ng", "libgcc", "libgcc-ng"}


async def install(prefix: Path, specs: list[str], system_runtime: bool) -> None:
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    if system_runtime:
        records = [record for record in records if record.name.normalized not in COMPILER_RUNTIME]
    await rattler.install(records, prefix, cache_dir=prefix.parent / "conda-packages", show_progress=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("prefix", type=Path)
    parser.add_argument("specs", nargs="+")
    parser.add_argument("--system-runtime", action="store_true")
    arguments = parser.parse_args()
    asyncio.run(install(arguments.prefix, arguments.specs, arguments.system_runtime))
    # Rattler's threads may still call into Python while it shuts down, which aborts the process.
    os._exit(0)
