"""The first weights and the settings of a new network for one property."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aimtraj.errors import AimtrajError
from aimtraj.models.heads.weights import ACTIVATIONS, LINEAR, DenseLayer, stack
from aimtraj.models.symmetry.files import read_functions
from aimtraj.training.moment import Shape
from aimtraj.training.recipe import Recipe

_MOST_NETWORKS = 12  # by default, more elements or pairs of them than this share one head


def moment_shape(recipe: Recipe, elements: Sequence[int], pair_cutoff: float) -> Shape:
    """Layers reach further in turn, from 3 Å to the cutoff."""
    cutoff, layers, features = recipe.cutoff or 5.0, recipe.layers or 3, recipe.features or 64
    if features % 32:
        raise AimtrajError(f"features = {features} does not suit the moment network. Give a multiple of 32.")
    cutoffs = np.linspace(cutoff, min(cutoff, 3.0), layers)[::-1].tolist()
    return Shape(tuple(elements), (*cutoffs, pair_cutoff), features, hidden=features)


def new_schnet(recipe: Recipe, n_species: int, rng: np.random.Generator) -> tuple[dict[str, Any], dict[str, Any]]:
    """Settings and arrays."""
    cutoff, layers, width, count = (
        recipe.cutoff or 5.0,
        recipe.layers or 3,
        recipe.features or 64,
        recipe.gaussians or 25,
    )
    arrays = {
        "embedding": rng.normal(size=(n_species, width)),
        "gaussians": np.stack([np.linspace(0, cutoff, count), np.full(count, cutoff / (count - 1))]),
    }
    for k in range(layers):
        arrays[f"layers.{k}.send"] = _matrix(rng, width, width)
        for name, inputs, gain in (
            ("first", count, 2),
            ("second", width, 1),
            ("hidden", width, 1),
            ("update", width, 1),
        ):
            arrays[f"layers.{k}.{name}"] = _matrix(rng, inputs, width) * gain
            arrays[f"layers.{k}.{name}_bias"] = np.zeros(width)
    settings = {"cutoffs": [float(cutoff)] * layers, "envelope": "cosine"}
    return settings, {name: array.astype(np.float32) for name, array in arrays.items()}


def symmetry_functions(recipe: Recipe, elements: Sequence[int]) -> tuple[list[int], dict[str, Any]]:
    """The elements and settings of the recipe's folder; or radial type 1 and angular type 3 on even grids."""
    if recipe.functions is not None:
        return read_functions(Path(recipe.functions).expanduser())
    n, cutoff = len(elements), float(recipe.cutoff or 5.0)
    shifts = np.geomspace(min(0.9, cutoff / 2), 0.9 * cutoff, 14)
    radial = np.column_stack([shifts, 0.7 / np.gradient(shifts) ** 2]).tolist()
    # The number of blocks grows as the square of the elements, so many elements get fewer functions in each.
    shells, angles = ((1.1, 1.7, 2.4), 4) if n <= 4 else ((1.2, 2.0), 3)
    angular = [[r, 2.0 * angles, 2.0, theta] for r in shells for theta in np.linspace(0.6, 3.0, angles).tolist()]
    pairs = [(a, b) for a in range(n) for b in range(a, n)]
    return list(elements), {
        "radial": {
            "type": 1,
            "cutoff": cutoff,
            "functions": [[c, a, *row] for c in range(n) for a in range(n) for row in radial],
        },
        "angular": {
            "type": 3,
            "cutoff": min(cutoff, 4.0),
            "functions": [[c, *pair, *row] for c in range(n) for pair in pairs for row in angular],
        },
    }


def new_head(recipe: Recipe, n_species: int, features: int, pair: bool, rng: np.random.Generator) -> dict[str, Any]:
    """The arrays of a head."""
    choice = np.tile(np.arange(n_species), (n_species, 1))
    if pair:
        high, low = np.maximum(choice, choice.T), np.minimum(choice, choice.T)
        choice = high * (high + 1) // 2 + low
    if recipe.head == "shared" or (recipe.head is None and choice.max() >= _MOST_NETWORKS):
        choice[:] = 0
    widths = [2 * features + 1 if pair else features, *(recipe.hidden or (64, 64))]
    activation = ACTIVATIONS.index(recipe.activation or "silu")
    # Every network starts the same, so that a rare element's begins as a sensible reader of the features.
    network = [DenseLayer(_matrix(rng, a, b), np.zeros(b), activation) for a, b in pairwise(widths)]
    network.append(DenseLayer(0.1 * _matrix(rng, widths[-1], 1), np.zeros(1), LINEAR))
    return stack([network] * (choice.max() + 1), choice, pair)


def _matrix(rng: np.random.Generator, inputs: int, outputs: int) -> NDArray[np.float64]:
    return rng.normal(size=(inputs, outputs)) / np.sqrt(inputs)
