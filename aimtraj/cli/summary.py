"""The short summaries that `aimtraj run` and `aimtraj predict` print."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from aimtraj.results import Prediction, Results
from aimtraj.system.elements import SYMBOLS
from aimtraj.system.records import Atoms, Flag, Indices

_MOST_LINES = 8
_MOST_VALUES = 1 << 20  # of a table; a longer run is sampled evenly
_UNCERTAIN = 0.15  # e, half the width of the 90% interval
_FLAGS = {
    Flag.INVALID: "Unusable coordinates, so values are NaN,",
    Flag.TIME_REWOUND: "Time rewinds",
    Flag.BONDS_CHANGED: "Bonds differ from the first frame's",
    Flag.OUTSIDE_DOMAIN: "Atoms are outside the model's domain",
}


def describe_results(results: Results, path: Path, seconds: float) -> str:
    """What a run found, and what to be careful of."""
    header, times = results.header, results.times
    clock = f"{times[0]:g} to {times[-1]:g} ps" if np.isfinite(times).all() else "times unknown (give --dt)"
    lines = [
        f"Wrote {path} in {seconds:.1f} s: {_count(len(results), 'frame')}, {clock}, "
        f"{_count(len(header.reported), 'atom')} reported, "
        f"total charge {_signed(header.total_charge)}, model {header.model.get('name')}."
    ]
    valid = (results.flags & Flag.INVALID) == 0
    if valid.any():
        lines += _charges(results, valid) + _contacts(results, valid)
    for flag, text in _FLAGS.items():
        if len(flagged := results.frames[(results.flags & flag) > 0]):
            lines.append(f"{text} in {len(flagged):,} of {len(results):,} frames, first in frame {flagged[0]}.")
    return "\n".join(lines + (_doubts(results, valid) if valid.any() else []))


def describe_prediction(prediction: Prediction, atoms: Atoms, rows: Indices, most_pairs: int | None) -> str:
    """A table of these atoms, and of the pairs among them that share the most electrons."""
    columns = dict(prediction.atom_properties)
    if prediction.uncertainty is not None:
        columns["uncertainty"] = prediction.uncertainty
    table = [
        [
            atoms.indices[row],
            SYMBOLS[atoms.numbers[row]],
            atoms.names[row],
            *(values[row] for values in columns.values()),
        ]
        for row in rows.tolist()
    ]
    lines = format_table(["atom", "element", "name", *columns], table)
    if prediction.delocalization is not None and most_pairs != 0:
        pairs = prediction.delocalization.tocoo()
        shown = np.flatnonzero((pairs.row < pairs.col) & (pairs.data >= 0.02))
        shown = shown[np.isin(pairs.row[shown], rows) & np.isin(pairs.col[shown], rows)]
        shown = shown[np.argsort(-pairs.data[shown].round(4), kind="stable")][:most_pairs]
        table = [
            [*(f"{atoms.names[r]} {atoms.indices[r]}" for r in (pairs.row[k], pairs.col[k])), pairs.data[k]]
            for k in shown
        ]
        lines += ["", *format_table(["first", "second", "delocalization"], table)] if table else []
    molecules = len(np.unique(prediction.molecules))
    lines += [
        "",
        f"Total charge {_signed(prediction.total_charge)}, {_count(len(atoms), 'atom')}, "
        f"{_count(molecules, 'molecule')}, model {prediction.model.get('name')}.",
    ]
    if len(outside := rows[prediction.outside_domain[rows]]):
        lines.append(f"Outside the model's domain: {_listed(atoms, outside, prediction.uncertainty)}.")
    if prediction.uncertainty is not None:
        doubtful = rows[(prediction.uncertainty[rows] >= _UNCERTAIN) & ~prediction.outside_domain[rows]]
        if len(doubtful):
            lines.append(f"The least certain charges: {_listed(atoms, doubtful, prediction.uncertainty)}.")
    return "\n".join(lines)


def _sample(table: Any, valid: Any) -> Any:
    step = max(1, table.shape[0] * table.shape[1] // _MOST_VALUES)
    rows = np.flatnonzero(valid)[::step]
    return np.asarray(table[rows[0] :: step], np.float64)[valid[rows[0] :: step]]


def _charges(results: Results, valid: Any) -> list[str]:
    header = results.header
    if results.group_charges is not None and 0 < len(header.groups) <= 3 * _MOST_LINES:
        charges = _sample(results.group_charges, valid)
        sizes = map(len, header.groups.values())
        table = zip(header.groups, sizes, charges.mean(axis=0), charges.std(axis=0), strict=True)
        return format_table(["group", "atoms", "mean charge", "s.d."], list(table))
    if results.charges is None or not len(header.reported):
        return []
    charges, numbers = _sample(results.charges, valid), header.atoms.numbers[header.atoms.rows(header.reported)]
    each = {SYMBOLS[number]: charges[:, numbers == number] for number in np.unique(numbers)}
    rows = [[symbol, own.shape[1], own.mean(), own.min(), own.max()] for symbol, own in each.items()]
    return format_table(["element", "atoms", "mean charge", "least", "most"], rows)


def _contacts(results: Results, valid: Any) -> list[str]:
    contacts = results.header.contacts
    if not contacts or "delocalization" not in results.header.pair_units:
        return []
    sums, peaks, closest = np.zeros(len(contacts)), np.zeros(len(contacts)), np.full(len(contacts), np.nan)
    if "contacts" in results.tables:
        for _, records in results.ragged("contacts", most=1 << 18):
            sums += np.bincount(records["contact"], records["delocalization"], len(contacts))
            np.maximum.at(peaks, records["contact"], records["delocalization"].astype(np.float64))
            np.fmin.at(closest, records["contact"], records["com_distance"].astype(np.float64))
    else:
        for start in range(0, len(results), step := _MOST_VALUES // len(contacts)):
            values = np.nan_to_num(results.group_delocalization[start : start + step])
            sums, peaks = sums + values.sum(axis=0, dtype=np.float64), np.maximum(peaks, values.max(axis=0))
            closest = np.fmin(closest, np.fmin.reduce(results.com_distance[start : start + step]))
    order = np.argsort(-sums, kind="stable")[:_MOST_LINES]
    rows = [[" - ".join(contacts[k]), sums[k] / valid.sum(), peaks[k], closest[k]] for k in order]
    more = [f"  and {len(contacts) - len(order):,} weaker contacts"] * (len(contacts) > len(order))
    return format_table(["contact", "mean DI", "peak DI", "closest centres"], rows) + more


def _doubts(results: Results, valid: Any) -> list[str]:
    """The atoms whose charges are least certain, if some are very uncertain or a frame is outside the domain."""
    header = results.header
    if results.uncertainty is None or not len(header.reported):
        return []
    worst, least = _sample(results.uncertainty, valid).max(axis=0), _UNCERTAIN
    if len(outside := np.flatnonzero(results.flags & Flag.OUTSIDE_DOMAIN)):
        for row in outside[:: 1 + len(outside) // 20].tolist():
            worst = np.maximum(worst, results.uncertainty[row])
        least = min(least, 0.5 * worst.max())
    if not len(doubtful := np.flatnonzero(worst >= least)):
        return []
    atoms = header.atoms.take(header.atoms.rows(header.reported))
    return [f"The least certain charges: {_listed(atoms, doubtful, worst)}."]


def _listed(atoms: Atoms, rows: Indices, uncertainty: Any) -> str:
    if uncertainty is not None:
        rows = rows[np.argsort(-uncertainty[rows], kind="stable")]
    named = [
        atoms.describe(row) + ("" if uncertainty is None else f" +/-{uncertainty[row]:.2f}")
        for row in rows[:_MOST_LINES]
    ]
    return ", ".join(named) + (f" and {len(rows) - len(named):,} more" if len(rows) > len(named) else "")


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _signed(charge: int) -> str:
    return f"{charge:+}" if charge else "0"


def format_table(titles: list[str], rows: Sequence[Sequence[Any]]) -> list[str]:
    cells = [titles, *([f"{v:z.4f}" if isinstance(v, float | np.floating) else str(v) for v in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    aligns = ["<" if isinstance(value, str) else ">" for value in rows[0]]
    return [
        "  "
        + "  ".join(f"{cell:{align}{width}}" for cell, align, width in zip(line, aligns, widths, strict=True)).rstrip()
        for line in cells
    ]
