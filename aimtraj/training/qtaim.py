"""Training the moment network on q, λ and δ, and turning it into a model file."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from aimtraj.equilibration import error_statistics
from aimtraj.models.file import Stored
from aimtraj.models.moment.model import KIND
from aimtraj.models.protocol import Card
from aimtraj.training.descent import batch_rows
from aimtraj.training.examples import Example, collate
from aimtraj.training.moment import MomentNetwork, Values

COVERAGE = 0.9


def loss(values: Values, batch: Example, floor: float = 1e-3) -> torch.Tensor:
    """Absolute errors per atom, level within the labels' noise, `floor`.

    Small δ weigh more, as contacts are sums of them, and so does each such sum.
    """

    def size(errors: torch.Tensor) -> torch.Tensor:
        return (errors.square() + floor**2).sqrt().sum()

    errors = values.delocalization - batch.delocalization
    between = errors.new_zeros(len(batch.numbers)).index_add(0, batch.structure, errors * batch.between)
    total = size(values.charges - batch.charges) + 0.7 * size(values.localization - batch.localization)
    total += 0.35 * size(errors * (batch.delocalization.abs() + 0.02).rsqrt()) + between.abs().sum()
    return total / len(batch.numbers)


def batches(sources: Sequence[tuple[Sequence[Example], int]], rng: np.random.Generator) -> Iterator[Example]:
    """Shuffled batches without end, each with about so many atoms from each source's examples."""
    streams = [(own, batch_rows([len(x.numbers) for x in own], atoms, rng)) for own, atoms in sources]
    while True:
        yield collate([own[k] for own, rows in streams for k in next(rows)])


@torch.no_grad()
def evaluate(network: MomentNetwork, examples: Sequence[Example]) -> tuple[Values, Example]:
    """The network's values for examples, and the examples, end to end."""
    network.eval()
    parts = [network(collate(chunk)) for chunk in itertools.batched(examples, 32, strict=False)]
    return Values(*map(torch.cat, zip(*parts, strict=True))), collate(examples)


def relabelled(examples: Sequence[Example], values: Values) -> list[Example]:
    """The examples with a network's values, which are end to end, for their labels."""
    atoms, pairs = [len(x.numbers) for x in examples], [len(x.first) for x in examples]
    parts = values.charges.split(atoms), values.localization.split(atoms), values.delocalization.split(pairs)
    return [
        example._replace(charges=q.numpy(), localization=own.numpy(), delocalization=shared.numpy())
        for example, q, own, shared in zip(examples, *parts, strict=True)
    ]


def export(network: MomentNetwork, card: Card, training: Sequence[Example], held_out: Sequence[Example]) -> Stored:
    """The contents of a model file, with uncertainties calibrated on examples that were not trained on.

    An atom's novelty is the Mahalanobis distance of its features from the training atoms'.
    """
    arrays = {name: value.detach().numpy() for name, value in network.arrays().items()}
    seen = evaluate(network, training)[0].features.double().numpy()
    variances, axes = np.linalg.eigh(np.cov(seen.T))
    weight = axes / np.sqrt(variances + 1e-4 * variances.mean())
    bias = -seen.mean(axis=0) @ weight
    arrays |= {"whitening.weight": weight.astype(np.float32), "whitening.bias": bias.astype(np.float32)}

    def novelty(features: Any) -> Any:
        return np.sqrt(((features @ weight + bias) ** 2).mean(axis=1))

    values, truth = evaluate(network, held_out)
    distances, species = novelty(values.features.numpy()), network.species[truth.numbers].numpy()
    errors = {"charges": values.charges - truth.charges, "localization": values.localization - truth.localization}
    settings = {
        "cutoffs": list(network.shape.cutoffs),
        "radii": network.radii.tolist(),
        "uncertainty": {
            name: _calibrate(e.abs().numpy(), distances, species, len(network.radii)) for name, e in errors.items()
        },
        "domain": 1.25 * float(np.quantile(novelty(seen), 0.999)),
    }
    statistics = error_statistics(truth.numbers.numpy(), values.charges.numpy(), truth.charges.numpy())
    return Stored(KIND, replace(card, details={**card.details, "statistics": statistics}), settings, arrays)


def _calibrate(errors: Any, novelty: Any, species: Any, n_species: int) -> dict[str, Any]:
    """Fit log error to log novelty with an offset for each element, then scale to the coverage."""
    design = np.column_stack([np.log(novelty), np.ones(len(errors)), np.eye(n_species)[species]])
    ridge = np.diag([0, 0, *[10.0] * n_species])  # a rare element keeps close to the common offset
    fitted = np.linalg.solve(design.T @ design + ridge + 1e-9 * np.eye(len(ridge)), design.T @ np.log(errors + 5e-4))
    power = float(np.clip(fitted[0], 0.5, 2))
    slopes = np.exp(fitted[2:])
    slopes *= np.quantile(errors / (slopes[species] * novelty**power), COVERAGE)
    return {"slopes": slopes.tolist(), "power": power}
