"""A water molecule and an 18-crown-6 ring in a vacuum, hot enough to bind and part within tens of picoseconds."""

from importlib.resources import files

import numpy as np
import openmm
from numpy.typing import NDArray
from openmm import app, unit

GROUPS = {"host": "resname CRW", "guest": "resname HOH"}
TEMPERATURE = 500  # K

_UNIT = ("O", "C1", "H11", "H12", "C2", "H21", "H22")
_UNIT_BONDS = ((0, 1), (1, 2), (1, 3), (1, 4), (4, 5), (4, 6), (4, 7))  # 7 is the next unit's oxygen
# One OCH2CH2 in cylindrical coordinates: Å from the axis, degrees, Å above the plane. The next is its mirror image.
_UNIT_SHAPE = (
    (2.8, 0, 0.25),
    (3.6, 19, -0.3),
    (4.7, 15, 0),
    (3.6, 19, -1.4),
    (3.6, 41, 0.3),
    (4.7, 45, 0),
    (3.6, 41, 1.4),
)
_WATER = ((0, 0, 8.0), (0.76, 0, 8.6), (-0.76, 0, 8.6))


def crown_and_water(seed: int = 1) -> app.Simulation:
    """A simulation that is ready to step, with the water unbound. A soft wall keeps it within 10 Å of the ring."""
    topology = _topology()
    with files("aimtraj.demo").joinpath("crown.xml").open() as xml:
        system = app.ForceField(xml).createSystem(topology, constraints=app.HBonds)
    wall = openmm.CustomCentroidBondForce(2, "2000 * max(0, distance(g1, g2) - 1.0)^2")
    wall.addBond([wall.addGroup([atom.index for atom in chain.atoms()]) for chain in topology.chains()])
    system.addForce(wall)
    integrator = openmm.LangevinMiddleIntegrator(TEMPERATURE, 2 / unit.picosecond, 2 * unit.femtosecond)
    integrator.setRandomNumberSeed(seed)
    # For 45 atoms the reference platform is the fastest, and it repeats a run exactly.
    simulation = app.Simulation(topology, system, integrator, openmm.Platform.getPlatformByName("Reference"))
    simulation.context.setPositions(_positions() * unit.angstrom)
    simulation.minimizeEnergy(tolerance=100)
    simulation.context.setVelocitiesToTemperature(TEMPERATURE, seed)
    return simulation


def _topology() -> app.Topology:
    topology = app.Topology()

    def add_residue(name: str, atom_names: tuple[str, ...], chain: app.topology.Chain) -> list[app.topology.Atom]:
        residue = topology.addResidue(name, chain)
        return [topology.addAtom(atom, app.Element.getBySymbol(atom[0]), residue) for atom in atom_names]

    chain = topology.addChain("A")
    ring = [atom for _ in range(6) for atom in add_residue("CRW", _UNIT, chain)]
    for start in range(0, len(ring), len(_UNIT)):
        for first, second in _UNIT_BONDS:
            topology.addBond(ring[start + first], ring[(start + second) % len(ring)])
    oxygen, *hydrogens = add_residue("HOH", ("O", "H1", "H2"), topology.addChain("B"))
    for hydrogen in hydrogens:
        topology.addBond(oxygen, hydrogen)
    return topology


def _positions() -> NDArray[np.float64]:
    radius, degrees, height = np.transpose(_UNIT_SHAPE)
    angles = np.radians(degrees + 60 * np.arange(6)[:, None])
    ring = np.stack([radius * np.cos(angles), radius * np.sin(angles), height * (-1) ** np.arange(6)[:, None]], axis=-1)
    return np.concatenate([ring.reshape(-1, 3), _WATER])
