"""From a structure to its label."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from aimtraj.errors import AimtrajError
from aimtraj.labelling.ascent import build_field
from aimtraj.labelling.basins import basin_overlaps
from aimtraj.labelling.basis import Basis
from aimtraj.labelling.free_atoms import free_atom
from aimtraj.labelling.method import Method
from aimtraj.labelling.scf import solve
from aimtraj.labelling.structure import Structure
from aimtraj.labels import Label

if TYPE_CHECKING:
    from pyscf.gto import Mole

_EV_PER_HARTREE = 27.2114


class RejectedLabel(AimtrajError):
    """A calculation ran, but its result cannot be trusted."""


@dataclass(frozen=True)
class Limits:
    """What a calculation must meet to become a label."""

    electrons: float = 0.005  # e, the largest error in the electron count
    cycles: int = 50  # of the SCF
    gap: float = 0.3  # eV, the smallest gap between occupied and empty orbitals


def label_structure(structure: Structure, method: Method | None = None, limits: Limits | None = None) -> Label:
    """Compute QTAIM charges, localization and delocalization indices, by default at M06-2X/def2-TZVP.

    Raises `RejectedLabel` if the SCF or the electron count is outside `limits`.
    """
    method, limits = method or Method(), limits or Limits()
    method.check()
    numbers = structure.numbers
    molecule = method.molecule(numbers, _principal_frame(structure.positions), structure.total_charge)
    overlaps = _overlaps(molecule, numbers, method, limits)
    populations = 2 * np.einsum("aii->a", overlaps)
    if populations[-1] > limits.electrons:
        raise RejectedLabel(
            f"{populations[-1]:.3f} electrons belong to a maximum of the density that has no nucleus, so the atoms do "
            "not add up. Leave this structure out, or try another basis."
        )
    if not abs(missing := molecule.nelectron - populations[:-1].sum()) <= limits.electrons:
        raise RejectedLabel(
            f"The basins miss {missing:.2g} of {molecule.nelectron} electrons. Check the charge: an anion that cannot "
            "hold its electrons needs its solvent or a counter-ion."
        )
    flat = overlaps[:-1].reshape(len(numbers), -1)
    shared = 2 * flat @ flat.T
    valence = molecule.atom_charges()  # less than the atomic number where a core potential stands in for electrons
    return structure.labelled(
        charges=valence - populations[:-1],
        localization=np.diag(shared) + (numbers - valence),
        delocalization=np.maximum(2 * shared[np.triu_indices(len(numbers), 1)], 0),
        method=str(method),
    )


def _overlaps(molecule: Mole, numbers: NDArray[np.int32], method: Method, limits: Limits) -> NDArray[np.float64]:
    try:
        solution = solve(molecule, numbers, method, limits.cycles)
    except np.linalg.LinAlgError as error:
        raise RejectedLabel(f"The SCF broke down ({error}). Check the geometry, or try a smaller basis.") from error
    if not solution.converged:
        raise RejectedLabel(
            f"The SCF did not converge in {limits.cycles} cycles. Check the charge, and look for cut or broken bonds."
        )
    if solution.gap * _EV_PER_HARTREE < limits.gap:
        raise RejectedLabel(
            f"The orbital gap is only {solution.gap * _EV_PER_HARTREE:.2f} eV, so this is hardly a closed shell. "
            "Check the charge, and look for cut or broken bonds."
        )
    basis = Basis(molecule)
    field = build_field(basis, solution.orbitals, numbers, [free_atom(int(z), method) for z in numbers])
    return basin_overlaps(basis, solution.orbitals, numbers, field)


def _principal_frame(positions: NDArray[np.floating]) -> NDArray[np.float64]:
    """Centred and turned onto the principal axes, where the mesh about the structure is smallest."""
    centred = positions - positions.mean(axis=0, dtype=np.float64)
    return centred @ np.linalg.eigh(centred.T @ centred)[1]
