"""The fit: elasticity and plasticity, then creep, then all together, from several starts."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from dmnkit.calibration.coupon import Builder
from dmnkit.calibration.curves import Curve
from dmnkit.calibration.identifiability import CONFIDENCE, Estimate, settle, weighed_by_noise
from dmnkit.calibration.objective import Objective
from dmnkit.calibration.parameters import CREEP, ELASTIC, PLASTIC, POWER_LAW, Space, Values
from dmnkit.calibration.starts import creep_starts, plastic_starts
from dmnkit.errors import ConvergenceError
from dmnkit.materials import MaterialSpec
from dmnkit.tensors import Array


@dataclass(frozen=True)
class Comparison:
    """One test beside the fitted material. Errors are shares of the measured peak."""

    curve: Curve
    predicted: Array  # NaN for a held-out test whose load the material cannot carry

    @property
    def _misfit(self) -> Array:
        return np.asarray((self.predicted - self.curve.measured) / self.curve.peak)

    @property
    def rms_error(self) -> float:
        return float(np.sqrt(self.curve.weights @ self._misfit**2))

    @property
    def largest_error(self) -> float:
        return float(np.abs(self._misfit).max())


@dataclass(frozen=True)
class Calibration:
    """The fitted material, its parameters' uncertainties and its errors on each test."""

    material: MaterialSpec
    estimates: list[Estimate]
    comparisons: list[Comparison]


def _best_of(
    objective: Objective, candidates: list[Values], names: Sequence[str], starts: int
) -> tuple[float, Values]:
    """A few steps from each of the most promising candidates, then more from the best."""
    order = np.argsort(objective.costs(candidates), kind="stable")[:starts]
    fits = [objective.minimize(candidates[i], names, steps=6, tolerance=0.05) for i in order]
    return objective.minimize(min(fits, key=lambda fit: fit[0])[1], names, steps=12, tolerance=0.02)


def _fit_short_term(objective: Objective, starts: int) -> Values:
    """Elasticity and plasticity from the tensile tests, with creep switched off."""
    space = objective.space
    curves = [curve for curve in objective.curves if curve.kind in ("tension", "modulus")]
    if not curves:
        return space.start
    candidates = [space.start, *plastic_starts(space, space.start, curves)]
    stage = replace(objective, curves=curves, creep=False)
    return _best_of(stage, candidates, ELASTIC + PLASTIC, starts)[1]


def _fit_creep(objective: Objective, values: Values, starts: int) -> list[Values]:
    """The best fit without the power law, where it is a serious rival, and the best one with it."""
    space = objective.space
    curves = [curve for curve in objective.curves if curve.kind in ("creep", "relaxation")]
    if not curves or not space.bounds.keys() & CREEP:
        return [values]
    names = CREEP + (ELASTIC if len(curves) == len(objective.curves) else ())
    stage = replace(objective, curves=curves)
    candidates = [values, *creep_starts(space, values, curves, power_law=True)]
    cost, best = _best_of(stage, candidates, names, starts)
    if "linear_creep_coefficient" not in space.bounds:
        return [best]
    linear_names = [name for name in names if name not in POWER_LAW]
    candidates = [values, *creep_starts(space, values, curves, power_law=False)]
    linear_cost, linear = _best_of(stage, candidates, linear_names, (starts + 1) // 2)
    return [linear, best] if linear_cost < 4 * cost + 1e-5 else [best]


def _polish(objective: Objective, finalists: list[Values]) -> Values:
    """The first finalist that, fitted to all tests, is within the noise of the best."""
    fits = []
    for index, values in enumerate(finalists):
        linear = index < len(finalists) - 1
        names = [name for name in objective.space.bounds if not (linear and name in POWER_LAW)]
        for steps in (10, 20):
            corrected = objective.corrected_at(values)
            cost, values = corrected.minimize(values, names, steps, tolerance=0.01)
        fits.append((cost, corrected, values))
    _, corrected, values = min(fits, key=lambda fit: fit[0])
    weighed, variance = weighed_by_noise(corrected, values)
    costs = weighed.costs([fit[2] for fit in fits])
    return fits[int(np.argmax(costs <= costs.min() + CONFIDENCE**2 * variance))][2]


def _covered_ranges(curves: Sequence[Curve]) -> dict[str, tuple[float, float]]:
    """Stresses in the neat matrix say nothing of the composite's, so they count only if alone."""
    measured = [curve for curve in curves if curve.peak_stress]
    loaded = [curve for curve in measured if not curve.neat] or measured
    highest = {
        "stress": max((curve.peak_stress for curve in loaded), default=0.0),
        "time": max(curve.duration for curve in curves),
    }
    return {name: (0.0, float(f"{value:.4g}")) for name, value in highest.items() if value}


def fit_material(
    space: Space,
    curves: Sequence[Curve],
    build: Builder,
    starts: int = 3,
    progress: Callable[[str], None] = lambda stage: None,
) -> Calibration:
    """Fits the free parameters to the curves that are not held out.

    `build` makes the composite's model from a material. It is not called for neat specimens.
    """
    fitted = [curve for curve in curves if not curve.hold_out]
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 16)) as pool:  # the kernel releases the GIL
        objective = Objective(space, fitted, build, pool)
        progress("Fitting elasticity and plasticity")
        values = _fit_short_term(objective, starts)
        progress("Fitting creep")
        finalists = _fit_creep(objective, values, starts)
        progress("Fitting all parameters together")
        values = _polish(objective, finalists)
        progress("Finding what the data determine")
        estimates = settle(objective.corrected_at(values), values)
        values = {estimate.name: estimate.value for estimate in estimates}
        (predictions,) = replace(objective, curves=curves).predictions([values], exact=True)

    comparisons = list(map(Comparison, curves, predictions))
    for comparison in comparisons:
        if not comparison.curve.hold_out and np.isnan(comparison.predicted).any():
            raise ConvergenceError(
                f"{comparison.curve.name}: no parameters were found that carry this load; check "
                "its units, or free more parameters"
            )
    ranges = {**space.spec.valid_ranges, **_covered_ranges(fitted)}
    material = space.material(values).model_copy(update={"valid_ranges": ranges})
    return Calibration(material, estimates, comparisons)
