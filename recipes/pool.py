"""Structures for the teachers to label, with their GFN2-xTB hints: `python -m recipes.pool`."""

import pickle
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from aimtraj.errors import AimtrajError
from aimtraj.labels import Label
from recipes.splits import split
from recipes.structures.generate import structures
from recipes.teacher import hinted

POOL = Path(__file__).parent / "work" / "pool"
# Systems in one file, and the frames taken from each.
SYSTEMS = {"chon": (90, 2), "dimer": (45, 3), "hetero": (75, 2), "iodine": (10, 2), "ion": (45, 3), "metal": (15, 2)}
SYSTEMS |= {"reaction": (8, 3), "large": (14, 2), "crowded": (14, 2), "dense": (6, 2)}
SYSTEMS |= {"shell": (25, 1), "cut": (20, 1), "buried": (14, 1)}


def read_pool():
    """Every example. The files are this script's own."""
    return [example for path in sorted(POOL.glob("*.pickle")) for example in pickle.loads(path.read_bytes())]


def examples(rng):
    for category, (systems, frames) in SYSTEMS.items():
        for _ in range(systems):
            # More noise than the labels have, so that the pool spans the geometries of xTB and of other force fields.
            for x in structures(rng, category, frames, xtb_share=0.05, noise=rng.uniform(0.005, 0.035)):
                if split(x) == "training":
                    with suppress(AimtrajError, RuntimeError):
                        yield hinted(Label.blank(x.numbers, x.positions, x.total_charge, x.molecule))


def main(seed: int = 2, files: Annotated[int, typer.Option(help="Each holds about 650 structures.")] = 37) -> None:
    """Write the files that are missing."""
    POOL.mkdir(parents=True, exist_ok=True)
    for index in range(files):
        if not (path := POOL / f"{seed}-{index:03d}.pickle").exists():
            found = list(examples(np.random.default_rng([seed, index])))
            path.write_bytes(pickle.dumps(found))
            print(f"{path.name}: {len(found)} structures, {time.process_time():.0f} s", flush=True)


if __name__ == "__main__":
    typer.run(main)
