"""The pKa of sites along a trajectory."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from aimtraj.errors import AimtrajError
from aimtraj.models import ModelLike, load_model
from aimtraj.models.file import fingerprint
from aimtraj.models.protocol import Batch, Card, Model, Output, Reach
from aimtraj.observables.centres import Centres
from aimtraj.pka.descriptors import Probe, reference_charges
from aimtraj.pka.forms import neutral, settle
from aimtraj.pka.model import default_model
from aimtraj.pka.sites import Skeleton
from aimtraj.system.chemistry import State
from aimtraj.system.records import Indices, System

MOST_SITES = 500
_SUFFIXES = "", "_uncertainty", "_outside_domain"


def with_pka(atoms: Any = None, model: ModelLike = None) -> Model:
    """A model that also follows the pKa of phenols and carboxylic acids, protonated or not. Give it as `model=`.

    A site whose oxygen has the topology index I gets the series `pka_I`, `pka_I_uncertainty` and
    `pka_I_outside_domain`. The value is that of its molecule alone in water, in the frame's conformation.

    Parameters
    ----------
    atoms : an AtomGroup or topology indices, with the carbon or an oxygen of each site wanted. By default, every site.
    model : what gives the charges and indices; the pKa is always the default model's
    """
    indices = None if atoms is None else np.unique(getattr(atoms, "indices", atoms))
    if indices is not None and indices.size and indices.dtype.kind not in "iu":
        raise AimtrajError("with_pka takes an AtomGroup or atom indices, such as u.select_atoms('resname MOL').")
    return _WithPka(load_model(model), indices)


class _Molecule:
    """A molecule's wanted sites, while its bonds last."""

    def __init__(self, system: System, state: State, label: int, columns: dict[int, int]) -> None:
        """`columns` gives each site's place among the series, by its carbon."""
        numbers, members = system.atoms.numbers, np.flatnonzero(state.molecules == label)
        self._whole = Centres(numbers, state, [], np.zeros((0, 2), np.int64), members).whole
        self._skeleton, self._sources = neutral(Skeleton(numbers, state.bonds, state.reference).take(members))
        charge = round(state.reference[members].sum()) + len(self._sources) - len(members)
        reference, network = reference_charges(self._skeleton, charge), default_model().network
        try:
            self._probes = {
                columns[carbon]: Probe(network, self._skeleton, site, reference)
                for site in self._skeleton.sites
                if (carbon := int(members[self._sources[site.carbon]])) in columns
            }
        except AimtrajError as error:
            raise AimtrajError(f"There is no pKa near {system.atoms.describe(members[0])}. {error}") from error

    def fill(self, batch: Batch, frames: list[int], values: NDArray[np.float64]) -> None:
        graph = batch.graph
        whole = np.array([self._whole(batch.positions[k], graph.boxes[k], graph.inverses[k]) for k in frames], float)
        positions = settle(self._skeleton, whole[:, self._sources])
        for column, probe in self._probes.items():
            pka, uncertainty, unlike = default_model().estimate(probe.describe(positions))
            values[column][:, frames] = pka, uncertainty, unlike | bool(probe.caveats)


class _Run:
    """The sites of a run, which its first frame names."""

    def __init__(self, system: System, first: State, wanted: Indices | None) -> None:
        atoms = system.atoms
        chosen = np.ones(len(atoms), bool) if wanted is None else np.isin(atoms.indices, wanted)
        organic = np.intersect1d(first.molecules[chosen], first.molecules[atoms.numbers == 6])
        members = np.flatnonzero(np.isin(first.molecules, organic))
        sites = Skeleton(atoms.numbers, first.bonds, first.reference).take(members).sites
        sites = [site for site in sites if chosen[members[[site.carbon, *site.oxygens]]].any()]
        if not 0 < len(sites) <= MOST_SITES:
            raise AimtrajError(
                f"The atoms whose pKa is wanted have {len(sites):,} phenols and carboxylic acids. "
                f"Choose atoms with 1 to {MOST_SITES}."
            )
        self.names = [f"pka_{atoms.indices[members[site.oxygens[0]]]}" for site in sites]
        self._columns = {int(members[site.carbon]): k for k, site in enumerate(sites)}
        self.unchanged = self.molecules(system, first)

    def molecules(self, system: System, state: State) -> list[_Molecule]:
        labels = np.unique(state.molecules[list(self._columns)])
        return [_Molecule(system, state, label, self._columns) for label in labels]


@dataclass(eq=False)
class _WithPka:
    inner: Model
    wanted: Indices | None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.inner, self.wanted)

    @cached_property
    def _runs(self) -> WeakKeyDictionary[State, _Run]:
        return WeakKeyDictionary()

    @cached_property
    def card(self) -> Card:
        own, wanted = self.inner.card, None if self.wanted is None else self.wanted.tolist()
        digest = fingerprint({"inner": own.fingerprint, "pka": default_model().card.fingerprint, "atoms": wanted}, {})
        return replace(own, name=f"{own.name} with pKa", fingerprint=digest)

    def reach(self, raw: bool) -> Reach:
        return self.inner.reach(raw)

    def evaluate(self, batch: Batch) -> Output:
        if (run := self._runs.get(batch.first)) is None:
            run = self._runs[batch.first] = _Run(batch.system, batch.first, self.wanted)
        values = np.full((len(run.names), len(_SUFFIXES), len(batch.states)), np.nan)  # stays so if a site reacts away
        frames_of: dict[bytes, list[int]] = {}
        for frame, state in enumerate(batch.states):
            frames_of.setdefault(np.sort(state.bonds @ [1 << 32, 1]).tobytes() if state.changed else b"", []).append(
                frame
            )
        for bonds, frames in frames_of.items():
            for molecule in run.molecules(batch.system, batch.states[frames[0]]) if bonds else run.unchanged:
                molecule.fill(batch, frames, values)
        names = [name + suffix for name in run.names for suffix in _SUFFIXES]
        output = self.inner.evaluate(batch)
        return replace(
            output, series={**output.series, **dict(zip(names, values.reshape(len(names), -1), strict=True))}
        )
