"""Molecules, and EEM written plainly."""

from functools import cache

import numpy as np
from rdkit import Chem
from rdkit.Chem import rdDistGeom


@cache
def built(smiles):
    """ETKDG makes each double bond the shorter, so the geometry agrees with the drawing."""
    mol = Chem.AddHs(Chem.MolFromSmiles(smiles))
    assert rdDistGeom.EmbedMolecule(mol, randomSeed=7) == 0
    Chem.Kekulize(mol, clearAromaticFlags=True)
    return mol


def arrays(smiles):
    mol = built(smiles)
    return np.array([atom.GetAtomicNum() for atom in mol.GetAtoms()]), mol.GetConformer().GetPositions()


def plain_eem(a, b, kappa, positions, charge):
    n = len(a)
    matrix = np.zeros((n + 1, n + 1))
    matrix[:n, :n] = kappa / (np.linalg.norm(positions[:, None] - positions, axis=2) + np.eye(n))
    matrix[range(n), range(n)], matrix[:n, n], matrix[n, :n] = b, -1, 1
    return np.linalg.solve(matrix, np.append(-np.asarray(a), charge))[:n]
