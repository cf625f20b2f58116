"""Results that are held in memory, and blocks cut from any result."""

from collections.abc import Iterable, Iterator
from os import PathLike

import numpy as np

from aimtraj.results import Block, Header, Results
from aimtraj.store.layout import is_ragged
from aimtraj.store.lazy import PIECE_BYTES
from aimtraj.store.writer import Writer


def in_memory(header: Header, blocks: Iterable[Block]) -> Results:
    """Join blocks into a result. There must be at least one, which may have no frames."""
    blocks = list(blocks)
    return Results(header, {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]})


def save(results: Results, path: str | PathLike[str], overwrite: bool = False) -> None:
    """Write a result to a file that `load` reads.

    Parameters
    ----------
    results
        From an analysis, or from `load`.
    path
        The HDF5 file to make.
    overwrite
        Replace the file if it exists.
    """
    empty = {name: np.asarray(table[:0]) for name, table in results.tables.items()}
    with Writer(path, results.header, empty, "overwrite" if overwrite else "create") as writer:
        for block in split(results):
            writer.append(block)


def split(results: Results) -> Iterator[Block]:
    """A result's frames, in blocks of modest size."""
    tables = results.tables
    offsets = {
        name: np.concatenate([[0], np.cumsum(tables[f"counts/{name}"], dtype=np.int64)])
        for name in tables
        if is_ragged(name, tables)
    }
    step = max(1, PIECE_BYTES * len(results) // max(1, sum(table.nbytes for table in tables.values())))
    for start in range(0, len(results), step):
        ends = [start, min(len(results), start + step)]
        yield {
            name: table[slice(*(offsets[name][ends] if name in offsets else ends))] for name, table in tables.items()
        }
