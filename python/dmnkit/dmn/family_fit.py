"""Training of one network for all orientations, volume fractions and aspect ratios."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import torch

from dmnkit.dmn.data import CellData, Tree
from dmnkit.dmn.descent import (
    cosine,
    detached,
    differentiated,
    one_thread,
    phase_weights,
    progress,
    set_rate,
    unit,
)
from dmnkit.dmn.family import EIGENVALUE_SHIFT, Ranges
from dmnkit.dmn.losses import curve_loss, energy_loss
from dmnkit.dmn.symmetry import (
    across,
    curve_symmetry_loss,
    stiffness_symmetry_loss,
    symmetric_point,
    turned_cell,
)
from dmnkit.tensors import Array

WEIGHT_FLOOR = 0.03
CELLS_PER_STEP = 5
PAIRS_PER_STEP = 3
RATE = 0.03
SYMMETRY_WEIGHT = 2.5
DECAY = 0.02
DEGREE_DECAY = 0.45
# The four copies of the subtree flip no axis, axis 1, axis 2, and both.
_MIRRORS = torch.tensor([[1, 1, 1], [-1, 1, 1], [1, -1, 1], [-1, -1, 1]], dtype=torch.float64)


class Family:
    """Normals and logits that are polynomials in a point; the kernel evaluates the same ones."""

    def __init__(self, ranges: Ranges, depth: int, rng: np.random.Generator) -> None:
        self.ranges = ranges
        self._leaves = 2 ** (depth - 2)
        # Adam works on orthonormal polynomials, with less reach for each further degree.
        monomials = ranges.monomials(ranges.points(2000, seed=0))
        triangle = np.linalg.qr(monomials / np.sqrt(len(monomials)), mode="r")
        reach = DEGREE_DECAY ** ranges.exponents.sum(axis=1) * np.sign(np.diag(triangle))
        self._basis = np.linalg.inv(triangle) * reach
        start = rng.normal(size=(1, 4 * self._leaves - 3))
        start[:, -self._leaves :] *= 0.3
        self.constant = torch.tensor(start, requires_grad=True)
        self.varying = torch.zeros(
            len(reach) - 1, start.size, dtype=torch.float64, requires_grad=True
        )

    @classmethod
    def from_network(cls, ranges: Ranges, network: Mapping[str, Any]) -> Self:
        """The inverse of `network`."""
        family = cls(ranges, len(network["leaf_phases"]).bit_length() - 1, np.random.default_rng(0))
        stored = torch.tensor(np.linalg.solve(family._basis, network["family"]["coefficients"]))
        family.constant, family.varying = (
            part.requires_grad_() for part in (stored[:1], stored[1:])
        )
        return family

    def _coefficients(self) -> torch.Tensor:
        return torch.cat([self.constant, self.varying])

    def geometry(self, points: Array) -> tuple[torch.Tensor, torch.Tensor]:
        """Weights (count, leaves) and normals (count, leaves - 1, 3) at points (count, 5)."""
        values = (
            torch.from_numpy(self.ranges.monomials(points) @ self._basis) @ self._coefficients()
        )
        normals = unit(values[:, : -self._leaves].reshape(len(points), -1, 3))
        weights = phase_weights(
            values[:, -self._leaves :], torch.tensor(points[:, 3]), WEIGHT_FLOOR
        )
        mirrored = (normals[:, :, None, :] * _MIRRORS).flatten(1, 2)
        # The three nodes that join the copies have no normal, and so no jump.
        return weights.repeat_interleave(4, dim=1) / 4, torch.nn.functional.pad(
            mirrored, (0, 0, 3, 0)
        )

    def tree(self, point: Array) -> Tree:
        weights, normals = self.geometry(point[None])
        return detached(weights[0], normals[0])

    def network(self) -> dict[str, Any]:
        """The `network` entry of a model file."""
        coefficients = self._basis @ self._coefficients().detach().numpy()
        return {
            "leaf_phases": [0] * 2 * self._leaves + [1] * 2 * self._leaves,
            "family": {
                "eigenvalue_shift": EIGENVALUE_SHIFT,
                "weight_floor": WEIGHT_FLOOR,
                "center": self.ranges.center.tolist(),
                "scale": self.ranges.scale.tolist(),
                "exponents": self.ranges.exponents.tolist(),
                "coefficients": np.round(coefficients, 7).tolist(),
            },
        }


def fit_family(
    cells: Sequence[CellData],
    ranges: Ranges,
    *,
    depth: int = 8,
    steps: int = 20_000,
    seed: int = 0,
) -> tuple[Family, list[float]]:
    """Takes a quarter of `steps` on stiffness alone, then `steps` on everything."""
    rng = np.random.default_rng(seed)
    family = Family(ranges, depth, rng)
    borrowed = [c for cell in cells for c in cell.curves if c.load.stress_controlled.any()]

    def take_step(inelastic: bool) -> float:
        batch = [
            turned_cell(cells[index], rng)
            for index in rng.integers(len(cells), size=CELLS_PER_STEP)
        ]
        pairs = [symmetric_point(ranges, rng) for _ in range(PAIRS_PER_STEP)]
        points = [cell.point for cell in batch] + [point for point, _ in pairs for _ in range(2)]
        share = 1.0 / CELLS_PER_STEP
        loss = 0.0
        with differentiated(*family.geometry(np.array(points))) as solvers:
            for cell, solver in zip(batch, solvers, strict=False):
                loss += share * energy_loss(solver, cell.samples, 0.5 * share)
                if inelastic:
                    curve = cell.curves[int(rng.integers(len(cell.curves)))]
                    loss += share * curve_loss(solver, curve, share)
            for index, (_, turn) in enumerate(pairs):
                first = CELLS_PER_STEP + 2 * index
                weight = SYMMETRY_WEIGHT / PAIRS_PER_STEP
                phases = batch[index].samples.phases
                loss += weight * stiffness_symmetry_loss(solvers[first], phases, turn, 0.5 * weight)
                if inelastic:
                    copies = solvers[first : first + 2]
                    curve = borrowed[rng.integers(len(borrowed))]
                    curve = across(curve) if index == 1 else curve
                    loss += weight * curve_symmetry_loss(copies, curve, turn, weight, index > 0)
        return loss

    losses = []
    with one_thread():
        for count, inelastic in ((steps // 4, False), (steps, True)):
            groups = [
                {"params": [family.constant], "weight_decay": 0.1 * DECAY},
                {"params": [family.varying], "weight_decay": DECAY},
            ]
            optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)
            for step in progress(count, "Training" if inelastic else "Training on stiffness"):
                set_rate(optimizer, RATE * cosine(step, count) * min(1.0, (step + 1) / 100))
                optimizer.zero_grad()
                losses.append(take_step(inelastic))
                optimizer.step()
    return family, losses
