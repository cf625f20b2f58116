"""The atoms that a prediction depends on, for a batch of frames, and the edges between them."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aimtraj.kernels.cells import DISTANCE, FIELD, FOUND_SIZE, ID, Cells, build_cells, search
from aimtraj.kernels.jit import kernel
from aimtraj.kernels.lattice import reduce_boxes
from aimtraj.kernels.simd import LANES


class Rows(NamedTuple):
    """What a kernel needs to search around a row: `search(cells, frames[row], slots[row], cutoff, ids, ...)`."""

    cells: Cells
    ids: Any  # each slot's row as float32; -1 for an atom that is out of range
    slots: Any  # (rows,)
    frames: Any  # (rows,)


class Edges(NamedTuple):
    """Directed edges, ordered by centre. A pair has one for each image within the cutoff."""

    centres: NDArray[np.int32]  # (E,) rows
    neighbours: NDArray[np.int32]  # (E,) rows
    directions: NDArray[np.float32]  # (E, 3) unit vectors from centre to neighbour
    distances: NDArray[np.float32]  # (E,)

    def once(self) -> NDArray[np.bool_]:
        """(E,) every edge but one of the two by which an atom meets each of its own images."""
        skew = np.array([1, 2.7182818, 3.1415927])  # at right angles to no short lattice vector
        return (self.centres != self.neighbours) | (self.directions @ skew > 0)


@dataclass(frozen=True, eq=False)
class Graph:
    """The atoms of a batch within some hops of the centres, one row for each atom in each frame.

    The centres of all frames come first, then each shell, so that every layer of a network works on a prefix.
    """

    rows: Rows
    shells: tuple[int, ...]  # the number of rows within 0, 1, 2... hops
    atoms: NDArray[np.int32]  # (rows,) each row's atom
    centre_rows: NDArray[np.int32]  # (F, centres): `values[centre_rows]` orders the centres' values by frame and atom
    boxes: NDArray[np.float64]  # (F, 3, 3) reduced, with
    inverses: NDArray[np.float64]  # their inverses; both zero where there is no box

    @property
    def frames(self) -> NDArray[np.int32]:
        """(rows,) each row's frame in the batch."""
        return self.rows.frames

    def edges(self, cutoff: float, start: int = 0, stop: int | None = None, half: bool = False) -> Edges:
        """The edges from rows start:stop. `half` keeps those to the same or a later row."""
        stop = len(self.atoms) if stop is None else stop
        centres, neighbours, vectors = _list_edges(self.rows, cutoff, start, stop, half)
        return Edges(centres, neighbours, vectors[:, :3], vectors[:, 3])


def build_graph(
    positions: NDArray[np.floating],
    boxes: NDArray[np.float64],
    centres: NDArray[np.integer] | None = None,
    hops: tuple[float, ...] = (),
) -> Graph:
    """The graph of finite positions (F, N, 3) around the atoms `centres` (default: all), with hops of these lengths."""
    n = positions.shape[1]
    boxes, inverses, _ = reduce_boxes(boxes)
    cells = Cells(*build_cells(np.require(positions, np.float64, ["C", "W"]), boxes, inverses))
    columns = np.arange(n, dtype=np.int32)
    if centres is not None:
        columns[:] = -1
        columns[centres] = np.arange(len(centres))
    # Only the newest shell is searched, so no hop may be longer than the one before it.
    lengths = np.array([max(hops[k:]) for k in range(len(hops))], np.float64)
    ids, slots, frames, atoms, shells, centre_rows = _grow(
        cells, columns, n if centres is None else len(centres), lengths
    )
    return Graph(Rows(cells, ids, slots, frames), tuple(shells.tolist()), atoms, centre_rows, boxes, inverses)


@kernel
def _grow(cells: Cells, columns: Any, n_centres: int, hops: Any) -> tuple[Any, ...]:
    n, n_slots = len(columns), len(cells.atoms)
    ids, own = np.empty(n_slots + LANES, np.float32), np.empty(n_slots + LANES, np.float32)
    slots, frames, atoms = np.empty(n_slots, np.int32), np.empty(n_slots, np.int32), np.empty(n_slots, np.int32)
    shells, centre_rows = np.empty(len(hops) + 1, np.int64), np.empty((len(cells.boxes), n_centres), np.int32)
    count = 0
    for frame in range(len(cells.boxes)):
        for slot in range(frame * n, (frame + 1) * n):
            ids[slot], own[slot], atom = -1, slot, cells.atoms[slot]
            if columns[atom] >= 0:
                centre_rows[frame, columns[atom]] = count
                ids[slot], own[slot], slots[count], frames[count], atoms[count] = count, -1, slot, frame, atom
                count += 1
    shells[0], done = count, 0
    found = np.empty(FOUND_SIZE, np.float32)
    for hop in range(len(hops)):
        for row in range(done, shells[hop] if count < n_slots else 0):
            # Atoms that have a row are hidden from the search.
            for e in range(search(cells, frames[row], slots[row], hops[hop], own, 0.0, found)):
                slot = int(found[ID + e])
                if own[slot] >= 0:
                    ids[slot], own[slot], slots[count] = count, -1, slot
                    frames[count], atoms[count] = frames[row], cells.atoms[slot]
                    count += 1
        done, shells[hop + 1] = shells[hop], count
    return ids, slots[:count], frames[:count], atoms[:count], shells, centre_rows


@kernel
def _list_edges(rows: Rows, cutoff: float, start: int, stop: int, half: bool) -> tuple[Any, Any, Any]:
    found = np.empty(FOUND_SIZE, np.float32)
    size = 0
    for row in range(start, stop):
        size += search(rows.cells, rows.frames[row], rows.slots[row], cutoff, rows.ids, float(row * half), found)
    centres, neighbours, vectors = np.empty(size, np.int32), np.empty(size, np.int32), np.empty((size, 4), np.float32)
    size = 0
    for row in range(start, stop):
        for e in range(
            search(rows.cells, rows.frames[row], rows.slots[row], cutoff, rows.ids, float(row * half), found)
        ):
            centres[size], neighbours[size], vectors[size, 3] = row, found[ID + e], found[DISTANCE + e]
            for axis in range(3):
                vectors[size, axis] = found[axis * FIELD + e]
            size += 1
    return centres, neighbours, vectors
