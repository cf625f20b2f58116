"""`aimtraj export`."""

from pathlib import Path
from typing import Annotated

from typer import Option, echo

import aimtraj
from aimtraj.cli import findings, options


def export(
    result: options.ResultFile,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="A .csv, .xyz, .pdb or .pqr file. Default: RESULT.csv."),
    ] = None,
    table: Annotated[
        str | None, Option(metavar="NAME", help="For CSV: atoms (default), contacts, groups, pairs, terms or frames.")
    ] = None,
    property: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="A PDB's B-factor: charges (default), localization, uncertainty, or delocalization for each atom's "
            "part in --contact.",
        ),
    ] = None,
    contact: findings.Contact = None,
    frame: Annotated[int | None, Option(help="Only this trajectory frame's structure; -1 is the last.")] = None,
    step: Annotated[int, Option(min=1, help="Take every n-th frame.")] = 1,
    mean: Annotated[bool, Option("--mean", help="One structure, with each atom's mean over the run.")] = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Write a result as CSV, extended XYZ, PDB or PQR."""
    from aimtraj.export.tables import table_name, table_sizes

    run = aimtraj.load(result)
    path = aimtraj.export.write(
        run,
        output or result.with_suffix(".csv"),
        table=table,
        property=property,
        contact=findings.parse_contact(contact, run),
        frame=frame,
        step=step,
        mean=mean,
        overwrite=overwrite,
    )
    echo(f"Wrote {path}")
    if path.suffix.lower() == ".csv" and table is None:
        echo(f"It holds the {table_name(run, None)}. Choose with --table from {', '.join(table_sizes(run))}.")
