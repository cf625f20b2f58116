"""Times that can be trusted: unknown where a file has none, continuous over files, and flagged where they rewind."""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from aimtraj.errors import AimtrajError, AimtrajWarning
from aimtraj.inputs.formats.source import Source
from aimtraj.results import Block, Results
from aimtraj.system.records import Flag, Indices

type Times = NDArray[np.float64]


@dataclass(frozen=True)
class Clock:
    """One file's clock, from its first and last frames."""

    first: float
    last: float
    interval: float  # the mean; NaN for one frame
    first_frame: int
    shift: float = 0.0

    @classmethod
    def of(cls, source: Source, frames: Indices) -> Self:
        """The clock of a source, whose usable frames are `frames`."""
        try:
            first, last = source.read(frames[[0, -1]]).times.tolist()
        except AimtrajError:  # a faulty last frame is refused only if it is reached
            first, last = source.read(frames[:1]).times[0], np.nan
        span = int(frames[-1] - frames[0])
        stopped = span and first == last and source.read(frames[1:2]).times[0] == first  # as converters leave it
        return cls(first, last, (last - first) / span if span else np.nan, int(frames[0]), np.nan if stopped else 0.0)

    def correct(self, times: Times, frames: Indices) -> Times:
        """A file's times on the run's clock. Where single precision is too coarse for them, they are evened out."""
        resolution = np.spacing(np.float32(max(abs(self.first), abs(self.last))))
        if 0 < self.interval < 100 * resolution and np.array_equal(times, times.astype(np.float32)):
            even = self.first + (frames - self.first_frame) * self.interval
            times = np.where(np.abs(even - times) <= 1.01 * resolution, even, times)
        return times + self.shift


def join_clocks(clocks: list[Clock], names: list[str]) -> list[Clock]:
    """Shift the clock of each file that starts over, so that it follows the file before it.

    A file that starts in the middle of the one before is a restart, and keeps its times.
    """
    joined, restarted = clocks[:1], []
    for clock, name in zip(clocks[1:], names[1:], strict=True):
        before = joined[-1]
        shift = before.shift
        if clock.first <= before.first:
            interval = clock.interval if clock.interval > 0 else before.interval
            shift = before.last + before.shift + interval - clock.first
            restarted += [name] * bool(np.isfinite(shift))
        joined.append(Clock(clock.first, clock.last, clock.interval, clock.first_frame, clock.shift + shift))
    if restarted:
        warnings.warn(
            f"The clock starts over in {restarted[0]}{' and later files' * (len(restarted) > 1)}, so times continue "
            "from the file before. If the files are independent runs, analyse each alone (--replicas).",
            AimtrajWarning,
            stacklevel=4,
        )
    return joined


class Rewinds:
    """Flags the frames whose time is not later than an earlier frame's. It must see the blocks in order."""

    def __init__(self, name: str, earlier: Results | None = None) -> None:
        self._name, self._latest, self._frame, self._warned = name, -np.inf, -1, False
        if earlier is not None:
            self._latest, self._frame = (
                np.fmax.reduce(earlier.times, initial=-np.inf),
                int(earlier.frames.max(initial=-1)),
            )

    def mark(self, block: Block) -> None:
        """Set `Flag.TIME_REWOUND` in a block, and warn of the first."""
        times, frames = block["times"], block["frames"]
        latest = np.fmax.accumulate(np.append(self._latest, times))
        highest = np.maximum.accumulate(np.append(self._frame, frames))
        self._latest, self._frame = latest[-1], highest[-1]
        # Single precision repeats a time in a long run; `Clock.correct` mends that only if the run has no restart.
        coarse = (times == latest[:-1]) & (times > 1e5) & (times == times.astype(np.float32))
        rewound = (times <= latest[:-1]) & (frames > highest[:-1]) & ~coarse
        if not rewound.any():
            return
        block["flags"] = block["flags"] | rewound * np.uint8(Flag.TIME_REWOUND)
        if not self._warned:
            k, self._warned = rewound.argmax(), True
            warnings.warn(
                f"{self._name}, frame {frames[k]}: time rewinds from {latest[k]:g} to {times[k]:g} ps, as after a "
                "restart. The overlapping frames are flagged TIME_REWOUND, so that no time is counted twice.",
                AimtrajWarning,
                stacklevel=4,
            )
