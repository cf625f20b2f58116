"""Molecules cut at random from larger ones and capped with hydrogens."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from numpy.random import Generator, default_rng
from rdkit import Chem, RDConfig, RDLogger
from rdkit.Chem import rdChemReactions

from recipes.structures import library

RDLogger.DisableLog("rdApp.*")  # many draws are invalid, and are simply drawn again

CHON = frozenset({1, 6, 7, 8})
RARE = (9, 15, 16, 17, 35)
_CUTTABLE = "[+0;!$([#15,#16]=O)]-[+0;!$([#15,#16]=O)]"
_ACIDIC = "[$([OH][C,S,P]=O),$([OH]c),$([SH][#6])]"
_BASIC = "[$([NX3;+0;!$(N[!#6]);!$(N*=,:,#*)]),$([nX2]),$([NX2]=CN)]"

# Real compounds hold only a few hundred small fragments, so each is joined by an analogue.
_EDITS = [
    *(f"[#6;!H0;!$(*~[!#6]);!$(C=,#*):1]>>[*:1]{group}" for group in ("O", "N", "C#N", "C=O", "C(=O)O", "C(N)=O")),
    *("[#6,#7;!H0;+0:1]>>[*:1]C", "[cH;!$(c:n):1]>>[nH0:1]", "[CH2;X4;!$(C~[!#6]):1]>>[*:1]=O"),
    *(f"[CX4;H2,H3;!$(C~[!#6]):1]>>[{atom}:1]" for atom in "NO"),
    *("[CX4;!H0:1]-[CX4;!H0:2]>>[*:1]=[*:2]", "[OH;$(O[#6]):1]>>[N:1]", "[NH2;$(N[#6]):1]>>[O:1]"),
]
_RARE_EDITS = [*(f"[#6;!H0:1]>>[*:1]{group}" for group in ("F", "F", "Cl", "Br")), "[OX2;$(O[#6]):1]>>[S:1]"]


def pick[T](rng: Generator, choices: Sequence[T]) -> T:
    """One of the choices."""
    return choices[rng.integers(len(choices))]


@cache
def elements(smiles: str) -> tuple[int, ...]:
    """The atomic number of every atom, hydrogens included."""
    return tuple(atom.GetAtomicNum() for atom in Chem.AddHs(Chem.MolFromSmiles(smiles)).GetAtoms())


@cache
def _parents(source: str, element: int) -> list[Chem.Mol]:
    if element:
        return [mol for mol in _parents(source, 0) if any(atom.GetAtomicNum() == element for atom in mol.GetAtoms())]
    lines = library.PARENTS if source == "library" else Path(RDConfig.RDDataDir, source).read_text().splitlines()
    molecules = (Chem.MolFromSmiles(line.split()[0]) for line in lines)
    return [mol for mol in molecules if mol and all(a.GetAtomicNum() in {*CHON, *RARE} for a in mol.GetAtoms())]


@cache
def _pool(source: str, element: int) -> dict[int, list[str]]:
    """Distinct fragments by their number of atoms. Drawing from these keeps benzene from crowding out the rest."""
    rng, pool = default_rng(element), defaultdict(set)
    for _ in range(1200 if element else 7000):
        size = rng.integers(5, 21) if rng.random() < 0.85 else rng.integers(21, 41)
        smiles = _cut(rng, pick(rng, _parents(source, element)), size, element)
        if smiles and (element or set(elements(smiles)) <= CHON):
            for variant in (smiles, _analogue(rng, smiles, _EDITS + (_RARE_EDITS if element else []))):
                pool[len(elements(variant))].add(variant)
    return {size: sorted(members) for size, members in pool.items()}


def fragment(rng: Generator, least: int, most: int, element: int = 0) -> str:
    """A neutral fragment with between `least` and `most` atoms: of C, H, O and N, or one that holds `element`."""
    while True:
        pool = _pool("library" if rng.random() < (0.25 if element else 0.45) else "NCI/first_5K.smi", element)
        members = pool.get(int(rng.integers(least, most + 1)), [])
        if rng.random() < len(members) / 30:  # a size with few members would repeat them
            return pick(rng, members)


def iodinated(rng: Generator, least: int, most: int) -> str:
    """A fragment with iodine for one of its other halogens."""
    while True:
        smiles = fragment(rng, least, most, pick(rng, [17, 35]))
        if (swapped := re.sub("Cl|Br", "I", smiles, count=1)) != smiles and Chem.MolFromSmiles(swapped):
            return swapped


def ionised(rng: Generator, least: int, most: int) -> str:
    """A fragment that has lost or gained a proton where water would take or give one."""
    change, pattern = pick(rng, [(-1, _ACIDIC), (1, _BASIC)])
    while True:
        mol = Chem.MolFromSmiles(fragment(rng, least, most, pick(rng, [0, 0, 0, 15, 16])))
        if sites := mol.GetSubstructMatches(Chem.MolFromSmarts(pattern)):
            atom = mol.GetAtomWithIdx(pick(rng, sites)[0])
            atom.SetNumExplicitHs(atom.GetTotalNumHs() + change)
            atom.SetNoImplicit(True)
            atom.SetFormalCharge(change)
            if Chem.MolFromSmiles(smiles := Chem.MolToSmiles(mol)):
                return smiles


def _analogue(rng: Generator, smiles: str, edits: list[str]) -> str:
    """The molecule after one of the edits, or unchanged if the edit does not fit it."""
    products = rdChemReactions.ReactionFromSmarts(pick(rng, edits)).RunReactants([Chem.MolFromSmiles(smiles)])
    return (products and _canonical(pick(rng, products)[0])) or smiles


def _canonical(piece: Chem.Mol) -> str | None:
    """The SMILES of a valid neutral closed shell; else None."""
    mol = Chem.MolFromSmiles(Chem.MolToSmiles(piece, isomericSmiles=False))
    closed = mol and not Chem.GetFormalCharge(mol) and not any(a.GetNumRadicalElectrons() for a in mol.GetAtoms())
    return Chem.MolToSmiles(mol) if closed else None


def _cut(rng: Generator, parent: Chem.Mol, size: int, element: int) -> str | None:
    """Grow a piece from one atom to about `size` atoms, cutting only single bonds."""
    cuttable = {frozenset(pair) for pair in parent.GetSubstructMatches(Chem.MolFromSmarts(_CUTTABLE))}
    seeds = [atom.GetIdx() for atom in parent.GetAtoms() if atom.GetAtomicNum() == element or not element]
    kept: set[int] = set()
    needed, optional = [pick(rng, seeds)], []
    while needed:
        kept.add(index := needed.pop())
        for neighbour in parent.GetAtomWithIdx(index).GetNeighbors():
            other = neighbour.GetIdx()
            (optional if frozenset((index, other)) in cuttable else needed).append(other)
        needed, optional = [i for i in needed if i not in kept], [i for i in optional if i not in kept]
        atoms = sum(1 + parent.GetAtomWithIdx(i).GetTotalNumHs() for i in kept) + len(optional)
        if not needed and optional and atoms < size - 1:
            needed = [pick(rng, optional)]
    piece = Chem.RWMol(parent)
    for index in optional:
        for neighbour in parent.GetAtomWithIdx(index).GetNeighbors():
            atom = piece.GetAtomWithIdx(neighbour.GetIdx())
            hydrogens = sum(other.GetIdx() not in kept for other in neighbour.GetNeighbors())
            atom.SetNumExplicitHs(neighbour.GetTotalNumHs() + hydrogens)
            atom.SetNoImplicit(True)
    for index in sorted(set(range(parent.GetNumAtoms())) - kept, reverse=True):
        piece.RemoveAtom(index)
    return _canonical(piece)
