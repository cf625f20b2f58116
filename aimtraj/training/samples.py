"""Structures as the arrays that a network of one property trains on."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from aimtraj.models.symmetry.features import by_atom
from aimtraj.models.symmetry.functions import Terms
from aimtraj.neighbors import build_graph
from aimtraj.system.chemistry import Chemistry
from aimtraj.training.data import Structure


class Sample(NamedTuple):
    """One structure, or several end to end. Pairs are each listed once. T is N or P, as the property has it."""

    numbers: Any  # (N,)
    species: Any  # (N,)
    reference: Any  # (N,) charges
    functions: Any  # (N, F) symmetry functions; F is 0 for other bodies
    sizes: Any  # (structures,) how many of the T values each has
    directions: Any  # (P, 3)
    distances: Any  # (P,)
    first: Any  # (P,) atoms
    second: Any  # (P,) atoms
    structure: Any  # (P,)
    targets: Any  # (T,) NaN where unknown
    scale: Any = None  # (T,) times the envelope and the head's output, this fits the targets less their shift
    envelope: Any = None


class Sampler(NamedTuple):
    """How structures become samples."""

    name: str
    of_pairs: bool
    species: Mapping[int, int]  # by atomic number
    reach: float  # the longest pair that the network or the property needs
    terms: tuple[Terms, Terms, Any] | None  # of symmetry functions

    def __call__(self, structure: Structure, chemistry: Chemistry) -> Sample:
        positions, n = structure.positions[None].astype(float), len(structure.numbers)
        graph = build_graph(positions, np.zeros((1, 3, 3)) if structure.box is None else structure.box[None])
        species = np.array([self.species[z] for z in structure.numbers.tolist()])
        edges = graph.edges(self.reach, half=True)
        # An atom's own images come in both directions, and the networks add the way back themselves.
        kept = edges.once()
        first, second = (graph.atoms[rows[kept]].astype(int) for rows in (edges.centres, edges.neighbours))
        targets = (structure.pairs if self.of_pairs else structure.atoms)[self.name]
        if self.of_pairs:
            low, high = np.minimum(first, second), np.maximum(first, second)
            targets = targets[low * (2 * n - low - 3) // 2 + high - 1]
        reference = chemistry.states(graph, positions, [None])[0].reference.astype(np.float32)
        functions = by_atom(graph, species, *self.terms) if self.terms else np.zeros((n, 0), np.float32)
        atoms = structure.numbers.astype(int), species, reference, functions
        pairs = edges.directions[kept], edges.distances[kept], first, second, np.zeros(len(first), int)
        return Sample(*atoms, np.array([len(targets)]), *pairs, np.asarray(targets, float))


def joined(samples: Sequence[Sample], *names: str) -> list[Any]:
    """Some fields of all the samples, end to end."""
    return [np.concatenate([getattr(sample, name) for sample in samples]) for name in names]
