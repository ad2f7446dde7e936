"""Loading the C++ library into Python."""

import pytest

import _lakebed_loader


def test_another_duckdb_version_is_refused_with_the_remedy(monkeypatch):
    monkeypatch.setattr(_lakebed_loader, "DUCKDB_VERSION", "0.0.1")
    with pytest.raises(ImportError, match=r"needs DuckDB 0\.0\.1, but 2\..* pip install duckdb==0\.0\.1"):
        _lakebed_loader.load()
