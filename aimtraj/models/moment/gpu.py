"""The twins of the primitives in Triton. A tile is some rows or pairs, by channels."""

from types import FunctionType
from typing import Any, NamedTuple

import torch
import triton
import triton.language as tl
from triton.language import tensor as Value  # Triton evaluates annotations, and allows only its own types

from aimtraj.kernels.gpu_search import OPTIONS
from aimtraj.models.moment import primitives, shapes, weights
from aimtraj.models.moment.weights import Layer, PairHead

# Triton's interpreter, on which the tests run, wants `tl` among a function's globals.
_harmonics, _spline_weights, _fade = (
    triton.jit(FunctionType(shape.__code__, {"tl": tl, "Any": Value, "__name__": shapes.__name__}))
    for shape in (shapes.harmonics, shapes.spline_weights, shapes.fade)
)
_FIRST_KNOT, _KNOT_SPACING, _KNOTS = map(tl.constexpr, (weights.FIRST_KNOT, weights.KNOT_SPACING, weights.KNOTS))
_SIGNAL, _TRANSFER, _FADE = map(tl.constexpr, (weights.LARGEST_SIGNAL, weights.LARGEST_TRANSFER, weights.PAIR_FADE))
_ROWS, _PAIRS, _CHANNELS = tl.constexpr(16), tl.constexpr(64), tl.constexpr(32)  # in a tile


class Neighbourhood(NamedTuple):
    """`search.Lists` with the radii: edges as these primitives take them."""

    ends: Any
    centres: Any
    neighbours: Any
    vectors: Any
    radii: Any  # of every row


class Moments(NamedTuple):
    """Moments that choose these primitives."""

    values: Any


@primitives.gather.register
def _(edges: Neighbourhood, start: int, stop: int, messages: Any, layer: Layer) -> Moments:
    n, (_, parts, width) = stop - start, messages.shape
    moments, grid = messages.new_empty(n, 9, width), (triton.cdiv(n, _ROWS.value), width // _CHANNELS.value)
    _gather[grid](*edges, messages, layer.radial, moments, layer.cutoff, start, n, parts, width, **OPTIONS)
    return Moments(moments)


@primitives.invariants.register
def _(moments: Moments, features: Any, mix: Any) -> Any:
    (n, size), width = features.shape, mix.shape[1]
    found = features.new_empty(n, size + 4 * width)
    found[:, :size] = features
    _invariants[triton.cdiv(n, _PAIRS.value), width // _CHANNELS.value](
        moments.values, mix, found, n, size, width, **OPTIONS
    )
    return found


@primitives.compose.register
def _(moments: Moments, gates: Any, send: Any) -> Any:
    n, (orders, width, sent) = len(gates), send.shape
    messages = gates.new_empty(n, (orders + 1) ** 2, sent)
    grid = triton.cdiv(n, _PAIRS.value), sent // _CHANNELS.value
    _compose[grid](moments.values, gates, send, messages, n, orders, width, sent, **OPTIONS)
    return messages


@primitives.pair_head.register
def _(edges: Neighbourhood, messages: Any, head: PairHead) -> tuple[Any, Any]:
    n, width = len(edges.centres), messages.shape[2]
    shared, transfer = (torch.empty_like(edges.centres, dtype=messages.dtype) for _ in range(2))
    sizes = n, width, triton.next_power_of_2(width)
    _pair_head[triton.cdiv(n, _PAIRS.value),](*edges[1:], messages, *head, shared, transfer, *sizes, **OPTIONS)
    return shared, transfer


@triton.jit
def _dot(x: Value, matrix: Value, total: Value) -> Value:
    return tl.dot(x, matrix, total, input_precision="tf32x3")  # three products on tensor cores, as exact as float32


@triton.jit
def _bound(x: Value, limit: Value) -> Value:
    return tl.minimum(tl.maximum(x, -limit), limit)


@triton.jit
def _silu(x: Value) -> Value:
    return x * tl.sigmoid(x)


@triton.jit
def _edge(vectors: Value, e: Value, both_radii: Value) -> Value:
    """The direction, the distance, the first knot of the splines and their weights."""
    distance = tl.load(vectors + 4 * e + 3)
    place = tl.minimum(tl.maximum((distance - both_radii - _FIRST_KNOT) / _KNOT_SPACING, 0.0), _KNOTS - 2.001)
    x, y, z = tl.load(vectors + 4 * e), tl.load(vectors + 4 * e + 1), tl.load(vectors + 4 * e + 2)
    return x, y, z, distance, place.to(tl.int32), _spline_weights(place - tl.floor(place))


@triton.jit
def _spline(table: Value, step: Value, w: Value) -> Value:
    return tl.load(table) * w[0] + tl.load(table + step) * w[1] + tl.load(table + 2 * step) * w[2]


@triton.jit(do_not_specialize=["start", "n"])
def _gather(
    ends: Value,
    centres: Value,
    neighbours: Value,
    vectors: Value,
    radii: Value,
    messages: Value,
    radial: Value,
    moments: Value,
    cutoff: Value,
    start: Value,
    n: Value,
    parts: tl.constexpr,
    width: tl.constexpr,
) -> None:
    rows = tl.minimum(tl.program_id(0) * _ROWS + tl.arange(0, _ROWS), n - 1)[:, None]  # the last may be done twice
    channels = (tl.program_id(1) * _CHANNELS + tl.arange(0, _CHANNELS))[None, :]
    own, radius = messages + (start + rows).to(tl.int64) * parts * width + channels, tl.load(radii + start + rows)
    s, zero = tl.load(own), tl.zeros((_ROWS, _CHANNELS), tl.float32)
    vx, vy, vz, t0, t1, t2, t3, t4 = zero, zero, zero, zero, zero, zero, zero, zero
    if parts > 1:
        vx, vy, vz = tl.load(own + width), tl.load(own + 2 * width), tl.load(own + 3 * width)
    first = tl.load(ends + rows)
    counts = tl.load(ends + rows + 1) - first
    left = tl.max(counts)
    while left > 0:
        left -= 1
        e = tl.where(left < counts, first + left, 0)
        other = tl.load(neighbours + e)
        x, y, z, distance, knot, w = _edge(vectors, e, radius + tl.load(radii + other))
        faded = tl.where(left < counts, _fade(tl.maximum(1 - distance / cutoff, 0.0)), 0.0)
        w = w[0] * faded, w[1] * faded, w[2] * faded
        table, sent = radial + knot * 5 * width + channels, messages + other.to(tl.int64) * parts * width + channels
        scalar = tl.load(sent)
        if parts > 1:
            a, b, c = tl.load(sent + width), tl.load(sent + 2 * width), tl.load(sent + 3 * width)
            scalar += _spline(table + 3 * width, 5 * width, w) * (a * x + b * y + c * z)
            straight = _spline(table + 4 * width, 5 * width, w)
            vx, vy, vz = vx + straight * a, vy + straight * b, vz + straight * c
        s += _spline(table, 5 * width, w) * scalar
        r1, r2 = _spline(table + width, 5 * width, w) * scalar, _spline(table + 2 * width, 5 * width, w) * scalar
        vx, vy, vz = vx + r1 * x, vy + r1 * y, vz + r1 * z
        h = _harmonics(x, y, z)
        t0, t1, t2, t3, t4 = t0 + r2 * h[0], t1 + r2 * h[1], t2 + r2 * h[2], t3 + r2 * h[3], t4 + r2 * h[4]
    found = s, vx, vy, vz, t0, t1, t2, t3, t4
    for m in tl.static_range(9):
        tl.store(moments + (rows * 9 + m) * width + channels, found[m])


@triton.jit
def _atom_tile(n: Value) -> Value:
    rows = tl.minimum(tl.program_id(0) * _PAIRS + tl.arange(0, _PAIRS), n - 1)[:, None]
    return rows, (tl.program_id(1) * _CHANNELS + tl.arange(0, _CHANNELS))[None, :]


@triton.jit
def _mixed(moments: Value, m: Value, columns: Value, width: tl.constexpr, mixed_width: tl.constexpr) -> Value:
    """Component `m` of some rows' moments, times some columns of a matrix."""
    total, k = tl.zeros((_PAIRS, _CHANNELS), tl.float32), tl.arange(0, _CHANNELS)
    for at in tl.static_range(0, width, _CHANNELS):
        part = tl.load(moments + m * width + at + k[None, :])
        total = _dot(part, tl.load(columns + (at + k[:, None]) * mixed_width), total)
    return total


@triton.jit(do_not_specialize=["n"])
def _invariants(moments: Value, mix: Value, found: Value, n: Value, size: tl.constexpr, width: tl.constexpr) -> None:
    rows, channels = _atom_tile(n)
    moments += rows * 9 * width
    own, out = moments + channels, found + rows * (size + 4 * width) + size + channels
    x = _mixed(moments, 1, mix + channels, width, width)
    y = _mixed(moments, 2, mix + channels, width, width)
    z = _mixed(moments, 3, mix + channels, width, width)
    length = x * tl.load(own + width) + y * tl.load(own + 2 * width) + z * tl.load(own + 3 * width)
    tl.store(out, _bound(tl.load(own), _SIGNAL))
    tl.store(out + width, _bound(length, _SIGNAL))
    square, cubic = tl.zeros_like(x), tl.zeros_like(x)
    for m in tl.static_range(5):
        tensor = _mixed(moments, 4 + m, mix + width * width + channels, width, width)
        square, cubic = square + tensor * tl.load(own + (4 + m) * width), cubic + tensor * _harmonics(x, y, z)[m]
    tl.store(out + 2 * width, _bound(square, _SIGNAL))
    tl.store(out + 3 * width, _bound(cubic, _SIGNAL))


@triton.jit(do_not_specialize=["n"])
def _compose(
    moments: Value,
    gates: Value,
    send: Value,
    messages: Value,
    n: Value,
    orders: tl.constexpr,
    width: tl.constexpr,
    sent: tl.constexpr,
) -> None:
    rows, channels = _atom_tile(n)
    moments += rows * 9 * width
    gates += rows * (orders + 1) * sent + channels
    messages += rows * (orders + 1) * (orders + 1) * sent + channels
    tl.store(messages, _bound(tl.load(gates), _SIGNAL))
    for order in tl.static_range(1, orders + 1):
        _send(moments, tl.load(gates + order * sent), send + channels, messages, order, width, sent)


@triton.jit
def _send(
    moments: Value,
    gate: Value,
    send: Value,
    messages: Value,
    order: tl.constexpr,
    width: tl.constexpr,
    sent: tl.constexpr,
) -> None:
    """Store the 3 or 5 components of one order: mixed, gated and bounded in length."""
    columns = send + (order - 1) * width * sent
    a = gate * _mixed(moments, order * order, columns, width, sent)
    b = gate * _mixed(moments, order * order + 1, columns, width, sent)
    c = gate * _mixed(moments, order * order + 2, columns, width, sent)
    d, e = tl.zeros_like(a), tl.zeros_like(a)
    if order == 2:
        d, e = gate * _mixed(moments, 7, columns, width, sent), gate * _mixed(moments, 8, columns, width, sent)
    shrunk = tl.rsqrt(tl.maximum((a * a + b * b + c * c + d * d + e * e) / (_SIGNAL * _SIGNAL), 1.0))
    gated = a, b, c, d, e
    for m in tl.static_range(2 * order + 1):
        tl.store(messages + (order * order + m) * sent, gated[m] * shrunk)


@triton.jit(do_not_specialize=["n"])
def _pair_head(
    centres: Value,
    neighbours: Value,
    vectors: Value,
    radii: Value,
    messages: Value,
    cutoff: Value,
    radial: Value,
    decay: Value,
    matrix: Value,
    readout: Value,
    shared: Value,
    transfer: Value,
    n: Value,
    width: tl.constexpr,
    padded: tl.constexpr,
) -> None:
    e = tl.minimum(tl.program_id(0) * _PAIRS + tl.arange(0, _PAIRS), n - 1)[:, None]
    i, j, k = tl.load(centres + e), tl.load(neighbours + e), tl.arange(0, padded)
    x, y, z, distance, knot, w = _edge(vectors, e, tl.load(radii + i) + tl.load(radii + j))
    channels, real = (k % width)[None, :], k < width  # a tile's width is a power of 2; what it repeats gets no weight
    first, second = messages + i.to(tl.int64) * 9 * width + channels, messages + j.to(tl.int64) * 9 * width + channels
    table, h = radial + knot * 2 * width + channels, _harmonics(x, y, z)
    ahead, view = (x, y, z, h[0], h[1], h[2], h[3], h[4]), _spline(table, 2 * width, w)
    a, b = tl.load(first), tl.load(second)
    a, b, product = a + view, b + view, a * b
    for m in tl.static_range(8):
        one, other = tl.load(first + (m + 1) * width), tl.load(second + (m + 1) * width)
        a, b, product = a + one * ahead[m], b + other * ahead[m] * (-1 if m < 3 else 1), product + one * other
    a, b = _silu(a), _silu(b)
    hidden, inputs = _spline(table + width, 2 * width, w), (a + b, a * b, product)
    for m in tl.static_range(3):
        part = tl.load(matrix + (m * width + k[:, None]) * width + channels, real[:, None], 0.0)
        hidden = _dot(inputs[m], part, hidden)
    hidden = tl.where(real[None, :], _silu(hidden), 0.0)
    log_shared = tl.sum(hidden * tl.load(readout + channels), 1, keep_dims=True) + _spline(decay + 2 * knot, 2, w)
    taken = tl.sum(hidden * (a - b) * tl.load(readout + width + channels), 1, keep_dims=True)
    envelope = _fade(tl.minimum(tl.maximum((cutoff - distance) / _FADE, 0.0), 1.0))
    tl.store(shared + e, tl.exp(tl.minimum(log_shared, 2.0)) * envelope)
    tl.store(transfer + e, _bound(taken * tl.exp(_spline(decay + 2 * knot + 1, 2, w)), _TRANSFER) * envelope)
