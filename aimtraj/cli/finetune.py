"""`aimtraj finetune`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from aimtraj.cli import options


def finetune(
    labels: Annotated[
        list[Path], Argument(metavar="LABELS.npz...", help="Files of `aimtraj check` or `aimtraj label`, or folders.")
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL.safetensors", help="The model file to write.")],
    model: Annotated[
        str | None, Option("--model", "-m", help="The model to start from. Default: the bundled one.")
    ] = None,
    steps: Annotated[int | None, Option(min=1, help="Default: 400 to 5,000, by the number of labels.")] = None,
    seed: Annotated[int, Option(min=0, help="Of the batches, and of the labels that the trial holds out.")] = 0,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Teach a model new labels without its forgetting what it knows."""
    from aimtraj import training
    from aimtraj.cli.summary import format_table

    done = training.finetune(labels, output, model, steps=steps, seed=seed, overwrite=overwrite, verbose=not quiet)
    if not quiet:
        echo("Mean absolute errors, in e:")
        echo("\n".join(format_table(["", "structures", "charge", "LI", "bonded DI"], list(done.errors.itertuples()))))
        echo(f"Wrote {done.path}. Use it with --model {done.path}")
