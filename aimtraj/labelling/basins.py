"""Overlap matrices of the occupied orbitals over zero-flux basins. Lengths are in bohr.

Space is shared smoothly among grids of rays, one about each nucleus. Bisection finds where each ray passes from one
basin to the next, and the points around a crossing are divided between the two, so that a surface costs the radial
quadrature little of its accuracy.
"""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aimtraj.kernels.jit import kernel
from aimtraj.labelling.ascent import Field, climb
from aimtraj.labelling.basis import F32, Basis, decay

_ORDER = 35  # of the Lebedev rule: 434 rays
_OUTERMOST, _SCALE = 9.0, 3.0
_STRIDE = 3  # radial points between two looks at a ray's basin
_BISECTIONS = 7
_FAINT = 1e-7  # e; a ray is not followed once less than this is left on it
_MOST_CROSSINGS = 12


def basin_overlaps(
    basis: Basis, orbitals: NDArray[np.float64], numbers: NDArray[np.integer], field: Field
) -> NDArray[np.float64]:
    """S[A, i, j], with one last matrix for what belongs to no nucleus."""
    nuclei, count = basis.shells.centres, orbitals.shape[1]
    directions, solid_angles = _rays()
    overlaps = np.zeros((len(nuclei) + 1, count, count))
    sizes = np.where(numbers == 1, 0.3, 1.0).astype(F32)
    for atom, number in enumerate(numbers):
        shells = _shell_count(number)
        radii, lengths = _radius(np.arange(shells) + 0.5, shells)
        points = (nuclei[atom] + radii[:, None, None] * directions).reshape(-1, 3)
        weights = np.outer(radii**2 * lengths, solid_angles).ravel() * _share(points, nuclei, sizes, atom)
        values = np.zeros((len(points), count), F32)
        for run, block in basis.orbitals(orbitals, points):
            values[run] = block.T
        electrons = (2 * weights * np.einsum("pi,pi->p", values, values)).reshape(shells, -1)
        owners, indices, fractions = _divide(field, atom, directions, electrons)
        for owner in np.unique(owners):
            own = np.flatnonzero(owners == owner)
            rows = values[indices[own]]
            overlaps[owner] += (rows.T * (weights[indices[own]] * fractions[own]).astype(F32)) @ rows
    return overlaps


@cache
def _rays() -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    from scipy.integrate import lebedev_rule
    from scipy.spatial.transform import Rotation

    directions, weights = lebedev_rule(_ORDER)
    # Turned off the axes, or whole rings of rays would lie in a symmetric molecule's surfaces.
    return np.ascontiguousarray(Rotation.from_rotvec([0.4, 0.7, 1.1]).apply(directions.T)), weights


def _shell_count(number: int) -> int:
    return 28 if number <= 2 else 40 if number <= 10 else 52 if number <= 20 else 68 if number <= 36 else 80


@kernel
def _radius(position: Any, shells: int) -> tuple[Any, Any]:
    """Mura and Knowles's map from a position between 0 and `shells` to a radius, and its slope."""
    stretch = (1 - np.exp(-_OUTERMOST / _SCALE)) / shells**3
    rest = 1 - stretch * position**3
    return -_SCALE * np.log(rest), 3 * _SCALE * stretch * position**2 / rest


@kernel
def _share(
    points: NDArray[np.float64], nuclei: NDArray[np.float64], sizes: NDArray[np.float32], atom: int
) -> NDArray[np.float32]:
    """An atom's smooth share of each point, in proportion to exp(-2r) / r³."""
    xyz = np.ascontiguousarray(points.T).astype(F32)
    total, own, term = np.zeros(len(points), F32), np.zeros(len(points), F32), np.empty(len(points), F32)
    for other in range(len(nuclei)):
        x, y, z, size = F32(nuclei[other, 0]), F32(nuclei[other, 1]), F32(nuclei[other, 2]), sizes[other]
        for p in range(len(points)):
            dx, dy, dz = xyz[0, p] - x, xyz[1, p] - y, xyz[2, p] - z
            r = np.sqrt(dx * dx + dy * dy + dz * dz + F32(1e-12))
            term[p] = size * decay(F32(2) * r) / (r * r * r)
            total[p] += term[p]
        if other == atom:
            own[:] = term
    return own / total


@kernel
def _below(distance: float) -> float:
    """The share of a point's weight that lies below a crossing `distance` points above it.

    It is the integral of the cubic Lagrange interpolation kernel.
    """
    t = min(abs(distance), 2.0)
    if t <= 1:
        half = t - t**2 / 4 - t**3 / 3 + t**4 / 8
    else:
        half = 1 / 6 + t - 11 * t**2 / 12 + t**3 / 3 - t**4 / 24
    return 0.5 + half if distance > 0 else 0.5 - half


@kernel
def _owner(field: Field, atom: int, direction: NDArray[np.float64], position: float, shells: int) -> int:
    r = _radius(position, shells)[0]
    if r < field.capture[atom]:
        return atom
    x, y, z = field.nuclei[0, atom], field.nuclei[1, atom], field.nuclei[2, atom]
    return climb(field, x + r * direction[0], y + r * direction[1], z + r * direction[2])


@kernel
def _divide(
    field: Field, atom: int, directions: NDArray[np.float64], electrons: NDArray[np.float64]
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]:
    """Divide an atom's grid among basins, as (basin, point, fraction). `electrons` is (shells, rays)."""
    shells, rays = electrons.shape
    most = rays * (shells + 5 * _MOST_CROSSINGS)
    owners, indices, fractions, n = np.empty(most, np.int64), np.empty(most, np.int64), np.empty(most), 0
    edges, basins = np.empty(_MOST_CROSSINGS + 2), np.empty(_MOST_CROSSINGS + 1, np.int64)
    for ray in range(rays):
        direction, end, left = directions[ray], shells, 0.0
        while end > 0 and left + abs(electrons[end - 1, ray]) < _FAINT:
            end -= 1
            left += abs(electrons[end, ray])
        crossings, low, edges[0], basins[0] = 0, 0.0, -2.0, atom
        while low < end and crossings < _MOST_CROSSINGS:
            high = min(low + _STRIDE, end)
            beyond = _owner(field, atom, direction, high, shells)
            if beyond != basins[crossings]:
                weight = abs(electrons[int(low), ray])
                for _ in range(_BISECTIONS):
                    if (high - low) * weight < 3e-6:
                        break
                    middle = (low + high) / 2
                    found = _owner(field, atom, direction, middle, shells)
                    if found == basins[crossings]:
                        low = middle
                    else:
                        high, beyond = middle, found
                crossings += 1
                edges[crossings], basins[crossings] = (low + high) / 2, beyond
            low = high
        edges[crossings + 1] = shells + 2.0
        for piece in range(crossings + 1):
            start, stop = edges[piece], edges[piece + 1]
            for shell in range(max(int(start - 1.5), 0), min(int(stop + 2.5), shells)):
                owners[n], indices[n] = basins[piece], shell * rays + ray
                fractions[n] = _below(stop - shell - 0.5) - _below(start - shell - 0.5)
                n += 1
    return owners[:n], indices[:n], fractions[:n]
