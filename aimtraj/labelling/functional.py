"""The semilocal exchange-correlation potential on a grid."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from aimtraj.kernels.jit import kernel
from aimtraj.labelling.basis import F32, Basis, compact_order

if TYPE_CHECKING:
    from pyscf.gto import Mole

_INGREDIENTS = {"HF": 0, "LDA": 1, "GGA": 4, "MGGA": 5}  # how many of ρ, ∇ρ and τ a functional reads
_EMPTY = 1e-9  # e/bohr³; below it float32 derivatives are noise

type _Block = tuple[NDArray[np.int64], NDArray[np.float32], NDArray[np.float32], NDArray[np.float32]]


class GridPotential:
    """A functional on one of PySCF's grids."""

    def __init__(self, molecule: Mole, basis: Basis, functional: str, level: int) -> None:
        from pyscf import dft

        grids = dft.Grids(molecule)
        grids.level, grids.alignment = level, 0
        grids.build(sort_grids=False)
        kept = np.flatnonzero(np.abs(grids.weights) > 1e-11)
        kept = kept[compact_order(grids.coords[kept])]
        self.points, self.weights = grids.coords[kept], grids.weights[kept]
        self.basis, self.functional, self.numint = basis, functional, dft.numint.NumInt()
        self.kind = dft.libxc.xc_type(functional)

    def matrix(self, orbitals: NDArray[np.float64]) -> NDArray[np.float64]:
        """The potential's matrix V, for doubly occupied `orbitals`."""
        cartesian = self.basis.cartesian
        total = np.zeros((len(cartesian), len(cartesian)))
        for active, values, _, potential in self._blocks(orbitals):
            total[np.ix_(active, active)] += values @ _apply(potential, values).T
        return cartesian.T @ total @ cartesian

    def on_occupied(self, orbitals: NDArray[np.float64]) -> NDArray[np.float64]:
        """V C: all that self-consistency depends on, at a fraction of the cost of V."""
        total = np.zeros((len(self.basis.cartesian), orbitals.shape[1]))
        for active, values, occupied, potential in self._blocks(orbitals):
            total[active] += values @ _apply(potential, occupied).T
        return self.basis.cartesian.T @ total

    def _blocks(self, orbitals: NDArray[np.float64]) -> Iterator[_Block]:
        count = _INGREDIENTS[self.kind]
        if not count:
            return
        expanded = (self.basis.cartesian @ orbitals).astype(F32)
        for run, active, values in self.basis.blocks(self.points, gradient=True):
            occupied = expanded[active].T @ values
            density = _ingredients(occupied)
            derivatives = self.numint.eval_xc_eff(self.functional, density[:count], xctype=self.kind, spin=0)[1]
            potential = np.zeros(density.shape, F32)
            potential[:count] = np.where(density[0] > _EMPTY, derivatives * self.weights[run], 0)
            yield active, values, occupied, potential


@kernel
def _ingredients(orbitals: NDArray[np.float32]) -> NDArray[np.float64]:
    """ρ, ∇ρ and τ, (5, points), from orbitals with their gradients."""
    n = orbitals.shape[1] // 4
    result = np.zeros((5, n))
    for orbital in orbitals:
        for p in range(n):
            result[0, p] += 2.0 * orbital[p] * orbital[p]
        for axis in range(1, 4):
            slope = orbital[axis * n :]
            for p in range(n):
                result[axis, p] += 4.0 * orbital[p] * slope[p]
                result[4, p] += 1.0 * slope[p] * slope[p]
    return result


@kernel
def _apply(potential: NDArray[np.float32], functions: NDArray[np.float32]) -> NDArray[np.float32]:
    """The potential acting on functions with their gradients, such that <f|V|g> is f · result(g)."""
    n = potential.shape[1]
    result = np.empty_like(functions)
    for row in range(len(functions)):
        value, out = functions[row], result[row]
        for p in range(n):
            out[p] = potential[0, p] * value[p]
        for axis in range(1, 4):
            slope, flux = value[axis * n :], out[axis * n :]
            for p in range(n):
                out[p] += potential[axis, p] * slope[p]
            for p in range(n):
                flux[p] = potential[axis, p] * value[p] + F32(0.5) * potential[4, p] * slope[p]
    return result
