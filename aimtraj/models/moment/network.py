"""The network, written once. Called from Python it runs on torch; called from a kernel, on the fused primitives."""

from typing import Any

from numba.extending import register_jitable

from aimtraj.kernels.jit import OPTIONS
from aimtraj.models.moment.primitives import compose, dense, embed, gather, invariants
from aimtraj.models.moment.weights import Dense, Layer


@register_jitable(**OPTIONS)
def begin(species: Any, charges: Any, embedding: Any, send: Dense) -> tuple[Any, Any]:
    """Features (n, F) and messages (n, 1, C) from elements and reference charges."""
    features = embed(embedding, species, charges)
    return features, dense(features, send, False, None).reshape(len(features), 1, len(send.bias))


@register_jitable(**OPTIONS)
def interact(edges: Any, start: int, stop: int, features: Any, messages: Any, layer: Layer) -> tuple[Any, Any]:
    """The features and messages of rows start:stop after one layer."""
    own = features[start:stop]
    moments = gather(edges, start, stop, messages, layer)
    hidden = dense(invariants(moments, own, layer.mix), layer.hidden, True, None)
    own = dense(hidden, layer.update, False, own)
    return own, compose(moments, dense(own, layer.gates, False, None), layer.send)
