"""The head, written once. Called from Python it runs on torch; called from a kernel, on the fused primitives."""

from typing import Any

from numba.extending import register_jitable

from aimtraj.kernels.jit import OPTIONS
from aimtraj.models.heads.primitives import activate, dot, linear
from aimtraj.models.heads.weights import Head


@register_jitable(**OPTIONS)
def finish(summed: Any, head: Head, k: int) -> Any:
    """The values (n,) of network `k` from the sums (n, H) of its first layer."""
    x = activate(summed, int(head.activations[0, k]))
    for n in range(len(head.hidden)):
        x = activate(linear(x, head.hidden[n, k], head.biases[n + 1, k]), int(head.activations[n + 1, k]))
    return dot(x, head.readout[k]) + head.offset[k]
