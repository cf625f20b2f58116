"""Label generated structures at M06-2X/def2-TZVP. Structure k is drawn from the seed and k."""

import time
from datetime import datetime
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from aimtraj import AimtrajError, predict
from aimtraj.labelling.method import Method
from aimtraj.labelling.progress import Progress
from recipes.splits import split
from recipes.structures.generate import structures

# Interleaved, so that a campaign stopped anywhere is balanced. The length is odd, so that two shards get the same mix.
CYCLE = "chon dimer hetero ion reaction crowded ion dimer hetero chon ion dimer hetero crowded chon reaction ion"


def worth(structure):
    """How unsure the bundled model is of a structure, for what its label would cost."""
    try:
        uncertainty = predict(structure.numbers, structure.positions, structure.total_charge).uncertainty
    except AimtrajError:
        return 0
    size = np.select([structure.numbers == 1, structure.numbers < 10], [6, 31], 40).sum()  # basis functions
    return (uncertainty**1.5).sum() / (1 + (size / 200) ** 2)


def choose(rng, category, candidates):
    """The candidate most worth a label. A first draw that is held out is kept, to keep the test set fair."""
    first = structures(rng, category)[0]
    if split(first) != "training" or not worth(first):
        return first
    others = (structures(rng, category)[0] for _ in range(candidates - 1))
    return max([first, *(other for other in others if split(other) == "training")], key=worth)


def main(
    folder: Annotated[Path, typer.Option(help="Where finished labels are kept.")] = Path("recipes/work/campaign"),
    seed: int = 1,
    count: Annotated[int, typer.Option(help="Stop at this structure.")] = 100_000,
    shard: Annotated[int, typer.Option(help="This process's share, from 0.")] = 0,
    shards: int = 1,
    cycle: Annotated[str, typer.Option(help="The categories that take turns.")] = CYCLE,
    candidates: Annotated[int, typer.Option(help="Draw so many, and label the one most worth it.")] = 1,
    until: Annotated[datetime | None, typer.Option(help="Start nothing after this local time.")] = None,
) -> None:
    """Run or resume a campaign."""
    progress, categories = Progress(folder), cycle.split()
    for index in range(shard, count, shards):
        if until and datetime.now() > until:
            break
        if not progress.finished(name := f"{seed}-{index:06d}"):
            start = time.process_time()
            rng, category = np.random.default_rng([seed, index]), categories[index % len(categories)]
            structure = choose(rng, category, candidates)
            drawn = time.process_time()
            progress.compute(name, structure, Method())
            seconds = f"{drawn - start:.2f} {time.process_time() - drawn:.2f}"
            print(name, structure.category, len(structure.numbers), seconds, structure.smiles, flush=True)


if __name__ == "__main__":
    typer.run(main)
