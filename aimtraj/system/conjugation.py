"""The Lewis structures of one conjugated group: where its double bonds go, and which atoms are left charged."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_STIFFNESS = 3e3  # of the constraints when resonance structures are averaged
_SPREAD = 0.02  # how much dearer a structure may be and still count as a partner

type Bonds = Sequence[tuple[int, int]]


class Site(NamedTuple):
    """An atom of the group. A cost is what one formal charge adds to a structure's; 0 forbids it."""

    wanted: int  # the π bonds that it needs to be neutral
    cation_cost: float  # of one π bond more
    anion_cost: float  # of each one fewer
    radical: bool  # one fewer leaves a hole whose charge is unclear, not an anion


class Lewis(NamedTuple):
    """The average of the best structures."""

    charges: NDArray[np.float64]
    holes: NDArray[np.float64]
    cost: float


@lru_cache(maxsize=20_000)
def best_structure(sites: tuple[Site, ...], bonds: tuple[tuple[int, int], ...], charge: int | None) -> Lewis | None:
    """The structures with the least formal charge, at a given net charge or any; None if there is none."""
    n, wanted = len(sites), np.array([site.wanted for site in sites], float)
    radical = np.array([site.radical for site in sites])
    bond_costs = _bond_costs(sites, bonds)
    free_bonds = [bond for bond, cost in zip(bonds, bond_costs, strict=True) if not cost]
    if charge in (None, 0) and _pairs_up([site.wanted for site in sites], free_bonds):
        return Lewis(np.zeros(n), np.zeros(n), 0.0)
    from scipy.optimize import Bounds, LinearConstraint, milp

    # The unknowns: each bond's π order, each atom's π bonds too many, and each atom's too few.
    incidence = np.zeros((n, len(bonds)))
    for k, bond in enumerate(bonds):
        np.add.at(incidence[:, k], list(bond), 1)
    balance = np.hstack([incidence, -np.eye(n), np.eye(n)])
    net = np.concatenate([np.zeros(len(bonds)), np.ones(n), -1.0 * ~radical])
    costs = np.array(bond_costs + [site.cation_cost for site in sites] + [site.anion_cost for site in sites])
    most = np.concatenate([np.full(len(bonds), 2), costs[len(bonds) : len(bonds) + n] > 0, wanted])
    constraints = [LinearConstraint(balance, wanted, wanted)]
    if charge is not None:
        constraints.append(LinearConstraint(net[None], charge, charge))
    best = milp(costs, constraints=constraints, integrality=1, bounds=Bounds(0, most), options={"time_limit": 10})
    if best.x is None:
        return None
    x = best.x.round()
    holes = np.concatenate([np.zeros(len(bonds) + n), radical])
    if n <= 400:  # the dense solver below takes cubic time
        x = _average(np.vstack([balance, net, holes]), np.append(wanted, [net @ x, holes @ x]), costs, most > 0)
    surplus, deficit = x[len(bonds) :].reshape(2, n)
    charges = surplus - deficit * ~radical
    if charges.any():
        charges += (round(charges.sum()) - charges.sum()) * np.abs(charges) / np.abs(charges).sum()
    return Lewis(charges, deficit * radical, float(best.fun))


def _average(matrix: Any, target: Any, costs: Any, allowed: Any) -> NDArray[np.float64]:
    """The cheapest fractional structure with the most even charges. It is unique, so atom order cannot matter."""
    from scipy.optimize import nnls

    charged = costs[allowed] > 0
    rows = np.vstack([_STIFFNESS / _SPREAD**0.5 * matrix[:, allowed], np.eye(allowed.sum())[charged]])
    goal = np.append(_STIFFNESS / _SPREAD**0.5 * target, -costs[allowed][charged] / (2 * _SPREAD))
    x = np.zeros(len(costs))
    x[allowed] = nnls(rows, goal, maxiter=100 * len(costs))[0]
    return np.where(x > 1e-3, x, 0)


def _bond_costs(sites: tuple[Site, ...], bonds: Bonds) -> list[float]:
    """What a π bond costs where it points out of a ring and so takes away its aromaticity.

    This tells an acylpyridinium from an enolate, and a viologen from its reduced form.
    """
    partners = _partners(len(sites), bonds)

    def rings(path: list[int]) -> Iterator[list[int]]:
        for atom in partners[path[-1]]:
            if atom == path[0] and len(path) > 2:
                yield path
            elif atom > path[0] and atom not in path and len(path) < 7:
                yield from rings([*path, atom])

    found = [ring for atom in range(len(sites)) for ring in rings([atom])] if len(bonds) >= len(sites) else []
    cyclic = {(ring[k - 1], ring[k]) for ring in found for k in range(len(ring))}
    five, six = ({atom for ring in found if len(ring) == size for atom in ring} for size in (5, 6))

    def cost(inner: int, outer: int) -> float:
        if (inner, outer) in cyclic or not sites[inner].radical:
            return 0
        return 1.3 * (inner in six and sites[outer].radical) + 0.4 * (inner in five and not sites[outer].wanted)

    return [cost(a, b) + cost(b, a) for a, b in bonds]


def _partners(n: int, bonds: Bonds) -> list[list[int]]:
    partners: list[list[int]] = [[] for _ in range(n)]
    for a, b in bonds:
        partners[a].append(b)
        partners[b].append(a)
    return partners


def _pairs_up(wanted: list[int], bonds: Bonds) -> bool:
    """Whether a greedy pass satisfies every atom, which spares the solver in most neutral groups."""
    partners = _partners(len(wanted), bonds)
    stack = sorted(range(len(wanted)), key=lambda atom: -len(partners[atom]))
    while stack:
        atom = stack.pop()
        while wanted[atom]:
            free = [other for other in partners[atom] if wanted[other] and other != atom]
            if not free:
                return False
            other = min(free, key=lambda other: sum(wanted[k] > 0 for k in partners[other]))
            wanted[atom], wanted[other] = wanted[atom] - 1, wanted[other] - 1
            near = partners[atom] + partners[other]
            stack += [k for k in near if wanted[k] and sum(wanted[m] > 0 for m in partners[k]) == 1]
    return True
