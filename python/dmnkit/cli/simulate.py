"""`dmnkit simulate`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from dmnkit.errors import InputError


class Solver(StrEnum):
    tree = "tree"
    lapack = "lapack"
    sparse = "sparse"


def parse_orientation(text: str | None) -> list[float] | None:
    """The value of an --orientation option."""
    if text is None:
        return None
    try:
        return [float(value) for value in text.strip("[]() ").split(",")]
    except ValueError:
        raise InputError(
            f"--orientation: {text!r} is not a list of numbers; write it as 0.8,0.15,0.05"
        ) from None


def simulate(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A .dmn or .onnx file.")],
    load: Annotated[
        Path, typer.Argument(metavar="LOAD.csv", help="Time, and strains or stresses.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The CSV file to write.")],
    orientation: Annotated[
        str | None,
        typer.Option(metavar="a11,a22,a33[,a12,a13,a23]", help="In place of the model's own."),
    ] = None,
    volume_fraction: Annotated[
        float | None, typer.Option(help="In place of the model's own.")
    ] = None,
    angle: Annotated[
        float,
        typer.Option(help="Degrees from material axis 1 toward 2 at which the coupon is cut."),
    ] = 0.0,
    plot: Annotated[Path | None, typer.Option(help="Also draw a .png, .svg or .pdf file.")] = None,
    solver: Annotated[
        Solver, typer.Option(help="All give the same answer; tree is fastest.")
    ] = Solver.tree,
) -> None:
    """Run one material point through a load, under mixed control."""
    from dmnkit.workflows.simulate import simulate as run

    run(
        model,
        load,
        output,
        orientation=parse_orientation(orientation),
        volume_fraction=volume_fraction,
        angle=angle,
        plot=plot,
        solver=solver.value,
    )
