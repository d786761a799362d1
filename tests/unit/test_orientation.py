import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from dmnkit.errors import InputError
from dmnkit.orientation import point_features, principal_frame, validate_orientation
from dmnkit.tensors import components_to_matrix, matrix_to_components


def test_a_valid_tensor_keeps_its_digits():
    assert validate_orientation([0.77, 0.21, 0.02]).tolist() == [0.77, 0.21, 0.02, 0, 0, 0]


def test_rounding_is_repaired():
    repaired = validate_orientation([[0.33, 0.33, 0.33, 0, 0, 0], [0.5, 0.5, 0, 0.5009, 0, 0]])
    np.testing.assert_allclose(repaired[0], [1 / 3, 1 / 3, 1 / 3, 0, 0, 0], atol=1e-14)
    np.testing.assert_allclose(repaired[1], [0.5, 0.5, 0, 0.5, 0, 0], atol=1e-14)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([0.7, 0.2, 0.08], "trace 0.98"),
        ([0.5, 0.5, 0, 0.502, 0, 0], "negative eigenvalue -0.002"),
        ([np.nan, 0.5, 0.5], "not finite"),
        ([0.5, 0.5], "3 or 6 values"),
        ([[1, 0, 0], [1, 1, 0]], "tensor 2: .*trace 2"),
    ],
)
def test_invalid_tensors_are_refused(values, message):
    with pytest.raises(InputError, match=message):
        validate_orientation(values)


@pytest.mark.parametrize("diagonal", [[0.6, 0.3, 0.1], [0.5, 0.5, 0], [1, 0, 0], [1 / 3] * 3])
def test_a_descending_diagonal_keeps_its_axes(diagonal):
    eigenvalues, rotation = principal_frame([*diagonal, 0, 0, 0])
    assert eigenvalues.tolist() == diagonal
    assert rotation.tolist() == np.eye(3).tolist()


@given(
    weights=st.tuples(*[st.integers(0, 4)] * 3).filter(any),
    turn=st.tuples(*[st.sampled_from([0.0, 0.4, -1.1, 2.0])] * 3),
)
def test_the_principal_frame_rebuilds_the_tensor(weights, turn):
    axes = Rotation.from_rotvec(turn).as_matrix()
    tensor = matrix_to_components(axes * weights @ axes.T / sum(weights))
    eigenvalues, rotation = principal_frame(tensor)
    np.testing.assert_allclose(eigenvalues, np.sort(weights)[::-1] / sum(weights), atol=1e-14)
    rebuilt = rotation * eigenvalues @ rotation.T
    np.testing.assert_allclose(rebuilt, components_to_matrix(tensor), atol=1e-14)
    assert np.linalg.det(rotation) == pytest.approx(1.0)


@pytest.mark.parametrize("fraction", [0.0, 18.0, np.nan])
def test_a_point_needs_a_real_volume_fraction(fraction):
    with pytest.raises(InputError, match="volume fraction"):
        point_features(volume_fraction=fraction)
