"""`dmnkit export`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from dmnkit.cli.simulate import Solver, parse_orientation


def export(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A .dmn file.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The job folder to write.")],
    solver: Annotated[
        Literal["abaqus", "calculix"], typer.Option(help="The finite element solver.")
    ] = "abaqus",
    units: Annotated[Literal["N-mm-s", "N-m-s"], typer.Option(help="The deck's.")] = "N-mm-s",
    orientation: Annotated[
        str | None,
        typer.Option(metavar="a11,a22,a33[,a12,a13,a23]", help="In place of the model's own."),
    ] = None,
    volume_fraction: Annotated[
        float | None, typer.Option(help="In place of the model's own.")
    ] = None,
    kernel_solver: Annotated[
        Solver, typer.Option(help="All give the same answer; tree is fastest.")
    ] = Solver.tree,
) -> None:
    """Write a self-contained job folder for Abaqus or CalculiX."""
    from dmnkit.abaqus.job import run_command
    from dmnkit.workflows.export import export as run

    material = run(
        model,
        output,
        solver=solver,
        units=units,
        orientation=parse_orientation(orientation),
        volume_fraction=volume_fraction,
        kernel_solver=kernel_solver.value,
    )
    typer.echo(f"Wrote {output}, with the material {material.deck_name} in material.inp.")
    typer.echo(f"Run the self-test in that folder: {run_command(solver, 'selftest')}")
