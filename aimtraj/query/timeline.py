"""A result's frames in the order in which they happened."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from aimtraj.errors import AimtrajError, AimtrajWarning
from aimtraj.results import Results

if TYPE_CHECKING:
    import pandas as pd

NO_TIMES = "This result's trajectory does not say when its frames were saved"
GIVE_DT = "Give dt (--dt), the time between trajectory frames in ps."


@dataclass(frozen=True, eq=False)
class Timeline:
    """Runs laid end to end. A run is one replica, or a stretch after which the clock started again.

    Frames that a restart from a checkpoint repeated are left out in favour of their later copies.
    """

    rows: NDArray[np.intp]  # in the result
    frames: NDArray[np.int64]
    times: NDArray[np.float64]  # ps on each run's own clock, never decreasing within a run; all NaN where unknown
    bounds: NDArray[np.intp]  # run k is bounds[k]:bounds[k + 1]
    replicas: NDArray[np.integer] | None  # each run's

    @classmethod
    def of(cls, results: Results, dt: float | None = None) -> Self:
        """The timeline of a result. `dt`, in ps per trajectory frame, takes the place of its clock."""
        if dt is not None and not 0 < dt < np.inf:
            raise AimtrajError(f"dt is {dt}. Give the time between trajectory frames in ps, above zero.")
        frames = results.frames
        times = np.array(results.times if dt is None else frames * dt, float)
        if not np.isfinite(times).all() or (len(frames) and np.ptp(frames) and not np.ptp(times)):  # or never set
            times[:] = np.nan
        replica = np.asarray(results.tables["series/replica"]) if "series/replica" in results.tables else None
        members = (
            [np.arange(len(frames))] if replica is None else [np.flatnonzero(replica == k) for k in np.unique(replica)]
        )
        runs = [run for rows in members for run in _runs(_in_frame_order(rows, frames), times)]
        for run in runs:
            times[run] = _unrounded(times[run], frames[run])
        rows = np.concatenate(runs) if runs else np.zeros(0, np.intp)
        if len(rows) < len(frames):
            _warn(
                f"The clock goes back, as after a restart: {len(frames) - len(rows)} frames give way to their reruns."
            )
        if len(runs) > len(members):
            _warn(f"The clock starts again, so the frames are read as {len(runs)} separate runs.")
        bounds = np.cumsum([0, *map(len, runs)])
        return cls(rows, frames[rows], times[rows], bounds, None if replica is None else replica[rows[bounds[:-1]]])

    def __len__(self) -> int:
        return len(self.rows)

    def run_of(self, places: NDArray[np.intp]) -> NDArray[np.intp]:
        """The run that each of these places is in."""
        return np.searchsorted(self.bounds, places, "right") - 1

    @cached_property
    def timed(self) -> bool:
        """Whether the frames' times are known."""
        return not np.isnan(self.times[:1]).any()

    def require_times(self, purpose: str) -> None:
        """Refuse `purpose` where the times are unknown."""
        if not self.timed:
            raise AimtrajError(f"{NO_TIMES}, which {purpose} needs. {GIVE_DT}")

    def runs(self) -> Iterator[slice]:
        """Each run's part of `rows`, `frames` and `times`."""
        return (slice(int(start), int(stop)) for start, stop in pairwise(self.bounds))

    @cached_property
    def axis(self) -> NDArray[np.float64]:
        """Where each frame goes in a plot: its time or else its number, with later runs moved to follow the first."""
        axis = np.array(self.times if self.timed else self.frames, float)
        for run in list(self.runs())[1:]:
            axis[run] += axis[run.start - 1] + self.step - axis[run.start]
        return axis

    @cached_property
    def step(self) -> float:
        """The usual distance between frames along `axis`."""
        steps = np.diff(self.times if self.timed else self.frames)
        return float(np.median(steps[steps > 0])) if (steps > 0).any() else 1.0

    @property
    def axis_label(self) -> str:
        """What `axis` shows."""
        laid = ", runs end to end" if len(self.bounds) > 2 else ""
        return f"Time{laid} (ps)" if self.timed else f"Frame{laid}"

    def places(self, rows: Any) -> NDArray[np.intp]:
        """Where these rows of the result are in the timeline."""
        rows = np.asarray(rows, np.intp)
        lookup = np.full(max(self.rows.max(initial=0), rows.max(initial=0)) + 1, -1)
        lookup[self.rows] = np.arange(len(self))
        if (lookup[rows] < 0).any():
            raise AimtrajError("These events are not from this result and clock. Find them again, with the same dt.")
        return lookup[rows]

    def spans(self, events: pd.DataFrame) -> NDArray[np.float64]:
        """(events, 2) where the rows of a table of events or sites begin and end along `axis`."""
        if "first_row" not in events:
            return events[["start", "end"]].to_numpy(float)
        first, last = self.places(events["first_row"]), self.places(events["last_row"])
        return np.column_stack([self.axis[first], self.axis[self.following(last)]])

    def following(self, places: NDArray[np.intp]) -> NDArray[np.intp]:
        """The next frame's place, or the same where a run ends."""
        return np.where(np.isin(places + 1, self.bounds), places, places + 1)

    def select(self, event: Any = None, start: float | None = None, end: float | None = None) -> NDArray[np.intp]:
        """The places of the frames in an event (a row of `binding_events`), from `start` to `end` ps inclusive."""
        places = np.arange(len(self))
        if event is not None:
            if not hasattr(event, "first_row") or np.size(event.first_row) != 1:
                raise AimtrajError("Give the event as one row of `binding_events`, such as `events.iloc[0]`.")
            first, last = self.places(np.ravel([event.first_row, event.last_row]))
            places = places[first : last + 1]
        if start is not None or end is not None:
            self.require_times("a start or an end")
            times, slack = self.times[places], 1e-4 * self.step
            early, late = -np.inf if start is None else start - slack, np.inf if end is None else end + slack
            places = places[(times >= early) & (times <= late)]
        if not len(places):
            held = f" It runs from {self.times.min():g} to {self.times.max():g} ps." if len(self) and self.timed else ""
            raise AimtrajError(f"This result has no frames to use.{held}")
        return places


def inherited_dt(dt: float | None, *findings: Any) -> float | None:
    """`dt`, or else the one with which a table of findings, or a row of one, was made."""
    given = [dt, *(getattr(finding, "attrs", {}).get("dt") for finding in findings)]
    return next((value for value in given if value is not None), None)


def _warn(message: str) -> None:
    warnings.warn(f"{message} Give dt to read them all as one run.", AimtrajWarning, stacklevel=4)


def _in_frame_order(rows: NDArray[np.intp], frames: NDArray[np.int64]) -> NDArray[np.intp]:
    """Undo an analysis that visited its frames backwards or shuffled. Numbers that repeat say nothing of order."""
    numbers = frames[rows]
    if (np.diff(numbers) > 0).all():
        return rows
    order = np.argsort(numbers)
    return rows[order] if (np.diff(numbers[order]) > 0).all() else rows


def _runs(rows: NDArray[np.intp], times: NDArray[np.float64]) -> Iterator[NDArray[np.intp]]:
    """Split where the clock returns to its start, and drop what any other rewind repeats."""
    clock = times[rows]
    rewound = np.concatenate([[False], np.diff(clock) < 0])[: len(rows)]
    starts = [0]
    for place in np.flatnonzero(rewound):
        if clock[place] <= clock[starts[-1]]:
            starts.append(int(place))
    for start, stop in pairwise([*starts, len(rows)] if len(rows) else []):
        resumed = np.append(np.where(rewound[start + 1 : stop], clock[start + 1 : stop], np.inf), np.inf)
        yield rows[start:stop][~(clock[start:stop] >= np.minimum.accumulate(resumed[::-1])[::-1])]


def _unrounded(times: NDArray[np.float64], frames: NDArray[np.int64]) -> NDArray[np.float64]:
    """Evenly spaced times, where float32 (as in XTC) has rounded neighbouring frames to the same value."""
    if not (np.diff(times) == 0).any() or frames[-1] <= frames[0]:
        return times
    even = np.interp(frames, frames[[0, -1]], times[[0, -1]])
    return even if np.abs(even - times).max() <= np.spacing(np.float32(np.abs(times).max())) else times
