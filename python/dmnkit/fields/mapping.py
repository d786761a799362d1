"""Maps a field to the points of solids and to the levels of shells."""

from functools import cached_property

import numpy as np

from dmnkit.errors import InputError
from dmnkit.fields.field import Field, FieldSource
from dmnkit.fields.interpolation import Interpolator
from dmnkit.ids import Ids
from dmnkit.tensors import Array

_WALL_SAMPLES = 10  # at least, through a shell in a solid field
_LAYER_SAMPLES = 50  # for each level of a shell in a layered field
# Scales between common units, each with the ratios of the two boxes' sizes that suggest it.
_SCALES = {
    1000.0: (100.0, 1e4),
    25.4: (16.0, 40.0),
    10.0: (6.0, 16.0),
    1 / 25.4: (1 / 40, 1 / 16),
    0.001: (1e-6, 0.01),
}


class Mapper:
    """Samples one placed field, and keeps count of the points that have no source nearby."""

    def __init__(self, field: Field, source: FieldSource) -> None:
        self.field, self._source = field, source
        self.point_count = self.far_count = 0
        self.largest_distance = 0.0
        self._farthest = (0.0, np.zeros(3))
        self._box = np.array([[np.inf] * 3, [-np.inf] * 3])

    def at_points(self, points: Array) -> Array:
        """Tensors (points, 6) within a solid."""
        field, thickness = self.field, self._source.thickness
        if field.heights is None:
            return self._sample(points)[0][:, 0]
        if field.normals is None or field.positions is None or thickness is None:
            remedy = "give --field-thickness" if field.normals is not None else "give it by x, y, z"
            raise InputError(
                f"{field.path}: its layers have no place in solid elements; {remedy}, or use shells"
            )
        tensors, sources = self._sample(points, slack=thickness / 2.0)
        above = np.sum((points - field.positions[sources]) * field.normals[sources], axis=1)
        weights = _layer_weights(field.heights, 2.0 * above / thickness)
        return np.asarray(np.einsum("pl,plc->pc", weights, tensors))

    def across(self, middles: Array, half_walls: Array, shares: Array) -> Array:
        """Tensors (shells, levels, 6), each the mean over that level's share of the wall.

        A level's own height would miss a core or a skin that lies between two levels.
        """
        slack = np.linalg.norm(half_walls, axis=1)
        tensors, sources = self._sample(middles, slack)
        if self.field.heights is not None:
            levels = self._level_means(tensors, shares)
            if self.field.normals is not None:
                # The shares are symmetric, so a shell that faces the other way just reverses them.
                opposed = np.sum(half_walls * self.field.normals[sources], axis=1) < 0.0
                levels[opposed] = levels[opposed, ::-1]
            return levels
        heights = _heights(shares, -(-_WALL_SAMPLES // len(shares)))
        points = self.field.flattened(
            (middles[:, None] + heights.reshape(-1, 1) * half_walls[:, None]).reshape(-1, 3)
        )
        samples = self._interpolator.at(points, self._interpolator.nearest(points)[0])
        return np.asarray(samples.reshape(len(middles), *heights.shape, 6).mean(axis=2))

    def of_rows(self, rows: Ids, shares: Array | None) -> Array:
        """The tensors (rows, levels or 1, 6) of the field's own rows. A solid has no shares."""
        tensors = self.field.tensors[rows]
        if self.field.heights is None:
            return tensors
        if shares is None:
            raise InputError(
                f"{self.field.path}: its layers have no place in solid elements; give one row for "
                "each element, or use shells"
            )
        return self._level_means(tensors, shares)

    def check(self, advice: str = "") -> list[str]:
        """Raises if points lay outside the field. Returns what looks wrong but may be meant."""
        if not self.point_count:
            return []
        path, own = self.field.path, self.field.flattened(self._positions)
        box = np.array([own.min(axis=0), own.max(axis=0)])
        sizes, field_sizes = np.diff(self._box, axis=0)[0], np.diff(box, axis=0)[0]
        ratio = np.linalg.norm(sizes) / max(float(np.linalg.norm(field_sizes)), 1e-300)
        factor = next((f for f, (low, high) in _SCALES.items() if low < ratio < high), None)
        applied = self.field.scale
        boxes = f"the field spans {_span(box)} and the elements {_span(self._box)}"
        rescale = f"if their units differ, give --field-scale {applied * (factor or 1.0):.6g}"
        if self.far_count:
            distance, point = self._farthest
            move = "place it by --field-shift and --field-rotation, or raise --max-distance"
            mostly = self.far_count > 0.5 * self.point_count
            remedy = advice + (rescale if factor and mostly else move)
            raise InputError(
                f"{path}: {self.far_count:,} of {self.point_count:,} points have no source nearby, "
                f"the worst {distance:.3g} away at ({', '.join(f'{x:.4g}' for x in point)}); "
                f"{boxes}; {remedy}"
            )
        if factor and factor < 1.0 and self._source.scale is None:
            # All of the deck may sit in one corner cell of a field in smaller units.
            if factor == min(_SCALES):
                raise InputError(f"{path}: {boxes}; {rescale}, or else --field-scale {applied:g}")
            return [f"{boxes}; {rescale}"]
        # A thin wall can be off by half its thickness and still have sources nearby.
        offsets = self._box.mean(axis=0) - box.mean(axis=0)
        alike = np.abs(sizes - field_sizes) < 0.5 * sizes
        if (alike & (np.abs(offsets) > 0.3 * np.maximum(sizes, field_sizes))).any():
            return [f"{boxes}; check whether it needs a --field-shift"]
        return []

    @property
    def _positions(self) -> Array:
        assert self.field.positions is not None
        return self.field.positions

    @cached_property
    def _interpolator(self) -> Interpolator:
        return Interpolator(self.field.flattened(self._positions), self.field.tensors)

    def _sample(self, points: Array, slack: Array | float = 0.0) -> tuple[Array, Ids]:
        flat = self.field.flattened(points)
        sources, distances, reach = self._interpolator.nearest(flat)
        far = np.flatnonzero(distances > (self._source.max_distance or reach + slack))
        if len(far) and distances[worst := far[np.argmax(distances[far])]] > self._farthest[0]:
            self._farthest = (distances[worst], points[worst])
        self.point_count += len(points)
        self.far_count += len(far)
        self.largest_distance = max(self.largest_distance, distances.max())
        self._box[0] = np.minimum(self._box[0], flat.min(axis=0))
        self._box[1] = np.maximum(self._box[1], flat.max(axis=0))
        return self._interpolator.at(flat, sources), sources

    def _level_means(self, tensors: Array, shares: Array) -> Array:
        assert self.field.heights is not None
        weights = _layer_weights(self.field.heights, _heights(shares, _LAYER_SAMPLES))
        return np.asarray(weights.mean(axis=1) @ tensors)


def _heights(shares: Array, count: int) -> Array:
    """Heights (levels, count) between -1 and 1, evenly spread over each level's share."""
    fractions = (np.arange(count) + 0.5) / count
    return 2.0 * ((np.cumsum(shares) - shares)[:, None] + np.outer(shares, fractions)) - 1.0


def _layer_weights(layers: Array, heights: Array) -> Array:
    """What each layer contributes (*heights.shape, layers), by linear interpolation."""
    return np.stack([np.interp(heights, layers, unit) for unit in np.eye(len(layers))], axis=-1)


def _span(box: Array) -> str:
    return " x ".join(f"[{low:.4g}, {high:.4g}]" for low, high in box.T)
