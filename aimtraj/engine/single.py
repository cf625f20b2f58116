"""One structure."""

from collections import OrderedDict
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from aimtraj.engine.method import Evaluator, Method
from aimtraj.engine.threads import across
from aimtraj.errors import AimtrajError
from aimtraj.kernels.jit import kernel
from aimtraj.models import ModelLike
from aimtraj.models.protocol import Pairs
from aimtraj.neighbors import Graph
from aimtraj.results import Prediction
from aimtraj.system.box import as_box
from aimtraj.system.checks import whole_charge
from aimtraj.system.chemistry import Chemistry
from aimtraj.system.elements import atomic_numbers
from aimtraj.system.records import Atoms, Frames, System

# Finding bonds and charges costs more than the network does, and a molecule's next conformer has the same.
_RECENT: OrderedDict[tuple[bytes, int | None], Chemistry] = OrderedDict()
_MOST_RECENT, _LARGEST_RECENT = 64, 20_000


def predict(
    elements: Iterable[str | int],
    positions: ArrayLike,
    charge: int | Mapping[int, int] | None = None,
    box: ArrayLike | None = None,
    model: ModelLike = None,
    *,
    equilibration: str | int | Callable[..., Any] | None = None,
    scope: str | None = None,
    raw: bool = False,
    device: str = "cpu",
    threads: int | None = None,
) -> Prediction:
    """Predict one structure's charges, localization indices and delocalization indices.

    Parameters
    ----------
    elements : (N,) symbols or atomic numbers
    positions : (N, 3), in Å
    charge : the total, or a mapping from an atom's index to its molecule's charge. By default valences decide.
    box : lattice vectors as rows (3, 3), three lengths, or lengths and angles, in Å and degrees
    model : a path or a loaded model; by default the bundled one
    equilibration, scope : a scheme that corrects the charges, and whether by "system" or "molecule"
    raw : give the model's own output, untouched
    device : "cpu" or "cuda"
    threads : for a large structure; by default, one for each core
    """
    numbers = atomic_numbers(elements)
    try:
        xyz = np.array(positions, dtype=float, order="C")
    except (TypeError, ValueError) as error:
        raise AimtrajError(
            f"The positions are not an array of numbers ({error}). Give an (N, 3) array in Å."
        ) from error
    if xyz.shape != (len(numbers), 3):
        raise AimtrajError(f"The positions have shape {xyz.shape}. Give ({len(numbers)}, 3): a row for each element.")
    frames = Frames.single(xyz, as_box(box))
    evaluator = Evaluator(Method(model, equilibration, scope, raw, device, threads))
    if isinstance(charge, Mapping):
        stated = [(np.array([_atom(atom, len(numbers))]), whole_charge(value)) for atom, value in charge.items()]
        system = System(Atoms.from_numbers(numbers), molecule_charges=stated)
        return _predict(evaluator, Chemistry(system, xyz, frames.boxes[0], None, evaluator.needs_charge), frames)
    key = numbers.tobytes(), None if charge is None else whole_charge(charge)
    chemistry = _RECENT.pop(key, None)
    graph = None if chemistry is None else chemistry.recognise(xyz, frames.boxes[0], evaluator.reach.hops)
    if chemistry is None or graph is None:
        system = System(Atoms.from_numbers(numbers), total_charge=key[1])
        chemistry = Chemistry(system, xyz, frames.boxes[0], None, evaluator.needs_charge)
    if len(numbers) <= _LARGEST_RECENT and not chemistry.doubtful:
        _RECENT[key] = chemistry
        if len(_RECENT) > _MOST_RECENT:
            _RECENT.popitem(last=False)
    return _predict(evaluator, chemistry, frames, graph)


def predict_system(system: System, frames: Frames, method: Method) -> Prediction:
    """`predict` for the first of `frames`, with what a topology knows."""
    evaluator = Evaluator(method)
    chemistry = Chemistry(system, frames.positions[0], frames.boxes[0], int(frames.frames[0]), evaluator.needs_charge)
    return _predict(evaluator, chemistry, frames)


def _predict(evaluator: Evaluator, chemistry: Chemistry, frames: Frames, graph: Graph | None = None) -> Prediction:
    positions, boxes = np.require(frames.positions[:1], np.float64, ["C", "W"]), frames.boxes[:1]
    spread = across(evaluator.method.threads)
    batch, output = evaluator(chemistry, positions, boxes, [None], None, spread, graph)
    rows, outside = batch.graph.centre_rows[0], output.outside_domain
    return Prediction(
        numbers=chemistry.system.atoms.numbers.copy(),
        positions=positions[0],
        box=boxes[0] if boxes.any() else None,
        total_charge=chemistry.total_charge,
        molecules=batch.states[0].molecules.copy(),
        atom_properties={name: values[rows] for name, values in output.atoms.items()},
        pair_properties={
            name: _matrix(batch.graph, output.pairs, k) for k, name in enumerate(evaluator.card.pair_units)
        },
        uncertainties={name: values[rows] for name, values in output.uncertainties.items()},
        outside_domain=np.zeros(len(rows), bool) if outside is None else outside[rows],
        series={name: float(values[0]) for name, values in output.series.items()},
        model=evaluator.description,
    )


def _atom(index: Any, n: int) -> int:
    if not isinstance(index, int | np.integer) or not 0 <= index < n:
        raise AimtrajError(f"charge= names the atom {index!r}. Give an index from 0 to {n - 1}.")
    return int(index)


def _matrix(graph: Graph, pairs: Sequence[Pairs], column: int) -> csr_array:
    n = len(graph.atoms)
    starts = np.zeros(n + 2, np.int64)
    for block in pairs:
        _count_entries(graph.atoms, block.first, block.second, starts[2:])
    starts.cumsum(out=starts)
    indices, data = np.empty(starts[-1], np.int32), np.empty(starts[-1])
    for block in pairs:
        _fill_entries(graph.atoms, *block, column, starts[1:], indices, data)
    matrix, kind = copy(_empty_matrix(n)), np.int32 if starts[-1] < 2**31 else np.int64
    matrix.data, matrix.indices, matrix.indptr = data, indices.astype(kind, copy=False), starts[:-1].astype(kind)
    matrix.sum_duplicates()  # a pair's images
    return matrix


@lru_cache(maxsize=_MOST_RECENT)
def _empty_matrix(n: int) -> csr_array:
    """To copy and fill: SciPy's constructor takes a third as long as the network does on a small molecule."""
    return csr_array((n, n))


@kernel
def _count_entries(atoms: Any, first: Any, second: Any, counts: NDArray[np.int64]) -> None:
    for k in range(len(first)):
        counts[atoms[first[k]]] += 1
        counts[atoms[second[k]]] += first[k] != second[k]


@kernel
def _fill_entries(
    atoms: Any, first: Any, second: Any, values: Any, column: int, ends: Any, indices: Any, data: Any
) -> None:
    for k in range(len(first)):
        a, b = atoms[first[k]], atoms[second[k]]
        for _ in range(1 + (a != b)):
            indices[ends[a]], data[ends[a]] = b, values[k, column]
            ends[a] += 1
            a, b = b, a
