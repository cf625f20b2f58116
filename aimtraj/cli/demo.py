"""`aimtraj demo`"""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from aimtraj.cli.options import Quiet


def demo(
    folder: Annotated[Path, Argument(help="Where the result and its plot go.")] = Path("aimtraj-demo"),
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace an earlier demo's files. By default the new ones are numbered.")
    ] = False,
    quiet: Quiet = False,
) -> None:
    """Simulate a water molecule that binds to a crown ether, with the reporter attached, and plot the contact."""
    if not quiet:
        echo("Simulating water and 18-crown-6 in OpenMM. The first run compiles kernels, for about half a minute.")
    from aimtraj.demo import run_demo

    done = run_demo(folder, overwrite, progress=not quiet)
    if quiet:
        return
    results, events = done.results, done.events
    length = results.times[-1]
    oxygen, bound = results.charges[:, -3].mean(), events["duration"].sum() / length
    echo(f"{len(results)} frames of {len(results.atom_indices)} atoms, {length:.0f} ps.")
    echo(f"The water stayed bound for 2 ps or more {len(events)} times: {bound:.0%} of the run.")
    echo(f"It shares up to {results.group_delocalization.max():.2f} electrons with the ring.")
    echo(f"Its oxygen's mean charge is {oxygen:.2f} e.")
    echo(f"Result: {done.result_file}\nPlot:   {done.plot_file}")
    echo(f"Next, try `aimtraj events`, `aimtraj explain` or `aimtraj report` on {shlex.quote(str(done.result_file))}.")
