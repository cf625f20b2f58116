"""What every format's reader gives."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
from MDAnalysis.lib.util import anyopen
from numpy.typing import ArrayLike, NDArray

from aimtraj.errors import AimtrajError
from aimtraj.system.box import as_box
from aimtraj.system.records import Frames, Indices


class Source(ABC):
    """One trajectory file, with all of its particles. It pickles by its path."""

    name: str  # for messages
    n_atoms: int
    n_frames: int  # whole ones
    cut = False  # whether part of another frame follows them
    labels: Sequence[str] = ()  # each atom's element, name or type, if the frames state it

    @abstractmethod
    def read(self, frames: Indices) -> Frames:
        """These frames, in arrays of their own."""

    def with_positions(self) -> Indices:
        """The frames that hold coordinates."""
        return np.arange(self.n_frames)

    def assemble(self, frames: Indices, positions: Any, boxes: Iterable[Any], times: ArrayLike) -> Frames:
        """Frames from what a format states of each."""
        return Frames(positions, self.boxes(boxes, frames), frames.astype(np.int64), np.asarray(times, np.float64))

    def boxes(self, given: Iterable[Any], frames: Indices) -> NDArray[np.float64]:
        """(F, 3, 3) from each frame's vectors, dimensions or None."""
        boxes = np.zeros((len(frames), 3, 3))
        previous = None
        for k, box in enumerate(given):
            if box is None:
                previous = None
            elif (key := np.asarray(box).tobytes()) == previous:
                boxes[k] = boxes[k - 1]
            else:
                try:
                    vectors, previous = as_box(box), key
                except AimtrajError as error:
                    if np.isfinite(box).all():
                        raise AimtrajError(f"{self.name}, frame {frames[k]}: {error} Or set box= (--box).") from None
                    vectors, previous = np.full((3, 3), np.nan), None
                boxes[k] = 0 if vectors is None else vectors
        return boxes


class FileSource(Source):
    """A source that reads its file's bytes, which may be compressed."""

    def __init__(self, path: str) -> None:
        self.name = path
        self.path = Path(path).absolute()
        self._compressed: IO[bytes] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_compressed": None}

    def open(self) -> IO[bytes]:
        """A new handle on the file's content."""
        return anyopen(str(self.path), "rb")

    def span(self, start: int, stop: int) -> bytes:
        """The content's bytes start:stop."""
        if self.path.suffix.lower() in (".gz", ".bz2"):  # kept open, as seeking from the start means unpacking again
            self._compressed = self._compressed or self.open()
            self._compressed.seek(start)
            data = self._compressed.read(stop - start)
        else:
            with self.path.open("rb", buffering=0) as file:
                file.seek(start)
                data = file.read(stop - start)
        if len(data) < stop - start:
            raise AimtrajError(f"{self.name} has become shorter since it was opened. Run again when it is complete.")
        return data

    def gather(self, offsets: Indices, frames: Indices) -> tuple[bytes, NDArray[np.int64]]:
        """The bytes of these frames end to end, and where in them each begins and the last ends."""
        runs = np.split(frames, np.flatnonzero(np.diff(frames) != 1) + 1)
        data = b"".join(self.span(int(offsets[run[0]]), int(offsets[run[-1] + 1])) for run in runs)
        return data, np.append(0, np.cumsum(offsets[frames + 1] - offsets[frames]))
