"""Starts Trino on loopback, with the catalogs `iceberg`, on PostgreSQL, and `delta`. Their files lie on MinIO."""

import json
import urllib.request
from contextlib import contextmanager
from dataclasses import dataclass

from support.servers import free_port, running
from tools import servers


class TrinoError(Exception):
    """Trino refused or failed a statement. The message is Trino's own."""


@dataclass
class Trino:
    address: str

    def sql(self, statement):
        """The rows, with values as Trino's JSON has them."""
        url, body, rows = f"{self.address}/v1/statement", statement.encode(), []
        while url:
            request = urllib.request.Request(url, body, {"X-Trino-User": "tester", "X-Trino-Time-Zone": "UTC"})
            with urllib.request.urlopen(request, timeout=300) as reply:
                page = json.load(reply)
            if "error" in page:
                raise TrinoError(page["error"]["message"])
            rows += map(tuple, page.get("data", []))
            url, body = page.get("nextUri"), None
        return rows

    def is_ready(self):
        try:
            return self.sql("SELECT count(*) FROM system.runtime.nodes") == [(1,)]
        except (OSError, TrinoError):
            return False


def _write_properties(path, properties):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{key}={value}\n" for key, value in properties.items()))


@contextmanager
def trino_server(folder, minio, postgres, database, warehouse):
    home, port = servers.install("trino") / "opt" / "trino-server", free_port()
    trino = Trino(f"http://127.0.0.1:{port}")
    # Loading all the other connectors would take minutes.
    (folder / "plugin").mkdir()
    for name in ["iceberg", "delta-lake"]:
        (folder / "plugin" / name).symlink_to(home / "plugin" / name)
    node = {"node.environment": "test", "node.bind-ip": "127.0.0.1", "node.internal-address": "127.0.0.1"}
    server = {"http-server.http.port": port, "discovery.uri": trino.address, "plugin.dir": folder / "plugin"}
    _write_properties(folder / "etc" / "config.properties", {**node, **server, "http-server.log.enabled": "false"})
    store = {
        "hive.s3.endpoint": minio.endpoint,
        "hive.s3.path-style-access": "true",
        "hive.s3.aws-access-key": minio.key_id,
        "hive.s3.aws-secret-key": minio.secret,
    }
    iceberg = {
        "connector.name": "iceberg",
        "iceberg.catalog.type": "jdbc",
        "iceberg.jdbc-catalog.catalog-name": "iceberg",
        "iceberg.jdbc-catalog.driver-class": "org.postgresql.Driver",
        "iceberg.jdbc-catalog.connection-url": f"jdbc:postgresql://127.0.0.1:{postgres.port}/{database}",
        "iceberg.jdbc-catalog.connection-user": "tester",
        "iceberg.jdbc-catalog.connection-password": postgres.password,
        "iceberg.jdbc-catalog.default-warehouse-dir": warehouse,
    }
    delta = {
        "connector.name": "delta_lake",
        "hive.metastore": "file",
        "hive.metastore.catalog.dir": (folder / "metastore").as_uri(),
        "delta.register-table-procedure.enabled": "true",
        "delta.enable-non-concurrent-writes": "true",
    }
    for name, catalog in {"iceberg": iceberg, "delta": delta}.items():
        _write_properties(folder / "etc" / "catalog" / f"{name}.properties", {**catalog, **store})
    java = ["java", "-Xmx2g", "-XX:TieredStopAtLevel=1", "-XX:+UseG1GC", "-Djdk.attach.allowAttachSelf=true"]
    java += ["-Dconfig=etc/config.properties", "-cp", f"{home}/lib/*", "io.trino.server.TrinoServer"]
    with running(java, folder, trino.is_ready, cwd=folder, start_seconds=600):
        yield trino
