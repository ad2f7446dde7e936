"""Loading the C++ library into Python."""

import re

import pytest

import _lakebed_loader


def test_another_duckdb_version_is_refused_with_the_remedy(monkeypatch):
    monkeypatch.setattr(_lakebed_loader, "DUCKDB_VERSION", "0.0.1")
    with pytest.raises(ImportError, match=r"needs DuckDB 0\.0\.1, but 2\..* pip install duckdb==0\.0\.1"):
        _lakebed_loader.load()


def test_local_tables_need_none_of_the_heavy_libraries(cli, fmt, tmp_path):
    def loaded(statement):
        result = cli("-c", statement, env={"LD_DEBUG": "files", "LD_PRELOAD": ""})
        assert result.returncode == 0
        return set(re.findall(r"file=\S*lib(aws|curl|ssl|pq|sqlite|orc|protobuf)", result.stderr))

    assert loaded(f"CREATE TABLE t USING {fmt} AS FROM range(9); DELETE FROM t WHERE range = 1; FROM t") == set()
    assert "sqlite" in loaded(f"ATTACH 'sqlite:///{tmp_path}/catalog.db' AS c (TYPE lakebed)")
