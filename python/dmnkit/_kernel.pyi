from dmnkit.tensors import Array

class KernelError(RuntimeError):
    """A fatal status."""

class CutbackError(KernelError):
    """The step was too hard; a smaller one may succeed."""

class Material:
    @property
    def state_size(self) -> int: ...
    @property
    def state_names(self) -> list[str]: ...
    @property
    def linear(self) -> bool: ...
    def update(
        self,
        time_step: float,
        strain_old: Array,  # (points, 6)
        strain_new: Array,  # (points, 6)
        state_old: Array,  # (points, state_size)
        features: Array | None = None,  # (points, 8)
        tangent: bool = True,
        threads: int = 1,  # at most; the results do not depend on it
    ) -> tuple[Array, Array, Array, Array]:
        """Stress (points, 6), tangent (points, 6, 6) or empty, new state, energies (points, 3)."""

class Model:
    @property
    def name(self) -> str: ...
    @property
    def hash(self) -> int: ...
    @property
    def manifest(self) -> str:
        """The JSON within an .onnx file."""
    @property
    def material(self) -> Material: ...

def parse_model(
    json_text: str, solver: str = "tree", instruction_set: str = "auto", substepping: bool = True
) -> Model: ...
def parse_surrogate(content: bytes, onnx_runtime: bytes) -> Model: ...
def parse_phase(
    json_text: str, instruction_set: str = "auto", substepping: bool = True
) -> Material: ...
def best_instruction_set() -> str: ...
def drive(
    material: Material,
    times: Array,  # (rows,), not decreasing; the first row is reached at once from virgin material
    targets: Array,  # (rows, 6), each a strain or a stress
    stress_controlled: list[bool],  # (6,)
    rotation: Array,  # (6, 6), from the load's axes to the material's
    features: Array | None = None,  # (8,)
    tolerance: float = 1e-3,  # zero takes one step a row, and halves only steps that fail
) -> tuple[Array, Array, Array]:
    """Strain and stress (rows, 6) in the load's axes, and the named state variables of each row."""
