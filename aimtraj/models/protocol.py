"""What the engine asks of every kind of model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from aimtraj.errors import AimtrajError
from aimtraj.neighbors import Graph
from aimtraj.system.chemistry import State
from aimtraj.system.records import System

type Scope = Literal["atom", "molecule", "system"]
# spread(kernel, n, *arguments) calls kernel(start, stop, *arguments) on ranges that cover n rows, perhaps on several
# threads, and returns their results in order.
type Spread = Callable[..., list[Any]]


SCOPES = ("atom", "molecule", "system")  # from the narrowest


def check_property_name(name: str) -> str:
    """Refuse a name that could not be a table, a column and a field of a result."""
    reserved = ("contact", "first", "second", "com_distance", "frames", "times", "flags", "boxes", "positions")
    if not (name.isascii() and name.isidentifier()) or len(name) > 64 or name in reserved:
        raise AimtrajError(f"{name!r} cannot name a property. Give another name, of letters, digits and underscores.")
    return name


@dataclass(frozen=True)
class Card:
    """What a model says of itself."""

    name: str
    elements: Sequence[int]
    atom_units: Mapping[str, str]  # by property
    pair_units: Mapping[str, str] = field(default_factory=dict)
    details: Mapping[str, Any] = field(default_factory=dict)  # JSON: training data, errors, credit
    fingerprint: str = ""  # of the weights


class Reach(NamedTuple):
    """What an atom's values depend on."""

    hops: tuple[float, ...]  # cutoffs in Å, from the last stage of the model to the first
    scope: Scope = "atom"  # the atoms that must be evaluated together with it
    every_pair: bool = False  # whether, without a box, pairs at any distance have a value


@dataclass(frozen=True, eq=False)
class Batch:
    """Frames to evaluate. Arrays by row follow the graph."""

    graph: Graph
    numbers: NDArray[np.int32]  # (rows,)
    reference: NDArray[np.float64]  # (rows,) charges that sum to each molecule's
    states: Sequence[State]  # (F,) molecules, bonds and reference charges of the whole system
    positions: NDArray[np.float64]  # (F, N, 3) of the whole system, as they were given
    raw: bool
    device: str
    spread: Spread
    system: System
    first: State  # of the run's first frame


class Pairs(NamedTuple):
    """Some pairs with a centre in them. Each image of a pair is listed once; an atom's own images, both ways."""

    first: NDArray[np.int32]  # (P,) rows
    second: NDArray[np.int32]  # (P,) rows
    values: NDArray[np.float32]  # (P, pair properties), C order, in the order of the card


@dataclass(frozen=True, eq=False)
class Output:
    """A model's values. Arrays by atom have one entry for each of the graph's centre rows."""

    atoms: Mapping[str, NDArray[np.floating]]  # by property
    pairs: Sequence[Pairs] = ()
    uncertainties: Mapping[str, NDArray[np.floating]] = field(default_factory=dict)  # half-widths of 90% intervals
    outside_domain: NDArray[np.bool_] | None = None
    series: Mapping[str, NDArray[np.floating]] = field(default_factory=dict)  # (F,) each


class Model(Protocol):
    """A model is immutable, pickles, and may be evaluated from several threads at once."""

    @property
    def card(self) -> Card: ...

    def reach(self, raw: bool) -> Reach: ...

    def evaluate(self, batch: Batch) -> Output: ...
