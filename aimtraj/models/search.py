"""The neighbour search in plain torch, so that a GPU is sent a batch's cell list and not its edges."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from aimtraj.neighbors import Graph

_ROWS = 16_384  # searched and evaluated together; the network's arrays for their edges take a few GB in a liquid


class Edges(NamedTuple):
    """`neighbors.Edges` as tensors."""

    centres: Any
    neighbours: Any
    directions: Any
    distances: Any


class Search:
    """The twin of `Graph.edges` on a device."""

    def __init__(self, graph: Graph, device: Any) -> None:
        import torch

        def sent(array: Any) -> Any:
            return torch.from_numpy(array).to(device)

        (cells, ids, slots, frames), n = graph.rows, len(graph.rows.cells.atoms)
        parts = sent(cells.coordinates)[:, :n].double()
        self._positions, self._boxes, self._scales = (parts[:3] + parts[3:]).T.contiguous(), *map(sent, cells[-2:])
        self._ids, self._slots, self._frames = (sent(array).long() for array in (ids[:n], slots, frames))
        self._starts, self._first_cells, self._shapes = (sent(array).long() for array in cells[2:5])

    def parts(self, cutoff: float, n: int, half: bool = False) -> Iterator[tuple[Edges, int, int]]:
        """The edges of the first `n` rows in ranges, each with its start and stop, so that memory stays bounded."""
        for start in range(0, n, _ROWS):
            stop = min(start + _ROWS, n)
            yield self._edges(cutoff, start, stop, half), start, stop

    def edges(self, cutoff: float, n: int) -> Edges:
        """The edges of the first `n` rows."""
        import torch

        return Edges(*map(torch.cat, zip(*(edges for edges, _, _ in self.parts(cutoff, n)), strict=True)))

    def _edges(self, cutoff: float, start: int, stop: int, half: bool) -> Edges:
        import torch

        frames, here = self._frames[start:stop], self._positions[self._slots[start:stop]]
        boxes, scales, shapes = self._boxes[frames], self._scales[frames], self._shapes[frames, None]
        middle, reach = here[:, None] @ scales[:, :3], cutoff * scales[:, 3:]
        low = (middle - reach).floor().long()
        counts = (middle + reach).floor().long() - low + 1
        counts = counts.where(boxes.any(1, keepdim=True).any(2, keepdim=True), counts.minimum(shapes))  # open space
        offsets = torch.cartesian_prod(*(torch.arange(n, device=low.device) for n in counts.amax((0, 1)).tolist()))
        images, (x, y, z) = (low + offsets) // shapes, ((low + offsets) % shapes).unbind(2)
        cells = self._first_cells[frames, None] + (z * shapes[..., 1] + y) * shapes[..., 0] + x
        sizes = ((self._starts[cells + 1] - self._starts[cells]) * (offsets < counts).all(2)).ravel()

        visits = torch.repeat_interleave(sizes)  # of one row to one cell, once for each atom there
        slots = (self._starts[cells.ravel()] - sizes.cumsum(0) + sizes)[visits]
        slots += torch.arange(len(slots), device=slots.device)
        vectors = (self._positions[slots] - (here[:, None] - images.double() @ boxes).flatten(0, 1)[visits]).float()
        centres, neighbours, distances = start + visits // len(offsets), self._ids[slots], vectors.norm(dim=1)
        kept = ((distances < cutoff) & (distances > 0) & (neighbours >= centres * half)).nonzero()[:, 0]
        return Edges(centres[kept], neighbours[kept], vectors[kept] / distances[kept, None], distances[kept])
