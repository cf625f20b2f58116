"""The network on the CPU: each stage is one kernel over a range of rows, in blocks that stay in cache."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aimtraj.kernels.cells import FIELD, ID
from aimtraj.kernels.jit import inline, kernel
from aimtraj.kernels.simd import LANES, aligned, load, peek, splat, store, total
from aimtraj.models.moment.fused import PAIR_BLOCK, SCRATCH_SIZE, Surroundings, pair_row
from aimtraj.models.moment.network import begin, interact
from aimtraj.models.moment.primitives import dense
from aimtraj.models.moment.weights import Dense, Layer, PairHead, Weights
from aimtraj.models.protocol import Pairs, Spread
from aimtraj.neighbors import Graph, Rows

_BLOCK = 24
_LARGE = 1 << 20  # numbers
_USUAL_PAIRS = 96  # of a row with later ones; memory that is never touched costs nothing, so this is generous


def run(
    weights: Weights, graph: Graph, species: Any, charges: Any, radii: Any, spread: Spread
) -> tuple[NDArray[np.float64], NDArray[np.float32], list[Pairs]]:
    """For each centre, the charge that it takes and its summed δ (n, 2), and its novelty (n,); then the pairs."""
    n = graph.shells[0]
    features, messages = describe(weights, graph, graph.shells[1:], species, charges, radii, spread)
    novelty, sums = np.empty(n, np.float32), np.zeros((n, 2))
    spread(_novelty, n, features, weights.whitening, novelty)
    del features
    pairs = []
    for first, second, shared, transfer in spread(pair_rows, n, graph.rows, radii, weights.pairs, messages):
        _add_pairs(first, second, shared, transfer, sums)
        pairs.append(Pairs(first, second, shared[:, None]))
    return sums, novelty, pairs


def describe(
    weights: Weights, graph: Graph, shells: Sequence[int], species: Any, charges: Any, radii: Any, spread: Spread
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The last layer's features and messages, for the rows in the first of `shells`."""
    *inner, n = shells
    features = _aligned(n * weights.embedding.shape[2]).reshape(n, -1)
    messages = _aligned(n * len(weights.send.bias)).reshape(n, 1, -1)
    spread(_begin, n, species, charges, weights.embedding, weights.send, features, messages)
    for layer, n in zip(weights.layers, reversed(inner), strict=False):
        parts = (len(layer.send) + 1) ** 2
        received, messages = messages, _aligned(n * parts * layer.send.shape[2]).reshape(n, parts, -1)
        spread(_interact, n, graph.rows, radii, layer, features, received, messages)
        del received
    return features, messages


def _aligned(size: int) -> NDArray[np.float32]:
    """NumPy asks for huge pages, which spare a large frame most of its page faults. A kernel has less overhead."""
    return aligned(size) if size > _LARGE else _aligned_in_kernel(size)


@kernel
def _aligned_in_kernel(size: int) -> Any:
    return aligned(size)


@inline
def _put(target: Any, row: int, source: Any) -> None:
    offset = row * (source.size // len(source))
    for at in range(0, source.size, LANES):
        store(target, offset + at, load(source, at))


@kernel
def _begin(
    start: int, stop: int, species: Any, charges: Any, embedding: Any, send: Dense, features: Any, messages: Any
) -> None:
    for row in range(start, stop, _BLOCK):
        end = min(row + _BLOCK, stop)
        own, sent = begin(species[row:end], charges[row:end], embedding, send)
        _put(features, row, own)
        _put(messages, row, sent)


@kernel
def _interact(
    start: int, stop: int, rows: Rows, radii: Any, layer: Layer, features: Any, received: Any, messages: Any
) -> None:
    edges = Surroundings(rows, radii, aligned(SCRATCH_SIZE))
    for row in range(start, stop, _BLOCK):
        own, sent = interact(edges, row, min(row + _BLOCK, stop), features, received, layer)
        _put(features, row, own)
        _put(messages, row, sent)


@kernel
def _novelty(start: int, stop: int, features: Any, whitening: Dense, novelty: Any) -> None:
    width = len(whitening.bias)
    for block in range(start, stop, _BLOCK):
        white = dense(features[block : min(block + _BLOCK, stop)], whitening, False, None)
        for row in range(len(white)):
            squares = splat(0.0)
            for at in range(row * width, (row + 1) * width, LANES):
                squares += load(white, at) * load(white, at)
            novelty[block + row] = np.sqrt(total(squares) / width)


def pair_rows(start: int, stop: int, *arguments: Any) -> tuple[Any, Any, Any, Any]:
    """The pairs of a range of rows: their two rows, δ and transfer. `arguments` are the last four of the kernel's."""
    room = _USUAL_PAIRS * (stop - start)
    table, size = np.empty((4, room), np.float32), 0
    while (reached := _fill_pairs(start, stop, size, table, *arguments))[0] < stop:
        (start, size), table = reached, np.hstack([table, np.empty_like(table)])
    first, second, shared, transfer = table[:, : reached[1]]
    return first.view(np.int32), second.view(np.int32), shared, transfer


@kernel
def _fill_pairs(
    start: int, stop: int, size: int, table: Any, rows: Rows, radii: Any, head: PairHead, messages: Any
) -> tuple[int, int]:
    """Add rows' pairs after the first `size` while they fit. Returns the next row, and the new size."""
    edges, work = Surroundings(rows, radii, aligned(SCRATCH_SIZE)), aligned(PAIR_BLOCK * 6 * messages.shape[2])
    ends = table.view(np.int32)
    for row in range(start, stop):
        n = pair_row(edges, row, messages, head, work)
        if size + n > table.shape[1]:
            return row, size
        for e in range(n):
            at = np.uint64(size + e)
            ends[0, at], ends[1, at] = row, peek(edges.scratch, ID + e)
            table[2, at], table[3, at] = peek(edges.scratch, e), peek(edges.scratch, FIELD + e)
        size += n
    return stop, size


@kernel
def _add_pairs(first: Any, second: Any, shared: Any, transfer: Any, sums: Any) -> None:
    for k in range(len(first)):
        a, b = np.uint32(first[k]), np.uint32(second[k])
        sums[a, 1] += shared[k]
        if a != b:  # an atom's own images are listed in both directions, and take no charge from it
            sums[a, 0] += transfer[k]
            if b < len(sums):
                sums[b, 0] -= transfer[k]
                sums[b, 1] += shared[k]
