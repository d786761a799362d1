"""`dmnkit simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from dmnkit.cli.options import (
    Angle,
    KernelSolver,
    Model,
    Orientation,
    VolumeFraction,
    parse_orientation,
)


def simulate(
    model: Model,
    load: Annotated[
        Path, typer.Argument(metavar="LOAD.csv", help="Time, and strains or stresses.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The CSV file to write.")],
    orientation: Orientation = None,
    volume_fraction: VolumeFraction = None,
    angle: Angle = 0.0,
    plot: Annotated[Path | None, typer.Option(help="Also draw a .png, .svg or .pdf file.")] = None,
    solver: KernelSolver = "tree",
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
        solver=solver,
    )
