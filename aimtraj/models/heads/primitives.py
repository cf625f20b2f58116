"""Dense layers in plain torch: for training, the GPU, and as the oracle of their twins in `fused`."""

import math
from typing import Any

from aimtraj.models.heads.weights import ACTIVATIONS, EXPONENTIAL, LINEAR, SHIFTED_SOFTPLUS


def activate(x: Any, activation: int) -> Any:
    """One of `ACTIVATIONS`, applied to an array that the caller no longer needs."""
    from torch.nn import functional

    if activation == SHIFTED_SOFTPLUS:
        return functional.softplus(x) - math.log(2)
    if activation in (LINEAR, EXPONENTIAL):
        return x if activation == LINEAR else x.exp()
    return getattr(functional, ACTIVATIONS[activation])(x)


def linear(x: Any, weight: Any, bias: Any) -> Any:
    """x @ weight + bias"""
    return bias.addmm(x, weight)


def dot(x: Any, weight: Any) -> Any:
    """Each row times a vector."""
    return x @ weight
