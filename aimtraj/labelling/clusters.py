"""A closed-shell cluster about one atom of a large system, small enough for DFT, with hydrogens on its cut bonds."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from aimtraj.labelling.structure import Structure
from aimtraj.neighbors import build_graph
from aimtraj.system.chemistry import State
from aimtraj.system.elements import COVALENT_RADII
from aimtraj.system.molecules import components, find_molecules
from aimtraj.system.records import Indices

_REACH, _VIEW = 6.0, 14.0  # Å: pieces that come within the first may be taken, if they lie wholly within the second
_CAP_RADIUS = 0.32
_CAP_CLEARANCE = 1.5  # Å from a cap to any atom but its own
_SINGLE = -0.1  # Å; the least stretch of a single bond between unsaturated atoms
_MOST_CHARGE = 2  # in vacuum, a cluster with more would lose electrons or take them from its solvent


class Cut(NamedTuple):
    """A cluster whose first atom is the centre, and whose last are the caps."""

    structure: Structure
    atoms: Indices  # the system's row of each atom that is no cap


class _Surroundings:
    """The atoms and images near the centre, nearest first, divided into pieces that must stay whole."""

    def __init__(
        self, numbers: Indices, positions: NDArray[np.floating], box: NDArray[np.float64], state: State, centre: int
    ) -> None:
        graph = build_graph(positions[None], box[None], np.array([centre]), (_VIEW,))
        edges = graph.edges(_VIEW, 0, 1)
        order = np.argsort(edges.distances, kind="stable")
        self.atoms = np.append(centre, graph.atoms[edges.neighbours[order]])
        self.positions = np.vstack([np.zeros(3), (edges.directions * edges.distances[:, None])[order]])
        self.numbers, self.charges = numbers[self.atoms], state.reference[self.atoms]
        bonds = find_molecules(self.numbers, self.positions, None).bonds
        degrees = np.bincount(state.bonds.ravel(), minlength=len(numbers))[self.atoms]
        self._whole = np.bincount(bonds.ravel(), minlength=len(degrees)) == degrees
        cuttable = self._cuttable(bonds, degrees)
        self.pieces = components(len(degrees), bonds[~cuttable])
        self._joints = np.vstack([bonds[cuttable], bonds[cuttable, ::-1]])

    def _cuttable(self, bonds: Indices, degrees: Indices) -> NDArray[np.bool_]:
        """Single bonds to carbon, but not those that hold a halogen, a hydroxyl or the like."""
        carbon, heavy = self.numbers == 6, (self.numbers[bonds] > 1).all(axis=1)
        inner = carbon | (np.bincount(bonds[heavy].ravel(), minlength=len(degrees)) > 1)
        possible = heavy & inner[bonds].all(axis=1) & carbon[bonds].any(axis=1)
        cuttable = possible & (carbon & (degrees == 4))[bonds].any(axis=1)
        lengths = np.linalg.norm(np.subtract(*self.positions[bonds.T]), axis=1)
        long = lengths - COVALENT_RADII[self.numbers[bonds]].sum(axis=1) > _SINGLE
        for k in np.flatnonzero(possible & ~cuttable & long & ~self.charges[bonds].any(axis=1)):
            # Between two conjugated groups, but not within a ring.
            cuttable[k] = np.ptp(components(len(degrees), np.delete(bonds, k, axis=0))[bonds[k]]) > 0
        return cuttable

    def caps(self, kept: NDArray[np.bool_]) -> tuple[Indices, NDArray[np.float64]]:
        """The cut bonds (kept atom, lost atom), and the hydrogen on each."""
        cut = self._joints[kept[self._joints[:, 0]] & ~kept[self._joints[:, 1]]]
        inside, outside = self.positions[cut.T]
        lengths = COVALENT_RADII[self.numbers[cut[:, 0]]] + _CAP_RADIUS
        return cut, inside + (outside - inside) * (lengths / np.linalg.norm(outside - inside, axis=1))[:, None]

    def extended(self, kept: NDArray[np.bool_], atom: int, size: int) -> NDArray[np.bool_] | None:
        """`kept` with an atom's piece, and any piece whose caps would clash; None if that makes no fit cluster."""
        wanted = np.array([atom])
        while len(wanted):
            kept = kept | np.isin(self.pieces, self.pieces[wanted])
            cut, caps = self.caps(kept)
            if kept.sum() > size:
                return None
            # A cap is always close to itself and to its own atom.
            clashing = (cdist(caps, np.vstack([self.positions[kept], caps])) < _CAP_CLEARANCE).sum(axis=1) > 2
            wanted = cut[clashing, 1]
        charge = self.charges[kept].sum()
        closed = abs(charge - round(charge)) < 1e-3 and (self.numbers[kept].sum() + len(caps) - round(charge)) % 2 == 0
        fits = kept.sum() + len(caps) <= size and abs(round(charge)) <= _MOST_CHARGE
        return kept if closed and fits and self._whole[kept].all() else None


def cut_cluster(
    numbers: Indices, positions: NDArray[np.floating], box: NDArray[np.float64], state: State, centre: int, size: int
) -> Cut | None:
    """The pieces nearest to an atom that fit in `size` atoms, caps included; None if its own piece does not.

    Only single bonds to carbon are cut, so conjugated and charged groups stay whole. `box` is zeros if there is none.
    """
    near = _Surroundings(numbers, positions, box, state, centre)
    kept = near.extended(np.zeros(len(near.atoms), bool), 0, size)
    if kept is None:
        return None
    within = np.linalg.norm(near.positions, axis=1) < _REACH
    for atom in np.sort(np.unique(near.pieces[within], return_index=True)[1]).tolist():
        if (larger := near.extended(kept, atom, size)) is not None:
            kept = larger
    caps = near.caps(kept)[1]
    structure = Structure.from_atoms(
        np.append(near.numbers[kept], np.ones(len(caps), int)),
        np.vstack([near.positions[kept], caps]),
        round(near.charges[kept].sum()),
    )
    return Cut(structure, near.atoms[kept])
