"""Phenol and carboxylic acid groups in a bond graph, with or without their proton."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aimtraj.system.records import Indices

PHENOL, ACID = KINDS = "phenol", "carboxylic_acid"


class Site(NamedTuple):
    """An acidic group, by atom."""

    kind: str
    carbon: int
    oxygens: tuple[int, ...]  # the one that bears the proton comes first
    hydrogen: int  # -1 in the anion
    anchors: tuple[int, ...]  # the carbon's other neighbours
    ring: tuple[int, ...] = ()  # a phenol's, in order from its carbon


@dataclass(frozen=True, eq=False)
class Skeleton:
    """Atoms, every hydrogen among them, and their bonds."""

    numbers: NDArray[np.int32]  # (N,)
    bonds: Indices  # (B, 2)
    charges: NDArray[np.float64] | None = None  # (N,) formal; without them a bare oxygen is a carbonyl's

    @cached_property
    def neighbours(self) -> list[list[int]]:
        """Each atom's bonded atoms."""
        found: list[list[int]] = [[] for _ in self.numbers]
        for a, b in self.bonds.tolist():
            found[a].append(b)
            found[b].append(a)
        return found

    @cached_property
    def sites(self) -> list[Site]:
        """Every site, in the order of its first oxygen."""
        carbons = {a for o in np.flatnonzero(self.numbers == 8) for a in self.neighbours[o] if self.numbers[a] == 6}
        return sorted(filter(None, map(self._site, carbons)), key=lambda site: site.oxygens[0])

    def take(self, atoms: Indices) -> Skeleton:
        """These atoms, in this order, and the bonds among them."""
        places = np.full(len(self.numbers), -1)
        places[atoms] = np.arange(len(atoms))
        bonds = places[self.bonds]
        charges = None if self.charges is None else self.charges[atoms]
        return Skeleton(self.numbers[atoms], bonds[(bonds >= 0).all(axis=1)], charges)

    def hydrogens(self, atom: int) -> list[int]:
        """The hydrogens on an atom."""
        return [other for other in self.neighbours[atom] if self.numbers[other] == 1]

    def rings(self, atom: int) -> Iterator[tuple[int, ...]]:
        """The five- and six-membered rings through an atom that have no saturated carbon."""
        paths: list[tuple[int, ...]] = [(atom,)]
        while paths:
            path = paths.pop()
            for other in self.neighbours[path[-1]]:
                if other == atom and len(path) >= 5 and path[1] < path[-1]:
                    yield path
                elif other not in path and len(path) < 6 and 1 < len(self.neighbours[other]) < 4:
                    paths.append((*path, other))

    def _site(self, carbon: int) -> Site | None:
        around = self.neighbours[carbon]
        if len(around) != 3:
            return None
        oxygens = [a for a in around if self.numbers[a] == 8 and len(self.neighbours[a]) == 1 + len(self.hydrogens(a))]
        oxygens.sort(key=lambda a: (-len(self.neighbours[a]), a))
        protons = [h for oxygen in oxygens for h in self.hydrogens(oxygen)]
        ionized = self.charges is not None and self.charges[oxygens].sum() < -0.02  # resonance may leave little
        if len(protons) > 1 or not (protons or ionized):
            return None
        anchors, hydrogen = tuple(a for a in around if a not in oxygens), max(protons, default=-1)
        if len(oxygens) == 2:
            return Site(ACID, carbon, tuple(oxygens), hydrogen, anchors)
        ring = next((ring for ring in self.rings(carbon) if self._is_aromatic(ring)), None)
        return None if ring is None else Site(PHENOL, carbon, tuple(oxygens), hydrogen, anchors, ring)

    def _is_aromatic(self, ring: tuple[int, ...]) -> bool:
        """Whether a ring has six π electrons, once its first atom's oxygen is taken as singly bonded."""
        electrons = 0
        for atom in ring:
            z, around = self.numbers[atom], self.neighbours[atom]
            oxo = any(self.numbers[a] in (8, 16) and len(self.neighbours[a]) == 1 for a in around)
            if z == 6:
                electrons += len(around) == 3 and (atom == ring[0] or not oxo)
            else:
                electrons += 1 if z == 7 and (len(around) == 2 or oxo) else 2
        return electrons == 6
