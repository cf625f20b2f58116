"""Molecules in 3D."""

from functools import cache

from rdkit import Chem
from rdkit.Chem import rdDistGeom, rdForceFieldHelpers


@cache
def _solid(smiles):
    mol = Chem.AddHs(Chem.MolFromSmiles(smiles))
    rdDistGeom.EmbedMolecule(mol, randomSeed=11)
    rdForceFieldHelpers.MMFFOptimizeMolecule(mol)
    return mol


def solid(smiles):
    return Chem.Mol(_solid(smiles))


def ionized(mol):
    """The same geometry less the proton of every hydroxyl."""
    mol = Chem.RWMol(mol)
    pairs = mol.GetSubstructMatches(Chem.MolFromSmarts("[#1]O"))
    for proton, oxygen in sorted(pairs, reverse=True):
        mol.GetAtomWithIdx(oxygen).SetFormalCharge(-1)
        mol.RemoveAtom(proton)
    Chem.SanitizeMol(mol)
    return mol.GetMol()
