"""PDB and GRO files of one frame or many.

MDAnalysis reads only a GRO file's first frame, fails on PDB frames that are parted by END alone, and loses a box that
is stated once for all models. So the frames are found here, and each is handed to it alone.
"""

import warnings
from abc import abstractmethod
from codecs import BOM_UTF8
from collections.abc import Iterator
from functools import partial
from io import StringIO
from itertools import islice
from typing import Any

import numpy as np
from MDAnalysis.coordinates.GRO import GROReader
from MDAnalysis.coordinates.PDB import PDBReader
from MDAnalysis.lib.util import NamedStream

from aimtraj.errors import AimtrajError
from aimtraj.inputs.formats.comments import title_time
from aimtraj.inputs.formats.source import FileSource
from aimtraj.inputs.limits import LONGEST_LINE, check_atom_count
from aimtraj.system.checks import MOST_ATOMS
from aimtraj.system.records import Frames, Indices


class _StructureSource(FileSource):
    _reader: Any

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self._ends = [0]
        self._preambles: list[bytes] = []  # what a frame inherits from the lines before it
        self._times: list[float] = []
        self._place = self.n_atoms = 0
        with self.open() as file:
            self._index(self._counted(iter(partial(file.readline, LONGEST_LINE), b"")))
        check_atom_count(self.n_atoms, self.name)
        self.n_frames = len(self._times)
        if not self.n_frames:
            raise AimtrajError(f"{self.name}: frame 0 is cut short. Correct its atom count, or copy the file again.")

    def read(self, frames: Indices) -> Frames:
        positions, boxes = np.empty((len(frames), self.n_atoms, 3), np.float32), []
        for k, frame in enumerate(frames.tolist()):
            text = self._preambles[frame] + self.span(*self._ends[frame : frame + 2]).removeprefix(BOM_UTF8)
            text = text.replace(b"\nMODEL", b"\nREMARK")  # or the reader would skip the box before it
            try:
                with warnings.catch_warnings(action="ignore"):
                    stream = NamedStream(StringIO(text.decode(errors="replace")), self.name)
                    step = self._reader(stream, n_atoms=self.n_atoms).ts
                positions[k] = step.positions
            except ValueError as error:
                raise AimtrajError(
                    f"{self.name}, frame {frame} cannot be read: {error}. Keep every field in its fixed columns."
                ) from None
            boxes.append(step.dimensions)
        return self.assemble(frames, positions, boxes, [self._times[frame] for frame in frames])

    @abstractmethod
    def _index(self, lines: Iterator[bytes]) -> None: ...

    def _counted(self, lines: Iterator[bytes]) -> Iterator[bytes]:
        for line in lines:
            if len(line) == LONGEST_LINE:
                raise AimtrajError(f"{self.name} has lines far too long for its format. Check what it holds.")
            self._place += len(line)
            yield line.removeprefix(BOM_UTF8)

    def _add(self, end: int, n_atoms: int, time: float, preamble: bytes = b"") -> None:
        self.n_atoms = self.n_atoms or n_atoms
        if n_atoms != self.n_atoms:
            raise AimtrajError(
                f"{self.name}, frame {len(self._times)} has {n_atoms} atoms, but frame 0 has {self.n_atoms}. "
                "Every frame needs the same atoms."
            )
        self._ends.append(end)
        self._times.append(time)
        self._preambles.append(preamble)


class PDBSource(_StructureSource):
    """Frames end at ENDMDL, END or the next MODEL, and keep the last box that was stated."""

    _reader = PDBReader

    def _index(self, lines: Iterator[bytes]) -> None:
        count, time, cell, line = 0, np.nan, b"", b""
        for line in lines:
            if line.startswith((b"ATOM", b"HETATM")):
                if (count := count + 1) > MOST_ATOMS:
                    raise AimtrajError(f"{self.name} has over {MOST_ATOMS:,} atoms. Cut out the region of interest.")
            elif line.startswith(b"CRYST1"):
                cell = line
            elif line.startswith((b"TITLE", b"REMARK")) and b"=" in line and np.isnan(time):
                time = title_time(line)
            elif line.startswith((b"END", b"MODEL")) and count:
                self._add(self._place - len(line), count, time, cell)
                count, time = 0, np.nan
        self.cut = 0 < count < self.n_atoms or (line.startswith((b"ATOM", b"HETATM")) and len(line) < 54)
        if count and not self.cut:
            self._add(self._place, count, time, cell)
        self.n_atoms = self.n_atoms or count


class GROSource(_StructureSource):
    """Each frame is a title, a count, the atoms and the box."""

    _reader = GROReader

    def _index(self, lines: Iterator[bytes]) -> None:
        for title in lines:
            if not (count := next(lines, b"").strip()).isdigit():
                self.cut = bool(title.strip() or count)
                if count and any(line.strip() for line in lines):
                    raise AimtrajError(
                        f"{self.name}, frame {len(self._times)}: the second line should hold the number of atoms. "
                        "Mend this frame or the one before it."
                    )
                return
            check_atom_count(int(count), self.name)
            self.n_atoms = self.n_atoms or int(count)
            if len(next(islice(lines, int(count), None), b"").split()) < 1:
                self.cut = True
                return
            self._add(self._place, int(count), title_time(title))
