"""An OpenMM Topology and System as a Universe, in which selections work and the inputs layer finds the atoms.

MDAnalysis's own converter renumbers residues, flips obtuse box angles and gives a vacuum a box, so it is not used.
"""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
import openmm
from MDAnalysis import Universe
from numpy.typing import NDArray
from openmm import app, unit

from aimtraj.errors import AimtrajError
from aimtraj.inputs.identify import Elements
from aimtraj.inputs.names import read_name
from aimtraj.system.elements import MASSES, NUMBERS, SYMBOLS

# Each gives a particle's charge as the first of its parameters.
_CHARGE_READERS = {
    "NonbondedForce": "getParticleParameters",
    "AmoebaMultipoleForce": "getMultipoleParameters",
    "HippoNonbondedForce": "getParticleParameters",
    "ConstantPotentialForce": "getParticleParameters",
}


class Particles:
    """The particles of a simulation's Topology. Any that only its System has are no atoms, and are left out."""

    def __init__(self, topology: app.Topology, system: openmm.System) -> None:
        atoms = sorted(topology.atoms(), key=lambda atom: atom.index)
        if not 0 < len(atoms) <= system.getNumParticles():
            raise AimtrajError(
                f"The simulation's Topology has {len(atoms)} atoms and its System {system.getNumParticles()} "
                "particles. Build the Simulation with the Topology that the System was made from."
            )
        drudes = _drude_parents(system)
        parents = drudes | {
            index: system.getVirtualSite(index).getParticle(0)
            for index in range(system.getNumParticles())
            if system.isVirtualSite(index) and not (index < len(atoms) and _is_virtual_atom(atoms[index]))
        }
        self._sites = tuple(index for index in parents if index < len(atoms))
        masses = [_number(system.getParticleMass(atom.index)) for atom in atoms]
        checked = cache(_checked_element)
        symbols = [checked(atom.element, atom.name, mass) for atom, mass in zip(atoms, masses, strict=True)]
        self.universe = _universe(topology, atoms)
        self.universe.add_TopologyAttr("elements", symbols)
        self.universe.add_TopologyAttr("types", symbols)
        self.universe.add_TopologyAttr("masses", masses)
        if (charges := _partial_charges(system)) is not None:
            for site in parents:
                parent = site
                for _ in parents:  # a site may rest on another
                    if (parent := parents[parent]) not in parents:
                        break
                charges[parent] += charges[site]
                charges[site] = 0
            self.universe.add_TopologyAttr("charges", charges[: len(atoms)])

    def same_atoms(self, other: Particles) -> bool:
        """Whether two simulations have the same elements in the same order."""
        return np.array_equal(self.universe.atoms.elements, other.universe.atoms.elements)

    def elements(self, given: Elements | None) -> Elements | None:
        """The user's elements, after what the System knows to be virtual sites and Drude particles."""
        if self._sites and (given is None or isinstance(given, Mapping)):
            return {self._sites: "X", **(given or {})}
        return given


def _universe(topology: app.Topology, atoms: list[Any]) -> Universe:
    residues, chains = sorted(topology.residues(), key=lambda residue: residue.index), list(topology.chains())
    universe = Universe.empty(
        len(atoms),
        len(residues),
        len(chains),
        atom_resindex=[atom.residue.index for atom in atoms],
        residue_segindex=[residue.chain.index for residue in residues],
        trajectory=True,
    )
    universe.filename = "the simulation"
    resids = [_integer(residue.id, residue.index + 1) for residue in residues]
    columns = {
        "names": [atom.name or "" for atom in atoms],
        "ids": [_integer(atom.id, atom.index + 1) for atom in atoms],
        "chainIDs": [str(atom.residue.chain.id) for atom in atoms],
        "formalcharges": [atom.formalCharge or 0 for atom in atoms],
        "resnames": [residue.name or "UNK" for residue in residues],
        "resids": resids,
        "resnums": resids,
        "icodes": [(residue.insertionCode or "").strip() for residue in residues],
        "segids": [str(chain.id) for chain in chains],
        "bonds": [(bond[0].index, bond[1].index) for bond in topology.bonds()],  # for "same fragment as" and "bonded"
    }
    for name, values in columns.items():
        universe.add_TopologyAttr(name, values)
    return universe


def _integer(text: Any, default: int) -> int:
    return int(text) if str(text).strip().removeprefix("-").isdecimal() else default


def _number(value: Any) -> float:
    """A mass in u or a charge in e. Unit conversion would take seconds in a large system, and OpenMM needs none."""
    return value.value_in_unit(value.unit) if unit.is_quantity(value) else value


def _checked_element(element: app.Element | None, name: str | None, mass: float) -> str:
    """OpenMM guesses from names where a file states no elements, so a calcium ion may arrive as carbon."""
    if element is None or element.atomic_number >= len(SYMBOLS):
        return ""
    if abs(MASSES[element.atomic_number] - mass) > 0.1:
        for symbol in ((name or "")[:2].capitalize(), (name or "")[:1].upper()):
            if symbol in NUMBERS and abs(MASSES[NUMBERS[symbol]] - mass) < 0.1:
                return symbol
    return SYMBOLS[element.atomic_number]


def _is_virtual_atom(atom: Any) -> bool:
    """Whether a virtual site stands for a nucleus, as GROMACS's virtual hydrogens and rigid CO2 do."""
    if atom.element is None:
        return False
    return read_name(atom.name or "", atom.residue.name or "", len(atom.residue)).likely == atom.element.atomic_number


def _drude_parents(system: openmm.System) -> dict[int, int]:
    forces = [force for force in system.getForces() if isinstance(force, openmm.DrudeForce)]
    return dict(force.getParticleParameters(k)[:2] for force in forces for k in range(force.getNumParticles()))


def _partial_charges(system: openmm.System) -> NDArray[np.float64] | None:
    """Each particle's charge, from the first force that has any."""
    particles = range(system.getNumParticles())
    for force in system.getForces():
        if isinstance(force, openmm.NonbondedForce):
            offsets = map(force.getParticleParameterOffset, range(force.getNumParticleParameterOffsets()))
            if any(offset[2] for offset in offsets):
                return None  # alchemically scaled charges do not add up to a molecule's
        if reader := _CHARGE_READERS.get(type(force).__name__):
            charges = np.array([_number(getattr(force, reader)(index)[0]) for index in particles])
            if charges.any():
                return charges
    for force in system.getForces():
        if isinstance(force, openmm.CustomNonbondedForce):
            for k in range(force.getNumPerParticleParameters()):
                if force.getPerParticleParameterName(k).lower() in ("q", "charge"):
                    return np.array([force.getParticleParameters(index)[k] for index in particles])
    return None
