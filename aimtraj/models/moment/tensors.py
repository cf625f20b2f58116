"""The network on torch, on any device."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from aimtraj.models.moment.network import begin, interact
from aimtraj.models.moment.primitives import geometry, pair_head
from aimtraj.models.moment.weights import Weights
from aimtraj.models.search import Search

type Stage = Iterable[tuple[Any, int, int]]  # the edges of one layer or the pair head, for each range of its rows


def searched(search: Search, cutoff: float, n: int, radii: Any, half: bool = False) -> Iterator[tuple[Any, int, int]]:
    """A stage whose edges are found as it is evaluated."""
    for start, stop in search.ranges(n):
        if search.fused:
            from aimtraj.models.moment.gpu import Neighbourhood

            yield Neighbourhood(*search.lists(cutoff, start, stop, half), radii), start, stop
        else:
            yield geometry(*search.edges(cutoff, start, stop, half), radii), start, stop


def describe(weights: Weights, species: Any, charges: Any, stages: Sequence[Stage]) -> tuple[Any, Any]:
    """The last layer's features and messages."""
    features, messages = begin(species, charges, weights.embedding, weights.send)
    for layer, stage in zip(weights.layers, stages, strict=True):
        features, messages = _joined([interact(*part, features, messages, layer) for part in stage])
    return features, messages


def read_pairs(weights: Weights, messages: Any, stage: Stage) -> tuple[Any, Any, tuple[Any, Any, Any]]:
    """The charge that each row takes and its summed δ; and each pair with its δ, once, from the lower row."""
    found = [(edges.centres, edges.neighbours, *pair_head(edges, messages, weights.pairs)) for edges, _, _ in stage]
    first, second, shared, transfer = _joined(found)
    zeros = shared.new_zeros(len(messages))
    taken = zeros.index_add(0, first, transfer).index_add(0, second, -transfer)
    summed = zeros.index_add(0, first, shared).index_add(0, second, shared * (first != second))
    return taken, summed, (first, second, shared)


def _joined(parts: Sequence[Sequence[Any]]) -> Sequence[Any]:
    import torch

    return parts[0] if len(parts) == 1 else [torch.cat(column) for column in zip(*parts, strict=True)]
