"""How the teachers' errors fall with the labels: `python -m recipes.learning_curve FIGURE.png`, after `teach`."""

from pathlib import Path

import matplotlib.pyplot as plt
import torch
import typer

from aimtraj.models import load_model
from aimtraj.training.qtaim import evaluate
from aimtraj.training.tuning import TunedMoment
from recipes.teacher import SHAPE
from recipes.train_default import TEACHERS, examples, new_teacher, start


def errors(network, test):
    values, truth = evaluate(network, test)
    bonded = (values.delocalization - truth.delocalization)[truth.delocalization > 0.3]
    differences = values.charges - truth.charges, values.localization - truth.localization, bonded
    return [own.abs().mean().item() for own in differences]


def subset(training, count, rng):
    """A random choice that has every element."""
    while True:
        chosen = [training[k] for k in rng.permutation(len(training))[:count]]
        if {z for example in chosen for z in example.numbers.tolist()} == set(SHAPE.elements):
            return chosen


def main(figure: Path):
    """Print and draw the test errors of teachers that had an eighth of the labels, a quarter, half and all."""
    rng = start(0)
    training, test = (examples(part, with_hints=True) for part in ("training", "test"))
    counts = [len(training) // share for share in (8, 4, 2, 1)]
    teachers = [new_teacher(subset(training, count, rng), rng) for count in counts[:-1]]
    rows = [errors(x, test) for x in (*teachers, torch.load(TEACHERS / "0.pt", weights_only=False))]
    bundled = errors(TunedMoment(load_model().stored), test)
    print("| Network | Training labels | q | λ | bonded δ |\n|---|--:|---|---|---|")
    for name, count, row in zip(["Teacher"] * 4 + ["Bundled"], [*counts, counts[-1]], [*rows, bundled], strict=True):
        print(f"| {name} | {count:,} | {' | '.join(f'{error:.4f}' for error in row)} |")
    ax = plt.figure(figsize=(5, 3.2), layout="constrained").subplots()
    for name, curve, own in zip(("q", "λ", "bonded δ"), zip(*rows, strict=True), bundled, strict=True):
        [line] = ax.loglog(counts, curve, "o-", label=name)
        ax.plot(counts[-1], own, "*", color=line.get_color(), markersize=11)
    ax.plot([], [], "k*", label="bundled network")
    ax.set(xlabel="training labels", ylabel="mean absolute test error (e)")
    ax.set_xticks(counts, map(str, counts))
    ax.set_xticks([], minor=True)
    ax.yaxis.set_major_formatter("{x:g}")
    ax.yaxis.set_minor_formatter("{x:g}")
    ax.legend(frameon=False)
    ax.figure.savefig(figure, dpi=90)


if __name__ == "__main__":
    typer.run(main)
