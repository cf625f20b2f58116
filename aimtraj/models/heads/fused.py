"""Dense layers as SIMD kernels."""

from typing import Any

import numpy as np

from aimtraj.kernels.jit import inline, leaf, twin
from aimtraj.kernels.matmul import matmul
from aimtraj.kernels.simd import LANES, aligned, exp, load, maximum, minimum, silu, splat, store, total
from aimtraj.models.heads import primitives
from aimtraj.models.heads import weights as kinds


@inline
def _softplus(x: Any) -> Any:
    small = exp(minimum(x, 0.0 - x))
    s = small / (2.0 + small)  # log(1 + small) = 2 atanh(s), and s is at most 1/3
    t = s * s
    return maximum(x, 0.0) + s * (2.0 + t * (2 / 3 + t * (2 / 5 + t * (2 / 7 + t * (2 / 9 + t * (2 / 11 + t * 0.17))))))


@inline
def _gelu(x: Any) -> Any:
    size = maximum(x, 0.0 - x)
    t = 1.0 / (1.0 + size * 0.2316419)  # the normal tail: Abramowitz and Stegun 26.2.17
    series = t * (0.31938153 + t * (-0.356563782 + t * (1.781477937 + t * (-1.821255978 + t * 1.330274429))))
    return maximum(x, 0.0) - size * series * exp(x * x * -0.5) * 0.3989422804


@leaf
def _rare(x: Any, activation: int) -> Any:
    if activation == kinds.RELU:
        return maximum(x, 0.0)
    if activation == kinds.SIGMOID:
        return 1.0 / (1.0 + exp(0.0 - x))
    if activation == kinds.SOFTPLUS:
        return _softplus(x)
    if activation == kinds.ELU:
        return maximum(x, 0.0) + (exp(minimum(x, 0.0)) - 1.0)
    if activation == kinds.SELU:
        return (maximum(x, 0.0) + (exp(minimum(x, 0.0)) - 1.0) * 1.6732632423543772) * 1.0507009873554805
    if activation == kinds.SOFTSIGN:
        return x / (1.0 + maximum(x, 0.0 - x))
    return exp(x) if activation == kinds.EXPONENTIAL else _gelu(x)


@twin(primitives.activate)
def _activate(x: Any, activation: int) -> Any:
    if activation == kinds.SHIFTED_SOFTPLUS:
        for at in range(0, x.size, LANES):
            store(x, at, _softplus(load(x, at)) - 0.6931471805599453)
    elif activation == kinds.TANH:
        for at in range(0, x.size, LANES):
            store(x, at, 1.0 - 2.0 / (1.0 + exp(load(x, at) * 2.0)))
    elif activation == kinds.SILU:
        for at in range(0, x.size, LANES):
            store(x, at, silu(load(x, at)))
    elif activation != kinds.LINEAR:
        for at in range(0, x.size, LANES):
            store(x, at, _rare(load(x, at), activation))
    return x


@twin(primitives.linear)
def _linear(x: Any, weight: Any, bias: Any) -> Any:
    n, width = len(x), len(bias)
    y = aligned(n * width)
    matmul(n, x.reshape(-1), x.shape[1], weight, bias, 0, y, width, False)
    return y.reshape(n, width)


@twin(primitives.dot)
def _dot(x: Any, weight: Any) -> Any:
    y = np.empty(len(x), np.float32)
    for row in range(len(x)):
        products = splat(0.0)
        for c in range(0, len(weight), LANES):
            products += load(x, row * len(weight) + c) * load(weight, c)
        y[row] = total(products)
    return y


@inline
def copy_row(source: Any, start: int, target: Any, to: int, size: int) -> None:
    """Copy whole vectors between flat offsets."""
    for c in range(0, size, LANES):
        store(target, to + c, load(source, start + c))
