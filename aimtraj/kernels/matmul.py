"""A small matrix product that runs inside other kernels, where BLAS would bring its own threads and overhead."""

from typing import Any

from aimtraj.kernels.jit import leaf
from aimtraj.kernels.simd import LANES, load, peek, silu, store

TILE = 32  # output widths are multiples of this, which is two of the widest vectors


@leaf
def _store_pair(out: Any, offset: int, left: Any, right: Any) -> None:
    store(out, offset, left)
    store(out, offset + LANES, right)


@leaf
def matmul(
    rows: int, x: Any, x_step: int, weight: Any, add: Any, add_step: int, out: Any, out_step: int, activate: bool
) -> None:
    """out = x @ weight + add, then SiLU if `activate`. A step is the distance between rows; 0 repeats a bias."""
    depth, width = weight.shape
    for r0 in range(0, rows, 4):
        # A short last tile repeats its last row.
        r1, r2, r3 = min(r0 + 1, rows - 1), min(r0 + 2, rows - 1), min(r0 + 3, rows - 1)
        for c in range(0, width, 2 * LANES):
            a0, b0 = load(add, r0 * add_step + c), load(add, r0 * add_step + c + LANES)
            a1, b1 = load(add, r1 * add_step + c), load(add, r1 * add_step + c + LANES)
            a2, b2 = load(add, r2 * add_step + c), load(add, r2 * add_step + c + LANES)
            a3, b3 = load(add, r3 * add_step + c), load(add, r3 * add_step + c + LANES)
            for k in range(depth):
                left, right = load(weight, k * width + c), load(weight, k * width + c + LANES)
                x0, x1 = peek(x, r0 * x_step + k), peek(x, r1 * x_step + k)
                x2, x3 = peek(x, r2 * x_step + k), peek(x, r3 * x_step + k)
                a0, b0, a1, b1 = a0 + left * x0, b0 + right * x0, a1 + left * x1, b1 + right * x1
                a2, b2, a3, b3 = a2 + left * x2, b2 + right * x2, a3 + left * x3, b3 + right * x3
            _store_pair(out, r0 * out_step + c, a0, b0)
            _store_pair(out, r1 * out_step + c, a1, b1)
            _store_pair(out, r2 * out_step + c, a2, b2)
            _store_pair(out, r3 * out_step + c, a3, b3)
    if activate:
        for row in range(rows):
            for c in range(row * out_step, row * out_step + width, LANES):
                store(out, c, silu(load(out, c)))
