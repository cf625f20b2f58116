"""Averages over time, and summaries of long series. Both pass over NaN."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from aimtraj.errors import AimtrajError
from aimtraj.query.timeline import Timeline


def default_window(axis: NDArray[np.float64]) -> float:
    """About ten frames, but between a 250th and a 50th of their span, as a round number."""
    return float(f"{np.ptp(axis) / np.clip(len(axis) / 10, 50, 250):.1g}")


def running_mean(values: NDArray[np.floating], timeline: Timeline, window: float) -> NDArray[np.float64]:
    """The mean of (frames,) values, in the timeline's order, over `window` of its axis centred on each frame."""
    if not window >= 0:
        raise AimtrajError(f"The window is {window}. Give a length of time in ps, zero or more.")
    out = np.empty(len(values))
    for run in timeline.runs():
        axis, known, reach = timeline.axis[run], ~np.isnan(values[run]), window / 2 + 1e-4 * timeline.step
        low, high = np.searchsorted(axis, axis - reach), np.searchsorted(axis, axis + reach, "right")
        sums = np.concatenate([[0], np.cumsum(np.where(known, values[run], 0), dtype=float)])
        counts = np.concatenate([[0], np.cumsum(known)])
        out[run] = np.where(known, (sums[high] - sums[low]) / np.maximum(1, counts[high] - counts[low]), np.nan)
    return out


def coverage(spans: NDArray[np.float64], edges: NDArray[np.float64]) -> NDArray[np.float64]:
    """The share of each stretch between `edges` that lies in (n, 2) spans, which do not overlap."""
    spans = spans[np.argsort(spans[:, 0], kind="stable")]
    elapsed = np.cumsum(np.column_stack([np.zeros(len(spans)), np.diff(spans)]))
    return np.clip(np.diff(np.interp(edges, spans.ravel(), elapsed)) / np.diff(edges), 0, 1)


@dataclass(frozen=True, eq=False)
class Bins:
    """Neighbouring frames taken together, so that a series of any length can be drawn without losing a spike."""

    starts: NDArray[np.intp]
    size: int  # how many frames there are

    @classmethod
    def of(cls, size: int, most: int) -> Self:
        """At most `most` bins of nearly equal numbers of frames."""
        return cls(np.linspace(0, size, min(size, most), endpoint=False).astype(np.intp), size)

    @property
    def merged(self) -> bool:
        """Whether any bin has several frames."""
        return len(self.starts) < self.size

    def mean(self, values: NDArray[np.number]) -> NDArray[np.float64]:
        """Each bin's mean along the first axis."""
        known = ~np.isnan(values)
        with np.errstate(invalid="ignore"):
            total = np.add.reduceat(np.where(known, values, 0), self.starts, dtype=float)
            return total / np.add.reduceat(known, self.starts, dtype=np.int64)

    def low(self, values: NDArray[np.floating]) -> NDArray[np.floating]:
        """Each bin's least value."""
        return np.fmin.reduceat(values, self.starts)

    def high(self, values: NDArray[np.floating]) -> NDArray[np.floating]:
        """Each bin's greatest value."""
        return np.fmax.reduceat(values, self.starts)
