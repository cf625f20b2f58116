"""The binding events of a finished run."""

import warnings
from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import TYPE_CHECKING

import numpy as np

from aimtraj.errors import AimtrajWarning
from aimtraj.events.detector import ON, Event, EventDetector, event_table
from aimtraj.query.contacts import contact_batches, contact_columns, contact_statistics, contact_values
from aimtraj.query.source import Source, as_results
from aimtraj.query.timeline import GIVE_DT, NO_TIMES, Timeline
from aimtraj.results import Contact, Results

if TYPE_CHECKING:
    import pandas as pd

_FEED = 1 << 16  # frames at a time


def binding_events(
    results: Source,
    contact: Contact | str | Sequence[Contact] | None = None,
    *,
    on: float = ON,
    off: float | None = None,
    min_duration: float = 0,
    max_gap: float = 0,
    dt: float | None = None,
) -> pd.DataFrame:
    """The periods in which two groups share electrons.

    Parameters
    ----------
    results : Results or path
    contact : (str, str), list of them, or str, optional
        One contact, several, or every contact of one group. Default: all.
    on, off : float
        A contact binds when δ reaches `on`, just under the weakest hydrogen bond's by default, and lets go when δ
        falls to `off` (default: a quarter of `on`).
    min_duration, max_gap : float
        In ps. Events no more than `max_gap` apart are joined, and then those shorter than `min_duration` are dropped.
    dt : float, optional
        ps between trajectory frames, in place of the result's clock. With neither, times are NaN.

    Returns
    -------
    DataFrame
        A row for each event. `start` is its first bound frame's time and `end` the next unbound frame's, or the run's
        last; `duration` is their difference, in ps. Then `mean_delocalization`, `peak_delocalization`, `min_distance`
        (Å, between centres of mass), `open_start` and `open_end` (it may reach beyond the run), `first_frame`,
        `last_frame` and `n_frames` (bound, inclusive), the same frames' `first_row` and `last_row` in the result,
        the `first_group` and `second_group`, the `run`, and the `replica` where there are replicas.
    """
    results = as_results(results)
    detector = EventDetector(on, off, min_duration, max_gap)
    columns = contact_columns(results, contact)
    timeline = Timeline.of(results, dt)
    table = find_events(results, timeline, columns, detector)
    if not timeline.timed:
        warnings.warn(f"{NO_TIMES}, so the events have frames but no times. {GIVE_DT}", AimtrajWarning, stacklevel=2)
    table.attrs["dt"] = dt
    return table


def find_events(results: Results, timeline: Timeline, columns: Sequence[int], detector: EventDetector) -> pd.DataFrame:
    """The table of `binding_events`, by copies of a detector that has not been fed."""
    found = list(_detect(results, timeline, columns, detector))
    table = event_table([event for _, _, events in found for event in events])
    sizes = np.array([len(events) for _, _, events in found], np.intp)
    names = np.array([results.header.contacts[column] for column, _, _ in found], object).reshape(-1, 2)
    table["first_group"], table["second_group"] = np.repeat(names, sizes, axis=0).T
    table["run"] = runs = np.repeat(np.array([run for _, run, _ in found], np.intp), sizes)
    if timeline.replicas is not None:
        table["replica"] = timeline.replicas[runs]
    return table


def _detect(
    results: Results, timeline: Timeline, columns: Sequence[int], unfed: EventDetector
) -> Iterator[tuple[int, int, list[Event]]]:
    if len(columns) > 1:  # most contacts of a residue map or a box of guests never bind
        peaks = contact_statistics(results, timeline.rows)[1].astype(np.float32)
        columns = [column for column in columns if peaks[column] >= unfed.on]
    for batch in contact_batches(results, columns):
        deltas, distances = contact_values(results, batch), contact_values(results, batch, "com_distance")
        for k, column in enumerate(batch):
            for number, run in enumerate(timeline.runs()):
                detector = deepcopy(unfed)
                for start in range(run.start, run.stop, _FEED):
                    part = slice(start, min(start + _FEED, run.stop))
                    rows = timeline.rows[part]
                    detector.feed(
                        timeline.times[part], deltas[rows, k], distances[rows, k], timeline.frames[part], rows
                    )
                yield column, number, detector.events()
