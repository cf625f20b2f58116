"""The paper's comparison: every source of charges, by every linear model."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aimtraj.engine import predict
from aimtraj.errors import AimtrajError
from aimtraj.models import ModelLike, load_model
from aimtraj.models.eem import PREFIX, EemModel, Library, eem_charges, parameter_sets
from aimtraj.models.eem.library import Entry, rdkit_arrays
from aimtraj.pka.forms import forms, settle
from aimtraj.pka.measured import Measurement, read_measurements
from aimtraj.pka.molecules import conformers, quiet
from aimtraj.pka.qspr import CHARGES, SIZES, Qspr, error_statistics, fewest, fit_qspr
from aimtraj.pka.sites import KINDS

if TYPE_CHECKING:
    import pandas as pd

OWN = "table"  # the name of the user's own charges
_CHON = {1, 6, 7, 8}


class Result(NamedTuple):
    """One cell of the comparison."""

    kind: str
    subset: str  # "all" that the charges cover, "CHON", or for phenols "CHON, no ortho"
    model: str  # "3d", "5d", "4d" or "7d"
    charges: str
    fit: Qspr


class Comparison(NamedTuple):
    """The fits, and why any row of the table was left out."""

    results: list[Result]
    skipped: list[str]

    def to_dataframe(self) -> pd.DataFrame:
        """A row for each fit. `wo_` marks the fit without outliers, and `cv_` the cross-validation."""
        import pandas as pd

        rows = []
        for result in self.results:
            fit = result.fit
            row: dict[str, Any] = dict(zip(Result._fields[:-1], result[:-1], strict=True))
            crossed = error_statistics(fit.cross_validated(), fit.pka)
            for prefix, found in ("", fit.statistics), ("wo_", fit.without_outliers().statistics), ("cv_", crossed):
                row |= {"n": len(fit.pka)} | {prefix + name: value for name, value in found.items()}
            rows.append(
                row | {"intercept": fit.intercept} | dict(zip(CHARGES[result.kind], fit.coefficients, strict=False))
            )
        return pd.DataFrame(rows)


class _Pair(NamedTuple):
    """An acid and its anion, and the atoms whose charges are the descriptors, counted through both."""

    acid: Entry
    anion: Entry
    atoms: list[int]


def compare_qspr(table: Any, models: Sequence[ModelLike] | None = None, *, column: str | None = None) -> Comparison:
    """Fit the paper's four models to measured pKa values, with each source of charges.

    Parameters
    ----------
    table : a CSV, SDF or DataFrame with SMILES or structures, and `pka`. Columns `q_H`... add the user's own charges.
    models : what `load_model` takes; by default, every EEM set and the default network
    column : the title of the SMILES column, where that is not plain
    """
    measurements, skipped = read_measurements(table, column)
    kept, positions = [], []
    with quiet():
        for measurement in measurements:
            try:
                positions.append(None if measurement.parent is None else conformers(measurement.parent, 1))
                kept.append(measurement)
            except AimtrajError as error:
                skipped.append(f"{measurement.parent and measurement.parent.smiles}: {error}")
    results = list(compare(kept, positions, models))
    if not results:
        raise AimtrajError(
            f"Too few rows can be used: a fit needs {fewest(3)} phenols or {fewest(4)} acids that a model covers. "
            + " ".join(skipped[:3])
        )
    return Comparison(results, skipped)


def compare(
    data: Sequence[Measurement], positions: Sequence[Any], models: Sequence[ModelLike] | None
) -> Iterator[Result]:
    """The fits to measurements, each with its molecule's positions (F, N, 3), of which the first are used."""
    chosen = [*(PREFIX + name for name in parameter_sets()), None] if models is None else models
    loaded = {"default" if model is None else load_model(model).card.name: load_model(model) for model in chosen}
    for kind in KINDS:
        members = [k for k, measurement in enumerate(data) if measurement.kind == kind]
        built = [k for k in members if data[k].parent is not None]
        pairs, width = [_pair(data[k], positions[k][:1]) for k in built], len(CHARGES[kind])
        library = Library.from_arrays(entry for pair in pairs for entry in pair[:2])
        sources = {name: np.full((len(members), width), np.nan) for name in loaded}
        for name, model in loaded.items():
            sources[name][np.isin(members, built)] = np.reshape(_descriptors(model, pairs, library), (-1, width))
        sources[OWN] = np.reshape([data[k].charges for k in members], (-1, width))
        pka = np.array([data[k].pka for k in members])
        for subset, inside in _subsets([data[k] for k in members]):
            for size in SIZES[kind]:
                for name, charges in sources.items():
                    rows = inside & np.isfinite(charges[:, :size]).all(axis=1)
                    if rows.sum() >= fewest(size):
                        yield Result(kind, subset, f"{size}d", name, fit_qspr(charges[rows, :size], pka[rows]))


def _subsets(data: list[Measurement]) -> Iterator[tuple[str, NDArray[np.bool_]]]:
    """Each subset that is smaller than the one before it."""
    chon, unhindered = np.zeros((2, len(data)), bool)
    for k, measurement in enumerate(data):
        if (parent := measurement.parent) and (site := measurement.site):
            chon[k] = set(parent.skeleton.numbers.tolist()) <= _CHON
            unhindered[k] = chon[k] and bool(site.ring) and all(map(parent.skeleton.hydrogens, site.anchors))
    yield "all", np.ones(len(data), bool)
    if not chon.all():
        yield "CHON", chon
    if unhindered.sum() < chon.sum():
        yield "CHON, no ortho", unhindered


def _pair(measurement: Any, positions: NDArray[np.float64]) -> _Pair:
    """The anion is the same geometry less the proton."""
    parent, site = measurement.parent, measurement.site
    if parent.given is None:  # a built conformer may have the proton on a poor side
        made = forms(parent.skeleton, site, settle(parent.skeleton, positions))
        positions = made.acid[:, made.weights[0].argmax()]
    numbers, formal, bonds = map(np.array, rdkit_arrays(parent.mol))
    kept, ionized = np.delete(np.arange(len(numbers)), site.hydrogen), formal.copy()
    ionized[site.oxygens[0]] -= 1
    rest = bonds[(bonds[:, :2] != site.hydrogen).all(axis=1)]
    rest[:, :2] = kept.searchsorted(rest[:, :2])
    heavy = [*site.oxygens, site.carbon]
    atoms = [site.hydrogen, *heavy, *(len(numbers) + kept.searchsorted(heavy))]
    return _Pair(
        (numbers, positions[0], formal, bonds), (numbers[kept], positions[0, kept], ionized[kept], rest), atoms
    )


def _descriptors(model: Any, pairs: list[_Pair], library: Library) -> list[NDArray[np.float64]]:
    """Each pair's charges; NaN where the model does not cover the molecule."""
    if "charges" not in model.card.atom_units:
        raise AimtrajError(f"The model {model.card.name} gives no charges. Choose one that does.")
    if isinstance(model, EemModel):
        charges = eem_charges(library, model.parameters, skip_unknown=True)
    else:
        charges = [_predicted(model, *entry[:3]) for pair in pairs for entry in pair[:2]]
    return [np.concatenate(charges[2 * k : 2 * k + 2])[pair.atoms] for k, pair in enumerate(pairs)]


def _predicted(model: Any, numbers: Any, positions: Any, formal: Any) -> NDArray[np.float64]:
    with suppress(AimtrajError):
        return predict(numbers, positions, int(formal.sum()), model=model).charges
    return np.full(len(numbers), np.nan)
