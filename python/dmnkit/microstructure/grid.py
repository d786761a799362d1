"""The voxel counts of a generated cell."""

import itertools
import math

import numpy as np

from dmnkit.tensors import Array

# Added to the fibers' extent along each axis, in diameters, so that no box is only a few thick.
THICKNESS = 5.0


def fiber_volume(aspect_ratio: float) -> float:
    """The volume of a fiber of unit diameter."""
    return math.pi / 4.0 * aspect_ratio


def ideal_box(volume: float, aspect_ratio: float, eigenvalues: Array) -> Array:
    """The edges (3,), in diameters, of the best box of this volume.

    Edges in proportion to the fibers' mean extent make each cross section cut equally many fibers,
    so that none is a weak plane. Where most fibers run along axis 1, that edge is kept well above
    their length: otherwise they would join their own images to endless ones.
    """
    extents = aspect_ratio * np.sqrt(eigenvalues) + THICKNESS
    edges: Array = extents * np.cbrt(volume / extents.prod())
    alignment = min(1.0, (eigenvalues[0] - 1.0 / 3.0) / 0.4)
    # Parallel fibers cannot dodge: unless two fit in a row, all must fit in one cross section.
    lengths = 2.25 if eigenvalues[1] == 0.0 else 1.4
    stretch = max(1.0, lengths * (aspect_ratio + 1.0) * alignment / edges[0])
    edges *= np.array([stretch, stretch**-0.5, stretch**-0.5])
    return edges


def fast_shape(ideal: Array) -> tuple[int, ...]:
    """Voxel counts near `ideal` (3,), above all in their product, on which FFTs are fast."""

    def misfit(shape: tuple[int, ...]) -> float:
        errors = np.log(np.array(shape, dtype=float) / ideal)
        return float(errors @ errors + 2.0 * errors.sum() ** 2)

    return min(itertools.product(*map(_fast_sizes_around, ideal)), key=misfit)


def _fast_sizes_around(size: float) -> set[int]:
    """The neighbors of `size` among the multiples of 8 with no prime factor above 5."""
    sizes = [8 * 2**a * 3**b * 5**c for a in range(20) for b in range(6) for c in range(4)]
    return {
        max((fast for fast in sizes if fast <= size), default=8),
        min((fast for fast in sizes if fast >= size), default=max(sizes)),
    }
