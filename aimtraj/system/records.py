"""The plain data that adapters hand to the engine. Units are Å, ps and e."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from enum import IntFlag
from typing import Self

import numpy as np
from numpy.typing import NDArray

from aimtraj.system.elements import SYMBOLS

type Indices = NDArray[np.integer]


class Flag(IntFlag):
    """What is special about a frame."""

    INVALID = 1  # its coordinates cannot be used, and its values are NaN
    TIME_REWOUND = 2  # its time is not later than an earlier frame's, as after a restart
    BONDS_CHANGED = 4  # its bonds are not the first frame's
    OUTSIDE_DOMAIN = 8  # a reported atom is unlike anything that the model was trained on


@dataclass(frozen=True, eq=False)
class Atoms:
    """Real atoms in the order of the topology: no virtual sites, Drude particles or excluded atoms."""

    indices: Indices  # in the user's topology, ascending
    numbers: NDArray[np.int32]
    names: NDArray[np.str_]
    resnames: NDArray[np.str_]
    resids: Indices
    segids: NDArray[np.str_]
    residues: Indices  # unlike resids, distinct for each residue

    @classmethod
    def from_numbers(cls, numbers: NDArray[np.int32]) -> Self:
        """Atoms with no topology: one residue, and each named for its element."""
        n = len(numbers)
        zeros = np.zeros(n, np.int64)
        return cls(
            np.arange(n), numbers, np.array(SYMBOLS)[numbers], np.full(n, "UNK"), zeros + 1, np.full(n, ""), zeros
        )

    def __len__(self) -> int:
        return len(self.indices)

    def take(self, rows: Indices) -> Self:
        """The atoms in these rows."""
        return type(self)(*(getattr(self, column.name)[rows] for column in fields(self)))

    def rows(self, indices: Indices) -> Indices:
        """The rows of these topology indices, all of which must be present."""
        return np.searchsorted(self.indices, indices)

    def residue_names(self, rows: Indices) -> list[str]:
        """Distinct names for these atoms' residues: ALA12, with the segment if need be, then a number."""
        resnames, resids = self.resnames[rows].tolist(), self.resids[rows].tolist()
        names = [f"{name}{'_' * name[-1:].isdigit()}{resid}" for name, resid in zip(resnames, resids, strict=True)]
        segids = self.segids[rows].tolist()
        if len(set(names)) < len(names) and len(set(segids)) > 1:
            names = [f"{segid}.{name}" for segid, name in zip(segids, names, strict=True)]
        seen: Counter[str] = Counter()
        for place, name in enumerate(names):
            seen[name] += 1
            if seen[name] > 1:
                names[place] = f"{name}#{seen[name]}"
        return names

    def describe(self, row: int) -> str:
        """An atom as messages name it."""
        residue = "" if self.resnames[row] == "UNK" else f" of {self.resnames[row]} {self.resids[row]}"
        return f"atom {self.indices[row]} ({self.names[row]}{residue})"


@dataclass(frozen=True, eq=False)
class System:
    """The atoms and what is known of their charge. What is not stated here comes from valences."""

    atoms: Atoms
    topology_charges: NDArray[np.floating] | None = None  # partial or formal, with each site's added to its parent
    total_charge: int | None = None  # the user's
    molecule_charges: Sequence[tuple[Indices, int]] = ()  # the user's: each molecule with one of these rows has this
    source: str = ""  # the file, for messages


@dataclass(frozen=True, eq=False)
class Frames:
    """Consecutive frames of a system's atoms. The engine keeps these arrays, so they must not be reused."""

    positions: NDArray[np.floating]  # (F, N, 3), C order; float32 or float64
    boxes: NDArray[np.float64]  # (F, 3, 3), a lattice vector in each row; zeros where there is no box
    frames: NDArray[np.int64]  # (F,), numbers in the trajectory
    times: NDArray[np.float64]  # (F,), NaN where unknown
    first_row: int = 0  # where the first of them goes in the result
    flags: NDArray[np.uint8] | None = None  # (F,), what the reader noticed
    series: Mapping[str, NDArray[np.generic]] = field(default_factory=dict)  # (F,) each: step, replica, state

    @classmethod
    def single(cls, positions: NDArray[np.floating], box: NDArray[np.float64] | None = None) -> Self:
        """One structure."""
        boxes = np.zeros((1, 3, 3)) if box is None else box[None]
        return cls(np.ascontiguousarray(positions)[None], boxes, np.zeros(1, np.int64), np.full(1, np.nan))

    def __len__(self) -> int:
        return len(self.frames)

    def take(self, rows: slice | Indices) -> Self:
        """Some of the frames."""
        first_row = self.first_row + (rows.start or 0 if isinstance(rows, slice) else int(rows[0]))
        flags = None if self.flags is None else self.flags[rows]
        series = {name: values[rows] for name, values in self.series.items()}
        return type(self)(
            self.positions[rows], self.boxes[rows], self.frames[rows], self.times[rows], first_row, flags, series
        )


@dataclass(frozen=True, eq=False)
class Request:
    """What to compute for each frame. Atoms are rows of `System.atoms`."""

    reported: Indices  # in the order of the result's columns; may be empty
    groups: Mapping[str, Indices] = field(default_factory=dict)
    contacts: Sequence[tuple[str, str]] | None = None  # None: every pair of groups
    pairs: Indices = field(default_factory=lambda: np.zeros((0, 2), np.int64))  # (K, 2), kept one by one
    contacts_only: bool = False  # no atom or group values, so only the smaller side of each contact is evaluated
    terms: bool = True  # keep each contact's pair terms
    position_stride: int = 10  # keep the positions in every n-th row of the result; 0: in none
