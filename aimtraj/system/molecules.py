"""Bonds and molecules, from geometry alone: a topology's bonds are not chemistry, and cannot follow a reaction.

A contact's stretch is its length less the two bonding radii. Each hydrogen belongs to its least stretched contact.
Where a bond is half made or a proton half way, the alternatives are kept with weights that vary smoothly.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import breadth_first_order

from aimtraj.kernels.jit import kernel
from aimtraj.neighbors import build_graph
from aimtraj.system.elements import COVALENT_RADII, VALENCES
from aimtraj.system.records import Indices

# Metals are ions and bond to nothing. Fluorine's bonds to N, O and F are longer than its tabulated radius implies.
BONDING_RADII = np.where(np.isin(np.arange(len(COVALENT_RADII)), list(VALENCES)), COVALENT_RADII, -10.0)
BONDING_RADII[9] = 0.66

FIRM_HEAVY, FIRM_HYDROGEN = 0.30, 0.16  # stretch in Å below which a bond has no alternative,
BROKEN = 0.45  # provided that every other contact is stretched further than this
_FREE_PROTON = 0.75  # the stretch at which a hydrogen is as much free as bound
_WIDEST_RIVALRY = 0.5
_NO_BOND = (-1, -1)


@dataclass(frozen=True, eq=False)
class Choice:
    """A bond in doubt: the alternatives, the likeliest first."""

    bonds: Indices  # (K, 2); -1 for no bond
    weights: NDArray[np.float64]  # (K,), summing to 1
    position: int  # of the likeliest in `Molecules.bonds`; -1 if that is no bond


@dataclass(frozen=True, eq=False)
class Molecules:
    """The likeliest bonds and the molecules that they make."""

    labels: Indices  # (N,) numbered in the order of their first atoms
    bonds: Indices  # (B, 2)
    vectors: NDArray[np.floating]  # (B, 3) from the first atom to the second
    choices: list[Choice]


def components(n: int, links: Indices) -> Indices:
    """Label the connected components of `n` nodes joined by `links` (L, 2), in the order of their first nodes."""
    return _components(int(n), np.require(links, np.int64, ["C", "W"]))


@kernel
def _components(n: int, links: Indices) -> Indices:
    """Union-find. SciPy takes longer to check a small molecule's graph than the network takes to evaluate it."""
    parents, count = np.arange(n), 0
    for a, b in links:
        while parents[a] != a or parents[b] != b:
            parents[a], parents[b] = parents[parents[a]], parents[parents[b]]
            a, b = parents[a], parents[b]
        parents[max(a, b)] = min(a, b)
    labels = np.empty(n, np.int32)
    for node in range(n):
        labels[node] = count if parents[node] == node else labels[parents[node]]
        count += parents[node] == node
    return labels


def walk_molecules(labels: Indices, bonds: Indices, molecules: Indices) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """These molecules' atoms, each after one that it is bonded to; and that one's place in the walk, or -1."""
    n = len(labels)
    roots = np.unique(labels, return_index=True)[1][molecules]
    links = np.vstack([bonds, np.column_stack([np.full(len(roots), n), roots])])
    graph = coo_array((np.ones(len(links), bool), tuple(links.T)), shape=(n + 1, n + 1)).tocsr()
    order, before = breadth_first_order(graph, n, directed=False)
    walk = order[1:][np.argsort(labels[order[1:]], kind="stable")].astype(np.int64)
    places = np.full(n + 1, -1)
    places[walk] = np.arange(len(walk))
    return walk, places[before[walk]]


def find_molecules(numbers: Indices, positions: NDArray[np.floating], box: NDArray[np.float64] | None) -> Molecules:
    """Find the bonds among atoms at finite positions (N, 3), in a box (3, 3) or none."""
    pairs, vectors, stretch = _contacts(np.asarray(numbers), positions, box)
    hydrogens = (np.asarray(numbers)[pairs] == 1).sum(axis=1)
    heavy = np.flatnonzero((hydrogens == 0) & (stretch < BROKEN))
    strength = 1 - _smooth_step((stretch[heavy] - FIRM_HEAVY) / (BROKEN - FIRM_HEAVY))
    doubts = [
        (np.array([contact, -1]), np.array([weight, 1 - weight]))
        for contact, weight in zip(heavy[strength < 1], strength[strength < 1], strict=True)
    ]
    owners, rivalries = _assign_hydrogens(len(numbers), pairs, stretch, hydrogens)
    kept = np.sort(np.concatenate([heavy[strength >= 0.5], owners]))
    choices = []
    for contacts, weights in doubts + rivalries:
        order = np.argsort(-weights, kind="stable")
        contacts = contacts[order]
        position = int(np.searchsorted(kept, contacts[0])) if contacts[0] >= 0 else -1
        choices.append(Choice(np.where(contacts[:, None] < 0, _NO_BOND, pairs[contacts]), weights[order], position))
    return Molecules(components(len(numbers), pairs[kept]), pairs[kept], vectors[kept], choices)


def _contacts(numbers: Indices, positions: Any, box: Any) -> tuple[Indices, NDArray[np.floating], NDArray[np.floating]]:
    """Every pair that could be a bond, with any hydrogen first; its vector; and its stretch."""
    radii = BONDING_RADII[numbers]
    largest = max(radii.max(), BONDING_RADII[1])
    hydrogen_reach = _FREE_PROTON + _WIDEST_RIVALRY
    graph = build_graph(positions[None], np.zeros((1, 3, 3)) if box is None else box[None])
    edges = graph.edges(largest + max(largest + BROKEN, BONDING_RADII[1] + hydrogen_reach), half=True)
    first, second = graph.atoms[edges.centres], graph.atoms[edges.neighbours]
    stretch = edges.distances - radii[first] - radii[second]
    near = stretch < np.where((numbers[first] == 1) != (numbers[second] == 1), hydrogen_reach, BROKEN)
    near &= edges.once()
    pairs, vectors = np.stack([first[near], second[near]], 1), edges.directions[near] * edges.distances[near, None]
    turn = numbers[pairs[:, 1]] == 1
    pairs[turn], vectors[turn] = pairs[turn, ::-1], -vectors[turn]
    return pairs, vectors, stretch[near]


def _assign_hydrogens(
    n: int, pairs: Indices, stretch: Any, hydrogens: Indices
) -> tuple[Indices, list[tuple[Any, Any]]]:
    """The contact that holds each bound hydrogen; and the contacts (-1: none) and weights of those in doubt."""
    least = np.full(n, _FREE_PROTON)
    contacts = np.flatnonzero(hydrogens == 1)
    np.minimum.at(least, pairs[contacts, 0], stretch[contacts])
    dihydrogen = np.flatnonzero((hydrogens == 2) & (stretch < least[pairs].min(axis=1)))
    contacts = contacts[~np.isin(pairs[contacts, 0], pairs[dihydrogen])]
    width = np.clip(2 * least - 0.05, 0.15, _WIDEST_RIVALRY)  # a stretched bond is open to more distant rivals
    atoms = pairs[contacts, 0]
    behind = (stretch[contacts] - least[atoms]) / width[atoms]
    contacts, atoms, behind = contacts[behind < 1], atoms[behind < 1], behind[behind < 1]
    free = (_FREE_PROTON - least) / width
    options = np.bincount(atoms, minlength=n) + (free < 1)
    owners, rivalries = [contacts[options[atoms] == 1], dihydrogen], []
    doubted = np.flatnonzero(options[atoms] > 1)
    for members in split_by(atoms[doubted]):
        own = doubted[members]
        lags = np.append(behind[own], min(free[atoms[own[0]]], 1))
        weights, candidates = ((1 - lags) / (1 + lags)) ** 2, np.append(contacts[own], -1)
        rivalries.append((candidates[lags < 1], weights[lags < 1] / weights.sum()))
        owners.append(contacts[own][[best]] if (best := int(weights.argmax())) < len(own) else contacts[:0])
    return np.concatenate(owners), rivalries


def _smooth_step(x: Any) -> Any:
    x = np.clip(x, 0, 1)
    return x * x * (3 - 2 * x)


def split_by(labels: Indices) -> list[Indices]:
    """The positions of each distinct label, in the order of the labels."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1) if len(labels) else []
