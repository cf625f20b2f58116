"""Which residues of a protein hold a ligand, from an XTC trajectory.

    python examples/protein_ligand.py [PICOSECONDS]

It first makes its own input, a short run in vacuum of N-methylacetamide on the villin headpiece that ships with OpenMM.
For your own system, start from `universe`. Writes villin_nma.* to the working folder.
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import MDAnalysis as mda
import numpy as np
import openmm
from openmm import app, unit

import aimtraj

LIGAND = {  # two caps joined, which Amber's force field knows; in Å
    "ACE": {"CH3": (0, 0, 0), "H1": (-0.4, 1, 0), "H2": (-0.4, -0.5, 0.9), "H3": (-0.4, -0.5, -0.9)}
    | {"C": (1.5, 0, 0), "O": (2.15, -1.05, 0)},
    "NME": {"N": (2.1, 1.2, 0), "H": (1.55, 2.05, 0), "C": (3.55, 1.35, 0)}
    | {"H1": (3.8, 2.4, 0), "H2": (4, 0.9, 0.9), "H3": (4, 0.9, -0.9)},
}


def simulate(picoseconds):
    pdb = app.PDBFile(str(Path(app.__file__).parent / "data" / "test.pdb"))
    model = app.Modeller(pdb.topology, pdb.positions)
    model.delete([residue for residue in model.topology.residues() if residue.name in ("HOH", "Cl")])
    model.topology.setPeriodicBoxVectors(None)
    ligand = app.Topology()
    chain = ligand.addChain()
    for resname, atoms in LIGAND.items():
        residue = ligand.addResidue(resname, chain)
        for name in atoms:
            ligand.addAtom(name, app.Element.getBySymbol(name[0]), residue)
    ligand.createStandardBonds()
    # Bring the ligand in toward the tryptophan, until it touches the protein.
    protein = np.array(model.positions.value_in_unit(unit.angstrom))
    ring = protein[[atom.index for atom in model.topology.atoms() if atom.residue.name == "TRP"]].mean(axis=0)
    outward = (ring - protein.mean(axis=0)) / np.linalg.norm(ring - protein.mean(axis=0))
    xyz = np.array([place for atoms in LIGAND.values() for place in atoms.values()]) + ring + 20 * outward
    while np.linalg.norm(xyz[:, None] - protein, axis=2).min() > 2.2:
        xyz -= 0.1 * outward
    model.add(ligand, xyz * unit.angstrom)
    app.PDBFile.writeFile(model.topology, model.positions, "villin_nma.pdb")

    system = app.ForceField("amber99sbildn.xml").createSystem(model.topology, constraints=app.HBonds)
    integrator = openmm.LangevinMiddleIntegrator(300, 5, 0.002)
    integrator.setRandomNumberSeed(1)
    simulation = app.Simulation(model.topology, system, integrator)
    simulation.context.setPositions(model.positions)
    simulation.minimizeEnergy(maxIterations=30)
    simulation.reporters.append(app.XTCReporter("villin_nma.xtc", 25))
    simulation.step(round(picoseconds / 0.002))


simulate(float(sys.argv[1]) if len(sys.argv) > 1 else 10)

universe = mda.Universe("villin_nma.pdb", "villin_nma.xtc")
groups = {"ligand": "chainID B", "protein": aimtraj.per_residue("chainID A")}
results = aimtraj.QTAIMAnalysis(universe, groups, [("ligand", "protein")], contacts_only=True).run().results

strongest = aimtraj.contact_map(results).loc["ligand"].nlargest(5)
print(strongest.round(3).to_string())
contact = "ligand", strongest.index[0]
print(aimtraj.explain(results, contact)[["first_atom", "second_atom", "delocalization", "share"]].head(3).round(3))
print(aimtraj.binding_kinetics(results, contact))

figure, (above, below) = plt.subplots(2, figsize=(6.5, 5), layout="constrained")
aimtraj.plot.barcode(results, top=8, ax=above)
aimtraj.plot.contact(results, contact, events=aimtraj.binding_events(results, contact), ax=below)
figure.savefig("villin_nma.png", dpi=110)
aimtraj.export.write(results, "villin_nma_contacts.pdb", property="delocalization", mean=True, overwrite=True)
aimtraj.Report(results, title="N-methylacetamide on villin").save("villin_nma.html", overwrite=True)
