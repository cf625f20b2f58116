"""Fine-tuning: the model to start from, and a moment network that starts from it."""

from typing import Any

import torch

from aimtraj.errors import AimtrajError
from aimtraj.models import ModelLike, load_model
from aimtraj.models.file import Stored
from aimtraj.training.moment import MomentNetwork, Shape


def starting_point(start: ModelLike, name: str | None) -> Stored:
    """The model `start`, or its part that gives the property `name`."""
    model: Any = load_model(start)
    parts = getattr(model, "parts", [model])
    offered = {key: part for part in parts for key in (*part.card.atom_units, *part.card.pair_units)}
    chosen = parts[0] if len(parts) == 1 else offered.get(name)
    if chosen is None:
        raise AimtrajError(f"{model.card.name} holds several models. Give property = one of {', '.join(offered)}.")
    if not hasattr(chosen, "stored"):
        raise AimtrajError(f"{chosen.card.name} is no network, so it cannot be fine-tuned. Leave out `start`.")
    return chosen.stored


class TunedMoment(MomentNetwork):
    """A stored network plus changes that start at zero, and are as smooth as a new network's weights."""

    def __init__(self, stored: Stored) -> None:
        sizes = {name: array.shape[-1] for name, array in stored.arrays.items()}
        widths = {"features": "embedding", "channels": "send.bias", "hidden": "layers.0.hidden.bias"}
        widths["pair_width"] = "pairs.readout"
        known = tuple(stored.card.elements), tuple(stored.settings["cutoffs"])
        super().__init__(Shape(*known, **{key: sizes[name] for key, name in widths.items()}))
        with torch.no_grad():
            self.radii.copy_(torch.tensor(stored.settings["radii"]))
            for parameter in self.parameters():
                parameter.zero_()
            self._offsets = {name: torch.tensor(stored.arrays[name]) - x for name, x in super().arrays().items()}

    def arrays(self) -> dict[str, torch.Tensor]:
        return {name: x + self._offsets[name].to(x.device) for name, x in super().arrays().items()}
