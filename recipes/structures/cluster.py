"""Molecules put together in space."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from rdkit import Chem
from rdkit.Chem import rdDistGeom
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from aimtraj.system.elements import COVALENT_RADII


class Unusable(Exception):
    """A draw that came to nothing; the generator draws again."""


@dataclass
class Cluster:
    """Molecules with their bonds, and positions in Å. The first molecule is the solute."""

    mol: Chem.Mol
    numbers: NDArray[np.int32]
    molecule: NDArray[np.int32]
    positions: NDArray[np.float64]

    @property
    def charge(self) -> int:
        return Chem.GetFormalCharge(self.mol)

    def matches(self, smarts: str) -> tuple[tuple[int, ...], ...]:
        """The atoms of each match of a pattern."""
        return self.mol.GetSubstructMatches(Chem.MolFromSmarts(smarts), uniquify=False)


@cache
def _conformer(smiles: str, seed: int) -> Chem.Mol:
    mol = Chem.AddHs(Chem.MolFromSmiles(smiles))
    if rdDistGeom.EmbedMolecule(mol, randomSeed=seed, maxAttempts=5) < 0:
        raise Unusable(f"{smiles} has no conformer")
    return mol


def assemble(rng: Generator, smiles: list[str], tries: int = 1) -> Cluster:
    """Dock each molecule on those before it, at the most compact of `tries` random places."""
    parts = [_conformer(text, int(rng.integers(1, 9))) for text in smiles]
    numbers = [np.array([atom.GetAtomicNum() for atom in part.GetAtoms()], np.int32) for part in parts]
    mol, positions = parts[0], parts[0].GetConformer().GetPositions()
    positions -= positions.mean(axis=0)
    for k, part in enumerate(parts[1:], 1):
        contact = _contact_radii(np.concatenate(numbers[:k]))[:, None] + _contact_radii(numbers[k])
        places = [_dock(rng, positions, part.GetConformer().GetPositions(), contact) for _ in range(tries)]
        positions = np.vstack([positions, min(places, key=lambda place: np.square(place).sum())])
        mol = Chem.CombineMols(mol, part)
    mol = Chem.Mol(mol)
    Chem.SanitizeMol(mol)
    molecule = np.repeat(np.arange(len(parts), dtype=np.int32), [len(part) for part in numbers])
    return Cluster(mol, np.concatenate(numbers), molecule, positions)


def _contact_radii(numbers: NDArray[np.int32]) -> NDArray[np.float64]:
    return np.minimum(COVALENT_RADII[numbers] + 0.7, 1.75)


def _dock(
    rng: Generator, fixed: NDArray[np.float64], moving: NDArray[np.float64], contact: NDArray[np.float64]
) -> NDArray[np.float64]:
    """`moving`, turned at random and brought in along a random line until it touches."""
    moving = Rotation.random(rng=rng).apply(moving - moving.mean(axis=0))
    direction = Rotation.random(rng=rng).apply([0, 0, 1])
    along = (fixed @ direction)[:, None] - moving @ direction
    depth = contact**2 - cdist(fixed, moving, "sqeuclidean") + along**2
    return moving + direction * np.max(along + np.sqrt(np.abs(depth)), where=depth > 0, initial=0)


def pull_apart(cluster: Cluster, gap: float) -> None:
    """Move the last molecule straight out until its nearest atom is `gap` Å from the others."""
    last = cluster.molecule == cluster.molecule[-1]
    direction = cluster.positions[last].mean(axis=0) - cluster.positions[~last].mean(axis=0)
    while cdist(cluster.positions[last], cluster.positions[~last]).min() < gap:
        cluster.positions[last] += 0.05 * direction / np.linalg.norm(direction)
