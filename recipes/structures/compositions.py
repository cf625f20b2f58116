"""Which molecules a structure of each category holds."""

from collections.abc import Callable

from numpy.random import Generator

from recipes.structures import library
from recipes.structures.fragments import RARE, elements, fragment, iodinated, ionised, pick

type Composition = Callable[[Generator], list[str]]


def _small(rng: Generator, most: int, choices: list[str] = library.SMALL) -> str:
    return pick(rng, [smiles for smiles in choices if len(elements(smiles)) <= most])


def _partner(rng: Generator, most: int) -> str:
    draw = rng.random()
    return "O" if draw < 0.4 else "O=C=O" if draw < 0.48 else _small(rng, max(most, 4))


def _fill(rng: Generator, molecules: list[str], size: int, water: float) -> list[str]:
    """Add water, or by chance another small molecule, up to `size` atoms."""
    while (room := size - sum(len(elements(smiles)) for smiles in molecules)) >= 3:
        molecules = [*molecules, "O" if rng.random() < water else _small(rng, min(room, 12))]
    return molecules


def _rare(rng: Generator, most: int) -> str:
    return _small(rng, most, library.HETERO) if rng.random() < 0.3 else fragment(rng, 6, most, pick(rng, RARE))


def _ions(rng: Generator) -> list[str]:
    cation, anion = pick(rng, library.ATOMIC_CATIONS), pick(rng, library.ATOMIC_ANIONS)
    organic_cation, organic_anion = pick(rng, library.CATIONS), pick(rng, library.ANIONS)
    choices = [[cation], [cation], [anion], [anion], [organic_cation], [organic_anion], [cation, anion]]
    choices += [[organic_anion, cation], [organic_cation, anion], [organic_cation, organic_anion]]
    choices += [[pick(rng, library.ZWITTERIONS), "O"], [pick(rng, library.DIANIONS), pick(rng, [cation, "O"]), "O"]]
    return pick(rng, choices)


def chon(rng: Generator) -> list[str]:
    """One neutral molecule of C, H, O and N."""
    return [fragment(rng, 8, pick(rng, [14, 17, 20]))]


def dimer(rng: Generator) -> list[str]:
    """Two or three such molecules."""
    draw = rng.random()
    if draw < 0.15:
        return [pick(rng, library.AROMATIC), _partner(rng, 12 if draw < 0.04 else 7)]
    first = _small(rng, 12) if draw < 0.45 else fragment(rng, 6, 14)
    molecules = [first, _partner(rng, 18 - len(elements(first)))]
    return _fill(rng, molecules, 17 if rng.random() < 0.25 else 0, water=0.8)


def hetero(rng: Generator) -> list[str]:
    """A neutral molecule with F, P, S, Cl or Br, alone or with a partner."""
    return [_rare(rng, 16)] if rng.random() < 0.5 else [_rare(rng, 11), _partner(rng, 7)]


def ion(rng: Generator) -> list[str]:
    """An ion or an ion pair with some of its first shell."""
    draw = rng.random()
    if draw < 0.25:
        return _fill(rng, [ionised(rng, 7, 14)], rng.integers(10, 19), water=0.8)
    if draw < 0.45:
        atom = pick(rng, library.ATOMIC_CATIONS * 2 + library.ATOMIC_ANIONS)
        return _fill(rng, [fragment(rng, 6, 13), atom], rng.integers(10, 18), water=1)
    return _fill(rng, _ions(rng), rng.integers(9, 20), water=0.75)


def metal(rng: Generator) -> list[str]:
    """Mg, Ca or Zn with one or two ligands, and water."""
    ligands = [pick(rng, library.LIGANDS) if rng.random() < 0.85 else fragment(rng, 6, 11)]
    if len(elements(ligands[0])) < 8 and rng.random() < 0.6:
        ligands.append(_small(rng, 12 - len(elements(ligands[0])), library.LIGANDS))
    return _fill(rng, [pick(rng, library.DIVALENT), *ligands], rng.integers(11, 20), water=1)


def iodine(rng: Generator) -> list[str]:
    """A neutral molecule with iodine, alone or with a partner."""
    alone = rng.random() < 0.4
    most = 14 if alone else 11
    first = _small(rng, most, library.IODINATED) if rng.random() < 0.35 else iodinated(rng, 6, most)
    return [first] if alone else [first, _partner(rng, 7)]


def large(rng: Generator) -> list[str]:
    """One molecule of the size of a drug."""
    return [fragment(rng, 18, 40, pick(rng, [0] * 5 + list(RARE)))]


def solvated(rng: Generator, least: int, most: int) -> list[str]:
    """A solute or an ion in water or among other molecules, with about `least` to `most` atoms in all."""
    draw, size, largest = rng.random(), rng.integers(least, most + 1), most // 2
    if draw < 0.15:
        molecules = [fragment(rng, 20, min(most - 3, 40))]
    elif draw < 0.45:
        molecules = [_small(rng, 14) if draw < 0.25 else fragment(rng, 6, largest)]
    elif draw < 0.55:
        molecules = [_rare(rng, largest)]
    elif draw < 0.6:
        molecules = ["O"]
    elif draw < 0.7:
        molecules = [ionised(rng, 7, largest)]
    else:
        molecules = _ions(rng)
    return _fill(rng, molecules, size, water=pick(rng, [1, 1, 0.7, 0.3]))


def crowded(rng: Generator) -> list[str]:
    """A solvated cluster small enough for DFT."""
    return solvated(rng, 24, 31)
