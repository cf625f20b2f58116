"""`aimtraj label`."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, echo

from aimtraj.cli import options
from aimtraj.errors import AimtrajError, AimtrajWarning

if TYPE_CHECKING:
    from aimtraj.labelling import Limits, Method, Structure
    from aimtraj.labels import Label

type _Outcome = Label | str  # a label, or why there is none


def label(
    files: Annotated[
        list[Path],
        Argument(metavar="FILE...", help="Structures, trajectories, AIMAll .sum files, or label files to merge."),
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="LABELS.npz", help="The label file to write.")],
    topology: Annotated[Path | None, Option(help="The topology of trajectories that do not name their atoms.")] = None,
    select: Annotated[
        str | None, Option(metavar="SEL", help="The whole molecules to label, chosen anew in each frame.")
    ] = None,
    start: Annotated[int | None, Option(help="The first frame of each file.")] = None,
    stop: Annotated[int | None, Option(help="Stop before this frame.")] = None,
    step: Annotated[int, Option(min=1, help="Take every n-th frame.")] = 1,
    charge: Annotated[
        int | None, Option(help="The charge of what is labelled. Default: from the topology, else from valences.")
    ] = None,
    functional: options.Functional = "M06-2X",
    basis: options.Basis = "def2-TZVP",
    cartesian: Annotated[bool, Option("--cartesian", help="Use Cartesian functions (6d, 10f).")] = False,
    shard: Annotated[str, Option(metavar="K/N", help="Take every N-th structure, from the K-th.")] = "1/1",
    tolerance: Annotated[float, Option(min=0, help="Reject a label whose electron count is off by more.")] = 0.005,
    max_cycles: Annotated[int, Option(min=1, help="Reject a label whose SCF takes longer.")] = 50,
    max_atoms: Annotated[int, Option(min=1, help="Refuse larger structures.")] = 80,
    elements: options.Elements = None,
    exclude: options.Exclude = None,
    box: options.Box = None,
    topology_format: options.TopologyFormat = None,
    format: options.Format = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Compute reference q, λ and δ by DFT. To resume a run that was stopped, repeat the command."""
    from aimtraj.inputs import Trajectory, build_system, open_universe
    from aimtraj.labelling import Limits, Method
    from aimtraj.labelling.frames import frame_structures
    from aimtraj.labelling.progress import check_output

    check_output(output, overwrite)
    share = _parse_shard(shard)
    method, limits = Method(functional, basis, cartesian), Limits(electrons=tolerance, cycles=max_cycles)
    # Everything is read first, so that a bad file is found before hours of work.
    items: list[tuple[str, Structure | _Outcome]] = []
    for file in files:
        if file.suffix.lower() in (".sum", ".npz"):
            items += [(str(file), outcome) for outcome in _read_finished(file, limits)]
            continue
        method.check()
        paths = [topology, file] if topology else [file]
        universe = open_universe(*paths, topology_format=topology_format, format=format)
        system = build_system(universe, elements=options.parse_elements(elements), exclude=exclude, charge=charge)
        trajectory = Trajectory(universe, box=options.parse_box(box))
        frames = trajectory.choose(start, stop, step)
        structures = frame_structures(universe, system, trajectory, frames, select, max_atoms)
        items += zip((f"{file}, frame {frame}" for frame in frames), structures, strict=True)
    if not items[share]:
        raise AimtrajError(
            f"There is nothing to label in shard {shard} of {len(items)} structures. Check --start, --stop and --shard."
        )
    _run(items[share], method, limits, output, quiet)


def _parse_shard(text: str) -> slice:
    own, _, count = text.partition("/")
    if not (own.isdecimal() and count.isdecimal() and 1 <= int(own) <= int(count)):
        raise AimtrajError(f"--shard {text!r} is not understood. Write it as K/N, from 1/N to N/N.")
    return slice(int(own) - 1, None, int(count))


def _read_finished(file: Path, limits: Limits) -> list[_Outcome]:
    from aimtraj.labelling import RejectedLabel, read_aimall
    from aimtraj.labels import read_labels

    try:
        return [read_aimall(file, limits)] if file.suffix.lower() == ".sum" else [*read_labels(file)]
    except RejectedLabel as reason:
        return [str(reason)]


def _run(
    items: list[tuple[str, Structure | _Outcome]], method: Method, limits: Limits, output: Path, quiet: bool
) -> None:
    from aimtraj.labelling import Structure
    from aimtraj.labelling.progress import Progress
    from aimtraj.labels import write_labels

    progress, waiting = Progress.beside(output), [item for _, item in items if isinstance(item, Structure)]
    computed, labels = iter(progress.outcomes(waiting, method, limits, not quiet)), []
    for source, item in items:
        outcome = next(computed) if isinstance(item, Structure) else item
        if isinstance(outcome, str):
            warnings.warn(f"{source} is rejected. {outcome}", AimtrajWarning, stacklevel=2)
        else:
            labels.append(outcome)
    if len(methods := sorted({label.method for label in labels})) > 1:
        message = f"{output} mixes levels of theory ({', '.join(methods)}). A model should learn from one."
        warnings.warn(message, AimtrajWarning, stacklevel=2)
    if labels:
        write_labels(output, labels)
    progress.discard()
    if not labels:
        raise AimtrajError("Every structure was rejected, so nothing was written. The warnings above say why.")
    if not quiet:
        echo(
            f"Wrote {len(labels)} labels to {output}: {progress.resumed} resumed, {len(items) - len(labels)} rejected."
        )
