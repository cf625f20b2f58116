"""Changes to a file that happen whole or not at all, whenever the process dies or the disk fills.

Plain HDF5 survives neither, so it never touches the disk: it works on a `Draft`, which is then committed in four steps.

1. Bytes past the old end are written. No reader looks there yet.
2. A checksummed journal of the pages to be changed in place is added at the end. From here on the change counts.
3. Those pages are written.
4. The journal is cut off.

A reader who finds a whole journal lays it over the file, and the next writer finishes steps 3 and 4. Every commit ends
the file with a new random stamp, which HDF5 ignores, so that readers and writers notice each other without locks.
"""

import io
import os
import struct
import zlib
from collections.abc import Buffer, Callable
from contextlib import suppress

PAGE = 4096
_STAMP_BYTES = 16
_MAGIC = b"aimtraj journal1"
_OFFSET = struct.Struct("<Q")
_FOOTER = struct.Struct("<QQQI16s16s")  # the file's new size, its old size, the journal's size, CRC, stamp, magic

type Version = tuple[int, bytes]


def version(file: io.FileIO) -> Version:
    """A value that changes before any commit alters a byte in place, and never returns afterwards."""
    size = file.seek(0, os.SEEK_END)
    return size, _read(file, max(0, size - _FOOTER.size), min(size, _FOOTER.size))


class Draft(io.RawIOBase):
    """The file as last committed. What is written stays in memory until `commit`."""

    def __init__(self, file: io.FileIO) -> None:
        self.file = file
        self.version = version(file)
        self.size = self._base = self.version[0]
        self._pages: dict[int, bytearray] = {}  # by offset, below `_base`
        self._tail = bytearray()  # from `_base` on
        self._position = 0
        self._fault: Exception | None = None  # h5py can lose an exception, so `commit` raises it again
        self.unfinished = self._load_journal()

    @property
    def stamp(self) -> bytes:
        """What the last commit signed the file with."""
        self.seek(max(0, self.size - _STAMP_BYTES))
        return self.read(_STAMP_BYTES) or b""

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self.size)[whence]
        return self._position

    def tell(self) -> int:
        return self._position

    def truncate(self, size: int | None = None) -> int:
        self.size = self._position if size is None else size
        return self.size

    def readinto(self, buffer: Buffer) -> int:
        return self._guarded(self._fill, buffer)

    def write(self, buffer: Buffer) -> int:
        return self._guarded(self._keep, buffer)

    def _guarded(self, transfer: Callable[[memoryview], None], buffer: Buffer) -> int:
        view = memoryview(buffer).cast("B")
        try:
            transfer(view)
        except Exception as error:
            self._fault = error
            raise
        return len(view)

    def _fill(self, view: memoryview) -> None:
        start = self._position
        stop = self._position = start + len(view)
        split = min(max(start, self._base), stop)
        self.file.seek(start)
        done = 0
        while start + done < split and (count := self.file.readinto(view[done : split - start])):
            done += count
        view[done:] = bytes(len(view) - done)
        if self._pages:
            for offset in range(start - start % PAGE, split, PAGE):
                low, high = max(start, offset), min(split, offset + PAGE)
                if low < high and offset in self._pages:
                    view[low - start : high - start] = self._pages[offset][low - offset : high - offset]
        if split < stop:
            tail = self._tail[split - self._base : stop - self._base]
            view[split - start : split - start + len(tail)] = tail

    def _keep(self, view: memoryview) -> None:
        start = self._position
        stop = self._position = start + len(view)
        split = min(max(start, self._base), stop)
        for offset in range(start - start % PAGE, split, PAGE) if start < split else ():
            low, high = max(start, offset), min(split, offset + PAGE)
            page = self._pages.get(offset) or bytearray(_read(self.file, offset, PAGE).ljust(PAGE, b"\0"))
            new = bytes(view[low - start : high - start])
            if page[low - offset : high - offset] != new:  # HDF5 rewrites whole chunks to add one row
                page[low - offset : high - offset] = new
                self._pages[offset] = page
        if split < stop:
            self._tail += bytes(max(0, split - self._base - len(self._tail)))
            self._tail[split - self._base : stop - self._base] = view[split - start :]
        self.size = max(self.size, stop)

    def commit(self) -> bytes:
        """Make the changes durable and return the new stamp. After an error the file is as it was."""
        if self._fault:
            raise self._fault
        stamp = os.urandom(_STAMP_BYTES)
        self.seek(self.size)
        self.write(stamp)
        journal = b"".join(_OFFSET.pack(offset) + page for offset, page in self._pages.items())
        footer = _FOOTER.pack(self.size, self._base, len(journal), zlib.crc32(journal), stamp, _MAGIC)
        try:
            # One byte more, or the file would look after step 1 as it does after step 4, and a reader miss the commit.
            self.file.truncate(max(self.size, self._base) + 1)
            _write(self.file, self._base, memoryview(self._tail)[: max(0, self.size - self._base)])
            os.fsync(self.file.fileno())  # network file systems report a full disk only here
            _write(self.file, max(self.size, self._base), journal + footer)
            os.fsync(self.file.fileno())
        except BaseException:
            with suppress(OSError):
                self.file.truncate(self._base)
            raise
        with suppress(OSError):  # a full copy-on-write disk; the journal stands in until the next commit
            self.finish()
        return stamp

    def finish(self) -> None:
        """Write the journal's pages in place, and cut it off."""
        for offset in sorted(self._pages, reverse=True):
            _write(self.file, offset, self._pages[offset][: self._base - offset])
        os.fsync(self.file.fileno())
        self.file.truncate(self.size)

    def _load_journal(self) -> bool:
        end, footer = self.version
        if len(footer) < _FOOTER.size or not footer.endswith(_MAGIC):
            return False
        size, base, length, checksum, _, _ = _FOOTER.unpack(footer)
        start = end - _FOOTER.size - length
        if start != max(size, base) or zlib.crc32(journal := _read(self.file, start, length)) != checksum:
            return False
        for at in range(0, length, _OFFSET.size + PAGE):
            (offset,) = _OFFSET.unpack_from(journal, at)
            page = journal[at + _OFFSET.size : at + _OFFSET.size + min(PAGE, base - offset)]
            self._pages[offset] = bytearray(page + _read(self.file, offset + len(page), PAGE - len(page)))
        self.size = self._base = size
        self._pages = {offset: page for offset, page in self._pages.items() if offset < size}
        return True


def _read(file: io.FileIO, offset: int, count: int) -> bytes:
    file.seek(offset)
    return file.read(count)


def _write(file: io.FileIO, offset: int, data: Buffer) -> None:
    view = memoryview(data)
    file.seek(offset)
    while view:
        view = view[file.write(view) :]
