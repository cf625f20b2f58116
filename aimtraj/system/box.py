"""Periodic boxes."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from aimtraj.errors import AimtrajError

_PLACEHOLDER = 1.001  # Å; programs write a box of 0 or 1 Å for "none"
_FORMS = "Give three lattice vectors as the rows of a 3 by 3 array, three lengths in Å, or those and three angles."


def as_box(box: ArrayLike | None) -> NDArray[np.float64] | None:
    """Lattice vectors (3, 3) from vectors, three lengths or lengths and angles in degrees; None for a placeholder."""
    if box is None:
        return None
    try:
        given = np.array(box, dtype=float, order="C")
    except (TypeError, ValueError) as error:
        raise AimtrajError(f"The box is not an array of numbers. {_FORMS}") from error
    if given.shape not in ((3,), (6,), (3, 3)) or not np.isfinite(given).all():
        raise AimtrajError(f"The box {given.tolist()} has the wrong shape or is not finite. {_FORMS}")
    lengths = np.linalg.norm(given, axis=1) if given.ndim == 2 else given[:3]
    if np.abs(lengths).max() <= _PLACEHOLDER:
        return None
    vectors = given if given.ndim == 2 else np.diag(given) if len(given) == 3 else _from_angles(lengths, given[3:])
    if lengths.min() <= 0 or abs(np.linalg.det(vectors)) < 1e-6 * lengths.prod():
        raise AimtrajError(
            f"The box {given.tolist()} has no volume. Give a direction that is not periodic a long edge."
        )
    return vectors


def _from_angles(lengths: NDArray[np.float64], angles: NDArray[np.float64]) -> NDArray[np.float64]:
    alpha, beta, gamma = np.where(angles == 90, 0, np.cos(np.radians(angles)))
    sine = np.sqrt(1 - gamma**2)
    y = (alpha - beta * gamma) / sine if sine else 0
    return lengths[:, None] * np.array([[1, 0, 0], [gamma, sine, 0], [beta, y, np.sqrt(max(0, 1 - beta**2 - y**2))]])
