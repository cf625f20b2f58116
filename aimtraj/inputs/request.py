"""From the user's selections, groups and contacts to the engine's `Request`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from itertools import combinations
from typing import Any

import numpy as np
from MDAnalysis import Universe
from scipy.sparse import csr_array

from aimtraj.errors import AimtrajError
from aimtraj.inputs.groups import Family, member_names, split
from aimtraj.inputs.selection import Selection, select_rows
from aimtraj.inputs.smarts import find_matches
from aimtraj.inputs.topology import present_frame
from aimtraj.system.checks import MOST_CONTACTS
from aimtraj.system.records import Frames, Indices, Request, System

type Groups = Mapping[str, Selection | Family]


def build_request(
    universe: Universe,
    system: System,
    select: Selection | None = None,
    groups: Groups | None = None,
    contacts: Iterable[Sequence[str]] | None = None,
    *,
    pairs: Iterable[Sequence[Selection]] | None = None,
    contacts_only: bool = False,
    terms: bool = True,
    position_stride: int = 10,
    first: Frames | None = None,
) -> Request:
    """What to compute. It needs no trajectory, though groups per molecule or SMARTS match need one frame.

    Parameters
    ----------
    universe, system
        A Universe, and what `build_system` made of it.
    select
        The atoms to report. Default: those of the groups, or all where there are no groups.
    groups
        By name: a selection string, AtomGroup or indices, or a family from `per_residue`, `per_molecule`, `per_match`.
    contacts
        Pairs of names. A family stands for each of its members. Default: every pair of the names in `groups`, or a
        lone family against itself.
    pairs
        Atom pairs whose values are kept one by one; each atom is an index or a selection of one atom.
    contacts_only
        Compute no atom or group values.
    terms, position_stride
        Whether to keep each contact's pair terms, and how often to keep positions (0: never).
    first
        One frame of the system's atoms. Default: the Universe's present frame.
    """
    if groups is not None and not isinstance(groups, Mapping):
        raise AimtrajError("Give the groups by name, as in groups={'host': 'resname CB7', 'guest': 'resname MOL'}.")
    if not isinstance(position_stride, int | np.integer) or position_stride < 0:
        raise AimtrajError(f"position_stride is {position_stride!r}. Give a number of frames, or 0 to keep none.")
    resolved, families = _resolve_groups(universe, system, groups or {}, first)
    expanded = _expand_contacts(contacts, list(groups or {}), resolved, families, len(system.atoms))
    chosen = _resolve_pairs(universe, system, () if pairs is None else pairs)
    if contacts_only:
        if not expanded and not len(chosen):
            raise AimtrajError("Only contacts are asked for, but there are none. Give two or more groups.")
        reported: Indices = np.zeros(0, np.int64)
    elif select is not None:
        reported = select_rows(universe, system.atoms, select, "the selection to report")
    else:
        reported = np.unique(np.concatenate(list(resolved.values()))) if resolved else np.arange(len(system.atoms))
    return Request(reported, resolved, expanded, chosen, contacts_only, terms, int(position_stride))


def _resolve_groups(
    universe: Universe, system: System, groups: Groups, first: Frames | None
) -> tuple[dict[str, Indices], dict[str, list[str]]]:
    """The rows of every group, and the members of every family."""
    molecules = cache(lambda: _molecules(universe, system, first))
    resolved: dict[str, Indices] = {}
    families = {}
    for name, group in groups.items():
        if not isinstance(name, str) or not name:
            raise AimtrajError(f"A group is named {name!r}. Name each with a string.")
        selection = group.selection if isinstance(group, Family) else group
        rows = np.sort(select_rows(universe, system.atoms, selection, f"group {name!r}"))
        if not isinstance(group, Family):
            resolved[name] = rows
            continue
        parts = _members(group, rows, system, molecules)
        if not parts:
            raise AimtrajError(
                f"{system.source}: group {name!r} is empty, as nothing matches {group.smarts!r}. Correct it."
            )
        names = member_names(name, group.by, parts, system.atoms)
        if any(member in resolved or member in groups for member in names):
            names = [f"{name}.{member}" for member in names]
        families[name] = names
        resolved.update(zip(names, parts, strict=True))
    return resolved, families


def _members(family: Family, rows: Indices, system: System, molecules: Callable[[], Any]) -> list[Indices]:
    if family.by == "residue":
        return split(rows, system.atoms.residues)
    if family.by == "molecule":
        return split(rows, molecules().labels)
    return find_matches(family.smarts, rows, system.atoms.numbers, molecules().labels, molecules().bonds)


def _molecules(universe: Universe, system: System, first: Frames | None) -> Any:
    from aimtraj.system.molecules import find_molecules

    if (frame := first or present_frame(universe)) is None:
        raise AimtrajError(f"{system.source}: groups per molecule or SMARTS match need coordinates. Load some.")
    positions = frame.positions[0] if first else frame.positions[0, system.atoms.indices]
    return find_molecules(system.atoms.numbers, positions, frame.boxes[0] if frame.boxes[0].any() else None)


def _expand_contacts(
    contacts: Iterable[Sequence[str]] | None,
    names: list[str],
    groups: Mapping[str, Indices],
    families: Mapping[str, list[str]],
    n_atoms: int,
) -> list[tuple[str, str]]:
    """The contacts, with each family replaced by those of its members that share no atom with the other side."""
    if contacts is not None:
        given = list(contacts)
    elif len(names) == 1:
        given = [(name, name) for name, members in families.items() if len(members) > 1]
    else:
        _check_count(len(names) * (len(names) - 1) // 2)
        given = list(combinations(names, 2))
    if len(given) == 2 and all(isinstance(name, str) for name in given):  # one contact, without its list
        given = [tuple(map(str, given))]
    expanded: list[tuple[str, str]] = []
    for contact in given:
        if isinstance(contact, str) or len(contact) != 2:
            raise AimtrajError(f"{contact!r} is not a contact. Give two group names, as in [('host', 'guest')].")
        for name in contact:
            if not isinstance(name, str) or (name not in groups and name not in families):
                raise AimtrajError(f"A contact names {name!r}, which is no group. The groups are {names[:20]}.")
        if not any(name in families for name in contact):
            expanded.append((contact[0], contact[1]))
            continue
        left, right = (families.get(name, [name]) for name in contact)
        within = contact[0] == contact[1]
        _check_count(len(expanded) + len(left) * len(right) // (1 + within))
        shared = _membership(left, groups, n_atoms) @ _membership(right, groups, n_atoms).T
        apart = ~shared.toarray()
        members = [(left[i], right[j]) for i, j in np.argwhere(np.triu(apart, 1) if within else apart).tolist()]
        if not members and contacts is not None:
            raise AimtrajError(f"The groups of contact {tuple(contact)} all overlap. Choose ones that share no atoms.")
        expanded += members
    distinct: dict[tuple[str, str], None] = {}
    for one, other in expanded:
        if (other, one) not in distinct:
            distinct[one, other] = None
    return list(distinct)


def _check_count(count: int) -> None:
    if count > MOST_CONTACTS:
        raise AimtrajError(
            f"These groups make {count:,} contacts, and the limit is {MOST_CONTACTS:,}. "
            "Name the contacts that you want, or select fewer groups."
        )


def _membership(names: list[str], groups: Mapping[str, Indices], n_atoms: int) -> csr_array:
    rows = np.concatenate([groups[name] for name in names])
    starts = np.cumsum([0] + [len(groups[name]) for name in names])
    return csr_array((np.ones(len(rows), bool), rows, starts), shape=(len(names), n_atoms))


def _resolve_pairs(universe: Universe, system: System, pairs: Iterable[Sequence[Selection]]) -> Indices:
    rows: list[Indices] = []
    for pair in pairs:
        if isinstance(pair, str) or not hasattr(pair, "__len__") or len(pair) != 2:
            raise AimtrajError(f"{pair!r} is not a pair of atoms. Give pairs as in [(0, 1), ('name O1', 'name H1')].")
        ends = [select_rows(universe, system.atoms, atom, f"an atom of pair {len(rows)}") for atom in pair]
        if len(ends[0]) != 1 or len(ends[1]) != 1 or ends[0] == ends[1]:
            raise AimtrajError(
                f"{system.source}: pair {pair!r} must name two different single atoms. "
                "Narrow the selections, or make groups of them and ask for their contact."
            )
        rows.append(np.concatenate(ends))
    return np.array(rows, np.int64).reshape(-1, 2)
