"""Measured pKa values, each matched to its site."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from aimtraj.errors import AimtrajError
from aimtraj.pka.molecules import Parent, parents, parse, quiet
from aimtraj.pka.qspr import CHARGES
from aimtraj.pka.reading import Entry, column_key, read_molecules
from aimtraj.pka.sites import ACID, PHENOL, Site


@dataclass(frozen=True, eq=False)
class Measurement:
    """One site. A table of the user's own charges need not say what the molecule is."""

    kind: str
    pka: float
    parent: Parent | None
    site: Site | None
    charges: Any  # the user's, in the order of `CHARGES`; NaN where not given


def read_measurements(source: Any, column: str | None = None) -> tuple[list[Measurement], list[str]]:
    """The distinct sites of a table or SDF with a pKa column, each with its mean; and why other rows were left out."""
    found: dict[Any, list[Measurement]] = {}
    skipped = []
    with quiet():
        for number, entry in enumerate(read_molecules(source, column)):
            if not number and _pka_key(entry.fields) is None:
                raise AimtrajError(
                    f"{entry.where or 'The input'} has no pKa. Give one column or property titled 'pka'."
                )
            try:
                new = _measurement(entry)
            except AimtrajError as error:
                skipped.append(f"{entry.where}: {error}")
                continue
            key = (new.parent.spelling, new.parent.ranks[new.site.carbon]) if new.parent and new.site else number
            found.setdefault(key, []).append(new)
    merged = [
        Measurement(same[0].kind, float(np.mean([m.pka for m in same])), same[0].parent, same[0].site, same[0].charges)
        for same in found.values()
    ]
    return merged, skipped


def _pka_key(fields: Mapping[str, str]) -> str | None:
    keys = ["pka"] if "pka" in fields else [key for key in fields if "pka" in key]
    return keys[0] if len(keys) == 1 else None


def _number(text: str, what: str) -> float:
    try:
        if np.isfinite(value := float(text.replace(",", ".").replace("−", "-"))) and abs(value) < 60:
            return value
    except ValueError:
        pass
    raise AimtrajError(f"{text!r} is not a {what}. Give a plain number.")


def _measurement(entry: Entry) -> Measurement:
    fields = entry.fields
    pka = _number(fields.get(_pka_key(fields) or "", ""), "pKa")
    stated = column_key(fields.get("class") or fields.get("kind") or "")
    kind = PHENOL if "phenol" in stated else ACID if "acid" in stated or "carbox" in stated else None
    parent = site = None
    if isinstance(entry.molecule, str) and not entry.molecule and fields.get("qh"):
        kind = kind or (ACID if fields.get("qo2") else PHENOL)
    else:
        parent, site = _site(entry, kind)
        kind = site.kind
    texts = [fields.get(column_key(name), "") for name in CHARGES[kind]]
    return Measurement(kind, pka, parent, site, np.array([_number(x, "charge") if x else np.nan for x in texts]))


def _site(entry: Entry, kind: str | None) -> tuple[Parent, Site]:
    """The site that is drawn ionized, or else the only one of its kind; an acid ionizes before a phenol."""
    anion = entry.fields.get("basesmiles") if isinstance(entry.molecule, str) else None
    mol = parse(anion or entry.molecule)
    ionized = [atom.GetIdx() for atom in mol.GetAtoms() if atom.GetFormalCharge() < 0]
    sites = [(parent, site) for parent in parents(mol) for site in parent.skeleton.sites if kind in (None, site.kind)]
    drawn = [(parent, site) for parent, site in sites if np.isin(parent.origins[list(site.oxygens)], ionized).any()]
    sites = drawn or [(parent, site) for parent, site in sites if site.kind == ACID] or sites
    if not sites:
        raise AimtrajError(f"The molecule has no {(kind or 'phenol or carboxylic acid').replace('_', ' ')}.")
    if len({(parent.spelling, parent.ranks[site.carbon]) for parent, site in sites}) > 1:
        raise AimtrajError("The molecule has several sites. Give the anion's SMILES in a column 'base_smiles'.")
    return sites[0]
