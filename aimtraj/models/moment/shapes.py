"""Functions of an edge, in arithmetic that numbers, SIMD vectors and torch tensors share."""

from typing import Any

from numba.extending import register_jitable

from aimtraj.kernels.jit import OPTIONS

_shared = register_jitable(forceinline=True, **OPTIONS)


@_shared
def harmonics(x: Any, y: Any, z: Any) -> tuple[Any, Any, Any, Any, Any]:
    """The five real solid harmonics of degree 2, whose squares sum to 1 on the unit sphere."""
    sx, sy = x * 1.7320508075688772, y * 1.7320508075688772
    return sx * y, sy * z, sx * z, (sx * x - sy * y) * 0.5, z * z - (x * x + y * y) * 0.5


@_shared
def spline_weights(t: Any) -> tuple[Any, Any, Any]:
    """The three quadratic B-splines that are not zero a fraction `t` of the way between two knots."""
    return (1.0 - t) * (1.0 - t) * 0.5, 0.5 + t * (1.0 - t), t * t * 0.5


@_shared
def fade(t: Any) -> Any:
    """From 0 to 1 as `t` goes from 0 to 1, level at both ends."""
    return t * t * (3.0 - t * 2.0)
