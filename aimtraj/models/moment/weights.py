"""The network's weights, as NumPy arrays or torch tensors. F is features per atom, C channels, H the pair width."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

# Functions of distance are quadratic B-splines of a pair's stretch: its length less the two radii.
# Rare elements so borrow from common ones, and kernels evaluate the splines exactly from a small table.
FIRST_KNOT, KNOT_SPACING, KNOTS = -1.2, 0.2, 36
PAIR_FADE = 1.5  # Å before the cutoff over which pair values fall to 0
# The network is a polynomial of high degree, and would run away on a geometry far from any that it has seen.
# Sane structures stay within these bounds.
LARGEST_REFERENCE, LARGEST_SIGNAL, LARGEST_TRANSFER = 1.0, 8.0, 2.0


class Dense(NamedTuple):
    weight: Any  # (inputs, outputs)
    bias: Any


class Layer(NamedTuple):
    """One round of messages."""

    cutoff: float
    radial: Any  # (KNOTS, 5, C): for moments 0, 1 and 2; for the neighbour's vector along the edge, and as it is
    mix: Any  # (2, C, C) for moments 1 and 2, before their invariants are taken
    hidden: Dense  # from F + 4C
    update: Dense  # to F
    gates: Dense  # from F to the message's scalars, and a gate for each of its other moments
    send: Any  # (1, C, C) for the next layer's vectors, or (2, C, H) for the pair head's moments 1 and 2


class PairHead(NamedTuple):
    cutoff: float
    radial: Any  # (KNOTS, 2, H): added to each atom's view of the other, and to the hidden layer
    decay: Any  # (KNOTS, 2): logarithms of the typical δ and transfer
    hidden: Any  # (3H, H)
    readout: Any  # (2, H): to log δ and the transfer


class Weights(NamedTuple):
    embedding: Any  # (elements, 2, F): the first features, and their change with the reference charge
    send: Dense  # from F to the first layer's scalars
    layers: tuple[Layer, ...]
    pairs: PairHead
    whitening: Dense  # features to coordinates in which the training atoms have unit variance


def flatten(node: Any, prefix: str = "") -> dict[str, Any]:
    """The arrays by their dotted names."""
    if not isinstance(node, tuple):
        return {} if isinstance(node, float) else {prefix[:-1]: node}
    names = getattr(node, "_fields", range(len(node)))
    return {
        key: x for name, child in zip(names, node, strict=True) for key, x in flatten(child, f"{prefix}{name}.").items()
    }


def assemble(arrays: Mapping[str, Any], cutoffs: list[float], convert: Callable[[Any], Any] = lambda x: x) -> Weights:
    """The inverse of `flatten`. The cutoffs are the layers', then the pair head's."""

    def part(kind: Any, prefix: str, **known: Any) -> Any:
        for name in (name for name in kind._fields if name not in known):
            key = prefix + name
            known[name] = (
                convert(arrays[key]) if key in arrays else part(Dense, f"{key}.") if kind is not Dense else arrays[key]
            )
        return kind(**known)

    layers = tuple(part(Layer, f"layers.{k}.", cutoff=float(cutoff)) for k, cutoff in enumerate(cutoffs[:-1]))
    return part(Weights, "", layers=layers, pairs=part(PairHead, "pairs.", cutoff=float(cutoffs[-1])))
