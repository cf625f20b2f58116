"""A structure's symmetry functions by themselves."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from aimtraj.errors import AimtrajError
from aimtraj.models.symmetry.files import read_functions
from aimtraj.models.symmetry.functions import Terms, terms_of
from aimtraj.models.symmetry.fused import fill_features
from aimtraj.neighbors import Graph, build_graph
from aimtraj.system import checks
from aimtraj.system.box import as_box
from aimtraj.system.elements import SYMBOLS, atomic_numbers
from aimtraj.system.records import Atoms, Frames, System


def symmetry_functions(
    elements: Iterable[str | int], positions: ArrayLike, folder: str | PathLike[str], box: ArrayLike | None = None
) -> list[NDArray[np.float32]]:
    """Each atom's features, as the input.type, input.rad and input.ang in `folder` define and order them.

    `elements`, `positions` and `box` are as for `aimtraj.predict`.
    """
    numbers, (known, settings) = atomic_numbers(elements), read_functions(Path(folder).expanduser())
    frames, system = Frames.single(np.array(positions, float), as_box(box)), System(Atoms.from_numbers(numbers))
    if frames.positions.shape[1:] != (len(numbers), 3) or not (len(numbers) and checks.usable(frames.positions)[0]):
        raise AimtrajError(f"Give finite positions of shape ({len(numbers)}, 3): a row for each element.")
    for z in sorted(set(numbers.tolist()) - set(known)):
        raise AimtrajError(f"The input.type in {folder} lacks {SYMBOLS[z]}. Add it there, with its functions.")
    checks.check_boxes(system, frames.boxes, [None])
    graph = build_graph(frames.positions, frames.boxes)
    checks.count_close(system, graph, [None])
    species, terms = np.array([known.index(z) for z in numbers]), terms_of(settings, known)
    return [row[: terms[2][own]] for row, own in zip(by_atom(graph, species, *terms), species, strict=True)]


def by_atom(graph: Graph, species: Any, radial: Terms, angular: Terms, widths: Any) -> NDArray[np.float32]:
    """The features (N, greatest width) in the graph of one whole structure, given each atom's species."""
    features = np.zeros((len(species), widths.max()), np.float32)
    fill_features(0, len(species), graph.rows, species[graph.atoms].astype(np.int32), radial, angular, features)
    return features[graph.centre_rows[0]]
