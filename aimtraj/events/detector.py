"""The one binding detector, fed a frame at a time by a live run or all at once by `binding_events`."""

from dataclasses import dataclass, fields, replace
from math import inf, isnan, nan
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from aimtraj.errors import AimtrajError
from aimtraj.query.timeline import GIVE_DT, NO_TIMES

if TYPE_CHECKING:
    import pandas as pd

# Just under the δ of the weakest hydrogen bond, and a quarter of that, which is left when the nearest atoms are about
# 4 Å apart. Neither depends on the groups or on the run.
ON = 0.04
OFF_RATIO = 0.25


@dataclass(slots=True)
class Event:
    """A bound period: a row of `binding_events`."""

    start: float
    end: float
    duration: float
    mean_delocalization: float
    peak_delocalization: float
    min_distance: float
    open_start: bool
    open_end: bool
    first_frame: int
    last_frame: int
    n_frames: int
    first_row: int
    last_row: int


@dataclass(frozen=True, slots=True)
class Transition:
    """A contact has bound or let go. `min_duration` and `max_gap` delay the news, but not its `time` or `frame`."""

    bound: bool
    time: float  # ps, of the first frame in the new state
    frame: int
    event: Event  # so far, or complete


class _Stretch(NamedTuple):
    """Consecutive frames in one state."""

    bound: bool
    start: float
    last: float  # the last frame's time
    total: float
    peak: float
    closest: float
    first_frame: int
    last_frame: int
    size: int
    first_row: int
    last_row: int


class EventDetector:
    """Finds binding events in a contact's δ. The events do not depend on how many frames each `feed` brings.

    Parameters
    ----------
    on, off : float
        The contact binds when δ reaches `on`, and lets go when it falls to `off` (default: a quarter of `on`).
    min_duration : float
        Shorter events, in ps, are dropped, unless they last the whole run.
    max_gap : float
        Events this many ps apart, or closer, are one.
    """

    def __init__(self, on: float = ON, off: float | None = None, min_duration: float = 0, max_gap: float = 0) -> None:
        off = OFF_RATIO * on if off is None else off
        if not (0 < on < inf and 0 <= off <= on):
            raise AimtrajError(f"The thresholds are on={on} and off={off}. Give 0 ≤ off ≤ on, with on above 0.")
        if not (min_duration >= 0 and max_gap >= 0):
            raise AimtrajError(f"min_duration is {min_duration} and max_gap {max_gap}. Give times of 0 ps or more.")
        self.on, self.off, self.min_duration, self.max_gap = on, off, min_duration, max_gap
        self._closed: list[Event] = []
        self._event: Event | None = None  # not yet known to be over
        self._gap: _Stretch | None = None  # the unbound frames since its last bound one
        self._announced = False
        self._touching = False
        self._origin: float | None = None  # the first frame's time
        self._latest = -inf
        self._fed = 0

    @property
    def bound(self) -> bool:
        """Whether the last transition was a binding."""
        return self._announced

    def feed(
        self,
        times: ArrayLike,
        delocalization: ArrayLike,
        distances: ArrayLike = nan,
        frames: ArrayLike | None = None,
        rows: ArrayLike | None = None,
    ) -> list[Transition]:
        """Take the next frame, or (n,) frames, and return the transitions that they settle.

        A frame whose δ is NaN, or whose time is before that of a frame already fed, is passed over. `frames`
        (trajectory numbers) and `rows` (in the result) label the events, and count the frames fed by default.
        """
        delta = np.atleast_1d(np.asarray(delocalization))
        counted = self._fed + np.arange(len(delta))
        self._fed += len(delta)
        given = times, distances, counted if frames is None else frames, counted if rows is None else rows
        clock, *others = (np.broadcast_to(np.asarray(column), delta.shape) for column in given)
        if (self.min_duration or self.max_gap) and np.isnan(clock).any():
            raise AimtrajError(f"{NO_TIMES}, which min_duration and max_gap need. {GIVE_DT}")
        latest = np.fmax.accumulate(np.append(self._latest, clock))
        self._latest = latest[-1]
        usable = ~np.isnan(delta) & ~(clock < latest[:-1])
        news: list[Transition] = []
        if usable.any():
            for stretch in self._stretches(*(column[usable] for column in (delta, clock, *others))):
                (self._bind if stretch.bound else self._release)(stretch, news)
                if self._origin is None:
                    self._origin = stretch.start
        return news

    def events(self) -> list[Event]:
        """The events so far. One that may yet go on is open at its end."""
        event = self._event
        lasting = event is not None and (self._announced or event.open_start)
        return [*self._closed, replace(event)] if event and lasting else list(self._closed)

    def to_dataframe(self) -> pd.DataFrame:
        """The events so far, as `binding_events` gives them."""
        return event_table(self.events())

    def _stretches(self, delta: NDArray[Any], *columns: NDArray[Any]) -> map[_Stretch]:
        times, distances, frames, rows = columns
        # Between the thresholds a frame has the state of the last frame that was outside them.
        binds = np.append(self._touching, delta >= self.on)
        decided = binds | np.append(True, delta <= self.off)
        bound = binds[np.maximum.accumulate(np.where(decided, np.arange(len(decided)), 0))][1:]
        self._touching = bool(bound[-1])
        first = np.flatnonzero(np.append(True, bound[1:] != bound[:-1]))
        last = np.append(first[1:], len(bound)) - 1
        sums = np.add.reduceat(delta, first, dtype=float), np.maximum.reduceat(delta, first)
        where = frames[first], frames[last], last - first + 1, rows[first], rows[last]
        table = bound[first], times[first], times[last], *sums, np.fmin.reduceat(distances, first), *where
        return map(_Stretch._make, zip(*(column.tolist() for column in table), strict=True))

    def _bind(self, stretch: _Stretch, news: list[Transition]) -> None:
        if self._gap and not self._bridges(self._gap.start, stretch.start):
            self._close(self._gap, news)
        if self._event is None:
            early = self._origin is None or self._bridges(self._origin, stretch.start)
            frame, row = stretch.first_frame, stretch.first_row
            self._event = Event(stretch.start, nan, nan, 0, -inf, nan, early, True, frame, frame, 0, row, row)
        event = self._event
        for part in (self._gap, stretch) if self._gap else (stretch,):
            event.n_frames += part.size
            event.mean_delocalization += (part.total - part.size * event.mean_delocalization) / event.n_frames
            event.peak_delocalization = max(event.peak_delocalization, part.peak)
            if part.closest < event.min_distance or isnan(event.min_distance):
                event.min_distance = part.closest
        self._gap, event.last_frame, event.last_row = None, stretch.last_frame, stretch.last_row
        self._reach(event, stretch.last, news)

    def _release(self, stretch: _Stretch, news: list[Transition]) -> None:
        if self._event is None:
            return
        if gap := self._gap:
            self._gap = gap._replace(
                total=gap.total + stretch.total,
                peak=max(gap.peak, stretch.peak),
                closest=float(np.fmin(gap.closest, stretch.closest)),
                size=gap.size + stretch.size,
            )
        else:
            self._gap = stretch
            self._reach(self._event, stretch.start, news)
        if not self._bridges(self._gap.start, stretch.last):
            self._close(self._gap, news)

    def _bridges(self, start: float, end: float) -> bool:
        return self.max_gap > 0 and end - start <= self.max_gap + _slack(self.max_gap, end)

    def _reach(self, event: Event, end: float, news: list[Transition]) -> None:
        event.end, event.duration = end, end - event.start
        if not self._announced and not event.duration < self.min_duration - _slack(self.min_duration, end):
            self._announced = True
            news.append(Transition(True, event.start, event.first_frame, event))

    def _close(self, gap: _Stretch, news: list[Transition]) -> None:
        if self._event and self._announced:
            self._event.open_end = False
            self._closed.append(self._event)
            news.append(Transition(False, gap.start, gap.first_frame, self._event))
        self._event, self._gap, self._announced = None, None, False


def _slack(limit: float, time: float) -> float:
    """Three frames of 0.1 ps must count as 0.3 ps, though a trajectory rounds their times to float32."""
    return min(2.4e-7 * abs(time), 0.02 * limit)


def event_table(events: list[Event]) -> pd.DataFrame:
    """Events as the rows of a table."""
    import pandas as pd

    columns: list[Any] = list(fields(Event))
    return pd.DataFrame({c.name: np.fromiter(map(attrgetter(c.name), events), c.type, len(events)) for c in columns})
