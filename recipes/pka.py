"""Fit the default pKa model to the bundled network, and print every figure of docs/pka.md that depends on either.

The measurements are not part of the project. They are a CSV with the columns class, acid_smiles, base_smiles and pka.
"""

from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from rdkit import Chem
from rdkit.Chem import rdForceFieldHelpers

from aimtraj.models import load_model
from aimtraj.models.file import Stored, write_model
from aimtraj.models.protocol import Card
from aimtraj.pka import molecules
from aimtraj.pka.comparison import Comparison, compare
from aimtraj.pka.descriptors import Probe, reference_charges
from aimtraj.pka.features import Basis
from aimtraj.pka.fitting import Regression
from aimtraj.pka.forms import settle
from aimtraj.pka.measured import read_measurements
from aimtraj.pka.model import DEFAULT, KIND
from aimtraj.pka.sites import KINDS

ROOT = Path(__file__).parent.parent
CACHE = ROOT / "recipes/work/pka_conformers.npz"
CREDIT = "Uni-pKa's dwar-iBond set (Apache-2.0) and RootedCBH (MIT)"
FOLDS, COVERAGE = 10, 0.9
HEAT, SWELLING = 0.03, 0.01  # Å on each coordinate, and relative to the whole: about what 300 K and a force field do
# A site is seen as its MMFF94 conformers, then in these geometries:
ROUGH, UFF, WARM, WARM_UNSEEN = range(-4, 0)


def geometries(parents: list[molecules.Parent]) -> dict[str, Any]:
    """Each molecule's conformers, then another as ETKDG leaves it, and that one relaxed with UFF."""
    found = {}
    if CACHE.exists():
        with np.load(CACHE) as file:
            found = dict(zip(file["smiles"].tolist(), np.split(file["positions"], file["ends"][:-1]), strict=True))
    if missing := {parent.spelling: parent for parent in parents if parent.spelling not in found}:
        for spelling, parent in missing.items():
            other = molecules.embed(parent, 1, seed=1)
            rough = molecules.coordinates(other)
            rdForceFieldHelpers.UFFOptimizeMolecule(other)
            found[spelling] = np.vstack([molecules.conformers(parent), rough, molecules.coordinates(other)]).ravel()
        CACHE.parent.mkdir(exist_ok=True)
        ends = np.cumsum([len(flat) for flat in found.values()])
        np.savez(CACHE, smiles=list(found), positions=np.concatenate(list(found.values())), ends=ends)
    return {parent.spelling: found[parent.spelling].reshape(-1, len(parent.origins), 3) for parent in parents}


def fold(parent: molecules.Parent) -> int:
    """Stereoisomers and a molecule's several sites share a fold. Settings were tuned without folds 0 and 5."""
    return sha256(Chem.MolToSmiles(Chem.RemoveHs(parent.mol), isomericSmiles=False).encode()).digest()[0] % FOLDS


def describe(network: Any, measurement: Any, frames: Any, rng: np.random.Generator) -> Any:
    skeleton, warm = measurement.parent.skeleton, frames[[0, -3]]
    warm = warm * rng.normal(1, SWELLING, (2, 1, 1)) + rng.normal(0, HEAT, warm.shape)
    probe = Probe(network, skeleton, measurement.site, reference_charges(skeleton, measurement.parent.charge))
    return probe.describe(settle(skeleton, np.vstack([frames, warm])))


def rmse(errors: Any) -> str:
    return f"{np.sqrt(np.mean(errors**2)):.2f}"


def print_paper(data: list[Any], positions: list[Any]) -> None:
    """Some rows of `aimtraj qspr`: the network's charges, and the best EEM set's."""
    table = Comparison(list(compare(data, positions, None)), []).to_dataframe()
    print("\n| Model | Molecules | Charges | n | R² | RMSE | R² and RMSE without outliers | RMSE, cross-validated |")
    print("|---" * 8 + "|")
    for (model, subset), fits in table[table.model.isin(["5d", "7d"])].groupby(["model", "subset"]):
        eem = fits[fits.charges != "default"]
        chosen = [fits[fits.charges == "default"].iloc[0], eem.loc[eem.R2.idxmax()]]
        for fit in chosen if subset != "all" else ():
            cells = f"{fit.R2:.2f} | {fit.RMSE:.2f} | {fit.wo_R2:.2f}, {fit.wo_RMSE:.2f} | {fit.cv_RMSE:.2f}"
            print(f"| {model} | {subset} | `{fit.charges}` | {fit.n} | {cells} |")


def main(
    table: Annotated[Path, typer.Argument()] = ROOT.parent / "shared/reference/pka/phenols_acids.csv",
    output: Annotated[Path, typer.Option(help="It is replaced.")] = DEFAULT,
    paper: Annotated[bool, typer.Option(help="Also fit the paper's models.")] = True,
) -> None:
    """Cross-validate, calibrate the intervals on the errors, and fit all the sites."""
    network, rng = load_model(), np.random.default_rng(0)
    everything: list[Any] = read_measurements(table)[0]
    with molecules.quiet():
        frames = geometries([m.parent for m in everything])
    data = [m for m in everything if set(m.parent.skeleton.numbers.tolist()) <= set(network.card.elements)]
    descriptions = [describe(network, m, frames[m.parent.spelling], rng) for m in data]
    basis = Basis.spanning(descriptions)
    views = np.array([np.vstack([t[:ROUGH].mean(axis=0), t[ROUGH:]]) for t in map(basis.terms, descriptions)])
    pka, kinds = np.array([m.pka for m in data]), np.array([KINDS.index(m.kind) for m in data])
    folds = np.array([fold(m.parent) for m in data])
    regression = Regression(views[:, 0], [views[:, k] - views[:, 0] for k in (UFF, WARM)], kinds, pka, basis.blocks)
    values, spreads = np.empty(views.shape[:2]), np.empty(len(data))
    for left_out in range(FOLDS):
        weights = regression.fit(np.flatnonzero(folds != left_out)).weights.astype(np.float32)
        for k in np.flatnonzero(folds == left_out):
            drawn = views[k] @ weights[kinds[k]]
            values[k], spreads[k] = drawn[:, 0], np.sqrt(np.mean(drawn[0, 1:] ** 2))
    fit, errors, held_out = regression.fit(np.arange(len(data))), values - pka[:, None], folds % 5 == 0

    settings: dict[str, Any] = {"network": network.card.fingerprint, "noise": [], "scale": [], "domain": []}
    figures: dict[str, list[str]] = {}
    chon = np.array([set(m.parent.skeleton.numbers.tolist()) <= {1, 6, 7, 8} for m in data])
    for own in (kinds == kind for kind in range(len(KINDS))):
        error, unit = errors[:, 0], np.hypot(fit.noise, spreads)
        scale = float(np.quantile((np.abs(error) / unit)[own & ~held_out], COVERAGE))
        domain = float(np.quantile(spreads[own], 0.97))
        for name, value in {"noise": fit.noise, "scale": scale, "domain": domain}.items():
            settings[name].append(value)
        for name, cell in {
            "Sites (held out)": f"{own.sum()} ({(own & held_out).sum()})",
            "RMSE, cross-validated": rmse(error[own]),
            "RMSE, held out": rmse(error[own & held_out]),
            "RMSE, CHON only": rmse(error[own & chon]),
            "RMSE, inside the domain": rmse(error[own & (spreads <= domain)]),
            "RMSE from one unrelaxed ETKDG geometry": rmse(errors[own, ROUGH]),
            f"RMSE from one geometry with {HEAT} Å of noise": rmse(errors[own, WARM_UNSEEN]),
            "Mean absolute error": f"{np.abs(error[own]).mean():.2f}",
            "R²": f"{1 - np.mean(error[own] ** 2) / pka[own].var():.3f}",
            "Errors above 2 units": str((np.abs(error[own]) > 2).sum()),
            "Median uncertainty": f"{scale * np.median(unit[own]):.2f}",
            "Held-out values within their interval": f"{np.mean((np.abs(error) <= scale * unit)[own & held_out]):.0%}",
        }.items():
            figures.setdefault(name, []).append(cell)
    arrays = {"weights": fit.weights[..., 0].astype(np.float32), "draws": fit.weights[..., 1:].astype(np.float16)}
    card = Card("aimtraj-pka", network.card.elements, {}, details={"measurements": CREDIT, "errors": figures})
    write_model(output, Stored(KIND, card, settings, arrays | basis._asdict()))
    print("| | Phenols | Carboxylic acids |\n|---|---|---|")
    print("\n".join(f"| {name} | {' | '.join(cells)} |" for name, cells in figures.items()))
    if paper:
        print_paper(everything, [frames[m.parent.spelling] for m in everything])


if __name__ == "__main__":
    typer.run(main)
