"""The page's text and tables. Every name passes through `markup`, which escapes it."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from string.templatelib import Template
from typing import Any

import numpy as np

from aimtraj.events.kinetics import Sample, kinetics_of
from aimtraj.query.atoms import atom_labels, moments, property_title, symbols
from aimtraj.query.structures import OUTSIDE_DOMAIN
from aimtraj.report.study import ContactStudy, Study
from aimtraj.system.records import Flag

MOST_TABLE_ATOMS = 10_000
_PAIRS = 12
_CHOSEN_PAIRS = 1000
_FLAGS = {
    Flag.INVALID: "Frames with unusable coordinates, left out",
    Flag.OUTSIDE_DOMAIN: "Frames with atoms outside the model's domain",
    Flag.BONDS_CHANGED: "Frames whose bonds differ from the first",
}


class Html(str):
    """Markup that is already safe."""


def markup(template: Template) -> Html:
    """A t-string with its values escaped, but for those that are `Html` or lists of it."""
    return Html("".join(p if isinstance(p, str) else _safe(p.value, p.format_spec) for p in template))


def _safe(value: Any, spec: str = "") -> str:
    if isinstance(value, list):
        return "".join(map(_safe, value))
    return value if isinstance(value, Html) else escape(format(value, spec))


def _number(value: float, spec: str = ".4f") -> str:
    return "" if np.isnan(value) else format(value, spec)


def _table(name: str, headings: Sequence[str], rows: Iterable[tuple[Any, Sequence[Any]]]) -> Html:
    """Rows are a key, which the script acts on when one is clicked, and cells."""
    head = [markup(t'<th tabindex="0">{heading}</th>') for heading in headings]
    body = [
        markup(t'<tr data-key="{key}" tabindex="0">{[markup(t"<td>{cell}</td>") for cell in cells]}</tr>')
        for key, cells in rows
    ]
    parts = markup(t"<thead><tr>{head}</tr></thead><tbody>{body}</tbody>")
    return markup(t'<div class="scroll"><table class="{name}">{parts}</table></div>')


def _facts(facts: Mapping[str, Any]) -> Html:
    return markup(
        t"<dl>{[markup(t'<div><dt>{name}</dt><dd>{value}</dd></div>') for name, value in facts.items()]}</dl>"
    )


def summary(study: Study) -> Html:
    """What was computed, and anything amiss with its frames."""
    results, timeline = study.results, study.timeline
    facts: dict[str, Any] = {"Atoms reported": f"{len(results.atom_indices):,}"} if study.statistics else {}
    if len(results) > 1:
        facts["Frames"] = f"{len(results):,}"
        facts["Time"] = f"{np.ptp(timeline.axis):,g} ps" if timeline.timed else "unknown"
    else:
        series = (key.removeprefix("series/") for key in results.tables if key.startswith("series/"))
        facts |= {name.replace("_", " ").capitalize(): f"{results[name][0]:.4g}" for name in series}
    if results.groups:
        facts |= {"Groups": f"{len(results.groups):,}", "Contacts": f"{len(results.contacts):,}"}
    facts |= {"Total charge": f"{results.header.total_charge:+d}".replace("+0", "0")}
    facts |= {"Model": results.header.model.get("name", "unnamed")}
    counts = {text: int(np.count_nonzero(results.flags & flag)) for flag, text in _FLAGS.items()}
    counts["Frames replaced by a restart's"] = len(results) - len(timeline)
    notes = [markup(t'<p class="note">{text}: {count:,}</p>') for text, count in counts.items() if count]
    if outside := results.header.provenance.get(OUTSIDE_DOMAIN):
        notes = [markup(t'<p class="note">Outside the domain of the model: {outside}</p>')]
    return markup(t"{_facts(facts)}{notes}")


def contacts(study: Study) -> Html:
    """The strongest contacts, and a panel for each of which the script shows one."""
    if not study.contacts:
        return Html()
    rows, panels = [], []
    for k, contact in enumerate(study.contacts):
        kinetics = kinetics_of(
            [Sample(study.results, study.timeline, [contact.column], contact.events)], contact.events
        )
        figures = _number(contact.mean), _number(contact.peak), _number(kinetics.occupancy.value, ".1%")
        rows.append((k, [study.contact_name(contact), *figures, len(contact.events)]))
        panels.append(
            markup(
                t'<section data-contact="{k}"><h2>{study.contact_name(contact)}</h2>{_facts(kinetics.summary())}'
                t'<div class="columns"><div>{_events(study, contact)}</div><div>{_pairs(study, contact)}</div></div>'
                t"</section>"
            )
        )
    total = len(study.results.contacts)
    if total == 1:
        return panels[0]
    heading = "Contacts" if total == len(rows) else f"The strongest {len(rows)} of {total:,} contacts"
    table = _table("contacts", ["Contact", "Mean δ", "Peak δ", "Occupancy", "Events"], rows)
    return markup(t"{panels}<section><h2>{heading}</h2>{table}</section>")


def _events(study: Study, contact: ContactStudy) -> Html:
    detector, events, timed = study.detector, contact.longest_events, study.timeline.timed
    rule = markup(
        t'<p class="hint">Bound from δ ≥ {detector.on:g} until δ ≤ {detector.off:g}; shortest event '
        t"{detector.min_duration:g} ps, tolerated gap {detector.max_gap:g} ps. Intervals are 95%.</p>"
    )
    if events.empty:
        return markup(t"<h3>No binding events</h3>{rule}")
    heading = (
        "Events"
        if len(events) == len(contact.events)
        else f"The longest {len(events)} of {len(contact.events):,} events"
    )
    when = {"start": "Start (ps)", "end": "End (ps)", "duration": "Duration (ps)"}
    when = when if timed else {"first_frame": "First frame", "last_frame": "Last frame"}
    rows = (
        (
            (start + end) / 2,
            [
                *(f"{event[name]:.7g}" if timed else f"{event[name]}" for name in when),
                _number(event["mean_delocalization"]),
                _number(event["peak_delocalization"]),
                _number(event["min_distance"], ".2f"),
                ["", "start", "end", "both ends"][event["open_start"] + 2 * event["open_end"]],
            ],
        )
        for event, (start, end) in zip(events.to_dict("records"), study.timeline.spans(events).tolist(), strict=True)
    )
    table = _table("events", [*when.values(), "Mean δ", "Peak δ", "Closest (Å)", "Open at"], rows)
    return markup(t"<h3>{heading}</h3>{table}{rule}")


def _pairs(study: Study, contact: ContactStudy) -> Html:
    if contact.pairs is None or contact.pairs.empty:
        return Html()
    atoms, total = study.results.header.atoms, contact.pairs["mean"].sum() or np.nan
    labels = atom_labels(atoms)
    rows = (
        (f"{atoms.indices[a]} {atoms.indices[b]}", [labels[a], labels[b], _number(mean), _number(mean / total, ".1%")])
        for a, b, mean in contact.pairs[["first", "second", "mean"]].head(_PAIRS).itertuples(index=False)
    )
    table = _table("atoms", [*study.results.header.contacts[contact.column], "Mean δ", "Share"], rows)
    return markup(t"<h3>Atom pairs that carry it</h3>{table}")


def uncertainty(study: Study) -> Html:
    """How sure the model is of the charges."""
    if "uncertainty" not in study.statistics or np.isnan(means := study.statistics["uncertainty"][0]).all():
        return Html()
    atoms = study.results.header.atoms
    labels = atom_labels(atoms)[atoms.rows(study.results.atom_indices)]
    worst = ", ".join(f"{labels[k]} (±{means[k]:.3f})" for k in np.argsort(-means)[:3])
    facts = _facts({"Median atom": f"±{np.nanmedian(means):.3f} e", "Least certain": worst})
    hint = "Half the width of each charge's 90% interval, averaged over the frames."
    return markup(t'<section><h2>Uncertainty</h2>{facts}<p class="hint">{hint}</p></section>')


def atoms(study: Study) -> Html:
    """Each reported atom's values, or their means and standard deviations."""
    results, many = study.results, len(study.results) > 1
    if not study.statistics:
        return Html()
    rows = results.header.atoms.rows(results.atom_indices[:MOST_TABLE_ATOMS])
    columns: list[tuple[str, Any]] = [
        ("Index", results.atom_indices[:MOST_TABLE_ATOMS]),
        ("Atom", atom_labels(results.header.atoms)[rows]),
        ("Element", symbols(results.header.atoms)[rows]),
    ]
    sums = {}
    for name, (mean, deviation) in study.statistics.items():
        columns.append((property_title(results, name), map(_number, mean)))
        if many and name in results.header.atom_units:
            columns.append(("s.d.", map(_number, deviation)))
        if name.endswith("charges"):
            sums[f"{property_title(results, name)}, summed"] = f"{mean.sum():+z.4f}"
    heading = "Atoms" + (", averaged over the frames" if many else "")
    if len(rows) < len(results.atom_indices):
        heading += f": the first {len(rows):,}"
    cells = zip(*(values for _, values in columns), strict=False)
    table = _table("atoms", [name for name, _ in columns], ((row[0], row) for row in cells))
    return markup(t"<section><h2>{heading}</h2>{_facts(sums)}{table}</section>")


def chosen_pairs(study: Study) -> Html:
    """The δ of a structure's bonds, or of the pairs that a run kept."""
    results, atoms = study.results, study.results.header.atoms
    if results.pair_delocalization is None or not len(results.pairs):
        return Html()
    means, labels = moments(results, results.pair_delocalization, study.timeline.rows)[0], atom_labels(atoms)
    order = np.argsort(-means, kind="stable")[:_CHOSEN_PAIRS]
    rows = (
        (f"{a} {b}", [*labels[atoms.rows(np.array([a, b]))], _number(mean)])
        for (a, b), mean in zip(results.pairs[order].tolist(), means[order], strict=True)
    )
    table = _table("atoms", ["Atom", "Atom", "Mean δ" if len(results) > 1 else "δ"], rows)
    heading = "Pairs" if len(order) == len(means) else f"The strongest {len(order):,} pairs"
    return markup(t"<section><h2>{heading}</h2>{table}</section>")


def provenance(study: Study) -> Html:
    """The model and the command."""
    header = study.results.header
    facts = {f"model {key}": value for key, value in header.model.items()} | dict(header.provenance)
    text = {key: " ".join(map(str, value)) if isinstance(value, list) else value for key, value in facts.items()}
    given = {key: str(value) for key, value in text.items() if value is not None}
    return markup(t"<details><summary>How this was computed</summary>{_facts(given)}</details>")
