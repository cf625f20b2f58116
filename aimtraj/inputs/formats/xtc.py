"""XTC trajectories. In a large solvated system unpacking them costs more than the model, so it is a kernel."""

from typing import Any

import numpy as np
from MDAnalysis.lib.formats.libmdaxdr import XTCFile

from aimtraj.errors import AimtrajError
from aimtraj.inputs.formats.source import FileSource
from aimtraj.kernels.jit import kernel, leaf
from aimtraj.system.records import Frames, Indices

# The format's table: three differences below _SIZES[n] pack into n bits.
_SIZES = np.array([0] * 9 + [int(2 ** (n / 3) + 1e-9) for n in range(9, 57)])
_SIZES[37] = 5060  # as the format has it, not 5160
_MAGIC, _FEWEST_PACKED, _HEADER_WORDS, _MOST_BITS = 1995, 10, 23, 56


class XTCSource(FileSource):
    """Frames at the offsets that MDAnalysis found."""

    def __init__(self, path: str, n_atoms: int, offsets: Indices) -> None:
        super().__init__(path)
        self.n_atoms = n_atoms
        size, last = self.path.stat().st_size, int(offsets[-1])
        end = last + 56 + 12 * n_atoms
        if n_atoms >= _FEWEST_PACKED:
            header = self.span(last, min(size, last + 4 * _HEADER_WORDS))
            end = last + 4 * _HEADER_WORDS + -(-int.from_bytes(header[88:]) // 4) * 4
        self._offsets = np.array(offsets if end > size else np.append(offsets, end), np.int64)
        self.n_frames, self.cut = len(self._offsets) - 1, end != size

    def read(self, frames: Indices) -> Frames:
        data, starts = self.gather(self._offsets, frames)
        words = np.frombuffer(data, ">i4")
        headers = words[starts[:-1, None] // 4 + np.arange(14)]
        floats = headers.view(">f4").astype(np.float32)
        positions = np.empty((len(frames), self.n_atoms, 3), np.float32)
        done = np.zeros(len(frames), bool)
        if self.n_atoms >= _FEWEST_PACKED:
            _unpack_frames(np.frombuffer(data, np.uint8), starts, positions, done)
        if not done.all():
            self._read_plainly(frames, positions, np.flatnonzero(~done))
        return self.assemble(frames, positions, (floats[:, 4:13] * np.float32(10)).reshape(-1, 3, 3), floats[:, 3])

    def _read_plainly(self, frames: Indices, positions: Any, places: Indices) -> None:
        """Frames of under ten atoms or over 400 nm, which are stored otherwise."""
        with XTCFile(str(self.path)) as file:
            file.set_offsets(self._offsets[:-1].copy())
            for k in places:
                try:
                    file.seek(frames[k])
                    positions[k] = file.read().x * np.float32(10)
                except OSError, StopIteration:
                    raise AimtrajError(
                        f"{self.name}, frame {frames[k]} is damaged. Stop before it, or copy the file again."
                    ) from None


@kernel
def _unpack_frames(data: Any, starts: Any, positions: Any, done: Any) -> None:
    """Fill in positions in Å and set `done`, except in frames that do not fit the usual packing. Damage gives NaN."""
    header = np.empty(_HEADER_WORDS, np.int32)
    for frame in range(len(positions)):
        start, stop = starts[frame], starts[frame + 1]
        if stop - start <= 4 * _HEADER_WORDS:
            continue
        for k in range(_HEADER_WORDS):
            at = start + 4 * k
            header[k] = data[at] << 24 | data[at + 1] << 16 | data[at + 2] << 8 | data[at + 3]
        low = (np.int64(header[15]), np.int64(header[16]), np.int64(header[17]))
        sizes = (header[18] - low[0] + 1, header[19] - low[1] + 1, header[20] - low[2] + 1)
        if max(sizes) > 0xFFFFFF or float(sizes[0]) * sizes[1] * sizes[2] >= 2.0 ** (_MOST_BITS - 1):
            continue
        body = np.zeros(stop - start + 128, np.uint8)  # padded, so that a run may be read before it is checked
        for at in range(start + 4 * _HEADER_WORDS, stop):
            body[np.uint64(at - start - 4 * _HEADER_WORDS)] = data[np.uint64(at)]
        scale = np.float32(1.0 / np.float64(header.view(np.float32)[14]))
        sound = header[0] == _MAGIC and header[13] == positions.shape[1] and min(sizes) > 0
        sound = sound and 0 < header[22] <= stop - start - 4 * _HEADER_WORDS
        count = _unpack(body, 8 * np.int64(header[22]), low, sizes, header[21], scale, positions[frame]) if sound else 0
        done[frame] = count >= 0
        if count != positions.shape[1]:
            positions[frame] = np.nan


@leaf
def _unpack(body: Any, n_bits: int, low: Any, sizes: Any, small: int, scale: Any, out: Any) -> int:
    """The number of atoms unpacked, or -1 if their differences are too wide.

    An atom is stored in full, and then a run of atoms each as its difference from the one before.
    """
    wide = 0
    while sizes[0] * sizes[1] * sizes[2] >> wide:
        wide += 1
    at = atom = run = 0
    while atom < len(out) and at < n_bits and small >= 9:
        if small > _MOST_BITS:
            return -1
        x, y, z = _triple(body, at, wide, sizes[1], sizes[2])
        x, y, z = x + low[0], y + low[1], z + low[2]
        at += wide
        flags: Any = np.int64(_bits(body, at) >> np.uint64(58))
        change = 0
        at += 1
        if flags & 32:
            run, change = (flags & 31) // 3, (flags & 31) % 3 - 1
            at += 5
        if atom + run >= len(out):
            return 0
        _store(out, atom + (run > 0), x, y, z, scale)  # it changes places with the first of a run, which suits water
        size = _SIZES[small]
        for k in range(run):
            dx, dy, dz = _triple(body, at, small, size, size)
            x, y, z = x + dx - (size >> 1), y + dy - (size >> 1), z + dz - (size >> 1)
            _store(out, atom + k + (k > 0), x, y, z, scale)
            at += small
        atom += run + 1
        small += change
    return atom if n_bits - 8 < at <= n_bits else 0


@leaf
def _store(out: Any, atom: int, x: int, y: int, z: int, scale: Any) -> None:
    row, ten = np.uint64(atom), np.float32(10)
    out[row, 0] = np.float32(x) * scale * ten
    out[row, 1] = np.float32(y) * scale * ten
    out[row, 2] = np.float32(z) * scale * ten


@leaf
def _bits(body: Any, at: int) -> Any:
    """At least 57 bits from bit `at` on, the first of them highest."""
    first, word = np.uint64(at >> 3), np.uint64(0)
    for k in range(8):
        word |= np.uint64(body[first + np.uint64(k)]) << np.uint64(56 - 8 * k)
    return word << np.uint64(at & 7)


@leaf
def _triple(body: Any, at: int, n: int, middle: int, last: int) -> tuple[Any, Any, Any]:
    """Three numbers packed in mixed radix into `n` bits, which are stored a byte at a time from the lowest."""
    word, swapped = _bits(body, at), np.uint64(0)
    for k in range(8):
        swapped |= (word >> np.uint64(56 - 8 * k) & np.uint64(255)) << np.uint64(8 * k)
    whole = np.uint64((n - 1) & ~7)
    top = word << whole >> np.uint64(64 - n) + whole
    value = swapped & (np.uint64(1) << whole) - np.uint64(1) | top << whole
    upper = value // np.uint64(last)
    first = upper // np.uint64(middle)
    return np.int64(first), np.int64(upper - first * np.uint64(middle)), np.int64(value - upper * np.uint64(last))
