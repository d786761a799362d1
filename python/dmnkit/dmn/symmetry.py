"""Losses that make a network agree with itself where eigenvalues coincide."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from dmnkit._kernel import CutbackError
from dmnkit._training import DifferentiableTree
from dmnkit.dmn.data import CellData, Curve, Samples
from dmnkit.dmn.family import ALIGNED, ISOTROPIC, PLANAR, Ranges
from dmnkit.dmn.loads import random_rotation
from dmnkit.dmn.losses import energy_loss, misfit
from dmnkit.tensors import Array, in_plane_rotation, mandel_rotation

# Under stress control a deviation is several times larger, most of all where the material flows.
REPLAY_WEIGHT = 0.4
_COINCIDING = 0.03


def _neutral_turn(eigenvalues: Array, rng: np.random.Generator) -> Array:
    """A random rotation that leaves the tensor as it is, or nearly."""
    upper, lower = -np.diff(eigenvalues) < _COINCIDING
    if upper and lower:
        return random_rotation(rng)
    axis = np.array([lower, False, upper], dtype=float)
    return Rotation.from_rotvec(rng.uniform(0.0, np.pi) * axis).as_matrix()


def symmetric_point(ranges: Ranges, rng: np.random.Generator) -> tuple[Array, Array]:
    """A point where eigenvalues coincide, and a random rotation that must change nothing there.

    Nearly aligned fibers are drawn most often: they leave the matrix free to flow across them.
    """
    point = ranges.place(rng.random((1, 4)))[0]
    aligned = rng.random() < 0.7
    share = np.clip(rng.triangular(-0.3, 1.0, 1.15) if aligned else rng.uniform(-0.2, 1.2), 0, 1)
    point[:3] = ISOTROPIC + share * ((ALIGNED if aligned else PLANAR) - ISOTROPIC)
    return point, _neutral_turn(point[:3], rng)


def turned_cell(cell: CellData, rng: np.random.Generator) -> CellData:
    """The same results in other principal axes, where there is a choice.

    A voxel grid is a few percent stiffer in shear along its own axes. Unturned, the data would
    teach the network that.
    """
    turn = _neutral_turn(cell.point[:3], rng)
    rotation = mandel_rotation(turn)
    phases, effective = (
        rotation @ c @ rotation.T for c in (cell.samples.phases, cell.samples.effective)
    )
    return CellData(cell.point, Samples(phases, effective), [_turned(c, turn) for c in cell.curves])


def _turned(curve: Curve, turn: Array) -> Curve:
    return replace(curve, load=replace(curve.load, rotation=turn @ curve.load.rotation))


def curve_symmetry_loss(
    solvers: Sequence[DifferentiableTree], curve: Curve, turn: Array, weight: float, replay: bool
) -> float:
    """Two copies of one network must agree on a load and on its turned image.

    The load is borrowed from any cell, since no full-field answer is needed. With `replay`, both
    are given the stresses of the first.
    """
    try:
        if replay:
            curve = replace(curve, reference=curve.follow(solvers[0])).under_stress_control
        first, second = curve.follow(solvers[0]), _turned(curve, turn).follow(solvers[1])
    except CutbackError:
        return 0.0
    value, strain, stress = misfit(first, replace(curve, reference=second))
    scale = REPLAY_WEIGHT if replay else 1.0
    for solver, factor in zip(solvers, (scale * weight, -scale * weight), strict=True):
        solver.pull_back_response(factor * strain, factor * stress)
    return scale * value


def across(curve: Curve) -> Curve:
    """The curve's load along axis 2, where aligned fibers hold it back least."""
    return replace(curve, load=replace(curve.load, rotation=in_plane_rotation(90.0)))


def stiffness_symmetry_loss(
    solver: DifferentiableTree, phases: Array, turn: Array, weight: float
) -> float:
    """Turning the phases (samples, 2, 6, 6) must turn the stiffness: all directions at once."""
    rotation = mandel_rotation(turn)
    turned = rotation @ phases @ rotation.T
    effective = [
        rotation.T @ solver.stiffness(turned) @ rotation,
        rotation @ solver.stiffness(phases) @ rotation.T,
    ]
    both = Samples(np.concatenate([phases, turned]), np.concatenate(effective))
    return energy_loss(solver, both, 2.0 * weight)
