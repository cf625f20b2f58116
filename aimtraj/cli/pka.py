"""`aimtraj pka`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from aimtraj.cli import options

Column = Annotated[str | None, Option(metavar="TITLE", help="A table's SMILES column, where that is not plain.")]


def pka(
    molecules: Annotated[list[str], Argument(metavar="MOLECULE...", help="SMILES, or CSV, SMILES or SDF files.")],
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE.csv", help="Write the table here, and show a summary.")
    ] = None,
    column: Column = None,
    threads: options.Threads = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Predict the pKa of every phenol and carboxylic acid in some molecules."""
    from tqdm import tqdm

    from aimtraj.cli.summary import format_table
    from aimtraj.export import write_csv
    from aimtraj.export.files import check_destination
    from aimtraj.pka.predict import as_table, site_rows

    if output is not None:
        check_destination(output, [".csv"], overwrite)
    each = list(tqdm(site_rows(molecules, column, threads), unit=" molecules", leave=False, disable=quiet or None))
    rows = [row for own in each for row in own]
    if output is not None:
        table = as_table(rows).round({"pka": 2, "uncertainty": 2})
        write_csv(table.assign(atom=table["atom"].astype(str).replace("-1", "")), output, overwrite=overwrite)
    else:
        cells = [
            [row.molecule, " ".join((row.name or row.smiles).split())[:60], row.kind]
            + ([row.atom, f"{row.pka:z5.2f}", f"{row.uncertainty:.2f}"] if row.kind else ["", "", ""])
            + ["Outside the domain. " * row.outside_domain + row.note]
            for row in rows
        ]
        echo("\n".join(format_table(["", "molecule", "site", "atom", "  pKa", "+/-", "note"], cells)))
    if output is not None and not quiet:
        failed, outside = sum(not row.kind for row in rows), sum(row.outside_domain for row in rows)
        echo(
            f"Wrote {output}: {len(rows) - failed:,} sites in {len(each) - failed:,} molecules, {outside:,} outside "
            f"the domain. Molecules with no value: {failed:,}{'; their notes say why' * bool(failed)}."
        )
