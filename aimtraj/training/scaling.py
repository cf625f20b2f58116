"""What a property is before any network looks: its typical value and spread, by element or by pair and distance."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from aimtraj.models.pairs import spline_basis

_SPACING = 0.2  # Å between knots


def atom_scaling(species: Any, values: Any, n_species: int) -> NDArray[np.float32]:
    """(2, S) each species' mean and standard deviation. A rare one's deviation keeps close to the others'."""
    counts = np.bincount(species, minlength=n_species)
    means = np.where(counts, np.bincount(species, values, n_species) / np.maximum(counts, 1), values.mean())
    squares = (values - means[species]) ** 2
    variances = (np.bincount(species, squares, n_species) + squares.mean()) / (counts + 1)
    return np.stack([means, np.sqrt(variances) + 1e-12]).astype(np.float32)


def pair_profiles(first: Any, second: Any, distances: Any, values: Any, n_species: int, cutoff: float) -> Any:
    """The table that `pair_scaling` takes: smooth splines of distance. A rare kind of pair leans on the rest."""
    knots = int(cutoff / _SPACING) + 3
    knot, weights = spline_basis(distances.astype(float), cutoff, knots)
    columns = (knot[:, None] + np.arange(3)).ravel()
    basis = csr_array((np.stack(weights, 1).ravel(), columns, 3 * np.arange(len(knot) + 1)), (len(knot), knots))
    kinds = np.minimum(first, second) * n_species + np.maximum(first, second)
    means = _fit_each(basis, kinds, values, n_species, 0.3, 1e-3)
    fitted = sum(means[first, second, knot + k] * weight for k, weight in enumerate(weights))
    sizes = np.abs(values - fitted)
    logs = _fit_each(basis, kinds, np.log(sizes + 0.02 * sizes.mean() + 1e-12), n_species, 30.0, 1.0)
    return np.stack([means, np.minimum(2 * np.exp(logs), sizes.max() + 1e-12)]).astype(np.float32)


def _fit_each(basis: Any, kinds: Any, values: Any, n_species: int, stiffness: float, pull: float) -> Any:
    identity = np.eye(basis.shape[1])
    bends, slopes = np.diff(identity, 2, axis=0), np.diff(identity, axis=0)
    penalty = stiffness * (bends.T @ bends + 0.05 * slopes.T @ slopes)

    def fit(own: Any, targets: Any, ridge: float) -> Any:
        return np.linalg.solve((own.T @ own).toarray() + penalty + ridge * identity, own.T @ targets)

    common = fit(basis, values, 1e-9)
    table, rest = np.tile(common, (n_species, n_species, 1)), values - basis @ common
    for kind in np.unique(kinds):
        (a, b), rows = divmod(kind, n_species), np.flatnonzero(kinds == kind)
        table[a, b] = table[b, a] = common + fit(basis[rows], rest[rows], pull)
    return table
