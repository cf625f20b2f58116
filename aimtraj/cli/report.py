"""`aimtraj report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, echo

import aimtraj
from aimtraj.cli import findings, options
from aimtraj.errors import AimtrajError

if TYPE_CHECKING:
    from aimtraj.engine import Method
    from aimtraj.results import Prediction, Results


def report(
    source: Annotated[Path, Argument(metavar="FILE", help="A result (.h5), or one structure: XYZ, PDB, GRO, MOL2.")],
    coordinates: Annotated[
        str | None, Argument(metavar="[COORDINATES]", help="The coordinates that go with a topology.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE.html", help="Default: beside the input.")
    ] = None,
    title: Annotated[str | None, Option(help="Default: the file's name.")] = None,
    show: Annotated[bool, Option("--open", help="Open it in the browser.")] = False,
    on: findings.On = None,
    off: findings.Off = None,
    min_duration: findings.MinDuration = 0,
    max_gap: findings.MaxGap = 0,
    dt: findings.Dt = None,
    charge: options.Charge = None,
    elements: options.Elements = None,
    model: options.Model = None,
    equilibration: options.Equilibration = None,
    scope: options.Scope = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Make one HTML page, which works offline, of a result or of one structure.

    --on to --dt are for a result, and --charge to --scope for a structure.
    """
    import webbrowser

    import h5py

    from aimtraj.export.files import check_destination
    from aimtraj.report.page import SUFFIXES

    source, raw = source.expanduser(), None
    if source.suffix.lower() in (".h5", ".hdf5") or h5py.is_hdf5(source) or not source.is_file():
        if any((coordinates, charge, elements, model, equilibration, scope)):
            raise AimtrajError(f"A model and its options are for a structure, and {source} is none. Leave them out.")
        results = aimtraj.load(source)
        output = check_destination(output or source.with_suffix(".html"), SUFFIXES, overwrite)
    else:
        from aimtraj.engine import Method

        output = check_destination(output or source.with_suffix(".html"), SUFFIXES, overwrite)
        described = {"charge": options.parse_charge(charge), "elements": options.parse_elements(elements)}
        method = Method(model, options.parse_scheme(equilibration), scope)
        results, raw = _predict(source, coordinates, described, method)
    settings = findings.detection(on, off, min_duration, max_gap, dt)
    aimtraj.Report(results, raw=raw, title=title or source.name, **settings).save(output, overwrite=overwrite)
    echo(f"Wrote {output}")
    if show:
        webbrowser.open(output.resolve().as_uri())


def _predict(path: Path, coordinates: str | None, described: Any, method: Method) -> tuple[Results, Prediction]:
    """A structure's values under its atoms' own names, and the model's raw output for it."""
    from dataclasses import replace

    from aimtraj.engine import predict_system
    from aimtraj.inputs import open_system, open_universe
    from aimtraj.query.structures import as_structures

    system, trajectory, first = open_system(open_universe(str(path), [coordinates] if coordinates else []), **described)
    if (count := len(trajectory.available)) > 1:
        echo(f"This shows the first of {count:,} frames. For all of them, report the result of `aimtraj run`.")
    results = as_structures(predict_system(system, first, method), system.atoms)
    return results, predict_system(system, first, replace(method, equilibration=None, scope=None, raw=True))
