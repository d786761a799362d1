"""The time of one update with its tangent, through the UMAT: python umat_speed.py [MODEL ...].

The load is one cycle of 2.5 % in all six strain components, in 40 steps of 0.1 s. A compiled host
times its calls in processor time. The example models always run, and any given ones after them.
"""

import argparse
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dmnkit import _kernel, read_model
from dmnkit.abaqus.job import write_job_files
from dmnkit.abaqus.user_material import UserMaterial
from dmnkit.tensors import MANDEL

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from hosts.abaqus_route import build_host, host_results, run_host  # noqa: E402
from hosts.mfront import build_mfront, mfront_environment  # noqa: E402
from hosts.models import neat_model, phases  # noqa: E402

EXAMPLES = [
    ROOT / "abaqus_examples" / "models" / f"{name}.dmn" for name in ("j2_glass", "pbt_gf30")
]
# Each tensor component reaches 2.5 % in size.
AMPLITUDE = 0.025 * np.array([1.0, -1.0, 1.0, 1.0, -1.0, 1.0]) * MANDEL**2
CYCLE = [[0.1, *(sign * AMPLITUDE / 10)] for sign in np.repeat([1, -1, -1, 1], 10)]
LOADING_CALL = [0.0] * 7
# The label, the options of the material, and how many points take the cycle.
VARIANTS = (
    ("tree (default)", {}, 40),
    ("tree, scalar build", {"instruction_set": "scalar"}, 10),
    ("sparse Cholesky", {"kernel_solver": "sparse"}, 1),
    ("LAPACK", {"kernel_solver": "lapack"}, 1),
)
PLAIN_LAW_POINTS = 1000


@dataclass(frozen=True)
class Timing:
    microseconds: float
    stresses: np.ndarray


@dataclass(frozen=True)
class Timer:
    host: Path
    folder: Path
    repeats: int

    def library(self, entry: list, material: tuple, points: int, **environment: str) -> Timing:
        """The fastest of the repeats, as other load on the machine can only add time."""
        threads = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        means = []
        for _ in range(self.repeats):
            run = run_host(
                [self.host, *entry],
                [material],
                [LOADING_CALL, *CYCLE],
                cwd=self.folder,
                env=threads | environment,
                points=points,
            )
            results = host_results(run)[points::points]
            if results[:, 6].min() < 1:
                sys.exit(f"{material[0]} asked for a cutback\n{run.stderr}")
            means.append(results[:, 7].mean())
        return Timing(1e6 * min(means), results[:, :6])

    def material(self, material: UserMaterial, points: int) -> Timing:
        write_job_files(self.folder, [material])
        described = material.name, material.state_count, material.constants()
        return self.library([self.folder / "libDMNUMAT.so", "umat_"], described, points)


def print_rows(title: str, timings: dict[str, Timing]) -> None:
    """Each row is compared with the first, in time and in stress."""
    first = next(iter(timings.values()))
    print(f"\n{title}\n\n| Solver | Update, us | Time ratio | Stress difference |")
    print("| --- | --- | --- | --- |")
    for label, timing in timings.items():
        ratio = timing.microseconds / first.microseconds
        difference = np.abs(timing.stresses - first.stresses).max() / np.abs(first.stresses).max()
        print(f"| {label} | {timing.microseconds:.2f} | {ratio:.1f} | {difference:.0e} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=Path, metavar="MODEL")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    print(f"Instruction set: {_kernel.best_instruction_set()}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        timer = Timer(build_host(folder, ["-O2"]), folder, options.repeats)
        for model in map(read_model, EXAMPLES + options.models):
            timings = {}
            for label, choices, points in VARIANTS:
                material = UserMaterial(model, "TIMED", "calculix", **choices)
                timings[label] = timer.material(material, points)
            kind = "all orientations" if model.any_orientation else "one orientation"
            print_rows(
                f"{model.name}: {model.phases[0]['law']}, depth {model.depth}, {kind}, "
                f"{material.state_count} state variables",
                timings,
            )
        matrix = phases("j2")[0]
        neat = UserMaterial(neat_model(matrix), "NEAT", "calculix")
        plain = {
            "MFront": timer.library(
                *build_mfront(matrix, folder), PLAIN_LAW_POINTS, **mfront_environment()
            ),
            "dmnkit, a network of one leaf": timer.material(neat, PLAIN_LAW_POINTS),
        }
        print_rows("Plain J2", plain)


if __name__ == "__main__":
    main()
