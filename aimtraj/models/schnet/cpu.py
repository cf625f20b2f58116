"""The network on the CPU. Filters come from a table, and nothing is stored per edge."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aimtraj.kernels.cells import DISTANCE, FIELD, FOUND_SIZE, ID, search
from aimtraj.kernels.jit import kernel, leaf, twin
from aimtraj.kernels.simd import LANES, aligned, load, peek, splat, store
from aimtraj.models.heads.fused import copy_row
from aimtraj.models.heads.primitives import linear
from aimtraj.models.heads.weights import tiled
from aimtraj.models.schnet.network import Interaction, convolve, interact
from aimtraj.neighbors import Rows

_BLOCK = 24
_KNOTS_PER_WIDTH = 8  # of the narrowest Gaussian; the table then errs by less than float32 rounds
_MOST_KNOTS = 8192


class Table(NamedTuple):
    """A filter as cubic B-splines."""

    coefficients: Any  # (knots, C), from one knot before 0
    per_length: float
    cutoff: float


class Surroundings(NamedTuple):
    """Edges as the fused primitive takes them: the means to find them."""

    rows: Rows
    table: Table
    scratch: Any


def tabulate(function: Callable[[Any], Any], cutoff: float, width: float) -> Table:
    """The table of a function of distance that is smooth over `width`, and a little beyond both ends."""
    intervals = int(np.clip(np.ceil(cutoff / width * _KNOTS_PER_WIDTH), 128, _MOST_KNOTS))
    values = function(np.arange(-3, intervals + 5) * (cutoff / intervals))
    # The series for the inverse of the splines' own smoothing, so that they pass through the values.
    coefficients = values[2:-2] - np.diff(values, 2, axis=0)[1:-1] / 6 + np.diff(values, 4, axis=0) / 36
    return Table(tiled(coefficients), intervals / cutoff, float(cutoff))


@leaf
def _convolve_row(edges: Surroundings, row: int, sent: Any, out: Any, to: int) -> None:
    rows, table, found, width = edges.rows, edges.table.coefficients, edges.scratch, sent.shape[1]
    n = search(rows.cells, rows.frames[row], rows.slots[row], edges.table.cutoff, rows.ids, 0.0, found)
    for e in range(n):  # directions are not needed, so their fields take the knot and the fraction
        place = peek(found, DISTANCE + e) * edges.table.per_length
        found[np.uint64(e)], found[np.uint64(FIELD + e)] = np.floor(place), place - np.floor(place)
    for e in range(0, n, LANES):
        t = load(found, FIELD + e)
        u = 1.0 - t
        store(found, FIELD + e, u * u * u * (1 / 6))
        store(found, 2 * FIELD + e, 2 / 3 + t * t * (t * 0.5 - 1.0))
        store(found, DISTANCE + e, 2 / 3 + u * u * (u * 0.5 - 1.0))
        store(found, FOUND_SIZE + e, t * t * t * (1 / 6))
    for c in range(0, width, 2 * LANES):
        left = right = splat(0.0)
        for e in range(n):
            at, other = int(peek(found, e)) * width + c, int(peek(found, ID + e)) * width + c
            left += _spline(table, at, width, found, e) * load(sent, other)
            right += _spline(table, at + LANES, width, found, e) * load(sent, other + LANES)
        store(out, to + c, left)
        store(out, to + c + LANES, right)


@leaf
def _spline(table: Any, at: int, step: int, found: Any, e: int) -> Any:
    near = load(table, at) * peek(found, FIELD + e) + load(table, at + step) * peek(found, 2 * FIELD + e)
    near += load(table, at + 2 * step) * peek(found, DISTANCE + e)
    return near + load(table, at + 3 * step) * peek(found, FOUND_SIZE + e)


@twin(convolve)
def _convolve(edges: Surroundings, start: int, stop: int, sent: Any) -> Any:
    width = sent.shape[1]
    out = aligned((stop - start) * width)
    for row in range(start, stop):
        _convolve_row(edges, row, sent, out, (row - start) * width)
    return out.reshape(stop - start, width)


@kernel
def send_rows(start: int, stop: int, features: Any, weight: Any, sent: NDArray[np.float32]) -> None:
    """Write what rows start:stop send."""
    zeros = np.zeros(weight.shape[1], np.float32)
    for row in range(start, stop, _BLOCK):
        block = linear(features[row : min(row + _BLOCK, stop)], weight, zeros)
        copy_row(block, 0, sent, row * len(zeros), block.size)


@kernel
def update_rows(start: int, stop: int, rows: Rows, table: Table, layer: Interaction, sent: Any, features: Any) -> None:
    """Pass the features of rows start:stop through one block, in place."""
    edges = Surroundings(rows, table, aligned(FOUND_SIZE + FIELD))
    for row in range(start, stop, _BLOCK):
        block = interact(edges, row, min(row + _BLOCK, stop), features, sent, layer)
        copy_row(block, 0, features, row * features.shape[1], block.size)
