"""`./dev mutate` is too slow for every run, but its list must keep up with the source."""

import pytest

from tools.mutations import MUTATIONS


@pytest.mark.parametrize("mutation", MUTATIONS, ids=lambda mutation: mutation.rule)
def test_a_mutation_finds_exactly_one_place_to_change(mutation):
    assert mutation.path().read_text().count(mutation.old) == 1
