"""Structures part of the way through a reaction: molecules, and the distances that hold them there."""
# ruff: noqa: SIM905 (a list of quoted SMILES would take a line each)

from math import log

from numpy.random import Generator

from aimtraj.system.elements import COVALENT_RADII
from recipes.structures import library
from recipes.structures.cluster import Cluster, Unusable, assemble
from recipes.structures.dynamics import Restraint
from recipes.structures.fragments import fragment, pick

type Reaction = tuple[Cluster, list[Restraint]]

_ACIDS = "[OH3+] [NH4+] C[NH3+] C[OH2+] c1c[nH+]c[nH]1 O O CO OC=O CC(=O)O OP(=O)(O)O Cl Br F CS".split()
_BASES = "O O N CN CO [OH-] [O-]C=O CC(=O)[O-] c1c[nH]cn1 NC=O [F-] C[S-] OP(=O)(O)[O-]".split()
_RELAYS = "NC=O CC(N)=O CNC=O NC=N CC(N)=N OC=O CC(=O)O NC(N)=O OC=C NC(=O)C=C Nc1ncc[nH]1 O=C1CCN1 NC=S".split()
_NUCLEOPHILES = "[OH-] [F-] [Cl-] [Br-] C[S-] C[O-] N CN O CO".split()
_DIENES = "C=CC=C CC=CC=C C1=CCC=C1 c1ccoc1 C=CC=O C=CN=C C=C(O)C=C".split()
_DIPOLES = "[N-]=[N+]=N CN=[N+]=[N-] C=[N+]=[N-] C#[N+][O-] CC#[N+][O-] C=[NH+][O-] C=[N+](C)[O-] C=[NH+][CH2-]".split()
_ACCEPTORS = "C=C C#C CC=C CC#C C=CC#N C=CC=O C=O C=N C=CO C#N C=CF".split()


def _length(cluster: Cluster, first: int, second: int) -> float:
    return COVALENT_RADII[cluster.numbers[[first, second]]].sum()


def _site(rng: Generator, cluster: Cluster, smarts: str, molecule: int) -> tuple[int, ...]:
    sites = [site for site in cluster.matches(smarts) if cluster.molecule[site[0]] == molecule]
    if not sites:
        raise Unusable(f"no {smarts}")
    return pick(rng, sites)


def _handover(cluster: Cluster, atoms: tuple[int, int, int], progress: float, slack: float) -> list[Restraint]:
    """The middle atom on its way from the first to the last, with the two bond orders summing to one (Pauling)."""
    old, moving, new = atoms
    return [
        Restraint(old, moving, _length(cluster, old, moving) - slack * log(1 - progress)),
        Restraint(new, moving, _length(cluster, new, moving) - slack * log(progress)),
    ]


def proton_transfer(rng: Generator) -> Reaction:
    """A proton between an acid and a base."""
    acid = pick(rng, _ACIDS) if rng.random() < 0.75 else fragment(rng, 6, 11)
    base = pick(rng, _BASES) if rng.random() < 0.75 else fragment(rng, 6, 10)
    cluster = assemble(rng, [acid, base, *["O"] * rng.integers(3)])
    donor, proton = _site(rng, cluster, "[#7,#8,#16,F,Cl,Br][#1]", 0)
    (acceptor,) = _site(rng, cluster, "[$([#8,#16,F;!+]),$([#7X2]),$([NX3;+0;!$(N*=,:*)])]", 1)
    return cluster, _handover(cluster, (donor, proton, acceptor), rng.uniform(0.15, 0.85), rng.uniform(0.3, 0.42))


def proton_relay(rng: Generator) -> Reaction:
    """A tautomerisation through water or an alcohol, with two protons in transit."""
    solute = pick(rng, _RELAYS) if rng.random() < 0.6 else fragment(rng, 7, 13)
    cluster = assemble(rng, [solute, pick(rng, ["O", "O", "O", "CO"])])
    proton, donor, _, acceptor = _site(rng, cluster, "[#1][#7,#8]~[#6,#15]=,:[#8X1,#7X2,#16X1,CX3]", 0)
    oxygen, second = _site(rng, cluster, "O[#1]", 1)
    progress = rng.uniform(0.15, 0.85)
    first = _handover(cluster, (donor, proton, oxygen), progress, 0.36)
    return cluster, first + _handover(cluster, (oxygen, second, acceptor), progress + rng.uniform(-0.1, 0.1), 0.36)


def substitution(rng: Generator) -> Reaction:
    """A nucleophile that displaces a halide from carbon."""
    halide = pick(rng, ["CCl", "CBr", "CF", fragment(rng, 6, 11, pick(rng, [17, 35]))])
    cluster = assemble(rng, [halide, pick(rng, _NUCLEOPHILES), *["O"] * rng.integers(2)])
    leaving, carbon = _site(rng, cluster, "[F,Cl,Br][CX4;H2,H3]", 0)
    (attacker,) = _site(rng, cluster, "[!#1;!#6]", 1)
    bonds = _handover(cluster, (leaving, carbon, attacker), rng.uniform(0.15, 0.85), 0.7)
    return cluster, [*bonds, Restraint(leaving, attacker, bonds[0].distance + bonds[1].distance)]


def addition(rng: Generator) -> Reaction:
    """A nucleophile closing on a carbonyl or a phosphate."""
    target = pick(rng, [pick(rng, library.SMALL), fragment(rng, 6, 12), "COP(=O)(O)O"])
    cluster = assemble(rng, [target, pick(rng, _NUCLEOPHILES), *["O"] * rng.integers(2)])
    centre, _ = _site(rng, cluster, "[C,P]=[O,N]", 0)
    (attacker,) = _site(rng, cluster, "[!#1;!#6]", 1)
    return cluster, [Restraint(centre, attacker, _length(cluster, centre, attacker) + rng.uniform(0.1, 1.0))]


def cycloaddition(rng: Generator) -> Reaction:
    """Two bonds forming at once, between a diene or a 1,3-dipole and a multiple bond."""
    first, ends = pick(rng, [(_DIENES, "[#6]=,:[#6]-,:[#6,#7]=,:[#6,O]"), (_DIPOLES, "[!#1;+0]=,#[N+]~[-]")])
    cluster = assemble(rng, [pick(rng, first), pick(rng, _ACCEPTORS)])
    chain, bond = _site(rng, cluster, ends, 0), _site(rng, cluster, "*=,#*", 1)
    stretch = rng.uniform(0.15, 1.3)
    pairs = [(chain[0], bond[0]), (chain[-1], bond[1])]
    return cluster, [Restraint(*pair, _length(cluster, *pair) + stretch * rng.uniform(0.8, 1.2)) for pair in pairs]


def stretched_bond(rng: Generator) -> Reaction:
    """A single bond well on its way to breaking."""
    cluster = assemble(rng, [fragment(rng, 7, 14)])
    pair = _site(rng, cluster, "[!#1]-[!#1]", 0)
    return cluster, [Restraint(pair[0], pair[1], _length(cluster, *pair) + rng.uniform(0.2, 0.6))]


KINDS = [proton_transfer] * 3 + [proton_relay, cycloaddition] * 2 + [substitution, addition, stretched_bond]
