"""The ranking of pair terms by principal components, after Gallegos et al., Nat. Commun. 15, 4345 (2024)."""

import numpy as np
from numpy.typing import NDArray

LEADING = 0.8  # the paper lists pairs until their importance adds up to this


def importance(terms: NDArray[np.floating]) -> NDArray[np.float64]:
    """(pairs,) |Σ_k variance ratio_k · loading_k| of (frames, pairs), normalised; NaN if nothing varies."""
    centred = terms - terms.mean(axis=0, dtype=float)
    if not np.ptp(terms, axis=0).any():
        return np.full(terms.shape[1], np.nan)
    variances, loadings = np.linalg.eigh(centred.T @ centred)
    # A component's sign is arbitrary, yet the sum depends on it. Making its largest score positive gives the paper's.
    scores = centred @ loadings
    signs = np.sign(scores.max(axis=0) + scores.min(axis=0))
    weights = np.abs(loadings @ (np.where(signs, signs, 1) * np.maximum(variances, 0)))
    return weights / weights.sum()
