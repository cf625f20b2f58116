"""Fit the bundled EEM set to our QTAIM labels, and print its error on the systems that were held out."""

from pathlib import Path
from typing import Annotated
from zlib import crc32

import numpy as np
import typer

import aimtraj
from aimtraj.labels import Label, read_labels
from aimtraj.models.eem import EemModel, ParameterSet, load_parameters
from aimtraj.models.eem.fitting import fit_eem

ROOT = Path(__file__).parent.parent


def errors(parameters: ParameterSet, labels: list[Label]) -> str:
    """A set's mean absolute error, as a table cell."""
    model = EemModel(parameters)
    found = [aimtraj.predict(x.numbers, x.positions, x.total_charge, model=model).charges - x.charges for x in labels]
    return f"{np.abs(np.concatenate(found)).mean():.3f}"


def main(
    labels: Annotated[Path, typer.Option(help="A label file or folder.")] = ROOT / "recipes/labels/starter.npz",
    output: Annotated[Path, typer.Option(help="It is replaced.")] = ROOT / "aimtraj/models/eem/fitted.toml",
) -> None:
    """Fit four systems in five."""
    training, held_out = [], []
    for label in read_labels(labels):
        (training if crc32(label.smiles.encode()) % 5 else held_out).append(label)
    fitted = fit_eem(training, "aimtraj", charges="M06-2X/def2-TZVP/AIM")
    output.write_text(fitted.as_toml(), encoding="utf-8")
    published = load_parameters("Bult2004_aim")
    shared = [label for label in held_out if set(label.numbers) <= set(published.elements)]
    print(f"Fitted to {len(training)} structures. Mean absolute error in e on those held out:\n")
    print(f"| Set | {len(shared)} with only H, C, N, O, F | All {len(held_out)} |\n|---|---|---|")
    print(f"| `aimtraj` | {errors(fitted, shared)} | {errors(fitted, held_out)} |")
    print(f"| `Bult2004_aim` | {errors(published, shared)} | |")


if __name__ == "__main__":
    typer.run(main)
