"""Streaming frames to a result file."""

import errno
import io
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Literal, Self

import h5py
import numpy as np

from aimtraj.errors import AimtrajError
from aimtraj.results import Block, Header
from aimtraj.store import layout, live
from aimtraj.store.journal import Draft, version
from aimtraj.store.reader import open_results
from aimtraj.store.resuming import check_same_run
from aimtraj.store.signals import deferred_signals

FLUSH_SECONDS = 2.0
FLUSH_BYTES = 1 << 24

type Mode = Literal["create", "overwrite", "resume"]


def check_output(path: str | PathLike[str], mode: Mode = "create") -> None:
    """Refuse, before any work is done, a path that a `Writer` would refuse."""
    path = Path(path).expanduser()
    folder = path.resolve().parent
    if not folder.is_dir():
        raise AimtrajError(f"Cannot write {path}: there is no folder {folder}. Make it, or choose another path.")
    if path.exists() and not path.is_file():
        raise AimtrajError(f"{path} is a folder or a device. Give the name of a file, such as run.h5.")
    if path.exists() and mode == "create":
        raise AimtrajError(
            f"{path} already exists. Choose another name, replace it (overwrite=True, --overwrite), "
            "or continue its run (--resume, or the reporter's append=True)."
        )
    needed = [path] if path.exists() else []
    if mode != "resume" or not needed:
        needed.append(folder)
    for place in needed:
        if not os.access(place, os.W_OK):
            raise AimtrajError(f"Cannot write {path}: {place} is read-only. Choose another path.")


class Writer:
    """Appends frames to a result file, which holds whole frames and opens whenever the process dies.

    Frames reach the disk within two seconds, before `load` in this process, and at exit. When the disk is full a
    method raises `AimtrajError`; the frames stay in memory, and the next flush tries again.

    Parameters
    ----------
    path
        The file.
    header
        What the run computes.
    empty_block
        Every table, with no frames.
    mode
        "create" refuses a file that exists. "overwrite" replaces it. "resume" continues it, if it has the same atoms,
        groups, options and model, and creates it if it is missing.

    Attributes
    ----------
    header
        The file's header: after a resume, that of the run that began it.
    """

    @deferred_signals()
    def __init__(self, path: str | PathLike[str], header: Header, empty_block: Block, mode: Mode = "create") -> None:
        if mode not in ("create", "overwrite", "resume"):
            raise ValueError(f"mode must be 'create', 'overwrite' or 'resume', not {mode!r}")
        check_output(path, mode)
        self.path = Path(path).expanduser().resolve()
        self.header = header
        self._empty = {name: table[:0].copy() for name, table in empty_block.items()}
        self._pending: list[Block] = []
        self._saved = self._frames = self.pending_bytes = 0
        self._lock = threading.RLock()
        self._timer: threading.Timer | None = None
        self._failed = False
        live.flush(self.path)  # an earlier writer in this process gives way
        with self._explaining():
            if mode == "resume" and self.path.exists() and self.path.stat().st_size:
                self._resume()
            else:
                self._create()
        live.register(self)

    def __len__(self) -> int:
        """The number of frames, with those not yet flushed."""
        return self._frames

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def append(self, block: Block) -> None:
        """Add frames. The writer keeps the arrays, so they must not be changed afterwards."""
        self._check(block)
        with self._lock:
            if self._file.closed:
                raise AimtrajError(f"{self.path} has been closed. Open it again to add frames.")
            self._frames += len(block["frames"])
            self._pending += [block]  # no call between these two lines, so Ctrl-C cannot part them
            self.pending_bytes += sum(table.nbytes for table in block.values())
            if self._failed or self.pending_bytes >= FLUSH_BYTES:
                self.flush()
            elif self._timer is None:
                self._timer = threading.Timer(FLUSH_SECONDS, self._flush_unattended)
                self._timer.daemon = True
                self._timer.start()

    @deferred_signals()
    def flush(self) -> None:
        """Put every frame on the disk now."""
        with self._lock:
            if self._timer is not None:
                self._timer.cancel()
                self._timer = None
            if not self._pending:
                return
            self._failed = True
            with self._explaining(), self._transaction() as file:
                for name, empty in self._empty.items():
                    rows = np.concatenate([block[name] for block in self._pending], dtype=empty.dtype)
                    if len(rows):
                        dataset = file[layout.table_path(name)]
                        dataset.resize(len(dataset) + len(rows), axis=0)
                        if rows.size:
                            dataset[-len(rows) :] = rows
            self._saved, self._pending, self.pending_bytes, self._failed = self._frames, [], 0, False

    @deferred_signals()
    def truncate(self, n_frames: int) -> None:
        """Keep only the first frames."""
        with self._lock:
            if n_frames >= self._frames:
                return
            self.flush()
            with self._explaining(), self._transaction() as file:
                tables = layout.datasets(file)
                for name, dataset in tables.items():
                    ragged = layout.is_ragged(name, tables)
                    dataset.resize(int(tables[f"counts/{name}"][:n_frames].sum()) if ragged else n_frames, axis=0)
                file.attrs.modify("rewinds", file.attrs["rewinds"] + 1)
            self._saved = self._frames = n_frames

    def close(self) -> None:
        """Flush, and let go of the file."""
        with self._lock:
            try:
                self.flush()
            finally:
                self._pending = []
                self._file.close()
                live.unregister(self)

    def _create(self) -> None:
        if self.path.exists():
            with io.FileIO(self.path, "r+") as old:
                self._claim(old)
        # Built under another name, so that there is never half a header under this one.
        partial = self.path.with_name(f".aimtraj-{os.urandom(6).hex()}.partial")
        try:
            with io.FileIO(partial, "x+") as new:
                draft = Draft(new)
                with layout.open_hdf5(draft, "w") as file:
                    layout.create(file, self.header, self._empty)
                self._stamp = draft.commit()
            partial.replace(self.path)
        finally:
            partial.unlink(missing_ok=True)
        self._file = io.FileIO(self.path, "r+")
        self._claim(self._file)

    def _resume(self) -> None:
        self._file = io.FileIO(self.path, "r+")
        try:
            self._stamp = Draft(self._file).stamp
            stored = open_results(self.path)
            check_same_run(self.path, stored, self.header, self._empty)
            self.header, self._saved, self._frames = stored.header, len(stored), len(stored)
            del stored  # closing any handle on the file drops this process's lock
            self._claim(self._file)
            with self._transaction():
                pass  # a new stamp, which stops an earlier writer where there are no locks
        except BaseException:
            self._file.close()
            raise

    def _claim(self, file: io.FileIO) -> None:
        """Refuse a file that another process is writing, where the file system can tell."""
        if sys.platform == "win32":
            return
        import fcntl

        try:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            fcntl.lockf(file, fcntl.LOCK_SH | fcntl.LOCK_NB)  # on NFS an exclusive lock would keep h5py's readers out
        except OSError as error:
            if error.errno in (errno.EACCES, errno.EAGAIN):
                raise AimtrajError(
                    f"Another process is writing {self.path}. Stop it, or choose another name."
                ) from None

    @contextmanager
    def _transaction(self) -> Iterator[h5py.File]:
        draft = Draft(self._file)
        if not os.fstat(self._file.fileno()).st_nlink:
            raise AimtrajError(f"{self.path} was deleted or replaced during the run. Give each run a file of its own.")
        taken = AimtrajError(f"Something else has written to {self.path}. Give each run a file of its own.")
        if draft.stamp != self._stamp:
            raise taken
        with suppress(AimtrajError):
            self._claim(self._file)  # again, since a `load` in this process drops the lock
        if draft.unfinished:
            draft.finish()
            draft = Draft(self._file)
        with layout.open_hdf5(draft, "r+") as file:
            yield file
        if version(self._file) != draft.version:
            raise taken
        self._stamp = draft.commit()

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            kept = f" Its first {self._saved} frames are safe." if self._saved else ""
            raise AimtrajError(
                f"Cannot write {self.path}: {error.strerror or error}.{kept} Make room or choose another disk."
            ) from error

    def _flush_unattended(self) -> None:
        with suppress(AimtrajError):  # the next call tries again, and raises
            self.flush()

    def _check(self, block: Block) -> None:
        if block.keys() != self._empty.keys():
            raise ValueError(f"the block and the file differ in the tables {sorted(block.keys() ^ self._empty.keys())}")
        for name, table in block.items():
            rows = block[f"counts/{name}"].sum() if layout.is_ragged(name, block) else len(block["frames"])
            shape, dtype = (int(rows), *self._empty[name].shape[1:]), self._empty[name].dtype
            if table.shape != shape or not np.can_cast(table.dtype, dtype, "same_kind"):
                raise ValueError(f"the table {name} is {table.dtype} {table.shape}, not {dtype} {shape}")
