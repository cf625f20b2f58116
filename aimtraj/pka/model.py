"""The default pKa model."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aimtraj.errors import AimtrajError
from aimtraj.models import load_model
from aimtraj.models.file import Stored, read_model
from aimtraj.pka.descriptors import Description
from aimtraj.pka.features import Basis
from aimtraj.pka.sites import KINDS

KIND = "pka"
DEFAULT = Path(__file__).with_name("default.safetensors")


class Estimate(NamedTuple):
    """One entry for each frame, or one for their mean."""

    pka: NDArray[np.float64]
    uncertainty: NDArray[np.float64]  # half the width of the 90% interval
    outside_domain: NDArray[np.bool_]


class PkaModel:
    """Arrays: the basis; `weights` (kinds, terms); `draws` (kinds, terms, draws), plausible changes to the weights.

    Settings: the fingerprint of the `network`; and by kind, the `noise` and `scale` that turn the spread of the draws
    into an interval, and the spread at which the `domain` ends.
    """

    def __init__(self, stored: Stored) -> None:
        self.card, self._settings, self.network = stored.card, stored.settings, load_model()
        if self._settings["network"] != self.network.card.fingerprint:
            raise AimtrajError(
                "The pKa model was fitted to another version of the network. Install aimtraj again, or in a checkout "
                "run recipes/pka.py."
            )
        arrays = stored.arrays
        self._basis = Basis(*(arrays[name] for name in Basis._fields))
        self._weights = np.concatenate([arrays["weights"][..., None], arrays["draws"]], axis=2, dtype=np.float32)

    def estimate(self, description: Description, average: bool = False) -> Estimate:
        """A site's pKa in each frame, or its mean over them."""
        kind, novel = KINDS.index(description.kind), description.novel
        values = (self._basis.terms(description) @ self._weights[kind]).astype(float)
        if average:
            values, novel = values.mean(axis=0, keepdims=True), novel.mean(keepdims=True) > 0.5
        spread = np.sqrt((values[:, 1:] ** 2).mean(axis=1))
        noise, scale, domain = (self._settings[name][kind] for name in ("noise", "scale", "domain"))
        return Estimate(values[:, 0], scale * np.hypot(noise, spread), novel | (spread > domain))


@cache
def default_model() -> PkaModel:
    """The bundled model."""
    return PkaModel(read_model(DEFAULT))
