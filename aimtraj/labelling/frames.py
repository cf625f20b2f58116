"""Structures to label, cut from the frames of a user's files."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from MDAnalysis import Universe
from MDAnalysis.lib.distances import minimize_vectors
from MDAnalysis.lib.mdamath import triclinic_box
from numpy.typing import NDArray

from aimtraj.errors import AimtrajError
from aimtraj.inputs import Trajectory
from aimtraj.inputs.selection import select_rows
from aimtraj.labelling.structure import Structure
from aimtraj.system.checks import place
from aimtraj.system.chemistry import Chemistry
from aimtraj.system.molecules import find_molecules
from aimtraj.system.records import Indices, System


def frame_structures(
    universe: Universe,
    system: System,
    trajectory: Trajectory,
    frames: Indices,
    select: str | None,
    most_atoms: int,
) -> Iterator[Structure]:
    """One cluster in vacuum for each frame: the whole molecules that `select` matches in that frame, or everything.

    The system's total charge, if stated, is taken as the cluster's.
    """
    for frame in frames.tolist():
        batch = trajectory.read(np.array([frame]), system.atoms.indices)
        positions, box, where = batch.positions[0].astype(float), batch.boxes[0], place(system, frame)
        rows = np.arange(len(positions))
        if not np.isfinite(positions).all():
            raise AimtrajError(f"{where}the coordinates are not finite. Stop before this frame.")
        if select is not None:
            universe.trajectory[frame]  # a selection by distance follows the frame
            rows = np.sort(select_rows(universe, system.atoms, select, "the selection"))
        if len(rows) > most_atoms:
            raise AimtrajError(
                f"{where}{len(rows)} atoms are more than the limit of {most_atoms}; time and memory grow with their "
                "cube. Choose a cluster with --select, or raise --max-atoms."
            )
        molecules = find_molecules(system.atoms.numbers, positions, box if box.any() else None)
        chosen = np.isin(molecules.bonds, rows)
        if len(cut := molecules.bonds[chosen[:, 0] != chosen[:, 1]]):
            raise AimtrajError(
                f"{where}the selection cuts the bond between {' and '.join(map(system.atoms.describe, cut[0]))}. "
                "Select whole molecules, as in 'same residue as (...)'."
            )
        cluster = _gathered(positions[rows], box) if box.any() else positions[rows]
        first, second = np.searchsorted(rows, molecules.bonds[chosen[:, 0]]).T
        if not np.allclose(cluster[second] - cluster[first], molecules.vectors[chosen[:, 0]], atol=0.01):
            raise AimtrajError(
                f"{where}a molecule is bonded to its own image. Cut a finite cluster from it and cap it."
            )
        charges = None if system.topology_charges is None else system.topology_charges[rows]
        part = replace(system, atoms=system.atoms.take(rows), topology_charges=charges)
        charge = Chemistry(part, cluster, np.zeros((3, 3)), frame).total_charge
        try:
            yield Structure.from_atoms(part.atoms.numbers, cluster, charge)
        except AimtrajError as error:
            raise AimtrajError(f"{where}{error}") from None


def _gathered(positions: NDArray[np.float64], box: NDArray[np.float64]) -> NDArray[np.float64]:
    """The images that make one compact cluster. Atoms join by their shortest link, so molecules come out whole."""
    cell = np.linalg.cholesky(box @ box.T)  # the same box, turned as MDAnalysis wants it
    turn = np.linalg.solve(box, cell)
    offsets = ((positions[None] - positions[:, None]) @ turn).reshape(-1, 3)
    links = (minimize_vectors(offsets, triclinic_box(*cell)) @ turn.T).reshape(len(positions), -1, 3)
    lengths, placed, cluster = np.linalg.norm(links, axis=2), np.arange(len(positions)) == 0, positions.copy()
    while not placed.all():
        old, new = divmod(np.where(placed[:, None] & ~placed, lengths, np.inf).argmin(), len(positions))
        shift = np.linalg.solve(box.T, cluster[old] + links[old, new] - positions[new]).round()
        cluster[new], placed[new] = positions[new] + shift @ box, True
    return cluster
