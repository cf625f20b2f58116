"""Each atom's highest bond order, as a chemist would draw it, from bonds and geometry."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from aimtraj.system.elements import COVALENT_RADII
from aimtraj.system.records import Indices
from aimtraj.system.valence import Valences

_SLACK = 0.02  # in a count of π bonds averaged over resonance partners


class BondOrders:
    """The graph decides, except among resonance partners such as a nitro group's oxygens: there the shorter bond
    is the double one, so that the order of the atoms cannot matter."""

    def __init__(self, numbers: Indices, bonds: Indices, reference: NDArray[np.float64]) -> None:
        n, (atoms, others) = len(numbers), np.vstack([bonds, bonds[:, ::-1]]).T
        degree = np.bincount(atoms, minlength=n)
        mean = Valences(numbers, bonds).pi_bonds(reference)
        certain = (mean + _SLACK).astype(int)

        def neighbours(wanted: NDArray[np.bool_]) -> Indices:
            return np.bincount(atoms[wanted[others]], minlength=n)

        oxo = np.isin(numbers, (8, 16)) & (degree == 1) & (neighbours((numbers > 10) & (certain > 0)) > 0)
        doubtful = (certain == 0) & ((mean > _SLACK) | oxo)
        able = doubtful | (certain > 0)
        linear = (certain > 1) & (degree <= 2)
        linear &= neighbours((certain == 1) & (neighbours(able) == 1)) == 0  # a cumulene's bonds are double
        self._fixed = (degree > 0).astype(int) + (certain > 0) + (linear & (neighbours(linear) > 0))
        contested = (certain[atoms] > 0) & (neighbours(doubtful)[atoms] > 0) & able[others]
        order = np.argsort(atoms[contested], kind="stable")
        self._hosts, self._rivals = atoms[contested][order], others[contested][order]
        self._radii = COVALENT_RADII[numbers[self._rivals]]
        self._wins = np.arange(len(order)) - np.searchsorted(self._hosts, self._hosts) < certain[self._hosts]

    def __call__(self, positions: NDArray[np.float64], atoms: Indices, boxes: Any, inverses: Any) -> Indices:
        """(F, n) orders, 0 to 3, where the n atoms are `atoms` in frames (F, N, 3)."""
        orders = np.tile(self._fixed, (len(positions), 1))
        if len(self._hosts):
            vectors = positions[:, atoms[self._rivals]] - positions[:, atoms[self._hosts]]
            stretch = np.linalg.norm(vectors - np.rint(vectors @ inverses) @ boxes, axis=2) - self._radii
            ranked = np.lexsort((stretch, np.broadcast_to(self._hosts, stretch.shape)))
            winners = self._rivals[ranked[:, self._wins]]
            np.put_along_axis(orders, winners, np.maximum(self._fixed[winners], 2), axis=1)
        return orders
