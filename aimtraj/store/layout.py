"""Where a result's header and tables lie in its HDF5 file. docs/results.md describes each version."""

import json
import math
from collections.abc import Iterable
from dataclasses import fields
from itertools import pairwise
from pathlib import Path
from typing import Any
from urllib.parse import quote

import h5py
import numpy as np
from numpy.typing import NDArray

import aimtraj
from aimtraj.errors import AimtrajError
from aimtraj.results import Block, Header
from aimtraj.store.journal import Draft
from aimtraj.system.records import Atoms

FORMAT = "aimtraj result"
FORMAT_VERSION = 1

_ARRAYS = ("molecules", "reported", "pairs")
_AS_JSON = [field.name for field in fields(Header) if field.name not in ("atoms", "groups", "contacts", *_ARRAYS)]
_UNITS = {"times": "ps", "boxes": "angstrom", "com_distance": "angstrom", "positions": "angstrom"}
_CHUNK_BYTES = 1 << 16
_BAND_BYTES = 1 << 20  # one row of chunks, which reading a single frame touches


def open_hdf5(draft: Draft, mode: str) -> h5py.File:
    """HDF5 1.10's format has checksums on its metadata, and every current tool reads it."""
    return h5py.File(draft, mode, libver=("v110", "v110"))


def is_ragged(name: str, names: Iterable[str]) -> bool:
    """Whether a table has any number of rows for each frame."""
    return f"counts/{name}" in names


def table_path(name: str) -> str:
    """A table's dataset. Property names may hold what HDF5 names may not."""
    kind, slash, rest = name.partition("/")
    return kind + slash + quote(rest, safe=" ").replace(".", "%2E")


def create(file: h5py.File, header: Header, empty: Block) -> None:
    """Lay out a result with no frames."""
    file.attrs.update(format=FORMAT, format_version=FORMAT_VERSION, aimtraj_version=aimtraj.__version__, rewinds=0)
    file.attrs.update({name: to_json(getattr(header, name)) for name in _AS_JSON}, tables=to_json(list(empty)))
    for column in fields(Atoms):
        values = np.asarray(getattr(header.atoms, column.name))
        file[f"header/atoms/{column.name}"] = _encode(values) if values.dtype.kind in "UOT" else values
    for name in _ARRAYS:
        file[f"header/{name}"] = getattr(header, name)
    column_of = {name: k for k, name in enumerate(header.groups)}
    members = [np.asarray(indices, np.int64) for indices in header.groups.values()]
    contacts = [[column_of[first], column_of[second]] for first, second in header.contacts]
    file["header/group_names"] = to_json(list(header.groups))
    file["header/group_sizes"] = np.array([len(indices) for indices in members], np.int64)
    file["header/group_atoms"] = np.concatenate([np.zeros(0, np.int64), *members])
    file["header/contacts"] = np.array(contacts, np.int32).reshape(-1, 2)
    for name, table in empty.items():
        row = table.shape[1:]
        dataset = file.create_dataset(
            table_path(name),
            (0, *row),
            table.dtype,
            maxshape=(None, *(size or None for size in row)),
            chunks=_chunk_shape(table, is_ragged(name, empty)),
        )
        if units := _units(name, header):
            dataset.attrs["units"] = units


def check_format(file: h5py.File, path: Path) -> None:
    """Refuse another program's HDF5 file, or a later release's."""
    if str(file.attrs.get("format")) != FORMAT:
        raise AimtrajError(f"{path} is not an aimtraj result. Give a file that `aimtraj run` or QTAIMReporter wrote.")
    if file.attrs["format_version"] > FORMAT_VERSION:
        raise AimtrajError(
            f"{path} was written by aimtraj {file.attrs['aimtraj_version']}. Upgrade aimtraj to read it."
        )


def read_header(file: h5py.File) -> Header:
    """The header, as `create` was given it."""
    columns = {name: dataset[()] for name, dataset in file["header/atoms"].items()}
    columns |= {name: _decode(values) for name, values in columns.items() if values.dtype.kind == "S"}
    names = json.loads(file["header/group_names"][()])
    members, ends = file["header/group_atoms"][()], np.cumsum(file["header/group_sizes"][()]).tolist()
    return Header(
        atoms=Atoms(**columns),
        groups={name: members[start:end] for name, (start, end) in zip(names, pairwise([0, *ends]), strict=True)},
        contacts=[(names[first], names[second]) for first, second in file["header/contacts"][()].tolist()],
        **{name: file[f"header/{name}"][()] for name in _ARRAYS},
        **{name: json.loads(file.attrs[name]) for name in _AS_JSON if name in file.attrs},
    )


def datasets(file: h5py.File) -> dict[str, h5py.Dataset]:
    """Every table, by name."""
    return {name: file[table_path(name)] for name in json.loads(file.attrs["tables"])}


def to_json(value: Any) -> str:
    """JSON, with NumPy's numbers as Python's and paths as text."""
    return json.dumps(value, default=lambda item: item.tolist() if hasattr(item, "tolist") else str(item))


def _encode(texts: NDArray[Any]) -> NDArray[np.bytes_]:
    distinct, inverse = np.unique(texts.astype(str), return_inverse=True)
    return np.array([text.encode(errors="surrogatepass") for text in distinct.tolist()], "S")[inverse]


def _decode(texts: NDArray[np.bytes_]) -> NDArray[np.str_]:
    distinct, inverse = np.unique(texts, return_inverse=True)
    return np.array([text.decode(errors="surrogatepass") for text in distinct.tolist()], str)[inverse]


def _units(name: str, header: Header) -> str | None:
    kind, _, quantity = name.partition("/")
    if kind in ("atom", "group", "uncertainty"):
        return header.atom_units.get(quantity)
    return header.pair_units.get(quantity) if kind in ("contact", "pair") else _UNITS.get(name)


def _chunk_shape(table: NDArray[Any], ragged: bool) -> tuple[int, ...]:
    """Wide tables are cut into tiles, so that one atom's series is read without the others'."""
    row = [max(1, size) for size in table.shape[1:]]
    row_bytes = math.prod(row) * table.itemsize
    if ragged:
        return max(1, _CHUNK_BYTES // row_bytes), *row
    if table.ndim != 2:
        return 1024 if table.ndim == 1 else 128, *row
    rows = min(256, max(1, _BAND_BYTES // row_bytes))
    tiles = math.ceil(rows * row_bytes / _CHUNK_BYTES)
    return rows, math.ceil(row[0] / tiles)
