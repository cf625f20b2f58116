"""Which nucleus the density's gradient leads to from a point. Lengths are in bohr.

log ρ is the log of the summed free atoms, from radial tables, plus a cubic spline of the smooth remainder.
So a climb needs no basis functions.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aimtraj.kernels.jit import inline, kernel
from aimtraj.labelling.basis import F32, Basis
from aimtraj.labelling.free_atoms import RADIAL_STEP, RADII, FreeAtom

NO_NUCLEUS = -1
_SPACING = 0.14  # of the mesh, near nuclei
_STEP = 0.35  # of a climb, as a share of the distance to the nearest nucleus
_MARGIN = 7.0
_AXIS_STEP = 0.01
_TILE = 8
_FLOOR = 1e-9  # e/bohr³; where the density is lower, the free atoms alone show the way
_MOST_STEPS = 150


class Field(NamedTuple):
    """log ρ, ready for climbing."""

    nuclei: NDArray[np.float32]  # (3, atoms)
    table: NDArray[np.float32]  # (atoms, radii, 2), a free atom's density and its slope
    origin: NDArray[np.float64]  # (3,), where `axes` starts
    axes: NDArray[np.float32]  # (3, samples, 2), the mesh coordinate and its slope along each axis
    spline: NDArray[np.float32]  # coefficients on the mesh
    capture: NDArray[np.float32]  # (atoms,), the radius of a sphere that lies wholly in the basin


def build_field(
    basis: Basis, orbitals: NDArray[np.float64], numbers: NDArray[np.integer], atoms: Sequence[FreeAtom]
) -> Field:
    """Tabulate the density of doubly occupied orbitals."""
    from scipy.integrate import lebedev_rule
    from scipy.ndimage import spline_filter

    nuclei = basis.shells.centres
    origin = nuclei.min(axis=0) - _MARGIN
    samples = np.arange(0, np.ptp(nuclei, axis=0).max() + 2 * _MARGIN, _AXIS_STEP)
    axes, nodes = np.empty((3, len(samples), 2), F32), []
    for axis, coordinates in enumerate((nuclei - origin).T):
        # The mesh widens away from the nuclei, where log ρ is nearly linear.
        distance = np.maximum(np.abs(samples[:, None] - coordinates).min(axis=1) - 1, 0)
        slope = 1 / (_SPACING * np.hypot(1, distance / 0.7))
        index = (np.cumsum(slope) - slope / 2) * _AXIS_STEP
        axes[axis] = np.column_stack([index, slope])
        last = np.interp(coordinates.max() + _MARGIN, samples, index)
        nodes.append(origin[axis] + np.interp(np.arange(int(last) + 1), index, samples))

    points, order = _tiled(*nodes)
    densities = np.array([atom.density for atom in atoms])
    density = basis.density(orbitals, points) + _superpose(points, nuclei, np.array([atom.core for atom in atoms]))
    remainder = np.empty([len(axis) for axis in nodes])
    remainder.flat[order] = np.log((density + _FLOOR) / (_superpose(points, nuclei, densities) + _FLOOR))
    spline = spline_filter(remainder, mode="nearest").astype(F32)
    table = np.stack([densities, np.gradient(densities, RADIAL_STEP, axis=1)], axis=-1).astype(F32)
    # Gaussians move a hydrogen's maximum off its nucleus, and may leave none at all.
    capture = np.where(numbers <= 2, 0.18, 0.5).astype(F32)
    field = Field(np.ascontiguousarray(nuclei.T, F32), table, origin, axes, spline, capture)
    _widen_capture(field, np.ascontiguousarray(lebedev_rule(17)[0].T))
    return field


@kernel
def _tiled(
    x: NDArray[np.float64], y: NDArray[np.float64], z: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """The mesh's nodes cube by cube, and their flat indices."""
    points, order = np.empty((len(x) * len(y) * len(z), 3)), np.empty(len(x) * len(y) * len(z), np.int64)
    n = 0
    for a in range(0, len(x), _TILE):
        for b in range(0, len(y), _TILE):
            for c in range(0, len(z), _TILE):
                for i in range(a, min(a + _TILE, len(x))):
                    for j in range(b, min(b + _TILE, len(y))):
                        for k in range(c, min(c + _TILE, len(z))):
                            points[n, 0], points[n, 1], points[n, 2] = x[i], y[j], z[k]
                            order[n] = (i * len(y) + j) * len(z) + k
                            n += 1
    return points, order


@kernel
def _superpose(
    points: NDArray[np.float64], nuclei: NDArray[np.float64], tables: NDArray[np.float64]
) -> NDArray[np.float64]:
    total = np.zeros(len(points))
    for atom in range(len(nuclei)):
        table = tables[atom]
        x, y, z = nuclei[atom]
        for p in range(len(points) if table.any() else 0):
            r = np.sqrt((points[p, 0] - x) ** 2 + (points[p, 1] - y) ** 2 + (points[p, 2] - z) ** 2)
            t = min(r / RADIAL_STEP, len(RADII) - 1.001)
            k = np.uint32(t)
            total[p] += table[k] + (t - k) * (table[k + np.uint32(1)] - table[k])
    return total


type _Four = tuple[np.float32, np.float32, np.float32, np.float32]


@inline
def _spline_weights(axes: NDArray[np.float32], axis: int, offset: float, size: int) -> tuple[int, _Four, _Four]:
    """The first of four nodes along an axis, their weights, and the weights' slopes (zero outside the mesh)."""
    t = min(max(offset / _AXIS_STEP, 0.0), axes.shape[1] - 1.001)
    k = np.uint32(t)
    slope = axes[axis, k, 1]
    u = axes[axis, k, 0] + F32((t - k) * _AXIS_STEP) * slope
    if u < 1 or u > size - 2.01:
        u, slope = min(max(u, F32(1)), F32(size - 2.01)), F32(0)
    f = u - np.floor(u)
    g, half, sixth = F32(1) - f, F32(0.5), F32(1 / 6)
    weights = (
        sixth * g * g * g,
        F32(2 / 3) - f * f * (F32(1) - half * f),
        F32(2 / 3) - g * g * (F32(1) - half * g),
        sixth * f * f * f,
    )
    slopes = (
        -half * g * g * slope,
        f * (F32(1.5) * f - F32(2)) * slope,
        g * (F32(2) - F32(1.5) * g) * slope,
        half * f * f * slope,
    )
    return int(u) - 1, weights, slopes


@inline
def _uphill(field: Field, x: float, y: float, z: float) -> tuple[float, float, float, np.float32, int]:
    """The unit gradient, the distance to the nearest nucleus, and the atom whose sphere holds the point, if any."""
    nuclei, table, spline = field.nuclei, field.table, field.spline
    density, gx, gy, gz, nearest, captor = F32(1e-30), F32(0), F32(0), F32(0), F32(1e9), NO_NUCLEUS
    for atom in range(nuclei.shape[1]):
        dx, dy, dz = F32(x) - nuclei[0, atom], F32(y) - nuclei[1, atom], F32(z) - nuclei[2, atom]
        r = np.sqrt(dx * dx + dy * dy + dz * dz + F32(1e-12))
        nearest = min(nearest, r)
        if r < field.capture[atom]:
            captor = atom
        t = min(r * F32(1 / RADIAL_STEP), F32(len(RADII) - 1.01))
        k = np.uint32(t)
        f, above = t - F32(k), k + np.uint32(1)
        density += table[atom, k, 0] + f * (table[atom, above, 0] - table[atom, k, 0])
        slope = (table[atom, k, 1] + f * (table[atom, above, 1] - table[atom, k, 1])) / r
        gx, gy, gz = gx + slope * dx, gy + slope * dy, gz + slope * dz
    gx, gy, gz = gx / density, gy / density, gz / density
    i, wx, sx = _spline_weights(field.axes, 0, x - field.origin[0], spline.shape[0])
    j, wy, sy = _spline_weights(field.axes, 1, y - field.origin[1], spline.shape[1])
    m, wz, sz = _spline_weights(field.axes, 2, z - field.origin[2], spline.shape[2])
    for a in range(4):
        plane, along_y, along_z = F32(0), F32(0), F32(0)
        for b in range(4):
            line, rise = F32(0), F32(0)
            for c in range(4):
                coefficient = spline[np.uint32(i + a), np.uint32(j + b), np.uint32(m + c)]
                line += wz[c] * coefficient
                rise += sz[c] * coefficient
            plane, along_y, along_z = plane + wy[b] * line, along_y + sy[b] * line, along_z + wy[b] * rise
        gx, gy, gz = gx + sx[a] * plane, gy + wx[a] * along_y, gz + wx[a] * along_z
    norm = F32(1) / np.sqrt(gx * gx + gy * gy + gz * gz + F32(1e-20))
    return gx * norm, gy * norm, gz * norm, nearest, captor


@kernel
def _widen_capture(field: Field, directions: NDArray[np.float64]) -> None:
    """Grow each sphere while the gradient points well into it everywhere: no path leaves such a sphere."""
    for atom in range(len(field.capture)):
        x, y, z = field.nuclei[:, atom]
        radius, inward = field.capture[atom], True
        while inward and radius < 3:
            radius *= 1.06
            for dx, dy, dz in directions:
                gx, gy, gz, _, _ = _uphill(field, x + radius * dx, y + radius * dy, z + radius * dz)
                inward &= gx * dx + gy * dy + gz * dz < -0.5
            if inward:
                field.capture[atom] = radius / 1.06


@kernel
def climb(field: Field, x: float, y: float, z: float) -> int:
    """The atom whose basin holds a point; NO_NUCLEUS if the path ends at a maximum with no nucleus."""
    shrink = 1.0
    for _ in range(_MOST_STEPS):
        gx, gy, gz, nearest, captor = _uphill(field, x, y, z)
        if captor != NO_NUCLEUS:
            return captor
        step = shrink * min(max(_STEP * nearest, 0.05), 1.0)
        # Runge-Kutta of fourth order: midpoint steps drift off a curved surface, and give 0.001 e to each hydrogen.
        bx, by, bz, _, captor = _uphill(field, x + step / 2 * gx, y + step / 2 * gy, z + step / 2 * gz)
        if captor != NO_NUCLEUS:
            return captor
        if gx * bx + gy * by + gz * bz < 0.9 and step > 0.02:  # a sharp turn, as beside a saddle
            shrink /= 2
            continue
        cx, cy, cz, _, _ = _uphill(field, x + step / 2 * bx, y + step / 2 * by, z + step / 2 * bz)
        dx, dy, dz, _, _ = _uphill(field, x + step * cx, y + step * cy, z + step * cz)
        x += step / 6 * (gx + 2 * (bx + cx) + dx)
        y += step / 6 * (gy + 2 * (by + cy) + dy)
        z += step / 6 * (gz + 2 * (bz + cz) + dz)
        shrink = min(1.5 * shrink, 1.0)
    return NO_NUCLEUS
