"""One contact through time, and against distance."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import Patch

from aimtraj.plot.style import BLUE, GREEN, ORANGE, POINTS, axes, legend, plain, time_axis, trace
from aimtraj.query.contacts import DELOCALIZATION, contact_values
from aimtraj.query.smoothing import running_mean
from aimtraj.query.source import Source, as_results
from aimtraj.query.timeline import Timeline
from aimtraj.results import Contact, Results

if TYPE_CHECKING:
    import pandas as pd

_SHADE = 0.16


def contact(
    results: Source,
    contact: Contact | None = None,
    *,
    events: pd.DataFrame | None = None,
    window: float | None = None,
    distance: bool = True,
    property: str = DELOCALIZATION,
    dt: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A contact's δ through time, raw and averaged, with the centre-of-mass distance and shaded events.

    Parameters
    ----------
    events : DataFrame, optional
        From `binding_events`.
    window : float, optional
        The running mean's width in ps (in frames where times are unknown); 0 for none. Default: a fiftieth of the run.
    distance : bool
        Draw the distance on a second y axis.
    property : str
        Another pair property, in place of δ.
    dt : float, optional
        ps between trajectory frames, in place of the result's clock. Default: that of `events`.
    """
    results = as_results(results)
    column = results.contact_column(contact)
    timeline = Timeline.of(results, events.attrs.get("dt") if dt is None and events is not None else dt)
    rows = timeline.rows[timeline.select()]
    values = contact_values(results, [column], property)[rows, 0]
    window = np.ptp(timeline.axis) / 50 if window is None else window
    averaged = not 0 <= window < 2 * timeline.step
    ax = axes(ax)
    symbol = "δ" if property == DELOCALIZATION else plain(property)
    key = {symbol: trace(ax, timeline, values, BLUE, *((0.3, 0.6) if averaged else (1, 1.3)))}
    if averaged:
        span = f"{window:.3g} {'ps' if timeline.timed else 'frames'}"
        key[f"mean over {span}"] = trace(ax, timeline, running_mean(values, timeline, window), BLUE, 1, 1.5)
    if distance and not np.isnan(distances := contact_values(results, [column], "com_distance")[rows, 0]).all():
        twin = ax.twinx()
        if len(distances) > 2 * POINTS and averaged:  # a second band would hide the first
            distances = running_mean(distances, timeline, window)
        key["distance"] = trace(twin, timeline, distances, ORANGE, 0.9, 1)
        twin.set_ylabel("Centre-of-mass distance (Å)", color=ORANGE)
        twin.tick_params(axis="y", labelcolor=ORANGE)
    if events is not None and len(events := _of_contact(events, results.contacts[column])):
        key["bound"] = _shade(ax, timeline, events)
    if not (values < 0).any():
        ax.set_ylim(bottom=0)
    ax.set_ylabel(_contact_label(results, column, property), color=BLUE)
    time_axis(ax, timeline)
    legend(ax, list(key.values()), list(key))
    return ax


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
        spans = spans[np.argsort(spans[:, 0])]
        edges = np.linspace(timeline.axis[0], timeline.axis[-1], len(colors) + 1)
        elapsed = np.cumsum(np.column_stack([np.zeros(len(spans)), np.diff(spans)]))
        colors[:, 3] *= np.clip(np.diff(np.interp(edges, spans.ravel(), elapsed)) / np.diff(edges), 0, 1)
        spans = np.column_stack([edges[:-1], edges[1:]])
    bars = [(start, end - start) for start, end in spans]
    ax.broken_barh(bars, (0, 1), transform=ax.get_xaxis_transform(), facecolors=colors, lw=0, zorder=0, gid="events")
    return Patch(color=GREEN, alpha=_SHADE, lw=0)
