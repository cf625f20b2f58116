"""Molecules per CPU second for pKa, on one thread: phenols and carboxylic acids from RDKit's NCI sample."""

import tempfile
import time
from pathlib import Path
from typing import Any

import typer
from rdkit import Chem, RDConfig, rdBase
from rdkit.Chem import rdDistGeom

import aimtraj

SITE = Chem.MolFromSmarts("[OH][$(c1ccccc1),$([CX3]=O)]")
ELEMENTS = {"C", "N", "O", "F", "P", "S", "Cl", "Br"}


def acids(count: int) -> list[Chem.Mol]:
    """With hydrogens and a conformer."""
    found = []
    with rdBase.BlockLogs():
        for mol in Chem.SmilesMolSupplier(str(Path(RDConfig.RDDataDir, "NCI", "first_5K.smi")), "\t", titleLine=False):
            if mol and mol.HasSubstructMatch(SITE) and {atom.GetSymbol() for atom in mol.GetAtoms()} <= ELEMENTS:
                mol = Chem.AddHs(mol)
                if mol.GetNumAtoms() <= 60 and rdDistGeom.EmbedMolecule(mol, 5, randomSeed=1) == 0:
                    found.append(mol)
            if len(found) == count:
                break
    return found


def measure(name: str, source: Any) -> None:
    began = time.process_time()
    table = aimtraj.pka_sites(source, threads=1)
    seconds, count = time.process_time() - began, table.molecule.nunique()
    print(f"| {name} | {count} | {table.pka.notna().sum()} | {count / seconds:.0f} |")


def main(count: int = 300) -> None:
    """Print a table."""
    molecules = acids(count)
    aimtraj.pka_sites(molecules[:2])  # loads the models and kernels
    print(f"{sum(mol.GetNumAtoms() for mol in molecules) / len(molecules):.0f} atoms on average\n")
    print("| Input | Molecules | Sites | Molecules per second |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "acids.sdf")).write_text("".join(f"{Chem.MolToMolBlock(m)}$$$$\n" for m in molecules))
        measure("3D SDF", path)
    measure("SMILES", [Chem.MolToSmiles(Chem.RemoveHs(mol)) for mol in molecules[::5]])


if __name__ == "__main__":
    typer.run(main)
