"""`aimtraj eem`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from aimtraj.cli import options
from aimtraj.errors import AimtrajError


def eem(
    labels: Annotated[
        Path | None, Argument(metavar="[LABELS]", help="A label file, or XYZ with charges as a fifth column.")
    ] = None,
    output: Annotated[Path | None, Option("--output", "-o", metavar="SET.toml", help="Where the fit goes.")] = None,
    by_order: Annotated[
        bool, Option("--by-order/--by-element", help="Type atoms by their highest bond order too.")
    ] = True,
    overwrite: options.Overwrite = False,
) -> None:
    """List the EEM parameter sets, or fit one to labelled charges."""
    from types import SimpleNamespace

    import numpy as np

    from aimtraj.cli.summary import format_table
    from aimtraj.engine import predict
    from aimtraj.export.files import check_destination, write_file
    from aimtraj.models.eem import PREFIX, EemModel, parameter_sets
    from aimtraj.models.eem.fitting import fit_eem
    from aimtraj.training import read_structures

    if labels is None and output is None:
        rows = [[PREFIX + name, own.charges, " ".join(own.types)] for name, own in parameter_sets().items()]
        echo("\n".join(format_table(["model", "fitted to", "atom types"], rows)))
        return
    if labels is None or output is None:
        raise AimtrajError("A fit needs labels and an output, as in `aimtraj eem labels.npz -o mine.toml`.")
    output, structures = check_destination(output, [".toml"], overwrite), read_structures(labels, "charges")
    if any(x.box is not None for x in structures):
        raise AimtrajError(f"{labels} has periodic structures. Give whole molecules with no box.")
    examples = [
        SimpleNamespace(numbers=x.numbers, positions=x.positions, charges=x.atoms.get("charges")) for x in structures
    ]
    model = EemModel(fit_eem(examples, output.stem, by_order))
    write_file(output, [model.parameters.as_toml().encode()])
    errors = [
        predict(x.numbers, x.positions, round(x.charges.sum()), model=model).charges - x.charges for x in examples
    ]
    echo(
        f"Wrote {output}: {len(model.parameters.types)} types, with a mean absolute error of "
        f"{np.abs(np.concatenate(errors)).mean():.3f} e on the {len(examples):,} structures fitted. "
        f"Use it as --model {PREFIX}{output}."
    )
