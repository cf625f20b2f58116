"""Symmetry functions as a body. Settings: as `terms_of` takes them. Arrays: each species' `mean` and `gain`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aimtraj.models.file import Stored
from aimtraj.models.heads.weights import tiled
from aimtraj.models.protocol import Batch
from aimtraj.models.symmetry import tensors
from aimtraj.models.symmetry.functions import terms_of
from aimtraj.models.symmetry.fused import fill_features

KIND = "symmetry"


class SymmetryBody:
    """Gives each atom's features: its symmetry functions, less their mean and times their gain."""

    def __init__(self, stored: Stored) -> None:
        self._mean, self._gain = tiled(stored.arrays["mean"]), tiled(stored.arrays["gain"])
        negligible = 1e-8 / max(float(self._gain.max()), 1.0)
        self._radial, self._angular, _ = terms_of(stored.settings, stored.card.elements, negligible)
        self.hops: tuple[float, ...] = (max(self._radial.cutoff, self._angular.cutoff),)

    def on_cpu(self, batch: Batch, species: Any, shells: Sequence[int]) -> NDArray[np.float32]:
        """The features of the rows in the first of `shells`."""
        features, own = np.zeros((shells[0], self._mean.shape[1]), np.float32), species[: shells[0]]
        batch.spread(fill_features, shells[0], batch.graph.rows, species, self._radial, self._angular, features)
        features -= self._mean[own]
        features *= self._gain[own]
        return features

    def on_torch(self, batch: Batch, species: Any, shells: Sequence[int], arrays: Mapping[str, Any]) -> Any:
        """The same on the device of `species` and `arrays`."""
        mean, gain = arrays["mean"][species[: shells[0]]], arrays["gain"][species[: shells[0]]]
        return (
            tensors.features(batch.graph, len(mean), species, self._radial, self._angular, mean.shape[1]) - mean
        ) * gain
