"""Who in this process holds frames that are not yet in their file. They flush before a `load`, and at exit."""

import atexit
import os
import warnings
from os import PathLike
from pathlib import Path
from typing import Protocol

from aimtraj.errors import AimtrajError, AimtrajWarning


class Holder(Protocol):
    """A writer, or something that feeds one."""

    path: Path  # resolved

    def flush(self) -> None: ...


_holders: dict[Holder, int] = {}  # each one's process: a forked child must leave its parent's frames alone


def register(holder: Holder) -> None:
    """Keep a holder alive and flush it when needed, until `unregister`."""
    _holders[holder] = os.getpid()
    atexit.unregister(flush)
    atexit.register(flush)  # last in, so that it runs before any library's own clean-up


def unregister(holder: Holder) -> None:
    """Forget a holder."""
    _holders.pop(holder, None)


def flush(path: str | PathLike[str] | None = None) -> None:
    """Flush the holders of one file, or of all."""
    target = None if path is None else Path(path).expanduser().resolve()
    for holder, process in list(_holders.items()):
        if process == os.getpid() and target in (None, holder.path):
            try:
                holder.flush()
            except AimtrajError as error:
                warnings.warn(str(error), AimtrajWarning, stacklevel=3)
