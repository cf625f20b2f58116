"""A model's errors on labelled structures, through the engine."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from aimtraj.engine import predict
from aimtraj.equilibration import SCHEMES, Scheme, SchemeLike
from aimtraj.errors import AimtrajError, AimtrajWarning
from aimtraj.models import ModelLike, load_model
from aimtraj.results import Prediction
from aimtraj.system.elements import SYMBOLS
from aimtraj.training.data import Data, Structure, read_structures

if TYPE_CHECKING:
    import pandas as pd


class Parity(NamedTuple):
    """One property's labelled values and a model's."""

    numbers: Any  # (n, 1) for atoms, or (n, 2) for pairs with the heavier first
    true: Any
    predicted: Any

    def kinds(self) -> dict[str, Any]:
        """The rows of each element or pair of elements."""
        kinds, which = np.unique(self.numbers, axis=0, return_inverse=True)
        return {"-".join(SYMBOLS[z] for z in kind): np.flatnonzero(which.ravel() == k) for k, kind in enumerate(kinds)}

    def errors(self) -> dict[str, dict[str, float]]:
        """The count, mean absolute, root mean square and largest error, over "all" and by kind."""
        sizes = np.abs(self.predicted - self.true)
        parts = {"all": sizes} | {kind: sizes[rows] for kind, rows in self.kinds().items()}
        return {
            kind: {"n": len(x), "mae": float(x.mean()), "rmse": float(np.sqrt((x**2).mean())), "max": float(x.max())}
            for kind, x in parts.items()
        }


def parities(model: ModelLike, structures: Iterable[Structure], **options: Any) -> dict[str, Parity]:
    """Each property that both the model and the structures have. `options` go to `predict`."""
    model = load_model(model)
    rows: dict[str, list[Any]] = {}
    for structure in structures:
        found, numbers = _predict(structure, model, **options), structure.numbers
        for name in structure.atoms.keys() & found.atom_properties.keys():
            rows.setdefault(name, []).append((numbers[:, None], structure.atoms[name], found.atom_properties[name]))
        for name in structure.pairs.keys() & found.pair_properties.keys():
            pairs = np.triu_indices(len(numbers), 1)
            ends = np.sort(numbers[np.stack(pairs, 1)])[:, ::-1]
            rows.setdefault(name, []).append(
                (ends, structure.pairs[name], found.pair_properties[name].toarray()[pairs])
            )
    whole = {name: Parity(*map(np.concatenate, zip(*rows[name], strict=True))) for name in sorted(rows)}
    known = {name: Parity(*(column[np.isfinite(own.true)] for column in own)) for name, own in whole.items()}
    return {name: own for name, own in known.items() if len(own.true)}


def model_errors(data: Data, model: ModelLike = None, **options: Any) -> pd.DataFrame:
    """A model's errors on labelled data: `n`, `mae`, `rmse` and `max`, by property and element or pair of elements.

    `data` is what `train` takes, and `options` go to `predict`.
    """
    model = load_model(model)
    return error_table(parities(model, read_structures(data, next(iter(model.card.atom_units), "property")), **options))


def error_table(found: dict[str, Parity]) -> pd.DataFrame:
    """The errors of `parities`."""
    import pandas as pd

    if not found:
        raise AimtrajError("The data have no values of a property that the model gives. Check the properties' names.")
    rows = {(name, kind): row for name, parity in found.items() for kind, row in parity.errors().items()}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis(["property", "elements"])


def compare_equilibration(
    data: Data,
    model: ModelLike = None,
    schemes: Sequence[SchemeLike] = SCHEMES,
    *,
    scope: str = "system",
    charge: int | None = None,
) -> pd.DataFrame:
    """The errors of a model's charges after each equilibration scheme.

    Parameters
    ----------
    data : labels, XYZ with the charges as a fifth column, or anything else that `train` takes
    model : any model of charges
    schemes : names, numbers, `Iterative` options or weight functions; by default all, with "none" first
    scope : "system" or "molecule"
    charge : the total charge of structures that state none; by default, the nearest integer to the sum of their labels

    Returns
    -------
    A row for each scheme, in e: `mae`, `rmse`, `max`, `sum_error` (the mean absolute error of the total), and the MAE
    of each element.
    """
    import pandas as pd

    model = load_model(model)
    rows: dict[str, Any] = {}
    structures = [
        s for s in read_structures(data, "charges", charge) if np.isfinite(s.atoms.get("charges", np.nan)).all()
    ]
    if not structures:
        raise AimtrajError("No structure has a charge for every atom. Give labels, or XYZ with a column of charges.")
    totals = [round(s.atoms["charges"].sum()) if s.charge is None else s.charge for s in structures]
    structures = [replace(s, charge=q, pairs={}) for s, q in zip(structures, totals, strict=True)]
    for scheme in schemes:
        found = parities(model, structures, equilibration=scheme, scope=scope)["charges"]
        sums = np.add.reduceat(found.predicted, np.cumsum([0, *(len(s.numbers) for s in structures[:-1])]))
        errors, name = found.errors(), Scheme(scheme).description["scheme"]
        overall = {key: value for key, value in errors.pop("all").items() if key != "n"}
        rows[f"{name} ({len(rows)})" if name in rows else name] = (
            overall | {"sum_error": np.abs(sums - totals).mean()} | {kind: row["mae"] for kind, row in errors.items()}
        )
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("scheme")


def _predict(structure: Structure, model: ModelLike, **options: Any) -> Prediction:
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*the stated charge", AimtrajWarning)
            return predict(structure.numbers, structure.positions, structure.charge, structure.box, model, **options)
    except AimtrajError as error:
        raise AimtrajError(f"{structure.origin or 'A structure'}: {error}") from error
