"""Many contacts at once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Normalize, PowerNorm
from numpy.typing import NDArray

from aimtraj.errors import AimtrajError
from aimtraj.explanation import contact_map
from aimtraj.plot.style import POINTS, axes, color_scale, name_ticks, plain, time_axis
from aimtraj.query.contacts import (
    DELOCALIZATION,
    contact_batches,
    contact_columns,
    contact_names,
    contact_statistics,
    contact_values,
)
from aimtraj.query.smoothing import Bins
from aimtraj.query.source import Source, as_results
from aimtraj.query.timeline import Timeline
from aimtraj.results import Contact


def barcode(
    results: Source,
    contacts: str | Sequence[Contact] | None = None,
    *,
    top: int = 20,
    property: str = DELOCALIZATION,
    dt: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A row for each contact, coloured by its δ through time.

    Parameters
    ----------
    contacts : list of (str, str), or str, optional
        Some contacts, or all of one group's. Default: all.
    top : int
        Of more contacts than this, show those with the greatest mean, in their own order.
    """
    results = as_results(results)
    columns = contact_columns(results, contacts)
    timeline = Timeline.of(results, dt)
    rows = timeline.rows[timeline.select()]
    if len(columns) > top:
        means = np.abs(contact_statistics(results, rows, property)[0][columns])
        strongest = np.argsort(-means, kind="stable")[: max(1, min(top, np.count_nonzero(means)))]
        columns = [columns[k] for k in np.sort(strongest)]
    bins = Bins.of(len(rows), POINTS)
    batches = (contact_values(results, batch, property) for batch in contact_batches(results, columns))
    values = np.array([bins.mean(series[rows]) for batch in batches for series in batch.T])
    edges = np.append(timeline.axis[bins.starts], timeline.axis[-1] + timeline.step) - timeline.step / 2
    ax = axes(ax, (6.5, 1.3 + 0.18 * max(4, len(columns))))
    mesh = ax.pcolormesh(edges, np.arange(len(columns) + 1) - 0.5, values, rasterized=True, **_colors(values))
    ax.figure.colorbar(mesh, ax=ax, label="δ" if property == DELOCALIZATION else plain(property))
    name_ticks(ax.yaxis, contact_names(results, columns))
    ax.set_ylim(len(columns) - 0.5, -0.5)
    time_axis(ax, timeline)
    return ax


def residue_map(
    results: Source,
    contact: Contact | None = None,
    *,
    event: Any = None,
    least: float = 0.001,
    property: str = DELOCALIZATION,
    dt: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The matrix of `contact_map`, less the rows and columns whose mean δ never reaches `least`."""
    table = contact_map(results, contact, event=event, property=property, dt=dt)
    strong = table.abs() >= least
    table = table.loc[strong.any(axis=1), strong.any(axis=0)]
    if table.empty:
        raise AimtrajError(f"No mean δ reaches {least}, so there is no map to draw. Give a lower `least`.")
    if len(table) < len(table.columns):  # names read better down the side
        table = table.T
    ax = axes(ax, (min(6, 2.6 + 0.3 * len(table.columns)), min(5.4, 2 + 0.2 * len(table))))
    image = ax.imshow(table, aspect="auto", interpolation="nearest", **_colors(table.to_numpy()))
    ax.figure.colorbar(image, ax=ax, label="Mean " + ("δ" if property == DELOCALIZATION else plain(property)))
    name_ticks(ax.yaxis, list(table.index))
    name_ticks(ax.xaxis, list(table.columns), rotation=90 * (len(table.columns) > 3))
    return ax


def _colors(values: NDArray[np.floating]) -> dict[str, Any]:
    """From white, on a square-root scale so that a hydrogen bond shows beside a covalent one. Grey is unknown."""
    name, low, high = color_scale(np.append(values, 0))
    norm = Normalize(low, high) if low < 0 else PowerNorm(0.5, 0, high)
    return {"cmap": colormaps[name if low < 0 else "Blues"].with_extremes(bad="0.8"), "norm": norm}
