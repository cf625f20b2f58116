"""The primitives that sum over edges. They take each pair once, for both of its directions."""

from typing import Any, NamedTuple

import numpy as np
import torch

from aimtraj.kernels.jit import inline, kernel, leaf
from aimtraj.kernels.simd import LANES, exp, load, peek, silu, splat, store
from aimtraj.models.moment import primitives
from aimtraj.models.moment.primitives import Geometry
from aimtraj.models.moment.shapes import fade
from aimtraj.models.moment.weights import Layer
from aimtraj.training.gradients.atoms import Moments, arrays_of


class Links(NamedTuple):
    """A `Geometry` of pairs as the kernels take it."""

    ends: Any  # (P, 2)
    harmonics: Any  # (P, 9)
    distances: Any  # (P,)
    starts: Any  # (P + 1,) where each pair's splines that are not zero begin, in
    knots: Any  # these and
    weights: Any  # these


class Linked(NamedTuple):
    """Pairs that stand for the edges in both directions, at any cutoff."""

    centres: Any
    neighbours: Any
    splines: Any
    distances: Any
    links: Links


def link(pairs: Geometry) -> Linked:
    """Pairs on the CPU, in the form that sends the primitives to these kernels."""
    ends, splines = torch.stack([pairs.centres, pairs.neighbours], 1).numpy(), pairs.splines.numpy()
    links = Links(ends, pairs.harmonics.numpy(), pairs.distances.contiguous().numpy(), *_sparse(splines))
    return Linked(pairs.centres, pairs.neighbours, pairs.splines, pairs.distances, links)


@primitives.gather.register
def _gather(edges: Linked, start: int, stop: int, messages: Any, layer: Layer) -> Any:
    moments = _Gather.apply(edges.links, layer.cutoff, messages, layer.radial)
    return Moments(moments if stop - start == len(moments) else moments[start:stop])


@primitives.pair_inputs.register
def _pair_inputs(edges: Linked, messages: Any, radial: Any) -> Any:
    return _PairInputs.apply(edges.links, messages, radial)


class _Gather(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, links: Links, cutoff: float, messages: Any, radial: Any) -> Any:
        context.inputs = links, cutoff, *arrays_of(messages, radial)
        moments = torch.nn.functional.pad(messages, (0, 0, 0, 9 - messages.shape[1])).contiguous()
        _gather_forward(*context.inputs, *arrays_of(moments))
        return moments

    @staticmethod
    def backward(context: Any, *slopes: Any) -> Any:
        *_, messages, radial = context.inputs
        by_message = slopes[0][:, : messages.shape[1]].clone(memory_format=torch.contiguous_format)
        by_radial = torch.zeros(radial.shape, dtype=torch.float32)
        _gather_backward(*context.inputs, *arrays_of(*slopes, by_message, by_radial))
        return None, None, by_message, by_radial


class _PairInputs(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, links: Links, messages: Any, radial: Any) -> Any:
        outputs = [messages.new_empty(len(links.ends), k * messages.shape[2]) for k in (3, 1, 1, 2)]
        context.inputs = links, *arrays_of(messages, radial, outputs[3])
        _pairs_forward(*context.inputs, *arrays_of(*outputs[:3]))
        return tuple(outputs[:3])

    @staticmethod
    def backward(context: Any, *slopes: Any) -> Any:
        links, messages, radial, views = context.inputs
        results = [torch.zeros(array.shape, dtype=torch.float32) for array in (messages, radial)]
        _pairs_backward(links, messages, views, *arrays_of(*slopes, *results))
        return None, *results


@kernel
def _sparse(splines: Any) -> tuple[Any, Any, Any]:
    starts, size = np.zeros(len(splines) + 1, np.int64), np.count_nonzero(splines) + 1
    knots, weights, n = np.empty(size, np.int64), np.empty(size, np.float32), 0
    for e in range(len(splines)):
        for knot in range(splines.shape[1]):
            knots[n], weights[n] = knot, splines[e, knot]
            n += splines[e, knot] != 0
        starts[e + 1] = n
    return starts, knots, weights


@inline
def _add(array: Any, at: int, value: Any) -> None:
    store(array, at, load(array, at) + value)


@inline
def _spline(links: Links, e: int, table: Any, at: int) -> Any:
    value = splat(0.0)
    for k in range(links.starts[e], links.starts[e + 1]):
        value += load(table, links.knots[k] * table.shape[1] * table.shape[2] + at) * peek(links.weights, k)
    return value


@inline
def _add_spline(links: Links, e: int, table: Any, at: int, slope: Any) -> None:
    for k in range(links.starts[e], links.starts[e + 1]):
        _add(table, links.knots[k] * table.shape[1] * table.shape[2] + at, slope * peek(links.weights, k))


@inline
def _project(links: Links, e: int, moments: Any, at: int, first: int, last: int) -> Any:
    """Components first:last of an atom's moments, on the pair's harmonics."""
    value = splat(0.0)
    for k in range(first, last):
        value += load(moments, at + k * moments.shape[2]) * peek(links.harmonics, 9 * e + k)
    return value


@inline
def _spread(links: Links, e: int, moments: Any, at: int, first: int, last: int, value: Any) -> None:
    """The transpose of `_project`."""
    for k in range(first, last):
        _add(moments, at + k * moments.shape[2], value * peek(links.harmonics, 9 * e + k))


@inline
def _radial(links: Links, e: int, table: Any, c: int, vectors: bool) -> tuple[Any, Any, Any, Any, Any]:
    width, along, straight = table.shape[2], splat(0.0), splat(0.0)
    if vectors:
        along, straight = _spline(links, e, table, c + 3 * width), _spline(links, e, table, c + 4 * width)
    r0, r1 = _spline(links, e, table, c), _spline(links, e, table, c + width)
    return r0, r1, _spline(links, e, table, c + 2 * width), along, straight


@kernel
def _gather_forward(links: Links, cutoff: float, messages: Any, radial: Any, moments: Any) -> None:
    for e in np.flatnonzero(links.distances < cutoff):
        _gather_pair(links, e, np.float32(fade(1 - links.distances[e] / cutoff)), messages, radial, moments)


@leaf
def _gather_pair(links: Links, e: int, envelope: float, messages: Any, radial: Any, moments: Any) -> None:
    parts, width = messages.shape[1:]
    for c in range(0, width, LANES):
        r0, r1, r2, along, straight = _radial(links, e, radial, c, parts > 1)
        for end in range(2):
            sign, to = np.float32(1 - 2 * end), links.ends[e, end] * 9 * width + c
            sent = links.ends[e, 1 - end] * parts * width + c
            scalar = load(messages, sent)
            if parts > 1:
                scalar += along * _project(links, e, messages, sent, 1, 4) * (sign * envelope)
                for k in range(1, 4):
                    _add(moments, to + k * width, straight * envelope * load(messages, sent + k * width))
            scalar *= envelope
            _add(moments, to, r0 * scalar)
            _spread(links, e, moments, to, 1, 4, r1 * scalar * sign)
            _spread(links, e, moments, to, 4, 9, r2 * scalar)


@kernel
def _gather_backward(
    links: Links, cutoff: float, messages: Any, radial: Any, slopes: Any, by_message: Any, by_radial: Any
) -> None:
    for e in np.flatnonzero(links.distances < cutoff):
        envelope = np.float32(fade(1 - links.distances[e] / cutoff))
        _scatter_pair(links, e, envelope, messages, radial, slopes, by_message, by_radial)


@leaf
def _scatter_pair(
    links: Links, e: int, envelope: float, messages: Any, radial: Any, slopes: Any, by_message: Any, by_radial: Any
) -> None:
    parts, width = messages.shape[1:]
    for c in range(0, width, LANES):
        r0, r1, r2, along, straight = _radial(links, e, radial, c, parts > 1)
        d0 = d1 = d2 = d_along = d_straight = splat(0.0)
        for end in range(2):
            sign, to = np.float32(1 - 2 * end), links.ends[e, end] * 9 * width + c
            sent = links.ends[e, 1 - end] * parts * width + c
            g0, g1 = load(slopes, to), _project(links, e, slopes, to, 1, 4) * sign
            g2, scalar = _project(links, e, slopes, to, 4, 9), load(messages, sent)
            by_scalar = (r0 * g0 + r1 * g1 + r2 * g2) * envelope
            _add(by_message, sent, by_scalar)
            if parts > 1:
                axial = _project(links, e, messages, sent, 1, 4) * sign
                scalar += along * axial * envelope
                d_along += by_scalar * axial
                _spread(links, e, by_message, sent, 1, 4, by_scalar * along * (sign * envelope))
                for k in range(1, 4):
                    d_straight += load(slopes, to + k * width) * load(messages, sent + k * width)
                    _add(by_message, sent + k * width, straight * envelope * load(slopes, to + k * width))
            d0, d1, d2 = d0 + scalar * g0, d1 + scalar * g1, d2 + scalar * g2
        for k, slope in enumerate((d0, d1, d2, d_along, d_straight)):
            if k < 3 or parts > 1:
                _add_spline(links, e, by_radial, c + k * width, slope * envelope)


@kernel
def _pairs_forward(
    links: Links, messages: Any, radial: Any, views: Any, inputs: Any, bias: Any, difference: Any
) -> None:
    """`views` keeps each end's view of the other, before its activation."""
    width = messages.shape[2]
    for e in range(len(links.ends)):
        for c in range(0, width, LANES):
            first, second = links.ends[e, 0] * 9 * width + c, links.ends[e, 1] * 9 * width + c
            view, overlap = _spline(links, e, radial, c), splat(0.0)
            a = view + _project(links, e, messages, first, 0, 9)
            b = view + _project(links, e, messages, second, 0, 9) - _project(links, e, messages, second, 1, 4) * 2.0
            store(views, 2 * e * width + c, a)
            store(views, (2 * e + 1) * width + c, b)
            for k in range(9):
                overlap += load(messages, first + k * width) * load(messages, second + k * width)
            a, b = silu(a), silu(b)
            for k, value in enumerate((a + b, a * b, overlap)):
                store(inputs, (3 * e + k) * width + c, value)
            store(bias, e * width + c, _spline(links, e, radial, c + width))
            store(difference, e * width + c, a - b)


@inline
def _silu_with_slope(x: Any) -> tuple[Any, Any]:
    gate = 1.0 / (1.0 + exp(0.0 - x))
    return x * gate, gate * (1.0 + x * (1.0 - gate))


@kernel
def _pairs_backward(
    links: Links, messages: Any, views: Any, inputs: Any, bias: Any, difference: Any, by_message: Any, by_radial: Any
) -> None:
    """`inputs`, `bias` and `difference` hold the slopes of the forward kernel's outputs."""
    width = messages.shape[2]
    for e in range(len(links.ends)):
        for c in range(0, width, LANES):
            first, second = links.ends[e, 0] * 9 * width + c, links.ends[e, 1] * 9 * width + c
            a, slope_a = _silu_with_slope(load(views, 2 * e * width + c))
            b, slope_b = _silu_with_slope(load(views, (2 * e + 1) * width + c))
            at, apart = 3 * e * width + c, load(difference, e * width + c)
            summed, product, overlap = load(inputs, at), load(inputs, at + width), load(inputs, at + 2 * width)
            by_a, by_b = (summed + product * b + apart) * slope_a, (summed + product * a - apart) * slope_b
            _add_spline(links, e, by_radial, c, by_a + by_b)
            _add_spline(links, e, by_radial, c + width, load(bias, e * width + c))
            for k in range(9):
                ahead, here, there = peek(links.harmonics, 9 * e + k), first + k * width, second + k * width
                _add(by_message, here, by_a * ahead + overlap * load(messages, there))
                _add(by_message, there, by_b * (-ahead if 0 < k < 4 else ahead) + overlap * load(messages, here))
