"""Molecules as people give them, made into neutral parents with coordinates. This is where RDKit is used."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import pdist

from aimtraj.errors import AimtrajError
from aimtraj.pka.sites import Skeleton
from aimtraj.system.elements import COVALENT_RADII, NUMBERS, VALENCES
from aimtraj.system.records import Indices

try:
    from rdkit import Chem, rdBase
    from rdkit.Chem import rdDistGeom, rdForceFieldHelpers
except ImportError:
    raise AimtrajError("Reading SMILES and SDF needs RDKit: pip install 'aimtraj[chem]'.") from None

CONFORMERS = 3
MOST_ATOMS = 2000  # in a molecule with coordinates
MOST_BUILT = 250  # in one whose conformers must be built, which takes cubic time
_SEED = 2013
_STRETCH = -0.42, 0.25  # Å: how far a bond may be from the sum of its covalent radii
_CLOSEST = 0.7  # Å between any two atoms
_SALT_METALS = {NUMBERS[symbol] for symbol in ["Li", "Na", "K", "Rb", "Cs", "Mg", "Ca", "Sr", "Ba", "Al", "Zn", "Ag"]}
_ORIGIN = "aimtraj_origin"

quiet = rdBase.BlockLogs


@dataclass(frozen=True, eq=False)
class Parent:
    """One neutral molecule with every hydrogen."""

    mol: Any
    skeleton: Skeleton
    origins: Indices  # (N,) each atom's index in the input; -1 for an added hydrogen
    smiles: str  # canonical
    given: NDArray[np.float64] | None  # (1, N, 3) the input's coordinates, if they are usable

    @property
    def charge(self) -> int:
        """What no proton could remove."""
        return Chem.GetFormalCharge(self.mol)

    @cached_property
    def spelling(self) -> str:
        """A SMILES that, without coordinates, the mirror image shares."""
        return Chem.MolToSmiles(self.mol)

    @cached_property
    def ranks(self) -> list[int]:
        """Numbers that equivalent atoms share."""
        return list(Chem.CanonicalRankAtoms(self.mol, breakTies=False))


def parse(molecule: Any) -> Any:
    """A sanitized copy of an RDKit molecule, or the molecule that a SMILES spells."""
    if isinstance(molecule, AimtrajError):
        raise molecule
    if isinstance(molecule, str):
        text = molecule.strip()
        if not text:
            raise AimtrajError("The SMILES is empty.")
        if len(text) > 10 * MOST_ATOMS:
            raise AimtrajError(f"The SMILES has {len(text):,} characters, and the limit is {10 * MOST_ATOMS:,}.")
        # RDKit stops without a word at the first character that is not ASCII.
        mol = Chem.MolFromSmiles(text, sanitize=False) if text.split()[0].isascii() else None
        if mol is None:
            raise AimtrajError("This is not valid SMILES. Check its brackets, ring numbers and element symbols.")
    elif isinstance(molecule, Chem.Mol):
        mol = Chem.Mol(molecule)
    else:
        raise AimtrajError("There is no molecule here. Give a SMILES or an RDKit molecule.")
    if not 0 < mol.GetNumAtoms() <= MOST_ATOMS:
        raise AimtrajError(f"The molecule has {mol.GetNumAtoms():,} atoms. Give 1 to {MOST_ATOMS:,}.")
    try:
        Chem.SanitizeMol(mol)
    except Chem.MolSanitizeException as error:
        raise AimtrajError(f"The structure is impossible ({str(error).strip()}). Correct it.") from None
    Chem.AssignStereochemistry(mol, cleanIt=True)
    return mol


def parents(mol: Any) -> list[Parent]:
    """The distinct molecules with a site in a parsed input, with no counterion, solvent, charge or isotope."""
    found: dict[str, Parent] = {}
    pieces = _neutralise(mol)
    for piece in Chem.GetMolFrags(pieces, asMols=True) if len(Chem.GetMolFrags(pieces)) > 1 else [pieces]:
        parent = _as_given(piece)
        if parent.skeleton.sites:
            if (parent.skeleton.numbers.sum() - parent.charge) % 2 or not parent.skeleton.numbers.all():
                raise AimtrajError("The molecule is a radical or has a wildcard atom. Give a whole, closed-shell one.")
            found.setdefault(parent.smiles, parent if parent.given is not None else _canonical(piece))
    return list(found.values())


def conformers(parent: Parent, count: int = CONFORMERS, seed: int = _SEED) -> NDArray[np.float64]:
    """(F, N, 3) the input's coordinates, or else ETKDG conformers relaxed with MMFF94, the same in every run."""
    if parent.given is not None:
        return parent.given
    mol = embed(parent, count, seed)
    rough = coordinates(mol)
    if rdForceFieldHelpers.MMFFHasAllMoleculeParams(mol):
        rdForceFieldHelpers.MMFFOptimizeMoleculeConfs(mol, maxIters=300)
    else:
        rdForceFieldHelpers.UFFOptimizeMoleculeConfs(mol, maxIters=300)
    relaxed = coordinates(mol)
    return relaxed if _apart(relaxed) else rough  # the force fields collapse groups such as SF5


def embed(parent: Parent, count: int, seed: int) -> Any:
    """A copy of the molecule with unrelaxed conformers."""
    if len(parent.origins) > MOST_BUILT:
        raise AimtrajError(f"Conformers are built for up to {MOST_BUILT} atoms. Give this molecule in 3D, as SDF.")
    mol = Chem.Mol(parent.mol)
    settings: Any = rdDistGeom.ETKDGv3()
    settings.randomSeed, settings.maxIterations = seed, 20
    for settings.useRandomCoords in (False, True):
        if rdDistGeom.EmbedMultipleConfs(mol, count, settings):
            return mol
    raise AimtrajError("No 3D structure can be built. Check the stereochemistry, or give coordinates as SDF.")


def coordinates(mol: Any) -> NDArray[np.float64]:
    """(F, N, 3) of a molecule's conformers."""
    return np.array([conformer.GetPositions() for conformer in mol.GetConformers()])


def _apart(frames: NDArray[np.float64]) -> bool:
    return all((pdist(frame) > _CLOSEST).all() for frame in frames)


def _neutralise(mol: Any) -> Any:
    """Take metals off, and add or remove protons wherever that removes a charge."""
    mol, dropped, changed = Chem.RWMol(mol), [], False
    for pair in mol.GetSubstructMatches(Chem.MolFromSmarts("[S,P;+,+2]-[OX1-]")):  # one spelling of S=O and P=O
        centre, oxygen = map(mol.GetAtomWithIdx, pair)
        if centre.GetFormalCharge() > 0:
            centre.SetFormalCharge(centre.GetFormalCharge() - 1)
            oxygen.SetFormalCharge(0)
            mol.GetBondBetweenAtoms(*pair).SetBondType(Chem.BondType.DOUBLE)
            changed = True
    for k in range(mol.GetNumAtoms()):
        atom = mol.GetAtomWithIdx(k)
        atom.SetIntProp(_ORIGIN, k)
        atom.SetAtomMapNum(0)
        atom.SetIsotope(0)
        z, charge = atom.GetAtomicNum(), atom.GetFormalCharge()
        if z in _SALT_METALS:
            if all(other.GetAtomicNum() == 8 for other in atom.GetNeighbors()):  # a salt drawn with bonds
                dropped.append(k)
                for bond in atom.GetBonds():
                    if bond.GetBondType() == Chem.BondType.SINGLE:
                        bond.GetOtherAtom(atom).SetNoImplicit(False)
        elif (
            abs(charge) == 1
            and z in (7, 8, 16)
            and not any(
                other.GetFormalCharge() * charge < 0 and other.GetAtomicNum() in VALENCES
                for other in atom.GetNeighbors()
            )
        ):
            count, drawn = atom.GetTotalNumHs(), [a.GetIdx() for a in atom.GetNeighbors() if a.GetAtomicNum() == 1]
            if charge < 0 or count or drawn:
                atom.SetFormalCharge(0)
                atom.SetNoImplicit(True)
                atom.SetNumExplicitHs(max(count - charge, 0))
                dropped += drawn[-1:] if charge > count else []
                changed = True
    for k in sorted(dropped, reverse=True):
        mol.RemoveAtom(k)
    if changed or dropped:
        Chem.SanitizeMol(mol)
    return mol.GetMol()


def _as_given(piece: Any) -> Parent:
    solid = piece.GetNumConformers() > 0 and piece.GetConformer().Is3D()
    mol = Chem.AddHs(piece, addCoords=solid)
    skeleton, origins = _describe(mol)
    given = coordinates(mol)[:1] if solid else None
    if given is not None:
        stretch = np.linalg.norm(np.subtract(*given[0, skeleton.bonds.T]), axis=1)
        stretch -= COVALENT_RADII[np.minimum(skeleton.numbers[skeleton.bonds], len(COVALENT_RADII) - 1)].sum(axis=1)
        given = given if ((stretch > _STRETCH[0]) & (stretch < _STRETCH[1])).all() and _apart(given) else None
    return Parent(mol, skeleton, origins, Chem.MolToSmiles(Chem.RemoveHs(piece, sanitize=False)), given)


def _canonical(piece: Any) -> Parent:
    """The molecule read back from its canonical SMILES or its mirror image's, so that no spelling matters."""
    mol = Chem.RemoveAllHs(piece)
    mirror = Chem.Mol(mol)
    for atom in mirror.GetAtoms():
        atom.InvertChirality()
    smiles = Chem.MolToSmiles(mol)
    spelling, source = min((smiles, mol), (Chem.MolToSmiles(mirror), mirror), key=lambda pair: pair[0])
    rebuilt = Chem.AddHs(parse(spelling))
    order = source.GetPropsAsDict(True, True)["_smilesAtomOutputOrder"]
    skeleton, origins = _describe(rebuilt)
    origins[: len(order)] = _describe(source)[1][list(order)]
    return Parent(rebuilt, skeleton, origins, smiles, None)


def _describe(mol: Any) -> tuple[Skeleton, Indices]:
    atoms = [mol.GetAtomWithIdx(k) for k in range(mol.GetNumAtoms())]
    numbers = np.array([atom.GetAtomicNum() for atom in atoms], np.int32)
    origins = np.array([atom.GetIntProp(_ORIGIN) if atom.HasProp(_ORIGIN) else -1 for atom in atoms])
    return Skeleton(numbers, np.argwhere(np.triu(Chem.GetAdjacencyMatrix(mol, force=True)))), origins
