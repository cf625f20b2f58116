"""What a run is to fit, from its recipe, its data and its starting point."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from aimtraj.errors import AimtrajError
from aimtraj.models.file import Stored
from aimtraj.models.moment.model import KIND
from aimtraj.models.protocol import Card, check_property_name
from aimtraj.models.published.cards import PROPERTIES
from aimtraj.system.elements import SYMBOLS
from aimtraj.training.data import Structure
from aimtraj.training.recipe import QTAIM, Recipe
from aimtraj.training.splits import Split


def wanted_property(recipe: Recipe, start: Stored | None) -> str | None:
    """The property that the recipe names, or else that of the model it starts from."""
    name = PROPERTIES.get(recipe.property or "", recipe.property)
    if start is None:
        return name
    own = QTAIM if start.kind == KIND else next(iter(start.card.atom_units or start.card.pair_units))
    if name not in (None, own):
        raise AimtrajError(f"{start.card.name} is a model of {own}, not {name}. Leave out `property`, or `start`.")
    return own


def choose_property(name: str | None, structures: Sequence[Structure]) -> str:
    """The property to fit, which every structure must have: by default q, λ and δ, or the only one there is."""
    present = [*structures[0].atoms, *structures[0].pairs]
    if name is None and set(PROPERTIES.values()) <= set(present):
        name = QTAIM
    if name is None and len(present) != 1:
        raise AimtrajError(f"The data have the properties {present}. Name one with `property`.")
    name = name or present[0]
    for structure in structures:
        for key in PROPERTIES.values() if name == QTAIM else [name]:
            values = (structure.pairs if key in structures[0].pairs else structure.atoms).get(key)
            n = len(structure.numbers)
            if values is None:
                have = ", ".join([*structure.atoms, *structure.pairs]) or "none"
                raise AimtrajError(f"{structure.origin} has no {key}. Its properties are: {have}.")
            of_pairs = key in structures[0].pairs
            if np.shape(values) != (n * (n - 1) // 2 if of_pairs else n,) or np.isinf(values).any():
                raise AimtrajError(f"{structure.origin}: {key} needs a finite value or NaN for each atom or pair.")
            if of_pairs and structure.box is not None:
                raise AimtrajError(f"{structure.origin} has a box, where pairs have images. Label pairs without one.")
    return check_property_name(name)


def make_card(recipe: Recipe, name: str, structures: Sequence[Structure], split: Split, start: Stored | None) -> Card:
    """The card before training. The model knows the training structures' elements, or those of its start."""
    seen = {z for k in split.training for z in structures[k].numbers.tolist()}
    elements = list(start.card.elements) if start else sorted(seen)
    for structure in structures:
        if lacking := " ".join(SYMBOLS[z] for z in sorted(set(structure.numbers.tolist()) - set(elements))):
            cause = f"{start.card.name} lacks" if start else "no training structure has"
            remedy = "train a new model" if start else "add more with it"
            raise AimtrajError(f"{structure.origin} has {lacking}, which {cause}. Remove the structure, or {remedy}.")
    title = recipe.name or Path(recipe.output).stem
    if name == QTAIM:
        atom_units, pair_units = {"charges": "e", "localization": "e"}, {"delocalization": "e"}
        return Card(
            title, elements, *((start.card.atom_units, start.card.pair_units) if start else (atom_units, pair_units))
        )
    of_pairs = name in structures[0].pairs
    if start and of_pairs != bool(start.card.pair_units):
        raise AimtrajError(f"Only one of {start.card.name} and the data has {name} for pairs. Check the data.")
    usual = (start.card.pair_units or start.card.atom_units)[name] if start else "e" * (name in PROPERTIES.values())
    units = {name: usual if recipe.unit is None else recipe.unit}
    return Card(title, elements, {} if of_pairs else units, units if of_pairs else {})
