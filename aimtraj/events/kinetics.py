"""Occupancy, residence times and rates, pooled over runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import inf, isnan, nan
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, gammaincinv, logit, ndtri, stdtrit

from aimtraj.errors import AimtrajError
from aimtraj.events.binding import find_events
from aimtraj.events.detector import ON, EventDetector
from aimtraj.query.contacts import contact_columns, invalid_rows
from aimtraj.query.source import Source, as_results
from aimtraj.query.timeline import GIVE_DT, NO_TIMES, Timeline
from aimtraj.results import Contact, Results

if TYPE_CHECKING:
    import pandas as pd

_UPPER = 0.975  # of a 95% interval
_MOLAR = 1660.539  # Å³ for each molecule at 1 mol/L
_BLOCKS = 5


class Estimate(NamedTuple):
    """A value and its 95% confidence interval."""

    value: float
    low: float = nan
    high: float = nan

    def __float__(self) -> float:
        return float(self.value)

    def __str__(self) -> str:
        value, low, high = (f"{float(f'{number:.3g}'):,g}" for number in self)
        if isnan(self.low):
            return "unknown" if isnan(self.value) else value
        return f"over {low}" if self.value == inf else f"{value} ({low} to {high})" if self.value else f"under {high}"


_UNKNOWN = Estimate(nan)


@dataclass(frozen=True, eq=False)
class Kinetics:
    """What `binding_kinetics` finds. Where there can be no rates they are NaN, and `note` says why."""

    events: pd.DataFrame  # as from `binding_events`, with the `result` that each is from
    occupancy: Estimate  # the share of valid frames that are bound
    residence_time: Estimate = _UNKNOWN  # ps: 1 / off_rate
    off_rate: Estimate = _UNKNOWN  # 1/ps: unbindings over the time spent bound
    on_rate: Estimate = _UNKNOWN  # 1/ps: bindings over the time spent unbound
    molar_on_rate: Estimate = _UNKNOWN  # 1/(M ps): the same over the concentration of one partner in the box
    occupancy_by_state: Mapping[int, Estimate] | None = None  # under replica exchange
    note: str = ""

    @property
    def survival(self) -> pd.Series:
        """Kaplan and Meier's share of events that last beyond each duration in ps, from those seen to begin."""
        if self.note:
            raise AimtrajError(self.note)
        begun = self.events[~self.events["open_start"]]
        ends = (~begun["open_end"]).groupby(begun["duration"]).agg(["sum", "size"])
        return (1 - ends["sum"] / ends["size"].iloc[::-1].cumsum().iloc[::-1]).cumprod().rename("survival")

    def summary(self) -> dict[str, str]:
        """Each quantity's name and its value in words."""
        unfinished = int((self.events["open_start"] | self.events["open_end"]).sum())
        lines = {"Events": f"{len(self.events)} ({unfinished} open)", "Occupancy": str(self.occupancy)}
        lines |= {f"Occupancy in state {state}": str(share) for state, share in (self.occupancy_by_state or {}).items()}
        rates = {
            "Residence time (ps)": self.residence_time,
            "Off rate (1/ps)": self.off_rate,
            "On rate (1/ps)": self.on_rate,
            "On rate (1/(M ps))": self.molar_on_rate,
        }
        lines |= {name: str(rate) for name, rate in rates.items() if not isnan(rate.value)}
        return lines | ({"Rates": self.note} if self.note else {})

    def __repr__(self) -> str:
        lines = self.summary()
        return "\n".join(f"{name:{max(map(len, lines))}}  {text}" for name, text in lines.items())


def binding_kinetics(
    results: Source | Sequence[Source],
    contact: Contact | str | Sequence[Contact] | None = None,
    *,
    on: float = ON,
    off: float | None = None,
    min_duration: float = 0,
    max_gap: float = 0,
    dt: float | None = None,
) -> Kinetics:
    """Occupancy, residence time and on and off rates, with 95% intervals.

    An open event adds its time but no unbinding, so it does not bias the residence time. The intervals are Poisson's,
    widened where dwell times, or runs, differ more than one rate would make them.

    Parameters
    ----------
    results : Results or path, or a list of them
        Independent replicas are pooled. Replica exchange gives occupancies but no rates.
    contact : (str, str), list of them, or str, optional
        Several contacts, or all of one group's, are pooled as copies of one: a host with each of many guests.

    The other parameters are those of `binding_events`.
    """
    import pandas as pd

    detector = EventDetector(on, off, min_duration, max_gap)
    sources: list[Any] = list(results) if isinstance(results, list | tuple) else [results]
    if not sources:
        raise AimtrajError("The list of results is empty. Give at least one.")
    samples = []
    for source in map(as_results, sources):
        columns = [source.contact_column()] if contact is None else contact_columns(source, contact)
        timeline = Timeline.of(source, dt)
        samples.append(Sample(source, timeline, columns, find_events(source, timeline, columns, detector)))
    events = pd.concat([sample.events.assign(result=k) for k, sample in enumerate(samples)], ignore_index=True)
    events.attrs["dt"] = dt
    return kinetics_of(samples, events)


class Sample(NamedTuple):
    """One result's events, and what they were sought in."""

    results: Results
    timeline: Timeline
    columns: Sequence[int]
    events: pd.DataFrame


def kinetics_of(samples: Sequence[Sample], events: pd.DataFrame) -> Kinetics:
    """Pool events that have already been found."""
    frames = sum(len(_valid_places(sample)) * len(sample.columns) for sample in samples)
    occupancy = float(events["n_frames"].sum() / frames) if frames else nan
    if any("series/state" in sample.results.tables for sample in samples):
        note = "Replica exchange gives no rates or residence times, since its time is not physical."
        return Kinetics(events, Estimate(occupancy), occupancy_by_state=_by_state(samples), note=note)
    if not all(sample.timeline.timed for sample in samples):
        return Kinetics(events, Estimate(occupancy), note=f"{NO_TIMES}, which rates need. {GIVE_DT}")
    dwells = [_dwells(sample) for sample in samples]
    off_rate, off_count = _rate([bound for bound, _ in dwells])
    on_rate, on_count = _rate([unbound for _, unbound in dwells])
    interval = nan, nan
    if on_count and off_count and 0 < occupancy < 1:
        interval = expit(logit(occupancy) + np.array([-1, 1]) * ndtri(_UPPER) * np.sqrt(1 / on_count + 1 / off_count))
    scaled = [free._replace(times=free.times * _molarity(s)) for (_, free), s in zip(dwells, samples, strict=True)]
    with np.errstate(divide="ignore"):
        residence = Estimate(*(1 / np.array([off_rate.value, off_rate.high, off_rate.low])).tolist())
    return Kinetics(events, Estimate(occupancy, *map(float, interval)), residence, off_rate, on_rate, _rate(scaled)[0])


class _Dwells(NamedTuple):
    """Stays in one state."""

    times: NDArray[np.float64]
    ended: NDArray[np.bool_]
    series: NDArray[np.intp]  # which contact in which run


def _valid_places(sample: Sample) -> NDArray[np.intp]:
    return np.flatnonzero(~invalid_rows(sample.results)[sample.timeline.rows])


def _dwells(sample: Sample) -> tuple[_Dwells, _Dwells]:
    """The bound and the unbound stays. Events come ordered by contact, run and time."""
    _, timeline, columns, events = sample
    count = len(timeline.bounds) - 1
    valid = _valid_places(sample)
    begins, ends = np.full(count, inf), np.full(count, -inf)
    np.minimum.at(begins, timeline.run_of(valid), timeline.times[valid])
    np.maximum.at(ends, timeline.run_of(valid), timeline.times[valid])
    runs, start, end = (events[name].to_numpy() for name in ("run", "start", "end"))
    series = events.groupby(["first_group", "second_group"], sort=False).ngroup().to_numpy(np.intp) * count + runs
    since = np.where(np.diff(series, prepend=-1) != 0, begins[runs], np.roll(end, 1))
    # Every contact in every run has a last unbound stay that the run's end cuts short, if only of no length.
    last = np.tile(begins, len(columns))
    np.maximum.at(last, series, end)
    times = np.append(start - since, np.maximum(0, np.tile(ends, len(columns)) - last))
    ended = np.append(~events["open_start"].to_numpy(), np.zeros(len(last), bool))
    unbound = _Dwells(times, ended, np.append(series, np.arange(len(last))))
    return _Dwells(end - start, ~events["open_end"].to_numpy(), series), unbound


def _rate(samples: Sequence[_Dwells]) -> tuple[Estimate, float]:
    """The rate of leaving a state, and how many independent departures it is worth."""
    time, count = sum(dwells.times.sum() for dwells in samples), sum(dwells.ended.sum() for dwells in samples)
    if not time > 0:
        return _UNKNOWN, 0
    residuals = [dwells.ended - count / time * dwells.times for dwells in samples]
    by_series = np.concatenate([np.bincount(d.series, r) for d, r in zip(samples, residuals, strict=True)])
    occupied = np.count_nonzero(by_series)
    between = (by_series**2).sum() * occupied / (occupied - 1) if occupied > 1 else 0
    dispersion = max(1, max(between, sum((r**2).sum() for r in residuals)) / max(1, count))
    worth, exposure = count / dispersion, time / dispersion
    low = gammaincinv(worth, 1 - _UPPER) if count else 0
    return Estimate(float(count / time), float(low / exposure), float(gammaincinv(worth + 1, _UPPER) / exposure)), worth


def _molarity(sample: Sample) -> float:
    """Of one molecule in the mean box; NaN with no box."""
    boxes = sample.results.tables["boxes"][:: max(1, len(sample.results) // 1000)]
    volumes = np.abs(np.linalg.det(boxes[np.isfinite(boxes).all(axis=(1, 2))]))
    return float(_MOLAR / volumes[volumes > 0].mean()) if (volumes > 0).any() else nan


def _by_state(samples: Sequence[Sample]) -> dict[int, Estimate]:
    """Each thermodynamic state's occupancy, with an interval from consecutive blocks of its frames."""
    shares: dict[int, list[NDArray[np.float64]]] = {}
    for sample in samples:
        results, timeline, columns, events = sample
        if "series/state" not in results.tables:
            raise AimtrajError("Replica-exchange results cannot be pooled with plain runs. Give one kind.")
        entered = np.bincount(timeline.places(events["first_row"]), minlength=len(timeline) + 1)
        left = np.bincount(timeline.places(events["last_row"]) + 1, minlength=len(timeline) + 1)
        bound = np.cumsum(entered - left) / len(columns)
        places = _valid_places(sample)
        places = places[np.argsort(timeline.frames[places], kind="stable")]
        states = np.asarray(results.tables["series/state"])[timeline.rows[places]]
        for state in np.unique(states):
            shares.setdefault(int(state), []).append(bound[places[states == state]])
    return {state: _block_estimate(np.concatenate(parts)) for state, parts in sorted(shares.items())}


def _block_estimate(shares: NDArray[np.float64]) -> Estimate:
    mean = float(shares.mean())
    if len(shares) < _BLOCKS or not 0 < mean < 1:
        return Estimate(mean)
    spread = np.std([block.mean() for block in np.array_split(shares, _BLOCKS)], ddof=1) / np.sqrt(_BLOCKS)
    half = float(stdtrit(_BLOCKS - 1, _UPPER) * spread)
    return Estimate(mean, max(0, mean - half), min(1, mean + half))
