"""Sources with what the user has done to a Universe: boxes, clocks, edits and transformations."""

from dataclasses import replace
from typing import Any

import numpy as np
from MDAnalysis.lib.mdamath import triclinic_box

from aimtraj.inputs.formats.source import Source
from aimtraj.system.box import as_box
from aimtraj.system.records import Frames, Indices


class _Wrapper(Source):
    def __init__(self, source: Source) -> None:
        self.source = source
        self.name, self.n_atoms, self.n_frames, self.cut = source.name, source.n_atoms, source.n_frames, source.cut
        self.labels = source.labels

    def with_positions(self) -> Indices:
        return self.source.with_positions()


class Amended(_Wrapper):
    """A source with a box for the frames that have none, and a clock that the user set."""

    def __init__(self, source: Source, box: Any, interval: float | None, offset: float) -> None:
        super().__init__(source)
        self._box = None if box is None or not np.isfinite(box).all() else source.boxes([box], np.zeros(1, int))[0]
        self._interval, self._offset = interval, offset

    def read(self, frames: Indices) -> Frames:
        read = self.source.read(frames)
        if self._box is not None:
            read.boxes[~read.boxes.any(axis=(1, 2))] = self._box
        return replace(read, times=(read.times if self._interval is None else frames * self._interval) + self._offset)


class Edited(_Wrapper):
    """A source's only frame as a timestep now holds it, since users move atoms and set boxes there."""

    def __init__(self, source: Source, step: Any) -> None:
        super().__init__(source)
        self._positions, self._dimensions = (
            step.positions.copy(),
            np.copy(step.dimensions) if step.dimensions is not None else None,
        )

    def read(self, frames: Indices) -> Frames:
        read = self.source.read(frames)
        read.positions[:] = self._positions
        if self._dimensions is not None:
            read.boxes[:] = self.boxes([self._dimensions], frames[:1])
        return read


class Transformed(_Wrapper):
    """A source's frames after a reader's transformations, which expect to find each in that reader's timestep."""

    def __init__(self, source: Source, reader: Any, first_frame: int = 0) -> None:
        super().__init__(source)
        self._reader, self._first_frame = reader, first_frame

    def read(self, frames: Indices) -> Frames:
        read, boxes = self.source.read(frames), []
        before = self._reader.ts
        self._reader.ts = before.copy()
        try:
            for k in range(len(frames)):
                fill_timestep(self._reader.ts, read, k)
                self._reader.ts.frame += self._first_frame
                step = self._reader._apply_transformations(self._reader.ts)
                read.positions[k] = step.positions
                boxes.append(None if step.dimensions is None else step.dimensions.copy())
        finally:
            self._reader.ts = before
        return replace(read, boxes=self.boxes(boxes, frames))


def fill_timestep(step: Any, frames: Frames, k: int, with_box: bool = True) -> None:
    """Put a frame into a timestep, turned so that its box lies as lengths and angles imply."""
    box, positions = frames.boxes[k], frames.positions[k]
    dimensions = triclinic_box(*box) if box.any() else None
    if dimensions is not None and (np.triu(box, 1).any() or box.diagonal().min() < 0):
        positions = positions @ np.linalg.solve(box, np.asarray(as_box(dimensions)))
    step.frame, step.positions = int(frames.frames[k]), positions
    if with_box or dimensions is not None:
        step.dimensions = dimensions
