"""Label generated structures at M06-2X/def2-TZVP. Structure k depends only on the seed and k."""

import time
from datetime import datetime
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from aimtraj.labelling.method import Method
from aimtraj.labelling.progress import Progress
from recipes.structures.generate import structures

# Interleaved, so that a campaign stopped anywhere is balanced. The length is odd, so that two shards get the same mix.
CYCLE = """
    chon dimer hetero ion reaction crowded ion dimer hetero chon ion dimer hetero crowded chon reaction ion
""".split()  # noqa: SIM905


def main(
    folder: Annotated[Path, typer.Option(help="Where finished labels are kept.")] = Path("recipes/work/campaign"),
    seed: int = 1,
    count: Annotated[int, typer.Option(help="Stop at this structure.")] = 100_000,
    shard: Annotated[int, typer.Option(help="This process's share, from 0.")] = 0,
    shards: int = 1,
    until: Annotated[datetime | None, typer.Option(help="Start nothing after this local time.")] = None,
) -> None:
    """Run or resume a campaign."""
    progress = Progress(folder)
    for index in range(shard, count, shards):
        if until and datetime.now() > until:
            break
        if not progress.finished(name := f"{seed}-{index:06d}"):
            start = time.process_time()
            (structure,) = structures(np.random.default_rng([seed, index]), CYCLE[index % len(CYCLE)])
            drawn = time.process_time()
            progress.compute(name, structure, Method())
            seconds = f"{drawn - start:.2f} {time.process_time() - drawn:.2f}"
            print(name, structure.category, len(structure.numbers), seconds, structure.smiles, flush=True)


if __name__ == "__main__":
    typer.run(main)
