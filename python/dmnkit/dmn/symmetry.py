"""Losses that make a network agree with itself where eigenvalues coincide."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from dmnkit._kernel import CutbackError
from dmnkit._training import DifferentiableTree
from dmnkit.dmn.data import Curve, Samples
from dmnkit.dmn.family import ALIGNED, ISOTROPIC, PLANAR, Ranges
from dmnkit.dmn.loads import random_rotation
from dmnkit.dmn.losses import energy_loss, misfit
from dmnkit.tensors import Array, mandel_rotation

# Under stress control a deviation is several times larger, most of all where the material flows.
REPLAY_WEIGHT = 0.3


def symmetric_point(ranges: Ranges, rng: np.random.Generator) -> tuple[Array, Array]:
    """A point where eigenvalues coincide, and a random rotation that must change nothing there."""
    point = ranges.place(rng.random((1, 4)))[0]
    corner, axis = ((ALIGNED, 0), (PLANAR, 2))[rng.integers(2)]
    share = np.clip(rng.uniform(-0.15, 1.3), 0.0, 1.0)
    point[:3] = ISOTROPIC + share * (corner - ISOTROPIC)
    if share == 0.0:
        return point, random_rotation(rng)
    return point, Rotation.from_rotvec(rng.uniform(0.0, np.pi) * np.eye(3)[axis]).as_matrix()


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
        turned = replace(curve, load=replace(curve.load, rotation=turn @ curve.load.rotation))
        first, second = curve.follow(solvers[0]), turned.follow(solvers[1])
    except CutbackError:
        return 0.0
    value, strain, stress = misfit(first, replace(curve, reference=second))
    scale = REPLAY_WEIGHT if replay else 1.0
    for solver, factor in zip(solvers, (scale * weight, -scale * weight), strict=True):
        solver.pull_back_response(factor * strain, factor * stress)
    return scale * value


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
