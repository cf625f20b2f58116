"""Train the bundled model: `python -m recipes.train_default pretrain`, then `finetune`, then `report`."""

import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch
import typer

from aimtraj.errors import AimtrajError
from aimtraj.labels import read_labels
from aimtraj.training.descent import fit
from aimtraj.training.examples import prepare
from aimtraj.training.moment import MomentNetwork, Shape
from aimtraj.training.qtaim import batches, export, loss
from recipes.splits import LABELS, split

WORK = Path(__file__).parent / "work"
SHAPE = Shape(elements=(1, 6, 7, 8, 9, 11, 15, 16, 17, 19, 35))
QUANTUM, CHEAP = 0, 1

app = typer.Typer()


def examples(labels):
    prepared = []
    for label in labels:
        with suppress(AimtrajError):  # a geometry that the engine would refuse
            prepared.append(prepare(label, SHAPE.cutoffs[-1]))
    return prepared


def start(seed, fuse):
    torch.set_num_threads(1)  # batches are too small for more
    torch.set_flush_denormal(True)
    torch.manual_seed(seed)
    return MomentNetwork(SHAPE, tasks=2, fuse=fuse), np.random.default_rng(seed)


@app.command()
def pretrain(steps: int = 30_000, seed: int = 0, fuse: bool = True):
    """Learn GFN2-xTB's charges and bond orders."""
    network, rng = start(seed, fuse)
    cheap = batches(examples(label for label in read_labels(WORK / "xtb") if split(label) != "test"), 200, rng)
    losses = []

    def step_loss(_):
        batch = next(cheap)
        value = loss(network(batch, CHEAP), batch, with_localization=False)
        losses.append(value.item())
        return value

    for step in fit(network, step_loss, steps, rate=3e-3, weight_decay=0.02):
        if (step + 1) % 500 == 0 or step + 1 == steps:
            print(f"step {step + 1}: loss {np.mean(losses[-500:]):.4f}, {time.process_time():.0f} s", flush=True)
            torch.save(network.state_dict(), WORK / "pretrained.pt")


if __name__ == "__main__":
    app()
