"""The linear models of Svobodová Vařeková et al. (J. Cheminform. 2013), and their statistics."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from aimtraj.errors import AimtrajError
from aimtraj.pka.sites import ACID, PHENOL

# O1 bears the proton, C1 bears the oxygens, and D marks the anion.
CHARGES = {
    PHENOL: ("q_H", "q_O", "q_C1", "q_OD", "q_C1D"),
    ACID: ("q_H", "q_O1", "q_O2", "q_C1", "q_O1D", "q_O2D", "q_C1D"),
}
SIZES = {PHENOL: (3, 5), ACID: (4, 7)}  # the models take this many of the first charges
FOLDS = 5
_DROPPED = 0.1


@dataclass(frozen=True, eq=False)
class Qspr:
    """pKa = intercept + coefficients · charges, by least squares."""

    charges: NDArray[np.float64]  # (n, descriptors) that it was fitted to
    pka: NDArray[np.float64]  # (n,)
    coefficients: NDArray[np.float64]
    intercept: float

    def predict(self, charges: ArrayLike) -> NDArray[np.float64]:
        """(n,) from charges (n, descriptors)."""
        return np.asarray(charges, float) @ self.coefficients + self.intercept

    @property
    def statistics(self) -> dict[str, float]:
        """R², RMSE, mean absolute error, the standard error of the estimate s, and Fisher's F."""
        (n, p), found = self.charges.shape, error_statistics(self.predict(self.charges), self.pka)
        s = found["RMSE"] * np.sqrt(n / (n - p - 1))
        with np.errstate(divide="ignore"):
            return found | {"s": float(s), "F": float(found["R2"] * self.pka.var() * n / p / s**2)}

    @property
    def cooks_distances(self) -> NDArray[np.float64]:
        """(n,) how much the fit depends on each molecule."""
        design = np.column_stack([np.ones(len(self.pka)), self.charges])
        leverage = np.vecdot(design, np.linalg.pinv(design).T)
        squared = (self.predict(self.charges) - self.pka) ** 2
        return squared * leverage / np.maximum(design.shape[1] * (self.statistics["s"] * (1 - leverage)) ** 2, 1e-300)

    def without_outliers(self) -> Qspr:
        """The fit without the tenth of the molecules with the largest Cook's distance."""
        kept = np.sort(np.argsort(self.cooks_distances, kind="stable")[: len(self.pka) - int(_DROPPED * len(self.pka))])
        return _least_squares(self.charges[kept], self.pka[kept])

    def cross_validated(self) -> NDArray[np.float64]:
        """(n,) each molecule's value from the fit to the other four folds. Folds are dealt in order of pKa."""
        folds, values = np.argsort(np.argsort(self.pka, kind="stable")) % FOLDS, np.empty(len(self.pka))
        for left_out in (folds == fold for fold in range(FOLDS)):
            values[left_out] = _least_squares(self.charges[~left_out], self.pka[~left_out]).predict(
                self.charges[left_out]
            )
        return values


def fit_qspr(charges: ArrayLike, pka: ArrayLike) -> Qspr:
    """Fit pKa (n,) to charges (n, descriptors) of any origin."""
    try:
        x, y = np.array(charges, float), np.array(pka, float)
    except (TypeError, ValueError) as error:
        raise AimtrajError(f"The charges and pKa values must be arrays of numbers ({error}).") from error
    if x.ndim != 2 or y.shape != x.shape[:1] or not (np.isfinite(x).all() and np.isfinite(y).all()):
        raise AimtrajError(f"Give finite charges (n, descriptors) and pKa (n,), not shapes {x.shape} and {y.shape}.")
    if len(y) < fewest(x.shape[1]) or not np.ptp(y):
        raise AimtrajError(f"{x.shape[1]} descriptors need {fewest(x.shape[1])} or more molecules that differ in pKa.")
    return _least_squares(x, y)


def fewest(descriptors: int) -> int:
    """The molecules needed for every fold's fit to leave an error."""
    return -(-(descriptors + 2) * FOLDS // (FOLDS - 1))


def error_statistics(predicted: Any, measured: Any) -> dict[str, float]:
    """R², RMSE and mean absolute error."""
    errors = predicted - measured
    square = np.mean(errors**2)
    return {"R2": float(1 - square / measured.var()), "RMSE": float(square**0.5), "MAE": float(np.abs(errors).mean())}


def _least_squares(charges: NDArray[np.float64], pka: NDArray[np.float64]) -> Qspr:
    mean = charges.mean(axis=0)
    coefficients = np.linalg.lstsq(charges - mean, pka - pka.mean())[0]
    return Qspr(charges, pka, coefficients, float(pka.mean() - mean @ coefficients))
