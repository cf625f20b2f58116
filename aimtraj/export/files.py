"""Output files that appear whole or not at all."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from aimtraj.errors import AimtrajError

type Destination = str | os.PathLike[str]


def check_destination(path: Destination, suffixes: Sequence[str], overwrite: bool) -> Path:
    """Refuse a path before any work is done. Holding to a suffix also keeps a result from being written over."""
    path = Path(path).expanduser()
    if path.suffix.lower() not in suffixes:
        raise AimtrajError(f"Cannot tell what to write to {path}. End its name in {' or '.join(suffixes)}.")
    if path.is_dir() or not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise AimtrajError(f"Cannot write {path}. Name a file in a folder that exists and can be written to.")
    if path.exists() and not overwrite:
        raise AimtrajError(f"{path} already exists. Choose another name, or replace it (overwrite=True, --overwrite).")
    return path


def write_file(path: Path, pieces: Iterable[bytes]) -> Path:
    """Write beside the path and then move into place, so that a failure leaves what was there."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        with draft.open("wb") as file:
            file.writelines(pieces)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return path
