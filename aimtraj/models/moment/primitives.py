"""The network's primitives in plain torch: for training, and as the oracle of their twins in `fused` and `gpu`.

Moments are (atoms, 9, C): a scalar, a vector and a traceless tensor in each channel. A message has 1, 4 or 9.
The first argument of a primitive chooses its form, so that kernels for a GPU or with gradients can take its place.
"""

from functools import singledispatch
from typing import Any, NamedTuple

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


class Geometry(NamedTuple):
    """Edges as the torch primitives take them."""

    centres: Any  # (E,)
    neighbours: Any  # (E,)
    harmonics: Any  # (E, 9)
    splines: Any  # (E, KNOTS)
    distances: Any  # (E,)


def geometry(centres: Any, neighbours: Any, directions: Any, distances: Any, radii: Any) -> Geometry:
    """Expand edges between rows with these radii."""
    import torch

    place = ((distances - radii[centres] - radii[neighbours] - FIRST_KNOT) / KNOT_SPACING).clamp(0, KNOTS - 2.001)
    knots = place.long()[:, None] + torch.arange(3, device=place.device)
    splines = place.new_zeros(len(place), KNOTS).scatter_(1, knots, torch.stack(spline_weights(place.frac()), 1))
    x, y, z = directions.unbind(1)
    return Geometry(
        centres, neighbours, torch.stack([torch.ones_like(x), x, y, z, *harmonics(x, y, z)], 1), splines, distances
    )


def turned(harmonics: Any) -> Any:
    """Edges' harmonics as their other ends see them."""
    return _join([harmonics[:, :1], -harmonics[:, 1:4], harmonics[:, 4:]])


def _silu(x: Any) -> Any:
    import torch

    return torch.nn.functional.silu(x)


def _join(parts: list[Any]) -> Any:
    import torch

    return torch.cat(parts, 1)


def _bound(x: Any, limit: float) -> Any:
    return x.clamp(-limit, limit)


def embed(table: Any, species: Any, charges: Any) -> Any:
    """Each atom's first features."""
    base, slope = table.index_select(0, species).unbind(1)
    return base + _bound(charges, LARGEST_REFERENCE)[:, None] * slope


def dense(x: Any, layer: Dense, activate: bool, residual: Any) -> Any:
    """A linear layer, with SiLU if `activate`, plus `residual` unless that is None."""
    y = layer.bias.addmm(x, layer.weight)
    y = _silu(y) if activate else y
    return y if residual is None else y + residual


@singledispatch
def gather(edges: Any, start: int, stop: int, messages: Any, layer: Layer) -> Any:
    """The moments of rows start:stop: their own message, plus their neighbours' weighted by distance and direction."""
    splines = edges.splines * fade((1 - edges.distances / layer.cutoff).clamp(min=0))[:, None]
    r0, r1, r2, along, straight = (splines @ table for table in layer.radial.unbind(1))
    (_, units, tensors), sent = (
        edges.harmonics[:, :, None].split([1, 3, 5], 1),
        messages.index_select(0, edges.neighbours),
    )
    scalar, vector = sent.split([1, messages.shape[1] - 1], 1)
    if vector.shape[1]:
        scalar = scalar + along[:, None] * (vector * units).sum(1, keepdim=True)
    terms = [r0[:, None] * scalar, r1[:, None] * scalar * units, r2[:, None] * scalar * tensors]
    if vector.shape[1]:
        terms[1] = terms[1] + straight[:, None] * vector
    own = messages[start:stop]
    own = _join([own, own.new_zeros(len(own), 9 - own.shape[1], own.shape[2])]).split([1, 3, 5], 1)
    return _join([a.index_add(0, edges.centres - start, b) for a, b in zip(own, terms, strict=True)])


@singledispatch
def invariants(moments: Any, features: Any, mix: Any) -> Any:
    """The features, followed by four rotation invariants of each channel."""
    scalar, vector, tensor = moments.split([1, 3, 5], 1)
    mixed_vector, mixed_tensor = vector @ mix[0], tensor @ mix[1]
    cubic = _join([*harmonics(*mixed_vector.split(1, 1))]) * mixed_tensor
    found = _join([scalar[:, 0], (vector * mixed_vector).sum(1), (tensor * mixed_tensor).sum(1), cubic.sum(1)])
    return _join([features, _bound(found, LARGEST_SIGNAL)])


@singledispatch
def compose(moments: Any, gates: Any, send: Any) -> Any:
    """A message: scalars from the gates, then mixed moments times their gates."""
    scalar, *gates = gates[:, None].chunk(len(send) + 1, 2)
    parts = moments.split([1, 3, 5], 1)[1:]
    gated = [gate * (part @ mix) for gate, part, mix in zip(gates, parts, send, strict=False)]
    # By length, since a bound on each component would not turn with the molecule.
    shrunk = [x * (x.square().sum(1, keepdim=True) / LARGEST_SIGNAL**2).clamp(min=1).rsqrt() for x in gated]
    return _join([_bound(scalar, LARGEST_SIGNAL), *shrunk])


@singledispatch
def pair_inputs(edges: Any, messages: Any, radial: Any) -> tuple[Any, Any, Any]:
    """The hidden layer's inputs and bias, which are the same from either end; and the difference of the ends' views."""
    first, second = messages.index_select(0, edges.centres), messages.index_select(0, edges.neighbours)
    ahead, back = edges.harmonics[:, :, None], turned(edges.harmonics)[:, :, None]
    view, bias = (edges.splines @ table for table in radial.unbind(1))
    a, b = _silu((first * ahead).sum(1) + view), _silu((second * back).sum(1) + view)
    return _join([a + b, a * b, (first * second).sum(1)]), bias, a - b


@singledispatch
def pair_head(edges: Any, messages: Any, head: PairHead) -> tuple[Any, Any]:
    """δ, the same from either end, and the charge that the centre takes, which changes sign with the ends."""
    inputs, bias, difference = pair_inputs(edges, messages, head.radial)
    hidden = _silu(bias.addmm(inputs, head.hidden))
    log_shared, log_scale = (edges.splines @ head.decay).unbind(1)
    envelope = fade(((head.cutoff - edges.distances) / PAIR_FADE).clamp(0, 1))
    shared = (hidden @ head.readout[0] + log_shared).clamp(max=2).exp() * envelope
    return shared, _bound((hidden * difference) @ head.readout[1] * log_scale.exp(), LARGEST_TRANSFER) * envelope
