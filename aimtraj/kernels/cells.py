"""A cell list over a batch of frames, and the search around one atom.

Each atom of each frame has a slot, frame by frame and cell by cell. Any box works, however small or skewed.
Searches carry ids in float32 lanes, so a batch has fewer than 2^24 slots.
"""

from typing import Any, NamedTuple

import numpy as np

from aimtraj.kernels.jit import kernel, leaf
from aimtraj.kernels.lattice import transform
from aimtraj.kernels.simd import LANES, compress, count_bits, less, load, sqrt, store

MOST_NEIGHBOURS = 8192
FIELD = MOST_NEIGHBOURS + 3 * LANES  # a search writes five fields this far apart: unit x, y, z, distance and id
DISTANCE, ID = 3 * FIELD, 4 * FIELD
FOUND_SIZE = 5 * FIELD

_CELL = (2.0, 6.0, 6.0)  # Å; thin along x, where consecutive cells are read as one run
_FEW_ATOMS = 192  # up to here, one cell is fastest


class Cells(NamedTuple):
    """Atoms sorted into cells."""

    coordinates: Any  # (6, slots + LANES) float32: x, y, z, then what rounding took from each
    atoms: Any  # (slots,) the atom in each slot
    starts: Any  # each cell's first slot
    first_cells: Any  # (F,) where each frame's cells begin in `starts`
    shapes: Any  # (F, 3) cells along each axis
    boxes: Any  # (F, 3, 3) reduced; zeros where there is none
    scales: Any  # (F, 4, 3): the matrix from Å to cells, then the cells per Å along each axis


@leaf
def _choose_cells(positions: Any, inverse: Any, periodic: bool, shape: Any, scale: Any) -> None:
    n = len(positions)
    heights = scale[3]
    for axis in range(3):
        if periodic:
            heights[axis] = 1 / np.sqrt(inverse[0, axis] ** 2 + inverse[1, axis] ** 2 + inverse[2, axis] ** 2)
        elif n > _FEW_ATOMS:
            low, high = np.inf, -np.inf
            for atom in range(n):
                low, high = min(low, positions[atom, axis]), max(high, positions[atom, axis])
            heights[axis] = high - low + 2 * _CELL[axis]
        shape[axis] = max(1, int(min(heights[axis] / _CELL[axis], 2.0 * n)))
    while float(shape[0]) * shape[1] * shape[2] > 2 * n:
        longest = 0 if shape[0] >= max(shape[1], shape[2]) else 1 if shape[1] >= shape[2] else 2
        shape[longest] = (shape[longest] + 1) // 2
    for axis in range(3):
        if periodic:
            for k in range(3):
                scale[k, axis] = inverse[k, axis] * shape[axis]
            scale[3, axis] = shape[axis] / heights[axis]
        else:  # open space is folded onto the cells, so that far-flung atoms cost nothing
            scale[axis, axis] = scale[3, axis] = 1 / _CELL[axis]


@leaf
def _fold(coordinate: float, size: int) -> tuple[int, float]:
    """A cell along one axis, and how many times the grid was passed to get there."""
    turns = np.floor(coordinate * (1.0 / size))
    return min(max(int(coordinate - turns * size), 0), size - 1), turns


@kernel
def build_cells(positions: Any, boxes: Any, inverses: Any) -> tuple[Any, ...]:
    """The fields of `Cells` for finite positions (F, N, 3) in reduced boxes."""
    frames, n = positions.shape[:2]
    shapes, scales = np.ones((frames, 3), np.int64), np.zeros((frames, 4, 3))
    first_cells = np.zeros(frames + 1, np.int64)
    for f in range(frames):
        periodic = boxes[f, 0, 0] != 0 or boxes[f, 0, 1] != 0 or boxes[f, 0, 2] != 0
        _choose_cells(positions[f], inverses[f], periodic, shapes[f], scales[f])
        first_cells[f + 1] = first_cells[f] + shapes[f, 0] * shapes[f, 1] * shapes[f, 2]
    coordinates, atoms = np.empty((6, frames * n + LANES), np.float32), np.empty(frames * n, np.int32)
    starts = np.zeros(first_cells[frames] + 2, np.int32)
    homes, turns = np.empty(n, np.int64), np.empty((n, 3))
    for f in range(frames):
        scale, box, (nx, ny, nz) = scales[f], boxes[f], (shapes[f, 0], shapes[f, 1], shapes[f, 2])
        for atom in range(n):
            x, y, z = transform(positions[f, atom, 0], positions[f, atom, 1], positions[f, atom, 2], scale)
            (a, x), (b, y), (c, z) = _fold(x, nx), _fold(y, ny), _fold(z, nz)
            turns[atom, 0], turns[atom, 1], turns[atom, 2] = x, y, z
            homes[atom] = first_cells[f] + (c * ny + b) * nx + a
        for atom in range(n):
            starts[homes[atom] + 1] += 1
        slot = f * n
        for cell in range(first_cells[f] + 1, first_cells[f + 1] + 1):  # each entry counts up to its cell's end below
            starts[cell], slot = slot, slot + starts[cell]
        for atom in range(n):
            slot = starts[homes[atom] + 1]
            starts[homes[atom] + 1] = slot + 1
            atoms[slot] = atom
            shift = transform(turns[atom, 0], turns[atom, 1], turns[atom, 2], box)
            for axis in range(3):
                exact = positions[f, atom, axis] - shift[axis]
                coordinates[axis, slot] = exact
                coordinates[3 + axis, slot] = exact - np.float32(exact)
    return coordinates, atoms, starts, first_cells, shapes, boxes, scales


@leaf
def _span(middle: float, reach: float, size: int, periodic: bool) -> tuple[int, int, int]:
    """The first cell within reach along an axis, its image, and the number of cells."""
    low = np.floor(middle - reach)
    count = int(np.floor(middle + reach) - low) + 1
    if not periodic and count >= size:
        return 0, 0, size
    cell, turns = _fold(low + 0.5, size)
    return cell, int(turns), count


@leaf
def search(cells: Cells, frame: int, slot: int, cutoff: float, ids: Any, lowest: float, found: Any) -> int:
    """Write the atoms and images within `cutoff` of a slot, whose `ids` are `lowest` or more, into `found`.

    Returns how many there are, and stops near `MOST_NEIGHBOURS`.
    """
    xyz, starts, box, scale = cells.coordinates, cells.starts, cells.boxes[frame], cells.scales[frame]
    nx, ny, nz = cells.shapes[frame, 0], cells.shapes[frame, 1], cells.shapes[frame, 2]
    step, first_cell = xyz.shape[1], cells.first_cells[frame]
    x = np.float64(xyz[0, slot]) + xyz[3, slot]
    y = np.float64(xyz[1, slot]) + xyz[4, slot]
    z = np.float64(xyz[2, slot]) + xyz[5, slot]
    periodic = box[0, 0] != 0 or box[0, 1] != 0 or box[0, 2] != 0
    a0 = i0 = b0 = j0 = c = k = 0
    along_x = along_y = along_z = 1
    if periodic or nx * ny * nz > 1:
        gx, gy, gz = transform(x, y, z, scale)
        a0, i0, along_x = _span(gx, cutoff * scale[3, 0], nx, periodic)
        b0, j0, along_y = _span(gy, cutoff * scale[3, 1], ny, periodic)
        c, k, along_z = _span(gz, cutoff * scale[3, 2], nz, periodic)
    n = 0
    for _ in range(along_z):
        b, j = b0, j0
        for _ in range(along_y):
            a, i, left = a0, i0, along_x
            while left > 0:
                run = min(left, nx - a)
                cell = first_cell + (c * ny + b) * nx + a
                sx, sy, sz = transform(float(i), float(j), float(k), box)
                own = slot if sx == 0 and sy == 0 and sz == 0 else -LANES
                # Differences of the rounded parts are exact, so accuracy does not fall with distance from the origin.
                hx, hy, hz = np.float32(x - sx), np.float32(y - sy), np.float32(z - sz)
                lx, ly, lz = np.float32(x - sx - hx), np.float32(y - sy - hy), np.float32(z - sz - hz)
                end = starts[cell + run]
                for s in range(starts[cell], end, LANES):
                    dx = (load(xyz, s) - hx) + (load(xyz, 3 * step + s) - lx)
                    dy = (load(xyz, step + s) - hy) + (load(xyz, 4 * step + s) - ly)
                    dz = (load(xyz, 2 * step + s) - hz) + (load(xyz, 5 * step + s) - lz)
                    squared, names = dx * dx + dy * dy + dz * dz, load(ids, s)
                    mask = less(squared, cutoff * cutoff) & ~less(names, lowest) & ((1 << min(end - s, LANES)) - 1)
                    mask &= ~(1 << min(np.uint64(own - s), np.uint64(LANES)))
                    store(found, n, compress(dx, mask))
                    store(found, FIELD + n, compress(dy, mask))
                    store(found, 2 * FIELD + n, compress(dz, mask))
                    store(found, ID + n, compress(names, mask))
                    n = min(n + count_bits(mask), MOST_NEIGHBOURS)
                a, i, left = 0, i + 1, left - run
            b, j = (b + 1, j) if b + 1 < ny else (0, j + 1)
        c, k = (c + 1, k) if c + 1 < nz else (0, k + 1)
    for e in range(0, n, LANES):
        dx, dy, dz = load(found, e), load(found, FIELD + e), load(found, 2 * FIELD + e)
        distance = sqrt(dx * dx + dy * dy + dz * dz)
        inverse = 1.0 / distance
        store(found, e, dx * inverse)
        store(found, FIELD + e, dy * inverse)
        store(found, 2 * FIELD + e, dz * inverse)
        store(found, DISTANCE + e, distance)
    return n
