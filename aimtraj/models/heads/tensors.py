"""The head on torch, on any device."""

from collections.abc import Iterator
from typing import Any

from aimtraj.models.heads.network import finish
from aimtraj.models.heads.weights import Head


def atom_values(head: Head, features: Any, species: Any) -> Any:
    """One value for each row of the features."""
    values = features.new_zeros(len(features))
    for k, rows in _by_network(head.choice[species, species]):
        summed = head.biases[0, k].addmm(features.index_select(0, rows), head.first[0, k])
        values = values.index_copy(0, rows, finish(summed, head, k))
    return values


def pair_values(head: Head, features: Any, species: Any, first: Any, second: Any, distances: Any) -> Any:
    """One value for each ordered pair of rows."""
    values = features.new_zeros(len(first))
    for k, pairs in _by_network(head.choice[species[first], species[second]]):
        ahead, behind = features @ head.first[:, k]
        summed = ahead.index_select(0, first[pairs]) + behind.index_select(0, second[pairs])
        summed = summed + head.biases[0, k].addcmul(distances[pairs, None], head.distance[k])
        values = values.index_copy(0, pairs, finish(summed, head, k))
    return values


def _by_network(choices: Any) -> Iterator[tuple[int, Any]]:
    for k in choices.unique().tolist():
        yield k, (choices == k).nonzero()[:, 0]
