"""The network, written once. Called from Python it runs on torch; called from a kernel, on the fused primitives."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from numba.extending import register_jitable

from aimtraj.kernels.jit import OPTIONS
from aimtraj.models.heads.primitives import activate, linear
from aimtraj.models.heads.weights import SHIFTED_SOFTPLUS


class Filter(NamedTuple):
    """The network from a distance to the weight of each of C channels."""

    first: Any  # (Gaussians, C)
    first_bias: Any
    second: Any  # (C, C)
    second_bias: Any


class Interaction(NamedTuple):
    send: Any  # (F, C)
    hidden: Any  # (C, F)
    hidden_bias: Any
    update: Any  # (F, F)
    update_bias: Any


class Filtered(NamedTuple):
    """Edges as the torch primitive takes them."""

    centres: Any  # (E,)
    neighbours: Any  # (E,)
    filters: Any  # (E, C)


def layer_of[T: (Filter, Interaction)](
    kind: type[T], arrays: Mapping[str, Any], k: int, convert: Callable[[Any], Any] = lambda x: x
) -> T:
    """A part of interaction block `k` among a model's arrays."""
    return kind(*(convert(arrays[f"layers.{k}.{name}"]) for name in kind._fields))


def filters(xp: Any, distances: Any, gaussians: Any, weights: Filter, cutoff: float, envelope: str) -> Any:
    """The filters (E, C) of distances within the cutoff. `xp` is numpy or torch; `gaussians` are centres and widths."""
    r = distances[:, None]
    # Far tails would be subnormal numbers, which are slow.
    basis = xp.exp((-0.5 * ((r - gaussians[0]) / gaussians[1]) ** 2).clip(min=-30))
    summed = basis @ weights.first + weights.first_bias
    values = (xp.logaddexp(summed, xp.zeros_like(r)) - math.log(2)) @ weights.second + weights.second_bias
    if envelope == "cosine":
        return values * (0.5 + 0.5 * xp.cos(r * (math.pi / cutoff)))
    return values * xp.exp(1 - 1 / (1 - (r / cutoff) ** 2).clip(min=0.02)) if envelope == "mollifier" else values


def convolve(edges: Filtered, start: int, stop: int, sent: Any) -> Any:
    """For rows start:stop, the sum over neighbours of what they send times the filter. Its twin is in `cpu`."""
    terms = sent.index_select(0, edges.neighbours) * edges.filters
    return sent.new_zeros(stop - start, sent.shape[1]).index_add(0, edges.centres - start, terms)


@register_jitable(**OPTIONS)
def interact(edges: Any, start: int, stop: int, features: Any, sent: Any, layer: Interaction) -> Any:
    """The features of rows start:stop after one block, given `sent = features @ layer.send`."""
    hidden = activate(linear(convolve(edges, start, stop, sent), layer.hidden, layer.hidden_bias), SHIFTED_SOFTPLUS)
    return features[start:stop] + linear(hidden, layer.update, layer.update_bias)
