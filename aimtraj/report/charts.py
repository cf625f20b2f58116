"""The series that the page draws, each reduced to a few thousand points with their extremes."""

from base64 import b64encode
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from aimtraj.query.atoms import atom_labels, property_title
from aimtraj.query.contacts import contact_batches, contact_values
from aimtraj.query.smoothing import Bins, coverage
from aimtraj.query.source import pieces
from aimtraj.report.study import Study

_POINTS = 2000
_MOST_OF_A_KIND = 24


def packed(values: ArrayLike, dtype: str = "<f4") -> dict[str, str]:
    """An array as the page's script unpacks it."""
    return {"dtype": dtype, "base64": b64encode(np.ascontiguousarray(values, dtype).tobytes()).decode()}


def chart_data(study: Study) -> dict[str, Any] | None:
    """The time axis, each contact's δ, distance and events, and the other series; None for a single frame."""
    results, timeline = study.results, study.timeline
    if len(timeline) < 2:
        return None
    bins = Bins.of(len(timeline), _POINTS)

    def reduced(values: NDArray[Any]) -> dict[str, Any]:
        values = np.asarray(values, float)[timeline.rows]
        band = {"low": packed(bins.low(values)), "high": packed(bins.high(values))} if bins.merged else {}
        return {"mean": packed(bins.mean(values)), **band}

    batches = list(contact_batches(results, [contact.column for contact in study.contacts]))
    deltas, distances = (
        [reduced(series) for batch in batches for series in contact_values(results, batch, name).T]
        for name in ("delocalization", "com_distance")
    )
    contacts = [
        {
            "delta": delta,
            "distance": distance,
            "shading": packed(_shading(study, timeline.spans(contact.events)), "<f8"),
        }
        for contact, delta, distance in zip(study.contacts, deltas, distances, strict=True)
    ]
    return {
        "x": packed(bins.mean(timeline.axis), "<f8"),
        "range": [timeline.axis[0], timeline.axis[-1]],
        "label": timeline.axis_label,
        "thresholds": [study.detector.on, study.detector.off],
        "contacts": contacts,
        "series": [{"name": name, **reduced(values)} for name, values in _other_series(study)],
    }


def _shading(study: Study, spans: NDArray[np.float64]) -> NDArray[np.float64]:
    """Rows of start, end and the share of that time which is bound."""
    if len(spans) <= _POINTS // 4:
        return np.column_stack([spans, np.ones(len(spans))])
    edges = np.linspace(study.timeline.axis[0], study.timeline.axis[-1], _POINTS // 4 + 1)
    return np.column_stack([edges[:-1], edges[1:], coverage(spans, edges)])


def _other_series(study: Study) -> Iterator[tuple[str, NDArray[Any]]]:
    results, header = study.results, study.results.header
    for name in header.atom_units:
        if f"group/{name}" in results.tables and results.groups:
            leading = [group for contact in study.contacts for group in header.contacts[contact.column]]
            groups = list(dict.fromkeys(leading + results.groups))[:_MOST_OF_A_KIND]
            values = results.tables[f"group/{name}"][:, [results.groups.index(group) for group in groups]]
            yield from zip((f"{group}: {property_title(results, name)}" for group in groups), values.T, strict=True)
    for name in header.pair_units:
        if f"pair/{name}" in results.tables and len(results.pairs):
            ends = atom_labels(header.atoms)[header.atoms.rows(results.pairs[:_MOST_OF_A_KIND])]
            symbol = "δ" if name == "delocalization" else name
            values = results.tables[f"pair/{name}"][:, :_MOST_OF_A_KIND]
            yield from zip((f"{symbol}({first}, {second})" for first, second in ends), values.T, strict=True)
    if "uncertainty" in study.statistics:
        worst = [piece.max(axis=1) for _, piece in pieces(results.uncertainty)]
        yield "Largest uncertainty of a charge (e)", np.concatenate(worst)
    for key in results.tables:
        if key.startswith("series/") and key != "series/step":
            yield key.removeprefix("series/"), np.asarray(results.tables[key])
