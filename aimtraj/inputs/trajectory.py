"""A Universe's trajectory as batches of `Frames`."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from numbers import Real
from typing import Any, Literal

import numpy as np
from MDAnalysis import Universe
from MDAnalysis.coordinates.chain import ChainReader
from numpy.typing import ArrayLike

from aimtraj.errors import AimtrajError, AimtrajWarning
from aimtraj.inputs.clock import Clock, join_clocks
from aimtraj.inputs.formats.library import StreamSource
from aimtraj.inputs.readers import source_of
from aimtraj.inputs.selection import source_name
from aimtraj.inputs.wrappers import Transformed
from aimtraj.system.box import as_box
from aimtraj.system.records import Frames, Indices


class Trajectory:
    """The frames of a Universe, with true times and boxes. Unless it is a stream, it pickles for other processes.

    Parameters
    ----------
    universe
        Its frames come from one file, a chain of them, memory or a stream.
    dt
        The time between frames in ps, in place of the files' times.
    box
        A box for every frame in place of the files', or False for none.

    Attributes
    ----------
    available
        The numbers of the frames that are whole and hold coordinates; empty for a stream.
    """

    def __init__(
        self, universe: Universe, dt: float | None = None, box: ArrayLike | Literal[False] | None = None
    ) -> None:
        if not hasattr(universe, "trajectory"):
            raise AimtrajError(f"{source_name(universe)} holds no coordinates. Load a trajectory or a structure too.")
        if dt is not None and not (isinstance(dt, Real) and 0 < float(dt) < np.inf):
            raise AimtrajError(f"dt is {dt!r}. Give the time between the trajectory's frames in ps, above zero.")
        self._dt, self._box = dt, None
        if box is not None:
            vectors = None if box is False else as_box(box)
            self._box = np.zeros((3, 3)) if vectors is None else vectors
        reader = universe.trajectory
        readers = reader.readers if isinstance(reader, ChainReader) else [reader]
        self.sources = [source_of(part) for part in readers]
        self.name = self.sources[0].name + " and the files after it" * (len(readers) > 1)
        self.is_stream = isinstance(self.sources[0], StreamSource)
        lengths = self._lengths(reader)
        self._starts = np.cumsum([0, *lengths])
        if isinstance(reader, ChainReader) and reader.transformations:
            self.sources = [Transformed(s, reader, int(at)) for s, at in zip(self.sources, self._starts, strict=False)]
        usable = [source.with_positions() for source in self.sources]
        usable = [frames[frames < length] for frames, length in zip(usable, lengths, strict=True)]
        self.available = np.concatenate([frames + at for frames, at in zip(usable, self._starts, strict=False)])
        self._clocks: list[Clock] = []
        if self.is_stream:
            return
        self._check(usable, len(universe.atoms))
        if dt is None:
            plain = [source.source if isinstance(source, Transformed) else source for source in self.sources]
            clocks = [Clock.of(source, frames) for source, frames in zip(plain, usable, strict=True)]
            self._clocks = join_clocks(clocks, [source.name for source in self.sources])

    def _lengths(self, reader: Any) -> list[int]:
        """How many frame numbers each file takes, so that `universe.trajectory[frame]` finds the same frame."""
        whole = [source.n_frames for source in self.sources]
        if not isinstance(reader, ChainReader):
            return whole
        counted = np.diff([*reader._start_frames[: len(whole)], reader.n_frames]).tolist()
        return counted if reader._kwargs["continuous"] else np.maximum(counted, whole).tolist()

    def _check(self, usable: list[Indices], n_atoms: int) -> None:
        for source, frames in zip(self.sources, usable, strict=True):
            if source.n_atoms != n_atoms:
                raise AimtrajError(
                    f"{source.name} has {source.n_atoms} atoms, but its topology was read with {n_atoms}. "
                    "Give the topology that matches, and open both with aimtraj.open_universe."
                )
            if not len(frames):
                raise AimtrajError(f"{source.name} has no whole frame with coordinates. Give one that has.")
            if source.cut:
                warnings.warn(
                    f"{source.name} is cut short in frame {source.n_frames}. Using the {source.n_frames} whole "
                    "frames before it; if the run is still going, resume later.",
                    AimtrajWarning,
                    stacklevel=4,
                )

    def choose(
        self, start: int | None = None, stop: int | None = None, step: int | None = None, frames: Any = None
    ) -> Indices:
        """The numbers of the available frames in a slice, a list or a mask."""
        length = int(self._starts[-1])
        if frames is None:
            try:
                chosen = np.arange(*slice(start, stop, step).indices(length))
            except TypeError, ValueError:
                raise AimtrajError("start, stop and step must be whole numbers of frames, and step not 0.") from None
        elif (start, stop, step) != (None, None, None):
            raise AimtrajError("Give either frames, or start, stop and step.")
        elif isinstance(frames, slice):
            return self.choose(frames.start, frames.stop, frames.step)
        else:
            given = np.array(list(frames))
            try:
                chosen = np.arange(length)[given[:length] if given.dtype == bool else given if given.size else []]
            except IndexError:
                raise AimtrajError(f"{self.name} has frames 0 to {length - 1}. Ask only for those.") from None
        return chosen if len(self.available) == length else chosen[np.isin(chosen, self.available)]

    def read(self, frames: Indices, atoms: Indices | None = None, first_row: int = 0) -> Frames:
        """Some frames, of the atoms with these ascending topology indices (default: all particles)."""
        frames = np.asarray(frames, np.int64)
        owners = np.searchsorted(self._starts, frames, "right") - 1
        parts = []
        for places in np.split(np.arange(len(frames)), np.flatnonzero(np.diff(owners)) + 1):
            owner = owners[places[0]]
            part = self.sources[owner].read(frames[places] - self._starts[owner])
            parts.append(
                replace(part, times=self._clocks[owner].correct(part.times, part.frames)) if self._clocks else part
            )
        if len(parts) > 1:
            positions, boxes, times = (
                np.concatenate([getattr(part, name) for part in parts]) for name in ("positions", "boxes", "times")
            )
            parts = [Frames(positions, boxes, frames, times)]
        return self._finish(replace(parts[0], frames=frames, first_row=first_row), atoms)

    def batches(self, frames: Indices, size: int, atoms: Indices | None = None, first_row: int = 0) -> Iterator[Frames]:
        """Frames in batches of `size`."""
        for start in range(0, len(frames), size):
            yield self.read(frames[start : start + size], atoms, first_row + start)

    def follow(
        self, start: int | None, stop: int | None, step: int | None, atoms: Indices | None = None
    ) -> Iterator[Frames]:
        """A stream's frames, each as soon as it arrives."""
        if any(value is not None and value < least for value, least in ((start, 0), (stop, 0), (step, 1))):
            raise AimtrajError(f"{self.name} is a stream, so start, stop and step cannot count backwards.")
        source: Any = self.sources[0]
        try:
            iter(source.reader)
        except RuntimeError:
            raise AimtrajError(f"{self.name} is a stream that has been read already. Connect again.") from None
        arriving = iter(source.reader.next, None)  # iterating over the reader itself would open it a second time
        for row, (frame, timestep) in enumerate(islice(enumerate(arriving), start, stop, step)):
            yield self._finish(replace(source.collect([timestep], np.array([frame])), first_row=row), atoms)

    def first_usable(self, atoms: Indices | None = None) -> Frames:
        """The first frame whose coordinates are all finite, or the very first if none of the first hundred is."""
        if self.is_stream:
            source: Any = self.sources[0]
            return self._finish(source.collect([source.reader.ts], np.zeros(1, np.int64)), atoms)
        usable = (batch for batch in self.batches(self.available[:100], 1, atoms) if np.isfinite(batch.positions).all())
        return next(usable, None) or self.read(self.available[:1], atoms)

    def _finish(self, frames: Frames, atoms: Indices | None) -> Frames:
        positions, boxes = frames.positions, frames.boxes
        if atoms is not None and len(atoms) < positions.shape[1]:
            positions = positions.take(atoms, axis=1)
        if self._box is not None:
            boxes[:] = self._box
        elif (broken := ~np.isfinite(boxes).all(axis=(1, 2))).any():  # the run blew up
            positions[broken], boxes[broken] = np.nan, 0
        return replace(
            frames, positions=positions, times=frames.times if self._dt is None else frames.frames * float(self._dt)
        )
