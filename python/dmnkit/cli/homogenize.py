"""`dmnkit homogenize`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dmnkit.cli.options import Angle, parse_numbers

if TYPE_CHECKING:
    from dmnkit.workflows.homogenize import Umat

UmatOption = Annotated[
    tuple[Path, str, str, int] | None,
    typer.Option(
        metavar="LIBRARY NAME PROPS NSTATV",
        help="Take this phase from a shared library that exports an Abaqus UMAT. "
        "PROPS are separated by commas.",
    ),
]


def _umat(option: tuple[Path, str, str, int] | None) -> "Umat | None":
    from dmnkit.workflows.homogenize import Umat

    if option is None:
        return None
    library, name, text, state_count = option
    properties = parse_numbers(f"{library}, PROPS", text.strip() or None, "2400,0.4") or []
    return Umat(library, name, properties, state_count)


def homogenize(
    material: Annotated[Path, typer.Argument(metavar="MATERIAL.toml", help="A material file.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The CSV file to write.")],
    cell: Annotated[
        Path | None,
        typer.Option(metavar="CELL.npy", help="Phase ids, in place of [microstructure]."),
    ] = None,
    load: Annotated[
        Path | None,
        typer.Option(metavar="LOAD.csv", help="Without a load, the 6 x 6 stiffness is written."),
    ] = None,
    angle: Angle = 0.0,
    seed: Annotated[int, typer.Option(help="Picks the realization of a generated cell.")] = 0,
    matrix_umat: UmatOption = None,
    fiber_umat: UmatOption = None,
    device: Annotated[str, typer.Option(help="cpu, or cuda for a stiffness.")] = "cpu",
) -> None:
    """Solve a voxel cell in full: its stiffness, or its response to a load."""
    from rich.console import Console
    from rich.progress import Progress

    from dmnkit.workflows.homogenize import homogenize as run

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("Solving the cell", total=None)
        run(
            material,
            output,
            load=load,
            cell=cell,
            seed=seed,
            angle=angle,
            matrix_umat=_umat(matrix_umat),
            fiber_umat=_umat(fiber_umat),
            device=device,
            on_row=lambda done, rows: progress.update(task, completed=done, total=rows),
        )
