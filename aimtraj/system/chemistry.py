"""Each frame's molecules and reference charges, which sum to every molecule's integer charge.

Reference charges are a continuous function of geometry: where bonds are in doubt they are the weighted mean over the
alternative bond graphs. A frame whose bonds are plainly the first frame's, as in any force-field run, costs one check.
"""

import itertools
import warnings
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aimtraj.errors import AimtrajError, AimtrajWarning
from aimtraj.kernels.jit import kernel
from aimtraj.kernels.lattice import short_image
from aimtraj.neighbors import Graph, build_graph
from aimtraj.system import checks
from aimtraj.system.molecules import (
    BONDING_RADII,
    FIRM_HEAVY,
    FIRM_HYDROGEN,
    Choice,
    Molecules,
    components,
    find_molecules,
    split_by,
)
from aimtraj.system.records import Indices, System
from aimtraj.system.valence import Valences

_MOST_GRAPHS = 64  # averaged in one cluster of molecules; the least doubtful choices beyond that take the likeliest
_INTEGER = 0.05  # how close to an integer a topology's charges must sum


@dataclass(frozen=True, eq=False)
class State:
    """The chemistry of a frame."""

    molecules: Indices  # (N,) labels
    bonds: Indices  # (B, 2)
    reference: NDArray[np.float64]  # (N,) charges
    changed: bool = False  # whether the bonds differ from the first frame's


class Chemistry:
    """A system's molecules and charges, settled on its first frame and followed through reactions."""

    def __init__(
        self,
        system: System,
        positions: NDArray[np.floating],
        box: NDArray[np.float64],
        frame: int | None = None,
        strict: bool = True,
    ) -> None:
        """Unless `strict`, an unclear charge is a warning: the values do not depend on it."""
        self.system, numbers = system, system.atoms.numbers
        _check_coordinates(system, positions, box, frame)
        checks.count_close(system, build_graph(positions[None], box[None]), [frame])
        molecules = find_molecules(numbers, positions, box)
        checks.check_complete(system, molecules, positions, box, frame)
        valences = Valences(numbers, molecules.bonds)
        self._domains, self._totals = _settle_charges(system, molecules.labels, valences, frame, strict)
        reference, contradicted = valences.reference(self._domains, self._totals)
        self.doubtful = bool(contradicted.any() or (not strict and valences.unclear.any()))
        if contradicted.any():
            row = int(contradicted[self._domains].argmax())
            domain = self._domains == self._domains[row]
            warnings.warn(
                f"{checks.place(system, None)}the stated charge of {self._totals[self._domains[row]]:+.0f} around "
                f"{system.atoms.describe(row)} is used, but valences give "
                f"{valences.formal_charges[domain].sum():+.0f}. Check the charge and the hydrogens: the model was "
                "trained on closed shells.",
                AimtrajWarning,
                stacklevel=2,
            )
        self.first = State(molecules.labels, molecules.bonds, reference)
        self.total_charge = round(self._totals.sum())
        self._bond_keys = _keys(molecules.bonds)
        self._degrees = np.bincount(molecules.bonds.ravel(), minlength=len(numbers))
        self._degrees[(numbers == 1) & (self._degrees == 0)] = -1  # a free proton is never plainly unchanged
        slack = np.where((numbers[molecules.bonds] == 1).any(axis=1), FIRM_HYDROGEN, FIRM_HEAVY)
        self._longest = BONDING_RADII[numbers[molecules.bonds]].sum(axis=1) + slack

    def recognise(
        self, positions: NDArray[np.float64], box: NDArray[np.float64], hops: tuple[float, ...]
    ) -> Graph | None:
        """The graph of another structure, if that plainly has the first frame's bonds."""
        _check_coordinates(self.system, positions, box, None)
        graph = build_graph(positions[None], box[None], None, hops)
        return graph if self._unchanged(graph, positions[None], [None])[0] else None

    def _unchanged(self, graph: Graph, positions: NDArray[np.float64], frames: Any) -> NDArray[np.bool_]:
        """(F,) which frames plainly have the first frame's bonds. Refuses atoms that overlap."""
        counts = checks.count_close(self.system, graph, frames)
        plain = _bonds_hold(positions, graph.boxes, graph.inverses, self.first.bonds, self._longest)
        # The outermost shell's neighbours may have no row, so fewer than expected means nothing.
        plain[graph.frames[counts > self._degrees[graph.atoms]]] = False
        return plain

    def states(self, graph: Graph, positions: NDArray[np.float64], frames: Any) -> list[State]:
        """The state of each frame of a batch."""
        plain = self._unchanged(graph, positions, frames)
        return [self.first if same else self._follow(positions[k], graph.boxes[k]) for k, same in enumerate(plain)]

    def _follow(self, positions: NDArray[np.float64], box: NDArray[np.float64]) -> State:
        numbers = self.system.atoms.numbers
        molecules = find_molecules(numbers, positions, box)
        changed = not np.array_equal(_keys(molecules.bonds), self._bond_keys)
        reference = self.first.reference
        if changed:
            merged = components(len(self._totals), self._domains[molecules.bonds])
            totals = np.bincount(merged, self._totals)
            reference = Valences(numbers, molecules.bonds).reference(merged[self._domains], totals)[0]
        return State(molecules.labels, molecules.bonds, _blend(numbers, molecules, reference), changed)


def _check_coordinates(system: System, positions: Any, box: Any, frame: int | None) -> None:
    if not 0 < len(positions) <= checks.MOST_ATOMS:
        raise AimtrajError(
            f"{checks.place(system, None)}there are {len(positions)} atoms. Give 1 to {checks.MOST_ATOMS:,}."
        )
    if not checks.usable(positions[None])[0]:
        row = int(checks.usable(positions).argmin())
        raise AimtrajError(
            f"{checks.place(system, frame)}{system.atoms.describe(row)} is at {positions[row].tolist()}. "
            "Give finite coordinates in Å; the simulation may have blown up."
        )
    checks.check_boxes(system, box[None], [frame])


def _settle_charges(
    system: System, labels: Indices, valences: Valences, frame: int | None, strict: bool
) -> tuple[Indices, Any]:
    """Domains and their charges: one for each molecule whose charge is stated, and one for all the rest."""
    charges = np.bincount(labels, valences.formal_charges).round()
    from_user, stated = np.zeros(len(charges), bool), np.zeros(len(charges), bool)
    unclear = np.bincount(labels, valences.unclear) > 0
    by_valence = charges.copy()
    if system.topology_charges is not None:
        sums = np.bincount(labels, system.topology_charges)
        # All zeros say nothing, and scaled ion charges are not the ion's.
        stated = (np.bincount(labels, np.abs(system.topology_charges)) > 0) & (np.abs(sums - sums.round()) < _INTEGER)
        charges[stated] = sums[stated].round()
    for rows, charge in system.molecule_charges:
        from_user[labels[rows]], charges[labels[rows]] = True, charge
    total = system.total_charge
    if total is not None and total != charges.sum() and not (unclear & ~stated & ~from_user).any():
        stated[:], charges = False, np.where(from_user, charges, by_valence)
    stated |= from_user
    if total is None and (unclear & ~stated).any():
        row = int(((valences.unclear > 0) & ~stated[labels]).argmax())
        doubt = (
            f"{checks.place(system, frame)}the valence of {system.atoms.describe(row)} leaves its molecule's charge "
            "unclear. If hydrogens are missing or an element is wrong, mend that; for a transition state, a radical "
            "or a carbon ion, give the total charge (charge=, --charge)."
        )
        if strict:
            raise AimtrajError(doubt)
        warnings.warn(f"{doubt} Until then the error in the electron count may be off.", AimtrajWarning, stacklevel=2)
    rest = (charges.sum() if total is None else total) - charges[stated].sum()
    if stated.all() and rest:
        raise AimtrajError(
            f"The molecules' charges sum to {charges.sum():+.0f}, not {total:+}. Correct one or the other."
        )
    return np.where(stated, np.cumsum(stated), 0)[labels], np.append(rest, charges[stated])


def _blend(numbers: Indices, molecules: Molecules, reference: NDArray[np.float64]) -> NDArray[np.float64]:
    """Average the reference charges over the alternatives of the bonds in doubt."""
    if not molecules.choices:
        return reference
    labels, blended = molecules.labels, reference.copy()
    options = np.concatenate([choice.bonds for choice in molecules.choices])
    clusters = components(labels.max() + 1, labels[options[options[:, 0] >= 0]])[labels]
    homes = clusters[[choice.bonds.max() for choice in molecules.choices]]
    for members in split_by(homes):
        choices = sorted((molecules.choices[k] for k in members), key=lambda choice: choice.weights[0])
        affordable = np.cumprod([float(len(choice.weights)) for choice in choices]) <= _MOST_GRAPHS
        atoms = np.flatnonzero(clusters == homes[members[0]])
        firm = clusters[molecules.bonds[:, 0]] == homes[members[0]]
        choices = list(itertools.compress(choices, affordable))
        firm[[choice.position for choice in choices if choice.position >= 0]] = False
        blended[atoms] += _mean_shift(numbers, atoms, molecules.bonds[firm], choices, round(reference[atoms].sum(), 6))
    return blended


def _mean_shift(numbers: Indices, atoms: Indices, firm: Indices, choices: list[Choice], total: float) -> Any:
    """How far the mean over a cluster's bond graphs is from the likeliest, which comes first."""
    charges, weights = [], []
    for picks in itertools.product(*(range(len(choice.weights)) for choice in choices)):
        bonds = np.vstack([firm, *(choice.bonds[k] for choice, k in zip(choices, picks, strict=True))])
        bonds = np.searchsorted(atoms, bonds[bonds[:, 0] >= 0])
        charges.append(_cluster_reference(numbers[atoms].tobytes(), _keys(bonds).tobytes(), total))
        weights.append(np.prod([choice.weights[k] for choice, k in zip(choices, picks, strict=True)]))
    return np.array(weights) @ np.array(charges) - charges[0]


@lru_cache(maxsize=512)
def _cluster_reference(numbers: bytes, keys: bytes, total: float) -> NDArray[np.float64]:
    elements, bonds = np.frombuffer(numbers, np.int32), np.stack(np.divmod(np.frombuffer(keys, np.int64), 1 << 32), 1)
    return Valences(elements, bonds).reference(np.zeros(len(elements), int), np.array([total]))[0]


def _keys(bonds: Indices) -> NDArray[np.int64]:
    """Bonds as sorted numbers, to compare graphs."""
    return np.sort(bonds.min(axis=1).astype(np.int64) << 32 | bonds.max(axis=1))


@kernel
def _bonds_hold(positions: Any, boxes: Any, inverses: Any, bonds: Any, longest: Any) -> Any:
    hold = np.ones(len(positions), np.bool_)
    for f in range(len(positions)):
        xyz, box, inverse = positions[f], boxes[f], inverses[f]
        for k in range(len(bonds)):
            a, b = np.uint32(bonds[k, 0]), np.uint32(bonds[k, 1])
            x, y, z = xyz[b, 0] - xyz[a, 0], xyz[b, 1] - xyz[a, 1], xyz[b, 2] - xyz[a, 2]
            if x * x + y * y + z * z > longest[k] ** 2:
                x, y, z = short_image(x, y, z, box, inverse)
                hold[f] &= x * x + y * y + z * z <= longest[k] ** 2
    return hold
