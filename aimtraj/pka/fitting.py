"""Bayesian linear regression of pKa on the model's terms. There are fewer sites than terms, so it is solved by site."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve, inv

from aimtraj.pka.sites import KINDS
from aimtraj.system.records import Indices

DRAWS = 24
_TAILS = 3  # degrees of freedom of the errors: published values include misprints and second dissociations
_ROUNDS = 10
_LEEWAY = 0.4  # how far a pKa may be expected to move when only the geometry does


class Fit(NamedTuple):
    """A regression."""

    weights: NDArray[np.float64]  # (kinds, terms, 1 + DRAWS) the best, then draws of its error
    noise: float  # of a typical measurement


class Regression:
    """Sites with known pKa, ready to be fitted in any subset.

    Each block of terms has a part shared by the kinds of site and a part for each. Their variances, the noise and
    each site's weight come from the marginal likelihood of the sites being fitted, and no others.
    """

    def __init__(self, terms: Any, shifts: Sequence[Any], kinds: Indices, pka: Any, blocks: Indices) -> None:
        """`terms` is (n, terms). Each of `shifts` is their change in another geometry, which should not matter."""
        self._pka, self._blocks, self._kinds = pka, blocks, np.tile(kinds, 1 + len(shifts))
        self._means = np.array([terms[kinds == kind].mean(axis=0) * (blocks > 0) for kind in range(len(KINDS))])
        self._rows = np.vstack([terms - self._means[kinds], *shifts])
        columns = (self._rows.compress(blocks == block, axis=1) for block in range(blocks.max() + 1))
        self._products = np.array([own @ own.T for own in columns])

    def fit(self, chosen: Indices) -> Fit:
        """Fit these sites."""
        chosen = chosen[np.argsort(self._kinds[chosen], kind="stable")]
        variances, noise, noises = self._evidence(chosen)
        rows = np.concatenate([chosen + start for start in range(0, len(self._rows), len(self._pka))])
        kinds, terms, rng = self._kinds[rows], self._rows[rows], np.random.default_rng(0)
        noises = np.append(noises, np.full(len(rows) - len(chosen), _LEEWAY**2))
        parts = np.tensordot(variances.astype(np.float32), self._products, 1)
        covariance = parts[0][np.ix_(rows, rows)] + np.diag(noises)
        members = [np.flatnonzero(kinds == kind) for kind in range(len(KINDS))]
        for own, part in zip(members, parts[1:], strict=True):
            covariance[np.ix_(own, own)] += part[np.ix_(rows[own], rows[own])]
        # A draw from the prior, less the fit to the data that it would give, is a draw of the fit's error.
        prior = variances[:, self._blocks, None]
        draws = np.sqrt(prior) * rng.normal(size=(*prior.shape[:2], 1 + DRAWS))
        draws[..., 0] = 0
        weights, targets = draws[0] + draws[1:], np.sqrt(noises)[:, None] * rng.normal(size=(len(rows), 1 + DRAWS))
        targets[:, 0] = np.pad(self._pka[chosen], (0, len(rows) - len(chosen)))
        for own, drawn in zip(members, weights, strict=True):
            targets[own] -= terms[own] @ drawn.astype(np.float32)
        duals = cho_solve(cho_factor(covariance, overwrite_a=True), targets).astype(np.float32)
        pulls = np.array([terms[own].T @ duals[own] for own in members])
        weights += prior[0] * pulls.sum(axis=0) + prior[1:] * pulls
        weights[:, 0] -= np.einsum("kt,ktd->kd", self._means, weights)
        return Fit(weights, noise)

    def _evidence(self, chosen: Indices) -> tuple[Any, float, Any]:
        """The variances (1 + kinds, blocks), the noise, and each site's own noise variance. Sites are in kind order."""
        products, pka = self._products[:, chosen][:, :, chosen].astype(float), self._pka[chosen]
        ends = np.searchsorted(self._kinds[chosen], range(len(KINDS) + 1))
        spans = [slice(None), *(slice(*pair) for pair in itertools.pairwise(ends))]
        parts = [np.ascontiguousarray(products[:, span, span]) for span in spans]
        variances = np.array([0.1 / part.diagonal(axis1=1, axis2=2).mean(axis=1) for part in parts])
        variances[:, 0], noise, inflation = 25, 0.1, np.ones(len(pka))
        for _ in range(_ROUNDS):
            covariance = np.diag(noise * inflation)
            for span, part, own in zip(spans, parts, variances, strict=True):
                covariance[span, span] += np.tensordot(own, part, 1)
            precision = inv(covariance, overwrite_a=True, assume_a="pos")
            duals, diagonal = precision @ pka, precision.diagonal()
            for span, part, own in zip(spans, parts, variances, strict=True):  # MacKay's updates
                own[1:] *= ((part @ duals[span] @ duals[span]) / np.tensordot(part, precision[span, span]))[1:] ** 0.9
            each = noise * inflation
            squared_errors = (each * duals) ** 2 + each - each**2 * diagonal
            noise *= (duals**2 @ inflation) / (diagonal @ inflation)
            inflation = (_TAILS + squared_errors / noise) / (_TAILS + 1)
        return variances, float(np.sqrt(noise)), noise * inflation
