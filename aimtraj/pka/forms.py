"""A site's acid and anion, rebuilt on the rest of the molecule.

The site's own atoms go to standard places, so a value does not depend on whether the input had the proton, on which
oxygen held it, or on the bond lengths that a force field gave the group.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aimtraj.pka.sites import PHENOL, Site, Skeleton
from aimtraj.system.records import Indices


def _polar(length: float, degrees: float) -> complex:
    return length * np.exp(1j * np.radians(degrees))


def _plane(*points: complex) -> NDArray[np.float64]:
    return np.array([(point.real, point.imag) for point in points])


# In Å from the carbon, along the group's axis and across it: the oxygens, then the proton.
_PHENOL, _PHENOLATE = _plane(1.36, 1.36 + _polar(0.97, 71)), _plane(1.30)
_ACID = _plane(_polar(1.35, 68), _polar(1.21, -55), _polar(1.35, 68) + _polar(0.98, -6))
_CARBOXYLATE = _plane(_polar(1.26, 64), _polar(1.26, -64))


class Forms(NamedTuple):
    """F frames of one site."""

    acid: NDArray[np.float64]  # (F, 2, N, 3) with the proton on either side
    weights: NDArray[np.float64]  # (F, 2) of the two sides
    anion: NDArray[np.float64]  # (F, N, 3); the proton's row means nothing


def neutral(skeleton: Skeleton) -> tuple[Skeleton, Indices]:
    """The molecule with a proton on every site and one less on every ammonium; and where each atom came from.

    A new proton comes from its oxygen, and `settle` moves it into place.
    """
    numbers, neighbours = skeleton.numbers, skeleton.neighbours
    spare = [
        h for n in np.flatnonzero(numbers == 7).tolist() if len(neighbours[n]) == 4 for h in skeleton.hydrogens(n)[-1:]
    ]
    bare = np.array([site.oxygens[0] for site in skeleton.sites if site.hydrogen < 0], int)
    kept = np.delete(np.arange(len(numbers)), spare)
    if not spare and not len(bare):
        return skeleton, kept
    rest = skeleton.take(kept)
    added = np.column_stack([np.searchsorted(kept, bare), len(kept) + np.arange(len(bare))])
    whole = Skeleton(np.append(rest.numbers, np.ones(len(bare), np.int32)), np.vstack([rest.bonds, added]))
    return whole, np.append(kept, bare)


def settle(skeleton: Skeleton, positions: NDArray[np.float64]) -> NDArray[np.float64]:
    """Frames (F, N, 3) of a neutral molecule with every site rebuilt, and its proton on the better side."""
    if len(skeleton.sites) == 1:  # `forms` rebuilds it
        return positions
    settled, protons = positions.copy(), [site.hydrogen for site in skeleton.sites]
    for site in skeleton.sites:
        sides = _sides(site, positions)
        better = _strain(skeleton, site, positions, sides[:, :, -1], protons).argmin(axis=1)
        settled[:, [*site.oxygens, site.hydrogen]] = sides[np.arange(len(sides)), better]
    return settled


def forms(skeleton: Skeleton, site: Site, settled: NDArray[np.float64]) -> Forms:
    """The acid and the anion of one site, in settled frames (F, N, 3)."""
    sides = _sides(site, settled)
    acid, anion = np.repeat(settled[:, None], 2, axis=1), settled.copy()
    acid[:, :, [*site.oxygens, site.hydrogen]] = sides
    template = _PHENOLATE if site.kind == PHENOL else _CARBOXYLATE
    anion[:, list(site.oxygens)] = settled[:, [site.carbon]] + template @ _axes(site, settled)
    strain = _strain(skeleton, site, settled, sides[:, :, -1], [site.hydrogen])
    weights = np.exp(strain.min(axis=1, keepdims=True) - strain)
    return Forms(acid, weights / weights.sum(axis=1, keepdims=True), anion)


def _axes(site: Site, positions: NDArray[np.float64]) -> NDArray[np.float64]:
    """(F, 2, 3) unit vectors along the group and across it."""
    left, right = site.anchors if site.kind == PHENOL else site.oxygens
    along = _unit(_unit(positions[:, [site.carbon]] - positions[:, list(site.anchors)]).sum(axis=1))
    across = positions[:, left] - positions[:, right]
    return np.stack([along, _unit(across - along * np.vecdot(across, along)[:, None])], axis=1)


def _sides(site: Site, positions: NDArray[np.float64]) -> NDArray[np.float64]:
    """(F, 2, atoms, 3) the acid group and its mirror image."""
    template = _PHENOL if site.kind == PHENOL else _ACID
    return (
        positions[:, None, [site.carbon]] + np.array([template, template * [1, -1]]) @ _axes(site, positions)[:, None]
    )


def _strain(skeleton: Skeleton, site: Site, positions: Any, protons: Any, ignored: list[int]) -> NDArray[np.float64]:
    """(F, 2) a rough energy of each place (F, 2, 3) for the proton, in kT: clashes less hydrogen bonds."""
    others = np.ones(len(skeleton.numbers), bool)
    others[[site.carbon, *site.oxygens, *ignored]] = False
    numbers = skeleton.numbers[others]
    distances = np.maximum(np.linalg.norm(positions[:, None, others] - protons[:, :, None], axis=3), 0.5)
    acceptor = (numbers == 7) | (numbers == 8)
    clash = (np.where(acceptor, 1.4, np.where(numbers == 1, 2.0, 2.1)) / distances) ** 6
    return (clash - 3 * acceptor * np.exp(-2 * np.maximum(distances - 1.9, 0) ** 2)).sum(axis=2)


def _unit(vectors: NDArray[np.float64]) -> NDArray[np.float64]:
    return vectors / np.maximum(np.sqrt(np.vecdot(vectors, vectors)), 1e-9)[..., None]
