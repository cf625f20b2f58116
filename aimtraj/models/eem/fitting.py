"""Fitting a parameter set to labelled charges."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

from aimtraj.errors import AimtrajError
from aimtraj.models.eem.model import Plan
from aimtraj.models.eem.parameters import ORDERS, ParameterSet
from aimtraj.models.eem.solver import whole_positions
from aimtraj.system.chemistry import Chemistry
from aimtraj.system.elements import COVALENT_RADII, SYMBOLS, VALENCES, atomic_numbers
from aimtraj.system.records import Atoms, System

COULOMB = 14.399645  # eV Å; only the ratios of A, B and κ matter, and this puts them in eV
_LEAST_ATOMS = 20  # of one bond order, for it to have a type of its own
_ROUNDING = 0.05  # e: errors beyond this count by their size, not its square
_PULL = 2e-3  # e per eV towards the start, which holds what the labels leave open


class _Molecules(NamedTuple):
    """M molecules of n atoms each."""

    types: Any  # (M, n)
    matrices: Any  # (M, n + 1, n + 1) with nothing on the diagonal
    totals: Any  # (M,)
    charges: Any  # (M, n)


def fit_eem(labels: Iterable[Any], name: str = "fitted", by_order: bool = True, charges: str = "") -> ParameterSet:
    """The set whose charges are closest to the labels'.

    Parameters
    ----------
    labels : structures with `numbers`, `positions` (Å) and `charges`, such as `aimtraj.labels.read_labels` gives
    by_order : give a type to each bond order that has enough atoms; the rest share their element's
    charges : what kind they are, for the record
    """
    groups, ions = _collect(labels, by_order)
    seen = np.bincount(np.concatenate([group.types.ravel() for group in groups]))
    elements = np.unique(np.flatnonzero(seen) // ORDERS)
    # An element's commonest order stands for the element, so that no order is left without parameters.
    commonest = {z: ORDERS * z + seen[ORDERS * z : ORDERS * (z + 1)].argmax() for z in elements.tolist()}
    names: list[tuple[int, str]] = []
    columns = np.zeros(len(seen), int)
    for z, main in commonest.items():
        columns[ORDERS * z : ORDERS * (z + 1)] = len(names)
        names.append((z, SYMBOLS[z]))
        for own in range(ORDERS * z, min(ORDERS * (z + 1), len(seen))):
            if own != main and seen[own] >= _LEAST_ATOMS:
                columns[own] = len(names)
                names.append((z, f"{SYMBOLS[z]}{own % ORDERS}"))
    # Softer atoms would let charge alternate without bound along a chain or through a cage.
    least = 0.9 * COULOMB / np.maximum(COVALENT_RADII[[z for z, _ in names]], 0.6)
    start = np.concatenate([np.zeros(len(names)), 1.5 * least])
    groups = [group._replace(types=columns[group.types]) for group in groups]
    count = sum(group.charges.size for group in groups)

    def residuals(x: Any) -> Any:
        return np.concatenate([*(_response(g, x, False) - g.charges.ravel() for g in groups), _PULL * (x - start)])

    def jacobian(x: Any) -> Any:
        return np.vstack([*(_response(group, x, True) for group in groups), _PULL * np.eye(len(x))])

    bounds = np.concatenate([np.full(len(names), -np.inf), least]), np.inf
    best = least_squares(residuals, start, jacobian, bounds, loss="soft_l1", f_scale=_ROUNDING, ftol=1e-6).x
    a, b = best.reshape(2, -1)
    types = {label: (round(float(a[k] - a[0]), 4), round(float(b[k]), 4)) for k, (_, label) in enumerate(names)}
    # An element that was only ever a lone ion needs no constants. These mark it as known.
    types |= {SYMBOLS[z]: (0.0, COULOMB) for z in sorted(ions - set(commonest)) if z not in VALENCES}
    return ParameterSet(
        name, COULOMB, types, charges=charges, units="eV", source=f"fitted to the charges of {count:,} atoms"
    )


def _collect(labels: Iterable[Any], by_order: bool) -> tuple[Sequence[_Molecules], set[int]]:
    """The labels' molecules by size, and the elements of their lone atoms."""
    by_size: dict[int, list[tuple[Any, ...]]] = {}
    ions, none = set(), np.zeros((1, 3, 3))
    for k, label in enumerate(labels):
        numbers, positions = atomic_numbers(label.numbers), np.array(label.positions, float, order="C")
        charges = np.asarray(np.nan if label.charges is None else label.charges, float)
        if charges.shape != numbers.shape or not abs(charges.sum() - charges.sum().round()) < 0.3:
            raise AimtrajError(f"Structure {k} needs a charge for each atom, and they must sum to a whole number.")
        system = System(Atoms.from_numbers(numbers), total_charge=round(charges.sum()), source=f"Structure {k}")
        plan = Plan(system, Chemistry(system, positions, none[0]).first, np.arange(len(numbers)), by_order)
        problem = plan.problem(positions[None], none, none)
        xyz = whole_positions(problem, 0).T
        for start, stop, total in zip(problem.starts[:-1], problem.starts[1:], problem.totals, strict=True):
            if (n := stop - start) == 1:
                ions.add(int(numbers[plan.walk[start]]))
                continue
            distances = np.linalg.norm(xyz[start:stop, None] - xyz[start:stop], axis=2) + np.diag(np.full(n, np.inf))
            matrix = np.pad(COULOMB / distances, (0, 1), constant_values=1)
            matrix[n, n] = 0
            own = problem.types[0, start:stop], matrix, total, charges[plan.walk[start:stop]]
            by_size.setdefault(n, []).append(own)
    if not by_size:
        raise AimtrajError("The labels hold no molecule of two or more atoms. Give some that do.")
    return [_Molecules(*map(np.array, zip(*same, strict=True))) for same in by_size.values()], ions


def _response(group: _Molecules, x: NDArray[np.float64], derivatives: bool) -> NDArray[np.float64]:
    """The charges (M n,) with the parameters x = (A..., B...), or their derivatives (M n, parameters)."""
    (a, b), n = x.reshape(2, -1), group.types.shape[1]
    matrices = group.matrices.copy()
    matrices[:, range(n), range(n)] = b[group.types]
    charges = np.linalg.solve(matrices, np.column_stack([-a[group.types], group.totals])[..., None])[:, :n]
    if not derivatives:
        return charges.ravel()
    members = np.eye(len(a))[group.types]
    pushes = np.pad(np.concatenate([members, members * charges], axis=2), ((0, 0), (0, 1), (0, 0)))
    return -np.linalg.solve(matrices, pushes)[:, :n].reshape(-1, len(x))
