"""Each particle's element, by order of trust: the user's word, the stated element, the name, the mass."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from MDAnalysis import Universe
from MDAnalysis.lib.distances import capped_distance
from MDAnalysis.lib.mdamath import triclinic_box
from numpy.typing import NDArray

from aimtraj.errors import AimtrajError
from aimtraj.inputs.names import SITE, UNKNOWN, Reading, read_name
from aimtraj.inputs.selection import select, source_name
from aimtraj.system.elements import MASSES, SYMBOLS, atomic_number
from aimtraj.system.records import Atoms, Frames, Indices

type Elements = Mapping[Any, str | int | None] | Iterable[str | int | None]

_BEADS = ("BB", "SC1", "W", "WF", "NC3", "PO4", "GL1", "C1A", "ROH")  # Martini's
_KEYWORDS = ("all", "protein", "nucleic", "water", "backbone")  # selections of one word
_LIGHTEST_ATOM = 0.9  # u; a Drude particle has 0.4
_MOST_ADDED_MASS = 5.1  # u, from isotopes, united atoms or repartitioning
_REMEDY = "with elements={{{0!r}: 'SYMBOL'}} (--element {0}=SYMBOL), where X marks a virtual site"


def stated(universe: Universe, attribute: str) -> NDArray[Any] | None:
    """An attribute's value for each atom, unless it is absent or one of MDAnalysis's guesses."""
    found = getattr(universe._topology, attribute, None)
    return None if found is None or np.any(found.is_guessed) else getattr(universe.atoms, attribute)


@dataclass(frozen=True, eq=False)
class Particles:
    """Everything in a topology, with `atoms.numbers` filled in as the elements become known."""

    universe: Universe
    atoms: Atoms
    masses: NDArray[np.float64] | None

    @classmethod
    def of(cls, universe: Universe) -> Self:
        """The particles of a Universe, all still unknown."""
        count, residues = len(universe.atoms), universe.atoms.resindices

        def text(owner: Any, attribute: str, default: str) -> NDArray[np.str_]:
            return np.asarray(getattr(owner, attribute, np.full(len(owner), default))).astype(str)

        types = stated(universe, "types")
        atoms = Atoms(
            indices=np.arange(count),
            numbers=np.full(count, UNKNOWN, np.int32),
            names=text(universe.atoms, "names" if hasattr(universe.atoms, "names") or types is None else "types", ""),
            resnames=text(universe.residues, "resnames", "UNK")[residues],
            resids=np.asarray(getattr(universe.atoms, "resids", residues + 1), np.int64),
            segids=text(universe.segments, "segids", "")[universe.atoms.segindices],
            residues=residues.astype(np.int64),
        )
        masses = stated(universe, "masses")
        return cls(universe, atoms, masses if masses is not None and np.ptp(masses) + (masses[0] > 1) > 0 else None)

    def refuse(self, index: int, cause: str) -> AimtrajError:
        """An error about one particle."""
        return AimtrajError(f"{source_name(self.universe)}: {self.atoms.describe(index)} {cause}.")


def identify(universe: Universe, elements: Elements | None, wanted: NDArray[np.bool_], first: Frames | None) -> Atoms:
    """Every particle, with its atomic number: 0 for a site, and -1 where unknown and not `wanted`."""
    particles = Particles.of(universe)
    numbers = particles.atoms.numbers
    if elements is not None:
        _from_user(particles, elements)
    overridden = numbers != UNKNOWN
    _from_stated(particles)
    if len(left := np.flatnonzero(wanted & (numbers == UNKNOWN))):
        _from_names(particles, left, first)
        _refuse_beads(particles, left)
        _from_masses(particles, left)
    if len(left := np.flatnonzero(wanted & (numbers == UNKNOWN))):
        name = str(particles.atoms.names[left[0]])
        if name.isdecimal():
            raise particles.refuse(
                left[0],
                f"has the type number {name} in place of an element. Give each type's, as in "
                "elements={'1': 'O', '2': 'H'} (--element 1=O,2=H)",
            )
        if not name:
            raise particles.refuse(left[0], "has no name or element. Give a topology file before the trajectory")
        raise particles.refuse(left[0], "has a name that tells no element. Give it " + _REMEDY.format(name))
    _refuse_united_atoms(particles, wanted & ~overridden)
    return particles.atoms


def _from_user(particles: Particles, elements: Elements) -> None:
    universe, atoms = particles.universe, particles.atoms
    types = stated(universe, "types")
    types = atoms.names if types is None else types.astype(str)
    if not isinstance(elements, Mapping):
        given = elements.replace(",", " ").split() if isinstance(elements, str) else list(elements)
        if len(given) == len(atoms):
            known = {element: _user_number(element) for element in set(given)}
            atoms.numbers[:] = [known[element] for element in given]
            return
        if set(types.tolist()) != {str(kind + 1) for kind in range(len(given))}:
            raise AimtrajError(
                f"{source_name(universe)} has {len(atoms)} atoms, but {len(given)} elements are given. "
                "Give one for each atom, or a mapping from names, types or selections."
            )
        elements = dict(enumerate(given, 1))
    for key, element in elements.items():
        chosen: Any = key
        is_type = isinstance(key, int | np.integer) and (types[0].isdecimal() or atoms.names[0].isdecimal())
        if is_type or (isinstance(key, str) and " " not in key and key not in _KEYWORDS):
            chosen = atoms.names == str(key)
            chosen = chosen if chosen.any() else types == str(key)
        indices = select(universe, chosen, f"the element of {key!r}")
        if not len(indices):
            raise AimtrajError(
                f"{source_name(universe)}: an element is given for {key!r}, which matches no atom. "
                "Use an atom name, a type or a selection such as 'resname CA'."
            )
        atoms.numbers[indices] = _user_number(element)


def _user_number(element: str | int | None) -> int:
    if element is None or element in ("X", "x", 0):
        return SITE
    number = UNKNOWN if element == "" else atomic_number(element)
    if number is None:
        raise AimtrajError(f"{element!r} is no element. Give a symbol, an atomic number, or X for a virtual site.")
    return number


def _from_stated(particles: Particles) -> None:
    elements = stated(particles.universe, "elements")
    if elements is None:
        return
    labels, inverse = np.unique(elements.astype(str), return_inverse=True)
    known = {label: atomic_number(label) for label in labels.tolist() if label}
    if are_type_numbers(known):
        return
    if None in known.values():  # atom names in an XYZ file, where CA may be carbon
        known = {label: number for label, number in known.items() if label in SYMBOLS or label.isdecimal()}
    found = np.array([known.get(label) or UNKNOWN for label in labels.tolist()])[inverse]
    np.copyto(particles.atoms.numbers, found, casting="unsafe", where=particles.atoms.numbers == UNKNOWN)


def are_type_numbers(labels: Iterable[str]) -> bool:
    """Whether labels count 1, 2, ... as LAMMPS's types do, and so are not hydrogen and helium."""
    distinct = set(labels)
    return all(map(str.isdecimal, distinct)) and ("2" in distinct or distinct == {"1"})


def _from_names(particles: Particles, left: Indices, first: Frames | None) -> None:
    atoms, masses = particles.atoms, particles.masses
    sizes = np.minimum(np.bincount(atoms.residues), 3)[atoms.residues[left]]
    keys = zip(atoms.names[left].tolist(), atoms.resnames[left].tolist(), sizes.tolist(), strict=True)
    kinds: dict[tuple[str, str, int], int] = {}
    kind = np.array([kinds.setdefault(key, len(kinds)) for key in keys])
    readings: list[Reading] = [read_name(*key) for key in kinds]
    numbers, near, far, reach = (np.array(column)[kind] for column in zip(*readings, strict=True))
    doubtful = np.flatnonzero(reach > 0)
    if masses is not None:
        misfit = [np.abs(masses[left[doubtful]] - MASSES[choice[doubtful]]) for choice in (near, far)]
        numbers[doubtful] = np.where(misfit[0] <= misfit[1], near[doubtful], far[doubtful])
        # GROMACS's virtual hydrogens are massless too, and real.
        numbers[(masses[left] < _LIGHTEST_ATOM) & ((numbers != 1) | (near == SITE))] = SITE
    elif first is not None and len(doubtful):
        bonded = _nearest(first, left[doubtful]) < reach[doubtful]
        numbers[doubtful] = np.where(bonded, near[doubtful], far[doubtful])
    atoms.numbers[left] = numbers


def _nearest(first: Frames, indices: Indices, cutoff: float = 2.2) -> NDArray[np.float64]:
    """The distance from each of these particles to the nearest other, or infinity beyond the cutoff."""
    positions = first.positions[0]
    box = triclinic_box(*first.boxes[0]) if first.boxes[0].any() else None
    pairs, distances = capped_distance(positions[indices], positions, cutoff, box=box, method="pkdtree")
    other = indices[pairs[:, 0]] != pairs[:, 1]
    nearest = np.full(len(indices), np.inf)
    np.minimum.at(nearest, pairs[other, 0], distances[other])
    return nearest


def _from_masses(particles: Particles, left: Indices) -> None:
    """Name the atoms that only have a type number, and hold the names of the others against their masses."""
    atoms, masses = particles.atoms, particles.masses
    if masses is None:
        return
    named = left[atoms.numbers[left] > 0]
    if len(heavy := named[masses[named] > MASSES[atoms.numbers[named]] + _MOST_ADDED_MASS]):
        raise particles.refuse(
            heavy[0],
            f"is named like {SYMBOLS[atoms.numbers[heavy[0]]]} but weighs {masses[heavy[0]]:g} u. A coarse-grained "
            "model cannot be used; if this is an atom, give its element " + _REMEDY.format(str(atoms.names[heavy[0]])),
        )
    unnamed = left[atoms.numbers[left] == UNKNOWN]
    values, inverse = np.unique(masses[unnamed], return_inverse=True)
    closest = np.abs(values[:, None] - MASSES).argmin(axis=1)
    # Tight enough to tell N (14.007) from a united CH2 (14.027).
    fits = np.isclose(values, MASSES[closest], rtol=3e-4, atol=0.005) | (values == MASSES[closest].round(1))
    if fits.all():  # one odd mass means repartitioning or beads, and then none can be trusted
        atoms.numbers[unnamed] = closest[inverse]


def _refuse_beads(particles: Particles, left: Indices) -> None:
    atoms = particles.atoms
    if (atoms.numbers == 1).sum() > 0.05 * len(atoms):
        return
    lone = np.bincount(atoms.residues)[atoms.residues[left]] == 1
    beads = np.isin(atoms.names[left], _BEADS) | (lone & (atoms.names[left] == "CA") & (atoms.numbers[left] == 6))
    if beads.any():
        raise particles.refuse(
            left[beads][0],
            "is a bead of a coarse-grained model, which has no QTAIM atoms. Map the system back to all atoms, "
            "hydrogens included",
        )


def _refuse_united_atoms(particles: Particles, checked: NDArray[np.bool_]) -> None:
    atoms, masses = particles.atoms, particles.masses
    if masses is None or (masses[atoms.numbers == 1] < _LIGHTEST_ATOM).any():  # virtual hydrogens lend their mass
        return
    carbons = np.flatnonzero(checked & (atoms.numbers == 6))
    hydrogens = (masses[carbons] - MASSES[6]) / MASSES[1]
    if (united := (hydrogens > 0.5) & (np.abs(hydrogens - hydrogens.round()) < 0.005)).any():
        index = carbons[united][0]
        raise particles.refuse(
            index,
            f"weighs {masses[index]:g} u, so it is a united atom whose hydrogens are missing. "
            "Add them, or use an all-atom model",
        )
