"""The labeller's accuracy against other programs, and its CPU time. Run it with OMP_NUM_THREADS=1."""

import resource
import time
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from aimtraj.labelling import Method, Structure, label_structure, read_aimall
from aimtraj.labels import Label, read_labels

AIMALL = {"water_dimer": Method("B3LYP", "aug-cc-pVTZ"), "urea": Method("B3LYP", "6-31+G(d,p)", cartesian=True)}

app = typer.Typer(add_completion=False)


def relabel(known: Label, method: Method | None = None) -> Label:
    return label_structure(Structure(known.numbers, known.positions, known.total_charge, known.molecule), method)


def errors(found: np.ndarray, expected: np.ndarray) -> str:
    return f"MAE {np.abs(found - expected).mean():.5f}, largest {np.abs(found - expected).max():.4f}"


def compare(name: str, found: list[Label], expected: list[Label]) -> None:
    for field in ("charges", "localization", "delocalization"):
        ours, theirs = (np.concatenate([getattr(label, field) for label in labels]) for labels in (found, expected))
        print(f"{name}, {field}: {errors(ours, theirs)}")


@app.command()
def accuracy(
    reference: Annotated[Path, typer.Option(envvar="AIMTRAJ_REFERENCE")] = Path("../shared/reference"),
    frames: Annotated[int, typer.Option(help="Taken evenly from each reaction path.")] = 4,
) -> None:
    """Against AIMAll and PROMOLDEN, from the geometry alone."""
    for name, method in AIMALL.items():
        known = read_aimall(reference / "aimall" / f"{name}.sum")
        compare(f"AIMAll, {name}", [relabel(known, method)], [known])
    for file in sorted((reference / "nnaimgui" / "reactions").glob("*.npz")):
        with np.load(file) as path:
            chosen = np.linspace(0, len(path["qm"]) - 1, frames).round().astype(int)
            labels = [label_structure(Structure.from_atoms(path["numbers"], path["positions"][k])) for k in chosen]
            charges = np.array([label.charges for label in labels])
            print(f"PROMOLDEN, {file.stem}, charges: {errors(charges, path['qm'][chosen])}")


@app.command()
def timing(file: Path, sizes: str = "8,13,18,27", each: int = 3) -> None:
    """Relabel the first structures of each size in a label file."""
    known = read_labels(file)
    relabel(min(known, key=lambda label: len(label.numbers)))  # loads the kernels
    found, expected = [], []
    for size in map(int, sizes.split(",")):
        for label in [label for label in known if len(label.numbers) == size][:each]:
            start = time.process_time()
            found.append(relabel(label))
            expected.append(label)
            seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
            print(
                f"{size} atoms, {(label.numbers > 1).sum()} heavy: {seconds:.1f} s, peak {peak:.1f} GB, {label.smiles}"
            )
    compare(file.name, found, expected)


if __name__ == "__main__":
    app()
