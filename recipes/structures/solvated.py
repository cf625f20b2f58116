"""Clusters cut from Amber runs of the villin headpiece in salt water. Run this module to make the runs."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from numpy.random import Generator
from rdkit import Chem
from rdkit.Chem import rdDetermineBonds

from aimtraj.labelling.clusters import cut_cluster
from aimtraj.labelling.structure import Structure
from aimtraj.system.chemistry import Chemistry
from aimtraj.system.elements import SYMBOLS
from aimtraj.system.records import Atoms, System
from recipes.structures.cluster import Unusable
from recipes.structures.fragments import pick

RUNS = Path(__file__).parent.parent / "work" / "solvated.npz"
# Amber's residue names, and how many waters each replaces. The charges cancel.
_SALTS = {"Na": ("NA", 14), "K": ("K", 14), "Mg": ("MG", 8), "Ca": ("CA", 8), "Zn": ("ZN", 8)}
_SALTS |= {"Cl": ("CL", 36), "I": ("IOD", 20), "Br": ("BR", 12), "F": ("F", 8)}
_RUN_COUNT, _FRAMES, _STEPS = 4, 6, 150


def cut(rng: Generator, least: int, most: int, element: int = 0) -> Structure:
    """A cluster of `least` to `most` atoms about an ion of an element, or about any ion or atom of the protein."""
    numbers, positions, box, state = _frame(int(rng.integers(_RUN_COUNT)), int(rng.integers(_FRAMES)))
    sizes = np.bincount(state.molecules)[state.molecules]
    draw = rng.random()
    wanted = numbers == element if element else sizes == 1 if draw < 0.15 else sizes == 3 if draw < 0.25 else sizes > 3
    centre = pick(rng, np.flatnonzero(wanted & (numbers > 1) & ((numbers != 6) | (rng.random() < 0.5))))
    found = cut_cluster(numbers, positions, box, state, centre, int(rng.integers(least + 1, most + 1)))
    if found is None or len(found.structure.numbers) < least:
        raise Unusable("too few atoms fit")
    if (sizes[found.atoms] == 1).sum() > 2:
        raise Unusable("saltier than anything that is simulated")
    structure = found.structure
    charges = np.bincount(structure.molecule[: len(found.atoms)], state.reference[found.atoms]).round().astype(int)
    smiles = ".".join(_smiles(structure, structure.molecule == k, int(charge)) for k, charge in enumerate(charges))
    return replace(structure, positions=structure.positions.astype(np.float32), smiles=Chem.CanonSmiles(smiles))


def _smiles(structure: Structure, own: np.ndarray, charge: int) -> str:
    """One molecule's name, so that the splits know it for one that was generated in another way."""
    symbols = [SYMBOLS[z] for z in structure.numbers[own]]
    if len(symbols) == 1:
        return f"[{symbols[0]}{charge:+}]"
    rows = (
        f"{symbol} {x:.3f} {y:.3f} {z:.3f}" for symbol, (x, y, z) in zip(symbols, structure.positions[own], strict=True)
    )
    mol = Chem.MolFromXYZBlock("\n".join([str(len(symbols)), "", *rows]))
    try:
        rdDetermineBonds.DetermineBonds(mol, charge=charge)
    except ValueError as error:
        raise Unusable(str(error)) from error
    return Chem.MolToSmiles(Chem.RemoveHs(mol), isomericSmiles=False)


@cache
def _frame(run: int, frame: int) -> tuple:
    with np.load(RUNS) as file:
        numbers, positions, box = file["numbers"][run], file["positions"][run, frame].astype(float), file["box"]
    return numbers, positions, box, Chemistry(System(Atoms.from_numbers(numbers)), positions, box).first


def _run(seed: int) -> tuple:
    import openmm
    from openmm import app, unit
    from scipy.spatial import cKDTree

    rng, pdb = np.random.default_rng(seed), app.PDBFile(str(Path(app.__file__).parent / "data" / "test.pdb"))
    xyz, modeller = pdb.getPositions(True).value_in_unit(unit.nanometer), app.Modeller(pdb.topology, pdb.positions)
    waters = [residue for residue in modeller.topology.residues() if residue.name == "HOH"]
    oxygens = xyz[[next(water.atoms()).index for water in waters]]
    polar = [a.index for a in pdb.topology.atoms() if a.residue.name != "HOH" and a.element.symbol in "ONS"]
    # Half of the ions start on the protein, since so short a run would not take them there.
    close = cKDTree(xyz[polar]).query(oxygens)[0] < 0.33
    weights = np.where(close, 1 / close.sum(), 1 / len(close)) / (2 - close.mean())
    ions = [(symbol, name) for symbol, (name, count) in _SALTS.items() for _ in range(count)]
    chosen = rng.permutation(rng.choice(len(waters), len(ions), replace=False, p=weights))
    salt = app.Topology()
    chain = salt.addChain()
    for symbol, name in ions:
        salt.addAtom(name, app.Element.getBySymbol(symbol), salt.addResidue(name, chain))
    modeller.delete([waters[k] for k in chosen])
    modeller.add(salt, [openmm.Vec3(*oxygens[k]) for k in chosen] * unit.nanometer)
    field = app.ForceField("amber14-all.xml", "amber14/tip3p.xml")
    system = field.createSystem(modeller.topology, app.PME, 0.8, app.HBonds, ewaldErrorTolerance=2e-3)
    integrator = openmm.LangevinMiddleIntegrator(330, 10, 0.002)
    integrator.setRandomNumberSeed(seed + 1)
    context = openmm.Context(system, integrator)
    context.setPositions(modeller.positions)
    openmm.LocalEnergyMinimizer.minimize(context, maxIterations=15)
    context.setVelocitiesToTemperature(330, seed + 1)
    integrator.step(2 * _STEPS)
    frames = []
    for _ in range(_FRAMES):
        integrator.step(_STEPS)
        frames.append(context.getState(positions=True).getPositions(True).value_in_unit(unit.angstrom))
    box = pdb.topology.getPeriodicBoxVectors().value_in_unit(unit.angstrom)
    return [atom.element.atomic_number for atom in modeller.topology.atoms()], frames, box


if __name__ == "__main__":
    numbers, positions, boxes = zip(*map(_run, range(_RUN_COUNT)), strict=True)
    np.savez(RUNS, numbers=np.int32(numbers), positions=np.float32(positions), box=np.array(boxes[0]))
