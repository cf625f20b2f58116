"""From the ways in which users name atoms to topology indices."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from MDAnalysis import Universe
from MDAnalysis.core.groups import AtomGroup, UpdatingAtomGroup

from aimtraj.errors import AimtrajError
from aimtraj.system.records import Atoms, Indices

type Selection = str | AtomGroup | Sequence[int] | Indices | int


def source_name(universe: Universe) -> str:
    """The topology's file, for messages."""
    name = getattr(universe.filename, "name", None) if hasattr(universe.filename, "read") else universe.filename
    return str(name) if isinstance(name, str) or hasattr(name, "__fspath__") else "the topology"


def select(universe: Universe, selection: Any, role: str) -> Indices:
    """The distinct topology indices of a selection string, MDAnalysis group, mask or list, in the order given."""
    where = f"{source_name(universe)}: {role}"
    if isinstance(selection, UpdatingAtomGroup):
        raise AimtrajError(
            f"{where} is an updating selection, but a result's columns are the same atoms in every frame. "
            "Select all the atoms that can take part (per_molecule and per_residue store only the contacts that "
            "occur), or freeze the present ones with `.atoms`."
        )
    if isinstance(selection, str):
        return _parse(universe, selection, where)
    if hasattr(selection, "universe"):
        if len(selection.universe.atoms) != len(universe.atoms):
            raise AimtrajError(f"{where} belongs to another Universe. Select it from the one that is analysed.")
        selection = selection.atoms.ix if hasattr(selection, "atoms") else selection.ix
    indices = np.atleast_1d(np.asarray(sorted(selection) if isinstance(selection, set | frozenset) else selection))
    count = len(universe.atoms)
    if indices.dtype == bool and indices.shape == (count,):
        return np.flatnonzero(indices)
    if indices.ndim != 1 or (indices.size and indices.dtype.kind not in "iu"):
        raise AimtrajError(f"{where} is not understood. Give a selection string, an AtomGroup or atom indices.")
    if (outside := (indices < 0) | (indices >= count)).any():
        raise AimtrajError(f"{where} has index {indices[outside][0]}. Give indices from 0 to {count - 1}.")
    return indices[np.sort(np.unique(indices, return_index=True)[1])].astype(np.int64)


def select_atoms(universe: Universe, selection: Any, role: str) -> AtomGroup:
    """The atoms of a selection, of which there must be some."""
    if len(indices := select(universe, selection, role)):
        return universe.atoms[indices]
    residues = list(dict.fromkeys(getattr(universe.residues, "resnames", ())))
    known = " ".join(map(str, residues[:30])) + (" ..." if len(residues) > 30 else "")
    raise AimtrajError(
        f"{_named(universe, selection, role)} is empty: it matches no atoms. Correct the selection: indices run from 0 "
        f"to {len(universe.atoms) - 1}" + (f", and the residue names are {known}." if residues else ".")
    )


def select_rows(universe: Universe, atoms: Atoms, selection: Any, role: str) -> Indices:
    """The rows of a selection's real atoms, of which there must be some."""
    indices = select_atoms(universe, selection, role).ix
    rows = np.minimum(atoms.rows(indices), len(atoms) - 1)
    if not len(rows := rows[atoms.indices[rows] == indices]):
        raise AimtrajError(
            f"{_named(universe, selection, role)} holds only virtual sites or excluded atoms. Select real atoms."
        )
    return rows


def _named(universe: Universe, selection: Any, role: str) -> str:
    return f"{source_name(universe)}: {role}" + (f" ({selection!r})" if isinstance(selection, str) else "")


def _parse(universe: Universe, text: str, where: str) -> Indices:
    try:
        with warnings.catch_warnings(action="ignore"):
            return universe.select_atoms(text).ix
    except Exception as error:  # the parser raises whatever the failing keyword does
        raise AimtrajError(
            f"{where} ({text!r}) cannot be selected: {str(error).rstrip('.')}. Use MDAnalysis's selection language "
            "with what this topology has, such as 'resname LIG' or 'index 0:2'."
        ) from None
