"""EEM charges for a library of molecules whose bonds are known, all in one call."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from aimtraj.errors import AimtrajError
from aimtraj.kernels.jit import kernel
from aimtraj.models.eem.parameters import ORDERS, ParameterSet, load_parameters
from aimtraj.models.eem.solver import MOST_ATOMS, Problem, solve
from aimtraj.system.elements import SYMBOLS
from aimtraj.system.records import Indices

_BOND_LENGTHS = 0.5, 3.5  # Å

type Entry = tuple[Any, Any, Any, Any]


@dataclass(frozen=True, eq=False)
class Library:
    """Structures end to end. Make one with `from_arrays` or `from_rdkit`."""

    numbers: Indices  # (N,)
    positions: NDArray[np.float64]  # (N, 3), Å
    formal_charges: NDArray[np.float64]  # (N,)
    bonds: Indices  # (B, 3) two atoms, counted through the whole library, and the order
    starts: Indices  # (structures + 1,) into the atoms

    @classmethod
    def from_arrays(cls, entries: Iterable[Entry]) -> Self:
        """From each structure's atomic numbers (n,), positions (n, 3), formal charges (n,) and bonds (b, 3): two
        atoms counted from 0, and the order, 1 to 3. Every hydrogen must be there."""
        entries = list(entries)
        try:
            numbers, positions, charges, bonds = ([entry[k] for entry in entries] for k in range(4))
            sizes, *others = ([len(part) for part in column] for column in (numbers, positions, charges))
            tables = [np.asarray(part, float).reshape(len(part), 3) for part in bonds]
            given = np.concatenate([np.zeros((0, 3)), *tables])
            z = np.concatenate([np.zeros(0, np.int64), *numbers], casting="same_kind", dtype=np.int64)
            xyz, formal = np.concatenate([np.zeros((0, 3)), *positions]), np.concatenate([np.zeros(0), *charges])
        except (TypeError, ValueError, IndexError) as error:
            raise AimtrajError(
                f"Give atomic numbers (n,), positions (n, 3), formal charges (n,) and bonds (b, 3) for each ({error})."
            ) from error
        links = np.nan_to_num(given).astype(np.int64)
        starts, owners = np.cumsum([0, *sizes]), np.repeat(np.arange(len(sizes)), list(map(len, tables)))
        inside = (links[:, :2] >= 0) & (links[:, :2] < np.diff(starts)[owners, None])
        faults = {
            "arrays of different lengths": np.flatnonzero((np.array(others) != sizes).any(axis=0)),
            "a bond to an atom that it lacks": owners[~inside.all(axis=1)],
            "a bond whose order is not 1, 2 or 3": owners[~np.isin(given[:, 2], (1, 2, 3))],
            "an atom that is no element": starts.searchsorted(np.flatnonzero((z < 1) | (z >= len(SYMBOLS))), "right")
            - 1,
        }
        for fault, structures in faults.items():
            if len(structures):
                raise AimtrajError(f"Structure {structures[0]} has {fault}. Correct it.")
        links[:, :2] += starts[owners, None]
        library = cls(z, np.ascontiguousarray(xyz, np.float64), formal, links, starts)
        lengths = np.linalg.norm(xyz[links[:, 0]] - xyz[links[:, 1]], axis=1)
        if len(odd := np.flatnonzero(~((lengths > _BOND_LENGTHS[0]) & (lengths < _BOND_LENGTHS[1])))):
            where = library.describe(links[odd[0], 0])
            raise AimtrajError(f"{where} has a bond of {lengths[odd[0]]:.2f} Å. Give 3D coordinates in Å.")
        return library

    @classmethod
    def from_rdkit(cls, molecules: Iterable[Any]) -> Self:
        """From RDKit molecules with every hydrogen and a 3D conformer."""
        return cls.from_arrays(itertools.starmap(_entry, enumerate(molecules)))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def describe(self, atom: int) -> str:
        """An atom as a message begins with it."""
        structure = np.searchsorted(self.starts, atom, "right") - 1
        return f"In structure {structure}, atom {atom - self.starts[structure]}"


def eem_charges(
    molecules: Library | Iterable[Any],
    parameters: ParameterSet | str | PathLike[str] = "aimtraj",
    *,
    skip_unknown: bool = False,
) -> list[NDArray[np.float64]]:
    """EEM charges of many structures, with the bonds and formal charges that they state.

    Parameters
    ----------
    molecules : a `Library`, or RDKit molecules with every hydrogen and a 3D conformer
    parameters : a set, its name, or the path of its file
    skip_unknown : give NaN for a molecule with a type that the set lacks, in place of refusing the library

    Returns
    -------
    Each structure's charges (n,). In a salt or a complex, each molecule keeps its own total.
    """
    parameters = load_parameters(parameters)
    library = molecules if isinstance(molecules, Library) else Library.from_rdkit(molecules)
    if not len(library.numbers):
        return [np.zeros(0)] * len(library)
    walk, starts, orders = _group(len(library.numbers), library.bonds)
    types = (ORDERS * library.numbers + orders).astype(np.int32)
    if not skip_unknown:
        parameters.check(types, orders > 0, library.describe)
    if (sizes := np.diff(starts)).max() > MOST_ATOMS:
        where = library.describe(walk[starts[sizes.argmax()]])
        raise AimtrajError(f"{where} is in a molecule of more than {MOST_ATOMS:,} atoms. Use the default model.")
    totals, none = np.add.reduceat(library.formal_charges[walk], starts[:-1]), np.zeros((1, 3, 3))
    problem = Problem(
        library.positions[None], none, none, walk, np.full(len(walk), -1), starts, totals, types[None, walk]
    )
    charges = np.empty(len(walk))
    charges[walk] = solve(problem, parameters, lambda work, n, *arguments: [work(0, n, *arguments)])[0]
    if not skip_unknown and not np.isfinite(charges).all():
        where = library.describe(int(np.isfinite(charges).argmin()))
        raise AimtrajError(f"{where} is in a molecule whose EEM equations are singular. Check that no atoms coincide.")
    return [charges[start:stop] for start, stop in itertools.pairwise(library.starts.tolist())]


def _entry(place: int, mol: Any) -> Entry:
    if not hasattr(mol, "GetNumConformers") or not (mol.GetNumConformers() and mol.GetConformer().Is3D()):
        raise AimtrajError(
            f"Structure {place} is not an RDKit molecule with a 3D conformer. Embed it, or leave it out."
        )
    if mol.GetNumAtoms(onlyExplicit=False) > mol.GetNumAtoms():
        raise AimtrajError(f"Structure {place} has implicit hydrogens. Read it with removeHs=False, or add them.")
    numbers, charges, bonds = rdkit_arrays(mol)
    return numbers, mol.GetConformer().GetPositions(), charges, bonds


def rdkit_arrays(mol: Any) -> tuple[list[int], list[int], list[tuple[int, int, int]]]:
    """An RDKit molecule's atomic numbers, formal charges, and bonds with their orders in a Kekulé structure."""
    from rdkit import Chem

    mol = Chem.Mol(mol)
    Chem.Kekulize(mol, clearAromaticFlags=True)
    atoms = list(map(mol.GetAtomWithIdx, range(mol.GetNumAtoms())))
    bonds = map(mol.GetBondWithIdx, range(mol.GetNumBonds()))
    return (
        [atom.GetAtomicNum() for atom in atoms],
        [atom.GetFormalCharge() for atom in atoms],
        [(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx(), int(bond.GetBondTypeAsDouble())) for bond in bonds],
    )


@kernel
def _group(n: int, bonds: Any) -> tuple[Any, Any, Any]:
    """The atoms molecule by molecule, where each molecule starts, and each atom's highest bond order."""
    roots, orders = np.arange(n), np.zeros(n, np.int64)
    for k in range(len(bonds)):
        a, b = bonds[k, 0], bonds[k, 1]
        orders[a], orders[b] = max(orders[a], bonds[k, 2]), max(orders[b], bonds[k, 2])
        while roots[a] != roots[b]:  # Rem's union: every atom points to an earlier one
            if roots[a] < roots[b]:
                a, b = b, a
            above, roots[a] = roots[a], roots[b]
            a = above
    ends, count = np.zeros(n + 2, np.int64), 0
    for atom in range(n):
        is_first = roots[atom] == atom
        roots[atom] = count if is_first else roots[roots[atom]]
        count += is_first
        ends[roots[atom] + 2] += 1
    ends, walk = np.cumsum(ends[: count + 2]), np.empty(n, np.int64)
    for atom in range(n):
        walk[ends[roots[atom] + 1]] = atom
        ends[roots[atom] + 1] += 1
    return walk, ends[:-1], orders
