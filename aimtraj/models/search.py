"""A graph's edges as tensors. A GPU is sent the batch's cell list, and finds them itself."""

from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from typing import Any, NamedTuple

from aimtraj.neighbors import Graph

# Searched and evaluated together, which takes about 1 GB in a liquid. Plain torch keeps large arrays for each edge.
_ROWS, _FUSED_ROWS = 4096, 131_072


class Edges(NamedTuple):
    """`neighbors.Edges` as tensors."""

    centres: Any
    neighbours: Any
    directions: Any
    distances: Any


class Lists(NamedTuple):
    """The edges of a range of rows, as Triton kernels take them."""

    ends: Any  # (rows + 1,) where each row's edges begin
    centres: Any  # (E,) int32
    neighbours: Any
    vectors: Any  # (E, 4): the direction, then the distance


@cache
def has_kernels(device: Any) -> bool:
    """Whether Triton can run there. It comes with torch on Linux, and needs a GPU of 2020 or later."""
    import torch

    return device.type == "cuda" and bool(find_spec("triton")) and torch.cuda.get_device_capability(device) >= (8, 0)


class Search:
    """The twin of `Graph.edges` on a device."""

    def __init__(self, graph: Graph, device: Any) -> None:
        self._graph, self._device, self.fused = graph, device, has_kernels(device)
        cells, *rows = graph.rows
        self._arrays = [self._sent(array) for array in (cells.coordinates, *cells[2:], *rows)] if self.fused else []

    def ranges(self, n: int) -> Iterator[tuple[int, int]]:
        """The first `n` rows in parts, so that memory stays bounded."""
        size = _FUSED_ROWS if self.fused else _ROWS
        return ((start, min(start + size, n)) for start in range(0, n, size))

    def edges(self, cutoff: float, start: int, stop: int, half: bool = False) -> Edges:
        """The edges from rows start:stop. `half` keeps those to the same or a later row."""
        if self.fused:
            _, centres, neighbours, vectors = self.lists(cutoff, start, stop, half)
            return Edges(centres.long(), neighbours.long(), vectors[:, :3], vectors[:, 3])
        centres, neighbours, *rest = map(self._sent, self._graph.edges(cutoff, start, stop, half))
        return Edges(centres.long(), neighbours.long(), *rest)

    def lists(self, cutoff: float, start: int, stop: int, half: bool) -> Lists:
        """The same for kernels."""
        import torch

        from aimtraj.kernels.gpu_search import OPTIONS, search

        xyz = self._arrays[0]
        ends = xyz.new_zeros(stop - start + 1, dtype=torch.int32)

        def launch(size: int, fill: int) -> Lists:
            found = Lists(ends, ends.new_empty(size), ends.new_empty(size), xyz.new_empty(size, 4))
            with torch.cuda.device_of(xyz):
                search[stop - start,](
                    *self._arrays, *found, xyz.shape[1], float(cutoff), start, int(half), fill, num_warps=1, **OPTIONS
                )
            return found

        launch(0, 0)
        return launch(int(ends.cumsum_(0)[-1]), 1)

    def _sent(self, array: Any) -> Any:
        import torch

        return torch.from_numpy(array).to(self._device)
