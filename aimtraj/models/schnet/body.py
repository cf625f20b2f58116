"""SchNet as a body. Settings: `cutoffs`, one for each block, and their `envelope`."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aimtraj.kernels.simd import aligned
from aimtraj.models.file import Stored
from aimtraj.models.heads.weights import tiled
from aimtraj.models.protocol import Batch
from aimtraj.models.schnet import cpu
from aimtraj.models.schnet.network import Filter, Filtered, Interaction, filters, interact, layer_of
from aimtraj.models.search import Search

KIND = "schnet"


class SchNetBody:
    """Gives each atom's features from its surroundings."""

    def __init__(self, stored: Stored) -> None:
        arrays, self._settings = stored.arrays, stored.settings
        self.hops = tuple(reversed(self._settings["cutoffs"]))
        self._embedding, self._layers, self._tables = tiled(arrays["embedding"]), [], []
        for k, cutoff in enumerate(self._settings["cutoffs"]):
            self._layers.append(layer_of(Interaction, arrays, k, lambda x: tiled(x, x.ndim)))
            known = {"weights": layer_of(Filter, arrays, k), "cutoff": cutoff, "envelope": self._settings["envelope"]}
            function = partial(filters, np, gaussians=arrays["gaussians"], **known)
            self._tables.append(cpu.tabulate(function, cutoff, float(np.abs(arrays["gaussians"][1]).min())))

    def on_cpu(self, batch: Batch, species: Any, shells: Sequence[int]) -> NDArray[np.float32]:
        """The features of the rows in the first of `shells`."""
        counts = shells[::-1]
        features = aligned(counts[0] * self._embedding.shape[1]).reshape(counts[0], -1)
        self._embedding.take(species[: counts[0]], 0, features, "clip")
        for layer, table, senders, n in zip(self._layers, self._tables, counts, counts[1:], strict=False):
            sent = aligned(senders * layer.send.shape[1]).reshape(senders, -1)
            batch.spread(cpu.send_rows, senders, features, layer.send, sent)
            batch.spread(cpu.update_rows, n, batch.graph.rows, table, layer, sent, features)
        return features[: shells[0]]

    def on_torch(self, batch: Batch, species: Any, shells: Sequence[int], arrays: Mapping[str, Any]) -> Any:
        """The same on the device of `species` and `arrays`."""
        search, counts = Search(batch.graph, species.device), shells[-2::-1]
        found = (search.edges(cutoff, 0, n) for cutoff, n in zip(self._settings["cutoffs"], counts, strict=True))
        edges = [(own.centres, own.neighbours, own.distances) for own in found]
        return forward(arrays, self._settings, species[: shells[-1]], edges, counts)


def forward(
    arrays: Mapping[str, Any], settings: Mapping[str, Any], species: Any, edges: Sequence[Any], counts: Sequence[int]
) -> Any:
    """The features on torch. For each block, `edges` has centres, neighbours and distances, and `counts` the rows."""
    import torch

    features = arrays["embedding"].index_select(0, species)
    for k, (cutoff, (centres, neighbours, distances), n) in enumerate(
        zip(settings["cutoffs"], edges, counts, strict=True)
    ):
        weights = filters(
            torch, distances, arrays["gaussians"], layer_of(Filter, arrays, k), cutoff, settings["envelope"]
        )
        layer = layer_of(Interaction, arrays, k)
        features = interact(Filtered(centres, neighbours, weights), 0, n, features, features @ layer.send, layer)
    return features
