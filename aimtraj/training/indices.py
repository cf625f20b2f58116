"""The task of fitting q, λ and δ with one moment network."""

from collections.abc import Sequence

import numpy as np
import torch

from aimtraj.errors import AimtrajError
from aimtraj.labels import Label
from aimtraj.models.file import Stored
from aimtraj.models.protocol import Card
from aimtraj.system.chemistry import Chemistry
from aimtraj.training import qtaim
from aimtraj.training.data import Structure
from aimtraj.training.examples import Example, prepare
from aimtraj.training.moment import MomentNetwork
from aimtraj.training.recipe import Recipe
from aimtraj.training.shapes import moment_shape
from aimtraj.training.splits import Split
from aimtraj.training.tuning import TunedMoment


class IndicesTask:
    """A network, its examples and its loss. The sum rules hold by construction, so no loss is put on them."""

    def __init__(
        self,
        recipe: Recipe,
        card: Card,
        structures: Sequence[Structure],
        chemistries: Sequence[Chemistry],
        split: Split,
        start: Stored | None,
    ) -> None:
        if recipe.architecture not in (None, "moment"):
            raise AimtrajError(
                f"Only the moment network fits q, λ and δ together. For {recipe.architecture}, give property = "
                "'charges', 'localization' or 'delocalization'."
            )
        self._card, self._split, self._start = card, split, start
        shape = moment_shape(recipe, card.elements, float(recipe.pair_cutoff or 6.0))
        self.network = MomentNetwork(shape) if start is None else TunedMoment(start)
        reach = max(self.network.shape.cutoffs)
        self.examples = [prepare(_label(*pair), reach) for pair in zip(structures, chemistries, strict=True)]

    def loss(self, batch: Example) -> torch.Tensor:
        """The loss of the bundled model."""
        return qtaim.loss(self.network(batch), batch)

    def export(self) -> Stored:
        """The contents of a model file."""
        if self._start is None:
            return qtaim.export(
                self.network, self._card, *([self.examples[k] for k in rows] for rows in self._split[:2])
            )
        # The new labels are usually few, so the start's measure of novelty and its calibration are kept.
        arrays = {name: value.detach().numpy() for name, value in self.network.arrays().items()}
        return self._start._replace(card=self._card, arrays=arrays)


def _label(structure: Structure, chemistry: Chemistry) -> Label:
    values = structure.atoms["charges"], structure.atoms["localization"], structure.pairs["delocalization"]
    if structure.box is not None or not all(np.isfinite(column).all() for column in values):
        raise AimtrajError(f"{structure.origin} has a box, or lacks some values. Remove it, or fit one property.")
    known = structure.numbers, structure.positions, chemistry.total_charge
    charges, localization, delocalization = (np.asarray(column, np.float32) for column in values)
    return Label(*known, charges, localization, delocalization, chemistry.first.molecules.astype(np.int32))
