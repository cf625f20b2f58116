"""What the figures share. Nothing here touches matplotlib's global settings."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from aimtraj.query.smoothing import Bins, default_window, running_mean
from aimtraj.query.timeline import Timeline

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PINK, SKY, AMBER = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#56B4E9", "#E69F00"
GREY = "#555555"
PALETTE = BLUE, ORANGE, GREEN, PINK, SKY, AMBER, GREY, "#B8A900"
POINTS = 1000  # along a time axis: about one for each dot of a printed column
_MOST_TICKS = 40


def axes(ax: Axes | None, size: tuple[float, float] = (6.5, 3.2)) -> Axes:
    """The user's Axes, or a new figure's."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    return ax


def plain(name: object) -> str:
    """A user's name as text, which matplotlib would otherwise read as mathematics between dollar signs."""
    return str(name).replace("$", r"\$")


def color_scale(values: NDArray[np.floating]) -> tuple[str, float, float]:
    """A colour map and its limits: red through white to blue about zero for values of both signs."""
    known = values[np.isfinite(values)]
    low, high = (float(known.min()), float(known.max())) if len(known) else (0, 1)
    if low < 0 < high:
        return "RdBu", -max(-low, high), max(-low, high)
    return "viridis", low, high if high > low else low + 1e-3


def legend(ax: Axes, key: Mapping[str, Artist]) -> None:
    """A key above the plot, where it hides no data."""
    place: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderaxespad": 0.2, "columnspacing": 1.2}
    # Entries are named afterwards, as matplotlib would drop a name that starts with an underscore.
    made = ax.legend(
        key.values(),
        ["-"] * len(key),
        ncols=5 if len(key) == 5 else 4,
        frameon=False,
        fontsize="small",
        handlelength=1.4,
        **place,
    )
    for text, name in zip(made.get_texts(), key, strict=True):
        text.set_text(plain(name))


def name_ticks(axis: Axis, names: Sequence[object], **style: Any) -> None:
    """Label rows or columns 0, 1, 2..., as many as can be read."""
    places = range(0, len(names), max(1, -(-len(names) // _MOST_TICKS)))
    axis.set_ticks(places, [plain(names[k]) for k in places], fontsize="small" if len(places) < 25 else 7, **style)


def time_axis(ax: Axes, timeline: Timeline) -> None:
    """Label and fit the x axis, and mark where one run gives way to the next."""
    ax.set_xlabel(timeline.axis_label)
    if timeline.axis[-1] > timeline.axis[0]:
        ax.set_xlim(timeline.axis[0], timeline.axis[-1])
    if len(joins := timeline.bounds[1:-1]):
        ax.vlines(timeline.axis[joins], 0, 1, transform=ax.get_xaxis_transform(), colors=GREY, lw=0.6, linestyles=":")


def averaging(timeline: Timeline, window: float | None) -> float:
    """The window of the running mean; 0 where it would cover a single frame."""
    window = default_window(timeline.axis) if window is None else window
    return 0 if 0 <= window < 2 * timeline.step else window


def draw_series(
    ax: Axes, timeline: Timeline, values: NDArray[np.floating], color: str, window: float, width: float = 1.5
) -> Artist:
    """Draw a series, pale beneath its running mean if there is a window, and return its entry for a key.

    Where frames outnumber dots, the pale part fills between each dot's extremes, as the whole line would.
    """
    bins, crowded = Bins.of(len(values), POINTS), len(values) > 2 * POINTS
    alpha = 0.25 if window else 1
    if crowded:
        extremes = bins.low(values), bins.high(values)
        ax.fill_between(bins.mean(timeline.axis), *extremes, color=color, alpha=alpha, lw=0 if window else 0.8)
    else:
        marker = "o" if len(values) == 1 else None
        ax.plot(timeline.axis, values, color=color, alpha=alpha, lw=0.7 if window else width, marker=marker)
    if window:
        mean = running_mean(values, timeline, window)
        ax.plot(*((bins.mean(timeline.axis), bins.mean(mean)) if crowded else (timeline.axis, mean)), c=color, lw=width)
    return Line2D([], [], color=color, lw=width)
