"""`aimtraj check`."""

from math import isfinite
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from aimtraj.cli import options
from aimtraj.errors import AimtrajError

_ERRORS = {"charges": "charge", "localization": "LI", "bonded": "bonded DI", "between": "DI between molecules"}


def check(
    topology: options.Topology,
    output: Annotated[Path, Option("--output", "-o", metavar="LABELS.npz", help="The label file to write.")],
    trajectories: Annotated[
        list[str] | None, Argument(metavar="TRAJECTORY", help="The files of one run, in order.")
    ] = None,
    select: Annotated[
        str | None, Option("--select", "-s", metavar="SEL", help="The atoms to check. Default: all.")
    ] = None,
    count: Annotated[int, Option("--count", "-n", min=1, help="How many clusters to label.")] = 8,
    size: Annotated[int, Option(min=1, help="The most atoms in a cluster, caps included.")] = 30,
    start: options.Start = None,
    stop: options.Stop = None,
    step: Annotated[int | None, Option(min=1, help="Search every n-th frame.")] = None,
    model: options.Model = None,
    functional: options.Functional = "M06-2X",
    basis: options.Basis = "def2-TZVP",
    charge: options.Charge = None,
    elements: options.Elements = None,
    exclude: options.Exclude = None,
    box: options.Box = None,
    topology_format: options.TopologyFormat = None,
    format: options.Format = None,
    reader_options: options.ReaderOptions = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Measure the model against DFT on clusters from a run's least certain frames."""
    from aimtraj.cli.summary import format_table
    from aimtraj.inputs.selection import select_atoms
    from aimtraj.labelling import Method, check_run

    if topology.endswith(".h5"):
        raise AimtrajError(
            f"A result such as {topology} lacks the atoms around those that it reports. Give the run's topology and "
            "trajectory, as for `aimtraj run`."
        )
    universe = options.open_files(topology, trajectories or [], topology_format, format, reader_options)
    method = Method(functional, basis)
    done = check_run(
        universe if select is None else select_atoms(universe, select, "--select"),
        output,
        count=count,
        size=size,
        start=start,
        stop=stop,
        step=step,
        model=model,
        method=method,
        overwrite=overwrite,
        verbose=not quiet,
        charge=options.parse_charge(charge),
        elements=options.parse_elements(elements),
        exclude=exclude,
        box=options.parse_box(box),
    )
    if quiet:
        return
    table = done.centres.assign(cluster=[len(label.numbers) for label in done.labels])
    titles = ["frame", "atom", "name", "atoms", "q in run", "+/-", "q in cluster", "true", "error"]
    errors = ", ".join(f"{name} {done.errors[key]:.4f}" for key, name in _ERRORS.items() if isfinite(done.errors[key]))
    lines = [
        *format_table(titles, list(table.itertuples(index=False))),
        f"Mean absolute errors against {method} over the clusters, in e: {errors}.",
        f"The 90% intervals hold {done.coverage:.0%} of the charges.",
        f"Wrote {output}. To learn from it: aimtraj finetune {output} -o tuned.safetensors"
        + (f" --model {model}" if model else ""),
    ]
    echo("\n".join(lines))
