"""Train the bundled model: `python -m recipes.train_default teach --seed K` for each teacher, then `distil`."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor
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
from aimtraj.system.molecules import components
from aimtraj.training.descent import fit
from aimtraj.training.examples import Example, prepare
from aimtraj.training.moment import MomentNetwork, Values
from aimtraj.training.qtaim import batches, evaluate, export, loss, relabelled
from recipes.pool import read_pool
from recipes.splits import LABELS, split
from recipes.teacher import SHAPE, Teacher, hinted

TEACHERS = Path(__file__).parent / "work" / "teachers"
LABELLED_ATOMS, POOL_ATOMS = 200, 700  # in one step of distilling

app = typer.Typer()


def examples(part, with_hints=False):
    """One part of the labels, without those that the engine would refuse or xTB cannot converge."""
    found = []
    for label in (label for label in read_labels(LABELS) if split(label) == part):
        with suppress(AimtrajError, RuntimeError):
            found.append(hinted(label) if with_hints else prepare(label, SHAPE.cutoffs[-1]))
    return found


def configure():
    torch.set_num_threads(1)  # its operations are too small for more
    torch.set_flush_denormal(True)


def start(seed):
    configure()
    torch.manual_seed(seed)
    return np.random.default_rng(seed)


def train(network, sources, steps, rng, rate, floor, threads=1):
    """In each step, each thread takes so many atoms from each source, which is a pair of examples and that number."""
    stream, losses, weights = batches(sources, rng), [], list(network.parameters())

    def gradients(batch):
        value = loss(network(batch), batch, floor)
        losses.append(value.item())
        return torch.autograd.grad(value / threads, weights)

    def step_loss(_):
        """A stand-in that has the threads' summed gradient."""
        slopes = zip(*pool.map(gradients, [next(stream) for _ in range(threads)]), strict=True)
        return torch.cat([x.ravel() for x in weights]) @ torch.cat([sum(own[1:], own[0]).ravel() for own in slopes])

    with ThreadPoolExecutor(threads, initializer=configure) as pool:
        for step in fit(network, step_loss, steps, rate, weight_decay=0.02):
            if (step + 1) % 2000 == 0:
                print(f"step {step + 1}: loss {np.mean(losses):.4f}, {time.process_time():.0f} s", flush=True)
                losses.clear()
    return network


def new_teacher(training, rng):
    """A teacher that has passed over its labels about 100 times."""
    return train(Teacher(SHAPE, training), [(training, 300)], 5 * len(training), rng, rate=4e-3, floor=1e-3)


def local(example, slack):
    """Whether each molecule's shared electrons account for the charge that it has gained or lost.

    In a vacuum an electron may jump to a distant cation, in DFT now and then and in xTB often. In solvent it does not.
    """
    ends = np.stack([example.first, example.second])
    molecules = components(len(example.numbers), ends.T[~example.between])
    gained = np.bincount(molecules, example.charges - example.reference)
    shared = np.bincount(molecules[ends].ravel(), np.tile(example.delocalization * example.between, 2), len(gained))
    return (np.abs(gained) < 0.45 * shared + slack).all()


def taught(teachers, pool):
    """The pool as plain examples, with the teachers' mean for labels."""
    for chunk in itertools.batched(pool, 1024, strict=False):
        answers = zip(*(evaluate(teacher, chunk)[0] for teacher in teachers), strict=True)
        mean = Values(*(torch.stack(column).mean(0) for column in answers))
        yield from (Example(*example[: len(Example._fields)]) for example in relabelled(chunk, mean))


@app.command()
def teach(seed: int = 0):
    """Fit one teacher to the quantum labels."""
    rng = start(seed)
    teacher = new_teacher(examples("training", with_hints=True), rng)
    TEACHERS.mkdir(parents=True, exist_ok=True)
    torch.save(teacher, TEACHERS / f"{seed}.pt")


@app.command()
def distil(output: Path = DEFAULT, steps: int = 97_000, seed: int = 0, threads: int = 2):
    """Fit the fast network to the quantum labels, and to what the teachers say of the pool."""
    rng, training = start(seed), [x for x in examples("training") if local(x, 0.08)]
    teachers = [torch.load(path, weights_only=False) for path in sorted(TEACHERS.glob("*.pt"))]  # written by `teach`
    pool = [x for x in taught(teachers, read_pool()) if local(x, 0.03)]
    sources = [(training, LABELLED_ATOMS // threads), (pool, POOL_ATOMS // threads)]
    network = train(MomentNetwork(SHAPE), sources, steps, rng, rate=5e-3, floor=3e-3, threads=threads)
    details = {"method": DEFAULT_METHOD, "training_structures": len(training), "steps": steps, "seed": seed}
    details |= {"teachers": len(teachers), "distilled_structures": len(pool)}
    units = {"charges": "e", "localization": "e"}, {"delocalization": "e"}
    card = Card("aimtraj-default", SHAPE.elements, *units, details)
    write_model(output, export(network, card, training, examples("validation")))


if __name__ == "__main__":
    app()
