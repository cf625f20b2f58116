"""Train the bundled model: `python -m recipes.train_default teach --seed K` for each teacher, then `distil`."""

import itertools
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
from aimtraj.training.examples import Example, prepare
from aimtraj.training.moment import MomentNetwork, Values
from aimtraj.training.qtaim import batches, evaluate, export, loss, relabelled
from recipes.pool import read_pool
from recipes.splits import LABELS, split
from recipes.teacher import SHAPE, Teacher, hinted

TEACHERS = Path(__file__).parent / "work" / "teachers"
LABELLED_ATOMS, POOL_ATOMS = 100, 300  # in one step of distilling

app = typer.Typer()


def examples(part, with_hints=False):
    """One part of the labels, without those that the engine would refuse or xTB cannot converge."""
    found = []
    for label in (label for label in read_labels(LABELS) if split(label) == part):
        with suppress(AimtrajError, RuntimeError):
            found.append(hinted(label) if with_hints else prepare(label, SHAPE.cutoffs[-1]))
    return found


def start(seed):
    torch.set_num_threads(1)  # batches are too small for more
    torch.set_flush_denormal(True)
    torch.manual_seed(seed)
    return np.random.default_rng(seed)


def train(network, sources, steps, rng):
    """Each step takes so many atoms from each source, a pair of examples and that number."""
    stream, losses = batches(sources, rng), []

    def step_loss(_):
        batch = next(stream)
        value = loss(network(batch), batch)
        losses.append(value.item())
        return value

    for step in fit(network, step_loss, steps, rate=3e-3, weight_decay=0.02):
        if (step + 1) % 2000 == 0:
            print(f"step {step + 1}: loss {np.mean(losses[-2000:]):.4f}, {time.process_time():.0f} s", flush=True)
    return network


def taught(teachers, pool):
    """The pool as plain examples, with the teachers' mean for labels."""
    for chunk in itertools.batched(pool, 1024, strict=False):
        answers = zip(*(evaluate(teacher, chunk)[0] for teacher in teachers), strict=True)
        mean = Values(*(torch.stack(column).mean(0) for column in answers))
        yield from (Example(*example[: len(Example._fields)]) for example in relabelled(chunk, mean))


@app.command()
def teach(seed: int = 0, steps: int = 20_000):
    """Fit one teacher to the quantum labels."""
    rng, training = start(seed), examples("training", with_hints=True)
    teacher = train(Teacher(SHAPE, training), [(training, 250)], steps, rng)
    TEACHERS.mkdir(parents=True, exist_ok=True)
    torch.save(teacher, TEACHERS / f"{seed}.pt")


@app.command()
def distil(output: Path = DEFAULT, steps: int = 70_000, seed: int = 0):
    """Fit the fast network to the quantum labels, and to what the teachers say of the pool."""
    rng, training = start(seed), examples("training")
    teachers = [torch.load(path, weights_only=False) for path in sorted(TEACHERS.glob("*.pt"))]  # written by `teach`
    pool = list(taught(teachers, read_pool()))
    network = train(MomentNetwork(SHAPE), [(training, LABELLED_ATOMS), (pool, POOL_ATOMS)], steps, rng)
    details = {"method": DEFAULT_METHOD, "training_structures": len(training), "steps": steps, "seed": seed}
    details |= {"teachers": len(teachers), "distilled_structures": len(pool)}
    units = {"charges": "e", "localization": "e"}, {"delocalization": "e"}
    card = Card("aimtraj-default", SHAPE.elements, *units, details)
    write_model(output, export(network, card, training, examples("validation")))


if __name__ == "__main__":
    app()
