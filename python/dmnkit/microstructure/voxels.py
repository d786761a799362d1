"""Composite voxels of a packing."""

import numpy as np
from scipy.optimize import brentq

from dmnkit.microstructure.cell import Cell
from dmnkit.microstructure.grid import fiber_volume
from dmnkit.microstructure.packing import Packing
from dmnkit.tensors import Array

# A laminate makes a whole voxel as stiff as its sliver of fiber in the interface's plane, so exact
# fractions act as thicker fibers. Rounding off this share halves the bias in creep (docs/cells.md).
SMALLEST_SHARE = 0.2


def voxelize(
    packing: Packing, shape: tuple[int, ...], frame: Array, smallest_share: float = SMALLEST_SHARE
) -> Cell:
    """The cell with these voxel counts, which must be proportional to the packing's box.

    Voxels with less fiber than `smallest_share` become matrix, and the fractions above it are
    stretched to keep the fibers' volume. Zero gives the geometric fractions.
    """
    fibers = packing.fibers
    diameters = np.array(shape) / fibers.box
    if not np.allclose(diameters, diameters[0]):
        raise ValueError(f"the shape {shape} does not divide the box {fibers.box} into cubes")
    fraction, area_normals = fibers.voxelize(shape)
    count = fibers.centers.shape[1]
    volume = count * fiber_volume(fibers.length) * diameters[0] ** 3

    fraction[fraction <= smallest_share] = 0.0
    fraction[fraction > 1.0] = 1.0
    cut = np.flatnonzero((fraction > 0.0) & (fraction < 1.0))
    volume -= np.count_nonzero(fraction == 1.0)
    excess = fraction[cut].astype(float) - smallest_share
    slope = brentq(lambda slope: np.minimum(slope * excess, 1.0).sum() - volume, 0.0, 1e6)
    fraction[cut] = np.minimum(slope * excess, 1.0)

    mixed = cut[fraction[cut] < 1.0]
    vectors = area_normals.T[mixed]
    # The surface's normals cancel in a voxel that is centered on a thin fiber's axis.
    vectors[np.linalg.norm(vectors, axis=1) < 1e-12] = (0.0, 0.0, 1.0)
    normals = np.zeros((fraction.size, 3), dtype=np.float32)
    normals[mixed] = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    bundles = f" in bundles of {packing.bundle_size}" * (packing.bundle_size > 1)
    description = (
        f"{count} fibers{bundles}, at least {packing.gap:.2f} diameters apart, "
        f"{diameters[0]:.2f} voxels a diameter"
    )
    return Cell(fraction.reshape(shape), normals.reshape(*shape, 3), frame, description)
