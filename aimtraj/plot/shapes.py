"""How a molecule is drawn, on paper and in the report."""

import numpy as np
from numpy.typing import NDArray

from aimtraj.system.elements import COVALENT_RADII
from aimtraj.system.molecules import find_molecules

LEAST_DRAWN = 0.005  # the weakest δ that gets a dashed line
_ELEMENT_COLORS = {1: "#f2f2f2", 6: "#8c8c8c", 7: "#4169d8", 8: "#e0402f", 9: "#90d060", 15: "#f09030", 16: "#e8cc30"}
_ELEMENT_COLORS |= {11: "#ab5cf2", 17: "#3cb83c", 19: "#8f40d4", 35: "#a62929", 53: "#940094"}


def element_colors(numbers: NDArray[np.integer]) -> list[str]:
    """The customary colours."""
    return [_ELEMENT_COLORS.get(number, "#c8a0a0") for number in numbers.tolist()]


def ball_radii(numbers: NDArray[np.integer]) -> NDArray[np.float64]:
    """In Å."""
    return 0.16 + 0.32 * COVALENT_RADII[numbers]


def bonds_of(numbers: NDArray[np.integer], positions: NDArray[np.floating]) -> NDArray[np.integer]:
    """(B, 2) the bonds among atoms as they are placed, the lesser row first."""
    return np.sort(find_molecules(numbers, positions, None).bonds, axis=1)


def facing(positions: NDArray[np.floating]) -> NDArray[np.float64]:
    """The rotation (3, 3), applied on the right, that turns the widest side of some atoms to the viewer."""
    centred = positions - positions.mean(axis=0, dtype=float)
    directions = np.linalg.eigh(centred.T @ centred)[1][:, ::-1]
    return directions * [1, 1, np.sign(np.linalg.det(directions))]  # never a mirror image
