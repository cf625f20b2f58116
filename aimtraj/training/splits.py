"""Which structures train, validate and test."""

import warnings
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

import numpy as np

from aimtraj.errors import AimtrajError, AimtrajWarning
from aimtraj.system.records import Indices

_FEWEST_SYSTEMS = 10  # below this, a held-out molecule says nothing about the rest
_ROUNDS = 6  # bonds out to which two graphs are compared


class Split(NamedTuple):
    """Positions in the data."""

    training: Indices
    validation: Indices
    test: Indices


def bond_graph(numbers: Indices, bonds: Indices) -> str:
    """A name for a set of molecules, whatever their conformation and the order of their atoms."""
    colours = numbers.astype(np.uint64)
    for _ in range(_ROUNDS):
        colours *= np.uint64(0x9E3779B97F4A7C15)
        colours ^= colours >> np.uint64(29)
        sent, colours = colours, colours * np.uint64(7)
        np.add.at(colours, bonds.ravel(), sent[bonds[:, ::-1].ravel()])
    return sha256(np.sort(colours)).hexdigest()


def draw_split(systems: Sequence[str], validation: float, test: float, seed: int, by_molecule: bool) -> Split:
    """Hold out about these shares of the structures, keeping those of one system together if `by_molecule`."""
    names, groups = np.unique(systems, return_inverse=True)
    if by_molecule and len(names) < _FEWEST_SYSTEMS:
        warnings.warn(
            f"The data hold only {len(names)} distinct molecules, so they are split by structure, and the errors say "
            "nothing of other molecules.",
            AimtrajWarning,
            stacklevel=2,
        )
    if not by_molecule or len(names) < _FEWEST_SYSTEMS:
        groups = np.arange(len(systems))
    sizes = np.bincount(groups)
    order, sides = np.random.default_rng(seed).permutation(len(sizes)), np.zeros(len(sizes), int)
    for side, share in ((1, validation), (2, test)):
        room = share * len(systems)
        for group in order[sides[order] == 0]:
            if sizes[group] <= 2 * room:
                sides[group], room = side, room - sizes[group]
        if share and side not in sides and not sides.all():
            sides[min(order[sides[order] == 0], key=lambda group: sizes[group])] = side
    split = Split(*(np.flatnonzero(sides[groups] == side) for side in range(3)))
    if not len(split.training):
        raise AimtrajError(f"{len(systems)} structures are too few to train, validate and test on. Give more.")
    return split


def read_split(path: Path, n: int) -> Split:
    """A split as SchNet4AIM saves it: `train_idx`, `val_idx` and `test_idx` in an .npz file."""
    remedy = "Give split = 'molecule', 'structure', or an .npz file with train_idx, val_idx and test_idx."
    try:
        with np.load(path) as file:
            parts: Any = [np.asarray(file[f"{name}_idx"], int).ravel() for name in ("train", "val", "test")]
    except (OSError, ValueError, KeyError, TypeError, BadZipFile) as error:
        raise AimtrajError(f"Cannot read the split {path} ({error}). {remedy}") from error
    every = np.concatenate(parts)
    if not (len(parts[0]) and len(parts[1])) or len(set(every)) < len(every) or every.min() < 0 or every.max() >= n:
        raise AimtrajError(
            f"{path} does not split these {n} structures. Each may be listed once, counting from 0, and there must be "
            "some for training and for validation."
        )
    return Split(*parts)
