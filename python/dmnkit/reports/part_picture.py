"""Pictures of a part, colored element by element."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.text import Annotation
from PIL import Image, ImageDraw

from dmnkit.fields.cells import Cells
from dmnkit.ids import Ids
from dmnkit.tensors import Array

_PIXELS = 1400  # along the longer side
_MOST_EDGES = 3_000  # faces; more would be all edges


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
        shown = shown[np.argsort(faces[shown, :, 2].mean(axis=1))]
        painted = _paint(faces[shown, :, :2])
        self._inside, self._owners = painted >= 0, owners[shown][painted]
        steps = [np.diff(painted, axis=axis, prepend=-1) != 0 for axis in (0, 1)]
        self._edges = (steps[0] | steps[1]) & (len(shown) < _MOST_EDGES)

    @property
    def aspect(self) -> float:
        """Height over width."""
        return float(self._owners.shape[0] / self._owners.shape[1])

    def draw(self, axes: Axes, values: Array, scale: ScalarMappable) -> None:
        """Takes one value for each cell."""
        image = scale.to_rgba(values, bytes=True)[self._owners]
        image[self._edges, :3] //= 2
        image[~self._inside] = 255
        axes.imshow(image, origin="lower")
        axes.set_axis_off()

    def draw_arrows(self, figure: Figure) -> None:
        """For x, y and z, in the lower left corner."""
        for name, direction in zip("xyz", self._screen[:, :2], strict=True):
            arrow = Annotation(
                name,
                (40.0, 30.0),
                (40.0 + 28.0 * direction[0], 30.0 + 28.0 * direction[1]),
                xycoords="figure points",
                ha="center",
                va="center",
                arrowprops={"arrowstyle": "<-", "shrinkA": 0, "shrinkB": 0},
            )
            figure.add_artist(arrow)


def _paint(polygons: Array) -> Ids:
    """The last of the polygons (faces, 4, 2) that covers each pixel, or -1."""
    corners = polygons - polygons.min(axis=(0, 1))
    corners *= _PIXELS / corners.max()
    width, height = corners.max(axis=(0, 1)).astype(int) + 2
    image = Image.new("I", (int(width), int(height)), -1)
    canvas = ImageDraw.Draw(image)
    for index, polygon in enumerate(corners.reshape(-1, 8).tolist()):
        canvas.polygon(polygon, fill=index)
    return np.asarray(image, np.int64)


def color_scale(low: float, high: float, colors: str = "viridis") -> ScalarMappable:
    return ScalarMappable(Normalize(low, high), colors)


def draw_field(cells: Cells, tensors: Array) -> Figure:
    """The diagonal components of the elements' tensors (elements, 6), outside and in a cut."""
    views = {"outside": PartView(cells), "cut open": PartView(cells, cut=True)}
    height = float(np.clip(5.2 * views["outside"].aspect, 0.9, 3.0)) + 0.35
    figure = Figure(figsize=(13.0, 3 * height + 0.5), dpi=100)
    figure.set_layout_engine("constrained", rect=(0.08, 0.0, 0.92, 1.0))  # room for the arrows
    grid, scale = figure.subplots(3, 2), color_scale(0.0, 1.0)
    for index, row in enumerate(grid):
        for axes, (title, view) in zip(row, views.items(), strict=True):
            view.draw(axes, tensors[:, index], scale)
            axes.set_title(f"a{index + 1}{index + 1}, along {'xyz'[index]}: {title}", fontsize=10)
    figure.colorbar(scale, ax=grid, label="share of the fibers along the axis", shrink=0.8)
    views["outside"].draw_arrows(figure)
    return figure
