"""The moment network as the body of any other property. Settings: `cutoffs` and `radii`, as for q, λ and δ."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aimtraj.models.file import Stored
from aimtraj.models.heads.weights import pad
from aimtraj.models.moment import cpu, tensors
from aimtraj.models.moment.primitives import Geometry, geometry, pair_head
from aimtraj.models.moment.weights import assemble
from aimtraj.models.pairs import PairList, envelope
from aimtraj.models.property import PropertyModel, on_device
from aimtraj.models.protocol import Batch
from aimtraj.models.search import Search
from aimtraj.neighbors import Edges

KIND = "moment-property"
_GAIN = 8.0  # typical deviations of a pair's value for each e-fold of the pair head's output


class MomentBody:
    """Gives each atom's features, or for a pair property the moments that it shows the pair head, flattened."""

    def __init__(self, stored: Stored) -> None:
        self.cutoffs, self._for_pairs = stored.settings["cutoffs"], "pairs" in stored.settings
        self.weights = assemble(stored.arrays, self.cutoffs, lambda array: pad(array, array.shape))
        self.hops, self.radii = tuple(self.cutoffs[-2::-1]), np.array(stored.settings["radii"], np.float32)

    def on_cpu(self, batch: Batch, species: Any, shells: Sequence[int]) -> NDArray[np.float32]:
        """The features of the rows in the first of `shells`."""
        inputs = species, batch.reference.astype(np.float32), self.radii[species]
        found = cpu.describe(self.weights, batch.graph, shells, *inputs, batch.spread)
        return found[self._for_pairs][: shells[0]].reshape(shells[0], -1)

    def on_torch(self, batch: Batch, species: Any, shells: Sequence[int], arrays: Mapping[str, Any]) -> Any:
        """The same on the device of `species` and `arrays`."""
        like, counts = arrays["embedding"], shells[-2::-1]
        radii = like.new_tensor(self.radii)[species]
        search, weights = Search(batch.graph, like.device), assemble(arrays, self.cutoffs)
        stages = [tensors.searched(search, r, n, radii) for r, n in zip(self.cutoffs, counts, strict=False)]
        found = tensors.describe(weights, species, like.new_tensor(batch.reference), stages)
        return found[self._for_pairs].flatten(1)


class MomentPairModel(PropertyModel):
    """Reads pairs with the network's own pair head, which sees their direction and is the same from either end."""

    def _pair_outputs(self, batch: Batch, features: Any, species: Any, pairs: PairList, untouched: bool) -> Any:
        body: Any = self._body
        messages, n, radii = features.reshape(len(features), 9, -1), batch.graph.shells[0], body.radii[species]
        if batch.device == "cpu":
            blocks = batch.spread(cpu.pair_rows, n, batch.graph.rows, radii, body.weights.pairs, messages)
            shared = np.concatenate([block[2] for block in blocks])
        else:
            edges = _expand(batch.graph.edges(body.cutoffs[-1], 0, n, half=True), messages.new_tensor(radii))
            head = assemble(on_device(self, batch.device), body.cutoffs).pairs
            shared = pair_head(edges, messages, head)[0].cpu().numpy()
        return signed(shared, envelope(pairs.distances, self.stored.settings["pairs"]))


def signed(shared: Any, faded: Any) -> Any:
    """An output of either sign from the pair head's, which is positive and has its envelope `faded` in it."""
    return _GAIN * (shared - faded) / faded.clip(min=1e-12)


def _expand(edges: Edges, radii: Any) -> Geometry:
    import torch

    first, second, directions, distances = (torch.from_numpy(array).to(radii.device) for array in edges)
    return geometry(first.long(), second.long(), directions, distances, radii)
