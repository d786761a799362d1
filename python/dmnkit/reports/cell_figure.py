"""A picture of a cell: its fibers from an angle, and one section."""

import itertools

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_rgb
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter, map_coordinates

from dmnkit.microstructure import Cell
from dmnkit.tensors import Array

FIBER_COLOR = "#3f86c4"
MATRIX_COLOR = "#f3efe6"
EDGE_COLOR = "#555555"
PIXELS = 640  # along the picture's longer side
LARGEST_EDGE = 256  # in voxels; of a larger cell, a corner is shown

_AZIMUTH, _ELEVATION = np.radians([28.0, 30.0])
_RIGHT = np.array([np.cos(_AZIMUTH), np.sin(_AZIMUTH), 0.0])
_TOWARD_EYE = np.cos(_ELEVATION) * np.cross(_RIGHT, [0, 0, 1]) + [0.0, 0.0, np.sin(_ELEVATION)]
_SCREEN = np.array([_RIGHT, np.cross(_TOWARD_EYE, _RIGHT)])
_LIGHT = np.array([0.1, -0.5, 0.86])


def cell_figure(cell: Cell) -> Figure:
    """The fibers in the cell's own axes, beside the section through the middle of axis 3."""
    fraction = cell.fiber_fraction[:LARGEST_EDGE, :LARGEST_EDGE, :LARGEST_EDGE]
    figure = Figure(figsize=(10.0, 4.2), layout="constrained")
    view, section = figure.subplots(1, 2, width_ratios=(3, 2))
    _draw_fibers(view, fraction)
    section.imshow(
        fraction[:, :, fraction.shape[2] // 2].T,
        origin="lower",
        cmap=LinearSegmentedColormap.from_list("phases", [MATRIX_COLOR, FIBER_COLOR]),
        vmin=0.0,
        vmax=1.0,
    )
    section.set(xlabel="Axis 1, voxels", ylabel="Axis 2, voxels")
    section.set_title("Middle section", fontsize="medium")
    size = " x ".join(map(str, cell.shape))
    part = " (one corner is shown)" * (fraction.shape != cell.shape)
    figure.suptitle(
        f"{size} voxels{part}, {100.0 * cell.volume_fraction:.1f} vol%: {cell.description}",
        fontsize="medium",
    )
    return figure


def _draw_fibers(axes: Axes, fraction: NDArray[np.float32]) -> None:
    size = np.array(fraction.shape, dtype=float)
    corners = np.array(list(itertools.product((0, 1), repeat=3)))
    projected = corners * size @ _SCREEN.T
    low, high = projected.min(axis=0), projected.max(axis=0)
    counts = np.ceil(PIXELS * (high - low) / (high - low).max()).astype(int)
    pixels = np.stack(np.meshgrid(*map(np.linspace, low, high, counts)), axis=-1)
    colors = _render(fraction, pixels.reshape(-1, 2) @ _SCREEN)
    extent = (low[0], high[0], low[1], high[1])
    axes.imshow(colors.reshape(*pixels.shape[:2], 4), origin="lower", extent=extent, zorder=1)

    farthest = np.argmin(corners @ _TOWARD_EYE)
    for first, second in itertools.combinations(range(8), 2):
        if np.abs(corners[first] - corners[second]).sum() == 1:
            layer = 0 if farthest in (first, second) else 2
            axes.plot(*projected[[first, second]].T, color=EDGE_COLOR, lw=0.7, zorder=layer)
    for axis, middle in enumerate([(0.5, 0, 0), (1, 0.5, 0), (0, 0, 0.5)]):
        x, y = _SCREEN @ (size * middle)
        offset = [(-6, -14), (6, -12), (-12, -4)][axis]
        axes.annotate(str(axis + 1), (x, y), offset, textcoords="offset points")
    axes.set_axis_off()


def _render(fraction: NDArray[np.float32], origins: Array) -> Array:
    """The colors (n, 4) that parallel rays through `origins` (n, 3) see."""
    size = np.array(fraction.shape, dtype=float)
    crossings = np.stack([-origins, size - origins]) / _TOWARD_EYE
    entry = crossings.max(axis=0).min(axis=1)
    thickness = entry - crossings.min(axis=0).max(axis=1)
    entries = origins + entry[:, None] * _TOWARD_EYE

    def sample(field: NDArray[np.float32], points: Array) -> NDArray[np.float32]:
        return np.asarray(map_coordinates(field, points.T - 0.5, order=1, mode="nearest"))

    # March all rays together to where the interpolated fraction first passes the surface's level.
    smooth = gaussian_filter(fraction, 0.6, mode="nearest")
    level, step = 0.45, 0.8
    depths = np.full(len(origins), np.nan)
    rays = np.flatnonzero(thickness > 0.0)
    before = np.zeros(rays.size, dtype=np.float32)
    for depth in np.arange(0.0, thickness.max(), step):
        values = sample(smooth, entries[rays] - depth * _TOWARD_EYE)
        hit = values > level
        overshoot = (values[hit] - level) / (values[hit] - before[hit])
        depths[rays[hit]] = np.maximum(depth - step * overshoot, 0.0)
        going = ~hit & (thickness[rays] > depth + step)
        rays, before = rays[going], values[going]

    seen = np.flatnonzero(np.isfinite(depths))
    points = entries[seen] - depths[seen, None] * _TOWARD_EYE
    normals = np.stack(
        [sample(smooth, points - shift) - sample(smooth, points + shift) for shift in np.eye(3)]
    )
    normals /= np.maximum(np.linalg.norm(normals, axis=0), 1e-9)
    light = 0.35 + 0.85 * np.maximum(_LIGHT @ normals, 0.0)
    shaded = np.outer(light * (0.5 + 0.5 * np.exp(-depths[seen] / 20.0)), to_rgb(FIBER_COLOR))
    shaded[depths[seen] == 0.0] = 0.4 + 0.6 * np.array(to_rgb(FIBER_COLOR))  # cut by the box
    colors = np.zeros((len(origins), 4))
    colors[seen, :3], colors[seen, 3] = shaded, 1.0
    return colors
