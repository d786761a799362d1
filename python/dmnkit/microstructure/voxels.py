"""Composite voxels of a packing."""

import numpy as np

from dmnkit.microstructure.cell import Cell
from dmnkit.microstructure.grid import fiber_volume
from dmnkit.microstructure.packing import Packing
from dmnkit.tensors import Array

# A voxel with less of one phase is made pure: a laminate costs the solver far more.
SMALLEST_SHARE = 0.002


def voxelize(packing: Packing, shape: tuple[int, ...], frame: Array) -> Cell:
    """The cell with these voxel counts, which must be proportional to the packing's box."""
    fibers = packing.fibers
    diameters = np.array(shape) / fibers.box
    if not np.allclose(diameters, diameters[0]):
        raise ValueError(f"the shape {shape} does not divide the box {fibers.box} into cubes")
    fraction, area_normals = fibers.voxelize(shape)
    fraction[fraction < SMALLEST_SHARE] = 0.0
    fraction[fraction > 1.0 - SMALLEST_SHARE] = 1.0
    mixed = np.flatnonzero((fraction > 0.0) & (fraction < 1.0))

    # The interface voxels make up the little volume that rounding and quadrature have lost.
    count = fibers.centers.shape[1]
    missing = count * fiber_volume(fibers.length) * diameters[0] ** 3 - fraction.sum(dtype=float)
    room = fraction[mixed] * (1.0 - fraction[mixed])
    fraction[mixed] += missing * room / room.sum(dtype=float)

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
