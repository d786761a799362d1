"""How well the data determine each parameter, and the return of the others to their start."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from dmnkit.calibration.objective import DIFFERENCE_STEP, Objective
from dmnkit.calibration.parameters import PARAMETERS, Values
from dmnkit.tensors import Array

# No test is trusted beyond this share of its peak, however well it is fitted.
CURVE_ACCURACY = 1e-3
DATA_SHEET_ACCURACY = 0.02
# The 95 % point of the normal distribution; its square is that of chi-square.
CONFIDENCE = 1.96


class Status(StrEnum):
    DETERMINED = "determined"
    AT_BOUND = "at a bound"
    LOOSE = "poorly determined"  # but the data rule out its starting value
    UNDETERMINED = "not determined"  # and so at its starting value
    FIXED = "fixed"


@dataclass(frozen=True)
class Estimate:
    name: str
    start: float
    value: float
    status: Status
    interval: tuple[float, float] | None = None  # 95 %, given the values that were not fitted


def weighed_by_noise(objective: Objective, values: Values) -> tuple[Objective, float]:
    """The objective weighed by the noise that the fit `values` leaves, and that noise's variance.

    Specimens differ mostly in scale, which is one observation however often a curve is sampled.
    What is left of a curve counts as many points as its autocorrelation leaves independent.
    """
    scales, shapes = [], []
    for curve, predicted in zip(objective.curves, objective.predictions([values])[0], strict=True):
        scale, shape = objective.misfit(curve, predicted)
        scales.append(scale**2)
        if curve.kind != "modulus":
            weights, square = curve.weights, float(shape @ shape) + 1e-30
            roughness = float(weights[1:] @ np.diff(shape / np.sqrt(weights)) ** 2)
            correlation = max(1.0 - 0.5 * roughness / square, 0.0)
            independent = (1.0 - correlation) / (1.0 + correlation) / float(weights @ weights)
            shapes.append(square / max(independent, 1.0))
    scale_variance = sum(scales) / max(len(scales) - 1, 1)
    if not shapes:
        return objective, max(scale_variance, DATA_SHEET_ACCURACY**2)
    variance = max(float(np.mean(shapes)), CURVE_ACCURACY**2)
    scale_weight = math.sqrt(variance / max(scale_variance, variance))
    return replace(objective, scale_weight=scale_weight), variance


def _sensitivities(objective: Objective, values: Values, names: Sequence[str]) -> dict[str, Array]:
    """The residual's derivative by each logarithm, by central differences."""
    trials, spans = [], []
    for name in names:
        step = DIFFERENCE_STEP / (values["creep_exponent"] if name.startswith("creep_") else 1.0)
        pair = [
            objective.space.moved(values, {name: values[name] * math.exp(sign * step)})
            for sign in (1, -1)
        ]
        trials += pair
        spans.append(max(math.log(pair[0][name] / pair[1][name]), step))
    residuals = objective.residuals(trials)
    slopes = (residuals[::2] - residuals[1::2]) / np.array(spans)[:, None]
    return dict(zip(names, slopes, strict=True))


def _deviation(name: str, slopes: dict[str, Array], variance: float) -> float:
    """Of the logarithm: the noise, over the part of its effect that no other can take over."""
    # A ridge keeps a parameter without effect from taking anything over by a huge change.
    ridge = math.sqrt(variance) / 30.0
    matrix = np.vstack([np.column_stack(list(slopes.values())), ridge * np.eye(len(slopes))])
    inverse = np.linalg.pinv(matrix, rcond=1e-14)
    return math.sqrt(variance) * float(np.linalg.norm(inverse[list(slopes).index(name)]))


def _return_undetermined(
    objective: Objective, values: Values, variance: float
) -> tuple[Values, dict[str, Array]]:
    """The values with the undetermined ones at their start, and the sensitivities of the rest."""
    space = objective.space
    acceptable = float(objective.costs([values])[0]) + CONFIDENCE**2 * variance
    slopes = _sensitivities(objective, values, list(space.bounds))
    for name in reversed(space.bounds):
        if _deviation(name, slopes, variance) <= PARAMETERS[name].limit:
            continue
        rest = [other for other in slopes if other != name]
        trial = {**values, name: space.start[name]}
        trial = space.moved(trial, {other: trial[other] for other in rest})
        if trial[name] != space.start[name]:
            continue
        cost = float(objective.costs([trial])[0])
        if cost > acceptable:
            cost, trial = objective.minimize(trial, rest, steps=8, tolerance=0.03)
            if cost > acceptable:
                continue
            slopes = _sensitivities(objective, trial, rest) if rest else {}
        values = trial
        slopes.pop(name, None)
    return values, slopes


def settle(objective: Objective, values: Values) -> list[Estimate]:
    """Every parameter's final value and uncertainty, from the best fit `values`."""
    space = objective.space
    objective, variance = weighed_by_noise(objective, values)
    values, slopes = _return_undetermined(objective, values, variance)
    objective = objective.corrected_at(values)
    _, values = objective.minimize(values, list(slopes), steps=8, tolerance=1e-3)
    slopes = _sensitivities(objective, values, list(slopes)) if slopes else {}

    estimates = []
    for name, value in values.items():
        status, interval = Status.UNDETERMINED if name in space.bounds else Status.FIXED, None
        if name in slopes:
            low, high = space.bounds[name]
            deviation = _deviation(name, slopes, variance)
            factor = math.exp(CONFIDENCE * deviation)
            interval = (max(value / factor, low), min(value * factor, high))
            status = Status.DETERMINED if deviation <= PARAMETERS[name].limit else Status.LOOSE
            if not low * 1.002 < value < high / 1.002:
                status = Status.AT_BOUND
        estimates.append(Estimate(name, space.start[name], value, status, interval))
    return estimates
