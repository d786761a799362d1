"""Fiber directions that follow the exact closure of a second-order orientation tensor.

The exact closure is the angular central Gaussian: the direction of a normal random vector. All
tensors here are in their principal axes, with descending eigenvalues.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import elliprd, gamma

from dmnkit import _cells
from dmnkit.tensors import Array

# A smaller eigenvalue counts as zero: its fibers would tilt by less than 0.1 degrees.
NEGLIGIBLE_EIGENVALUE = 1e-6


def gaussian_variances(eigenvalues: Array) -> Array:
    """The variances (3,), the first being 1, of the Gaussian that has this orientation tensor."""
    if eigenvalues[2] < NEGLIGIBLE_EIGENVALUE:
        # In a plane, the eigenvalues are proportional to the standard deviations.
        return np.where(eigenvalues < NEGLIGIBLE_EIGENVALUE, 0.0, eigenvalues / eigenvalues[0]) ** 2
    variances: Array = eigenvalues / eigenvalues[0]
    # An eigenvalue grows with a power of its variance of about 1/2 to 1, so this contracts.
    for _ in range(100):
        inverse = 1.0 / variances
        reached = elliprd(np.roll(inverse, 1), np.roll(inverse, 2), inverse)  # up to a factor
        variances = variances * eigenvalues / reached
        variances /= variances[0]
    return variances


def closure_moments(variances: Array, exponents: ArrayLike) -> Array:
    """The means (m,) of x^i y^j z^k over the distribution, for exponents (m, 3) of even sum > 0.

    With 1/r^2n = int t^(n-1) exp(-t r^2) dt / Gamma(n), the Gaussian's three integrals separate
    and one over t remains. The trapezoidal rule in log t converges geometrically.
    """
    powers = np.asarray(exponents)
    half = powers / 2.0
    spacing = 0.25
    t = np.exp(np.arange(-40.0, 80.0, spacing))[:, None, None]
    spread = 2.0 * t * variances
    factors = gamma(half + 0.5) * (spread / (1.0 + spread)) ** half / np.sqrt(np.pi * (1 + spread))
    means = spacing * factors.prod(axis=2).sum(axis=0) / gamma(half.sum(axis=1))
    return np.where((powers % 2).any(axis=1), 0.0, means)


def fiber_directions(eigenvalues: Array, count: int, random: np.random.Generator) -> Array:
    """Evenly spread directions (3, count), in random order, that match the closure's tensors."""
    variances = gaussian_variances(eigenvalues)
    # A randomly shifted Fibonacci lattice on the half sphere. Its strata are the angle in the 1-2
    # plane, which matters most and is all that is left of a planar distribution.
    index = np.arange(count)
    angle = np.pi * (index + random.uniform(0.25, 0.75)) / count
    height = 2.0 * ((index * (np.sqrt(5.0) - 1.0) / 2.0 + random.random()) % 1.0) - 1.0
    radius = np.sqrt(1.0 - height**2)
    points = np.stack([radius * np.sin(angle), radius * np.cos(angle), height])
    points *= np.sqrt(variances)[:, None]
    matched = _cells.match_moments(
        points / np.linalg.norm(points, axis=0),
        closure_moments(variances, _cells.moment_exponents()),
    )
    return random.permutation(matched, axis=1)
