"""What the commands that read a result share."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option, echo

from aimtraj.errors import AimtrajError

if TYPE_CHECKING:
    import pandas as pd

    from aimtraj.results import Results

PICTURES = (".png", ".pdf", ".svg")

Contact = Annotated[
    str | None, Option("--contact", "-c", metavar="A,B", help="Two groups; or one, for all of its contacts.")
]
On = Annotated[float | None, Option("--on", help="A contact binds when δ reaches this. Default: 0.04.")]
Off = Annotated[float | None, Option("--off", help="It lets go when δ falls to this. Default: a quarter of --on.")]
MinDuration = Annotated[float, Option("--min-duration", metavar="PS", help="Drop shorter events.")]
MaxGap = Annotated[float, Option("--max-gap", metavar="PS", help="Join events that are no further apart.")]
Dt = Annotated[
    float | None, Option("--dt", metavar="PS", help="The time between trajectory frames, in place of the result's.")
]
Csv = Annotated[Path | None, Option("--output", "-o", metavar="FILE.csv", help="Write the whole table.")]
Plot = Annotated[Path | None, Option("--plot", metavar="FILE", help="Draw it, as a .png, .pdf or .svg file.")]


def parse_contact(text: str | None, results: Results) -> tuple[str, str] | str | None:
    """--contact as the Python interface takes it. A group's name may itself hold a comma."""
    if text is None or text in results.groups:
        return text
    splits = [(text[:at].strip(), text[at + 1 :].strip()) for at, mark in enumerate(text) if mark in ",: "]
    return next((names for names in splits if set(names) <= set(results.groups)), splits[0] if "," in text else text)


def one_contact(text: str | None, results: Results) -> tuple[str, str]:
    """--contact where it must come to a single one."""
    from aimtraj.query.contacts import contact_columns, listing

    contact = parse_contact(text, results)
    found = [results.header.contacts[column] for column in contact_columns(results, contact)]
    if len(found) > 1:
        raise AimtrajError(
            f"There are several contacts. Give --contact as one of {listing(list(map(','.join, found)))}."
        )
    return contact if isinstance(contact, tuple) else found[0]


def detection(on: float | None, off: float | None, min_duration: float, max_gap: float, dt: float | None) -> Any:
    """The keywords of `binding_events`."""
    return {"off": off, "min_duration": min_duration, "max_gap": max_gap, "dt": dt} | ({} if on is None else {"on": on})


def check_outputs(output: Path | None, plot: Path | None, overwrite: bool) -> None:
    """Refuse before any work is done."""
    from aimtraj.export.files import check_destination

    for path, suffixes in ((output, [".csv"]), (plot, PICTURES)):
        if path is not None:
            check_destination(path, suffixes, overwrite)


def show_table(table: pd.DataFrame, most: int, output: Path | None, overwrite: bool, hidden: list[str]) -> None:
    """Print a table's first rows, less some columns, and write all of it if asked."""
    from aimtraj.export import write_csv

    if len(table):
        shown = table.head(most).drop(columns=hidden, errors="ignore")
        echo(shown.to_string(float_format=lambda value: f"{round(value, 4):.10g}", na_rep="-"))
    if len(table) > most:
        echo(f"... and {len(table) - most:,} more" + ("." if output else "; -o FILE.csv writes them all."))
    if output is not None:
        echo(f"Wrote {write_csv(table, output, overwrite=overwrite)}")


def save_plot(path: Path, size: tuple[float, float], draw: Callable[..., Any]) -> None:
    """Call `draw(ax=...)` on a figure that needs no screen, and save it."""
    from matplotlib.figure import Figure

    figure = Figure(size, layout="constrained")
    draw(ax=figure.subplots())
    figure.savefig(path.expanduser(), dpi=200)
    echo(f"Wrote {path}")
