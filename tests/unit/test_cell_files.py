import numpy as np
import pytest

from dmnkit.errors import InputError
from dmnkit.microstructure import Cell, read_cell
from dmnkit.reports.cell_figure import cell_figure

IDS = np.random.default_rng(0).integers(2, size=(5, 4, 3))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "cell.npy"


@pytest.mark.parametrize("dtype", ["?", "u1", "i8", ">i2", "f2", "f8"])
@pytest.mark.parametrize("order", "CF")
def test_any_type_and_order_gives_the_same_cell(path, dtype, order):
    np.save(path, IDS.astype(dtype, order=order))
    cell = read_cell(path)
    np.testing.assert_array_equal(cell.fiber_fraction, IDS)
    assert cell.volume_fraction == IDS.mean()
    assert cell.digest() == Cell(IDS.astype(np.float32)).digest()


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (IDS[0], "three-dimensional"),
        (IDS[:0], "three-dimensional"),
        (IDS.astype(str), "whole numbers"),
        (IDS.astype(object), "numpy.save"),
        (np.array([[[0, 1, 255]]]), r"voxel \[0, 0, 2\] holds 255"),
        (np.array([[[0.5]]]), "holds 0.5"),
        (np.array([[[np.nan]]]), "holds nan"),
    ],
)
def test_other_arrays_are_refused(path, array, message):
    np.save(path, array)
    with pytest.raises(InputError, match=f"cell.npy: .*{message}"):
        read_cell(path)


@pytest.mark.parametrize("kept", [0, 5, 40, -1])
def test_a_truncated_file_is_refused(path, kept):
    np.save(path, IDS)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match="not a complete"):
        read_cell(path)


def test_a_missing_file_is_refused(path):
    with pytest.raises(InputError, match="check the path"):
        read_cell(path)


def test_a_cell_too_large_for_memory_is_refused_unread(path):
    np.lib.format.open_memmap(path, "w+", np.uint8, (4096, 4096, 4096))  # a sparse file
    try:
        with pytest.raises(InputError, match="4096 x 4096 x 4096 voxels is too large"):
            read_cell(path)
    finally:
        path.unlink()


def test_the_digest_sees_shape_normals_and_frame():
    fraction = IDS.astype(np.float32)
    cells = [
        Cell(fraction),
        Cell(fraction.reshape(3, 4, 5)),
        Cell(1.0 - fraction),
        Cell(fraction, np.ones((5, 4, 3, 3), np.float32)),
        Cell(fraction, frame=np.diag([1.0, -1.0, -1.0])),
    ]
    assert len({cell.digest() for cell in cells}) == len(cells)


@pytest.mark.parametrize(("fraction", "covered"), [(0.0, 0.0), (1.0, 0.75)])
def test_the_picture_shows_fibers_and_no_matrix(fraction, covered):
    figure = cell_figure(Cell(np.full((1, 1, 1), fraction, np.float32)))
    opacity = figure.axes[0].images[0].get_array()[..., 3]
    # A cube's outline is a hexagon, which fills about three quarters of its bounding box.
    assert opacity.mean() == pytest.approx(covered, abs=0.08)
