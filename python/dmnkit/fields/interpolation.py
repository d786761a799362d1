"""Interpolates tensors between scattered sources, without smearing thin layers.

A point takes the tensor of its nearest source, plus the local gradient times its offset. That is
exact at the sources and for linear fields. Averages of the nearest sources would mix skin and
core, since the cells of a molding mesh are much flatter than they are wide. The step from the
nearest source is cut back to what a neighbor supports, so that no new extreme appears.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree

from dmnkit.ids import Ids
from dmnkit.tensors import MANDEL, Array

_NEIGHBORS = 16
_NEIGHBORS_BEYOND_A_COLUMN = 128
_HIDDEN_WEIGHT = 1e-4
_RIDGE = 1e-6  # keeps the gradient at zero in directions without neighbors
_CHUNK = 20_000


class Interpolator:
    def __init__(self, positions: Array, tensors: Array) -> None:
        """Takes positions (sources, 3) and plain components (sources, layers, 6)."""
        self._positions, self._tensors = positions, tensors
        self._tree = cKDTree(positions, balanced_tree=False)
        # Filled for a source when a point first needs it.
        count = len(positions)
        self._reach = np.full(count, np.nan)
        self._neighbors = np.empty((count, min(_NEIGHBORS + 1, count)), np.int32)
        self._gradients = np.empty((count, 3, tensors[0].size), np.float32)

    def nearest(self, points: Array) -> tuple[Ids, Array, Array]:
        """Each point's nearest source, its distance, and how far that source's neighbors reach."""
        distances, sources = self._tree.query(points, workers=-1)
        rows = np.asarray(sources, np.int64)
        fresh = np.unique(rows[np.isnan(self._reach[rows])])
        for start in range(0, len(fresh), _CHUNK):
            self._prepare(fresh[start : start + _CHUNK])
        return rows, np.asarray(distances), self._reach[rows]

    def at(self, points: Array, sources: Ids) -> Array:
        """Tensors (points, layers, 6), given the sources that `nearest` found."""
        chunks = (slice(start, start + _CHUNK) for start in range(0, len(points), _CHUNK))
        return np.concatenate([self._reconstruct(points[c], sources[c]) for c in chunks])

    def _reconstruct(self, points: Array, sources: Ids) -> Array:
        base = self._tensors[sources]
        offsets = points - self._positions[sources]
        steps = np.einsum("pi,pic->pc", offsets, self._gradients[sources]).reshape(base.shape)
        steps[..., :3] -= steps[..., :3].mean(axis=-1, keepdims=True)  # rounding in the trace
        direction = steps * MANDEL**2
        around = np.einsum("pnlc,plc->pnl", self._tensors[self._neighbors[sources]], direction)
        supported = around.max(axis=1) - np.einsum("plc,plc->pl", base, direction)
        lengths = np.einsum("plc,plc->pl", steps, direction)
        tensors = base + np.clip(supported / (lengths + 1e-300), 0.0, 1.0)[..., None] * steps
        return np.where(_positive(tensors)[..., None], tensors, base)

    def _prepare(self, sources: Ids) -> None:
        neighbors, offsets = self._around(sources, self._neighbors.shape[1])
        squares = np.einsum("sni,sni->sn", offsets, offsets)
        reach = np.sqrt(squares.max(axis=1))
        weights = _weights(offsets, squares, reach)
        weighted = (offsets * weights[..., None]).swapaxes(1, 2)
        ridge = _RIDGE * np.where(reach > 0.0, reach, 1.0)[:, None, None] ** 2 * np.eye(3)
        changes = self._tensors[neighbors] - self._tensors[sources, None]
        self._gradients[sources] = np.linalg.inv(weighted @ offsets + ridge) @ (
            weighted @ changes.reshape(*neighbors.shape, -1)
        )
        # Where many thin layers hide the next column of sources, look further for the spacing.
        along = np.einsum("sni,si->sn", offsets, offsets[:, -1])
        column = (along**2 >= 0.9 * squares * squares[:, -1:]).all(axis=1)
        if column.any():
            count = min(_NEIGHBORS_BEYOND_A_COLUMN, len(self._positions))
            reach[column] = np.linalg.norm(self._around(sources[column], count)[1][:, -1], axis=1)
        self._neighbors[sources], self._reach[sources] = neighbors, reach

    def _around(self, sources: Ids, count: int) -> tuple[Ids, Array]:
        """The nearest sources (sources, count), each source itself first, and their offsets."""
        centers = self._positions[sources]
        found = self._tree.query(centers, count, workers=-1)[1]
        neighbors = np.asarray(found, np.int64).reshape(len(sources), count)
        return neighbors, self._positions[neighbors] - centers[:, None]


def _weights(offsets: Array, squares: Array, reach: Array) -> Array:
    """For least squares, such that the closest neighbor in each direction decides the gradient.

    A neighbor behind a closer one hardly counts. It lies in another layer, and would turn a jump
    between layers into a slope along them.
    """
    relative = squares / np.where(reach > 0.0, reach, 1.0)[:, None] ** 2
    apart = relative > 1e-12
    single = offsets.astype(np.float32)
    limits = np.where(apart, 0.7 * squares, np.inf).astype(np.float32)
    closer = np.tri(offsets.shape[1], k=-1, dtype=bool)
    hidden = ((single @ single.swapaxes(1, 2) > limits[:, None]) & closer).any(axis=2)
    return np.asarray(
        apart * np.where(hidden, _HIDDEN_WEIGHT, 1.0) / np.maximum(relative, 1e-12) ** 2
    )


def _positive(tensors: Array) -> NDArray[np.bool_]:
    """Whether tensors of unit trace have no negative eigenvalue, by their other two invariants."""
    a11, a22, a33, a12, a13, a23 = np.moveaxis(tensors, -1, 0)
    second = a11 * a22 + a11 * a33 + a22 * a33 - a12**2 - a13**2 - a23**2
    third = a11 * a22 * a33 + 2 * a12 * a13 * a23 - a11 * a23**2 - a22 * a13**2 - a33 * a12**2
    return np.asarray((second >= -1e-12) & (third >= -1e-12))
