"""Coulomb and exchange matrices by density fitting, with only the pairs of functions that overlap kept."""

import warnings
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from aimtraj.kernels.jit import kernel
from aimtraj.labelling.three_centre import ThreeCentre

if TYPE_CHECKING:
    from pyscf.gto import Mole


class FittedRepulsion:
    """Electron repulsion integrals as (μν|λσ) = Σ_P B[μν, P] B[λσ, P]; with `omega`, of erf(ω r) / r."""

    def __init__(self, molecule: Mole, omega: float = 0.0) -> None:
        from pyscf import df
        from scipy.linalg import blas, cholesky, lapack

        with warnings.catch_warnings(action="ignore"):
            auxiliary = df.make_auxmol(molecule, "def2-universal-jkfit")
        auxiliary.cart = False
        with auxiliary.with_range_coulomb(omega):
            metric = auxiliary.intor("int2c2e")
        metric[np.diag_indices_from(metric)] += 1e-9  # the long-range metric is singular
        inverse = lapack.dtrtri(cholesky(metric, lower=True), lower=True)[0]
        integrals = ThreeCentre(molecule, auxiliary, omega)
        self.first, self.second = integrals.first, integrals.second
        self.factors = np.empty((len(self.first), auxiliary.nao), np.float32)
        for run, batch in integrals.batches():
            # Rounded only afterwards: the product cancels too much for float32.
            self.factors[run] = blas.dtrmm(1.0, inverse, batch.T, lower=True, overwrite_b=True).T
        self._half = np.empty(0, np.float32)  # kept between calls: fresh pages cost as much as filling them
        self.row = np.full((molecule.nao, molecule.nao), -1)
        self.row[self.first, self.second] = self.row[self.second, self.first] = np.arange(len(self.first))

    def coulomb(self, density: NDArray[np.float64]) -> NDArray[np.float64]:
        """J of a density matrix."""
        weights = density[self.first, self.second] * np.where(self.first == self.second, 1, 2)
        return np.append(_coulomb(self.factors, weights), 0)[self.row]

    def exchange(self, orbitals: NDArray[np.float64]) -> NDArray[np.float64]:
        """K of the density matrix C Cᵀ."""
        if self._half.size < (size := orbitals.size * self.factors.shape[1]):
            self._half = np.empty(size, np.float32)
        half = self._half[:size].reshape(*orbitals.shape, -1)
        _half_transform(self.factors, self.row, np.ascontiguousarray(orbitals, np.float32), half)
        flat = half.reshape(len(half), -1)
        return (flat @ flat.T).astype(np.float64)


@kernel
def _coulomb(factors: NDArray[np.float32], weights: NDArray[np.float64]) -> NDArray[np.float64]:
    # Summed in float64: J nearly cancels the nuclear attraction.
    fitted, widened, result = np.zeros(factors.shape[1]), np.empty(factors.shape[1]), np.empty(len(factors))
    for pair in range(len(factors)):
        weight = weights[pair]
        for p in range(len(fitted)):
            fitted[p] += weight * factors[pair, p]
    for pair in range(len(factors)):
        for p in range(len(fitted)):
            widened[p] = factors[pair, p]
        result[pair] = np.dot(widened, fitted)
    return result


@kernel
def _half_transform(
    factors: NDArray[np.float32], row: NDArray[np.int64], orbitals: NDArray[np.float32], half: NDArray[np.float32]
) -> None:
    """half[μ, i, P] = Σ_ν C[ν, i] B[μν, P]."""
    gathered, coefficients = np.empty((len(row), factors.shape[1]), np.float32), np.empty_like(orbitals)
    for mu in range(len(row)):
        count = 0
        for nu in range(len(row)):
            pair = row[mu, nu]
            if pair >= 0:
                for p in range(factors.shape[1]):
                    gathered[count, p] = factors[pair, p]
                for i in range(orbitals.shape[1]):
                    coefficients[count, i] = orbitals[nu, i]
                count += 1
        np.dot(coefficients[:count].T, gathered[:count], half[mu])
