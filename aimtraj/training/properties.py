"""The task of fitting one atom or pair property."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from aimtraj.errors import AimtrajError
from aimtraj.models.file import Stored
from aimtraj.models.moment import custom
from aimtraj.models.moment.weights import PAIR_FADE
from aimtraj.models.pairs import envelope, pair_scaling
from aimtraj.models.protocol import Card
from aimtraj.models.schnet import body as schnet
from aimtraj.models.symmetry import body as symmetry
from aimtraj.models.symmetry.functions import terms_of
from aimtraj.system.chemistry import Chemistry
from aimtraj.system.elements import SYMBOLS
from aimtraj.training import shapes
from aimtraj.training.data import Structure
from aimtraj.training.examples import collate
from aimtraj.training.moment import MomentNetwork
from aimtraj.training.networks import PropertyNetwork
from aimtraj.training.qtaim import COVERAGE
from aimtraj.training.recipe import Recipe
from aimtraj.training.samples import Sample, Sampler, joined
from aimtraj.training.scaling import atom_scaling, pair_profiles
from aimtraj.training.splits import Split
from aimtraj.training.tuning import TunedMoment

_LONGEST_PAIR = 12.0  # Å: the default cutoff covers the labelled pairs up to here
_MARGIN = 0.5  # of a feature's range in training, beyond which an atom is outside the domain


class PropertyTask:
    """A network, its examples and its loss. Scales and ranges come from the training structures alone."""

    def __init__(
        self,
        recipe: Recipe,
        card: Card,
        structures: Sequence[Structure],
        chemistries: Sequence[Chemistry],
        split: Split,
        start: Stored | None,
    ) -> None:
        (self._name,), self._of_pairs = card.atom_units or card.pair_units, bool(card.pair_units)
        self._sum_weight, self._split = recipe.sum_weight, split
        if start is None:
            stored, moment = self._new(recipe, card, [structures[k] for k in split.training])
        else:
            moment = TunedMoment(start) if start.kind == custom.KIND else None
            own = moment.arrays() if moment else {}
            stored = start._replace(card=card, arrays={n: x for n, x in start.arrays.items() if n not in own})
        sampler = self._sampler(stored, structures)
        samples = [sampler(*pair) for pair in zip(structures, chemistries, strict=True)]
        if start is None:
            stored = stored._replace(
                arrays={**stored.arrays, **self._scales(stored, [samples[k] for k in split.training])}
            )
        charged = any(
            np.abs(np.bincount(c.first.molecules, c.first.reference)).max() > 0.25
            for c in (chemistries[k] for k in split.training)
        )
        stored = stored._replace(settings={**stored.settings, "neutral": stored.settings["neutral"] and not charged})
        self.network, self._new_network = PropertyNetwork(stored, moment), start is None
        self.examples = [self._scaled(stored, sample) for sample in samples]
        (deviations,) = joined([self.examples[k] for k in split.training], "targets")
        self._size = float(np.nanmean(np.abs(deviations))) + 1e-12

    def loss(self, batch: Sample) -> torch.Tensor:
        """The mean absolute error, and that of each structure's sum, in units of the property's spread."""
        known = ~batch.targets.isnan()
        errors = (self._errors(batch) / self._size).where(known, 0)
        total = (errors.square() + 1e-3**2).sqrt().sum()
        if self._sum_weight:
            sums = errors.new_zeros(len(batch.sizes)).index_add(0, torch.repeat_interleave(batch.sizes), errors)
            total = total + self._sum_weight * sums.abs().sum()
        return total / known.sum().clamp(min=1)

    def _errors(self, batch: Sample) -> torch.Tensor:
        return batch.scale * batch.envelope * self.network(batch)[0] - batch.targets.nan_to_num()

    @torch.no_grad()
    def export(self) -> Stored:
        """The contents of a model file, with the range of the features and the size of the validation errors."""
        stored, n = self.network.stored, len(self.network.stored.card.elements)
        arrays = {name: value.detach().numpy().copy() for name, value in self.network.arrays().items()}
        if "head.first" in arrays and (self._new_network or "domain" in arrays):
            low, high = np.full((2, n, arrays["head.first"].shape[2]), np.inf) * [[[1]], [[-1]]]
            for batch in self._chunks(self._split.training):
                features = self.network(batch)[1].numpy()
                np.minimum.at(low, batch.species.numpy(), features)
                np.maximum.at(high, batch.species.numpy(), features)
            margin = _MARGIN * np.maximum(high - low, 0) + 1e-3
            old = arrays.get("domain", np.stack([low, high]))
            arrays["domain"] = np.stack([np.minimum(low - margin, old[0]), np.maximum(high + margin, old[1])])
            arrays["domain"] = arrays["domain"].astype(np.float32)
        if not self._of_pairs:
            parts = [(b.species, self._errors(b).abs() + 0 * b.targets) for b in self._chunks(self._split.validation)]
            species, errors = (torch.cat(column).numpy() for column in zip(*parts, strict=True))
            species, errors = species[np.isfinite(errors)], errors[np.isfinite(errors)]
            relative = errors / arrays["scaling"][1, species]  # for an element with too few atoms of its own
            if len(errors):
                own = [relative[species == s] if (species == s).sum() >= 20 else relative for s in range(n)]
                arrays["intervals"] = (
                    np.array([np.quantile(x, COVERAGE) for x in own], np.float32) * arrays["scaling"][1]
                )
        return stored._replace(arrays=arrays)

    def _chunks(self, rows: Any) -> Any:
        return (collate([self.examples[k] for k in chunk]) for chunk in itertools.batched(rows, 32, strict=False))

    def _new(self, recipe: Recipe, card: Card, training: Sequence[Structure]) -> tuple[Stored, MomentNetwork | None]:
        rng, elements, moment = np.random.default_rng(recipe.seed), list(card.elements), None
        pair_cutoff = float(recipe.pair_cutoff or (self._pair_cutoff(training) if self._of_pairs else 6.0))
        arrays: dict[str, Any] = {}
        if recipe.architecture == "schnet":
            kind, (settings, arrays) = schnet.KIND, shapes.new_schnet(recipe, len(elements), rng)
            width = arrays["embedding"].shape[1]
        elif recipe.architecture == "symmetry":
            kind, (elements, settings) = symmetry.KIND, shapes.symmetry_functions(recipe, elements)
            if odd := set(elements) ^ set(card.elements):
                names = " ".join(SYMBOLS[z] for z in sorted(odd))
                raise AimtrajError(f"Only one of input.type and the training data has {names}. Make them agree.")
            width = int(terms_of(settings, elements)[2].max())
        else:
            kind, moment = custom.KIND, MomentNetwork(shapes.moment_shape(recipe, elements, pair_cutoff))
            moment.typical.zero_()  # the scaling holds the typical value
            settings = {"cutoffs": list(moment.shape.cutoffs), "radii": moment.radii.tolist()}
            width = moment.shape.features
        if not (moment and self._of_pairs):
            arrays |= shapes.new_head(recipe, len(elements), width, self._of_pairs, rng)
        if self._of_pairs:
            settings["pairs"] = {
                "cutoff": pair_cutoff,
                "fade": PAIR_FADE,
                "non_negative": self._name == "delocalization",
                "leads": (0.5 + 0.5 * np.sign(np.subtract.outer(elements, elements))).tolist(),
                "published": False,
            }
        return Stored(kind, replace(card, elements=elements), settings | {"neutral": True}, arrays), moment

    def _pair_cutoff(self, training: Sequence[Structure]) -> float:
        if self._name == "delocalization":
            return 6.0
        longest = max(np.linalg.norm(s.positions - row, axis=1).max() for s in training for row in s.positions)
        return float(np.ceil(min(longest, _LONGEST_PAIR)) + PAIR_FADE)

    def _sampler(self, stored: Stored, structures: Sequence[Structure]) -> Sampler:
        settings, elements = stored.settings, stored.card.elements
        cutoffs = settings.get("cutoffs", [0.0])[: -1 if stored.kind == custom.KIND else None]
        if self._of_pairs:
            widest = max(float(np.linalg.norm(np.ptp(s.positions, axis=0))) for s in structures) + 1
            cutoffs = [*cutoffs, settings["pairs"]["cutoff"] if settings["pairs"]["fade"] else widest]
        terms = terms_of(settings, elements) if stored.kind == symmetry.KIND else None
        return Sampler(self._name, self._of_pairs, {z: k for k, z in enumerate(elements)}, max(cutoffs), terms)

    def _scales(self, stored: Stored, training: Sequence[Sample]) -> dict[str, Any]:
        n, (species, targets, functions) = (
            len(stored.card.elements),
            joined(training, "species", "targets", "functions"),
        )
        known = np.isfinite(targets)
        if self._of_pairs:
            (distances,), cutoff = joined(training, "distances"), stored.settings["pairs"]["cutoff"]
            known &= distances < cutoff
        if not known.any():
            raise AimtrajError(f"The training structures have no value of {self._name} within range. Check the data.")
        if self._of_pairs:
            ends = (
                np.concatenate([s.species[getattr(s, end)] for s in training])[known] for end in ("first", "second")
            )
            arrays = {"scaling": pair_profiles(*ends, distances[known], targets[known], n, cutoff)}  # type: ignore[call-arg]
        else:
            arrays = {"scaling": atom_scaling(species[known], targets[known], n)}
        if stored.kind == symmetry.KIND:
            mean, spread = (np.stack([f(functions[species == s], axis=0) for s in range(n)]) for f in (np.mean, np.std))
            # A function that hardly varied in training must not shout when it does.
            arrays |= {"mean": mean, "gain": 1 / np.hypot(spread, np.float32(0.1) * spread.mean() + np.float32(1e-6))}
        return arrays

    def _scaled(self, stored: Stored, sample: Sample) -> Sample:
        """The sample with its targets less their shift, which float32 could not hold beside their changes."""
        table, settings = stored.arrays["scaling"], stored.settings.get("pairs")
        if settings:
            ends = sample.species[sample.first], sample.species[sample.second]
            shift, scale = pair_scaling(table, settings["cutoff"], *ends, sample.distances)
        else:
            shift, scale = table[:, sample.species]
        faded = envelope(sample.distances, settings) if settings and settings["fade"] else np.ones_like(scale)
        columns = {"targets": sample.targets - shift * faded.astype(float), "scale": scale, "envelope": faded}
        return sample._replace(**{name: column.astype(np.float32) for name, column in columns.items()})
