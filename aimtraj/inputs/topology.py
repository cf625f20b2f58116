"""From a Universe's topology to the engine's `System`."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from MDAnalysis import Universe
from numpy.typing import NDArray

from aimtraj.errors import AimtrajError, AimtrajWarning
from aimtraj.inputs.identify import Elements, identify, stated
from aimtraj.inputs.limits import check_atom_count
from aimtraj.inputs.names import SITE
from aimtraj.inputs.selection import Selection, select, select_rows, source_name
from aimtraj.system.box import as_box
from aimtraj.system.checks import whole_charge
from aimtraj.system.elements import SYMBOLS
from aimtraj.system.records import Atoms, Frames, System

type Charge = int | Mapping[Any, int]


def build_system(
    universe: Universe,
    *,
    elements: Elements | None = None,
    exclude: Selection | None = None,
    charge: Charge | None = None,
    first: Frames | None = None,
) -> System:
    """The real atoms of a Universe, and what is known of their charge. It needs no trajectory.

    Parameters
    ----------
    universe
        Its virtual sites, Drude particles and second alternate locations are dropped.
    elements
        A mapping from atom name, type, index or selection to element, or one element for each atom. "X" or None marks a
        site, and "" leaves an atom to the topology.
    exclude
        Atoms to take out of the system.
    charge
        The total charge, or a mapping from selection to the charge of each molecule in it.
    first
        One frame of all the Universe's particles, which settles names such as CL. Default: its present frame, if any.
    """
    source = source_name(universe)
    check_atom_count(len(universe.atoms), source)
    wanted = np.ones(len(universe.atoms), bool)
    if exclude is not None:
        if not len(excluded := select(universe, exclude, "exclude")) and isinstance(exclude, str):
            raise AimtrajError(f"{source}: exclude ({exclude!r}) matches no atoms. Correct it or leave it out.")
        wanted[excluded] = False
    wanted &= ~_other_locations(universe, wanted)
    particles = identify(universe, elements, wanted, first or present_frame(universe))
    real = wanted & (particles.numbers > 0)
    if not real.any():
        raise AimtrajError(
            f"{source}: every particle is excluded, or is a virtual site by its name or mass. Exclude fewer, or give "
            "their elements (elements=, --element). A coarse-grained model cannot be used."
        )
    atoms = particles.take(np.flatnonzero(real))
    if not all(atoms.names):
        atoms = replace(atoms, names=np.where(atoms.names == "", np.array(SYMBOLS)[atoms.numbers], atoms.names))
    charges = _topology_charges(universe, particles, wanted)
    system = System(atoms, None if charges is None else charges[real], source=source)
    if not isinstance(charge, Mapping):
        return system if charge is None else replace(system, total_charge=whole_charge(charge))
    given = [(select_rows(universe, atoms, key, "a charge's selection"), whole_charge(q)) for key, q in charge.items()]
    return replace(system, molecule_charges=given)


def present_frame(universe: Universe) -> Frames | None:
    """The frame that a Universe is at, or None if it has no usable coordinates."""
    if not hasattr(universe, "trajectory") or not (step := universe.trajectory.ts).has_positions:
        return None
    if not (np.isfinite(step.positions).all() and step.positions.any()):
        return None
    return Frames.single(step.positions.copy(), as_box(step.dimensions))


def _other_locations(universe: Universe, wanted: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The atoms of every alternate location but the first."""
    labels = stated(universe, "altLocs")
    dropped = np.zeros(len(wanted), bool)
    if labels is None or not len(labelled := np.flatnonzero(wanted & (labels != "") & (labels != " "))):
        return dropped
    known, rank = np.unique(labels[labelled].astype(str), return_inverse=True)
    residues = universe.atoms.resindices[labelled]
    lowest, highest = np.full(residues.max() + 1, len(known)), np.zeros(residues.max() + 1, int)
    np.minimum.at(lowest, residues, rank)
    np.maximum.at(highest, residues, rank)
    # A residue that exists only in a later location, as a water or a variant does, goes with that location.
    only_later = (lowest == highest) & (lowest > 0)
    only_later &= np.bincount(residues) == np.bincount(universe.atoms.resindices)[: len(lowest)]
    dropped[labelled] = (rank > lowest[residues]) | only_later[residues]
    if dropped.any():
        warnings.warn(
            f"{source_name(universe)} has alternate locations (altloc). Keeping {known[0]} and dropping "
            f"{dropped.sum()} atoms; to keep the next one, exclude 'altloc {known[0]}'.",
            AimtrajWarning,
            stacklevel=4,
        )
    return dropped


def _topology_charges(universe: Universe, particles: Atoms, wanted: NDArray[np.bool_]) -> NDArray[np.float64] | None:
    """Each particle's partial or formal charge, with every site's added to the heavy atom that it follows."""
    for attribute in ("charges", "formalcharges"):
        found = stated(universe, attribute)
        if found is not None and np.any(found) and np.isfinite(found).all():
            break
    else:
        return None
    charges = np.array(found, np.float64)
    sites = np.flatnonzero(wanted & (particles.numbers == SITE))
    heavy = np.flatnonzero((particles.numbers > 1) | ~wanted)
    if len(sites) and len(heavy):
        after = np.minimum(np.searchsorted(heavy, sites), len(heavy) - 1)
        before = heavy[np.maximum(np.searchsorted(heavy, sites) - 1, 0)]
        parents = np.where(particles.residues[before] == particles.residues[sites], before, heavy[after])
        parent_of = np.full(len(particles), -1)
        parent_of[sites] = parents
        for site, atom in (bonds := topology_bonds(universe)).T, bonds.T[::-1]:
            bonded = (parent_of[site] >= 0) & (particles.numbers[atom] > 1)
            parent_of[site[bonded]] = atom[bonded]
        np.add.at(charges, parent_of[sites], charges[sites])
    return charges


def topology_bonds(universe: Universe, most: int | None = None) -> NDArray[np.int64]:
    """(B, 2) the bonds that a topology lists, which need not be chemical ones; or an even sample of about `most`."""
    listed = getattr(getattr(universe._topology, "bonds", None), "values", [])
    return np.array(listed[:: 1 + len(listed) // most if most else 1], np.int64).reshape(-1, 2)
