"""The primitives that work on one atom's moments. Forward, they are the kernels that predict."""

from typing import Any, NamedTuple

import numpy as np
import torch

from aimtraj.kernels.jit import inline, kernel
from aimtraj.kernels.simd import LANES, load, maximum, minimum, splat, sqrt, store
from aimtraj.models.moment.fused import mix_channels
from aimtraj.models.moment.primitives import compose, invariants
from aimtraj.models.moment.shapes import harmonics
from aimtraj.models.moment.weights import LARGEST_SIGNAL


class Moments(NamedTuple):
    """Moments that send the primitives to these kernels."""

    values: torch.Tensor


def arrays_of(*tensors: torch.Tensor) -> list[Any]:
    """Tensors as the kernels take them. One that is contiguous shares its memory."""
    return [tensor.detach().contiguous().numpy() for tensor in tensors]


@invariants.register
def _(moments: Moments, features: Any, mix: Any) -> Any:
    return _Mixing.apply(_invariants_forward, _invariants_backward, moments.values, features, mix)


@compose.register
def _(moments: Moments, gates: Any, send: Any) -> Any:
    return _Mixing.apply(_compose_forward, _compose_backward, moments.values, gates, send)


class _Mixing(torch.autograd.Function):
    """A function of the moments, the moments with their channels mixed, and one more array by atom."""

    @staticmethod
    def forward(context: Any, forward: Any, backward: Any, *inputs: torch.Tensor) -> Any:
        context.kernel, context.inputs = backward, arrays_of(*inputs)
        return torch.from_numpy(forward(*context.inputs))

    @staticmethod
    def backward(context: Any, *slopes: Any) -> Any:
        moments, other, mix = context.inputs
        by_moment, by_other, by_mixed = context.kernel(moments, other, mix, *arrays_of(*slopes))
        by_mix = np.empty_like(mix)
        for k, matrix in enumerate(mix):
            own = np.s_[(k + 1) ** 2 : (k + 2) ** 2]
            slope = by_mixed.swapaxes(0, 1)[own]  # by component, so that BLAS reads each matrix where it lies
            by_mix[k] = (moments.transpose(1, 2, 0)[own] @ slope).sum(axis=0)
            by_moment.swapaxes(0, 1)[own] += slope @ matrix.T.copy()
        return None, None, *map(torch.from_numpy, (by_moment, by_other, by_mix))


@kernel
def _invariants_forward(moments: Any, features: Any, mix: Any) -> Any:
    return invariants(moments, features, mix)


@kernel
def _compose_forward(moments: Any, gates: Any, send: Any) -> Any:
    return compose(moments, gates, send)


@inline
def _within(square: Any) -> Any:
    """1 where a signal of this square is within its bound, else 0."""
    return minimum(maximum((LARGEST_SIGNAL**2 - square) * 1e9, 0.0), 1.0)


@inline
def _dot(a: Any, b: Any, at: int, width: int, first: int, last: int) -> Any:
    value = splat(0.0)
    for k in range(at + first * width, at + last * width, width):
        value += load(a, k) * load(b, k)
    return value


@kernel
def _invariants_backward(moments: Any, features: Any, mix: Any, slopes: Any) -> tuple[Any, Any, Any]:
    (n, own), width = features.shape, moments.shape[2]
    mixed, by_moment, by_mixed = mix_channels(moments, mix), np.empty_like(moments), np.empty_like(moments)
    for row in range(n):
        for c in range(0, width, LANES):
            at, of = row * 9 * width + c, row * slopes.shape[1] + own + c
            x, y, z = load(mixed, at + width), load(mixed, at + 2 * width), load(mixed, at + 3 * width)
            t0, t1, t2 = load(mixed, at + 4 * width), load(mixed, at + 5 * width), load(mixed, at + 6 * width)
            t3, t4, shapes = load(mixed, at + 7 * width), load(mixed, at + 8 * width), harmonics(x, y, z)
            scalar, cubic = load(moments, at), t0 * shapes[0] + t1 * shapes[1] + t2 * shapes[2]
            cubic += t3 * shapes[3] + t4 * shapes[4]
            first, second = _dot(moments, mixed, at, width, 1, 4), _dot(moments, mixed, at, width, 4, 9)
            store(by_moment, at, load(slopes, of) * _within(scalar * scalar))
            by_first = load(slopes, of + width) * _within(first * first)
            by_second = load(slopes, of + 2 * width) * _within(second * second)
            by_cubic, root = load(slopes, of + 3 * width) * _within(cubic * cubic), 3**0.5
            rises = (
                (y * t0 + z * t2 + x * t3) * root - x * t4,
                (x * t0 + z * t1 - y * t3) * root - y * t4,
                (y * t1 + x * t2) * root + z * t4 * 2.0,
            )
            for k, rise in enumerate(rises + shapes):
                to, slope = at + (k + 1) * width, by_first if k < 3 else by_second
                store(by_moment, to, slope * load(mixed, to))
                store(by_mixed, to, slope * load(moments, to) + by_cubic * rise)
    return by_moment, slopes[:, :own], by_mixed


@kernel
def _compose_backward(moments: Any, gates: Any, send: Any, slopes: Any) -> tuple[Any, Any, Any]:
    n, parts, width = slopes.shape
    mixed, by_gate, by_mixed = mix_channels(moments, send), np.empty_like(gates), np.empty_like(slopes)
    for row in range(n):
        for c in range(0, width, LANES):
            at, of = row * parts * width + c, row * gates.shape[1] + c
            store(by_gate, of, load(slopes, at) * _within(load(gates, of) * load(gates, of)))
            for degree in range(1, len(send) + 1):
                first, last, gate = degree**2, (degree + 1) ** 2, load(gates, of + degree * width)
                square, along = _dot(mixed, mixed, at, width, first, last), _dot(mixed, slopes, at, width, first, last)
                excess = maximum(square * gate * gate * (1 / LARGEST_SIGNAL**2), 1.0)
                free = _within(square * gate * gate)  # a shrunk signal can turn, but cannot grow
                store(by_gate, of + degree * width, along * free)
                held = (1.0 - free) * along / maximum(square, 1e-30)
                for k in range(at + first * width, at + last * width, width):
                    store(by_mixed, k, (load(slopes, k) - held * load(mixed, k)) * gate / sqrt(excess))
    return np.zeros_like(moments), by_gate, by_mixed
