"""Labels as the tensors that the moment network trains on."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from aimtraj.errors import AimtrajWarning
from aimtraj.labels import Label
from aimtraj.neighbors import build_graph
from aimtraj.system.chemistry import Chemistry
from aimtraj.system.records import Atoms, System


class Example(NamedTuple):
    """One structure, or several end to end. Pairs are all those within the pair cutoff, each once."""

    numbers: Any  # (N,)
    reference: Any  # (N,) charges
    charges: Any  # (N,)
    localization: Any  # (N,)
    directions: Any  # (P, 3)
    distances: Any  # (P,)
    delocalization: Any  # (P,)
    between: Any  # (P,) whether the atoms are in different molecules
    first: Any  # (P,) atoms
    second: Any  # (P,) atoms
    structure: Any  # (P,)


def prepare(label: Label, cutoff: float) -> Example:
    """A label with the reference charges and pairs that the engine would give its structure."""
    positions, box, n = label.positions[None].astype(float), np.zeros((1, 3, 3)), len(label.numbers)
    with warnings.catch_warnings(action="ignore", category=AimtrajWarning):
        chemistry = Chemistry(
            System(Atoms.from_numbers(label.numbers), total_charge=label.total_charge), *positions, *box
        )
    graph = build_graph(positions, box)
    edges = graph.edges(cutoff, half=True)
    first, second = graph.atoms[edges.centres].astype(int), graph.atoms[edges.neighbours].astype(int)
    low, high = np.minimum(first, second), np.maximum(first, second)
    return Example(
        label.numbers.astype(int),
        chemistry.states(graph, positions, [None])[0].reference.astype(np.float32),
        label.charges,
        label.localization,
        edges.directions,
        edges.distances,
        label.delocalization[low * (2 * n - low - 3) // 2 + high - 1].astype(np.float32),
        label.molecule[first] != label.molecule[second],
        first,
        second,
        np.zeros(len(first), int),
    )


def collate(examples: Sequence[Any], device: str = "cpu") -> Any:
    """Join examples, or other records with `numbers`, `first`, `second` and `structure`, into a batch of tensors."""
    batch = type(examples[0])(*map(np.concatenate, zip(*examples, strict=True)))
    structure = np.repeat(np.arange(len(examples)), [len(example.first) for example in examples])
    offsets = np.cumsum([0, *(len(example.numbers) for example in examples)])[structure]
    batch = batch._replace(first=batch.first + offsets, second=batch.second + offsets, structure=structure)
    return type(batch)(*(torch.from_numpy(array).to(device) for array in batch))
