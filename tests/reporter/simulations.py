"""Small OpenMM simulations of water."""

from functools import cache
from itertools import product

import numpy as np
import openmm
from openmm import app, unit

WATER = np.array([[0, 0, 0], [0.957, 0, 0], [-0.24, 0.927, 0]])
DIMER = np.array([[0, 0, 0], [2.9, 0, 0]])
PAIR = {"first": "resid 1", "second": "resid 2"}
OCTAHEDRON = 12.5 * np.array([[1, 0, 0], [1 / 3, 8**0.5 / 3, 0], [-1 / 3, 2**0.5 / 3, 6**0.5 / 3]])

force_field = cache(app.ForceField)


def waters(centres=DIMER, box=None, model="tip3p.xml"):
    """A Topology, a System and positions; lengths are in Å."""
    topology = app.Topology()
    chain = topology.addChain()
    for _ in centres:
        residue = topology.addResidue("HOH", chain)
        oxygen = topology.addAtom("O", app.element.oxygen, residue)
        for name in ("H1", "H2"):
            topology.addBond(oxygen, topology.addAtom(name, app.element.hydrogen, residue))
    if box is not None:
        topology.setPeriodicBoxVectors(box / 10 * unit.nanometer)
    positions = [openmm.Vec3(*point) for point in (np.asarray(centres)[:, None] + WATER).reshape(-1, 3)]
    modeller = app.Modeller(topology, positions * unit.angstrom)
    modeller.addExtraParticles(force_field(model))
    method = app.NoCutoff if box is None else app.CutoffPeriodic
    system = force_field(model).createSystem(modeller.topology, nonbondedMethod=method, nonbondedCutoff=0.45)
    return modeller.topology, system, modeller.positions


def liquid(box, model="tip3p.xml"):
    return waters(np.array(list(product(range(3), repeat=3))) / 3 @ box, box, model)


def simulate(topology, system, positions, *reporters, temperature=200):
    integrator = openmm.LangevinMiddleIntegrator(temperature, 5, 0.001)
    integrator.setRandomNumberSeed(1)
    simulation = app.Simulation(topology, system, integrator, openmm.Platform.getPlatformByName("Reference"))
    simulation.context.setPositions(positions)
    simulation.context.computeVirtualSites()
    simulation.reporters.extend(reporters)
    return simulation


def dimer(*reporters):
    return simulate(*waters(), *reporters)


def positions_of(simulation):
    return simulation.context.getState(positions=True).getPositions(asNumpy=True).value_in_unit(unit.angstrom)


def hold_at(simulation, distance):
    """Put the dimer at rest with its oxygens this far apart."""
    centres = np.array([[0, 0, 0], [distance, 0, 0]])
    simulation.context.setPositions((centres[:, None] + WATER).reshape(-1, 3) / 10)
    simulation.context.setVelocities(np.zeros((6, 3)))
