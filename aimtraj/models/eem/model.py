"""EEM as a model: each molecule's charges from its own geometry and total charge."""

from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from aimtraj.errors import AimtrajError
from aimtraj.models.eem.orders import BondOrders
from aimtraj.models.eem.parameters import ORDERS, ParameterSet
from aimtraj.models.eem.solver import MOST_ATOMS, Problem, solve, whole_positions
from aimtraj.models.file import fingerprint
from aimtraj.models.protocol import Batch, Card, Output, Reach
from aimtraj.system.chemistry import State
from aimtraj.system.molecules import walk_molecules
from aimtraj.system.records import Indices, System

PREFIX = "eem:"
_PLANS: WeakKeyDictionary[State, Plan] = WeakKeyDictionary()  # most runs have one state


class Plan:
    """The molecules that hold some atoms, laid out for the solver."""

    def __init__(self, system: System, state: State, centres: Indices, by_order: bool) -> None:
        labels = state.molecules
        self.centres, self.by_order = centres, by_order
        self.walk, self._parents = walk_molecules(labels, state.bonds, np.unique(labels[centres]))
        self._starts = np.append(np.flatnonzero(self._parents < 0), len(self.walk))
        sizes = np.diff(self._starts)
        if sizes.max() > MOST_ATOMS:
            raise AimtrajError(
                f"The molecule of {system.atoms.describe(self.walk[self._starts[sizes.argmax()]])} has {sizes.max():,} "
                f"atoms, and EEM's limit is {MOST_ATOMS:,}. Use the default model, whose cost is linear."
            )
        self.bonded = np.repeat(sizes > 1, sizes)
        places = np.full(len(labels), -1)
        places[self.walk] = np.arange(len(self.walk))
        self.places, self.bonds = places[centres], places[state.bonds[places[state.bonds[:, 0]] >= 0]]
        self._numbers, reference = system.atoms.numbers[self.walk], state.reference[self.walk]
        self._totals = np.add.reduceat(reference, self._starts[:-1]).round(9)
        self._orders = BondOrders(self._numbers, self.bonds, reference) if by_order else None

    def problem(self, positions: NDArray[np.float64], boxes: Any, inverses: Any) -> Problem:
        """The equations for some frames (F, N, 3)."""
        types = np.empty((len(positions), len(self.walk)), np.int32)
        types[:] = ORDERS * self._numbers + (self._orders(positions, self.walk, boxes, inverses) if self._orders else 0)
        return Problem(positions, boxes, inverses, self.walk, self._parents, self._starts, self._totals, types)


@dataclass(frozen=True, eq=False)
class EemModel:
    """Charges only. Other molecules have no effect on a molecule's, and a lone ion has its own."""

    parameters: ParameterSet

    @property
    def card(self) -> Card:
        own = self.parameters
        digest = fingerprint({"kappa": float(own.kappa), "screening": float(own.screening)}, {"table": own.table})
        details = {"charges": own.charges, "citation": own.citation, "source": own.source}
        return Card(PREFIX + own.name, own.elements, {"charges": "e"}, {}, details, digest)

    def reach(self, raw: bool) -> Reach:
        return Reach((), "molecule")

    def evaluate(self, batch: Batch) -> Output:
        graph = batch.graph
        charges = np.empty(graph.shells[0])
        frames_of: dict[State, list[int]] = {}
        for frame, state in enumerate(batch.states):
            frames_of.setdefault(state, []).append(frame)
        for state, listed in frames_of.items():
            frames = slice(None) if len(frames_of) == 1 else listed
            plan, problem = self._pose(batch, state, frames)
            charges[graph.centre_rows[frames]] = solve(problem, self.parameters, batch.spread)[:, plan.places]
        if not np.isfinite(charges).all():
            atom = batch.system.atoms.describe(graph.atoms[np.isfinite(charges).argmin()])
            raise AimtrajError(f"The EEM equations for the molecule of {atom} are singular. Use another set.")
        return Output({"charges": charges})

    def _pose(self, batch: Batch, state: State, frames: slice | list[int]) -> tuple[Plan, Problem]:
        graph, atoms, by_order = batch.graph, batch.system.atoms, self.parameters.by_order
        centres, plan = graph.atoms[graph.centre_rows[0]], _PLANS.get(state)
        if plan is None or plan.by_order != by_order or not np.array_equal(plan.centres, centres):
            plan = _PLANS[state] = Plan(batch.system, state, centres, by_order)
        problem = plan.problem(batch.positions[frames], graph.boxes[frames], graph.inverses[frames])
        self.parameters.check(
            problem.types, plan.bonded, lambda k: "The " + atoms.describe(plan.walk[k % len(plan.walk)])
        )
        if problem.boxes[0].any() and len(plan.bonds):
            xyz, (first, second) = whole_positions(problem, 0), plan.bonds.T
            images = np.rint((xyz[:, first] - xyz[:, second]).T @ problem.inverses[0])
            if (endless := images.any(axis=1) | (first == second)).any():
                raise AimtrajError(
                    f"The molecule of {atoms.describe(plan.walk[first[endless.argmax()]])} is bonded to its own "
                    "periodic image, and EEM needs finite molecules. Use the default model."
                )
        return plan, problem
