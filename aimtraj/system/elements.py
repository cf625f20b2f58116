"""The periodic table. Arrays are indexed by atomic number; 0 stands for a particle that is no atom."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from aimtraj.errors import AimtrajError

_SYMBOLS = """
    X
    H He Li Be B C N O F Ne Na Mg Al Si P S Cl Ar K Ca Sc Ti V Cr Mn Fe Co Ni Cu Zn Ga Ge As Se Br Kr Rb Sr Y Zr
    Nb Mo Tc Ru Rh Pd Ag Cd In Sn Sb Te I Xe Cs Ba La Ce Pr Nd Pm Sm Eu Gd Tb Dy Ho Er Tm Yb Lu Hf Ta W Re Os Ir
    Pt Au Hg Tl Pb Bi Po At Rn Fr Ra Ac Th Pa U Np Pu Am Cm
"""
_MASSES = """
    0
    1.008 4.003 6.941 9.012 10.812 12.011 14.007 15.999 18.998 20.18 22.99 24.305 26.982 28.086 30.974 32.067
    35.453 39.948 39.098 40.078 44.956 47.867 50.944 51.996 54.938 55.845 58.933 58.693 63.546 65.39 69.723
    72.61 74.922 78.96 79.904 83.8 85.468 87.62 88.906 91.224 92.906 95.94 98 101.07 102.906 106.42 107.868
    112.412 114.818 118.711 121.76 127.6 126.904 131.29 132.905 137.328 138.906 140.116 140.908 144.24 145
    150.36 151.964 157.25 158.925 162.5 164.93 167.26 168.934 173.04 174.967 178.49 180.948 183.84 186.207
    190.23 192.217 195.078 196.967 200.59 204.383 207.2 208.98 209 210 222 223 226 227 232.038 231.036 238.029
    237 244 243 247
"""
# Cordero et al., Dalton Trans. 2008, 2832, as tabulated in RDKit.
_COVALENT_RADII = """
    0
    0.31 0.28 1.28 0.96 0.84 0.76 0.71 0.66 0.57 0.58 1.66 1.41 1.21 1.11 1.07 1.05 1.02 1.06 2.03 1.76 1.7 1.6
    1.52 1.39 1.39 1.32 1.26 1.24 1.32 1.22 1.22 1.2 1.19 1.2 1.2 1.16 2.2 1.95 1.9 1.75 1.64 1.54 1.47 1.46
    1.42 1.39 1.45 1.44 1.42 1.39 1.39 1.38 1.39 1.4 2.44 2.15 2.07 2.04 2.03 2.01 1.99 1.98 1.98 1.96 1.94 1.92
    1.92 1.89 1.9 1.87 1.87 1.75 1.7 1.62 1.51 1.44 1.41 1.36 1.36 1.32 1.45 1.46 1.48 1.4 1.5 1.5 2.6 2.2 2.15
    2.06 2 1.96 1.9 1.87 1.8 1.69
"""

SYMBOLS = tuple(_SYMBOLS.split())
MASSES = np.array(_MASSES.split(), dtype=float)
COVALENT_RADII = np.array(_COVALENT_RADII.split(), dtype=float)
NUMBERS = {symbol: z for z, symbol in enumerate(SYMBOLS) if z} | {"D": 1, "T": 1}

# Those that form covalent bonds, with the number that a neutral atom forms.
VALENCES = {1: 1, 5: 3, 6: 4, 7: 3, 8: 2, 9: 1, 14: 4, 15: 3, 16: 2, 17: 1, 33: 3, 34: 2, 35: 1, 52: 2, 53: 1}


def atomic_number(element: str | int) -> int | None:
    """The atomic number of a symbol in any case, or of a number; None if it is neither."""
    text = str(element).strip().removesuffix(".0")
    if text.isdecimal():
        return int(text) if 0 < int(text) < len(SYMBOLS) else None
    return NUMBERS.get(text.capitalize())


def atomic_numbers(elements: Iterable[str | int]) -> NDArray[np.int32]:
    """Atomic numbers from symbols or numbers."""
    given = elements.tolist() if isinstance(elements, np.ndarray) else list(elements)
    if isinstance(elements, str) or (given and isinstance(given[0], list)):
        raise AimtrajError("Give the elements as a flat list with one entry per atom, such as ['O', 'H', 'H'].")
    known = {element: atomic_number(element) for element in set(given)}
    numbers = [known[element] for element in given]
    if None in known.values():
        atom = numbers.index(None)
        raise AimtrajError(f"Atom {atom} is {given[atom]!r}, which is no element. Give a symbol or an atomic number.")
    return np.array(numbers, dtype=np.int32)
