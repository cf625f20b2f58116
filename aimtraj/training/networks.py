"""A model of one property as a torch module."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from aimtraj.models.file import Stored
from aimtraj.models.heads.tensors import atom_values, pair_values
from aimtraj.models.heads.weights import head_of
from aimtraj.models.moment import custom, tensors
from aimtraj.models.moment.primitives import geometry, pair_head
from aimtraj.models.moment.weights import assemble
from aimtraj.models.schnet import body as schnet
from aimtraj.training.moment import MomentNetwork, staged
from aimtraj.training.samples import Sample

_FIXED = ("scaling", "domain", "intervals", "mean", "gain", "gaussians")


class PropertyNetwork(torch.nn.Module):
    """The stored arrays plus trainable changes, so that weight decay draws a fine-tuned model back to its start.

    A moment network brings its own parameters, which keep its splines smooth.
    """

    def __init__(self, stored: Stored, moment: MomentNetwork | None = None) -> None:
        super().__init__()
        self.stored, self.moment, self._device = stored, moment, torch.device("cpu")
        self._start = {name: torch.tensor(array) for name, array in stored.arrays.items()}
        free = {n: x for n, x in self._start.items() if x.is_floating_point() and x.numel() and n not in _FIXED}
        self.changes = torch.nn.ParameterDict({n.replace(".", "/"): torch.zeros_like(x) for n, x in free.items()})

    def arrays(self) -> dict[str, torch.Tensor]:
        """The weights, by their names in a model file."""
        device = next(self.parameters()).device
        if device != self._device:
            self._start, self._device = {name: x.to(device) for name, x in self._start.items()}, device
        changed = {name.replace("/", "."): change for name, change in self.changes.items()}
        arrays = self._start | {name: self._start[name] + change for name, change in changed.items()}
        return arrays | (self.moment.arrays() if self.moment else {})

    def forward(self, batch: Sample) -> tuple[torch.Tensor, torch.Tensor]:
        """The head's output for each atom or pair, and each atom's features."""
        arrays, settings = self.arrays(), self.stored.settings
        if self.moment:
            weights = assemble(arrays, settings["cutoffs"])
            radii = self.moment.radii[batch.species]
            pairs = geometry(batch.first, batch.second, batch.directions, batch.distances, radii)
            *layers, [(pairs, _, _)] = staged(pairs, settings["cutoffs"], len(radii))
            features, messages = tensors.describe(weights, batch.species, batch.reference, layers)
            if "pairs" in settings:
                return custom.signed(pair_head(pairs, messages, weights.pairs)[0], batch.envelope), features
        elif self.stored.kind == schnet.KIND:
            lists = {cutoff: _directed(batch, cutoff) for cutoff in set(settings["cutoffs"])}
            own = [lists[cutoff] for cutoff in settings["cutoffs"]]
            features = schnet.forward(arrays, settings, batch.species, own, [len(batch.species)] * len(own))
        else:
            features = (batch.functions - arrays["mean"][batch.species]) * arrays["gain"][batch.species]
        if "pairs" in settings:
            return _read_pairs(arrays, settings["pairs"], features, batch), features
        return atom_values(head_of(arrays), features, batch.species), features


def _directed(batch: Sample, cutoff: float) -> tuple[Any, Any, Any]:
    near = batch.distances < cutoff
    first, second = batch.first[near], batch.second[near]
    return torch.cat([first, second]), torch.cat([second, first]), batch.distances[near].repeat(2)


def _read_pairs(arrays: Mapping[str, Any], settings: Mapping[str, Any], features: Any, batch: Sample) -> Any:
    """Each pair's output, as the weighted mean over its two orders."""
    leads = features.new_tensor(np.array(settings["leads"]))[batch.species[batch.first], batch.species[batch.second]]
    weights = torch.cat([leads, 1 - leads])
    used = weights.nonzero()[:, 0]
    ends = torch.cat([batch.first, batch.second])[used], torch.cat([batch.second, batch.first])[used]
    values = pair_values(head_of(arrays), features, batch.species, *ends, batch.distances.repeat(2)[used])
    return torch.zeros_like(leads).index_add(0, used % max(len(leads), 1), values * weights[used])
