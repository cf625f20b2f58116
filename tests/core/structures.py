"""Small structures for the engine's tests."""

from functools import cache
from pathlib import Path

import numpy as np
from rdkit import Chem
from rdkit.Chem import AllChem
from scipy.spatial.transform import Rotation

from aimtraj.labels import read_labels

WATER = np.array([[0, 0, 0], [0.957, 0, 0], [-0.24, 0.927, 0]])


@cache
def starter():
    return read_labels(Path(__file__).parents[2] / "recipes" / "labels" / "starter.npz")


def from_smiles(smiles):
    """Atomic numbers and positions, with separate molecules 15 Å apart."""
    numbers, positions = [], []
    for k, part in enumerate(smiles.split(".")):
        molecule = Chem.AddHs(Chem.MolFromSmiles(part))
        AllChem.EmbedMolecule(molecule, randomSeed=1)
        numbers += [atom.GetAtomicNum() for atom in molecule.GetAtoms()]
        positions.append(molecule.GetConformer().GetPositions() + np.array([15.0 * k, 0, 0]))
    return np.array(numbers, np.int32), np.vstack(positions)


def water_box(shape, seed=0, shear=0.0):
    """Waters turned at random on a lattice: numbers, positions and the box."""
    rng = np.random.default_rng(seed)
    cell = 3.6 * (np.eye(3) + shear * np.array([[0, 0, 0], [1, 0, 0], [-1, 1, 0]]))
    sites = np.indices(shape).reshape(3, -1).T @ cell
    turned = WATER @ Rotation.random(len(sites), rng=rng).as_matrix()
    numbers = np.tile(np.array([8, 1, 1], np.int32), len(sites))
    return numbers, (sites[:, None] + turned).reshape(-1, 3), cell * np.array(shape)[:, None]
