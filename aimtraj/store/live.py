"""Who in this process holds frames that are not yet in their file. They flush before a `load`, and at exit."""

import atexit
import os
import warnings
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Protocol

from aimtraj.errors import AimtrajError, AimtrajWarning


class Holder(Protocol):
    """A writer, or something that feeds one."""

    path: Path  # resolved

    def flush(self) -> None: ...

    def close(self) -> None: ...


_holders: dict[Holder, int] = {}  # each one's process: a forked child must leave its parent's frames alone


def register(holder: Holder) -> None:
    """Keep a holder alive and flush it when needed, until `unregister`."""
    _holders[holder] = os.getpid()
    atexit.unregister(_close_all)
    atexit.register(_close_all)  # last in, so that it runs before any library's own clean-up


def unregister(holder: Holder) -> None:
    """Forget a holder."""
    _holders.pop(holder, None)


def flush(path: str | PathLike[str] | None = None) -> None:
    """Flush the holders of one file, or of all."""
    target = None if path is None else Path(path).expanduser().resolve()
    _each(lambda holder: holder.flush() if target in (None, holder.path) else None)


def _close_all() -> None:
    _each(lambda holder: holder.close())


def _each(action: Callable[[Holder], None]) -> None:
    for holder, process in list(_holders.items()):
        if process == os.getpid():
            try:
                action(holder)
            except AimtrajError as error:
                warnings.warn(str(error), AimtrajWarning, stacklevel=4)
