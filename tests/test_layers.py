"""The lint check that keeps the source folders in layers."""

import pytest

from tools.layers import violations


@pytest.mark.parametrize(
    ("folder", "header", "allowed"),
    [
        ("table", "lakebed/model/schema.hpp", True),
        ("table", "lakebed/table/format.hpp", True),
        ("table", "duckdb/common/types/value.hpp", True),
        ("sql", "duckdb/planner/binder.hpp", True),
        ("model", "lakebed/table/format.hpp", False),
        ("model", "../table/format.hpp", False),
        ("iceberg", "lakebed/delta/log.hpp", False),
        ("delta", "lakebed/iceberg/avro.hpp", False),
        ("table", "duckdb/planner/binder.hpp", False),
        ("clients", "lakebed/catalog/clients.hpp", True),
        ("clients", "lakebed/sql/extension.hpp", False),
        ("sql", "lakebed/clients/module.hpp", False),
        ("sql/write", "lakebed/sql/scan/scan.hpp", True),
        ("sql/scan", "lakebed/sql/write/table_edit.hpp", False),
        ("sql/scan", "lakebed/sql/extension.hpp", False),
        ("sql/unlisted", "vector", False),
        ("unlisted", "vector", False),
    ],
)
def test_only_forbidden_includes_are_reported(tmp_path, folder, header, allowed):
    source = tmp_path / folder / "file.cpp"
    source.parent.mkdir(parents=True)
    source.write_text(f'#include "{header}"\n')
    assert len(list(violations(tmp_path, [source]))) == (0 if allowed else 1)
