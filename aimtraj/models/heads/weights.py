"""A head's weights, as NumPy arrays or torch tensors: K networks of width H with L hidden layers after the first."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aimtraj.kernels.matmul import TILE
from aimtraj.kernels.simd import aligned

# Model files hold positions in this list, so it only grows.
ACTIVATIONS = (
    *("linear", "relu", "tanh", "sigmoid", "softplus", "shifted_softplus"),
    *("silu", "elu", "selu", "softsign", "exponential", "gelu"),
)
LINEAR, RELU, TANH, SIGMOID, SOFTPLUS, SHIFTED_SOFTPLUS, SILU, ELU, SELU, SOFTSIGN, EXPONENTIAL, GELU = range(12)


class Head(NamedTuple):
    choice: Any  # (S, S) the network for each pair of species; an atom's is on the diagonal
    activations: Any  # (L + 1, K)
    first: Any  # (ends, K, F, H): one end for an atom, two for a pair
    distance: Any  # (K, H) the first layer's weights for a pair's length
    hidden: Any  # (L, K, H, H)
    biases: Any  # (L + 1, K, H)
    readout: Any  # (K, H)
    offset: Any  # (K,)


class DenseLayer(NamedTuple):
    """A layer as other programs store it."""

    weight: NDArray[np.floating]  # (inputs, outputs)
    bias: NDArray[np.floating]
    activation: int


def head_of(arrays: Mapping[str, Any], convert: Callable[[Any], Any] = lambda x: x) -> Head:
    """The head among a model's arrays."""
    return Head(*(convert(arrays[f"head.{name}"]) for name in Head._fields))


def stack(networks: Sequence[Sequence[DenseLayer]], choice: NDArray[np.integer], pair: bool) -> dict[str, NDArray[Any]]:
    """The arrays of a head from networks of any widths and depths. A pair's inputs are its length, then each end's."""
    # A linear last layer is the readout. Any other is kept as a layer, and read out as it is.
    unit = DenseLayer(np.ones((1, 1)), np.zeros(1), LINEAR)
    networks = [net if len(net) > 1 and net[-1].activation == LINEAR else [*net, unit] for net in networks]
    count, depth = len(networks), max(map(len, networks)) - 1
    width, inputs = (
        max(len(layer.bias) for net in networks for layer in net),
        max(len(net[0].weight) for net in networks),
    )
    first, hidden = np.zeros((count, inputs, width)), np.tile(np.eye(width), (depth - 1, count, 1, 1))
    biases, readout = np.zeros((depth, count, width)), np.zeros((count, width))
    activations = np.zeros((depth, count), np.int64)
    for k, (*layers, last) in enumerate(networks):
        for n, layer in enumerate(layers):
            target = hidden[n - 1, k] if n else first[k]
            target[...] = pad(layer.weight, target.shape)
            biases[n, k], activations[n, k] = pad(layer.bias, (width,)), layer.activation
        readout[k] = pad(last.weight[:, 0], (width,))
    distance, ends = (first[:, 0], np.stack(np.split(first[:, 1:], 2, 1))) if pair else (0 * readout, first[None])
    floats = ends, distance, hidden, biases, readout, np.array([net[-1].bias[0] for net in networks])
    head = Head(choice.astype(np.int64), activations, *(array.astype(np.float32) for array in floats))
    return {f"head.{name}": array for name, array in head._asdict().items()}


def pad(array: NDArray[np.floating], shape: Sequence[int]) -> NDArray[np.float32]:
    """An aligned copy, filled out to `shape` with zeros."""
    padded = aligned(int(np.prod(shape))).reshape(shape)
    padded[...] = 0
    padded[tuple(map(slice, array.shape))] = array
    return padded


def tiled(array: NDArray[np.floating], axes: int = 1) -> NDArray[np.float32]:
    """The array as kernels take it, with its last axes padded to whole tiles."""
    return pad(array, [*array.shape[:-axes], *(-(-size // TILE) * TILE for size in array.shape[-axes:])])
