"""What the figures share. Nothing here touches matplotlib's global settings."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from numpy.typing import NDArray

from aimtraj.query.smoothing import Bins
from aimtraj.query.timeline import Timeline

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PINK, SKY, AMBER = PALETTE = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#56B4E9", "#E69F00"
GREY = "#555555"
POINTS = 1500  # along a time axis: about one for each dot of a printed column


def axes(ax: Axes | None, size: tuple[float, float] = (6.5, 3.2)) -> Axes:
    """The user's Axes, or a new figure's."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    return ax


def plain(name: object) -> str:
    """A user's name as text, which matplotlib would otherwise read as mathematics between dollar signs."""
    return str(name).replace("$", r"\$")


def legend(ax: Axes, handles: list[Artist], labels: list[str]) -> None:
    """A key above the plot, where it hides no data."""
    place: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderaxespad": 0.2, "columnspacing": 1.2}
    ax.legend(handles, labels, ncols=min(len(labels), 4), frameon=False, fontsize="small", handlelength=1.4, **place)


def time_axis(ax: Axes, timeline: Timeline) -> None:
    """Label and fit the x axis, and mark where one run gives way to the next."""
    ax.set_xlabel(timeline.axis_label)
    if timeline.axis[-1] > timeline.axis[0]:
        ax.set_xlim(timeline.axis[0], timeline.axis[-1])
    if len(joins := timeline.bounds[1:-1]):
        ax.vlines(timeline.axis[joins], 0, 1, transform=ax.get_xaxis_transform(), colors=GREY, lw=0.6, linestyles=":")


def trace(ax: Axes, timeline: Timeline, values: NDArray[np.floating], color: Any, alpha: float, width: float) -> Artist:
    """Draw a series. Where frames outnumber dots, fill between each dot's extremes, as the whole line would."""
    bins = Bins.of(len(values), POINTS)
    if len(values) <= 2 * POINTS:
        marker = "o" if len(values) == 1 else None
        return ax.plot(timeline.axis, values, color=color, alpha=alpha, lw=width, marker=marker)[0]
    x, low, high = bins.mean(timeline.axis), bins.low(values), bins.high(values)
    return ax.fill_between(x, low, high, color=color, alpha=alpha, lw=width)
