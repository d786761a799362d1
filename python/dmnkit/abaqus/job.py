"""The files that make a job folder run on its own."""

import shlex
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from dmnkit.abaqus.selftest import expected_response, selftest_values
from dmnkit.abaqus.user_material import CALCULIX_LIBRARY, Solver, UserMaterial
from dmnkit.errors import InputError
from dmnkit.loading import write_response
from dmnkit.model_file import SurrogateFile, write_model
from dmnkit.onnx_runtime import LIBRARY_NAME, runtime_library

SHIM = "dmnkit_umat.f"


def native_directory() -> Path:
    """Where the package keeps the shim, the libraries and the C header."""
    from dmnkit import _kernel

    return Path(_kernel.__file__).with_name("umat")


def run_command(solver: Solver, job_name: str) -> str:
    """The shell line that runs the deck `job_name`.inp from within its job folder."""
    if solver == "calculix":
        return f"LD_LIBRARY_PATH=.:$LD_LIBRARY_PATH ccx -i {shlex.quote(job_name)}"
    return f"abaqus job={shlex.quote(job_name)} user={SHIM} interactive"


def write_job_files(folder: Path, materials: Sequence[UserMaterial]) -> None:
    """Everything but the user's deck. The self-test takes the first material, without its field."""
    names = [material.name for material in materials]
    if len(set(names)) < len(names):
        raise InputError(f"the materials {', '.join(names)} need different names; rename one")
    solver = materials[0].solver
    for material in materials:
        write_model(material.model, folder / (material.name + material.model.suffix))
        if isinstance(material.model, SurrogateFile):
            shutil.copy(runtime_library(), folder / LIBRARY_NAME)
        if material.field is not None:
            material.field.write(folder / f"{material.name}.dmnfield")
    libraries = ["dmnkit", CALCULIX_LIBRARY] if solver == "calculix" else ["dmnkit"]
    for name in (SHIM, *(f"lib{library}.so" for library in libraries)):
        shutil.copy(native_directory() / name, folder)

    tested = replace(materials[0], field=None)
    response = expected_response(tested)
    write_response(response, folder / "selftest_expected.csv")
    # These are not HTML, and every name in them has been through safe_name.
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    for name, values in (
        ("material.inp", {"materials": materials}),
        ("selftest.inp", selftest_values(tested, response)),
        ("abaqus_v6.env", {}),
        ("README.txt", {"materials": materials, "command": run_command(solver, "selftest")}),
    ):
        (folder / name).write_text(templates.get_template(f"{name}.jinja").render(values))
