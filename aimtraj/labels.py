"""Reference values for training and testing, and the file that holds them."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Self
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from aimtraj.errors import AimtrajError

FORMAT_VERSION = 1
DEFAULT_METHOD = "M06-2X/def2-TZVP"


@dataclass(frozen=True, eq=False)
class Label:
    """One structure with its computed values."""

    numbers: NDArray[np.int32]  # (N,)
    positions: NDArray[np.floating]  # (N, 3), Å
    total_charge: int
    charges: NDArray[np.floating]  # (N,)
    localization: NDArray[np.floating]  # (N,)
    delocalization: NDArray[np.floating]  # (N (N - 1) / 2,), in triu_indices(N, 1) order
    molecule: NDArray[np.int32]  # (N,), each atom's molecule within the structure
    smiles: str = ""  # names the system: splits keep equal ones together
    category: str = ""
    method: str = DEFAULT_METHOD

    @classmethod
    def blank(
        cls, numbers: NDArray[np.int32], positions: NDArray[np.floating], charge: int, molecule: NDArray[np.int32]
    ) -> Self:
        """A structure with zeros for values, which a model is to fill in."""
        n = len(numbers)
        charges, localization, delocalization = (np.zeros(size, np.float32) for size in (n, n, n * (n - 1) // 2))
        return cls(numbers, positions, charge, charges, localization, delocalization, molecule)


_PER_STRUCTURE = ("total_charge", "smiles", "category", "method")
_PER_ATOM = {"numbers": "i4", "positions": "f4", "charges": "f4", "localization": "f4", "molecule": "i4"}


def read_labels(path: str | PathLike[str]) -> list[Label]:
    """Read a label file, or every label file in a folder in the order of their names."""
    path = Path(path)
    if path.is_dir():
        return [label for file in sorted(path.glob("*.npz")) for label in read_labels(file)]
    try:
        with np.load(path) as file:
            data = dict(file)
        if data.get("format_version", FORMAT_VERSION) > FORMAT_VERSION:
            raise AimtrajError(f"{path} was written by a newer aimtraj. Upgrade aimtraj to read it.")
        sizes = data["n_atoms"].astype(int)
        columns = {key: data[key].tolist() for key in _PER_STRUCTURE if key in data}
        columns |= {key: np.split(data[key].astype(kind), np.cumsum(sizes)[:-1]) for key, kind in _PER_ATOM.items()}
        columns["delocalization"] = np.split(data["delocalization"], np.cumsum(sizes * (sizes - 1) // 2)[:-1])
    except (OSError, ValueError, KeyError, BadZipFile) as error:
        raise AimtrajError(f"Cannot read labels from {path} ({error}). Give a file from `aimtraj label`.") from error
    return [Label(**{key: column[k] for key, column in columns.items()}) for k in range(len(sizes))]


def write_labels(path: str | PathLike[str], labels: Sequence[Label]) -> None:
    """Write a label file in one step, so that a reader never sees half of it."""
    data = {key: np.array([getattr(label, key) for label in labels]) for key in _PER_STRUCTURE}
    for key, kind in (_PER_ATOM | {"delocalization": "f4"}).items():
        data[key] = np.concatenate([getattr(label, key) for label in labels]).astype(kind)
    data["n_atoms"] = np.array([len(label.numbers) for label in labels])
    data["format_version"] = np.array(FORMAT_VERSION)
    partial = Path(f"{path}.partial")
    with partial.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, **data)
    partial.replace(path)
