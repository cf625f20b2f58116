"""A table too large to load, which reads what it is asked for."""

import math
from collections.abc import Callable, Iterator
from functools import partialmethod
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike, NDArray

PIECE_BYTES = 1 << 24

type Selection = range | NDArray[np.intp]  # ascending


class LazyTable(NDArrayOperatorsMixin):
    """Behaves as a read-only array. Indexing, iteration, `sum`, `mean`, `min` and `max` read it piece by piece."""

    def __init__(
        self, read: Callable[[tuple[slice, ...]], NDArray[Any]], shape: tuple[int, ...], dtype: np.dtype[Any]
    ) -> None:
        self._read = read
        self.shape, self.dtype, self.ndim, self.size = shape, dtype, len(shape), math.prod(shape)
        self.itemsize, self.nbytes = dtype.itemsize, self.size * dtype.itemsize

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<aimtraj table on disk: shape {self.shape}, {self.dtype}>"

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            return np.concatenate([piece[key].copy() for piece in self._pieces()])
        keys = list(key) if isinstance(key, tuple) else [key]
        if any(index is None or np.ndim(index) > 1 or isinstance(index, bool) for index in keys):
            return self[:][key]
        for at, index in enumerate(keys):
            if index is ...:
                keys[at : at + 1] = [slice(None)] * (self.ndim - len(keys) + 1)
                break
        keys += [slice(None)] * (self.ndim - len(keys))
        selections = []
        for axis, size in enumerate(self.shape[:2]):
            selection, keys[axis] = _split(keys[axis], size)
            selections.append(selection)
        return self._gather(*selections)[tuple(keys)]

    def __iter__(self) -> Iterator[Any]:
        for piece in self._pieces():
            yield from piece

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self[:], dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if any(isinstance(out, LazyTable) for out in options.get("out", ())):
            raise ValueError("A table on disk is read-only. Take a copy first: table[:].")
        return getattr(ufunc, method)(*(x[:] if isinstance(x, LazyTable) else x for x in inputs), **options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(name)
        return getattr(self[:], name)

    def _reduce(self, name: str, axis: int | None = None, **options: Any) -> Any:
        plain = not any(options.values()) and axis in (None, *range(self.ndim))
        if not plain or self.dtype.kind != "f":
            return getattr(self[:], name)(axis, **options)
        reduce = {"min": np.minimum, "max": np.maximum}.get(name, np.add).reduce
        parts = (reduce(piece, axis, np.float64) for piece in self._pieces())
        if axis:
            total = np.concatenate(list(parts))
        else:
            total = next(parts)
            for part in parts:
                total = reduce([total, part])
        return (total / (self.size // total.size) if name == "mean" else total).astype(self.dtype)

    sum = partialmethod(_reduce, "sum")
    mean = partialmethod(_reduce, "mean")
    min = partialmethod(_reduce, "min")
    max = partialmethod(_reduce, "max")

    def _pieces(self) -> Iterator[NDArray[Any]]:
        step = PIECE_BYTES * len(self) // (self.nbytes or 1) or 1
        return (self[start : start + step] for start in range(0, len(self), step))

    def _gather(self, rows: Selection, columns: Selection | None = None) -> NDArray[Any]:
        across = () if columns is None else (len(columns),)
        out = np.empty((len(rows), *across, *self.shape[2:]), self.dtype)
        if not out.size:
            return out
        span = () if columns is None else (slice(columns[0], columns[-1] + 1),)
        width = 1 if columns is None else columns[-1] + 1 - columns[0]
        step = max(1, PIECE_BYTES // (width * math.prod(self.shape[2:]) * self.itemsize))
        start = 0
        while start < len(rows):
            if isinstance(rows, range):
                stop = min(len(rows), start + max(1, step // rows.step))
            else:
                stop = int(np.searchsorted(rows, rows[start] + step))
            piece = self._read((slice(rows[start], rows[stop - 1] + 1), *span))[_within(rows[start:stop])]
            out[start:stop] = piece if columns is None else piece[:, _within(columns)]
            start = stop
        return out


def _split(index: Any, size: int) -> tuple[Selection, Any]:
    """The places along an axis that an index needs, and the index that picks its answer from just those."""
    if isinstance(index, slice):
        wanted = range(size)[index]
        return (wanted, slice(None)) if wanted.step > 0 else (wanted[::-1], slice(None, None, -1))
    places = np.asarray(index)
    if places.dtype == bool and places.shape == (size,):
        places = np.flatnonzero(places)
    if places.size and (places.dtype.kind not in "iu" or places.min() < -size or places.max() >= size):
        raise IndexError(f"{index!r} does not index an axis of size {size}")
    distinct, inverse = np.unique(places.astype(np.intp) % max(size, 1), return_inverse=True)
    return distinct, inverse if places.ndim else 0


def _within(selection: Selection) -> slice | NDArray[np.intp]:
    return slice(None, None, selection.step) if isinstance(selection, range) else selection - selection[0]
