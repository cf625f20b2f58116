"""The network as a model: q, λ and δ that obey the sum rules by construction.

q is the reference charge plus transfers that are antisymmetric in each pair, so charge is conserved within the pair
cutoff and an atom needs only its surroundings. λ is what the sum rule leaves.
"""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aimtraj.kernels.simd import aligned
from aimtraj.models.devices import fetched, occupied
from aimtraj.models.file import Stored
from aimtraj.models.moment import cpu, tensors
from aimtraj.models.moment.weights import Weights, assemble
from aimtraj.models.protocol import Batch, Output, Pairs, Reach
from aimtraj.models.search import Search
from aimtraj.neighbors import Graph
from aimtraj.system.elements import SYMBOLS

KIND = "moment"


class MomentModel:
    """Settings: `cutoffs`; `radii` by element; `uncertainty`, by property the slope for each element and the power of
    the novelty that give a 90% interval; and `domain`, the novelty beyond which an atom is unlike the training atoms.
    """

    def __init__(self, stored: Stored) -> None:
        self.stored, self.card, self._settings = stored, stored.card, stored.settings
        self._weights = assemble(stored.arrays, self._settings["cutoffs"], _align)
        self._species = np.zeros(len(SYMBOLS), np.int32)
        self._species[list(self.card.elements)] = range(len(self.card.elements))
        self._radii = np.array(self._settings["radii"], np.float32)
        self._errors = {
            name: (np.array(fit["slopes"], np.float32), fit["power"])
            for name, fit in self._settings["uncertainty"].items()
        }

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.stored,)  # a copy must be aligned again

    def reach(self, raw: bool) -> Reach:
        return Reach(tuple(reversed(self._settings["cutoffs"])))

    def evaluate(self, batch: Batch) -> Output:
        species, n = self._species[batch.numbers], batch.graph.shells[0]
        inputs = species, batch.reference.astype(np.float32), self._radii[species]
        if batch.device == "cpu":
            sums, novelty, pairs = cpu.run(self._weights, batch.graph, *inputs, batch.spread)
        else:
            sums, novelty, pairs = self._run_torch(batch, *inputs)
        charges = batch.reference[:n] + sums[:, 0]
        atoms = {"charges": charges, "localization": batch.numbers[:n] - charges - 0.5 * sums[:, 1]}
        errors = {name: slopes[species[:n]] * novelty**power for name, (slopes, power) in self._errors.items()}
        return Output(atoms, pairs, errors, novelty > self._settings["domain"])

    def _run_torch(self, batch: Batch, *inputs: NDArray[Any]) -> tuple[Any, Any, list[Pairs]]:
        import torch

        device = torch.device("cpu" if batch.device == "torch" else batch.device)
        with occupied(device):
            found = self._run_tensors(batch.graph, device, *(torch.from_numpy(array).to(device) for array in inputs))
            sums, novelty, first, second, shared = fetched(found)
        return sums, novelty, [Pairs(first, second, shared[:, None])]

    def _run_tensors(self, graph: Graph, device: Any, species: Any, charges: Any, radii: Any) -> list[Any]:
        import torch

        weights, cutoffs = _on_device(self, device), self._settings["cutoffs"]
        search, (*counts, n) = Search(graph, device), graph.shells[-2::-1]
        stages = [tensors.searched(search, *stage, radii) for stage in zip(cutoffs[:-1], counts, strict=True)]
        features, messages = tensors.describe(weights, species, charges, stages)
        last = tensors.searched(search, cutoffs[-1], n, radii, True)
        *sums, (first, second, shared) = tensors.read_pairs(weights, messages, last)
        novelty = weights.whitening.bias.addmm(features[:n], weights.whitening.weight).square().mean(1).sqrt()
        return [torch.stack(sums, 1)[:n].double(), novelty, first.int(), second.int(), shared]


@cache
def _on_device(model: MomentModel, device: Any) -> Weights:
    import torch

    return assemble(
        model.stored.arrays, model.stored.settings["cutoffs"], lambda x: torch.tensor(x, device=device).contiguous()
    )


def _align(array: NDArray[Any]) -> NDArray[np.float32]:
    copy = aligned(array.size).reshape(array.shape)
    copy[...] = array
    return copy
