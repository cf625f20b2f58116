"""The primitives as SIMD kernels, which search for neighbours as they go and store nothing per edge."""

from typing import Any, NamedTuple

import numpy as np

from aimtraj.kernels.cells import DISTANCE, FIELD, FOUND_SIZE, ID, search
from aimtraj.kernels.jit import inline, leaf, twin
from aimtraj.kernels.matmul import matmul
from aimtraj.kernels.simd import LANES, aligned, exp, load, maximum, minimum, peek, silu, splat, sqrt, store, total
from aimtraj.models.moment import primitives
from aimtraj.models.moment.shapes import fade, harmonics, spline_weights
from aimtraj.models.moment.weights import (
    FIRST_KNOT,
    KNOT_SPACING,
    KNOTS,
    LARGEST_REFERENCE,
    LARGEST_SIGNAL,
    LARGEST_TRANSFER,
    PAIR_FADE,
    Dense,
    Layer,
    PairHead,
)
from aimtraj.neighbors import Rows

# Fields that `_expand` adds to those of a search.
_HARMONICS, _SPLINES, _KNOT, _ENVELOPE = (
    FOUND_SIZE,
    FOUND_SIZE + 5 * FIELD,
    FOUND_SIZE + 8 * FIELD,
    FOUND_SIZE + 9 * FIELD,
)
SCRATCH_SIZE = FOUND_SIZE + 10 * FIELD
PAIR_BLOCK = 48  # pairs whose hidden layers stay in the first-level cache


class Surroundings(NamedTuple):
    """Edges as the fused primitives take them: the means to find them."""

    rows: Rows
    radii: Any  # (rows,) float32
    scratch: Any  # (SCRATCH_SIZE,) float32


@leaf
def _expand(edges: Surroundings, row: int, cutoff: float, fade_width: float, lowest: float) -> int:
    """Find a row's edges, with their harmonics, spline weights and envelopes."""
    rows, found, radii = edges.rows, edges.scratch, edges.radii
    n = search(rows.cells, rows.frames[row], rows.slots[row], cutoff, rows.ids, lowest, found)
    for e in range(n):
        place = (peek(found, DISTANCE + e) - peek(radii, row) - peek(radii, int(peek(found, ID + e)))) * np.float32(
            1 / KNOT_SPACING
        )
        place = min(max(place - np.float32(FIRST_KNOT / KNOT_SPACING), np.float32(0)), np.float32(KNOTS - 2.001))
        found[np.uint64(_KNOT + e)], found[np.uint64(_SPLINES + e)] = np.floor(place), place - np.floor(place)
    for e in range(0, n, LANES):
        y0, y1, y2, y3, y4 = harmonics(load(found, e), load(found, FIELD + e), load(found, 2 * FIELD + e))
        w0, w1, w2 = spline_weights(load(found, _SPLINES + e))
        for k, value in enumerate((y0, y1, y2, y3, y4, w0, w1, w2)):
            store(found, _HARMONICS + k * FIELD + e, value)
        store(found, _ENVELOPE + e, fade(minimum(maximum((cutoff - load(found, DISTANCE + e)) / fade_width, 0.0), 1.0)))
    return n


@leaf
def _spline(table: Any, at: int, step: int, found: Any, e: int) -> Any:
    w0, w1, w2 = peek(found, _SPLINES + e), peek(found, _SPLINES + FIELD + e), peek(found, _SPLINES + 2 * FIELD + e)
    return load(table, at) * w0 + load(table, at + step) * w1 + load(table, at + 2 * step) * w2


@leaf
def _tensor(found: Any, e: int) -> tuple[float, float, float, float, float]:
    at = _HARMONICS + e
    return (
        peek(found, at),
        peek(found, at + FIELD),
        peek(found, at + 2 * FIELD),
        peek(found, at + 3 * FIELD),
        peek(found, at + 4 * FIELD),
    )


@inline
def _bound(x: Any, limit: float) -> Any:
    return minimum(maximum(x, -limit), limit)


@twin(primitives.embed)
def _embed(table: Any, species: Any, charges: Any) -> Any:
    n, width = len(species), table.shape[2]
    features = aligned(n * width)
    for row in range(n):
        for c in range(0, width, LANES):
            at = species[row] * 2 * width + c
            store(
                features,
                row * width + c,
                load(table, at) + load(table, at + width) * _bound(charges[row], LARGEST_REFERENCE),
            )
    return features.reshape(n, width)


@twin(primitives.dense)
def _dense(x: Any, layer: Dense, activate: bool, residual: Any) -> Any:
    n, width = len(x), len(layer.bias)
    y = aligned(n * width)
    matmul(n, x.reshape(-1), x.shape[1], layer.weight, layer.bias, 0, y, width, bool(activate))
    if residual is not None:
        for at in range(0, n * width, LANES):
            store(y, at, load(y, at) + load(residual, at))
    return y.reshape(n, width)


@leaf
def _gather_row(edges: Surroundings, row: int, messages: Any, layer: Layer, moments: Any, out: int) -> None:
    n = _expand(edges, row, layer.cutoff, layer.cutoff, 0.0)
    found, radial, parts, width = edges.scratch, layer.radial, messages.shape[1], messages.shape[2]
    step = 5 * width
    for c in range(0, width, LANES):
        own = row * parts * width + c
        m0 = load(messages, own)
        m1 = m2 = m3 = m4 = m5 = m6 = m7 = m8 = splat(0.0)
        if parts > 1:
            m1, m2, m3 = load(messages, own + width), load(messages, own + 2 * width), load(messages, own + 3 * width)
        for e in range(n):
            at, sent = int(peek(found, _KNOT + e)) * step + c, int(peek(found, ID + e)) * parts * width + c
            x, y, z, envelope = (
                peek(found, e),
                peek(found, FIELD + e),
                peek(found, 2 * FIELD + e),
                peek(found, _ENVELOPE + e),
            )
            scalar = load(messages, sent)
            if parts > 1:
                vx, vy, vz = (
                    load(messages, sent + width),
                    load(messages, sent + 2 * width),
                    load(messages, sent + 3 * width),
                )
                scalar += _spline(radial, at + 3 * width, step, found, e) * envelope * (vx * x + vy * y + vz * z)
                straight = _spline(radial, at + 4 * width, step, found, e) * envelope
                m1, m2, m3 = m1 + straight * vx, m2 + straight * vy, m3 + straight * vz
            scalar *= envelope
            m0 += _spline(radial, at, step, found, e) * scalar
            s1, s2 = (
                _spline(radial, at + width, step, found, e) * scalar,
                _spline(radial, at + 2 * width, step, found, e) * scalar,
            )
            y0, y1, y2, y3, y4 = _tensor(found, e)
            m1, m2, m3 = m1 + s1 * x, m2 + s1 * y, m3 + s1 * z
            m4, m5, m6, m7, m8 = m4 + s2 * y0, m5 + s2 * y1, m6 + s2 * y2, m7 + s2 * y3, m8 + s2 * y4
        for k, moment in enumerate((m0, m1, m2, m3, m4, m5, m6, m7, m8)):
            store(moments, out + k * width + c, moment)


@twin(primitives.gather)
def _gather(edges: Surroundings, start: int, stop: int, messages: Any, layer: Layer) -> Any:
    width = messages.shape[2]
    moments = aligned((stop - start) * 9 * width)
    for row in range(start, stop):
        _gather_row(edges, row, messages, layer, moments, (row - start) * 9 * width)
    return moments.reshape(stop - start, 9, width)


@inline
def mix_channels(moments: Any, mix: Any) -> Any:
    """Room for a scalar, then the vector and perhaps the tensor with their channels mixed; flat."""
    n, parts, width = len(moments), (len(mix) + 1) ** 2, mix.shape[2]
    mixed, flat, zeros = aligned(n * parts * width), moments.reshape(-1), np.zeros(width, np.float32)
    for k in range(1, parts):
        matmul(
            n,
            flat[k * mix.shape[1] :],
            9 * mix.shape[1],
            mix[int(k > 3)],
            zeros,
            0,
            mixed[k * width :],
            parts * width,
            False,
        )
    return mixed


@twin(primitives.invariants)
def _invariants(moments: Any, features: Any, mix: Any) -> Any:
    (n, own), width = features.shape, moments.shape[2]
    mixed, out = mix_channels(moments, mix), aligned(n * (own + 4 * width))
    for row in range(n):
        to = row * (own + 4 * width)
        for c in range(0, own, LANES):
            store(out, to + c, load(features, row * own + c))
        for c in range(0, width, LANES):
            at = row * 9 * width + c
            x, y, z = load(mixed, at + width), load(mixed, at + 2 * width), load(mixed, at + 3 * width)
            first = (
                x * load(moments, at + width) + y * load(moments, at + 2 * width) + z * load(moments, at + 3 * width)
            )
            second = cubic = splat(0.0)
            for k, harmonic in enumerate(harmonics(x, y, z)):
                tensor = load(mixed, at + (4 + k) * width)
                second, cubic = second + tensor * load(moments, at + (4 + k) * width), cubic + tensor * harmonic
            for k, value in enumerate((load(moments, at), first, second, cubic)):
                store(out, to + own + k * width + c, _bound(value, LARGEST_SIGNAL))
    return out.reshape(n, own + 4 * width)


@twin(primitives.compose)
def _compose(moments: Any, gates: Any, send: Any) -> Any:
    n, parts, width = len(gates), (len(send) + 1) ** 2, send.shape[2]
    messages = mix_channels(moments, send)
    for row in range(n):
        for c in range(0, width, LANES):
            at, gate = row * parts * width + c, row * gates.shape[1] + c
            store(messages, at, _bound(load(gates, gate), LARGEST_SIGNAL))
            for degree in range(1, len(send) + 1):
                components = range(at + degree**2 * width, at + (degree + 1) ** 2 * width, width)
                scale, squares = load(gates, gate + degree * width), splat(0.0)
                for k in components:
                    squares += load(messages, k) * load(messages, k)
                scale /= sqrt(maximum(squares * scale * scale * (1 / LARGEST_SIGNAL**2), 1.0))
                for k in components:
                    store(messages, k, load(messages, k) * scale)
    return messages.reshape(n, parts, width)


@leaf
def _describe_pairs(found: Any, first: int, last: int, row: int, messages: Any, head: PairHead, work: Any) -> None:
    """For edges first:last of a row, write into `work` the hidden layer's inputs and bias, and the ends' difference."""
    width = messages.shape[2]
    for c in range(0, width, LANES):
        at = row * 9 * width + c
        m0, m1, m2 = load(messages, at), load(messages, at + width), load(messages, at + 2 * width)
        m3, m4, m5 = load(messages, at + 3 * width), load(messages, at + 4 * width), load(messages, at + 5 * width)
        m6, m7, m8 = load(messages, at + 6 * width), load(messages, at + 7 * width), load(messages, at + 8 * width)
        for e in range(first, last):
            at, knot = int(peek(found, ID + e)) * 9 * width + c, int(peek(found, _KNOT + e)) * 2 * width + c
            n0, n1, n2 = load(messages, at), load(messages, at + width), load(messages, at + 2 * width)
            n3, n4, n5 = load(messages, at + 3 * width), load(messages, at + 4 * width), load(messages, at + 5 * width)
            n6, n7, n8 = load(messages, at + 6 * width), load(messages, at + 7 * width), load(messages, at + 8 * width)
            x, y, z = peek(found, e), peek(found, FIELD + e), peek(found, 2 * FIELD + e)
            y0, y1, y2, y3, y4 = _tensor(found, e)
            view, to = _spline(head.radial, knot, 2 * width, found, e), (e - first) * 6 * width + c
            store(work, to, (view + m0 + m1 * x + m2 * y + m3 * z) + (m4 * y0 + m5 * y1 + m6 * y2 + m7 * y3 + m8 * y4))
            store(
                work,
                to + width,
                (view + n0 - n1 * x - n2 * y - n3 * z) + (n4 * y0 + n5 * y1 + n6 * y2 + n7 * y3 + n8 * y4),
            )
            store(
                work,
                to + 2 * width,
                (m0 * n0 + m1 * n1 + m2 * n2 + m3 * n3) + (m4 * n4 + m5 * n5 + m6 * n6 + m7 * n7 + m8 * n8),
            )
            store(work, to + 3 * width, _spline(head.radial, knot + width, 2 * width, found, e))
        # A loop of its own, so that the processor overlaps the long chains of several exponentials.
        for to in range(c, (last - first) * 6 * width, 6 * width):
            a, b = silu(load(work, to)), silu(load(work, to + width))
            store(work, to, a + b)
            store(work, to + width, a * b)
            store(work, to + 4 * width, a - b)


@leaf
def pair_row(edges: Surroundings, row: int, messages: Any, head: PairHead, work: Any) -> int:
    """The twin of `pair_head` for a row's edges to itself and later rows.

    Leaves each edge's δ and transfer in the first two fields of the scratch array, and returns how many there are.
    `work` holds PAIR_BLOCK * 6 * H numbers.
    """
    n, found, width = _expand(edges, row, head.cutoff, PAIR_FADE, float(row)), edges.scratch, messages.shape[2]
    for first in range(0, n, PAIR_BLOCK):
        last = min(first + PAIR_BLOCK, n)
        _describe_pairs(found, first, last, row, messages, head, work)
        matmul(
            last - first, work, 6 * width, head.hidden, work[3 * width :], 6 * width, work[5 * width :], 6 * width, True
        )
        for e in range(first, last):
            shared = transfer = splat(0.0)
            for c in range(0, width, LANES):
                at = (e - first) * 6 * width + c
                hidden = load(work, at + 5 * width)
                shared += hidden * load(head.readout, c)
                transfer += hidden * load(work, at + 4 * width) * load(head.readout, width + c)
            log_shared, log_scale, knot = total(shared), np.float32(0), 2 * int(peek(found, _KNOT + e))
            for k in range(3):
                weight = peek(found, _SPLINES + k * FIELD + e)
                log_shared += weight * peek(head.decay, knot + 2 * k)
                log_scale += weight * peek(head.decay, knot + 2 * k + 1)
            found[np.uint64(e)], found[np.uint64(FIELD + e)], found[np.uint64(2 * FIELD + e)] = (
                log_shared,
                total(transfer),
                log_scale,
            )
    for e in range(0, n, LANES):
        envelope = load(found, _ENVELOPE + e)
        store(found, e, exp(minimum(load(found, e), 2.0)) * envelope)
        store(
            found,
            FIELD + e,
            _bound(load(found, FIELD + e) * exp(load(found, 2 * FIELD + e)), LARGEST_TRANSFER) * envelope,
        )
    return n
