"""Training on new labels beside the starting model's own answers for a broad set of structures."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from aimtraj.errors import AimtrajError
from aimtraj.labels import Label
from aimtraj.models.file import Stored
from aimtraj.training import qtaim
from aimtraj.training.descent import fit
from aimtraj.training.examples import Example, prepare
from aimtraj.training.tuning import TunedMoment

STRUCTURES = Path(__file__).with_name("rehearsal.npz")
ATOMS = 60  # of the new labels in a step
_REHEARSED_ATOMS, _RATE = 240, 3e-4
_DOMAIN_ATOMS = 10_000  # new atoms widen the domain as if it rested on so many


class Rehearsal:
    """A starting model, and what it says of the bundled structures that it has the elements for."""

    def __init__(self, stored: Stored) -> None:
        self._stored, self.start = stored, TunedMoment(stored)
        known = [self.example(label) for label in _structures() if set(label.numbers) <= set(stored.card.elements)]
        if len(known) < 20:
            raise AimtrajError(f"{stored.card.name} knows too few elements to rehearse. Use `aimtraj train --start`.")
        known = qtaim.relabelled(known, qtaim.evaluate(self.start, known)[0])
        self.unrehearsed, self._rehearsed = known[::10], [x for k, x in enumerate(known) if k % 10]

    def example(self, label: Label, name: str = "A structure") -> Example:
        """A label as the network takes it."""
        if not all(np.isfinite(values).all() for values in (label.charges, label.localization, label.delocalization)):
            raise AimtrajError(f"{name} lacks some of its values. Remove it.")
        try:
            return prepare(label, max(self.start.shape.cutoffs))
        except AimtrajError as error:
            raise AimtrajError(f"{name}: {error}") from error

    def tune(self, examples: Sequence[Example], steps: int, rng: np.random.Generator, verbose: bool) -> TunedMoment:
        """A network that has learnt these examples too."""
        network = TunedMoment(self._stored)
        stream = qtaim.batches([(examples, ATOMS), (self._rehearsed, _REHEARSED_ATOMS)], rng)

        def step_loss(_: int) -> torch.Tensor:
            batch = next(stream)
            return qtaim.loss(network(batch), batch)

        for _ in tqdm(
            fit(network, step_loss, steps, _RATE, 0.0), total=steps, leave=False, disable=not verbose or None
        ):
            pass
        return network

    @staticmethod
    def errors(network: TunedMoment, examples: Sequence[Example]) -> dict[str, float]:
        """How many examples there are, and the mean absolute errors in q, λ and bonded δ."""
        values, truth = qtaim.evaluate(network, examples)
        bonded = (values.delocalization - truth.delocalization)[truth.delocalization > 0.3]
        return {
            "structures": len(examples),
            "charges": (values.charges - truth.charges).abs().mean().item(),
            "localization": (values.localization - truth.localization).abs().mean().item(),
            "bonded": bonded.abs().sum().item() / max(len(bonded), 1),
        }

    def export(self, network: TunedMoment, examples: Sequence[Example]) -> dict[str, Any]:
        """The weights. Known atoms keep their novelty, and so their calibration; atoms like the new lose some."""

        def features(net: TunedMoment, own: Sequence[Example]) -> Any:
            return np.pad(qtaim.evaluate(net, own)[0].features.double().numpy(), ((0, 0), (0, 1)), constant_values=1)

        arrays = {name: value.detach().numpy() for name, value in network.arrays().items()}
        old = np.vstack([arrays["whitening.weight"], arrays["whitening.bias"]])
        before, after = features(self.start, self._rehearsed), features(network, self._rehearsed)
        whitening = old + np.linalg.lstsq(after, (before - after) @ old)[0]
        new = features(network, examples) @ whitening
        variances, axes = np.linalg.eigh(new.T @ new / (_DOMAIN_ATOMS + len(new)))
        excess = np.maximum(variances - len(new) / (_DOMAIN_ATOMS + len(new)), 0)
        whitening = (whitening @ axes / np.sqrt(1 + excess)).astype(np.float32)
        return arrays | {"whitening.weight": whitening[:-1], "whitening.bias": whitening[-1]}


def _structures() -> Iterator[Label]:
    with np.load(STRUCTURES) as file:
        cuts = np.cumsum(file["n_atoms"])[:-1]
        columns = [np.split(file[name], cuts) for name in ("numbers", "positions", "molecule")]
        for numbers, positions, molecule, charge in zip(*columns, file["total_charge"].tolist(), strict=True):
            yield Label.blank(numbers.astype(np.int32), positions, charge, molecule)
