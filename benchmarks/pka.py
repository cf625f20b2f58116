"""The pKa of phenols and carboxylic acids from RDKit's NCI sample."""

from pathlib import Path
from typing import Any

from rdkit import Chem, RDConfig, rdBase
from rdkit.Chem import rdDistGeom
from timing import best, longer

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


def pka() -> None:
    """The rows of the table."""
    molecules = acids(300)
    smiles = [Chem.MolToSmiles(Chem.RemoveHs(mol)) for mol in molecules[::5]]

    def each(source: list[Any], repeats: int = 1) -> float:
        return best(lambda: aimtraj.pka_sites(source), repeats, False) / len(source)

    each(molecules[:2])  # loads the models and kernels
    longer(f"pKa of {len(molecules)} molecules in 3D, each", each(molecules), "of 5", each(molecules[:5], 3))
    longer(f"pKa of {len(smiles)} SMILES, each", each(smiles), "of 5", each(smiles[:5], 3))
