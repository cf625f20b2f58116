"""Cheap labels for pre-training: GFN2-xTB's Mulliken charges and Wiberg bond orders."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from aimtraj.labelling.structure import Structure
from aimtraj.labels import Label, write_labels
from recipes.structures.dynamics import calculator
from recipes.structures.generate import structures

# Systems in one file, and the frames taken from each: 500 structures.
SYSTEMS = {
    "chon": (40, 2),
    "dimer": (42, 2),
    "hetero": (42, 2),
    "ion": (42, 2),
    "reaction": (8, 2),
    "crowded": (26, 2),
    "dense": (50, 2),
}


def xtb_label(structure: Structure) -> Label | None:
    """A structure's label, or None if its charges do not converge."""
    xtb = calculator(structure.numbers, structure.positions.astype(float), structure.total_charge)
    xtb.add("bond-orders")
    try:
        result = xtb.singlepoint()
    except RuntimeError:
        return None
    count = len(structure.numbers)
    orders = result.get("bond-orders").reshape(count, count)[np.triu_indices(count, 1)]
    return structure.labelled(result.get("charges"), np.zeros(count), np.maximum(orders, 0), "GFN2-xTB")


def main(
    folder: Annotated[Path, typer.Option(help="Files already here are kept.")] = Path("recipes/work/xtb"),
    seed: int = 2,
    files: Annotated[int, typer.Option(help="Each holds about 500 structures.")] = 17,
) -> None:
    """Write the labels, then an empty file named DONE."""
    folder.mkdir(parents=True, exist_ok=True)
    for index in range(files):
        if (path := folder / f"{seed}-{index:03d}.npz").exists():
            continue
        rng = np.random.default_rng([seed, index])
        labels = [
            label
            for category, (systems, frames) in SYSTEMS.items()
            for _ in range(systems)
            for structure in structures(rng, category, frames, xtb_share=0)
            if (label := xtb_label(structure))
        ]
        write_labels(path, labels)
        print(path, len(labels), flush=True)
    (folder / "DONE").touch()


if __name__ == "__main__":
    typer.run(main)
