"""Reads a Delta log as JSON, and writes one by hand, for what no engine at hand would write."""

import json
import os
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq


def column(name, kind="long", nullable=True, **metadata):
    return {"name": name, "type": kind, "nullable": nullable, "metadata": metadata}


def protocol(reader=(), writer=()):
    """The lowest protocol that has these features."""
    action = {"minReaderVersion": 3 if reader else 1, "minWriterVersion": 7 if reader or writer else 2}
    if reader:
        action["readerFeatures"] = list(reader)
    if reader or writer:
        action["writerFeatures"] = [*reader, *writer]
    return {"protocol": action}


def metadata(columns=None, partition_by=(), properties=None):
    schema = {"type": "struct", "fields": columns or [column("id")]}
    return {
        "metaData": {
            "id": "made-by-hand",
            "format": {"provider": "parquet", "options": {}},
            "schemaString": json.dumps(schema),
            "partitionColumns": list(partition_by),
            "configuration": properties or {},
        }
    }


def remove(path, **members):
    return {"remove": {"path": path, "dataChange": True, **members}}


class DeltaLog:
    def __init__(self, root):
        self.root = Path(root)
        self.folder = self.root / "_delta_log"
        self.name = f"delta.`{self.root}`"

    def path(self, version, suffix="json"):
        return self.folder / f"{version:020}.{suffix}"

    def versions(self, suffix="json"):
        """The versions that have such a file, in order."""
        return sorted(int(path.name[:20]) for path in self.folder.glob(f"{'?' * 20}.{suffix}"))

    def actions(self, kind, version=None):
        """The actions of one kind in a commit, by default the newest."""
        lines = self.path(self.versions()[-1] if version is None else version).read_text().splitlines()
        return [action[kind] for action in map(json.loads, lines) if kind in action]

    def newest(self, kind):
        return next(found[-1] for version in reversed(self.versions()) if (found := self.actions(kind, version)))

    def commit(self, *actions, modified=None):
        """Writes the next version. `modified` is its file's time in milliseconds."""
        self.folder.mkdir(parents=True, exist_ok=True)
        path = self.path(max(self.versions(), default=-1) + 1)
        path.write_text("".join(json.dumps(action) + "\n" for action in actions))
        if modified is not None:
            os.utime(path, ns=(modified * 10**6, modified * 10**6))

    def add(self, name, rows, stats=None, partition=None, uri=None, **members):
        """Writes a data file from a dict of columns, and returns its action. `stats` is a dict or JSON."""
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(rows), path)
        action = {"path": uri or name, "partitionValues": partition or {}, "size": path.stat().st_size}
        if stats is not None:
            action["stats"] = stats if isinstance(stats, str) else json.dumps(stats)
        return {"add": {**action, "modificationTime": 0, "dataChange": True, **members}}

    def delete_before(self, version):
        """What another engine's log clean-up does."""
        for path in sorted(self.folder.iterdir()):
            if path.name[:20].isdigit() and int(path.name[:20]) < version:
                path.unlink()
