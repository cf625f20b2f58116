"""Train the bundled model: `python -m recipes.train_default pretrain`, then `finetune`."""

import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch
import typer

from aimtraj.errors import AimtrajError
from aimtraj.labels import DEFAULT_METHOD, read_labels
from aimtraj.models import DEFAULT
from aimtraj.models.file import write_model
from aimtraj.models.protocol import Card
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


def cheap_loss(network, atoms, rng):
    """A function that gives the loss on the next batch of xTB labels."""
    stream = batches(examples(label for label in read_labels(WORK / "xtb") if split(label) != "test"), atoms, rng)

    def next_loss():
        batch = next(stream)
        return loss(network(batch, CHEAP), batch, with_localization=False)

    return next_loss


def train(network, next_loss, steps):
    losses = []

    def step_loss(_):
        value = next_loss()
        losses.append(value.item())
        return value

    for step in fit(network, step_loss, steps, rate=3e-3, weight_decay=0.02):
        if (step + 1) % 1000 == 0:
            print(f"step {step + 1}: loss {np.mean(losses[-1000:]):.4f}, {time.process_time():.0f} s", flush=True)


@app.command()
def pretrain(steps: int = 30_000, seed: int = 0, fuse: bool = True):
    """Learn GFN2-xTB's charges and bond orders."""
    network, rng = start(seed, fuse)
    train(network, cheap_loss(network, 200, rng), steps)
    torch.save(network.state_dict(), WORK / "pretrained.pt")


@app.command()
def finetune(output: Path = DEFAULT, steps: int = 24_000, seed: int = 0, fuse: bool = True):
    """Learn the quantum labels, starting from the cheap labels' pair head and going on with them as a second task."""
    network, rng = start(seed, fuse)
    state = torch.load(WORK / "pretrained.pt")
    copies = {name.replace(f"task{CHEAP}", f"task{QUANTUM}"): x for name, x in state.items() if f"task{CHEAP}" in name}
    network.load_state_dict(state | copies)
    labels = read_labels(LABELS)
    training, validation = (examples(x for x in labels if split(x) == part) for part in ("training", "validation"))
    stream, cheap = batches(training, 130, rng), cheap_loss(network, 100, rng)

    def next_loss():
        batch = next(stream)
        return loss(network(batch, QUANTUM), batch) + 0.4 * cheap()

    train(network, next_loss, steps)
    details = {"method": DEFAULT_METHOD, "training_structures": len(training), "steps": steps, "seed": seed}
    card = Card(
        "aimtraj-default", SHAPE.elements, {"charges": "e", "localization": "e"}, {"delocalization": "e"}, details
    )
    write_model(output, export(network, card, training, validation))


if __name__ == "__main__":
    app()
