"""Every test leans on the row comparison, so it must fail when it should."""

import duckdb
import pytest

from support.rows import assert_same_rows


def test_order_of_rows_and_of_map_entries_is_ignored():
    result = duckdb.sql("FROM (VALUES ('nan'::DOUBLE, MAP {'b': [1], 'a': []}, {'x': 1}), (NULL, MAP {}, NULL))")
    assert_same_rows(result, [(None, {}, None), (float("nan"), {"a": [], "b": [1]}, {"x": 1})])


@pytest.mark.parametrize(
    ("actual", "expected"),
    [
        ([(1,), (1,)], [(1,)]),
        ([(1, 2)], [(2, 1)]),
        ([([1, 2],)], [([2, 1],)]),
        ([({"a": 1},)], [({"b": 1},)]),
        ([(None,)], [(float("nan"),)]),
        ([(0.0,)], [(-0.0,)]),
        ([(True,)], [(1,)]),
        ([([],)], [(None,)]),
    ],
)
def test_different_rows_are_reported(actual, expected):
    with pytest.raises(AssertionError, match="unexpected"):
        assert_same_rows(actual, expected)
