"""Reading a result file, which may be growing or may have lost its writer."""

import io
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import h5py
from numpy.typing import NDArray

from aimtraj.errors import AimtrajError
from aimtraj.results import Header, Results
from aimtraj.store import layout, live
from aimtraj.store.journal import Draft, version
from aimtraj.store.lazy import LazyTable
from aimtraj.store.signals import deferred_signals

SMALL_FILE_BYTES = 1 << 23  # read at once, so that nothing stays open
SMALL_TABLE_BYTES = 1 << 26  # read on first use
_PATIENCE = 60.0  # s


def load(path: str | PathLike[str]) -> Results:
    """Open a result file from the reporter, the analysis or the command line.

    The result holds the frames that the file has now; load it again to follow a running job. Tables are read when they
    are first used. One of more than 64 MB stays on disk, and reads the slices that it is asked for.

    Parameters
    ----------
    path
        The HDF5 file. It may be read-only, still being written, or left by a run that was killed.
    """
    live.flush(path)
    return open_results(Path(path).expanduser())


def open_results(path: Path) -> Results:
    """What is on the disk, whatever this process has yet to write."""
    source = _Source(path)
    tables = _Tables(source)
    small = sum(table.nbytes for table in tables.lazy.values()) < min(SMALL_FILE_BYTES, SMALL_TABLE_BYTES)
    return Results(source.header, dict(tables) if small else tables)


class _Source:
    """An open result file, and the header and table shapes that it had when it was opened."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._absolute = path.absolute()
        try:
            self._file = io.FileIO(path)
        except OSError as error:
            raise AimtrajError(f"Cannot open {path}: {error.strerror}. Give the path of a result file.") from error
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self._rewinds, self.shapes = self._consistently(self._describe)
        self.header: Header = self._consistently(layout.read_header, constant=True)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Source, (self._absolute,), {"_rewinds": self._rewinds, "shapes": self.shapes}

    def read(self, name: str, slices: tuple[slice, ...]) -> NDArray[Any]:
        def read_slices(file: h5py.File) -> NDArray[Any]:
            if file.attrs["rewinds"] != self._rewinds:
                raise AimtrajError(f"A restarted run has replaced frames of {self.path}. Load it again.")
            return file[layout.table_path(name)][slices]

        return self._consistently(read_slices)

    def _describe(self, file: h5py.File) -> tuple[int, dict[str, Any]]:
        layout.check_format(file, self.path)
        return file.attrs["rewinds"], {name: (data.shape, data.dtype) for name, data in layout.datasets(file).items()}

    def _consistently[T](self, read: Callable[[h5py.File], T], constant: bool = False) -> T:
        """Read again until no commit has come in between, or until it works if no commit changes what is read."""
        deadline = time.monotonic() + _PATIENCE
        with self._lock:
            while time.monotonic() < deadline:
                draft = Draft(self._file)
                try:
                    value = _read_draft(draft, read)
                    if constant or version(self._file) == draft.version:
                        return value
                except (OSError, KeyError, ValueError, RuntimeError) as error:
                    if version(self._file) == draft.version:
                        raise AimtrajError(
                            f"{self.path} is not an aimtraj result, or only part of one ({error}). Give a file that "
                            "`aimtraj run` or QTAIMReporter wrote; if this is a copy, copy it again."
                        ) from error
        raise AimtrajError(f"{self.path} changes faster than it can be read. Try again when its run has ended.")


@deferred_signals()
def _read_draft[T](draft: Draft, read: Callable[[h5py.File], T]) -> T:
    with layout.open_hdf5(draft, "r") as file:
        return read(file)


class _Tables(Mapping[str, Any]):
    def __init__(self, source: _Source) -> None:
        self.lazy = {name: LazyTable(partial(source.read, name), *kind) for name, kind in source.shapes.items()}
        self._loaded: dict[str, NDArray[Any]] = {}

    def __getitem__(self, name: str) -> Any:
        if name not in self._loaded and self.lazy[name].nbytes < SMALL_TABLE_BYTES:
            self._loaded[name] = self.lazy[name][:]
        return self._loaded.get(name, self.lazy[name])

    def __contains__(self, name: object) -> bool:
        return name in self.lazy

    def __iter__(self) -> Iterator[str]:
        return iter(self.lazy)

    def __len__(self) -> int:
        return len(self.lazy)
