"""The figures of docs/model-card.md: `python -m recipes.evaluate_default`. Errors are those of `aimtraj.predict`."""

import os
from collections import defaultdict
from pathlib import Path
from typing import Annotated

import matplotlib.pyplot as plt
import numpy as np
import typer

import aimtraj
from aimtraj.labels import read_labels
from recipes.splits import LABELS, split

PROPERTIES = ("q", "λ", "bonded δ", "δ between molecules")
RAREST = "any with Mg, Ca, Zn or I"
CLASSES = ("neutral CHON molecules", "neutral CHON complexes", "with F, P, S, Cl, Br", "ions and their clusters")


def classes(label):
    if {12, 20, 30, 53} & set(label.numbers.tolist()):
        kind = RAREST
    elif label.category == "reaction":
        kind = "bonds forming and breaking"
    elif len(label.numbers) >= 22:
        kind = "22-40 atoms"
    elif label.total_charge or label.category == "ion":
        kind = CLASSES[3]
    else:
        kind = CLASSES[2] if label.numbers.max() > 8 else CLASSES[int(label.molecule.max() > 0)]
    return kind, "all"


def compare(label, model):
    """(true, predicted) for each property, and whether each q and λ is within its interval."""
    p = aimtraj.predict(label.numbers, label.positions, label.total_charge, model=model)
    i, j = np.triu_indices(len(label.numbers), 1)
    shared = np.array([label.delocalization, p.delocalization.toarray()[i, j]])
    between = label.molecule[i] != label.molecule[j]
    values = (
        np.array([label.charges, p.charges]),
        np.array([label.localization, p.localization]),
        shared[:, shared[0] > 0.3],
        shared[:, between].sum(axis=1, keepdims=True)[:, : int(between.any())],
    )
    intervals = p.uncertainties["charges"], p.uncertainties["localization"]
    return values, np.abs([np.subtract(*pair) for pair in values[:2]]) <= intervals


def parity_plots(values, path):
    figure, axes = plt.subplots(1, 4, figsize=(11, 2.9), layout="constrained")
    for ax, name, (true, predicted) in zip(axes, PROPERTIES, values, strict=True):
        ax.axline((true.mean(),) * 2, slope=1, color="0.7", linewidth=0.8)
        ax.scatter(true, predicted, s=5)
        ax.set(title=name, xlabel="M06-2X/def2-TZVP (e)")
    axes[0].set_ylabel("predicted (e)")
    figure.savefig(path, dpi=90)


def reaction_errors(folder, model):
    for path in sorted(folder.glob("*.npz")):
        with np.load(path) as data:
            predicted = [aimtraj.predict(data["numbers"], xyz, 0, model=model).charges for xyz in data["positions"]]
            print(f"{path.stem}: q {np.abs(predicted - data['qm']).mean():.4f}")


def main(
    model: Path | None = None,
    part: Annotated[str, typer.Option(help="Tune on validation only.")] = "test",
    plot: Path | None = None,
):
    """Print mean absolute errors by class, the coverage of the intervals, and errors along published reactions."""
    by_class, covered = defaultdict(list), []
    for label in (label for label in read_labels(LABELS) if split(label) == part):
        values, within = compare(label, model)
        covered.append(within)
        for name in classes(label):
            by_class[name].append(values)
    print(f"| Structures | Count | {' | '.join(PROPERTIES)} |\n{'|---' * 6}|")
    for name in (*CLASSES, "22-40 atoms", "bonds forming and breaking", RAREST, "all"):
        joined = [np.hstack(parts) for parts in zip(*by_class[name], strict=True)]
        errors = (f"{np.abs(np.subtract(*pair)).mean():.4f}" if pair.size else "" for pair in joined)
        print(f"| {name} | {len(by_class[name])} | {' | '.join(errors)} |")
    print("90% intervals hold {:.0%} of the errors in q and {:.0%} in λ".format(*np.hstack(covered).mean(axis=1)))
    if plot:
        parity_plots(joined, plot)
    if part == "test":
        reaction_errors(Path(os.environ.get("AIMTRAJ_REFERENCE", "../shared/reference")) / "nnaimgui/reactions", model)


if __name__ == "__main__":
    typer.run(main)
