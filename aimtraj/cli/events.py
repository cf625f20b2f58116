"""`aimtraj events`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from typer import Argument, Option, echo

import aimtraj
from aimtraj.cli import findings, options
from aimtraj.errors import AimtrajError

if TYPE_CHECKING:
    import pandas as pd

    from aimtraj.results import Results

_MOST_SHOWN = 40
_HIDDEN = ["first_row", "last_row", "n_frames", "row"]


class _Found(NamedTuple):
    table: pd.DataFrame
    summary: str
    draw: Callable[..., Any]


def events(
    results: Annotated[list[Path], Argument(metavar="RESULT.h5 ...", help="A result, or replicas to pool.")],
    contact: findings.Contact = None,
    on: findings.On = None,
    off: findings.Off = None,
    min_duration: findings.MinDuration = 0,
    max_gap: findings.MaxGap = 0,
    dt: findings.Dt = None,
    sites: Annotated[
        str | None, Option(metavar="GUEST", help="List instead which group or residue holds this guest, and when.")
    ] = None,
    extrema: Annotated[
        bool, Option("--extrema", help="List instead the maxima of δ against the minima of the distance.")
    ] = False,
    window: Annotated[
        float | None, Option(metavar="PS", help="Average over this long for --sites, --extrema and --plot.")
    ] = None,
    output: findings.Csv = None,
    plot: findings.Plot = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Find when groups are bound, with occupancy, residence time and rates."""
    findings.check_outputs(output, plot, overwrite)
    runs = [aimtraj.load(path) for path in results]
    run = runs[0]
    if (sites is not None) + extrema + (len(runs) > 1) > 1:
        raise AimtrajError("--sites and --extrema each take one result. Give one of them, and one file.")
    if sites is not None:
        periods = aimtraj.binding_sites(run, sites, window=window, dt=dt)
        found = _Found(periods, "", lambda ax: aimtraj.plot.sites(periods, ax=ax))
    elif extrema:
        named, window = findings.one_contact(contact, run), window or 0
        peaks = aimtraj.compare_extrema(run, named, window=window, dt=dt)
        found = _Found(peaks, "", lambda ax: aimtraj.plot.contact(run, named, extrema=peaks, window=window, ax=ax))
    else:
        found = _binding(runs, contact, window, findings.detection(on, off, min_duration, max_gap, dt))
    if found.table.empty:
        echo("None found." if sites or extrema else "No binding events.")
    implied = ["run", "result"] + (["first_group", "second_group"] if contact or len(run.contacts) == 1 else [])
    alike = [name for name in implied if name in found.table and found.table[name].nunique() == 1]
    findings.show_table(found.table, _MOST_SHOWN, output, overwrite, _HIDDEN + alike)
    if found.summary:
        echo(f"\n{found.summary}")
    if plot is not None:
        findings.save_plot(plot, (6.5, 3.4), found.draw)


def _binding(runs: list[Results], contact: str | None, window: float | None, settings: dict[str, Any]) -> _Found:
    run, dt = runs[0], settings["dt"]
    chosen = findings.parse_contact(contact, run)
    if chosen is None and len(run.contacts) > 1 and len(runs) == 1:  # unlike contacts have no rate in common
        hint = "Give --contact A,B for occupancy and rates."
        return _Found(aimtraj.binding_events(run, **settings), hint, lambda ax: aimtraj.plot.barcode(run, dt=dt, ax=ax))
    named = chosen if isinstance(chosen, str) else findings.one_contact(contact, run)
    kinetics = aimtraj.binding_kinetics(runs, named, **settings)

    def draw(ax: Any) -> Any:
        if len(runs) > 1:
            return aimtraj.plot.survival(kinetics, ax=ax)
        if isinstance(named, str):
            return aimtraj.plot.barcode(run, named, dt=dt, ax=ax)
        return aimtraj.plot.contact(run, named, events=kinetics.events, window=window, ax=ax)

    return _Found(kinetics.events, repr(kinetics), draw)
