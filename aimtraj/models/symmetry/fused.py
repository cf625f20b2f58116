"""The sums over neighbours as SIMD kernels, with a neighbour or a triplet in each lane.

An atom's triplets are described a batch at a time, and then each function runs over that batch while it is in cache.
"""

from typing import Any

import numpy as np

from aimtraj.kernels.cells import DISTANCE, FIELD, FOUND_SIZE, ID, search
from aimtraj.kernels.jit import inline, kernel, leaf
from aimtraj.kernels.simd import (
    LANES,
    aligned,
    compress,
    count_bits,
    exp,
    less,
    load,
    maximum,
    peek,
    splat,
    sqrt,
    store,
    total,
)
from aimtraj.models.symmetry.functions import Terms, cosine_cutoff, gaussian_count, lengths
from aimtraj.neighbors import Rows

_WEIGHT = ID  # in the sorted neighbours, in place of the id
_BATCH = 512
_STEP = _BATCH + 2 * LANES  # between the fields of a batch of triplets
_MEAN, _SCATTER, _COSINE, _SINE, _BOTH, _POWER = (k * _STEP for k in range(6))
_TINY = 1e-12  # factors are kept above this, since subnormal products are slow


@kernel
def fill_features(start: int, stop: int, rows: Rows, species: Any, radial: Terms, angular: Terms, out: Any) -> None:
    """Add the symmetry functions of rows start:stop to `out`."""
    found, near, batch = aligned(FOUND_SIZE), aligned(FOUND_SIZE), aligned(6 * _STEP)
    near[:] = 1  # lanes past the end are computed too, and must be ordinary numbers
    ends = np.empty(len(radial.classes) + 1, np.int64)
    for row in range(start, stop):
        own = np.int64(species[row])
        reach = max(radial.reach[own], angular.reach[own])
        n = search(rows.cells, rows.frames[row], rows.slots[row], reach, rows.ids, 0.0, found)
        classes = _sort(found, n, species, radial, radial.reach[own], near, ends)
        for a in range(classes):
            _add_radial(near, ends[a], ends[a + 1], radial, own * classes + a, out[row])
        classes = _sort(found, n, species, angular, angular.reach[own], near, ends)
        for a in range(classes):
            for b in range(a, classes):
                block = (own * classes + a) * classes + b
                if angular.starts[block] < angular.starts[block + 1]:
                    _add_angular(near, ends, a, b, angular, angular.reach[own], block, batch, out[row])


@leaf
def _sort(found: Any, n: int, species: Any, terms: Terms, reach: float, near: Any, ends: Any) -> int:
    """Copy the neighbours within reach into `near` by class, with their weights. Returns the number of classes."""
    classes = terms.classes[-1] + 1
    for a in range(classes + 1):
        ends[a] = 0
    for e in range(n):
        ends[terms.classes[species[int(peek(found, ID + e))]] + 1] += peek(found, DISTANCE + e) < reach
    size = 0
    for a in range(1, classes + 1):  # each entry counts up to its class's end below
        ends[a], size = size, size + ends[a]
    for e in range(n):
        if peek(found, DISTANCE + e) < reach:
            other = species[int(peek(found, ID + e))]
            to = ends[terms.classes[other] + 1]
            ends[terms.classes[other] + 1] = to + 1
            for field in range(0, ID, FIELD):
                near[np.uint64(field + to)] = peek(found, field + e)
            near[np.uint64(_WEIGHT + to)] = terms.weights[other]
    for e in range(0, size, LANES):
        envelope = cosine_cutoff(maximum(1.0 - load(near, DISTANCE + e) * (1 / terms.cutoff), 0.0))
        store(near, _WEIGHT + e, maximum(load(near, _WEIGHT + e) * envelope, _TINY))
    return classes


@inline
def _gaussian(exponent: Any) -> Any:
    return exp(maximum(exponent, -40.0))


@leaf
def _add_radial(near: Any, first: int, last: int, terms: Terms, block: int, out: Any) -> None:
    after = load(near, _WEIGHT + last)
    store(near, _WEIGHT + last, splat(0.0))
    for f in range(terms.starts[block], terms.starts[block + 1]):
        summed, shift, eta = splat(0.0), terms.parameters[f, 0], terms.parameters[f, 1]
        for e in range(first, last, LANES):
            offset = load(near, DISTANCE + e) - shift
            summed += _gaussian(offset * offset * -eta) * load(near, _WEIGHT + e)
        out[terms.columns[f]] += total(summed)
    store(near, _WEIGHT + last, after)


@leaf
def _add_angular(
    near: Any, ends: Any, a: int, b: int, terms: Terms, reach: float, block: int, batch: Any, out: Any
) -> None:
    """Add the triplets with one neighbour in class `a` and the other in class `b`."""
    closed, size = gaussian_count(terms.kind) == 3, 0
    if ends[a + 1] - ends[a] > ends[b + 1] - ends[b]:
        a, b = b, a  # the larger class fills the lanes
    for j in range(ends[a], ends[a + 1]):
        x, y, z, ij = peek(near, j), peek(near, FIELD + j), peek(near, 2 * FIELD + j), peek(near, DISTANCE + j)
        for k in range(j + 1 if a == b else ends[b], ends[b + 1], LANES):
            u, v, w, ik = load(near, k), load(near, FIELD + k), load(near, 2 * FIELD + k), load(near, DISTANCE + k)
            dx, dy, dz = u * ik - x * ij, v * ik - y * ij, w * ik - z * ij
            jk, both = sqrt(dx * dx + dy * dy + dz * dz), load(near, _WEIGHT + k) * peek(near, _WEIGHT + j)
            mask = (1 << min(ends[b + 1] - k, LANES)) - 1
            if closed:
                mask &= less(jk, reach)
                both *= cosine_cutoff(maximum(1.0 - jk * (1 / terms.cutoff), 0.0))
            elif terms.kind == 3:
                dx, dy, dz = w * y - v * z, u * z - w * x, v * x - u * y
                store(batch, _SINE + size, sqrt(dx * dx + dy * dy + dz * dz))
            mean, scatter = lengths(terms.kind, splat(ij), ik, jk)
            store(batch, _MEAN + size, compress(mean, mask))
            store(batch, _SCATTER + size, compress(scatter, mask))
            store(batch, _COSINE + size, compress(u * x + v * y + w * z, mask))
            store(batch, _BOTH + size, compress(both, mask))
            size += count_bits(mask)
            if size >= _BATCH:
                _add_batch(batch, size, terms, block, out)
                size = 0
    if size:
        _add_batch(batch, size, terms, block, out)


@leaf
def _add_batch(batch: Any, size: int, terms: Terms, block: int, out: Any) -> None:
    for field in range(0, _POWER, _STEP):
        store(batch, field + size, splat(0.0))
    count, p = gaussian_count(terms.kind), terms.parameters
    for f in range(terms.starts[block], terms.starts[block + 1]):
        if f == terms.starts[block] or p[f, 2] != p[f - 1, 2] or p[f, 3] != p[f - 1, 3] or p[f, 4] != p[f - 1, 4]:
            _raise_angles(batch, size, p[f, 2], p[f, 3], p[f, 4])
        summed, shift, eta = splat(0.0), p[f, 0], p[f, 1]
        for t in range(0, size, LANES):
            offset = load(batch, _MEAN + t) - shift
            summed += _gaussian((offset * offset * count + load(batch, _SCATTER + t)) * -eta) * load(batch, _POWER + t)
        out[terms.columns[f]] += 2 * total(summed)


@leaf
def _raise_angles(batch: Any, size: int, xi: float, along: float, across: float) -> None:
    """Write each triplet's weight times ((1 + along cos θ + across sin θ) / 2)^ξ."""
    whole = int(xi) == xi
    for t in range(0, size, LANES):
        base = 0.5 + load(batch, _COSINE + t) * (0.5 * along)
        if across:
            base += load(batch, _SINE + t) * (0.5 * across)
        base = maximum(base, _TINY)
        power, left = load(batch, _BOTH + t) if whole else base, int(xi) * whole
        while left:
            if left & 1:
                power *= base
            base, left = maximum(base * base, _TINY), left >> 1
        store(batch, _POWER + t, power)
    for t in range(0 if whole else size + -size % LANES):
        batch[_POWER + t] = batch[_POWER + t] ** xi * batch[_BOTH + t]
