"""The labeller's time, and as a command its accuracy against other programs."""

from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from threadpoolctl import threadpool_limits
from timing import LABELS, best, faster, longer

from aimtraj.labelling import Method, Structure, label_structure, read_aimall
from aimtraj.labels import Label, read_labels

AIMALL = {"water_dimer": Method("B3LYP", "aug-cc-pVTZ"), "urea": Method("B3LYP", "6-31+G(d,p)", cartesian=True)}


def relabel(known: Label, method: Method | None = None) -> Label:
    return label_structure(Structure(known.numbers, known.positions, known.total_charge, known.molecule), method)


def errors(found: np.ndarray, expected: np.ndarray) -> str:
    return f"MAE {np.abs(found - expected).mean():.5f}, largest {np.abs(found - expected).max():.4f}"


def compare(name: str, found: list[Label], expected: list[Label]) -> None:
    for field in ("charges", "localization", "delocalization"):
        ours, theirs = (np.concatenate([getattr(label, field) for label in labels]) for labels in (found, expected))
        print(f"{name}, {field}: {errors(ours, theirs)}")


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


def labelling() -> None:
    """The rows of the table, on one thread as a shard is."""
    from pyscf import dft

    known = read_labels(LABELS / "starter.npz")
    small, large = (next(x for x in known if len(x.numbers) == size and x.numbers.max() < 9) for size in (13, 27))
    molecule = Method().molecule(small.numbers, small.positions, small.total_charge)
    peer = dft.RKS(molecule, xc="M06-2X").density_fit()
    peer.grids.level, peer.conv_tol = 2, 1e-7
    with threadpool_limits(1):
        relabel(min(known, key=lambda label: len(label.numbers)))  # loads the kernels
        short, long, theirs = (
            best(work, 1, False) for work in (partial(relabel, small), partial(relabel, large), peer.kernel)
        )
    faster(f"A label of {len(small.numbers)} atoms, on one thread", short, "PySCF's density-fitted SCF alone", theirs)
    longer(f"A label of {len(large.numbers)} atoms", long, f"of {len(small.numbers)}", short)


if __name__ == "__main__":
    typer.run(accuracy)
