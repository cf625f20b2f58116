"""One contact through time, and against distance."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import Patch

from aimtraj.errors import AimtrajError
from aimtraj.events.extrema import BOTH, ONLY_DELOCALIZATION, ONLY_DISTANCE
from aimtraj.plot.style import BLUE, GREEN, ORANGE, POINTS, averaging, axes, draw_series, legend, plain, time_axis
from aimtraj.query.contacts import DELOCALIZATION, contact_values
from aimtraj.query.smoothing import coverage, running_mean
from aimtraj.query.source import Source, as_results
from aimtraj.query.timeline import Timeline, inherited_dt
from aimtraj.results import Contact, Results

if TYPE_CHECKING:
    import pandas as pd

_SHADE = 0.16
_MOST_DOTS = 5000
_DISTANCE = "COM distance (Å)"


def contact(
    results: Source,
    contact: Contact | None = None,
    *,
    events: pd.DataFrame | None = None,
    extrema: pd.DataFrame | None = None,
    window: float | None = None,
    distance: bool = True,
    property: str = DELOCALIZATION,
    dt: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A contact's δ through time, raw and averaged, with the centre-of-mass distance and shaded events.

    Parameters
    ----------
    events, extrema : DataFrame, optional
        From `binding_events`, to shade, and from `compare_extrema`, to mark.
    window : float, optional
        The running mean's width in ps (in frames where times are unknown); 0 for none. Default: 0.4-2% of the run.
    distance : bool
        Draw the distance on a second y axis.
    property : str
        Another pair property, in place of δ.
    dt : float, optional
        ps between trajectory frames, in place of the result's clock. Default: that of `events`.
    """
    results = as_results(results)
    column = results.contact_column(contact)
    timeline = Timeline.of(results, inherited_dt(dt, events, extrema))
    rows = timeline.rows[timeline.select()]
    values = contact_values(results, [column], property)[rows, 0]
    window = averaging(timeline, window)
    ax = axes(ax)
    symbol = "δ" if property == DELOCALIZATION else property
    averaged = f", mean over {window:,g} {'ps' if timeline.timed else 'frames'}" if window else ""
    key = {symbol + averaged: draw_series(ax, timeline, values, BLUE, window)}
    twin = None
    if distance and not np.isnan(distances := contact_values(results, [column], "com_distance")[rows, 0]).all():
        twin = ax.twinx()
        # Extrema are those of the series as it is, and in a long run two pale bands would hide each other.
        if window and extrema is None and len(rows) > 2 * POINTS:
            distances = running_mean(distances, timeline, window)
            key["mean distance"] = draw_series(twin, timeline, distances, ORANGE, 0, 1)
        else:
            key["distance"] = draw_series(twin, timeline, distances, ORANGE, 0, 1)
        twin.set_ylabel(_DISTANCE, color=ORANGE)
        twin.tick_params(axis="y", labelcolor=ORANGE)
    if events is not None and len(events := _of_contact(events, results.contacts[column])):
        key["bound"] = _shade(ax, timeline, events)
    if extrema is not None:
        key |= _mark(ax, twin, timeline, extrema)
    if not (values < 0).any():
        ax.set_ylim(bottom=0)
    ax.set_ylabel(_contact_label(results, column, property), color=BLUE)
    time_axis(ax, timeline)
    legend(ax, key)
    return ax


def against_distance(
    results: Source,
    contact: Contact | None = None,
    *,
    property: str = DELOCALIZATION,
    dt: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A contact's δ against its centre-of-mass distance: frames coloured by time or, in a long run, counted.

    A spread of δ at one distance is the orientation that the distance cannot see. Parameters are as in `contact`.
    """
    results = as_results(results)
    column = results.contact_column(contact)
    timeline = Timeline.of(results, dt)
    x, y = (contact_values(results, [column], name)[timeline.rows, 0] for name in ("com_distance", property))
    known = np.isfinite(x) & np.isfinite(y)
    if not known.any():
        raise AimtrajError("This contact has no centre-of-mass distance in any frame. Plot it through time instead.")
    ax = axes(ax, (4.6, 3.6))
    if known.sum() <= _MOST_DOTS:
        dots = ax.scatter(x[known], y[known], c=timeline.axis[known], s=9, lw=0, cmap="viridis")
        ax.figure.colorbar(dots, ax=ax, label=timeline.axis_label)
    else:
        cells = ax.hist2d(x[known], y[known], bins=100, cmin=1, norm="log", cmap="viridis", rasterized=True)[3]
        ax.use_sticky_edges = False
        ax.autoscale()
        ax.figure.colorbar(cells, ax=ax, label="Frames")
    ax.set(xlabel=_DISTANCE, ylabel=_contact_label(results, column, property))
    return ax


def _mark(ax: Axes, twin: Axes | None, timeline: Timeline, extrema: pd.DataFrame) -> dict[str, Artist]:
    marks = (
        (BOTH, "both", ax, "delocalization", "o", "black", "black"),
        (ONLY_DELOCALIZATION, "δ only", ax, "delocalization", "^", BLUE, "white"),
        (ONLY_DISTANCE, "distance only", twin, "distance", "v", ORANGE, "white"),
    )
    key: dict[str, Artist] = {}
    for kind, name, target, column, marker, edge, face in marks:
        if target is not None and len(found := extrema[extrema["seen_by"] == kind]):
            x = timeline.axis[timeline.places(found["row"])]
            many = len(found) > _MOST_DOTS
            key[name] = target.plot(x, found[column], marker, mec=edge, mfc=face, ms=5, rasterized=many)[0]
    return key


def _contact_label(results: Results, column: int, name: str) -> str:
    groups = plain(", ".join(results.contacts[column]))
    unit = results.header.pair_units[name]
    return f"δ({groups})" if name == DELOCALIZATION else plain(f"{name} ({unit}): " if unit else f"{name}: ") + groups


def _of_contact(events: pd.DataFrame, groups: tuple[str, str]) -> pd.DataFrame:
    """From a table of several contacts' events, this one's. Another contact's alone may be shaded on purpose."""
    if "first_group" not in events or len(events.drop_duplicates(["first_group", "second_group"])) == 1:
        return events
    return events[(events["first_group"] == groups[0]) & (events["second_group"] == groups[1])]


def _shade(ax: Axes, timeline: Timeline, events: pd.DataFrame) -> Artist:
    spans = timeline.spans(events)
    colors = np.tile(to_rgba(GREEN, _SHADE), (min(len(spans), POINTS // 5), 1))
    if len(spans) > len(colors):  # too many to tell apart: shade each stretch by how much of it is bound
        edges = np.linspace(timeline.axis[0], timeline.axis[-1], len(colors) + 1)
        colors[:, 3] *= coverage(spans, edges)
        spans = np.column_stack([edges[:-1], edges[1:]])
    bars = [(start, end - start) for start, end in spans]
    ax.broken_barh(bars, (0, 1), transform=ax.get_xaxis_transform(), facecolors=colors, lw=0, zorder=0, gid="events")
    return Patch(color=GREEN, alpha=_SHADE, lw=0)
