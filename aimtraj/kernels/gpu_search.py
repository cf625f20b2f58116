"""The twin of `cells.search` in Triton: each warp searches around one row."""

import triton
import triton.language as tl
from triton.language import tensor as Value  # Triton evaluates annotations, and allows only its own types

OPTIONS = {"enable_fp_fusion": True}  # of every launch: Triton warns if it is not told
_WARP = tl.constexpr(32)


@triton.jit
def _along(x: Value, y: Value, z: Value, column: Value) -> Value:
    """One component of a vector times a 3 by 3 matrix."""
    return x * tl.load(column) + y * tl.load(column + 3) + z * tl.load(column + 6)


@triton.jit
def _span(x: Value, y: Value, z: Value, scale: Value, shape: Value, cutoff: Value, periodic: Value) -> Value:
    """Along an axis: the first cell within reach, the one after the last, and the size of the grid."""
    middle, reach, size = _along(x, y, z, scale), cutoff * tl.load(scale + 9), tl.load(shape).to(tl.int32)
    low, high = tl.floor(middle - reach).to(tl.int32), tl.floor(middle + reach).to(tl.int32) + 1
    return low, tl.where(periodic, high, tl.minimum(high, low + size)), size


@triton.jit
def _fold(place: Value, size: Value) -> Value:
    cell = (place % size + size) % size
    return cell, ((place - cell) // size).to(tl.float64)


@triton.jit
def _offsets(axis: Value, step: Value, slots: Value, mask: Value, origin: Value) -> Value:
    high = origin.to(tl.float32)
    low = (origin - high).to(tl.float32)
    return (tl.load(axis + slots, mask) - high) + (tl.load(axis + 3 * step + slots, mask) - low)


@triton.jit(do_not_specialize=["step", "start", "half", "fill"])
def search(
    xyz: Value,
    starts: Value,
    first_cells: Value,
    shapes: Value,
    boxes: Value,
    scales: Value,
    ids: Value,
    slots: Value,
    frames: Value,
    ends: Value,
    centres: Value,
    neighbours: Value,
    vectors: Value,
    step: Value,
    cutoff: Value,
    start: Value,
    half: Value,
    fill: Value,
) -> None:
    """Count the edges of row `start + k` into `ends[k + 1]`, or if `fill` write them from `ends[k]` on.

    Both passes are one program, so they agree on an edge that is within rounding of the cutoff.
    """
    row = start + tl.program_id(0)
    slot, frame = tl.load(slots + row), tl.load(frames + row)
    box, scale, shape = boxes + 9 * frame, scales + 12 * frame, shapes + 3 * frame
    x = tl.load(xyz + slot).to(tl.float64) + tl.load(xyz + 3 * step + slot)
    y = tl.load(xyz + step + slot).to(tl.float64) + tl.load(xyz + 4 * step + slot)
    z = tl.load(xyz + 2 * step + slot).to(tl.float64) + tl.load(xyz + 5 * step + slot)
    periodic = (tl.load(box) != 0) | (tl.load(box + 1) != 0) | (tl.load(box + 2) != 0)
    low_x, high_x, nx = _span(x, y, z, scale, shape, cutoff, periodic)
    low_y, high_y, ny = _span(x, y, z, scale + 1, shape + 1, cutoff, periodic)
    at_z, high_z, nz = _span(x, y, z, scale + 2, shape + 2, cutoff, periodic)
    own_starts, n = starts + tl.load(first_cells + frame), tl.load(ends + row - start, fill != 0, 0)
    while at_z < high_z:
        c, k = _fold(at_z, nz)
        at_y = low_y
        while at_y < high_y:
            b, j = _fold(at_y, ny)
            at_x = low_x
            while at_x < high_x:
                a, i = _fold(at_x, nx)
                run, cell = tl.minimum(high_x - at_x, nx - a), own_starts + (c * ny + b) * nx + a
                ox, oy, oz = x - _along(i, j, k, box), y - _along(i, j, k, box + 1), z - _along(i, j, k, box + 2)
                first, last = tl.load(cell), tl.load(cell + run)
                while first < last:
                    others = first + tl.arange(0, _WARP)
                    valid = others < last
                    dx = _offsets(xyz, step, others, valid, ox)
                    dy = _offsets(xyz + step, step, others, valid, oy)
                    dz = _offsets(xyz + 2 * step, step, others, valid, oz)
                    squared, names = dx * dx + dy * dy + dz * dz, tl.load(ids + others, valid, -1).to(tl.int32)
                    kept = (names >= row * half) & (squared < cutoff * cutoff) & (squared > 1e-6)
                    if fill:
                        e, distance = n + tl.cumsum(kept.to(tl.int32), 0) - 1, tl.sqrt(tl.maximum(squared, 1e-6))
                        tl.store(centres + e, row, kept)
                        tl.store(neighbours + e, names, kept)
                        tl.store(vectors + 4 * e, dx / distance, kept)
                        tl.store(vectors + 4 * e + 1, dy / distance, kept)
                        tl.store(vectors + 4 * e + 2, dz / distance, kept)
                        tl.store(vectors + 4 * e + 3, distance, kept)
                    n += tl.sum(kept.to(tl.int32), 0)
                    first += _WARP
                at_x += run
            at_y += 1
        at_z += 1
    tl.store(ends + row - start + 1, n, fill == 0)
