"""Seeds for the tests that make random histories."""

import os

import pytest


def seeds(quick, slow):
    """Parametrizes `seed` with `quick` seeds, and `slow` more for --all. LAKEBED_SEEDS, as `7` or `1-50`, overrides."""
    first, _, last = os.environ.get("LAKEBED_SEEDS", "").partition("-")
    if first:
        return pytest.mark.parametrize("seed", range(int(first), int(last or first) + 1))
    more = [pytest.param(seed, marks=pytest.mark.slow) for seed in range(quick, quick + slow)]
    return pytest.mark.parametrize("seed", [*range(quick), *more])
