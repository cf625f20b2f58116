"""What an atom's name says of its element, read with its residue."""

import re
from typing import NamedTuple

from MDAnalysis.core.selection import ProteinSelection

from aimtraj.system.elements import NUMBERS

SITE = 0  # a virtual site, lone pair or Drude particle
UNKNOWN = -1

_IONS = {"SOD": "Na", "POT": "K", "CLA": "Cl", "CAL": "Ca", "CES": "Cs", "LIT": "Li", "RUB": "Rb", "BAR": "Ba"}
_IONS |= {"CAD": "Cd", "IOD": "I", "BRO": "Br", "FLU": "F", "IP": "Na", "IM": "Cl", "CIO": "Na"}
_SITES = re.compile(r"M|MW[A-Z]?|MN[A-Z]|MC[A-Z]*|EP[A-Z]*|LP[A-Z]*|DUM[A-Z]*|DU|DM|VS[A-Z]*|X|XX|BQ")
_WATERS = re.compile(r"SOL|WAT|HOH|H2O|DOD|TIP.*|T[345]P.*|TP[345].*|SPC.*|OPC.*|SWM.*|HO[45]")
# Å. An atom with no neighbour this near is not a bonded atom of that element.
_LONGEST_BOND = {"H": 1.55, "B": 1.7, "C": 1.9, "N": 1.8, "O": 1.8, "F": 1.65, "P": 1.9, "S": 2.15}
_LONGEST_DRUDE_SPRING = 0.6
_SHORTEST_BOND_TO_CHLORINE = 1.62


class Reading(NamedTuple):
    """A name's element. Where it has two, `near` holds if another atom is within `reach` Å, and `far` if not."""

    likely: int
    near: int = UNKNOWN
    far: int = UNKNOWN
    reach: float = 0.0


def read_name(name: str, resname: str, residue_size: int) -> Reading:
    """The readings of a name such as CA, which is calcium alone and carbon in a molecule."""
    found = re.search(r"[A-Z]+", name.upper())
    if found is None:
        return Reading(UNKNOWN)
    letters, resname = found.group(), resname.upper()
    in_protein = resname in ProteinSelection.prot_res
    ion = NUMBERS.get(_IONS.get(letters, letters).capitalize())
    if ion and not in_protein and residue_size == 1:
        return Reading(ion)
    if letters in _IONS and letters == resname:
        return Reading(ion or UNKNOWN)
    if letters in ("M", "X") and residue_size == 1:  # a site has a parent, so this is some ion
        return Reading(UNKNOWN)
    if _SITES.fullmatch(letters) or (letters == "MN" and in_protein):
        return Reading(SITE)
    if letters == "OM":
        return Reading(SITE if _WATERS.fullmatch(resname) else 8, SITE, 8, _LONGEST_DRUDE_SPRING)
    if letters[0] == "D":  # a Drude particle is named for its heavy atom, and a deuterium for its hydrogen
        return Reading(SITE if letters[1:2] in tuple("CNOSPF") else 1, SITE, 1, _LONGEST_DRUDE_SPRING)
    return _in_molecule(letters, in_protein, residue_size, resname)


def _in_molecule(letters: str, in_protein: bool, residue_size: int, resname: str) -> Reading:
    first = letters[0]
    double = NUMBERS.get(_IONS.get(letters, letters[:2]).capitalize()) if len(letters) > 1 else None
    if first not in _LONGEST_BOND:
        return Reading(double or (NUMBERS[first] if letters in ("K", "I") else UNKNOWN))
    single = NUMBERS[first]
    if double is None or letters[:2] in ("HE", "NE") or (in_protein and letters != "SE"):
        return Reading(single)
    if letters[:2] in ("BR", "SE", "SI"):
        return Reading(double)
    if letters[:2] == "CL":  # carbon in CHARMM's capped peptides
        if residue_size == 2 or resname.startswith(("CLO", "PCL", "LCP")):  # HCl and perchlorate have short bonds
            return Reading(double)
        return Reading(double, single, double, _SHORTEST_BOND_TO_CHLORINE)
    return Reading(double if letters == "FE" else single, single, double, _LONGEST_BOND[first])
