"""The moment network's trainable parameters, from which its weights are derived."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch

from aimtraj.models.moment import tensors
from aimtraj.models.moment.primitives import Geometry, geometry, turned
from aimtraj.models.moment.weights import FIRST_KNOT, KNOT_SPACING, KNOTS, Weights, assemble
from aimtraj.system.elements import COVALENT_RADII, SYMBOLS, VALENCES
from aimtraj.training.examples import Example
from aimtraj.training.gradients import link

_BUMPS = 12  # smooth functions of which each spline is a mixture
_ION_RADII = {3: 0.9, 11: 1.15, 12: 1.0, 19: 1.5, 20: 1.3, 30: 1.0}  # covalent radii overstate a cation's reach
_PERIOD_ENDS = (2, 10, 18, 36, 54, 86)


@dataclass(frozen=True)
class Shape:
    """The size of a moment network. Widths are multiples of 32."""

    elements: tuple[int, ...]
    cutoffs: tuple[float, ...] = (3.0, 4.0, 5.0, 6.0)  # Å: each layer's, then the pair head's
    features: int = 64
    channels: int = 32
    hidden: int = 64
    pair_width: int = 32


class Values(NamedTuple):
    """What the network gives for a batch."""

    charges: Any
    localization: Any
    delocalization: Any
    features: Any


class MomentNetwork(torch.nn.Module):
    """The network of q, λ and δ.

    Splines are mixtures of smooth bumps, and embeddings share a part by period and by valence, since labels are few.
    """

    species: torch.Tensor
    radii: torch.Tensor
    traits: torch.Tensor
    bumps: torch.Tensor
    typical: torch.Tensor
    falling: torch.Tensor

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape, elements = shape, list(shape.elements)
        species = torch.zeros(len(SYMBOLS), dtype=torch.long)
        species[elements] = torch.arange(len(elements))
        stretch = FIRST_KNOT + KNOT_SPACING * (torch.arange(KNOTS) - 0.5)
        warped = torch.asinh(stretch / 1.2)  # finer where bonds are
        place = (warped - warped[1]) / (warped[-4] - warped[1]) * (_BUMPS - 1)
        log_typical = torch.stack(
            [-2.0 * stretch.clamp(max=1) - 1.5 * (stretch - 1).clamp(min=0) - 0.3, -1.2 * stretch - 1], 1
        )
        buffers = {
            "species": species,
            "radii": torch.tensor([_ION_RADII.get(z, COVALENT_RADII[z]) for z in elements], dtype=torch.float32),
            "traits": _traits(elements),
            "bumps": torch.exp(-0.5 * ((place[:, None] - torch.arange(_BUMPS)) / 1.1) ** 2) / 1.4,
            "typical": log_typical,
        }
        for name, value in buffers.items():
            self.register_buffer(name, value)
        self.register_buffer("falling", self.bumps * torch.exp(-0.5 * stretch.clamp(min=0))[:, None], persistent=False)
        start = _initial(shape, self.traits.shape[1])
        self.free = torch.nn.ParameterDict({name.replace(".", "/"): value for name, value in start.items()})

    def arrays(self) -> dict[str, torch.Tensor]:
        """The weights, by their names in a model file."""
        arrays = {name.replace("/", "."): value for name, value in self.free.items()}
        for name, value in arrays.items():
            if name.endswith("radial"):
                pair = name.startswith("pairs")
                arrays[name] = ((self.bumps if pair else self.falling) @ value).unflatten(1, (2 if pair else 5, -1))
        arrays["embedding"] = (self.traits @ arrays["embedding"]).unflatten(1, (2, -1))
        arrays["pairs.decay"] = self.typical + self.bumps @ arrays["pairs.decay"]
        arrays["whitening.weight"] = torch.eye(self.shape.features)
        arrays["whitening.bias"] = torch.zeros(self.shape.features)
        return arrays

    def forward(self, batch: Example) -> Values:
        weights: Weights = assemble(self.arrays(), list(self.shape.cutoffs))
        species, n = self.species[batch.numbers], len(batch.numbers)
        pairs = geometry(batch.first, batch.second, batch.directions, batch.distances, self.radii[species])
        *layers, last = staged(pairs, self.shape.cutoffs, n)
        features, messages = tensors.describe(weights, species, batch.reference, layers)
        taken, summed, (_, _, shared) = tensors.read_pairs(weights, messages, last)
        charges = batch.reference + taken
        return Values(charges, batch.numbers - charges - 0.5 * summed, shared, features)


def staged(pairs: Geometry, cutoffs: Sequence[float], n: int) -> list[Any]:
    """The stage of each layer and then of the pair head for `n` atoms, in the form that is fastest on their device."""
    if pairs.distances.is_cpu:
        return [[(link(pairs), 0, n)]] * len(cutoffs)
    return [[(edges, 0, n)] for edges in (*(both_ways(pairs, cutoff) for cutoff in cutoffs[:-1]), pairs)]


def both_ways(pairs: Geometry, cutoff: float) -> Geometry:
    """The pairs within a cutoff, as edges in both directions."""
    within = (pairs.distances < cutoff).nonzero()[:, 0]
    near = Geometry(*(column.index_select(0, within) for column in pairs))
    back = near._replace(centres=near.neighbours, neighbours=near.centres, harmonics=turned(near.harmonics))
    return Geometry(*map(torch.cat, zip(near, back, strict=True)))


def _traits(elements: list[int]) -> torch.Tensor:
    periods = np.searchsorted(_PERIOD_ENDS, elements)
    kinds = np.array([VALENCES.get(z, 0) + 10 * (z == 1) for z in elements])
    shared = [periods[:, None] == np.unique(periods), kinds[:, None] == np.unique(kinds)]
    return torch.tensor(np.hstack([0.6 * np.eye(len(elements)), *(0.5 * part for part in shared)]), dtype=torch.float32)


def _initial(shape: Shape, traits: int) -> dict[str, torch.Tensor]:
    def matrix(*size: int, gain: float = 1.0) -> torch.Tensor:
        return torch.randn(size) * gain / size[-2] ** 0.5

    def linear(name: str, inputs: int, outputs: int, gain: float = 1.0, bias: float = 0.0) -> dict[str, torch.Tensor]:
        return {f"{name}.weight": matrix(inputs, outputs, gain=gain), f"{name}.bias": torch.full((outputs,), bias)}

    features, channels, pair_width = shape.features, shape.channels, shape.pair_width
    start = {"embedding": torch.randn(traits, 2 * features) * 0.7} | linear("send", features, channels)
    for k in range(len(shape.cutoffs) - 1):
        sent, width = (2, pair_width) if k == len(shape.cutoffs) - 2 else (1, channels)
        start |= {
            f"layers.{k}.radial": matrix(_BUMPS, 5 * channels, gain=1.0),
            f"layers.{k}.mix": matrix(2, channels, channels),
            f"layers.{k}.send": matrix(sent, channels, width),
            **linear(f"layers.{k}.hidden", features + 4 * channels, shape.hidden),
            **linear(f"layers.{k}.update", shape.hidden, features, gain=0.5),
            **linear(f"layers.{k}.gates", features, (sent + 1) * width, gain=0.7, bias=0.3),
        }
    return start | {
        "pairs.radial": matrix(_BUMPS, 2 * pair_width),
        "pairs.hidden": matrix(3 * pair_width, pair_width),
        "pairs.decay": torch.zeros(_BUMPS, 2),
        "pairs.readout": torch.randn(2, pair_width) * 0.05,
    }
