"""The head on the CPU. Rows are gathered by network into blocks that stay in cache."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from aimtraj.kernels.jit import kernel
from aimtraj.kernels.simd import LANES, aligned, load, store
from aimtraj.models.heads.fused import copy_row
from aimtraj.models.heads.network import finish
from aimtraj.models.heads.primitives import linear
from aimtraj.models.heads.weights import Head, tiled
from aimtraj.models.protocol import Spread

_BLOCK = 48
_WINDOW = 4096  # rows or pairs sorted by network at a time


def prepare(head: Head) -> Head:
    """The weights as the kernels take them."""
    padded = {name: tiled(getattr(head, name)) for name in ("first", "distance", "biases", "readout")}
    plain = {name: np.array(getattr(head, name), order="C") for name in ("choice", "activations", "offset")}
    return Head(hidden=tiled(head.hidden, 2), **padded, **plain)


def atom_values(head: Head, features: Any, species: Any, spread: Spread) -> NDArray[np.float32]:
    """One value for each row of the features, which are padded to whole tiles."""
    values = np.empty(len(features), np.float32)
    spread(_atoms, len(values), head, features, species, values)
    return values


def pair_values(
    head: Head, features: Any, species: Any, first: Any, second: Any, distances: Any, spread: Spread
) -> NDArray[np.float32]:
    """One value for each ordered pair of rows. The first layer is split into a part for each end."""
    if len(head.offset) == 1:
        head, species = head._replace(choice=np.zeros((1, 1), np.int64)), np.zeros_like(species)
    shape = len(features), 2, len(head.choice), head.readout.shape[1]
    parts, values = aligned(int(np.prod(shape))).reshape(shape), np.empty(len(first), np.float32)
    spread(_parts, len(features), head, features, species, parts)
    spread(_pairs, len(first), head, parts, species, first, second, distances, values)
    return values


@kernel
def _blocks(labels: Any, start: int) -> tuple[Any, Any]:
    """The items from `start` on, ordered by label within each window; and where each block with one label ends."""
    order, ends, size = np.empty(len(labels), np.int64), [0], 0
    for window in range(0, len(labels), _WINDOW):
        own = labels[window : window + _WINDOW]
        for label in range(own.max() + 1):
            for k in range(len(own)):
                if own[k] == label:
                    order[size] = start + window + k
                    size += 1
                    if size - ends[-1] == _BLOCK:
                        ends.append(size)
            if size > ends[-1]:
                ends.append(size)
    return order, np.array(ends)


@kernel
def _take(features: Any, rows: Any) -> Any:
    width = features.shape[1]
    taken = aligned(len(rows) * width)
    for n in range(len(rows)):
        copy_row(features, rows[n] * width, taken, n * width, width)
    return taken.reshape(len(rows), width)


@kernel
def _atoms(start: int, stop: int, head: Head, features: Any, species: Any, values: Any) -> None:
    order, ends = _blocks(species[start:stop], start)
    for block in range(len(ends) - 1):
        rows = order[ends[block] : ends[block + 1]]
        k = head.choice[species[rows[0]], species[rows[0]]]
        for n, value in enumerate(finish(linear(_take(features, rows), head.first[0, k], head.biases[0, k]), head, k)):
            values[rows[n]] = value


@kernel
def _parts(start: int, stop: int, head: Head, features: Any, species: Any, parts: Any) -> None:
    """Each row's share of the first layer, as either end of a pair with each species."""
    kinds, width = parts.shape[2:]
    order, ends = _blocks(species[start:stop], start)
    zeros = np.zeros(width, np.float32)
    for block in range(len(ends) - 1):
        rows = order[ends[block] : ends[block + 1]]
        taken, own = _take(features, rows), species[rows[0]]
        for slot in range(2 * kinds):
            end, other = divmod(slot, kinds)
            k = head.choice[other, own] if end else head.choice[own, other]
            part = linear(taken, head.first[end, k], zeros if end else head.biases[0, k])
            for n in range(len(rows)):
                copy_row(part, n * width, parts, (rows[n] * 2 * kinds + slot) * width, width)


@kernel
def _pairs(
    start: int, stop: int, head: Head, parts: Any, species: Any, first: Any, second: Any, distances: Any, values: Any
) -> None:
    kinds, width = parts.shape[2:]
    networks = np.empty(stop - start, np.int64)
    for pair in range(start, stop):
        networks[pair - start] = head.choice[species[first[pair]], species[second[pair]]]
    order, ends = _blocks(networks, start)
    for block in range(len(ends) - 1):
        pairs = order[ends[block] : ends[block + 1]]
        k, summed = networks[pairs[0] - start], aligned(len(pairs) * width)
        for n, pair in enumerate(pairs):
            a, b = first[pair], second[pair]
            ahead, behind = (2 * a * kinds + species[b]) * width, ((2 * b + 1) * kinds + species[a]) * width
            for c in range(0, width, LANES):
                length = load(head.distance, k * width + c) * distances[pair]
                store(summed, n * width + c, load(parts, ahead + c) + load(parts, behind + c) + length)
        for n, value in enumerate(finish(summed.reshape(len(pairs), width), head, k)):
            values[pairs[n]] = value
