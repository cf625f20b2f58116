"""`aimtraj train`."""

import tomllib
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, echo

from aimtraj.cli import options


def train(
    recipe: Annotated[Path | None, Argument(metavar="[RECIPE.toml]", help="Options override its keys.")] = None,
    data: Annotated[
        list[Path] | None,
        Option("--data", "-d", help="Labels, XYZ with a property column, or SchNet4AIM's JSON. Repeatable."),
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="MODEL.safetensors", help="The model file to write.")
    ] = None,
    property: Annotated[
        str | None, Option("--property", "-p", help="What to fit. Default: q, λ and δ, or the data's only property.")
    ] = None,
    architecture: Annotated[
        str | None, Option("--architecture", "-a", metavar="moment|symmetry|schnet", help="Default: moment.")
    ] = None,
    start: Annotated[
        str | None, Option(metavar="MODEL", help="Fine-tune this model; 'default' is the bundled one.")
    ] = None,
    steps: Annotated[int | None, Option(help="Default: about 80 passes over the data.")] = None,
    seed: Annotated[int | None, Option(help="Of the split, the first weights and the batches. Default: 0.")] = None,
    device: Annotated[str | None, Option(metavar="auto|cpu|cuda", help="Default: the GPU if there is one.")] = None,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Any other key of a recipe. Repeatable.")
    ] = None,
    resume: Annotated[bool, Option("--resume", help="Go on from the checkpoint of a run that was stopped.")] = False,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Fit or fine-tune a model of any atom or pair property."""
    from aimtraj import training

    keys = {key: _value(text) for key, text in options.named_values(settings, "--set", "KEY=VALUE").items()}
    given = {"data": data, "output": output, "property": property, "architecture": architecture, "start": start}
    others = {"steps": steps, "seed": seed, "device": device}
    keys |= {key: value for key, value in (given | others).items() if value is not None}
    done = training.train(recipe, **{"resume": resume, "overwrite": overwrite, "verbose": not quiet} | keys)
    if not quiet:
        held_out = "test" if len(done.split.test) else "validation"
        counts = ", ".join(f"{len(rows)} {side}" for side, rows in done.split._asdict().items())
        echo(f"Structures: {counts}. Steps: {done.curve['step'].iloc[-1]}. Errors on the {held_out} structures:")
        echo(
            (done.errors if len(done.errors) <= 30 else done.errors.xs("all", level=1)).to_string(
                float_format="{:.3g}".format
            )
        )
        echo(f"Wrote {done.path} and {done.figure}")


def _value(text: str) -> Any:
    """A TOML value, or else the text itself."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text
