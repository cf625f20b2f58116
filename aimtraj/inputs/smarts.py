"""Functional groups by SMARTS, on the bonds of a frame."""

from typing import Any

import numpy as np

from aimtraj.errors import AimtrajError
from aimtraj.inputs.groups import split
from aimtraj.inputs.limits import MOST_MATCHES
from aimtraj.system.records import Indices


def find_matches(smarts: str, rows: Indices, numbers: Indices, molecules: Indices, bonds: Indices) -> list[Indices]:
    """The rows of each match that lies within `rows`, with the hydrogens of its atoms."""
    try:
        from rdkit import Chem, rdBase
    except ImportError:
        raise AimtrajError("Groups by SMARTS need RDKit: pip install 'aimtraj[chem]'.") from None

    allowed = np.zeros(len(numbers), bool)
    allowed[rows] = True
    bonds = bonds[np.argsort(molecules[bonds[:, 0]], kind="stable")]
    owners = molecules[bonds[:, 0]]
    known: dict[bytes, list[Indices]] = {}  # identical molecules, such as solvent, are matched once
    found = []
    with rdBase.BlockLogs():
        if not smarts.strip() or (pattern := Chem.MolFromSmarts(smarts)) is None:
            raise AimtrajError(f"{smarts!r} is not a SMARTS pattern. Write one such as '[NX3H2]' or 'c1ccccc1'.")
        for members in split(np.flatnonzero(np.isin(molecules, molecules[rows])), molecules):
            start, stop = np.searchsorted(owners, molecules[members[0]] + np.arange(2))
            local = np.unique(np.sort(np.searchsorted(members, bonds[start:stop]), axis=1), axis=0)
            key = numbers[members].tobytes() + b"|" + local.tobytes()
            if key not in known:
                known[key] = _matches(pattern, numbers[members], local)
            found += [
                members[match] for match in known[key] if allowed[members[match[numbers[members[match]] > 1]]].all()
            ]
    return sorted((match for match in found if allowed[match].any()), key=lambda match: match.tolist())


def _matches(pattern: Any, numbers: Indices, bonds: Indices) -> list[Indices]:
    from MDAnalysis.converters.RDKitInferring import MDAnalysisInferrer
    from rdkit import Chem

    skeleton = Chem.RWMol()
    for place, number in enumerate(numbers.tolist()):
        atom = Chem.Atom(number)
        atom.SetNoImplicit(True)
        atom.SetIntProp("_MDAnalysis_index", place)  # the inferrer reorders atoms, and keeps this
        skeleton.AddAtom(atom)
    for first, second in bonds.tolist():
        if first != second:
            skeleton.AddBond(first, second, Chem.BondType.SINGLE)
    skeleton.UpdatePropertyCache(strict=False)
    molecule = MDAnalysisInferrer()(skeleton)
    matches = molecule.GetSubstructMatches(pattern, maxMatches=MOST_MATCHES + 1)
    if len(matches) > MOST_MATCHES:
        raise AimtrajError(f"A SMARTS pattern matches one molecule over {MOST_MATCHES:,} times. Make it narrower.")
    groups = set()
    for match in matches:
        atoms = [molecule.GetAtomWithIdx(place) for place in match]
        atoms += [other for atom in atoms for other in atom.GetNeighbors() if other.GetAtomicNum() == 1]
        groups.add(frozenset(atom.GetIntProp("_MDAnalysis_index") for atom in atoms))
    return [np.array(sorted(group)) for group in groups]
