from collections.abc import Sequence

from dmnkit._kernel import Material
from dmnkit.tensors import Array

class DifferentiableTree:
    """A two-phase network, matrix leaves first. Each `pull_back_*` adds to one gradient."""

    def __init__(self, weights: Array, normals: Array, /) -> None: ...
    def stiffness(self, phases: Array, /) -> Array:
        """Effective stiffnesses (samples, 6, 6) for phase stiffnesses (samples, 2, 6, 6)."""
    def pull_back_stiffness(self, phases: Array, derivative: Array, /) -> None: ...
    def follow(
        self,
        phases: Sequence[Material],
        times: Array,
        targets: Array,
        stress_controlled: list[bool],
        rotation: Array,
        /,
    ) -> tuple[Array, Array]:
        """Strain and stress (rows, 6), from one implicit step a row; see `_kernel.drive`."""
    def pull_back_response(self, strain: Array, stress: Array, /) -> None: ...
    def gradient(self) -> tuple[Array, Array]:
        """With respect to weights that sum to one and to unit normals, along those constraints."""
