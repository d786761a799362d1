"""The full-field answer for a material file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from dmnkit.devices import check_device
from dmnkit.errors import ConvergenceError, InputError
from dmnkit.fft import effective_stiffness, solve_load, umat_material
from dmnkit.files import PathLike, atomic_path, check_output
from dmnkit.loading import Load, Response, read_load, write_response
from dmnkit.materials import MaterialSpec, instantaneous_stiffness, phase_material, read_material
from dmnkit.microstructure import cell_of
from dmnkit.tensors import Array, engineering_stiffness, in_plane_rotation

if TYPE_CHECKING:
    from dmnkit._kernel import Material


@dataclass(frozen=True)
class Umat:
    """A shared library that exports an Abaqus UMAT, with its CMNAME, PROPS and NSTATV."""

    library: PathLike
    name: str
    properties: Sequence[float]
    state_count: int


def homogenize(
    material: MaterialSpec | PathLike,
    output: PathLike | None = None,
    *,
    load: Load | PathLike | None = None,
    cell: PathLike | None = None,
    seed: int = 0,
    angle: float = 0.0,
    matrix_umat: Umat | None = None,
    fiber_umat: Umat | None = None,
    device: str = "cpu",
    on_row: Callable[[int, int], object] | None = None,
) -> Response | Array:
    """The cell's response to `load` or, without one, its stiffness (6, 6) in Mandel notation.

    `output` receives the response as `simulate` writes it, or the stiffness for engineering shear
    strains. `cell` replaces the material's [microstructure] table, and a UMAT replaces a phase.
    The load's axis 1 lies `angle` degrees from the material's axis 1 toward its axis 2. `device`
    is where a stiffness is solved. `on_row` is told how many rows are done, and how many there are.
    """
    material_path = None if isinstance(material, MaterialSpec) else material
    load_path = None if isinstance(load, Load) else load
    umats = (matrix_umat, fiber_umat)
    if output is not None:
        libraries = (umat.library for umat in umats if umat is not None)
        check_output(output, material_path, load_path, cell, *libraries)
    if not np.isfinite(angle) or (angle != 0.0 and load is None):
        raise InputError(f"the angle is {angle:g}; give a finite one in degrees, and a load")
    if device != "cpu" and load is not None:
        raise InputError(f"a load cannot be solved on the device {device!r}; leave --device out")
    check_device(device)
    spec = material if isinstance(material, MaterialSpec) else read_material(material)
    load = load if load is None or isinstance(load, Load) else read_load(load)
    phases = [
        phase_material(law.parameters())
        if umat is None
        else umat_material(umat.library, umat.name, umat.properties, umat.state_count)
        for law, umat in zip((spec.matrix, spec.fiber), umats, strict=True)
    ]
    voxels = cell_of(spec, seed, None if cell is None else Path(cell))

    if load is None:
        stiffness = effective_stiffness(voxels, [_stiffness(law) for law in phases], device=device)
        if output is not None:
            with atomic_path(output) as temporary:
                np.savetxt(temporary, engineering_stiffness(stiffness) + 0.0, "%.9g", ",")
        return stiffness
    load = replace(load, rotation=load.rotation @ in_plane_rotation(angle))
    try:
        response = solve_load(voxels, phases, load, on_row=on_row)
    except ConvergenceError as error:
        raise ConvergenceError(f"{load_path or 'the load'}: {error}") from None
    if output is not None:
        write_response(response, output)
    return response


def _stiffness(phase: "Material") -> Array:
    from dmnkit._kernel import KernelError

    try:
        return instantaneous_stiffness(phase)
    except KernelError as error:
        raise InputError(
            f"a phase gives no stiffness at rest: {error}; check its name, PROPS and state count"
        ) from None
