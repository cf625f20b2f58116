"""XYZ and extended XYZ trajectories."""

import re
from codecs import BOM_UTF8
from typing import Any

import numpy as np

from aimtraj.errors import AimtrajError
from aimtraj.inputs.formats import comments
from aimtraj.inputs.formats.source import FileSource
from aimtraj.inputs.formats.xyz_text import find_frames, parse_frames
from aimtraj.inputs.limits import LONGEST_LINE, check_atom_count
from aimtraj.system.records import Frames, Indices

_CHUNK = 1 << 22
_LONGEST_ATOM_LINE = 2048  # on average


class XYZSource(FileSource):
    """Finds the frames once, and then parses any of them in bulk."""

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self._offsets = self._index()
        self.n_frames = len(self._offsets) - 1
        if not self.n_frames:
            raise AimtrajError(
                f"{self.name}: frame 0 is cut short. It needs a count, a comment line and {self.n_atoms} whole atom "
                "lines, each ending in a newline. Correct the count, or copy the file again."
            )
        lines = self._lines(0)
        self._columns = comments.columns_of(lines[1])
        self._hashes = self._parse(np.zeros(1, np.int64))[1][0]
        self.labels = [line.split()[self._columns[0]].decode(errors="replace") for line in lines[2:-1]]

    def span(self, start: int, stop: int) -> bytes:
        """The bytes start:stop, with the newline that the last line may lack."""
        return super().span(start, min(stop, self._size)) + b"\n" * (stop > self._size)

    def read(self, frames: Indices) -> Frames:
        positions, hashes, titles = self._parse(frames)
        for k, atom in np.argwhere(hashes != self._hashes)[:1]:
            label = self._lines(frames[k])[2 + atom].split()[self._columns[0]].decode(errors="replace")
            raise AimtrajError(
                f"{self.name}, frame {frames[k]}: atom {atom} is {label}, but in frame 0 it is {self.labels[atom]}. "
                "Write the atoms in the same order in every frame (in LAMMPS, `dump_modify sort id`)."
            )
        boxes: list[Any] = [None] * len(frames)
        if re.search(rb"lattice|cell\(", b"".join(titles).lower()):
            for k, title in enumerate(titles):
                try:
                    boxes[k] = comments.box_of(title, positions[k])
                except ValueError:
                    raise AimtrajError(
                        f'{self.name}, frame {frames[k]}: the box cannot be read. Write nine numbers, as in Lattice="'
                        '20 0 0 0 20 0 0 0 20".'
                    ) from None
        return self.assemble(frames, positions, boxes, [comments.time_of(title) for title in titles])

    def _parse(self, frames: Indices) -> tuple[Any, Any, list[bytes]]:
        data, starts = self.gather(self._offsets, frames)
        positions = np.empty((len(frames), self.n_atoms, 3), np.float32)
        hashes, spans = np.empty(positions.shape[:2], np.int64), np.empty((len(frames), 2), np.int64)
        if not data.endswith(b"\n"):
            raise AimtrajError(f"{self.name} has changed since it was opened. Run again when it is complete.")
        fault = parse_frames(np.frombuffer(data, np.uint8), *self._columns, positions, hashes, spans)
        if fault >= 0:
            k = min(int(np.searchsorted(starts, fault, "right")), len(frames)) - 1
            atom = data[starts[k] : fault].lstrip().count(b"\n") - 2
            raise AimtrajError(
                f"{self.name}, frame {frames[k]}: the line of atom {atom}, {_quote(data[fault:])}, cannot be read. "
                "After the count and one comment line, write each atom as in 'O 0.0 0.757 0.586'."
            )
        return positions, hashes, [data[start:stop] for start, stop in spans.tolist()]

    def _lines(self, frame: int) -> list[bytes]:
        return self.span(int(self._offsets[frame]), int(self._offsets[frame + 1])).lstrip().split(b"\n")

    def _index(self) -> Indices:
        """Where each frame begins and the last one ends, in one pass of bounded memory."""
        with self.open() as file:
            text = file.read(_CHUNK)
            start = len(BOM_UTF8) * text.startswith(BOM_UTF8)
            text = text[start:]
            if not (count := re.match(rb"\s*\+?(\d{1,18})\s", text)):
                raise AimtrajError(
                    f"{self.name} begins with {_quote(text.lstrip())}, but an XYZ file begins with a line that holds "
                    "the number of atoms. Add it and a comment line, and save the file as plain ASCII or UTF-8."
                )
            self.n_atoms = int(count[1])
            check_atom_count(self.n_atoms, self.name)
            offsets = [np.array([start])]
            while True:
                more = file.read(max(_CHUNK, len(text)))
                self._size = start + len(text)
                if not more and not text.endswith(b"\n") and _ends_whole(text, self.n_atoms):
                    text += b"\n"
                ends, stuck = find_frames(np.frombuffer(text, np.uint8), self.n_atoms)
                offsets.append(start + ends)
                if len(ends):
                    start, text = start + int(ends[-1]), text[ends[-1] :]
                rest = text.strip(b"\0\x1a \t\r\n")
                if stuck and (more or rest.count(b"\n") > 1):
                    raise AimtrajError(
                        f"{self.name}, frame {sum(map(len, offsets)) - 1}: it should begin with the count "
                        f"{self.n_atoms}, but begins with {_quote(rest)}. Every frame needs the same atoms, after a "
                        "count and one comment line; mend or remove this frame and the one before it."
                    )
                if len(text) > min(self.n_atoms, text.count(b"\n")) * _LONGEST_ATOM_LINE + LONGEST_LINE:
                    raise AimtrajError(f"{self.name} has lines far too long for an XYZ file. Check what it holds.")
                if not more:
                    self.cut = bool(rest) and not stuck
                    if stuck and re.match(rb"\S+(\s+[-+.\d]\S*){3}", rest):
                        raise AimtrajError(
                            f"{self.name}: {_quote(rest)} follows the {self.n_atoms} atoms of frame "
                            f"{sum(map(len, offsets)) - 2}. Correct the count on the frame's first line."
                        )
                    return np.concatenate(offsets)
                text += more


def _ends_whole(text: bytes, n_atoms: int) -> bool:
    """Whether a last line with no newline is complete, judging by the lines above it."""
    *above, last = (line.split() for line in text.rsplit(b"\n", min(n_atoms, 20))[1:] or [b""])
    if len(last) < 4 or last[3].endswith((b"-", b"+", b"e", b"E")):
        return not last
    decimals = {len(field.partition(b".")[2]) for fields in (*above, last[:3]) for field in fields[1:4]}
    return len(last) > 4 or len(decimals) > 1 or len(last[3].partition(b".")[2]) >= min(decimals)


def _quote(text: bytes) -> str:
    return repr(text[:70].partition(b"\n")[0].strip().decode(errors="replace"))
