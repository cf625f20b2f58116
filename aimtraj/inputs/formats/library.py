"""Every other format, through MDAnalysis's own readers."""

import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from MDAnalysis.coordinates.DCD import DCDReader
from MDAnalysis.coordinates.INPCRD import INPReader
from MDAnalysis.coordinates.LAMMPS import DumpReader
from MDAnalysis.coordinates.TRR import TRRReader
from MDAnalysis.lib.util import openany

from aimtraj.errors import AimtrajError
from aimtraj.inputs.formats.source import Source
from aimtraj.system.records import Frames, Indices

_TRR_POSITION_SIZE = 52  # where a frame's header states the bytes that its coordinates take


def file_of(reader: Any) -> str | None:
    """The path that a reader was opened on, if that is a file."""
    name = getattr(reader, "filename", None)
    return str(name) if isinstance(name, str | Path) and Path(name).is_file() else None


def given_interval(reader: Any) -> float | None:
    """The `dt` that the user gave to the Universe."""
    return getattr(reader, "_kwargs", {}).get("dt")


class ReaderSource(Source):
    """A reader's frames one by one, with its transformations."""

    def __init__(self, reader: Any) -> None:
        self.reader = reader
        self.name = file_of(reader) or "the trajectory"
        self.n_atoms = reader.n_atoms
        self._box = restart_box(reader)
        self._count_frames()

    def read(self, frames: Indices) -> Frames:
        with warnings.catch_warnings(action="ignore"):
            return self.collect(map(self._step, frames.tolist()), frames)

    def collect(self, steps: Iterable[Any], frames: Indices) -> Frames:
        """Copy out timesteps, whose buffers the reader reuses."""
        positions = np.full((len(frames), self.n_atoms, 3), np.nan, np.float32)
        times, boxes = np.empty(len(frames)), []
        for k, step in enumerate(steps):
            if step.has_positions:
                positions[k] = step.positions
            boxes.append(self._box if step.dimensions is None else step.dimensions.copy())
            times[k] = self._time(step)
        return self.assemble(frames, positions, boxes, times)

    def with_positions(self) -> Indices:
        if not isinstance(self.reader, TRRReader):
            return np.arange(self.n_frames)
        with Path(self.name).open("rb", buffering=0) as file:
            offsets = self.reader._xdr.offsets[: self.n_frames] + _TRR_POSITION_SIZE
            return np.flatnonzero([file.seek(offset) and any(file.read(4)) for offset in offsets.tolist()])

    def _count_frames(self) -> None:
        self.n_frames, self.cut = self.reader.n_frames, getattr(self.reader, "cut", False)
        if self.n_frames > 1 and not self.reader.transformations:  # some of those must see the frames in order
            present = self.reader.ts.frame
            try:
                self.read(np.array([self.n_frames - 1]))
            except AimtrajError:
                self.n_frames, self.cut = self.n_frames - 1, True
            self.read(np.array([max(0, min(present, self.n_frames - 1))]))

    def _step(self, frame: int) -> Any:
        try:
            return self.reader[frame]
        except (OSError, EOFError, ValueError, IndexError, StopIteration) as error:
            raise AimtrajError(
                f"{self.name}, frame {frame} cannot be read ({error}). Stop before it, or copy the file again."
            ) from error

    def _time(self, step: Any) -> float:
        """MDAnalysis makes up 1 ps a frame where a file has no clock, and 1 ps a step in a LAMMPS dump."""
        if given_interval(self.reader) is not None:
            return step.time
        known = "time" in step.data or step.data.get("dt") is not None
        return step.time if known and not isinstance(self.reader, DumpReader) else np.nan


class StreamSource(ReaderSource):
    """A reader that cannot seek and has no length."""

    def _count_frames(self) -> None:
        self.name, self.n_frames = str(self.reader.filename), 0


class OpenMMSource(ReaderSource):
    """MDAnalysis flips the obtuse angles of an OpenMM object's box, and gives a vacuum one, so it is read again."""

    def read(self, frames: Indices) -> Frames:
        read, given = super().read(frames), self.reader.filename
        vectors = given.topology.getPeriodicBoxVectors()
        if hasattr(given, "context"):
            periodic = given.system.usesPeriodicBoundaryConditions()
            vectors = given.context.getState().getPeriodicBoxVectors() if periodic else None
        box = None if vectors is None else 10 * np.array(vectors.value_in_unit(vectors.unit))  # always in nm
        read.boxes[:] = self.boxes([box], frames[:1])
        return read


class DCDSource(Source):
    """Straight from the file, since the reader copies a whole timestep for each frame."""

    def __init__(self, reader: Any) -> None:
        self.name = reader.filename
        self.n_atoms, self.n_frames = reader.n_atoms, reader.n_frames
        self._start = reader.ts.time - reader.ts.frame * reader.ts.dt
        self._interval = reader.ts.dt
        self._path = str(Path(self.name).absolute())
        self._reader: Any = None
        file = reader._file
        whole = file._header_size + file._firstframesize + (self.n_frames - 1) * file._framesize
        self.cut = Path(self.name).stat().st_size > whole

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_reader": None}

    def read(self, frames: Indices) -> Frames:
        if self._reader is None:
            with warnings.catch_warnings(action="ignore"):
                self._reader = DCDReader(self._path)
        file, step = self._reader._file, self._reader.ts
        positions, boxes = np.empty((len(frames), self.n_atoms, 3), np.float32), []
        cell = box = None
        for k, frame in enumerate(frames.tolist()):
            try:
                file.seek(frame)
                data = file.read()
            except OSError, EOFError, StopIteration:
                raise AimtrajError(
                    f"{self.name}, frame {frame} is damaged. Stop before it, or copy the file again."
                ) from None
            for axis in range(3):  # far faster than one transposing copy
                positions[k, :, axis] = data.xyz[:, axis]
            if file.is_periodic and cell != (cell := data.unitcell.tobytes()):
                box = self._reader._frame_to_ts(data, step).dimensions  # it knows each program's convention
                box = None if box is None else box.copy()
            boxes.append(box)
        return self.assemble(frames, positions, boxes, self._start + frames * self._interval)


def restart_box(reader: Any) -> Any:
    """The box on the last line of an Amber restart file, which MDAnalysis does not read; else None."""
    if not isinstance(reader, INPReader) or (path := file_of(reader)) is None:
        return None
    with openany(path) as file:
        lines = [line.rstrip() for line in list(file)[2:] if line.strip()]
    if len(lines) - (rows := (reader.n_atoms + 1) // 2) not in (1, rows + 1):  # velocities may come first
        return None
    values = np.array([lines[-1][start : start + 12] for start in range(0, len(lines[-1]), 12)], float)
    return values if len(values) in (3, 6) and (rows > 1 or values.min() > 2) else None
