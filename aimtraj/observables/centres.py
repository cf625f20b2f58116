"""Centres of mass of groups whose molecules a periodic box has split, and the distances between them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aimtraj.kernels.jit import kernel
from aimtraj.kernels.lattice import nearest_image, short_image, transform
from aimtraj.system.chemistry import State
from aimtraj.system.elements import MASSES
from aimtraj.system.molecules import walk_molecules
from aimtraj.system.records import Indices


class Plan(NamedTuple):
    """How to assemble the groups. A piece is a group's part in one molecule."""

    walk: Any  # (W,) the atoms of the molecules involved, each after the one that it is bonded to,
    parents: Any  # (W,) which is this place in the walk; -1 for a molecule's first
    members: Any  # the groups' atoms as places in the walk, piece by piece,
    masses: Any
    piece_starts: Any  # (pieces + 1,) into members
    group_starts: Any  # (G + 1,) into pieces, of which a group's heaviest comes first


class Centres:
    """Makes molecules whole, and brings the molecules of a group into the images nearest to each other."""

    def __init__(
        self, numbers: Indices, state: State, groups: Sequence[Indices], contacts: Indices, shown: Indices
    ) -> None:
        """`shown` are the atoms, the groups' among them, whose positions `whole` returns."""
        molecules = state.molecules
        walk, parents = walk_molecules(molecules, state.bonds, np.unique(molecules[shown]))
        places = np.empty(len(numbers), np.int64)
        places[walk] = np.arange(len(walk))
        atoms = np.concatenate([np.zeros(0, int), *groups])
        owners = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
        keys, pieces = np.unique(owners << 32 | molecules[atoms], return_inverse=True)
        weights = np.bincount(pieces, MASSES[numbers[atoms]]).round(6)
        order = np.lexsort((-weights, keys >> 32))
        members = atoms[np.argsort(np.argsort(order)[pieces], kind="stable")]
        piece_starts = np.append(0, np.cumsum(np.bincount(pieces)[order])).astype(np.int64)
        group_starts = np.searchsorted(keys >> 32, np.arange(len(groups) + 1))
        self._plan = Plan(walk, parents, places[members], MASSES[numbers[members]], piece_starts, group_starts)
        # Within one molecule the distance runs along it, even where another image is nearer.
        home = np.where(
            np.diff(group_starts) == 1, (keys[order] & 0xFFFFFFFF)[group_starts[:-1]], -1 - np.arange(len(groups))
        )
        self._contacts, self._same = np.ascontiguousarray(contacts), home[contacts[:, 0]] == home[contacts[:, 1]]
        self._shown, self._roots = places[shown], np.flatnonzero(parents < 0)

    def distances(self, positions: NDArray[np.float64], boxes: Any, inverses: Any) -> NDArray[np.float32]:
        """(F, contacts) between centres of mass; NaN where a group spans the box."""
        return _distances(self._plan, positions, boxes, inverses, self._contacts, self._same)

    def whole(self, positions: NDArray[np.float64], box: Any, inverse: Any) -> NDArray[np.float32]:
        """One frame's positions for display: molecules whole, and each in its image nearest to the first group."""
        return _display(self._plan, positions, box, inverse, self._roots)[self._shown]


@kernel
def _assemble(plan: Plan, positions: Any, box: Any, inverse: Any, whole: Any, centres: Any) -> None:
    """Fill `whole` (W, 3) and `centres` (G, 4): the position, then 1 if the group spans the box."""
    for k in range(len(plan.walk)):
        atom, parent = plan.walk[k], plan.parents[k]
        x, y, z = positions[atom, 0], positions[atom, 1], positions[atom, 2]
        if parent >= 0:
            px, py, pz = whole[parent, 0], whole[parent, 1], whole[parent, 2]
            x, y, z = short_image(x - px, y - py, z - pz, box, inverse)
            x, y, z = x + px, y + py, z + pz
        whole[k, 0], whole[k, 1], whole[k, 2] = x, y, z
    extent = np.empty((2, 3))
    for group in range(len(centres)):
        cx = cy = cz = total = 0.0
        first, last = plan.group_starts[group], plan.group_starts[group + 1]
        extent[0, :], extent[1, :] = np.inf, -np.inf
        for piece in range(first, last):
            x = y = z = mass = 0.0
            for k in range(plan.piece_starts[piece], plan.piece_starts[piece + 1]):
                m, at = plan.masses[k], plan.members[k]
                x, y, z, mass = x + m * whole[at, 0], y + m * whole[at, 1], z + m * whole[at, 2], mass + m
            x, y, z = x / mass - cx, y / mass - cy, z / mass - cz
            if piece > first:
                x, y, z = nearest_image(x, y, z, box, inverse)
            for axis, fraction in enumerate(transform(cx + x, cy + y, cz + z, inverse)):
                extent[0, axis], extent[1, axis] = min(extent[0, axis], fraction), max(extent[1, axis], fraction)
            total += mass
            cx, cy, cz = cx + x * mass / total, cy + y * mass / total, cz + z * mass / total
        widest = max(extent[1, 0] - extent[0, 0], extent[1, 1] - extent[0, 1], extent[1, 2] - extent[0, 2])
        centres[group, 0], centres[group, 1], centres[group, 2] = cx, cy, cz
        centres[group, 3] = (
            last - first > 2 and widest > 0.5
        )  # beyond half the box, another choice of images is as good


@kernel
def _distances(plan: Plan, positions: Any, boxes: Any, inverses: Any, contacts: Any, same: Any) -> Any:
    distances = np.empty((len(positions), len(contacts)), np.float32)
    whole, centres = np.empty((len(plan.walk), 3)), np.empty((len(plan.group_starts) - 1, 4))
    for f in range(len(positions) if len(contacts) else 0):
        box, inverse = boxes[f], inverses[f]
        _assemble(plan, positions[f], box, inverse, whole, centres)
        for k in range(len(contacts)):
            a, b = contacts[k, 0], contacts[k, 1]
            x, y, z = centres[b, 0] - centres[a, 0], centres[b, 1] - centres[a, 1], centres[b, 2] - centres[a, 2]
            if not same[k]:
                x, y, z = nearest_image(x, y, z, box, inverse)
            distances[f, k] = np.nan if centres[a, 3] or centres[b, 3] else np.sqrt(x * x + y * y + z * z)
    return distances


@kernel
def _display(plan: Plan, positions: Any, box: Any, inverse: Any, roots: Any) -> Any:
    whole, centres = np.empty((len(plan.walk), 3)), np.empty((len(plan.group_starts) - 1, 4))
    _assemble(plan, positions, box, inverse, whole, centres)
    shown = np.empty((len(whole), 3), np.float32)
    for k in range(len(roots)):
        start, stop = roots[k], roots[k + 1] if k + 1 < len(roots) else len(whole)
        shift = (0.0, 0.0, 0.0)
        if len(centres):
            x = y = z = 0.0
            for at in range(start, stop):
                x, y, z = x + whole[at, 0], y + whole[at, 1], z + whole[at, 2]
            x, y, z = (
                x / (stop - start) - centres[0, 0],
                y / (stop - start) - centres[0, 1],
                z / (stop - start) - centres[0, 2],
            )
            a, b, c = nearest_image(x, y, z, box, inverse)
            shift = (a - x, b - y, c - z)
        for at in range(start, stop):
            for axis in range(3):
                shown[at, axis] = whole[at, axis] + shift[axis]
    return shown
