"""Coordinates that do not belong with their topology or their box."""

from dataclasses import replace

import numpy as np
from MDAnalysis import Universe

from aimtraj.errors import AimtrajError
from aimtraj.inputs.identify import are_type_numbers
from aimtraj.inputs.topology import topology_bonds
from aimtraj.inputs.trajectory import Trajectory
from aimtraj.inputs.wrappers import Transformed
from aimtraj.neighbors import build_graph
from aimtraj.system import checks
from aimtraj.system.elements import atomic_number
from aimtraj.system.molecules import BONDING_RADII
from aimtraj.system.records import Frames, Indices, System

_MOST_PDB_SERIALS = 99_999  # beyond them, CONECT records join the wrong atoms
_SAMPLE = 20_000  # bonds
_SHORTEST, _LONGEST = -0.4, 0.45  # a bond's length less its atoms' radii, in Å
_SAMPLE_ATOMS = 3000
_BOND_TO_HYDROGEN = 0.9, 1.15  # Å, from C, N or O
_CLASH = 0.8  # Å
_MISMATCH = "The trajectory does not match its topology: give the one that lists the same atoms in the same order."


def check_topology(universe: Universe, system: System, first: Frames, name: str) -> None:
    """Refuse coordinates of as many atoms as the topology has, but of other atoms or in another order."""
    if not checks.usable(first.positions)[0]:
        return
    if not hasattr(universe._topology, "record_types") or len(universe.atoms) <= _MOST_PDB_SERIALS:
        _check_bonds(universe, system, first, name)
    if name != system.source:  # a file cannot mismatch itself
        _check_hydrogens(system, first, name)


def check_files(system: System, trajectory: Trajectory, trust_elements: bool) -> None:
    """Refuse a chained file whose atoms are in another order, and XYZ labels that contradict the topology."""
    atoms, labelled = system.atoms, [source for source in trajectory.sources if source.labels]
    for source in labelled:
        labels = np.array(source.labels)[atoms.indices]
        known = {label: atomic_number(label) or 0 for label in set(labels.tolist())}
        if all(known.values()) and not are_type_numbers(known) and trust_elements:
            wrong = (np.array([known[label] for label in labels.tolist()]) != atoms.numbers) & (labels != atoms.names)
        else:
            wrong = labels != np.array(labelled[0].labels)[atoms.indices]
        for row in np.flatnonzero(wrong)[:1]:
            raise AimtrajError(f"{source.name}, frame 0: {atoms.describe(row)} is labelled {labels[row]}. {_MISMATCH}")
    for source in trajectory.sources[1:]:
        source = source.source if isinstance(source, Transformed) else source
        frame = source.read(source.with_positions()[:1])
        frame = replace(frame, positions=frame.positions.take(atoms.indices, axis=1), boxes=np.zeros((1, 3, 3)))
        if checks.usable(frame.positions)[0]:
            _check_hydrogens(system, frame, source.name)


def _check_hydrogens(system: System, first: Frames, name: str) -> None:
    """For a topology with no bonds: where elements are shuffled, hydrogens lie at another element's bond length."""
    checks.check_boxes(system, first.boxes, first.frames)
    graph = build_graph(first.positions, first.boxes)
    edges = graph.edges(_BOND_TO_HYDROGEN[1], 0, min(len(graph.atoms), _SAMPLE_ATOMS))
    hydrogen = system.atoms.numbers[graph.atoms] == 1
    wrong = hydrogen[edges.centres] & hydrogen[edges.neighbours] & (edges.distances > _BOND_TO_HYDROGEN[0])
    if wrong.sum() >= max(4, 0.1 * hydrogen[:_SAMPLE_ATOMS].sum(), 0.05 * len(wrong)) and edges.distances.min() > 0.5:
        k = wrong.argmax()
        one, other = (system.atoms.describe(graph.atoms[rows[k]]) for rows in (edges.centres, edges.neighbours))
        raise AimtrajError(
            f"{name}, frame {first.frames[0]}: many of the hydrogens in {system.source} are bonded to each other, such "
            f"as {one} and {other} at {edges.distances[k]:.2f} Å. {_MISMATCH}"
        )


def _check_bonds(universe: Universe, system: System, first: Frames, name: str) -> None:
    atoms = system.atoms
    bonds: Indices = topology_bonds(universe, most=_SAMPLE)
    bonds = atoms.rows(bonds[np.isin(bonds, atoms.indices).all(axis=1)])
    radii = BONDING_RADII[atoms.numbers[bonds]]
    chemical = (radii > 0).all(axis=1) & (atoms.numbers[bonds] > 1).any(axis=1)  # not to metals, or rigid water's H-H
    bonds, expected = bonds[chemical], radii[chemical].sum(axis=1)
    vectors = np.diff(first.positions[0][bonds], axis=1)[:, 0].astype(np.float64)
    if (box := first.boxes[0]).any():
        vectors -= (vectors @ np.linalg.inv(box)).round() @ box
    lengths = np.linalg.norm(vectors, axis=1)
    wrong = (lengths - expected < _SHORTEST) | (lengths - expected > _LONGEST)
    if wrong.sum() < max(4, 0.1 * len(bonds)):  # a reaction breaks a few
        return
    k, ratios = wrong.argmax(), lengths / expected
    cause = _MISMATCH
    if ratios.std() < 0.12 * ratios.mean():
        cause = f"Every length is about {ratios.mean():.2g} times what it should be: convert the coordinates to Å."
    raise AimtrajError(
        f"{name}, frame {first.frames[0]}: {wrong.mean():.0%} of the bonds in {system.source} have impossible lengths, "
        f"such as {lengths[k]:.2f} Å from {atoms.describe(bonds[k, 0])} to {atoms.describe(bonds[k, 1])}. {cause}"
    )


def check_later_boxes(system: System, trajectory: Trajectory, frames: Indices) -> None:
    """`check_box` on the middle and the last of these frames, since a fit leaves the first as it was."""
    for frame in np.unique(frames[[len(frames) // 2, -1]] if len(frames) else frames):
        try:
            read = trajectory.read(np.array([frame]), system.atoms.indices)
        except AimtrajError:  # refused when it is reached, with the frames before it kept
            continue
        check_box(system, read, trajectory.name)


def check_box(system: System, frame: Frames, name: str) -> None:
    """Refuse a frame that clashes with its own periodic images, as when it was rotated and its box was not."""
    if not frame.boxes.any() or not checks.usable(frame.positions)[0]:
        return
    checks.check_boxes(system, frame.boxes, frame.frames)
    graph = build_graph(frame.positions, frame.boxes)
    if len(graph.edges(_CLASH, 0, sample := min(len(graph.atoms), 100)).centres) > 2 * sample:
        return  # in nm, which the engine refuses without listing every pair
    edges = graph.edges(_CLASH, half=True)
    pairs = graph.atoms[np.stack([edges.centres, edges.neighbours], axis=1)]
    not_dihydrogen = (system.atoms.numbers[pairs] > 1).any(axis=1) | (edges.distances < 0.6)
    across = np.linalg.norm(np.diff(frame.positions[0][pairs], axis=1)[:, 0], axis=1) > 2 * _CLASH
    clashes = np.flatnonzero(across & not_dihydrogen)
    if len(clashes) >= max(3, 0.8 * not_dihydrogen.sum()):
        one, other = map(system.atoms.describe, pairs[clashes[0]])
        raise AimtrajError(
            f"{name}, frame {frame.frames[0]}: {len(clashes)} pairs of atoms overlap across the periodic boundary, "
            f"such as {one} and {other}. The box does not match the coordinates, as after a rotational fit. Use the "
            "trajectory from before the fit (results do not depend on orientation), or, if the reported atoms are "
            "well inside the solvent, give box=False (--box none)."
        )
