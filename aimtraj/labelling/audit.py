"""A model's true error on a user's own run, where it is least sure."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from tqdm import tqdm

from aimtraj.engine import Engine, predict
from aimtraj.engine import Method as Options
from aimtraj.errors import AimtrajError, AimtrajWarning
from aimtraj.labelling.clusters import Cut, cut_cluster
from aimtraj.labelling.labeller import Limits
from aimtraj.labelling.method import Method
from aimtraj.labelling.progress import Progress, check_output
from aimtraj.labels import Label, write_labels
from aimtraj.models import ModelLike, load_model
from aimtraj.neighbors import build_graph
from aimtraj.results import Prediction
from aimtraj.system.records import Indices, System

if TYPE_CHECKING:
    import pandas as pd
    from MDAnalysis import AtomGroup, Universe

    from aimtraj.inputs import Trajectory

MOST_CLUSTERS, LARGEST_CLUSTER = 1000, 80
_CORE = 2.5  # Å; an atom this close to a cluster's centre needs no cluster of its own
_MOST_TRIES = 50  # for each cluster
_BONDED = 0.3


@dataclass(frozen=True, eq=False)
class Check:
    """The outcome of `check_run`. Errors are the model's on the clusters themselves, in e, without the caps."""

    centres: pd.DataFrame  # a row for each cluster, about its central atom
    errors: dict[str, float]  # mean absolute errors; NaN where the clusters have no such value
    coverage: float  # the share of charges within their 90% interval
    labels: list[Label]


class _Doubt(NamedTuple):
    uncertainty: float
    charge: float
    place: int  # among the frames that were read
    row: int  # of the system's atoms


def check_run(
    atoms: AtomGroup | Universe,
    output: str | PathLike[str],
    *,
    count: int = 8,
    size: int = 30,
    start: int | None = None,
    stop: int | None = None,
    step: int | None = None,
    model: ModelLike = None,
    method: Method | None = None,
    overwrite: bool = False,
    verbose: bool = False,
    **options: Any,
) -> Check:
    """Label capped clusters about a run's least certain atoms by DFT, and measure the model against them.

    Parameters
    ----------
    atoms : those that may be a cluster's centre; a Universe stands for all
    output : the label file to write. To resume a check that was stopped, repeat the call.
    count, size : how many clusters, and the most atoms in each
    start, stop, step : the frames to search
    method : the level of theory; by default the bundled model's
    **options : `charge`, `elements`, `exclude` and `box`, as in `QTAIMAnalysis`
    """
    from aimtraj.inputs import build_request, open_system

    if not hasattr(atoms, "universe"):
        raise AimtrajError(f"Give an AtomGroup or a Universe, such as aimtraj.open_universe(...), not {atoms!r}.")
    if not (1 <= count <= MOST_CLUSTERS and 1 <= size <= LARGEST_CLUSTER):
        raise AimtrajError(
            f"Give a count of 1 to {MOST_CLUSTERS} clusters, and a size of 1 to {LARGEST_CLUSTER} atoms."
        )
    path, method, model = Path(output).expanduser(), method or Method(), load_model(model)
    check_output(path, overwrite)
    method.check()
    system, trajectory, first = open_system(atoms.universe, **options)
    if not len(frames := trajectory.choose(start, stop, step)):
        raise AimtrajError(f"No frames of {trajectory.name} are chosen. Give a file, and check start, stop and step.")
    request = build_request(atoms.universe, system, atoms.atoms, position_stride=0, first=first)
    engine = Engine(system, first, request, Options(model))
    if "uncertainty/charges" not in engine.empty():
        raise AimtrajError(
            f"{model.card.name} gives no uncertainty of charges to choose clusters by. Use another model."
        )
    doubts = _doubts(engine, trajectory, frames, system, request.reported, verbose)
    chosen = list(_clusters(engine, trajectory, frames, system, doubts, count, size))
    if not chosen:
        raise AimtrajError(f"No closed-shell cluster of {size} atoms holds one of these atoms. Give a larger size.")

    progress, found = Progress.beside(path), []
    outcomes = progress.outcomes([cut.structure for _, cut in chosen], method, Limits(), verbose)
    for (doubt, cut), outcome in zip(chosen, outcomes, strict=True):
        if isinstance(outcome, str):
            where = f"{system.atoms.describe(doubt.row)} in frame {frames[doubt.place]}"
            warnings.warn(f"The cluster about {where} is rejected. {outcome}", AimtrajWarning, stacklevel=2)
        else:
            found.append(
                (doubt, cut, outcome, predict(outcome.numbers, outcome.positions, outcome.total_charge, None, model))
            )
    if found:
        write_labels(path, [label for _, _, label, _ in found])
    progress.discard()
    if not found:
        raise AimtrajError("Every cluster was rejected, so nothing was written. The warnings above say why.")
    return _measure(found, system, frames)


def _doubts(
    engine: Engine, trajectory: Trajectory, frames: Indices, system: System, rows: Indices, verbose: bool
) -> list[_Doubt]:
    """Each frame's least certain atom and each atom's least certain frame, the worst first."""
    by_atom, by_frame, done = np.full((4, len(rows)), -1.0), [], 0
    with tqdm(total=len(frames), unit=" frames", leave=False, disable=not verbose or None) as bar:
        for block in engine.stream(trajectory.batches(frames, engine.batch_size, system.atoms.indices)):
            widths = np.nan_to_num(block["uncertainty/charges"], nan=-1)
            places = np.arange(done, done + len(widths))
            table = np.stack(np.broadcast_arrays(widths, block["atom/charges"], places[:, None], rows))
            by_frame.append(table[:, places - done, widths.argmax(axis=1)])
            worst = table[:, widths.argmax(axis=0), np.arange(len(rows))]
            by_atom, done = np.where(worst[0] > by_atom[0], worst, by_atom), done + len(widths)
            bar.update(len(widths))
    both = np.hstack([by_atom, *by_frame])
    both = np.unique(both[:, both[0] >= 0], axis=1)[:, ::-1]
    return [_Doubt(width, charge, int(place), int(row)) for width, charge, place, row in both.T.tolist()]


def _clusters(
    engine: Engine,
    trajectory: Trajectory,
    frames: Indices,
    system: System,
    doubts: Sequence[_Doubt],
    count: int,
    size: int,
) -> Iterator[tuple[_Doubt, Cut]]:
    """Clusters about different atoms while there are any; then about the same ones, at well separated times."""
    covered: dict[int, list[int]] = {}  # the places at which each atom has been near a centre
    seen: set[tuple[int, frozenset[int]]] = set()
    tries, uncut = _MOST_TRIES * count, set()
    for gap in (len(frames), max(1, len(frames) // (3 * count))):
        for doubt in doubts:
            if doubt.row in uncut or any(abs(doubt.place - place) < gap for place in covered.get(doubt.row, ())):
                continue
            if len(seen) == count or not (tries := tries - 1):
                return
            read = trajectory.read(frames[[doubt.place]], system.atoms.indices)
            positions = read.positions.astype(float)
            [state] = engine.chemistry.states(build_graph(positions, read.boxes), positions, read.frames)
            cut = cut_cluster(system.atoms.numbers, positions[0], read.boxes[0], state, doubt.row, size)
            if cut is None:
                uncut.add(doubt.row)
                if len(uncut) == 1:
                    warnings.warn(
                        f"No closed-shell cluster of {size} atoms holds {system.atoms.describe(doubt.row)}, which is "
                        "among the least certain. Give a larger size to check it.",
                        AimtrajWarning,
                        stacklevel=3,
                    )
                continue
            for row in cut.atoms[np.linalg.norm(cut.structure.positions[: len(cut.atoms)], axis=1) < _CORE].tolist():
                covered.setdefault(row, []).append(doubt.place)
            if (key := (doubt.place, frozenset(cut.atoms.tolist()))) not in seen:
                seen.add(key)
                yield doubt, cut


def _measure(found: Sequence[tuple[_Doubt, Cut, Label, Prediction]], system: System, frames: Indices) -> Check:
    import pandas as pd

    rows, within = [], []
    errors: dict[str, list[float]] = {"charges": [], "localization": [], "bonded": [], "between": []}
    for doubt, cut, label, predicted in found:
        n, (first, second) = len(cut.atoms), np.triu_indices(len(label.numbers), 1)
        rows.append(
            {
                "frame": frames[doubt.place],
                "atom": system.atoms.indices[doubt.row],
                "name": system.atoms.describe(doubt.row).partition(" (")[2].removesuffix(")"),
                "cluster": label.smiles,
                "in_run": doubt.charge,
                "uncertainty": doubt.uncertainty,
                "in_cluster": predicted.charges[0],
                "true": label.charges[0],
                "error": predicted.charges[0] - label.charges[0],
            }
        )
        for name in predicted.atom_properties.keys() & errors.keys():
            errors[name].extend((predicted.atom_properties[name] - getattr(label, name))[:n])
        within.extend((np.abs(predicted.charges - label.charges) <= predicted.uncertainty)[:n])
        if predicted.delocalization is not None:
            wrong = predicted.delocalization.toarray()[first, second] - label.delocalization
            errors["bonded"].extend(wrong[(label.delocalization > _BONDED) & (second < n)])
            if (between := (label.molecule[first] != label.molecule[second]) & (second < n)).any():
                errors["between"].append(wrong[between].sum())
    means = {name: float(np.abs(values).mean()) if values else np.nan for name, values in errors.items()}
    return Check(pd.DataFrame(rows), means, float(np.mean(within)), [label for _, _, label, _ in found])
