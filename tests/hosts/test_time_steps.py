"""The answer does not depend on the steps that a host takes."""

from itertools import pairwise

import numpy as np
import pytest

TEN_YEARS = 3.156e8
AXIAL = np.eye(6)[0]
ALL_STRESSES = np.ones(6, dtype=bool)
LATERAL_STRESSES = AXIAL == 0
# The tensor of the example model, as a coupon cut across the flow sees it.
ACROSS = [0.21, 0.77, 0.02]
# The orientation, the stress-controlled components, and the axial values that it holds.
CASES = {
    "creep": (None, ALL_STRESSES, [65.4]),
    "creep across": (ACROSS, ALL_STRESSES, [35.0]),
    "relaxation": (None, LATERAL_STRESSES, [0.015]),
    "recovery": (None, ALL_STRESSES, [65.4, 0.0]),
}


@pytest.fixture(params=CASES)
def history(request, new_point, pbt_gf30):
    """Each level is reached in a second and held for ten years. Gives what is not prescribed."""
    orientation, controls, levels = CASES[request.param]

    def run(increments):
        point, values = new_point(pbt_gf30, orientation=orientation), []
        for start, level in pairwise([0.0, *levels]):
            for target in np.linspace(start, level, 5)[1:]:
                point.solve(target * AXIAL, controls, 0.25)
            for time_step in np.diff(np.geomspace(1.0, TEN_YEARS, increments + 1)):
                result = point.solve(level * AXIAL, controls, time_step)
                values.append(result.strain[0] if controls[0] else result.stress[0])
        return np.array(values)

    return run


def test_60_increments_are_within_one_percent_of_6000(history):
    coarse, fine = history(60), history(6000)
    peak = np.abs(fine).max()
    assert np.ptp(fine[-6000:]) > 0.05 * peak
    error = np.abs(coarse - fine[99::100]).max() / peak
    print(f"{error:.2%}")
    assert error < 0.01


def test_ten_years_in_a_single_step_converge(history):
    single, many = history(1), history(60)
    error = abs(single[-1] - many[-1]) / np.abs(many).max()
    print(f"{error:.2%}")
    assert error < 0.05


@pytest.mark.parametrize("components", [6, 3])
@pytest.mark.parametrize("time_step", [1e-3, 1.0, TEN_YEARS])
def test_unloading_and_reversal_converge_in_one_step_each(
    new_point, pbt_gf30, time_step, components
):
    point = new_point(pbt_gf30, components)
    axial, lateral = AXIAL[:components], LATERAL_STRESSES[:components]
    for sign in (1, -1, 1):
        loaded = point.solve(sign * 0.025 * axial, lateral, time_step)
        unloaded = point.solve(0 * axial, ALL_STRESSES[:components], time_step)
        assert sign * loaded.stress[0] > 20
        assert 0 < sign * unloaded.strain[0] < 0.025
