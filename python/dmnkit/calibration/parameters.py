"""The parameters that a fit may change: their bounds, and the coordinates that it moves in."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from dmnkit.calibration.plan import FitOptions
from dmnkit.errors import InputError
from dmnkit.files import PathLike
from dmnkit.laws import parse_law
from dmnkit.materials import MaterialSpec
from dmnkit.schema import suggestion

Values = dict[str, float]
Bounds = dict[str, tuple[float, float]]


@dataclass(frozen=True)
class Parameter:
    bounds: tuple[float, float]
    unit: str = ""
    # The largest standard deviation of its logarithm at which it counts as determined. The
    # default is a factor of two at 95 % confidence.
    limit: float = 0.35


# From the most basic to the most subtle: where the data cannot tell two apart, the later one
# keeps its starting value.
PARAMETERS = {
    "young_modulus": Parameter((1.0, 1e6), "MPa"),
    "aspect_ratio": Parameter((1.0, 1e3), limit=0.2),
    "linear_creep_coefficient": Parameter((1e-22, 1e-2), "1/(MPa s)"),
    "primary_creep_factor": Parameter((1e-3, 1e8)),
    "primary_creep_strain": Parameter((1e-7, 1.0)),
    "yield_stress": Parameter((0.05, 5e3), "MPa"),
    "saturation_stress": Parameter((0.05, 5e3), "MPa"),
    "saturation_rate": Parameter((1.0, 1e5)),
    "hardening_modulus": Parameter((0.01, 1e5), "MPa"),
    "creep_coefficient": Parameter((1e-16, 10.0), "1/MPa"),
    "creep_exponent": Parameter((1.0, 100.0)),
    "poisson_ratio": Parameter((0.1, 0.49), limit=0.1),
}
ELASTIC = ("young_modulus", "aspect_ratio")
PLASTIC = ("yield_stress", "saturation_stress", "saturation_rate", "hardening_modulus")
POWER_LAW = ("creep_coefficient", "creep_exponent")
CREEP = (*POWER_LAW, "linear_creep_coefficient", "primary_creep_factor", "primary_creep_strain")

# The rate (A q)^n stays the same along a straight line in log A and 1/n, so the fit moves in
# those. The factors make a unit step in either about as strong as one in the other logarithms.
_COEFFICIENT_FACTOR = 5.0
_EXPONENT_FACTOR = -60.0


def coordinate(name: str, value: float) -> float:
    if name == "creep_exponent":
        return _EXPONENT_FACTOR / value
    return math.log(value) * (_COEFFICIENT_FACTOR if name == "creep_coefficient" else 1.0)


def value_at(name: str, position: float) -> float:
    if name == "creep_exponent":
        return _EXPONENT_FACTOR / position
    return math.exp(position / (_COEFFICIENT_FACTOR if name == "creep_coefficient" else 1.0))


@dataclass(frozen=True)
class Space:
    """A starting material, and the bounds of each parameter that is free."""

    spec: MaterialSpec
    start: Values
    bounds: Bounds

    def moved(self, values: Values, changes: Mapping[str, float]) -> Values:
        """`values` with the free ones among the changes, as near as bounds and laws allow."""
        result = dict(values)
        for name in changes.keys() & self.bounds.keys():
            result[name] = float(
                min(max(changes[name], self.bounds[name][0]), self.bounds[name][1])
            )
        if result.get("yield_stress", 0.0) > result.get("saturation_stress", 0.0):
            if "saturation_stress" in changes.keys() & self.bounds.keys():
                result["saturation_stress"] = result["yield_stress"]
            else:
                result["yield_stress"] = result["saturation_stress"]
        return result

    def material(self, values: Values, creep: bool = True) -> MaterialSpec:
        table = {**self.spec.matrix.model_dump(), **values}
        aspect_ratio = table.pop("aspect_ratio", None)
        if not creep:
            table = {key: value for key, value in table.items() if key not in CREEP}
            table["law"] = "j2" if "yield_stress" in table else "elastic"
        microstructure = self.spec.microstructure
        if microstructure and aspect_ratio:
            microstructure = microstructure.model_copy(update={"aspect_ratio": aspect_ratio})
        return self.spec.model_copy(
            update={"matrix": parse_law(table), "microstructure": microstructure}
        )


def choose_parameters(
    spec: MaterialSpec, options: FitOptions, limits: Bounds, source: PathLike
) -> Space:
    """The matrix's parameters and any freed ones, less those fixed or switched off by a zero.

    `limits` are the ranges outside which the composite's model is not valid.
    """
    given = spec.matrix.parameters()
    if "aspect_ratio" in options.free and spec.microstructure:
        given["aspect_ratio"] = spec.microstructure.aspect_ratio
    start = {name: given[name] for name in PARAMETERS if name in given}
    for key, names in (("fixed", options.fixed), ("bounds", options.bounds)):
        for name in names:
            if name not in start and (name, key) != ("aspect_ratio", "fixed"):
                raise InputError(
                    f"{source}: fit.{key}: {name[:60]!r} is not among the parameters to fit; "
                    f"{suggestion(name, start)}"
                )
    bounds = {}
    for name, value in start.items():
        if name in options.fixed or value <= 0:
            continue
        usual = PARAMETERS[name].bounds
        ranges = [(min(usual[0], value), max(usual[1], value))]
        ranges += [table[name] for table in (limits, options.bounds) if name in table]
        low, high = max(low for low, _ in ranges), min(high for _, high in ranges)
        if not low < high:
            raise InputError(
                f"{source}: fit.bounds.{name}: no room is left within the model's own range; "
                "widen the bounds, or list the parameter under 'fixed'"
            )
        bounds[name] = (low, high)
    if not bounds:
        raise InputError(f"{source}: fit.fixed: every parameter is fixed; free at least one")
    space = Space(spec, start, bounds)
    return Space(spec, space.moved(start, start), bounds)
