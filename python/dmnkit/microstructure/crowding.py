"""How hard a set of fibers is to pack, and the gap that it leaves room for."""

import math

import numpy as np

from dmnkit.tensors import Array

PREFERRED_GAP = 0.3


def crowding(volume_fraction: float, aspect_ratio: float, eigenvalues: Array, gap: float) -> float:
    """The density relative to the one at which fibers without local order jam.

    Long rods jam once about 11 others cross each one's excluded volume, and short or aligned ones
    once they fill about 0.68 of space. Rods in between are near the ellipse through both limits.
    """
    distance = 1.0 + gap
    mean_sine = 0.96 * math.sqrt(max(0.0, 1.0 - float(eigenvalues @ eigenvalues)))
    crossings = 8.0 / math.pi * volume_fraction * aspect_ratio * distance * mean_sine
    return math.hypot(crossings / 11.0, filled_share(volume_fraction, aspect_ratio, gap) / 0.68)


def filled_share(volume_fraction: float, aspect_ratio: float, gap: float) -> float:
    """The share of space within half the least distance of some fiber's axis."""
    distance = 1.0 + gap
    return volume_fraction * distance * distance * (1.0 + 2.0 * distance / (3.0 * aspect_ratio))


def default_gap(volume_fraction: float, aspect_ratio: float, eigenvalues: Array) -> float:
    """0.3 diameters where fibers pack freely, falling smoothly to zero as they would jam."""
    crowded = crowding(volume_fraction, aspect_ratio, eigenvalues, PREFERRED_GAP)
    excess = float(np.clip((crowded - 0.96) / 0.5, 0.0, 1.0))
    return PREFERRED_GAP * (1.0 - excess**2 * (3.0 - 2.0 * excess))
