"""A model of one atom or pair property: a body that gives features, and a head that reads them."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from aimtraj.models.file import Stored
from aimtraj.models.heads import cpu, tensors
from aimtraj.models.heads.weights import head_of, tiled
from aimtraj.models.pairs import PairList, envelope, list_pairs, pair_scaling
from aimtraj.models.protocol import Batch, Output, Pairs, Reach
from aimtraj.system.elements import SYMBOLS


class Body(Protocol):
    """Features for the rows in the first of some shells, which are one more than its hops."""

    hops: tuple[float, ...]

    def on_cpu(self, batch: Batch, species: Any, shells: Sequence[int]) -> NDArray[np.float32]: ...

    def on_torch(self, batch: Batch, species: Any, shells: Sequence[int], arrays: Mapping[str, Any]) -> Any: ...


class PropertyModel:
    """Besides the body's and the head's, a model file holds these.

    Arrays: `scaling`, the shift and scale of the head's output, by species (2, S) or as `pair_scaling` takes it;
    perhaps `domain` (2, S, F), the least and greatest features of a familiar atom; perhaps `intervals` (S,).

    Settings: `neutral`, whether it knows only neutral molecules; for a pair property, `pairs`, with a `cutoff` and a
    `fade` (0: none), whether values are `non_negative`, and `leads` (S, S), the weight of the order in which a pair of
    species is read. `published` pairs are, when raw, read once in the order of the atoms and at any distance.
    """

    def __init__(self, stored: Stored, body: Callable[[Stored], Body]) -> None:
        self.stored, self.card, self._make_body = stored, stored.card, body
        self._body, self._pairs = body(stored), stored.settings.get("pairs")
        self._head = cpu.prepare(head_of(stored.arrays)) if "head.first" in stored.arrays else None
        self._domain = tiled(stored.arrays["domain"]) if "domain" in stored.arrays else None
        self._species = np.zeros(len(SYMBOLS), np.int32)
        self._species[list(self.card.elements)] = range(len(self.card.elements))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.stored, self._make_body)  # a copy must be aligned again

    def reach(self, raw: bool) -> Reach:
        if not self._pairs:
            return Reach(self._body.hops)
        unbounded = self._pairs["published"] and (raw or not self._pairs["fade"])
        return Reach((self._pairs["cutoff"], *self._body.hops), every_pair=unbounded)

    def evaluate(self, batch: Batch) -> Output:
        species, n, arrays = self._species[batch.numbers], batch.graph.shells[0], self.stored.arrays
        shells = batch.graph.shells[bool(self._pairs) :][: len(self._body.hops) + 1]
        if batch.device == "cpu":
            features = self._body.on_cpu(batch, species, shells)
        else:
            features = self._body.on_torch(batch, _tensor(species, batch), shells, on_device(self, batch.device))
        outside = self._outside(batch, features[:n], species[:n])
        if self._pairs:
            return Output({}, [self._pair_values(batch, features, species)], outside_domain=outside)
        (name,), (shift, scale) = self.card.atom_units, arrays["scaling"][:, species[:n]].astype(float)
        errors = {name: arrays["intervals"][species[:n]]} if "intervals" in arrays else {}
        return Output(
            {name: shift + scale * self._read("atom_values", batch, features, species[:n])}, (), errors, outside
        )

    def _read(self, function: str, batch: Batch, features: Any, *inputs: NDArray[Any]) -> NDArray[np.float32]:
        if batch.device == "cpu":
            return getattr(cpu, function)(self._head, features, *inputs, batch.spread)
        head = head_of(on_device(self, batch.device))
        return getattr(tensors, function)(head, features, *(_tensor(x, batch) for x in inputs)).cpu().numpy()

    def _pair_values(self, batch: Batch, features: Any, species: Any) -> Pairs:
        settings = self.stored.settings["pairs"]
        pairs = list_pairs(batch, settings["cutoff"], self.reach(batch.raw).every_pair)
        ends, untouched = (species[pairs.first], species[pairs.second]), batch.raw and settings["published"]
        shift, scale = pair_scaling(self.stored.arrays["scaling"], settings["cutoff"], *ends, pairs.distances)
        values = shift + scale * self._pair_outputs(batch, features, species, pairs, untouched)
        if settings["non_negative"] and not untouched:
            values = np.maximum(values, 0)
        if settings["fade"] and not untouched:
            values = values * envelope(pairs.distances, settings)
        return Pairs(pairs.first, pairs.second, values.astype(np.float32)[:, None])

    def _pair_outputs(self, batch: Batch, features: Any, species: Any, pairs: PairList, untouched: bool) -> Any:
        """The head's output for each pair, as a weighted mean over its two orders."""
        first, second, distances = pairs
        if untouched:
            leads = (batch.graph.atoms[first] <= batch.graph.atoms[second]).astype(np.float32)
        else:
            leads = np.array(self.stored.settings["pairs"]["leads"], np.float32)[species[first], species[second]]
        ahead, back = np.flatnonzero(leads > 0), np.flatnonzero(leads < 1)
        ordered = (np.concatenate([a[ahead], b[back]]) for a, b in ((first, second), (second, first), (distances,) * 2))
        read, outputs = self._read("pair_values", batch, features, species, *ordered), np.zeros_like(leads)
        outputs[ahead] = read[: len(ahead)] * leads[ahead]
        outputs[back] += read[len(ahead) :] * (1 - leads[back])
        return outputs

    def _outside(self, batch: Batch, features: Any, species: Any) -> NDArray[np.bool_]:
        outside = np.zeros(len(species), bool)
        if self._domain is not None:
            features = features if batch.device == "cpu" else tiled(features.cpu().numpy())
            outside |= ((features < self._domain[0, species]) | (features > self._domain[1, species])).any(axis=1)
        if self.stored.settings["neutral"]:
            charged: dict[int, NDArray[np.bool_]] = {}
            for state, rows in zip(batch.states, batch.graph.centre_rows, strict=True):
                if id(state) not in charged:
                    net = np.bincount(state.molecules, state.reference)
                    charged[id(state)] = np.abs(net[state.molecules[batch.graph.atoms[rows]]]) > 0.25
                outside[rows] |= charged[id(state)]
        return outside


@lru_cache(maxsize=16)
def on_device(model: PropertyModel, device: str) -> dict[str, Any]:
    """A model's arrays as tensors."""
    import torch

    return {name: torch.tensor(array, device=_device(device)) for name, array in model.stored.arrays.items()}


def _device(name: str) -> str:
    return "cpu" if name == "torch" else name


def _tensor(array: NDArray[Any], batch: Batch) -> Any:
    import torch

    tensor = torch.from_numpy(array).to(_device(batch.device))
    return tensor if tensor.is_floating_point() else tensor.long()
