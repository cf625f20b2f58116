"""Reference charges from a bond graph: formal charges, averaged over resonance partners.

Opposite charges on bonded atoms cancel, so a nitro group or a sulfoxide has none, however it is drawn.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aimtraj.system.conjugation import Site, best_structure
from aimtraj.system.elements import SYMBOLS, VALENCES
from aimtraj.system.molecules import components, split_by
from aimtraj.system.records import Indices

_FIXED_IONS = {0: "He Ne Ar Kr Xe Rn", 1: "Li Na K Rb Cs", 2: "Be Mg Ca Sr Ba Zn Cd", 3: "Al"}
_ION_CHARGES = np.array([next((q for q, ions in _FIXED_IONS.items() if s in ions.split()), np.nan) for s in SYMBOLS])
_VALENCES = np.array([VALENCES.get(z, 0) for z in range(len(SYMBOLS))])
_HOLE_COST = 10.0


@dataclass(frozen=True, eq=False)
class _Group:
    atoms: Indices
    sites: tuple[Site, ...]
    bonds: tuple[tuple[int, int], ...]
    charge: int
    cost: float


class Valences:
    """What the valences of a bond graph say about its charges."""

    def __init__(self, numbers: Indices, bonds: Indices) -> None:
        self.numbers, self.bonds = numbers, bonds
        degree = np.bincount(bonds.ravel(), minlength=len(numbers))
        oxo = self._count_neighbours((numbers == 8) & (degree == 1))
        self._fixed, self.unclear = _saturated_charges(numbers, degree, oxo)
        # A metal with several oxidation states takes whatever charge its surroundings leave.
        self._adaptable = (_VALENCES[numbers] == 0) & np.isnan(_ION_CHARGES[numbers])
        self._conjugated = np.zeros(len(numbers))
        self._groups = list(self._solve_groups(degree, oxo))

    @property
    def formal_charges(self) -> NDArray[np.float64]:
        """(N,) in the structure with the least formal charge."""
        return self._fixed + self._conjugated

    def pi_bonds(self, reference: NDArray[np.float64]) -> NDArray[np.float64]:
        """(N,) each atom's π bonds, averaged over resonance partners, where it has these reference charges."""
        imposed = (reference - self._cancel(self.formal_charges)).round() * (_VALENCES[self.numbers] < 4)
        counts = np.zeros(len(reference))
        for group in self._groups:
            counts[group.atoms] = [site.wanted for site in group.sites]
            counts[group.atoms] += (self._conjugated - self.unclear + imposed)[group.atoms]
        # A sulfone or phosphate is drawn with double bonds where its structure has charges.
        ends = np.isin(self.numbers, (8, 16)) & (np.bincount(self.bonds.ravel(), minlength=len(counts)) == 1)
        hypervalent = (self._count_neighbours(ends) > 0) & (self.numbers > 10)
        return np.maximum(counts, 0) + np.maximum(self._fixed, 0) * hypervalent

    def reference(
        self, domains: Indices, totals: NDArray[np.floating]
    ) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """Reference charges (N,) that sum to `totals` over `domains`, and which totals the valences contradict."""
        charges = self.formal_charges
        missing = totals - np.bincount(domains, charges, len(totals))
        extra, contradicted = np.zeros(len(charges)), np.zeros(len(totals), bool)
        unmet = np.flatnonzero(np.abs(missing[domains]) > 1e-6)
        for members in split_by(domains[unmet]):
            atoms = unmet[members]
            domain = domains[atoms[0]]
            left, weights = missing[domain], self.unclear[atoms]
            if not weights.any():
                weights = self._adaptable[atoms]
            if not weights.any():
                left = self._oxidise([g for g in self._groups if domains[g.atoms[0]] == domain], left, charges)
                contradicted[domain] = abs(left) > 1e-6
                weights = self._last_resort(atoms)
            extra[atoms] = left * weights / weights.sum()
        return self._cancel(charges + extra), contradicted

    @cached_property
    def _molecules(self) -> Indices:
        return components(len(self.numbers), self.bonds)

    def _count_neighbours(self, wanted: NDArray[np.bool_]) -> Indices:
        return np.bincount(self.bonds.ravel()[wanted[self.bonds[:, ::-1].ravel()]], minlength=len(wanted))

    def _solve_groups(self, degree: Indices, oxo: Indices) -> Any:
        numbers, valence = self.numbers, _VALENCES[self.numbers]
        wanted = np.where((degree > 0) & (valence > 1), np.maximum(valence - degree, 0), 0)
        if not wanted.any():
            return
        tetrel, pnictogen, chalcogen = (valence == 4) | (numbers == 5), (valence == 3) & (numbers != 5), valence == 2
        cation = np.select(
            [pnictogen & (degree <= 3), chalcogen & (degree <= 2)], [1.2, np.where(numbers == 8, 2.5, 2)]
        )
        cation[(cation > 0) & (oxo >= 2) & (degree == valence)] = 0.2  # nitro groups, ozone and SO2 are no dianions
        cation[pnictogen & (degree == 2) & (self._count_neighbours(degree == 1) == 0)] = 1.6  # as in an azole's anion
        radical = tetrel & (degree > 1)  # a terminal carbon is the anion in cyanide, isocyanides and CO
        anion = np.select([radical, tetrel, pnictogen], [_HOLE_COST, 3.0, 1.5], 1.0)
        able = (wanted > 0) | (cation > 0)
        links = self.bonds[able[self.bonds].all(axis=1) & (wanted[self.bonds] > 0).any(axis=1)]
        atoms = np.union1d(np.flatnonzero(wanted), links)
        links = np.searchsorted(atoms, links)
        labels = components(len(atoms), links)
        columns = (column[atoms].tolist() for column in (wanted, cation, anion, radical))
        sites = [Site(*site) for site in zip(*columns, strict=True)]
        links_of = {labels[links[own[0], 0]]: links[own] for own in split_by(labels[links[:, 0]])}
        for label, members in enumerate(split_by(labels)):
            local = np.searchsorted(members, links_of[label]).tolist() if label in links_of else []
            key = tuple(sites[k] for k in members), tuple(sorted((min(bond), max(bond)) for bond in local))
            lewis = best_structure(*key, None)
            assert lewis is not None  # no π bonds at all is always a structure
            self._conjugated[atoms[members]] = lewis.charges
            self.unclear[atoms[members]] += lewis.holes
            yield _Group(atoms[members], *key, round(lewis.charges.sum()), lewis.cost)

    def _oxidise(self, groups: list[_Group], missing: float, charges: NDArray[np.float64]) -> float:
        """Move the groups that take it best two electrons away, as viologens and catecholates are. Returns the rest."""
        step = 2 if missing > 0 else -2
        offers: dict[float, list[tuple[Indices, Any]]] = {}
        for group in groups if abs(missing) > 1.5 else []:
            lewis = best_structure(group.sites, group.bonds, group.charge + step)
            if lewis is not None and not lewis.holes.any():
                offers.setdefault(round(lewis.cost - group.cost, 6), []).append((group.atoms, lewis.charges))
        for _, equals in sorted(offers.items()):
            share = min(1.0, round(missing / step, 6) // 1 / len(equals))
            for atoms, offered in equals:
                charges[atoms] += share * (offered - self._conjugated[atoms])
            missing -= step * share * len(equals)
        return missing

    def _last_resort(self, atoms: Indices) -> NDArray[np.bool_]:
        """Where a charge that no Lewis structure explains goes: to the largest molecule, and to its π system."""
        labels = self._molecules[atoms]
        sizes = np.bincount(labels)[labels]
        chosen = sizes == sizes.max()
        conjugated = np.isin(atoms, np.concatenate([atoms[:0], *(group.atoms for group in self._groups)]))
        return next(mask for mask in (chosen & conjugated, chosen & (self.numbers[atoms] > 1), chosen) if mask.any())

    def _cancel(self, charges: NDArray[np.float64]) -> NDArray[np.float64]:
        links = self.bonds[charges[self.bonds].prod(axis=1) < 0]
        if len(links):
            atoms = np.unique(links)
            labels = components(len(atoms), np.searchsorted(atoms, links))
            net = np.bincount(labels, charges[atoms])[labels]
            kept = np.maximum(charges[atoms] * np.sign(net), 0)
            charges[atoms] = net * kept / np.maximum(np.bincount(labels, kept)[labels], 1e-12)
        return charges


def _saturated_charges(numbers: Indices, degree: Indices, oxo: Indices) -> tuple[Any, Any]:
    """The charges that need no π bond to explain them, and the atoms whose charge is unclear."""
    valence = _VALENCES[numbers]
    excess = degree - valence
    charges = np.where(valence == 0, np.nan_to_num(_ION_CHARGES[numbers], nan=2), 0)
    unclear = np.zeros(len(numbers))
    odd = np.flatnonzero((valence > 0) & ((excess > 0) | (degree == 0)))
    z, valence, excess, alone, oxo = numbers[odd], valence[odd], excess[odd], degree[odd] == 0, oxo[odd]
    rules = [  # the first that applies: its condition, charge, and whether it is a guess
        (alone & (z == 1), 1, True),
        (alone & (valence == 1), -1, False),
        (alone, 0, True),
        (z == 5, -1, excess > 1),
        ((valence == 4) | (z == 1), 0, True),
        (z < 10, 1, (excess > 1) | (z == 9)),
        (oxo > 0, np.minimum(excess, 4 - (valence == 2) * 2 - (valence == 3) * 3), (valence == 3) & (excess > 1)),
        (excess == 1, np.where(valence == 1, -1, 1), valence == 1),  # sulfonium, phosphonium; triiodide
    ]
    conditions, values, guesses = zip(*rules, strict=True)
    charges[odd] = np.select(conditions, values, -(excess % 2))  # PCl5 and SF6; PF6 is an anion
    unclear[odd] = np.select(conditions, guesses, False)
    return charges, unclear
