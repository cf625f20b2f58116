"""What the network says of the atoms around a site, in the acid and in its anion."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aimtraj.engine.threads import in_turn
from aimtraj.errors import AimtrajError
from aimtraj.models.protocol import Batch, Model
from aimtraj.neighbors import build_graph
from aimtraj.pka.forms import forms
from aimtraj.pka.sites import Site, Skeleton
from aimtraj.pka.surroundings import NEAR, caveats, is_amine, places
from aimtraj.system.chemistry import State
from aimtraj.system.elements import SYMBOLS
from aimtraj.system.records import Atoms, Indices, System
from aimtraj.system.valence import Valences

_ELEMENTS = 6, 7, 8, 9, 15, 16, 17, 35


class Description(NamedTuple):
    """F frames of a site and of the n heavy atoms around it."""

    kind: str
    site: NDArray[np.float64]  # (F, 13) q, shared electrons and δ of its own atoms; the number of such sites
    types: NDArray[np.float64]  # (n, 11) element, hydrogens, neighbours, and whether an amine
    atoms: NDArray[np.float64]  # (F, n, 13) six values in the acid, their changes in the anion, δ with the proton
    places: Indices  # (n, 4), as `surroundings.places` gives them
    nearness: NDArray[np.float64]  # (F, n) inverse distance from the site's oxygens, per Å
    novel: NDArray[np.bool_]  # (F,) whether an atom near the site is outside the network's domain


class _Values(NamedTuple):
    """F frames of c atoms."""

    charges: Any  # (F, c)
    shared: Any  # (F, c) the electrons that λ leaves
    pairs: Any  # (F, c, c) δ
    novel: Any  # (F, c)


class _Species:
    """A molecule whose bonds are known. Finding them, as `predict` does, would take most of the time."""

    def __init__(self, skeleton: Skeleton, reference: NDArray[np.float64], centres: Indices) -> None:
        self._system, self._centres = System(Atoms.from_numbers(skeleton.numbers)), centres
        self._state = State(np.zeros(len(reference), int), skeleton.bonds, reference)

    def values(self, network: Model, positions: NDArray[np.float64]) -> _Values:
        frames, c, state = len(positions), len(self._centres), self._state
        graph = build_graph(positions, np.zeros((frames, 3, 3)), self._centres, network.reach(False).hops)
        numbers, reference = self._system.atoms.numbers[graph.atoms], state.reference[graph.atoms]
        batch = Batch(
            graph, numbers, reference, [state] * frames, positions, False, "cpu", in_turn, self._system, state
        )
        output, rows = network.evaluate(batch), graph.centre_rows
        columns, pairs = np.full(len(numbers), c), np.zeros((frames, c + 1, c + 1))
        columns[rows] = np.arange(c)
        for first, second, values in output.pairs:
            pairs[graph.frames[first], columns[first], columns[second]] = values[:, 0]
        charges, pairs = output.atoms["charges"][rows], pairs[:, :c, :c]
        shared = numbers[rows] - charges - output.atoms["localization"][rows]
        novel = np.zeros(rows.shape, bool) if output.outside_domain is None else output.outside_domain[rows]
        return _Values(charges, shared, pairs + pairs.mT, novel)


class Probe:
    """One site of a molecule whose sites all have their proton: everything about it that no frame changes."""

    def __init__(self, network: Model, skeleton: Skeleton, site: Site, reference: NDArray[np.float64]) -> None:
        if lacking := sorted(set(skeleton.numbers.tolist()) - set(network.card.elements)):
            names = ", ".join(SYMBOLS[z] if 0 < z < len(SYMBOLS) else f"element {z}" for z in lacking)
            raise AimtrajError(f"The molecule has {names}, which the network lacks.")
        self.network, self.skeleton, self.site = network, skeleton, site
        self._heavy, self._places = places(skeleton, site)
        heavy, self._near = self._heavy.tolist(), np.flatnonzero(self._places[:, 0] <= NEAR)
        self.caveats = caveats(skeleton, site, self._heavy[self._near], bool(np.abs(reference).sum() > 0.5))
        # The heavy atoms, their hydrogens, the site's oxygens and last its proton.
        owners, hydrogens = (
            np.array([(k, h) for k, atom in enumerate(heavy) for h in skeleton.hydrogens(atom)], int).reshape(-1, 2).T
        )
        centres = np.concatenate([heavy, hydrogens, site.oxygens, [site.hydrogen]])
        self._owns = np.zeros((len(centres) - 1, len(heavy)))
        self._owns[len(heavy) + np.arange(len(owners)), owners] = 1
        self._kept, ionized = np.delete(np.arange(len(reference)), site.hydrogen), reference.copy()
        ionized[list(site.oxygens)] -= 1 / len(site.oxygens)
        self._acid = _Species(skeleton, reference, centres)
        self._anion = _Species(skeleton.take(self._kept), ionized[self._kept], self._kept.searchsorted(centres[:-1]))
        self._types = np.column_stack(
            [
                1.5 * (skeleton.numbers[heavy, None] == _ELEMENTS),
                0.7 * self._owns.sum(axis=0),
                [(len(skeleton.neighbours[atom]), 1.5 * is_amine(skeleton, atom)) for atom in heavy],
            ]
        )

    def describe(self, settled: NDArray[np.float64]) -> Description:
        """The description of frames (F, N, 3) from `forms.settle`."""
        site, n, oxygens = self.site, len(self._heavy), list(self.site.oxygens)
        made, k = forms(self.skeleton, site, settled), len(oxygens)
        sides = self._acid.values(self.network, made.acid.reshape(-1, *settled.shape[1:]))
        acid = _Values(*(np.einsum("fs,fs...->f...", made.weights, x.reshape(-1, 2, *x.shape[1:])) for x in sides))
        anion = self._anion.values(self.network, made.anion.take(self._kept, axis=1))
        before, after = self._atom_values(acid, slice(-1 - k, -1)), self._atom_values(anion, slice(-k, None))
        proton, hydroxyl, last = own = [-1, -1 - k, -2]
        values = [
            acid.charges[:, own],
            acid.shared[:, own],
            acid.pairs[:, [proton, 0, 0], [hydroxyl, hydroxyl, last]],
            *(table[:, -k:].mean(axis=1) for table in (anion.charges, anion.shared, anion.pairs[:, 0])),
            np.full(len(settled), np.log10(sum(other.kind == site.kind for other in self.skeleton.sites))),
        ]
        distances = np.linalg.norm(made.anion[:, self._heavy, None] - made.anion[:, None, oxygens], axis=3)
        return Description(
            site.kind,
            np.column_stack(values),
            self._types,
            np.concatenate([before, after - before, acid.pairs[:, proton, :n, None]], axis=2),
            self._places,
            (1 / distances).mean(axis=2),
            acid.novel[:, self._near].max(axis=1) > 0.5,
        )

    def _atom_values(self, values: _Values, oxygens: slice) -> NDArray[np.float64]:
        c, n = self._owns.shape
        to_oxygens = values.pairs[:, :c, oxygens].sum(axis=2)
        columns = [
            values.charges[:, :n],
            values.charges[:, :c] @ self._owns,
            values.shared[:, :n],
            values.pairs[:, :n, :c].max(axis=2),
            to_oxygens[:, :n],
            to_oxygens @ self._owns,
        ]
        return np.stack(columns, axis=2)


def reference_charges(skeleton: Skeleton, charge: int | None) -> NDArray[np.float64]:
    """What the network starts from, for a molecule with this total charge, or with that of its valences."""
    if charge == 0:
        return np.zeros(len(skeleton.numbers))
    valences = Valences(skeleton.numbers, skeleton.bonds)
    total = round(valences.formal_charges.sum()) if charge is None else charge
    return valences.reference(np.zeros(len(skeleton.numbers), int), np.array([total]))[0]
