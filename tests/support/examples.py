"""`examples.py PAGE [MARK]` runs a page's examples in the current folder: the unmarked ones, and those with the mark.

It needs only Lakebed, so that it also runs in a new environment. docs/contributing.md describes the marks.
"""

import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import lakebed

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

_BLOCK = re.compile(r"^(?:<!-- example: (.*?) -->\n)? *```(\w*)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
_MARK = re.compile(r"|fails|s3|slow|test|not run, .+")


@dataclass
class Example:
    place: str
    mark: str
    language: str
    code: str


def examples_of(page):
    text = page.read_text()
    for block in _BLOCK.finditer(text):
        line = text.count("\n", 0, block.start(3))
        example = Example(f"{page.name}:{line}", block[1] or "", block[2], block[3])
        assert _MARK.fullmatch(example.mark), f"{example.place} has an unknown mark"
        if example.language in ("sql", "python", "sh"):
            yield example


def run(example, connection, namespace):
    schemes = set(re.findall(r"(\w+)://", example.code)) - {"file", "sqlite", example.mark}
    if schemes:
        sys.exit(f"{example.place} would reach beyond this machine, by {min(schemes)}. Mark it s3, or not run.")
    if example.language == "sql":
        for statement in connection.extract_statements(example.code):
            connection.execute(statement).fetchall()
    elif example.language == "python":
        exec(compile(example.code, example.place, "exec"), namespace)
    else:
        subprocess.run(["bash", "-euo", "pipefail", "-c", example.code], stdin=subprocess.DEVNULL, check=True)


def main(page, mark=""):
    connection, namespace = lakebed.connect("warehouse"), {"__name__": "example"}
    for example in examples_of(Path(page)):
        if example.mark in ("", mark):
            print("Running", example.place, flush=True)
            run(example, connection, namespace)
        elif example.mark == "fails":
            try:
                run(example, connection, namespace)
            except Exception as error:
                print(example.place, "fails with", error, flush=True)
            else:
                sys.exit(f"{example.place} should have failed")


if __name__ == "__main__":
    main(*sys.argv[1:])
