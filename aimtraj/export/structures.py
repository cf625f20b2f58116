"""The atoms, frames and values that go into a structure file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aimtraj.errors import AimtrajError
from aimtraj.query.atoms import atom_tables, moments, property_name
from aimtraj.query.contacts import DELOCALIZATION, contact_columns, valid_among
from aimtraj.query.structures import Snapshots, snapshots
from aimtraj.query.terms import pair_means, read_terms
from aimtraj.query.timeline import Timeline
from aimtraj.results import Contact, Results
from aimtraj.system.records import Atoms


@dataclass(frozen=True, eq=False)
class Structures:
    """What a format writes."""

    results: Results
    atoms: Atoms
    property: str  # for a format with room for one
    pieces: Iterator[Snapshots]  # of `atoms` alone


def select_structures(
    results: Results, rows: NDArray[np.intp], name: str | None, contact: Contact | str | None, mean: bool
) -> Structures:
    """The reported atoms with their properties; or, for δ, every atom with its part of the contacts."""
    header = results.header
    if name == DELOCALIZATION or (name is None and (contact is not None or not atom_tables(results))):
        columns = contact_columns(results, contact)
        return Structures(results, header.atoms, DELOCALIZATION, _contact_shares(results, rows, columns, mean))
    name = property_name(results, name)
    reported = header.atoms.rows(results.atom_indices)
    return Structures(results, header.atoms.take(np.sort(reported)), name, _properties(results, rows, reported, mean))


def _properties(
    results: Results, rows: NDArray[np.intp], reported: NDArray[np.integer], mean: bool
) -> Iterator[Snapshots]:
    order = np.argsort(reported)
    tables = atom_tables(results) if mean else {}
    means = {name: moments(results, table, Timeline.of(results).rows)[0][None, order] for name, table in tables.items()}
    for piece in snapshots(results, rows):
        values: dict[str, Any] = means or {name: table[:, reported[order]] for name, table in piece.properties.items()}
        yield Snapshots(piece.rows, piece.positions[:, reported[order]], piece.boxes, values)


def _contact_shares(
    results: Results, rows: NDArray[np.intp], columns: Sequence[int], mean: bool
) -> Iterator[Snapshots]:
    size = len(results.header.atoms)
    if mean or len(columns) > 1:
        pairs = pair_means(results, columns, valid_among(results, Timeline.of(results).rows if mean else rows))
        ends = np.sort(pairs[["first", "second"]].to_numpy(), axis=1)
        if len(np.unique(ends, axis=0)) < len(ends):
            raise AimtrajError(
                "These contacts share atom pairs, which would count twice. Name one contact (--contact)."
            )
    for piece in snapshots(results, rows):
        shares = np.zeros((len(piece.rows), size))
        if mean:
            shares += np.bincount(ends.ravel(), np.repeat(pairs["mean"], 2), size)
        else:
            for terms in read_terms(results, columns, valid_among(results, piece.rows)):
                for atoms in (terms.first, terms.second):
                    np.add.at(shares, (np.searchsorted(piece.rows, terms.rows), atoms), terms.values)
        yield Snapshots(piece.rows, piece.positions, piece.boxes, {DELOCALIZATION: shares})
