"""Families of groups: one for each residue, molecule or SMARTS match."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from aimtraj.inputs.selection import Selection
from aimtraj.system.records import Atoms, Indices


@dataclass(frozen=True, eq=False)
class Family:
    """Groups that stand under one name in `groups` and `contacts`."""

    by: Literal["residue", "molecule", "match"]
    selection: Selection
    smarts: str = ""


def per_residue(selection: Selection = "all") -> Family:
    """A group for the selected atoms of each residue, named like "ASP25"."""
    return Family("residue", selection)


def per_molecule(selection: Selection = "all") -> Family:
    """A group for the selected atoms of each molecule of the first frame.

    It is named for its residue if it is one, as "WAT7", and else numbered after the family, as "guest_2".
    """
    return Family("molecule", selection)


def per_match(smarts: str, selection: Selection = "all") -> Family:
    """A group for each match of a SMARTS pattern that lies in the selection, with the matched atoms' hydrogens.

    The groups are numbered after the family, as "NH2_1". This needs RDKit.
    """
    return Family("match", selection, smarts)


def split(rows: Indices, labels: Indices) -> list[Indices]:
    """`rows` divided by their labels, in the order of the topology."""
    rows = np.sort(rows)
    rows = rows[np.argsort(labels[rows], kind="stable")]
    return sorted(np.split(rows, np.flatnonzero(np.diff(labels[rows])) + 1), key=lambda part: part[0])


def member_names(family: str, by: str, parts: list[Indices], atoms: Atoms) -> list[str]:
    """A distinct name for each member of a family."""
    firsts = np.array([part[0] for part in parts])
    residues = atoms.residues[firsts]
    whole_residues = len(set(residues.tolist())) == len(parts) and np.array_equal(
        atoms.residues[np.concatenate(parts)], np.repeat(residues, [len(part) for part in parts])
    )
    if by == "match" or not whole_residues or (by == "molecule" and not atoms.residues.any()):
        return [f"{family}_{number}" for number in range(1, len(parts) + 1)]
    return atoms.residue_names(firsts)
