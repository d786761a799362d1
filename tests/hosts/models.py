"""Small untrained models. A host must handle any network, however poor its fit."""

from pathlib import Path

import numpy as np

from dmnkit.materials import read_material
from dmnkit.model_file import make_model

INPUTS = Path(__file__).parents[2] / "abaqus_examples" / "inputs"
MATERIAL_FILES = {
    "j2": "j2_glass.toml",
    "norton": "pbt_gf30_norton.toml",
    "plastic_creep": "pbt_gf30.toml",
}
ORIENTATION = [0.7, 0.2, 0.1, 0.0, 0.0, 0.0]


def phases(law):
    """The parameters of a matrix with this law and of its glass fiber."""
    material = read_material(INPUTS / MATERIAL_FILES[law])
    return [material.matrix.parameters(), material.fiber.parameters()]


def neat_model(phase, name="NEAT"):
    network = {"leaf_phases": [0], "weights": [1.0], "normals": []}
    return make_model(name, [phase], {"volume_fraction": 0.0}, network)


def random_model(law, depth=3, seed=0, name=None, valid_ranges=None):
    """Random laminates of matrix and fiber, and so fully anisotropic."""
    random = np.random.default_rng(seed)
    half = 2 ** (depth - 1)
    weights = random.uniform(0.5, 1.5, (2, half))
    weights *= np.array([[0.82], [0.18]]) / weights.sum(axis=1, keepdims=True)
    normals = random.normal(size=(2**depth - 1, 3))
    network = {
        "leaf_phases": [0] * half + [1] * half,
        "weights": weights.ravel().tolist(),
        "normals": (normals / np.linalg.norm(normals, axis=1, keepdims=True)).tolist(),
    }
    microstructure = {"volume_fraction": 0.18, "aspect_ratio": 25.0, "orientation": ORIENTATION}
    return make_model(name or law.upper(), phases(law), microstructure, network, valid_ranges)
