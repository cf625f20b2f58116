"""Gather a campaign's finished labels into one file."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from aimtraj.labels import read_labels, write_labels
from aimtraj.system.elements import SYMBOLS


def main(
    folder: Annotated[Path, typer.Option(help="The campaign's folder.")] = Path("recipes/work/campaign"),
    output: Annotated[Path, typer.Option(help="Labels already here are kept.")] = Path("recipes/labels/campaign.npz"),
) -> None:
    """Add the labels that the file lacks, and count what it holds."""
    gathered = read_labels(output) if output.exists() else []
    labels = list({label.positions.tobytes(): label for label in [*gathered, *read_labels(folder)]}.values())
    write_labels(output, labels)
    print(f"{output}: {len(labels)} labels ({len(labels) - len(gathered)} new)")
    print(f"systems: {len({label.smiles for label in labels})}")
    print(f"above 25 atoms: {sum(len(label.numbers) > 25 for label in labels)}")
    print(f"rejected: {len(list(folder.glob('*.rejected')))}")
    print("by category:", dict(Counter(label.category for label in labels)))
    print("by element:", dict(Counter(SYMBOLS[z] for label in labels for z in set(label.numbers.tolist()))))


if __name__ == "__main__":
    typer.run(main)
