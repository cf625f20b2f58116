"""The maxima of δ against the minima of the distance, after Gallegos et al., Nat. Commun. 15, 4345 (2024)."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from aimtraj.errors import AimtrajError
from aimtraj.query.contacts import contact_values
from aimtraj.query.smoothing import running_mean
from aimtraj.query.source import Source, as_results
from aimtraj.query.timeline import Timeline, inherited_dt
from aimtraj.results import Contact

if TYPE_CHECKING:
    import pandas as pd

BOTH, ONLY_DELOCALIZATION, ONLY_DISTANCE = "both", "delocalization", "distance"
_PAPER_TOLERANCE = 0.01  # ps
_REACH = 2001  # frames in which a peak's prominence is measured: unbounded, a drifting series takes quadratic time


def compare_extrema(
    results: Source,
    contact: Contact | None = None,
    *,
    event: Any = None,
    tolerance: float | None = None,
    window: float = 0,
    prominence: float = 0.02,
    depth: float = 0.05,
    dt: float | None = None,
) -> pd.DataFrame:
    """The maxima of a contact's δ and the minima of its centre-of-mass distance, and which of them coincide.

    Parameters
    ----------
    results : Results or path
    contact : (str, str), optional
    event : Series, optional
        A row of `binding_events`: use only its frames.
    tolerance : float, optional
        A maximum and a minimum this many ps apart coincide. Default: 0.01 ps as in the paper, or one frame if longer.
    window : float
        Average both series over this many ps first.
    prominence, depth : float
        How far a maximum of δ, and a minimum of the distance (Å), must stand out from its surroundings.
    dt : float, optional
        ps between trajectory frames, in place of the result's clock. Default: that of `event`.

    Returns
    -------
    DataFrame
        A row for each maximum of δ and each other minimum of the distance, in order: `time`, `seen_by` ("both",
        "delocalization" or "distance"), `delocalization`, `distance`, the `offset` in ps from a maximum to the nearest
        minimum, and its `frame`, `row` and `run`.
    """
    import pandas as pd

    results = as_results(results)
    column = results.contact_column(contact)
    dt = inherited_dt(dt, event)
    timeline = Timeline.of(results, dt)
    timeline.require_times("comparing extrema")
    tolerance = max(_PAPER_TOLERANCE, timeline.step) if tolerance is None else tolerance
    if not min(tolerance, prominence, depth) >= 0:
        raise AimtrajError("tolerance, prominence and depth cannot be negative. Give 0 or more.")
    delta, distance = (
        running_mean(contact_values(results, [column], name)[timeline.rows, 0], timeline, window)
        for name in ("delocalization", "com_distance")
    )
    chosen = timeline.select(event)
    found = []
    for run in timeline.runs():
        inside = chosen[np.searchsorted(chosen, run.start) : np.searchsorted(chosen, run.stop)]
        maxima, minima = _peaks(delta, inside, prominence), _peaks(-distance, inside, depth)
        offsets = _nearest(timeline.times[maxima], timeline.times[minima])
        reach = tolerance + 1e-3 * timeline.step
        lone = minima[~(np.abs(_nearest(timeline.times[minima], timeline.times[maxima])) <= reach)]
        found.append((maxima, np.where(np.abs(offsets) <= reach, BOTH, ONLY_DELOCALIZATION), offsets))
        found.append((lone, np.full(len(lone), ONLY_DISTANCE), np.full(len(lone), np.nan)))
    places, kinds, offsets = map(np.concatenate, zip(*found, strict=True))
    table = pd.DataFrame(
        {
            "time": timeline.times[places],
            "seen_by": kinds,
            "delocalization": delta[places],
            "distance": distance[places],
            "offset": offsets,
            "frame": timeline.frames[places],
            "row": timeline.rows[places],
            "run": timeline.run_of(places),
        }
    )
    table.attrs["dt"] = dt
    return table.iloc[np.argsort(places)].reset_index(drop=True)


def _peaks(values: NDArray[np.float64], places: NDArray[np.intp], prominence: float) -> NDArray[np.intp]:
    from scipy.signal import find_peaks

    places = places[~np.isnan(values[places])]
    return places[find_peaks(values[places], prominence=prominence, wlen=_REACH)[0]]


def _nearest(times: NDArray[np.float64], others: NDArray[np.float64]) -> NDArray[np.float64]:
    """From each time to the nearest of some ascending others; NaN if there are none."""
    if not len(others):
        return np.full(len(times), np.nan)
    return others[np.searchsorted((others[1:] + others[:-1]) / 2, times)] - times
