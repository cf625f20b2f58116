"""Whatever a user may hold, as a `Results`."""

from collections.abc import Iterator
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aimtraj.errors import AimtrajError
from aimtraj.results import Results

type Source = Results | str | PathLike[str]

PIECE = 1 << 21  # values read at a time
_READ_AHEAD = 1 << 16


def as_results(source: Source) -> Results:
    """A result as it is, read from its file, or taken from an analysis that has run."""
    if isinstance(source, str | PathLike):
        import aimtraj

        return aimtraj.load(source)
    results = source if isinstance(source, Results) else getattr(source, "results", None)
    if not isinstance(results, Results):
        raise AimtrajError(
            f"Expected a run's results but got {type(source).__name__}. "
            "Pass `analysis.run().results`, `aimtraj.load(path)` or the path of a result file."
        )
    return results


def pieces(table: Any, start: int = 0, stop: int | None = None) -> Iterator[tuple[slice, NDArray[Any]]]:
    """Rows start:stop of a table, a few million values at a time, each piece with its rows."""
    stop = len(table) if stop is None else stop
    step = max(1, PIECE // max(1, int(np.prod(table.shape[1:]))))
    for first in range(start, stop, step):
        rows = slice(first, min(first + step, stop))
        yield rows, np.asarray(table[rows])


def ragged_rows(results: Results, name: str, rows: NDArray[np.intp]) -> Iterator[NDArray[Any]]:
    """The records that a ragged table has for each of these rows. Rows that lie close together are read at once."""
    counts, table = np.asarray(results.tables[f"counts/{name}"]), results.tables[name]
    stops = np.cumsum(counts, dtype=np.int64)[rows]
    starts = stops - counts[rows]
    ahead = _READ_AHEAD // max(1, int(np.prod(table.shape[1:])))
    first, held = 0, np.asarray(table[:0])
    for start, stop in zip(starts.tolist(), stops.tolist(), strict=True):
        if start < first or stop > first + len(held):
            first, held = start, np.asarray(table[start : max(stop, start + ahead)])
        yield held[start - first : stop - first]
