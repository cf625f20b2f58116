"""Structures by category, each decided by its own seed."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from rdkit import Chem
from scipy.spatial.distance import pdist

from aimtraj.labelling.structure import Structure
from aimtraj.system.elements import COVALENT_RADII
from aimtraj.system.molecules import find_molecules
from recipes.structures import compositions, reactions, solvated
from recipes.structures.cluster import Cluster, Unusable, assemble, pull_apart
from recipes.structures.dynamics import Restraint, constrain, gfn2, mmff, relax, restrained, shake
from recipes.structures.fragments import pick

# The formulas of the published reaction paths that models are tested on.
_TEST_REACTIONS = [Counter({6: 5, 1: 7, 7: 1, 8: 2}), Counter({6: 4, 1: 7, 7: 1, 8: 1}), Counter({6: 6, 1: 8})]
_COMPOSITIONS: dict[str, compositions.Composition] = {
    "chon": compositions.chon,
    "dimer": compositions.dimer,
    "hetero": compositions.hetero,
    "ion": compositions.ion,
    "metal": compositions.metal,
    "iodine": compositions.iodine,
    "large": compositions.large,
    "crowded": compositions.crowded,
    "dense": lambda rng: compositions.solvated(rng, 32, 70),
}


_CUTS: dict[str, Callable[[Generator], Structure]] = {
    "shell": lambda rng: solvated.cut(rng, 10, 22, pick(rng, [11, 19, 12, 20, 30, 53, 53, 17, 35, 9])),
    "cut": lambda rng: solvated.cut(rng, 26, 45 if rng.random() < 0.08 else 29),
    "buried": lambda rng: solvated.cut(rng, 32, 80),
}
_STORED_AS = {"dense": "crowded", "cut": "crowded", "buried": "crowded", "shell": "ion", "metal": "ion"}
_STORED_AS |= {"iodine": "hetero"}


def structures(
    rng: Generator, category: str, frames: int = 1, xtb_share: float = 0.5, noise: float = 0.012
) -> list[Structure]:
    """Frames of one random system. `xtb_share` of them end on GFN2-xTB; the others get `noise`, in Å."""
    stored = _STORED_AS.get(category, category)
    while True:
        try:
            if category in _CUTS:
                return [replace(_CUTS[category](rng), category=stored) for _ in range(frames)]
            clusters = (
                _reacting(rng, frames) if category == "reaction" else _thermal(rng, category, frames, xtb_share, noise)
            )
            return [_structure(cluster, stored) for cluster in clusters]
        except Unusable:
            continue


def _thermal(rng: Generator, category: str, frames: int, xtb_share: float, noise: float) -> Iterator[Cluster]:
    packed = category in ("crowded", "dense")
    cluster = assemble(rng, _COMPOSITIONS[category](rng), tries=4 if packed or category == "metal" else 1)
    alone = not cluster.molecule.any()
    surface = mmff(cluster, squeeze=0 if alone else rng.uniform(0.1, 0.5) if packed else rng.uniform(0.05, 0.4))
    if not packed and rng.random() < 0.65:
        surface = restrained(surface, _directed_contact(rng, cluster), stiffness=15)
    # Stopping early leaves contacts that are not the best ones, as a liquid or a host forces on molecules.
    relax(cluster, surface, 60 if packed else pick(rng, [15, 60, 120]))
    for _ in range(frames):
        temperature = pick(rng, [300, 300, 400] if packed else [300, 300, 450, 600, 900])
        shake(rng, cluster, surface, temperature, max(300 // frames, 40))
        frame = Cluster(cluster.mol, cluster.numbers, cluster.molecule, cluster.positions.copy())
        if rng.random() < (xtb_share / 2 if packed else xtb_share):
            shake(rng, frame, gfn2(frame), temperature, 20)
        else:
            frame.positions += rng.normal(0, noise, frame.positions.shape)  # force fields differ in their bond lengths
            if rng.random() < 0.8:
                constrain(rng, frame)
        if not (alone or packed) and rng.random() < 0.22:
            pull_apart(frame, rng.triangular(2.4, 2.4, 6.5))
        yield frame


def _directed_contact(rng: Generator, cluster: Cluster) -> list[Restraint]:
    """One hydrogen bond, halogen bond or contact with CO2's carbon between two molecules, where they can make one."""
    donors = {"[#1][#7,#8,F,Cl,S]": (1.7, 2.2), "[Cl,Br,I][#6,Cl,Br,I]": (2.8, 3.3), "C(=O)=O": (2.7, 3.1)}
    contacts = [
        Restraint(donor[0], acceptor, rng.uniform(*span) + 0.5 * (cluster.numbers[acceptor] > 10))
        for smarts, span in donors.items()
        for donor in cluster.matches(smarts)
        for (acceptor,) in cluster.matches("[$([#8,SX1,Cl-,Br-,F-]),$([#7X1,#7X2;!+]),$([NX3;!$(N*=,:*)])]")
        if cluster.molecule[donor[0]] != cluster.molecule[acceptor]
    ]
    return [pick(rng, contacts)] if contacts else []


def _reacting(rng: Generator, frames: int) -> Iterator[Cluster]:
    kind = pick(rng, reactions.KINDS)
    while True:
        try:
            cluster, restraints = kind(rng)
            if Counter(cluster.numbers.tolist()) not in _TEST_REACTIONS and len(cluster.numbers) <= 19:
                break
        except Unusable:
            continue
    # The force field only brings the partners into line: its bonds stay whole, and its atoms do not overlap.
    approach = [
        restraint._replace(distance=restraint.distance + 0.5)
        for restraint in restraints
        if cluster.molecule[restraint.first] != cluster.molecule[restraint.second]
    ]
    relax(cluster, restrained(mmff(cluster, squeeze=0.05), approach, stiffness=30), 200)
    surface = restrained(gfn2(cluster), restraints)
    relax(cluster, surface, 25)
    for _ in range(frames):
        shake(rng, cluster, surface, pick(rng, [100, 300, 500]), 8)
        yield cluster


def _structure(cluster: Cluster, category: str) -> Structure:
    radii = np.minimum(COVALENT_RADII[cluster.numbers], 1.3)
    first, second = np.triu_indices(len(radii), 1)
    if not (pdist(cluster.positions) > 0.72 * (radii[first] + radii[second])).all():
        raise Unusable("atoms overlap")
    smiles = Chem.MolToSmiles(Chem.RemoveHs(cluster.mol))
    molecule = (
        find_molecules(cluster.numbers, cluster.positions, None).labels if category == "reaction" else cluster.molecule
    )
    return Structure(cluster.numbers, cluster.positions.astype(np.float32), cluster.charge, molecule, smiles, category)
