"""torch's whole-object pickles as inert records. No name in a file is ever imported or called."""

import math
import pickle
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aimtraj.errors import AimtrajError

_LARGEST = 1 << 29  # bytes; the published models have about a million
_STORAGES = {"FloatStorage": "<f4", "DoubleStorage": "<f8", "HalfStorage": "<f2", "LongStorage": "<i8"}
_PACKAGES = ("SchNet4AIM.", "schnetpack.", "torch.nn.")
_HARMLESS = {
    *("__builtin__.set", "builtins.set", "functools.partial", "_codecs.encode", "numpy.ndarray", "numpy.dtype"),
    *(f"numpy.{core}.multiarray.{name}" for core in ("core", "_core") for name in ("_reconstruct", "scalar")),
}


class Record:
    """What a pickle would have built: the name of its class or function, its arguments and its state."""

    name = ""
    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def get(self, key: str) -> Any:
        """An attribute, parameter, buffer or submodule of a torch module, or None."""
        places = self.state, *(self.state.get(place, {}) for place in ("_parameters", "_buffers", "_modules"))
        return next((place[key] for place in places if key in place), None)

    def __getitem__(self, path: str) -> Any:
        key, _, rest = path.partition(".")
        if (found := self.get(key)) is None:
            raise KeyError(f"{self.name} has no {key}")
        return found[rest] if rest else found

    def children(self) -> list[Record]:
        """The submodules, in order."""
        return list(self.state["_modules"].values())

    def array(self) -> NDArray[Any]:
        """The numbers of a pickled NumPy array."""
        _, shape, kind, fortran, data = self.state
        data = data.arguments[0].encode("latin1") if isinstance(data, Record) else data
        return np.frombuffer(data, kind.arguments[0]).reshape(shape, order="F" if fortran else "C")


class _Dictionary(dict[Any, Any]):
    """Stands for OrderedDict, which may have attributes."""


def is_torch_file(path: Path) -> bool:
    """Whether a file is an archive from `torch.save`."""
    try:
        with zipfile.ZipFile(path) as archive:
            return any(name.endswith("/data.pkl") for name in archive.namelist())
    except OSError, zipfile.BadZipFile:
        return False


def read_records(path: Path) -> Any:
    """The object in an archive from `torch.save`, with arrays for tensors and records for everything else."""
    with zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > _LARGEST:
            raise AimtrajError(f"{path} unpacks to more than {_LARGEST >> 20} MB, the limit for a model.")
        name = next(name for name in archive.namelist() if name.endswith("/data.pkl"))
        with archive.open(name) as file:
            return _Reader(file, archive, name.removesuffix(".pkl"), path).load()


class _Reader(pickle.Unpickler):
    def __init__(self, file: Any, archive: zipfile.ZipFile, folder: str, path: Path) -> None:
        super().__init__(file)
        self._archive, self._folder, self._path, self._room = archive, folder, path, 2 * _LARGEST

    def find_class(self, module: str, name: str) -> Any:
        # Each stand-in is made afresh, since a pickle can set attributes on what it is given.
        match module, name:
            case "collections", "OrderedDict":
                return lambda *items: _Dictionary(*items)
            case "torch._utils", "_rebuild_tensor_v2":
                return lambda *arguments: self._tensor(*arguments[:4])
            case "torch._utils", "_rebuild_parameter" | "_rebuild_parameter_with_state":
                return lambda tensor, *_: tensor
            case "torch", _ if name in _STORAGES:
                return _STORAGES[name]
        if module.startswith(_PACKAGES) or f"{module}.{name}" in _HARMLESS:
            return type("Record", (Record,), {"name": name})
        raise AimtrajError(
            f"{self._path} refers to {module}.{name}, which is no part of a SchNet4AIM model. Nothing in it was run. "
            "Give a model file that SchNet4AIM saved."
        )

    def persistent_load(self, pid: Any) -> NDArray[Any]:
        if pid[1] not in _STORAGES.values():
            raise ValueError("a tensor is of an unknown type")
        self._spend(self._archive.getinfo(f"{self._folder}/{pid[2]}").file_size)
        return np.frombuffer(self._archive.read(f"{self._folder}/{pid[2]}"), pid[1])

    def _tensor(self, storage: NDArray[Any], offset: int, shape: Any, steps: Any) -> NDArray[Any]:
        size = storage.itemsize
        self._spend(math.prod(map(int, shape)) * size)
        return np.ndarray(shape, storage.dtype, storage, int(offset) * size, [int(s) * size for s in steps]).copy()

    def _spend(self, size: int) -> None:
        self._room -= abs(size)
        if self._room < 0:
            raise ValueError("its tensors are far too large")
