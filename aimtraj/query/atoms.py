"""Atoms as people name them, and their properties."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from aimtraj.errors import AimtrajError
from aimtraj.query.contacts import listing, valid_among
from aimtraj.query.source import pieces
from aimtraj.results import Results
from aimtraj.system.elements import SYMBOLS
from aimtraj.system.records import Atoms

_TITLES = {
    "charges": "Charge",
    "raw_charges": "Charge before equilibration",
    "localization": "Localization index",
    "uncertainty": "Uncertainty of q",
    "localization_uncertainty": "Uncertainty of λ",
}


def symbols(atoms: Atoms) -> NDArray[np.str_]:
    """(atoms,) element symbols."""
    return np.array(SYMBOLS)[atoms.numbers]


def residue_labels(atoms: Atoms) -> NDArray[np.object_]:
    """(atoms,) each one's residue, as ALA12: with the segment where several have it, and numbered if still alike."""
    _, first, inverse = np.unique(atoms.residues, return_index=True, return_inverse=True)
    return np.array(atoms.residue_names(first), object)[inverse]


def atom_labels(atoms: Atoms) -> NDArray[np.object_]:
    """(atoms,) as "ALA12 CB", or as "C7" (element and topology index) where the atoms have no names of their own."""
    unnamed = (atoms.names == symbols(atoms)) & (atoms.resnames == "UNK")
    numbered = np.strings.add(atoms.names, atoms.indices.astype(str)).astype(object)
    return np.where(unnamed, numbered, residue_labels(atoms) + " " + atoms.names.astype(object))


def atom_tables(results: Results) -> dict[str, Any]:
    """Every (frames, reported atoms) table by name: the properties, then their uncertainties."""
    tables = {}
    for kind in ("atom", "uncertainty"):
        for name in results.header.atom_units:
            if f"{kind}/{name}" in results.tables and len(results.atom_indices):
                title = name if kind == "atom" else "uncertainty" if name == "charges" else f"{name}_uncertainty"
                tables[title] = results.tables[f"{kind}/{name}"]
    return tables


def property_name(results: Results, name: str | None) -> str:
    """An atom property that the result has. Default: its first, which is the charge where there is one."""
    held = list(atom_tables(results))
    if not held:
        raise AimtrajError("This result holds contacts but no atom's values. Run again with some atoms selected.")
    name = {None: "charges" if "charges" in held else held[0], "charge": "charges"}.get(name, name)
    if name not in held:
        raise AimtrajError(f"This result has no atom property {name!r}. It has {listing(held)}.")
    return str(name)


def property_title(results: Results, name: str) -> str:
    """An atom property with its unit, as on an axis."""
    unit = results.header.atom_units.get("charges" if name == "uncertainty" else name.removesuffix("_uncertainty"))
    return _TITLES.get(name, name) + (f" ({unit})" if unit else "")


def atom_columns(results: Results, atoms: ArrayLike | str | None) -> NDArray[np.intp]:
    """The columns of reported atoms: a group's, an AtomGroup's, those with these topology indices, or (None) all."""
    reported = results.atom_indices
    if atoms is None:
        return np.arange(len(reported))
    wanted = atom_indices(results, atoms)
    if len(missing := wanted[~np.isin(wanted, reported)]):
        raise AimtrajError(f"Atom {missing[0]} was not reported. Choose from `atom_indices`, or run again with it.")
    order = np.argsort(reported)
    return order[np.searchsorted(reported, wanted, sorter=order)]


def atom_indices(results: Results, atoms: Any) -> NDArray[np.intp]:
    """Topology indices from a group's name, an AtomGroup or indices."""
    if isinstance(atoms, str):
        if atoms not in results.header.groups:
            raise AimtrajError(f"This result has no group {atoms!r}. It has {listing(results.groups)}.")
        atoms = results.header.groups[atoms]
    indices = np.ravel(getattr(atoms, "indices", atoms))
    if not len(indices) or indices.dtype.kind not in "iu":
        raise AimtrajError(
            "Give atoms as a group's name, an AtomGroup or a list of topology indices, with at least one."
        )
    return indices.astype(np.intp)


def moments(results: Results, table: Any, rows: NDArray[np.intp]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """(columns,) the mean and standard deviation of a table over the valid frames among these rows."""
    wanted = valid_among(results, rows)
    if not wanted.any():
        return np.full(table.shape[1], np.nan), np.full(table.shape[1], np.nan)
    first = int(wanted.argmax())
    origin = np.asarray(table[first], float)  # summing about a typical value keeps the variance's digits
    total, squares = np.zeros_like(origin), np.zeros_like(origin)
    for part, piece in pieces(table, first):
        offsets = piece[wanted[part]] - origin
        total += offsets.sum(axis=0)
        squares += np.einsum("ij,ij->j", offsets, offsets)
    shift = total / wanted.sum()
    return origin + shift, np.sqrt(np.maximum(0, squares / wanted.sum() - shift**2))
