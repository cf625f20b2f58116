"""`aimtraj predict`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, echo

from aimtraj.cli import options


def predict(
    structure: Annotated[str, Argument(metavar="STRUCTURE", help="An XYZ, PDB, GRO or MOL2 file, or a topology.")],
    coordinates: Annotated[
        str | None, Argument(metavar="COORDINATES", help="The coordinates that go with a topology.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Also write a .csv, .xyz, .pdb, .pqr or .h5 file.")
    ] = None,
    select: Annotated[str, Option("--select", "-s", metavar="SEL", help="The atoms to show.")] = "all",
    frame: Annotated[int | None, Option(help="The frame of a trajectory, from 0; -1 is the last. Default: 0.")] = None,
    pairs: Annotated[int, Option(min=0, help="How many of the strongest pairs to show.")] = 50,
    charge: options.Charge = None,
    elements: options.Elements = None,
    exclude: options.Exclude = None,
    box: options.Box = None,
    topology_format: options.TopologyFormat = None,
    format: options.Format = None,
    reader_options: options.ReaderOptions = None,
    model: options.Model = None,
    equilibration: options.Equilibration = None,
    scope: options.Scope = None,
    raw: options.Raw = False,
    device: options.Device = "cpu",
    threads: options.Threads = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Predict one structure's charges, localization and delocalization indices."""
    from aimtraj.cli.summary import describe_prediction
    from aimtraj.engine import Method, predict_system
    from aimtraj.errors import AimtrajError
    from aimtraj.inputs import open_system
    from aimtraj.inputs.selection import select_rows

    universe = options.open_files(
        structure, [coordinates] if coordinates else [], topology_format, format, reader_options
    )
    described: dict[str, Any] = {
        "elements": options.parse_elements(elements),
        "exclude": exclude,
        "charge": options.parse_charge(charge),
        "box": options.parse_box(box),
    }
    method = Method(model, options.parse_scheme(equilibration), scope, raw, device, threads)
    system, trajectory, _ = open_system(universe, **described)
    chosen = trajectory.available[:1] if frame is None else trajectory.choose(frames=[frame])
    if not len(chosen):
        raise AimtrajError(
            f"{trajectory.name} has no coordinates for that frame. Choose another, or use `aimtraj run`."
        )
    universe.trajectory[chosen[0]]  # for a selection by distance
    rows = select_rows(universe, system.atoms, select, "--select")
    prediction = predict_system(system, trajectory.read(chosen, system.atoms.indices), method)
    if output is not None:
        _write(universe.atoms[system.atoms.indices[rows]], chosen, described | vars(method), output, overwrite)
    if not quiet:
        echo(describe_prediction(prediction, system.atoms, rows, pairs))
        if frame is None and (count := len(trajectory.available)) > 1:
            echo(f"This is the first of {count:,} frames. Choose one with --frame, or analyse all with `aimtraj run`.")


def _write(atoms: Any, frames: Any, settings: dict[str, Any], output: Path, overwrite: bool) -> None:
    """As a result of one frame, which unlike a prediction knows the topology's names and indices."""
    import warnings

    from aimtraj import export, store
    from aimtraj.analysis import QTAIMAnalysis

    with warnings.catch_warnings(action="ignore"):  # they have been shown once
        results = QTAIMAnalysis(atoms, **settings).run(frames=frames).results
    if output.suffix.lower() in (".h5", ".hdf5"):
        store.save(results, output, overwrite)
    else:
        export.write(results, output, overwrite=overwrite)
