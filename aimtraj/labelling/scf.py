"""Closed-shell Kohn-Sham orbitals.

Iterations use a coarse grid, plus the difference between a fine grid and the coarse one as it was when last measured.
That difference hardly depends on the density, so a few passes over the fine grid give the fine grid's solution.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from aimtraj.labelling.basis import Basis
from aimtraj.labelling.fitting import FittedRepulsion
from aimtraj.labelling.free_atoms import free_atom
from aimtraj.labelling.functional import GridPotential
from aimtraj.labelling.method import Method

if TYPE_CHECKING:
    from pyscf.gto import Mole

type Matrix = NDArray[np.float64]

COARSE_LEVEL, FINE_LEVEL = 0, 2
TOLERANCE = 1e-4  # hartree, on the largest element of the commutator of F and D
_FIRST_REFINEMENT, _REFINEMENT_RATIO = 1e-2, 0.05
_SETTLED = 3e-3  # the correction is final once it was measured this close to the solution
_HISTORY = 10


@dataclass(frozen=True, eq=False)
class Solution:
    """The end of an SCF."""

    orbitals: Matrix  # (functions, occupied)
    gap: float  # hartree, between the highest occupied orbital and the next
    converged: bool
    cycles: int


class _Fock:
    """The Fock matrix, but for its semilocal part."""

    def __init__(self, molecule: Mole, functional: str) -> None:
        from pyscf import dft, scf

        omega, long_range, short_range = dft.numint.NumInt().rsh_and_hybrid_coeff(functional)
        self.repulsion = FittedRepulsion(molecule)
        # A pair left out of the repulsion loses the attraction that would have cancelled it.
        self.core = scf.hf.get_hcore(molecule) - molecule.intor("int1e_nuc", hermi=1) * (self.repulsion.row < 0)
        self.exchange = [(short_range, self.repulsion)] if short_range else []
        if omega:
            self.exchange.append((long_range - short_range, FittedRepulsion(molecule, omega)))

    def __call__(self, orbitals: Matrix) -> Matrix:
        fock = self.core + self.repulsion.coulomb(2 * orbitals @ orbitals.T)
        for share, repulsion in self.exchange:
            fock -= share * repulsion.exchange(orbitals)
        return fock


def solve(molecule: Mole, numbers: NDArray[np.integer], method: Method, max_cycles: int = 50) -> Solution:
    """Iterate from free atoms to self-consistency."""
    from scipy.linalg import block_diag

    basis, fock_of = Basis(molecule), _Fock(molecule, method.functional)
    coarse, fine = (GridPotential(molecule, basis, method.functional, level) for level in (COARSE_LEVEL, FINE_LEVEL))
    weights, vectors = np.linalg.eigh(molecule.intor("int1e_ovlp"))
    frame = vectors[:, weights > 1e-6] / np.sqrt(weights[weights > 1e-6])  # all below is in this orthonormal basis
    count = molecule.nelectron // 2

    orbitals = block_diag(*(free_atom(int(z), method).orbitals for z in numbers))
    potential = frame.T @ coarse.matrix(orbitals) @ frame
    fock = frame.T @ fock_of(orbitals) @ frame + potential
    correction = np.zeros_like(fock)
    history: list[tuple[Matrix, Matrix]] = []
    refine_below, refined, converged, cycles = _FIRST_REFINEMENT, np.inf, False, 0
    while True:
        energies, states = np.linalg.eigh(fock)
        occupied = states[:, :count]
        orbitals = frame @ occupied
        if converged or cycles == max_cycles:
            gap = energies[count] - energies[count - 1] if count < len(energies) else np.inf
            return Solution(orbitals, float(gap), converged, cycles)
        cycles += 1
        # Among the virtual orbitals the potential stays that of the first guess: there it only steers the steps.
        action = frame.T @ coarse.on_occupied(orbitals)
        fock = frame.T @ fock_of(orbitals) @ frame + potential + _operator(action - potential @ occupied, occupied)
        error = np.abs(_commutator(fock + correction, occupied)).max()
        if error < refine_below:
            correction = _operator(frame.T @ fine.on_occupied(orbitals) - action, occupied)
            refined = error = np.abs(_commutator(fock + correction, occupied)).max()
            refine_below = _REFINEMENT_RATIO * refined if refined > _SETTLED else 0
        converged = bool(error < TOLERANCE and refined < _SETTLED)
        history = [*history[1 - _HISTORY :], (fock, occupied)]
        fock = _extrapolate(history, correction)


def _commutator(fock: Matrix, occupied: Matrix) -> Matrix:
    product = fock @ occupied @ occupied.T
    return product - product.T


def _operator(action: Matrix, occupied: Matrix) -> Matrix:
    """The symmetric matrix that acts so on the occupied orbitals and vanishes among the virtual ones."""
    half = (action - 0.5 * occupied @ (occupied.T @ action)) @ occupied.T
    return half + half.T


def _extrapolate(history: list[tuple[Matrix, Matrix]], correction: Matrix) -> Matrix:
    """Pulay's DIIS. Errors are taken afresh, so the history outlives a change of the correction."""
    errors = np.array([_commutator(fock + correction, occupied).ravel() for fock, occupied in history])
    overlaps = errors @ errors.T
    scale = 1 / np.sqrt(np.diag(overlaps) + 1e-30)
    shares = scale * np.linalg.solve(overlaps * np.outer(scale, scale) + 1e-10 * np.eye(len(scale)), scale)
    return correction + np.tensordot(shares / shares.sum(), [fock for fock, _ in history], axes=1)
