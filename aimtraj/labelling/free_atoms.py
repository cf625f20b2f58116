"""Spherical free atoms: the SCF's first guess, and the part of the density that is too sharp to interpolate."""

import warnings
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from aimtraj.labelling.method import Method

RADIAL_STEP = 0.005  # bohr
RADII = np.arange(0, 12, RADIAL_STEP)


@dataclass(frozen=True, eq=False)
class FreeAtom:
    """A neutral atom by Hartree-Fock, in a method's basis."""

    orbitals: NDArray[np.float64]  # (functions, orbitals), each scaled by √(occupation / 2)
    density: NDArray[np.float64]  # on RADII, the core included
    core: NDArray[np.float64]  # on RADII, the density of the electrons that a core potential replaces


@cache
def free_atom(number: int, method: Method) -> FreeAtom:
    """The free atom of an element."""
    from pyscf.scf.hf import init_guess_by_atom

    atom = method.molecule(np.array([number]), np.zeros((1, 3)))
    with warnings.catch_warnings(action="ignore"):  # PySCF trips its own deprecation warnings here
        occupations, vectors = np.linalg.eigh(init_guess_by_atom(atom))
    occupied = occupations > 1e-8
    orbitals = vectors[:, occupied] * np.sqrt(occupations[occupied] / 2)
    valence = 2 * np.square(atom.eval_gto("GTOval", np.outer(RADII, [0, 0, 1])) @ orbitals).sum(axis=1)
    core = _core_density(number, atom.atom_nelec_core(0))
    return FreeAtom(orbitals, valence + core, core)


def _core_density(number: int, electrons: int) -> NDArray[np.float64]:
    """The innermost shells, from the all-electron ANO-RCC basis, whose first functions are the atom's orbitals."""
    from pyscf import gto

    density = np.zeros_like(RADII)
    if electrons:
        atom = gto.M(atom=[(number, (0, 0, 0))], basis="ano", spin=None, verbose=0)
        values = atom.eval_gto("GTOval", np.outer(RADII, [0, 0, 1]))
        for momentum, count in enumerate(gto.ecp.core_configuration(electrons, atom.atom_pure_symbol(0))):
            first = atom.ao_loc[momentum]
            density += 2 * np.square(values[:, first : first + count * (2 * momentum + 1)]).sum(axis=1)
    return density
