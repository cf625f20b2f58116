"""Several models with different properties, evaluated as one."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aimtraj.errors import AimtrajError
from aimtraj.models.file import fingerprint
from aimtraj.models.protocol import SCOPES, Batch, Card, Model, Output, Pairs, Reach


class CombinedModel:
    """It knows the elements that all its parts know, and its card's details are those of the part with the charges."""

    def __init__(self, parts: Sequence[Model], name: str | None = None) -> None:
        self.parts, cards = tuple(parts), [part.card for part in parts]
        owners: dict[str, str] = {}
        for card in cards:
            for key in (*card.atom_units, *card.pair_units):
                if key in owners:
                    raise AimtrajError(f"Both {owners[key]} and {card.name} give {key}. Name only one of them.")
                owners[key] = card.name
        details = next((card.details for card in cards if "charges" in card.atom_units), {})
        self.card = Card(
            name or " + ".join(card.name for card in cards),
            sorted(set.intersection(*(set(card.elements) for card in cards))),
            {key: unit for card in cards for key, unit in card.atom_units.items()},
            {key: unit for card in cards for key, unit in card.pair_units.items()},
            {**details, "parts": [card.name for card in cards]},
            fingerprint({"parts": [card.fingerprint for card in cards]}, {}),
        )

    def reach(self, raw: bool) -> Reach:
        reaches = [part.reach(raw) for part in self.parts]
        hops = tuple(map(max, itertools.zip_longest(*(reach.hops for reach in reaches), fillvalue=0.0)))
        scope = max((reach.scope for reach in reaches), key=SCOPES.index)
        return Reach(hops, scope, any(reach.every_pair for reach in reaches))

    def evaluate(self, batch: Batch) -> Output:
        outputs = [part.evaluate(_within(batch, len(part.reach(batch.raw).hops))) for part in self.parts]
        names, pairs = list(self.card.pair_units), []
        for part, output in zip(self.parts, outputs, strict=True):
            columns = [names.index(name) for name in part.card.pair_units]
            pairs += [_widen(block, columns, len(names)) for block in output.pairs]
        atoms, errors, series = (
            {key: values for output in outputs for key, values in getattr(output, field).items()}
            for field in ("atoms", "uncertainties", "series")
        )
        if any("localization" in o.atoms and not o.pairs for o in outputs) and "delocalization" in names:
            series["index_count_error"] = _count_error(
                batch, atoms["localization"], pairs, names.index("delocalization")
            )
        flags = [output.outside_domain for output in outputs if output.outside_domain is not None]
        return Output(atoms, pairs, errors, np.logical_or.reduce(flags) if flags else None, series)


def _within(batch: Batch, hops: int) -> Batch:
    """The batch without the shells that a part does not reach."""
    return replace(batch, graph=replace(batch.graph, shells=batch.graph.shells[: hops + 1]))


def _widen(block: Pairs, columns: list[int], width: int) -> Pairs:
    if len(columns) == width:
        return block
    values = np.zeros((len(block.values), width), np.float32)
    values[:, columns] = block.values
    return block._replace(values=values)


def _count_error(batch: Batch, localization: Any, pairs: Sequence[Pairs], column: int) -> NDArray[np.float64]:
    """(F,) the electrons that λ and δ give the evaluated atoms, less those that they have."""
    graph, n = batch.graph, len(localization)
    errors = (localization - batch.numbers[:n] + batch.reference[:n])[graph.centre_rows].sum(axis=1)
    for first, second, values in pairs:
        whole = (second < n) & (first != second)
        errors += np.bincount(graph.frames[first], values[:, column] * (0.5 + 0.5 * whole), len(errors))
    return errors
