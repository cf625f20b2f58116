"""`aimtraj explain`."""

from functools import partial
from typing import Annotated, Literal

from typer import Option, echo

import aimtraj
from aimtraj.cli import findings, options
from aimtraj.errors import AimtrajError


def explain(
    result: options.ResultFile,
    contact: Annotated[str | None, Option("--contact", "-c", metavar="A,B", help="Default: the strongest.")] = None,
    by: Annotated[Literal["atom", "element", "residue"], Option(help="What to add the pairs up by.")] = "atom",
    rank: Annotated[
        Literal["share", "pca"], Option(help="Order by share of δ, or by importance for its changes.")
    ] = "share",
    event: Annotated[int | None, Option(min=0, help="Only this event, as `aimtraj events` numbers them.")] = None,
    start: Annotated[float | None, Option(metavar="PS", help="Only from this time.")] = None,
    end: Annotated[float | None, Option(metavar="PS", help="Only until this time.")] = None,
    top: Annotated[int, Option(min=1, help="How many pairs to show.")] = 15,
    on: findings.On = None,
    off: findings.Off = None,
    min_duration: findings.MinDuration = 0,
    max_gap: findings.MaxGap = 0,
    dt: findings.Dt = None,
    output: findings.Csv = None,
    plot: findings.Plot = None,
    overwrite: options.Overwrite = False,
) -> None:
    """List the atom pairs that carry a contact."""
    findings.check_outputs(output, plot, overwrite)
    run = aimtraj.load(result)
    if contact is None and event is None and len(run.contacts) > 1:
        from aimtraj.query.contacts import contact_statistics
        from aimtraj.query.timeline import Timeline

        named = run.contacts[contact_statistics(run, Timeline.of(run, dt).rows)[0].argmax()]
        echo(f"This is the strongest of {len(run.contacts):,} contacts. Choose another with --contact A,B.")
    else:
        named = findings.one_contact(contact, run)
    chosen = None
    if event is not None:
        events = aimtraj.binding_events(run, named, **findings.detection(on, off, min_duration, max_gap, dt))
        if event >= len(events):
            raise AimtrajError(f"There is no event {event}: this contact has {len(events)}, numbered from 0.")
        chosen = events.iloc[event]
    table = aimtraj.explain(run, named, event=chosen, start=start, end=end, by=by, rank=rank, dt=dt)
    echo(f"Mean δ({', '.join(named)}) = {table['delocalization'].sum():.4f}")
    findings.show_table(table, top, output, overwrite, [])
    if plot is not None:
        findings.save_plot(plot, (5, 1.4 + 0.28 * min(top, len(table))), partial(aimtraj.plot.pairs, table, top=top))
