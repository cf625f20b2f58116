"""Single frames with their coordinates, and a prediction as a result of one frame."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aimtraj.errors import AimtrajError
from aimtraj.query.atoms import atom_labels, atom_tables
from aimtraj.query.contacts import DELOCALIZATION, invalid_rows
from aimtraj.query.source import PIECE, Source, as_results, ragged_rows
from aimtraj.results import Header, Prediction, Results
from aimtraj.system.records import Atoms, Flag

OUTSIDE_DOMAIN = "atoms outside the domain"  # where a prediction's result names them, in its provenance
_MOST_NAMED = 30
_LEAST_PAIR = 0.001  # of a prediction's δ: smaller ones are within any model's error
_UNITS = {"charges": "e", "localization": "e", DELOCALIZATION: "e"}


@dataclass(frozen=True, eq=False)
class Snapshots:
    """Some frames. Atoms are the header's, and a value is NaN for one that was not reported."""

    rows: NDArray[np.intp]  # (F,)
    positions: NDArray[np.floating]  # (F, N, 3)
    boxes: NDArray[np.floating]  # (F, 3, 3); zeros where there is none
    properties: dict[str, NDArray[np.floating]]  # (F, N) each


class Pairs(NamedTuple):
    """The atom pairs whose δ is known in one frame, strongest first. Contacts that overlap repeat a pair."""

    ends: NDArray[np.intp]  # (K, 2) rows of the header's atoms, the lesser first
    values: NDArray[np.float64]
    contacts: NDArray[np.intp]  # -1 for a chosen pair


def as_structures(source: Source | Prediction, atoms: Atoms | None = None) -> Results:
    """A result as it is, or a prediction as a result whose chosen pairs are those with any δ to speak of."""
    if not isinstance(source, Prediction):
        return as_results(source)
    atoms = Atoms.from_numbers(source.numbers) if atoms is None else atoms
    pairs = np.zeros((0, 2), np.intp)
    if source.pair_properties:
        matrix = source.pair_properties.get(DELOCALIZATION, next(iter(source.pair_properties.values()))).tocoo()
        pairs = np.column_stack(matrix.coords)[(matrix.row < matrix.col) & (np.abs(matrix.data) >= _LEAST_PAIR)]
    values: dict[str, Any] = {
        "frames": 0,
        "times": np.nan,
        "flags": np.uint8(Flag.OUTSIDE_DOMAIN * source.outside_domain.any()),
        "boxes": np.zeros((3, 3)) if source.box is None else source.box,
        "positions": source.positions,
        "counts/positions": 1,
        **{f"atom/{name}": value for name, value in source.atom_properties.items()},
        **{f"uncertainty/{name}": value for name, value in source.uncertainties.items()},
        **{f"series/{name}": value for name, value in source.series.items()},
        **{f"pair/{name}": m[*pairs.T] if len(pairs) else np.zeros(0) for name, m in source.pair_properties.items()},
    }
    outside = atom_labels(atoms)[source.outside_domain].tolist() if source.outside_domain.any() else []
    header = Header(
        atoms=atoms,
        molecules=source.molecules,
        reported=atoms.indices,
        groups={},
        contacts=[],
        pairs=atoms.indices[pairs],
        atom_units={name: _UNITS.get(name, "") for name in source.atom_properties},
        pair_units={name: _UNITS.get(name, "") for name in source.pair_properties},
        model=source.model,
        total_charge=source.total_charge,
        position_stride=1,
        provenance={OUTSIDE_DOMAIN: ", ".join(outside[:_MOST_NAMED]) + ", ..." * (len(outside) > _MOST_NAMED)}
        if outside
        else {},
    )
    return Results(header, {name: np.asarray(value)[None] for name, value in values.items()})


def rows_with_positions(results: Results) -> NDArray[np.intp]:
    """The valid rows whose coordinates were kept."""
    if "positions" not in results.tables:
        return np.zeros(0, np.intp)
    return np.flatnonzero((np.asarray(results.tables["counts/positions"]) > 0) & ~invalid_rows(results))


def structure_rows(results: Results, frame: int | None = None) -> NDArray[np.intp]:
    """The rows with coordinates, or the one of a trajectory frame (-1: the last that has them)."""
    rows = rows_with_positions(results)
    if not len(rows):
        raise AimtrajError("This result kept no coordinates. Run again with a position stride of 1 or more.")
    if frame is None or frame == -1:
        return rows if frame is None else rows[-1:]
    offsets = np.abs(results.frames[rows] - frame)
    if offsets.min():
        raise AimtrajError(
            f"This result has no coordinates for frame {frame}. "
            f"Take frame {results.frames[rows[offsets.argmin()]]}, or run again with a position stride of 1."
        )
    return rows[offsets == 0][-1:]


def snapshots(results: Results, rows: NDArray[np.intp]) -> Iterator[Snapshots]:
    """The frames in these rows, all of which have coordinates, some at a time."""
    tables, size = atom_tables(results), len(results.header.atoms)
    reported = results.header.atoms.rows(results.atom_indices)
    stored = np.cumsum(np.asarray(results.tables["counts/positions"]), dtype=np.int64)[rows] - 1
    step = max(1, PIECE // 16 // size)
    for start in range(0, len(rows), step):
        part = rows[start : start + step]
        properties = {name: np.full((len(part), size), np.nan, np.float32) for name in tables}
        for name, table in tables.items():
            properties[name][:, reported] = table[part]
        positions = results.tables["positions"][stored[start : start + step]]
        yield Snapshots(part, positions, results.tables["boxes"][part], properties)


def known_pairs(results: Results, rows: NDArray[np.intp]) -> Iterator[Pairs]:
    """Each row's chosen pairs and contact terms."""
    table, to_rows = results.pair_delocalization, results.header.atoms.rows
    chosen = results.pairs if table is not None else np.zeros((0, 2), np.intp)
    held = DELOCALIZATION in results.header.pair_units and "terms" in results.tables
    terms = ragged_rows(results, "terms", rows) if held else repeat(None)
    for values, records in zip(table[rows] if len(chosen) else np.zeros((len(rows), 0)), terms, strict=False):
        ends, contacts = chosen, np.full(len(chosen), -1)
        if records is not None:
            ends = np.concatenate([ends, np.column_stack([records["first"], records["second"]])])
            values, contacts = np.append(values, records[DELOCALIZATION]), np.append(contacts, records["contact"])
        order = np.argsort(-values, kind="stable")
        yield Pairs(np.sort(to_rows(ends[order]), axis=1), values[order].astype(float), contacts[order])
