"""Pair properties summed between groups of atoms."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aimtraj.kernels.jit import kernel
from aimtraj.neighbors import Graph
from aimtraj.system.records import Indices

if TYPE_CHECKING:
    from aimtraj.models.protocol import Pairs

SMALLEST_TERM = 1e-7  # a pair term below this is summed but not kept


class Lookup(NamedTuple):
    """Which contacts a pair of atoms belongs to."""

    starts: Any  # (N + 1,) where each atom's groups begin in
    groups: Any
    key_starts: Any  # (G + 1,) where each group's contacts begin in the three below
    partners: Any  # the other group, ascending
    contacts: Any
    leads: Any  # whether this group is the contact's first


class Terms(NamedTuple):
    """Pair terms, ordered by frame, contact and atoms."""

    frames: NDArray[np.int32]
    contacts: NDArray[np.int32]
    first: NDArray[np.int32]  # atoms of the contact's first group
    second: NDArray[np.int32]
    values: NDArray[np.float32]  # (terms, properties)


class ContactSums:
    """Sums over the pairs between two groups, for any number of contacts. Groups may overlap, or be the same."""

    def __init__(self, n_atoms: int, groups: Sequence[Indices], contacts: Indices) -> None:
        self.size = len(contacts)
        atoms = np.concatenate([np.zeros(0, int), *groups])
        owners = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
        both = np.vstack([contacts, contacts[:, ::-1]])
        order = np.lexsort(both.T[::-1])
        order = order[(both[order, 0] != both[order, 1]) | (order < len(contacts))]
        self._lookup = Lookup(
            _starts(atoms, n_atoms),
            owners[np.argsort(atoms, kind="stable")],
            _starts(both[order, 0], len(groups)),
            both[order, 1].astype(np.int64),
            order % max(len(contacts), 1),
            order < len(contacts),
        )

    def __call__(
        self, graph: Graph, pairs: Sequence[Pairs], width: int, keep: bool
    ) -> tuple[NDArray[np.float64], Terms]:
        """The sums (F, contacts, properties), and their terms if `keep`."""
        sums = np.zeros((len(graph.boxes), self.size, width))
        parts = [(np.zeros((0, 4), np.int32), np.zeros((0, width), np.float32))]
        for block in pairs if self.size else ():
            parts.append(_sum_contacts(self._lookup, graph.atoms, graph.frames, *block, sums, keep))
        names, values = map(np.concatenate, zip(*parts, strict=True))
        # The order of the rows depends on the batch, and a result must not.
        order = np.lexsort(
            (names[:, 2].astype(np.int64) << 32 | names[:, 3], names[:, 0].astype(np.int64) << 32 | names[:, 1])
        )
        frames, contacts, first, second = names[order].T
        return sums, Terms(frames, contacts, first, second, values[order])


def _starts(labels: Indices, size: int) -> NDArray[np.int64]:
    return np.append(0, np.cumsum(np.bincount(labels, minlength=size)))


@kernel
def _sum_contacts(
    lookup: Lookup, atoms: Any, frames: Any, first: Any, second: Any, values: Any, sums: Any, keep: bool
) -> tuple[Any, Any]:
    starts, groups, key_starts, partners = lookup.starts, lookup.groups, lookup.key_starts, lookup.partners
    hits = [(0, 0)]
    for k in range(len(first)):
        a, b = np.uint32(atoms[np.uint32(first[k])]), np.uint32(atoms[np.uint32(second[k])])
        for own in range(starts[a], starts[a + 1]):
            for other in range(starts[b], starts[b + 1]):
                low, high = key_starts[groups[own]], key_starts[groups[own] + 1]
                while high - low > 1:
                    middle = (low + high) // 2
                    low, high = (middle, high) if partners[middle] <= groups[other] else (low, middle)
                if low < high and partners[low] == groups[other]:
                    largest = 0.0
                    for p in range(values.shape[1]):
                        sums[frames[first[k]], lookup.contacts[low], p] += values[k, p]
                        largest = max(largest, abs(values[k, p]))
                    if keep and largest >= SMALLEST_TERM:
                        hits.append((k, low))
    names, kept = np.empty((len(hits) - 1, 4), np.int32), np.empty((len(hits) - 1, values.shape[1]), np.float32)
    for n in range(len(names)):
        k, key = hits[n + 1]
        a, b = (first[k], second[k]) if lookup.leads[key] else (second[k], first[k])
        names[n, 0], names[n, 1], names[n, 2], names[n, 3] = frames[a], lookup.contacts[key], atoms[a], atoms[b]
        for p in range(values.shape[1]):
            kept[n, p] = values[k, p]
    return names, kept
