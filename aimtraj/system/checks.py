"""Geometries that would give plausible but wrong numbers."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aimtraj.errors import AimtrajError
from aimtraj.kernels.cells import DISTANCE, FOUND_SIZE, ID, search
from aimtraj.kernels.jit import kernel
from aimtraj.kernels.lattice import reduce_boxes
from aimtraj.neighbors import Graph, Rows
from aimtraj.system.elements import COVALENT_RADII
from aimtraj.system.molecules import BONDING_RADII, BROKEN, Molecules, find_molecules
from aimtraj.system.records import Indices, System

MOST_ATOMS = 10_000_000
MOST_CONTACTS = 2_000_000
MOST_DENSITY = 0.5  # atoms per Å³; diamond has 0.18
_LEAST_HEIGHT = 1.5  # Å between the faces of a box
_FARTHEST = 1e9  # Å
_BOHR = 0.529177
_CORE_RADII = np.minimum(0.55 * COVALENT_RADII, 0.7)  # no two atoms are closer than the sum of these,
_CLOSEST = 0.45  # or than this


def place(system: System, frame: int | None) -> str:
    """How a message about a frame begins."""
    parts = [system.source] * bool(system.source) + [f"frame {frame}"] * (frame is not None)
    return ", ".join(parts) + ": " if parts else "In this structure, "


def whole_charge(charge: Any) -> int:
    """A charge that the user gave, perhaps as a sum of partial charges."""
    if not isinstance(charge, Real) or not abs(float(charge) - np.round(float(charge))) < 0.01:
        raise AimtrajError(f"A charge of {charge!r} cannot be used. Give a whole number, such as -1.")
    return round(float(charge))


def usable(positions: NDArray[np.floating]) -> NDArray[np.bool_]:
    """Which of the arrays along the first axis hold only finite coordinates of a sane size."""
    flat = positions.reshape(len(positions), -1)
    return (flat.max(axis=1) < _FARTHEST) & (flat.min(axis=1) > -_FARTHEST)


def check_boxes(system: System, boxes: NDArray[np.float64], frames: Any) -> None:
    """Refuse a box that is too small for its atoms, which the search would never finish tiling."""
    if not boxes.any():
        return
    _, inverses, volumes = reduce_boxes(boxes)
    thin = (inverses**2).sum(axis=1).max(axis=1) > _LEAST_HEIGHT**-2
    for k in np.flatnonzero(boxes.any(axis=(1, 2)) & (thin | (volumes * MOST_DENSITY < len(system.atoms)))):
        raise AimtrajError(
            f"{place(system, frames[k])}the box, with edges of {np.linalg.norm(boxes[k], axis=1).round(3).tolist()} "
            f"Å, is too small for {len(system.atoms)} atoms (the limits are {MOST_DENSITY} atoms per Å³ and "
            f"{_LEAST_HEIGHT} Å across). Give lengths in Å, not nm, or give no box."
        )


def count_close(system: System, graph: Graph, frames: Any) -> NDArray[np.int32]:
    """How many atoms are within bonding range of each row. Refuses atoms that overlap."""
    numbers = system.atoms.numbers[graph.atoms]
    counts, row, other, distance = _count_close(graph.rows, numbers, BONDING_RADII, _CORE_RADII)
    if row < 0:
        return counts
    where, atom = place(system, frames[graph.frames[row]]), system.atoms.describe(graph.atoms[row])
    if other < 0:
        raise AimtrajError(
            f"{where}matter around {atom} is denser than any solid. Check that lengths are in Å, not nm."
        )
    raise AimtrajError(
        f"{where}{atom} and {system.atoms.describe(graph.atoms[other])} overlap: they are {distance:.2f} Å apart. "
        "Check that lengths are in Å, not nm, and that the box is right; remove duplicate atoms, and exclude "
        "alchemical ones."
    )


@kernel
def _count_close(rows: Rows, numbers: Any, radii: Any, cores: Any) -> tuple[Any, int, int, float]:
    cutoff = 1.9
    for z in numbers:
        cutoff = max(cutoff, 2 * radii[z] + BROKEN)
    counts, found = np.zeros(len(numbers), np.int32), np.empty(FOUND_SIZE, np.float32)
    for row in range(len(numbers)):
        z = numbers[row]
        n = search(rows.cells, rows.frames[row], rows.slots[row], cutoff, rows.ids, 0.0, found)
        for e in range(n):
            other, distance = int(found[ID + e]), found[DISTANCE + e]
            if distance < max(cores[z] + cores[numbers[other]], _CLOSEST):
                return counts, row, other, distance
            counts[row] += distance < radii[z] + radii[numbers[other]] + BROKEN
        if n > 5 * cutoff**3:
            return counts, row, -1, 0.0
    return counts, -1, -1, 0.0


def check_complete(system: System, molecules: Molecules, positions: Any, box: Any, frame: int | None) -> None:
    """Refuse lengths in bohr, and skeletons that lack their hydrogens, even where the charge is stated."""
    numbers, bonds = system.atoms.numbers, molecules.bonds
    hydrogens, held = (numbers == 1).sum(), (numbers[bonds] == 1).sum()
    if len(numbers) > 2 and not len(bonds):
        shrunk = find_molecules(numbers, positions * _BOHR, None if box is None else box * _BOHR)
        if len(np.unique(shrunk.bonds)) >= 0.9 * len(numbers) and np.abs(_stretch(numbers, shrunk)).max() < 0.35:
            raise AimtrajError(
                f"{place(system, frame)}no atoms are bonded, but they would be if lengths were in bohr. Convert them "
                "to Å."
            )
    starved = _starved_carbons(numbers, molecules)
    if not len(starved):
        return
    # A transition state has one or two such carbons. A united-atom model has many, or no C-H bond at all.
    bare = ~np.isin(molecules.labels[starved], molecules.labels[bonds[(numbers[bonds] == [1, 6]).all(axis=1), 0]])
    lone = np.bincount(bonds.ravel(), minlength=len(numbers)) == 0
    orderly = held >= hydrogens and not (lone & np.isin(numbers, (6, 7))).any()
    orderly &= np.quantile(_stretch(numbers, molecules), 0.95) < 0.15  # a force field's bonds, not a reaction's
    wrong = starved[bare | (np.bincount(molecules.labels[starved])[molecules.labels[starved]] > 4)]
    if len(wrong) and (orderly or system.total_charge is None):
        raise AimtrajError(
            f"{place(system, frame)}hydrogens are missing on {system.atoms.describe(wrong[0])}"
            + (f" and {len(wrong) - 1} more carbons" if len(wrong) > 1 else "")
            + ". Every atom must be explicit: add hydrogens to a crystal structure, and use no united-atom model."
        )


def _stretch(numbers: Indices, molecules: Molecules) -> NDArray[np.floating]:
    return np.linalg.norm(molecules.vectors, axis=1) - BONDING_RADII[numbers[molecules.bonds]].sum(axis=1)


def _starved_carbons(numbers: Indices, molecules: Molecules) -> Indices:
    """Carbons with one or two bonds whose lengths and angle are not those of multiple bonds."""
    ends, others = molecules.bonds.ravel(), molecules.bonds[:, ::-1].ravel()
    degree = np.bincount(ends, minlength=len(numbers))
    own = np.flatnonzero((numbers[ends] == 6) & (degree[ends] <= 2))
    vectors = molecules.vectors[own // 2] * (1 - 2 * (own[:, None] % 2))
    lengths = np.linalg.norm(vectors, axis=1)
    carbons, which = np.unique(ends[own], return_inverse=True)
    stretch = np.bincount(which, lengths - BONDING_RADII[6] - BONDING_RADII[numbers[others[own]]]) / degree[carbons]
    pull = np.zeros((len(carbons), 3))
    np.add.at(pull, which, vectors / lengths[:, None])
    bent = np.linalg.norm(pull, axis=1) > 0.7  # less than 139°
    in_chain = np.bincount(which, numbers[others[own]] == 6) > 0
    diatomic = np.bincount(molecules.labels)[molecules.labels[carbons]] == 2
    return carbons[bent & ~diatomic & (stretch > np.where(in_chain, -0.2, -0.1))]
