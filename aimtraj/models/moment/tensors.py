"""The network on torch, on any device."""

from collections.abc import Sequence
from typing import Any

from aimtraj.models.moment.network import begin, interact
from aimtraj.models.moment.primitives import Geometry, pair_head
from aimtraj.models.moment.weights import Weights


def forward(
    weights: Weights, species: Any, charges: Any, edges: Sequence[Geometry], counts: Sequence[int]
) -> tuple[Any, Any, Any, Any]:
    """The centres' features, the charge that each takes and its summed δ; and each pair's δ.

    `edges` and `counts` give, for each layer and then the pair head, the edges and the number of rows to evaluate.
    The pair head's edges list each pair once, from the lower row.
    """
    features, messages = begin(species, charges, weights.embedding, weights.send)
    for layer, own, n in zip(weights.layers, edges, counts, strict=False):
        features, messages = interact(own, 0, n, features, messages, layer)
    pairs, n = edges[-1], counts[-1]
    shared, transfer = pair_head(pairs, messages, weights.pairs)
    distinct, zeros = pairs.centres != pairs.neighbours, shared.new_zeros(len(messages))
    taken = zeros.index_add(0, pairs.centres, transfer).index_add(0, pairs.neighbours, -transfer)
    summed = zeros.index_add(0, pairs.centres, shared).index_add(0, pairs.neighbours, shared * distinct)
    return features[:n], taken[:n], summed[:n], shared
