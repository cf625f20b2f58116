"""The tables of `explain`, `binding_sites` and `binding_kinetics` as figures."""

from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from aimtraj.events import Estimate, Kinetics
from aimtraj.plot.style import BLUE, GREY, ORANGE, PALETTE, axes, legend, name_ticks

if TYPE_CHECKING:
    import pandas as pd


def pairs(explanation: pd.DataFrame, *, top: int = 10, ax: Axes | None = None) -> Axes:
    """The first rows of `explain`: each pair's share of δ beside its importance for δ's changes."""
    table = explanation.head(top)
    ends = table[["first_atom", "second_atom"] if "first_atom" in table else ["first", "second"]]
    ax = axes(ax, (4.6, 1.2 + 0.28 * max(3, len(table))))
    places = np.arange(len(table))
    shares = ax.barh(places - 0.2, table["share"], 0.4, color=BLUE)
    weights = ax.barh(places + 0.2, table["importance"], 0.4, color=ORANGE)
    name_ticks(ax.yaxis, [f"{first} – {second}" for first, second in ends.to_numpy()])
    ax.yaxis.set_inverted(True)
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    if len(table):
        legend(ax, {"share of δ": shares[0], "PCA importance": weights[0]})
    return ax


def sites(periods: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """The periods of `binding_sites`, in a row for each site."""
    timed = bool(periods["start"].notna().all())
    names = sorted(set(periods["site"]))
    ax = axes(ax, (6.5, 1 + 0.25 * max(3, len(names))))
    for place, name, color in zip(range(len(names)), names, cycle(PALETTE)):
        own = periods[periods["site"] == name]
        start, end = (own["start"], own["end"]) if timed else (own["first_frame"], own["last_frame"] + 1)
        ax.broken_barh(list(zip(start, end - start, strict=True)), (place - 0.35, 0.7), color=color, lw=0)
    name_ticks(ax.yaxis, names)
    ax.yaxis.set_inverted(True)
    ax.set_xlabel("Time (ps)" if timed else "Frame")
    return ax


def survival(kinetics: Kinetics, *, ax: Axes | None = None) -> Axes:
    """The share of events that outlast each duration, beside the exponential that one off rate would give."""
    curve, rate = kinetics.survival, kinetics.off_rate
    ax = axes(ax, (4.4, 3.3))
    durations = np.append(0, curve.index)
    key = {"events": ax.step(durations, np.append(1, curve), where="post", color=BLUE)[0]}
    if rate.value > 0:
        x = np.linspace(0, max(durations[-1], 1 / rate.value), 200)
        ax.fill_between(x, np.exp(-rate.high * x), np.exp(-rate.low * x), color=GREY, alpha=0.2, lw=0)
        key[f"residence time {Estimate(1 / rate.value)} ps"] = ax.plot(x, np.exp(-rate.value * x), "--", color=GREY)[0]
    ax.set(xlabel="Duration (ps)", ylabel="Still bound", xlim=(0, None), ylim=(0, 1.02))
    legend(ax, key)
    return ax
