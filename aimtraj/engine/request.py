"""A request, checked and turned into the atoms that must be evaluated."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from aimtraj.errors import AimtrajError
from aimtraj.models.protocol import Scope
from aimtraj.system.checks import MOST_CONTACTS
from aimtraj.system.chemistry import Chemistry
from aimtraj.system.records import Indices, Request, System


@dataclass(frozen=True, eq=False)
class Layout:
    """Atoms are rows of the system's."""

    reported: Indices
    groups: Sequence[Indices]
    membership: csr_array  # (G, N)
    contact_names: list[tuple[str, str]]
    contacts: Indices  # (C, 2) groups
    pairs: Indices  # (K, 2)
    centres: Indices  # the atoms to evaluate, ascending
    named: Indices  # every atom that the result speaks of, ascending


def lay_out(request: Request, chemistry: Chemistry, scope: Scope) -> Layout:
    """Check a request against the system, for a model whose atoms are evaluated together over `scope`."""
    system, n = chemistry.system, len(chemistry.system.atoms)
    groups = [_union(np.asarray(rows, np.int64)) for rows in request.groups.values()]
    for name, rows in zip(request.groups, groups, strict=True):
        if not len(rows):
            raise AimtrajError(f"{_source(system)}The group {name!r} has no atoms. Correct its selection.")
    grouped = np.concatenate([np.zeros(0, np.int64), *groups])
    starts = np.cumsum([0, *map(len, groups)])
    membership = csr_array((np.ones(len(grouped)), grouped, starts), shape=(len(groups), n))
    names, contacts = _contacts(request, system, membership)
    pairs = np.asarray(request.pairs, np.int64).reshape(-1, 2)
    reported = np.asarray(() if request.contacts_only else request.reported, np.int64)
    if request.contacts_only:
        sizes = np.diff(starts)[contacts]
        smaller = np.unique(np.where(sizes[:, 0] <= sizes[:, 1], *contacts.T))
        # One ligand against many residues is evaluated from the ligand, even if some residues are smaller.
        covers = [np.unique(membership[side].indices) for side in (smaller, *map(np.unique, contacts.T))]
        centres = np.union1d(min(covers, key=len), pairs[:, 0])
    else:
        centres = _union(reported, grouped, pairs[:, 0])
    if not len(centres):
        raise AimtrajError(f"{_source(system)}There is nothing to report. Select some atoms, or give two groups.")
    if scope != "atom":
        molecules = chemistry.first.molecules
        centres = np.flatnonzero(np.isin(molecules, molecules[centres]) | (scope == "system"))
    named = _union(reported, grouped, pairs.ravel())
    return Layout(reported, groups, membership, names, contacts, pairs, centres, named)


def _union(*parts: Indices) -> Indices:
    """Ascending. `np.unique` hashes, which takes many times as long on rows that are nearly in order."""
    rows = np.sort(np.concatenate(parts))
    return rows[np.diff(rows, prepend=-1) > 0]


def _contacts(request: Request, system: System, membership: Any) -> tuple[list[tuple[str, str]], Indices]:
    numbers = {name: k for k, name in enumerate(request.groups)}
    count = len(numbers) * (len(numbers) - 1) // 2 if request.contacts is None else len(request.contacts)
    if count > MOST_CONTACTS:
        raise AimtrajError(
            f"There are {count:,} contacts, and the limit is {MOST_CONTACTS:,}. Name those that you need."
        )
    chosen: dict[frozenset[str], tuple[str, str]] = {}
    for contact in itertools.combinations(numbers, 2) if request.contacts is None else request.contacts:
        if isinstance(contact, str) or len(contact) != 2 or not (contact[0] in numbers and contact[1] in numbers):
            known = ", ".join(map(repr, itertools.islice(numbers, 20))) or "none"
            raise AimtrajError(f"The contact {contact!r} is not a pair of group names. The groups are: {known}.")
        chosen.setdefault(frozenset(contact), (contact[0], contact[1]))
    names = list(chosen.values())
    contacts = np.array([(numbers[a], numbers[b]) for a, b in names], np.int64).reshape(-1, 2)
    if names and (shared := (membership @ membership.T)[contacts[:, 0], contacts[:, 1]]).any():
        k = int(shared.argmax())
        row = np.intersect1d(*(membership[[group]].indices for group in contacts[k]))[0]
        raise AimtrajError(
            f"{_source(system)}The groups {names[k][0]!r} and {names[k][1]!r} overlap: they share {shared[k]:.0f} "
            f"atoms, such as {system.atoms.describe(row)}. A contact joins disjoint groups: change a selection, or "
            "list the contacts."
        )
    return names, contacts


def _source(system: System) -> str:
    return f"{system.source}: " if system.source else ""
