"""Contacts' series, from dense or sparse results."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from aimtraj.errors import AimtrajError
from aimtraj.query.source import pieces
from aimtraj.results import Contact, Results
from aimtraj.system.records import Flag

DELOCALIZATION = "delocalization"
MOST_VALUES = 1 << 24  # in one batch of contacts


def invalid_rows(results: Results) -> NDArray[np.bool_]:
    """(frames,) whether each frame's coordinates were unusable."""
    return (results.flags & Flag.INVALID).astype(bool)


def valid_among(results: Results, rows: NDArray[np.intp]) -> NDArray[np.bool_]:
    """(frames,) whether each frame is valid and one of these rows."""
    wanted = np.zeros(len(results), bool)
    wanted[rows] = True
    return wanted & ~invalid_rows(results)


def require_pair_property(results: Results, name: str) -> None:
    """Refuse a pair property that the result lacks."""
    if name not in results.header.pair_units:
        held = ", ".join(results.header.pair_units) or "no pair property"
        raise AimtrajError(f"This result holds {held}, not {name!r}. Run again with a model that predicts it.")


def contact_columns(results: Results, contacts: Contact | str | Sequence[Contact] | None) -> list[int]:
    """The columns of one contact, of several, of all that a named group is in, or (None) of all."""
    if contacts is None:
        return list(range(len(results.contacts))) or [results.contact_column()]
    if isinstance(contacts, str):
        if columns := [k for k, names in enumerate(results.contacts) if contacts in names]:
            return columns
        raise AimtrajError(f"No contact has a group {contacts!r}. The groups are {listing(results.groups)}.")
    if is_one_contact(contacts):
        return [results.contact_column(contacts)]  # type: ignore[arg-type]
    return [results.contact_column(contact) for contact in contacts]  # type: ignore[union-attr, arg-type]


def is_one_contact(contacts: object) -> bool:
    """Whether this is a column or two names, and no list of contacts."""
    if isinstance(contacts, tuple | list):
        return len(contacts) == 2 and all(isinstance(name, str) for name in contacts)
    return isinstance(contacts, int | np.integer)


def listing(names: Sequence[object], most: int = 12) -> str:
    """Names for a message."""
    return ", ".join(map(repr, names[:most])) + (", ..." if len(names) > most else "") or "none"


def contact_names(results: Results, columns: Sequence[int]) -> list[str]:
    """These contacts by name, less a group that several of them all have."""
    contacts = [results.header.contacts[column] for column in columns]
    common = set.intersection(*map(set, contacts)) if len(contacts) > 1 else set()
    return [" – ".join(name for name in contact if name not in common) for contact in contacts]


def contact_values(results: Results, columns: Sequence[int], name: str = DELOCALIZATION) -> NDArray[np.floating]:
    """(frames, columns) a pair property or "com_distance"; NaN in invalid frames."""
    if name != "com_distance":
        require_pair_property(results, name)
    if "contacts" in results.tables:
        slots = np.full(len(results.contacts), -1)
        distinct, order = np.unique(columns, return_inverse=True)
        slots[distinct] = np.arange(len(distinct))
        values = np.full((len(results), len(distinct)), np.nan if name == "com_distance" else 0, np.float32)
        for rows, records in results.ragged("contacts"):
            slot = slots[records["contact"]]
            values[rows[slot >= 0], slot[slot >= 0]] = records[name][slot >= 0]
        values = values[:, order]
    else:
        values = results.contact_table(name)[:, list(columns)]
    values[invalid_rows(results)] = np.nan
    return values


def contact_batches(results: Results, columns: Sequence[int]) -> Iterator[Sequence[int]]:
    """These columns, as many at a time as fit in bounded memory."""
    size = max(1, MOST_VALUES // max(1, len(results)))
    return (columns[start : start + size] for start in range(0, len(columns), size))


def contact_statistics(
    results: Results, rows: NDArray[np.intp], name: str = DELOCALIZATION
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """(contacts,) every contact's mean and greatest magnitude over the valid frames among these rows."""
    require_pair_property(results, name)
    wanted = valid_among(results, rows)
    total, peak = np.zeros(len(results.contacts)), np.zeros(len(results.contacts))
    if "contacts" in results.tables:
        for at, records in results.ragged("contacts"):
            contact, values = records["contact"][wanted[at]], records[name][wanted[at]].astype(float)
            total += np.bincount(contact, values, len(total))
            np.maximum.at(peak, contact, np.abs(values))
    else:
        for part, piece in pieces(results.contact_table(name)):
            total += np.nansum(piece[wanted[part]], axis=0, dtype=float)
            peak = np.fmax(peak, np.fmax.reduce(np.abs(piece[wanted[part]]), axis=0, initial=0))
    return total / max(1, int(wanted.sum())), peak
