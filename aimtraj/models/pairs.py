"""Which pairs a property has, and how a network's output for them becomes a value."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aimtraj.errors import AimtrajError
from aimtraj.models.moment.shapes import fade, spline_weights
from aimtraj.models.protocol import Batch

MOST_UNBOUNDED_ATOMS = 5000


class PairList(NamedTuple):
    """Pairs of rows, as in `Pairs`."""

    first: NDArray[np.int32]
    second: NDArray[np.int32]
    distances: NDArray[np.float32]


def list_pairs(batch: Batch, cutoff: float, unbounded: bool) -> PairList:
    """The centres' pairs within the cutoff; if `unbounded`, all their pairs in the frames that have no box."""
    graph = batch.graph
    periodic = graph.boxes.any(axis=(1, 2)) if unbounded else np.ones(len(graph.boxes), bool)
    lists = []
    if periodic.any():
        first, second, _, distances = graph.edges(cutoff, 0, graph.shells[0], half=True)
        kept = slice(None) if periodic.all() else periodic[graph.frames[first]]
        lists.append((first[kept], second[kept], distances[kept]))
    if not periodic.all():
        rows = graph.centre_rows[~periodic]
        if rows.shape[1] > MOST_UNBOUNDED_ATOMS:
            raise AimtrajError(
                f"Without a box this model gives a value for every pair, and {rows.shape[1]:,} atoms are too many (the "
                f"limit is {MOST_UNBOUNDED_ATOMS:,}). Leave out raw=True, give a box, or exclude atoms."
            )
        a, b = np.triu_indices(rows.shape[1], 1)
        xyz = batch.positions[graph.frames[rows], graph.atoms[rows]]
        squares = sum((x[:, a] - x[:, b]) ** 2 for x in np.moveaxis(xyz, 2, 0))
        lists.append((rows[:, a].ravel(), rows[:, b].ravel(), np.sqrt(squares).astype(np.float32).ravel()))
    return PairList(*map(np.concatenate, zip(*lists, strict=True)))


def spline_basis(distances: Any, cutoff: float, knots: int) -> tuple[Any, tuple[Any, Any, Any]]:
    """The first of the three quadratic B-splines on [0, cutoff] at each distance, and their values."""
    place = np.minimum(distances * ((knots - 2) / cutoff), knots - 2.001)
    whole = np.floor(place)
    return whole.astype(np.intp), spline_weights(place - whole)


def pair_scaling(table: Any, cutoff: float, first: Any, second: Any, distances: Any) -> tuple[Any, Any]:
    """The shift and scale of pairs of these species, from a table (2, S, S, knots) of splines, or of one constant."""
    species, knots = table.shape[2:]
    at, (shifts, scales) = (first * species + second) * knots, table.reshape(2, -1)
    if knots == 1:
        return shifts[at], scales[at]
    knot, weights = spline_basis(distances, cutoff, knots)
    at = at + knot
    shift, scale = (sum(own[at + k] * weight for k, weight in enumerate(weights)) for own in (shifts, scales))
    return shift, scale


def envelope(distances: Any, settings: Mapping[str, Any]) -> Any:
    """From 1 to exactly 0 over the last `fade` Å before the `cutoff`."""
    return fade(((settings["cutoff"] - distances) / settings["fade"]).clip(0, 1))
