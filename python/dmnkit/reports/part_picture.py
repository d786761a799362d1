"""Pictures of a part, colored element by element."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from dmnkit.fields.cells import Cells
from dmnkit.tensors import Array

_MOST_POLYGONS = 30_000  # more are smaller than a few pixels, and are drawn as dots
_MOST_DOTS = 60_000
_MOST_EDGES = 4_000


class PartView:
    """The visible faces of a part, seen at a slant with its longest side across the page."""

    def __init__(self, cells: Cells, cut: bool = False) -> None:
        centers = cells.centers()
        longest, middle, shortest = np.argsort(-np.ptp(centers, axis=0), kind="stable")
        across, away = np.eye(3)[[longest, middle]]
        if np.cross(across, away)[shortest] < 0.0:
            away = -away
        right = across * np.cos(0.25) - away * np.sin(0.25)
        up = np.cross(np.eye(3)[shortest], right) * np.sin(0.6) + np.eye(3)[shortest] * np.cos(0.6)
        self._screen = np.stack([right, up, np.cross(right, up)], axis=1)
        depths = centers @ away
        kept = depths >= (depths.min() + depths.max()) / 2.0 - 1e-9 * np.ptp(depths)
        faces, owners = cells.outer_faces(kept | (not cut))
        faces = faces @ self._screen
        normals = np.cross(faces[:, 2] - faces[:, 0], faces[:, 3] - faces[:, 1])
        shown = np.arange(len(faces))
        if not any(shape in ("triangle", "quad") for shape, _ in cells.blocks):
            shown = shown[normals[:, 2] > 0.0]
        if len(shown) > _MOST_DOTS:
            shown = np.random.default_rng(0).choice(shown, _MOST_DOTS, replace=False)
        shown = shown[np.argsort(faces[shown, :, 2].mean(axis=1))]
        self._polygons, self._owners = faces[shown, :, :2], owners[shown]

    @property
    def aspect(self) -> float:
        """Height over width."""
        width, height = np.ptp(self._polygons.reshape(-1, 2), axis=0)
        return float(height / width)

    def draw(self, axes: Axes, values: Array, scale: ScalarMappable) -> None:
        colors = scale.to_rgba(values[self._owners])
        if len(colors) > _MOST_POLYGONS:
            x, y = self._polygons.mean(axis=1).T
            axes.scatter(x, y, s=4.0, c=colors, linewidths=0.0)
        else:
            edges = colors * [0.7, 0.7, 0.7, 1.0] if len(colors) < _MOST_EDGES else colors
            faces = list(self._polygons)
            axes.add_collection(PolyCollection(faces, fc=colors, ec=edges, linewidths=0.25))
        axes.autoscale_view()
        axes.margins(0.02)
        axes.set_aspect("equal")
        axes.set_axis_off()

    def draw_axes(self, figure: Figure) -> None:
        """Arrows for x, y and z in the lower left corner."""
        for name, direction in zip("xyz", self._screen[:, :2], strict=True):
            figure.gca().annotate(
                name,
                (32, 22),
                np.array([32, 22]) + 24 * direction,
                xycoords="figure points",
                ha="center",
                va="center",
                arrowprops={"arrowstyle": "<-", "shrinkA": 0, "shrinkB": 0},
            )


def color_scale(low: float, high: float, colors: str = "viridis") -> ScalarMappable:
    return ScalarMappable(Normalize(low, high), colors)


def draw_field(cells: Cells, tensors: Array) -> Figure:
    """The diagonal components of the elements' tensors (elements, 6), outside and in a cut."""
    views = {"outside": PartView(cells), "cut open": PartView(cells, cut=True)}
    height = float(np.clip(5.2 * views["outside"].aspect, 0.9, 3.0)) + 0.35
    figure = Figure(figsize=(12.0, 3 * height + 0.5), dpi=110, layout="constrained")
    grid, scale = figure.subplots(3, 2), color_scale(0.0, 1.0)
    for index, row in enumerate(grid):
        for axes, (title, view) in zip(row, views.items(), strict=True):
            view.draw(axes, tensors[:, index], scale)
            axes.set_title(f"a{index + 1}{index + 1}, along {'xyz'[index]}: {title}", fontsize=10)
    figure.colorbar(scale, ax=grid, label="share of the fibers along the axis", shrink=0.8)
    views["outside"].draw_axes(figure)
    return figure
