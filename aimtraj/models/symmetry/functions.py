"""Sets of symmetry functions, and their terms in arithmetic that SIMD vectors and torch tensors share.

With f the cosine cutoff and g(r) = exp(-η (r - r_s)²), the terms of an atom i are

=========  ========================================================================
radial 1   g(ij) f(ij)
radial 2   the same times Z_j
angular 1  2^(1-ξ) (1 + λ cos θ)^ξ g(ij) g(ik) g(jk) f(ij) f(ik) f(jk), for j < k
angular 2  the same without g(jk) f(jk)
angular 3  2^(1-ξ) (1 + cos(θ - θ_s))^ξ g((ij + ik) / 2) f(ij) f(ik)
angular 4  angular 1 times Z_j Z_k
=========  ========================================================================
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from aimtraj.kernels.jit import OPTIONS

_shared = register_jitable(forceinline=True, **OPTIONS)
WEIGHTED = {"radial": 2, "angular": 4}  # the types that weigh neighbours by Z instead of keeping elements apart


class Terms(NamedTuple):
    """The radial or the angular functions of S species, whose neighbours fall into C classes."""

    kind: int
    cutoff: float
    classes: Any  # (S,)
    weights: Any  # (S,)
    starts: Any  # (S * blocks + 1,) each block's first function: C blocks a species if radial, else C * C
    parameters: Any  # (functions, 5): r_s, η, ξ, and the factors of cos θ and sin θ
    columns: Any  # (functions,) in the atom's features
    reach: Any  # (S,) the distance beyond which no term of a centre counts


def terms_of(
    settings: Mapping[str, Any], elements: Sequence[int], negligible: float = 1e-12
) -> tuple[Terms, Terms, NDArray[np.int64]]:
    """The radial and angular terms, and how many features each species has.

    `settings["radial"]` and `settings["angular"]` hold a `type`, a `cutoff` and `functions`, whose rows are
    (centre, neighbour, r_s, η) and (centre, neighbour, neighbour, r_s, ξ, η, λ or θ_s). Species count from 0.
    """
    n, found = len(elements), []
    widths = np.zeros(n, np.int64)
    for name, ends in (("radial", 1), ("angular", 2)):
        kind, cutoff = int(settings[name]["type"]), float(settings[name]["cutoff"])
        rows = np.array(settings[name]["functions"], float).reshape(-1, 1 + 3 * ends)
        classes = 1 if kind == WEIGHTED[name] else n
        blocks = np.ravel_multi_index(tuple(rows[:, : 1 + ends].T.astype(int)), (n, *[classes] * ends))
        rows = rows[np.argsort(blocks, kind="stable")]
        starts = np.searchsorted(np.sort(blocks), np.arange(n * classes**ends + 1))
        centres, parameters = rows[:, 0].astype(int), np.zeros((len(rows), 5), np.float32)
        if ends == 1:
            parameters[:, :2] = rows[:, 2:]
        else:
            shape = (np.cos(rows[:, 6]), np.sin(rows[:, 6])) if kind == 3 else (rows[:, 6], 0 * rows[:, 6])
            parameters[:] = np.column_stack([rows[:, 3], rows[:, 5], rows[:, 4], *shape])
        columns = widths[centres] + np.arange(len(rows)) - starts[centres * classes**ends]
        widths += np.bincount(centres, minlength=n)
        far = parameters[:, 0] + np.sqrt(-np.log(negligible) / np.maximum(parameters[:, 1], 1e-9))
        reach = np.zeros(n)
        np.maximum.at(reach, centres, np.minimum(far * (2 if ends == 2 and kind == 3 else 1), cutoff))
        weights = np.array(elements if kind == WEIGHTED[name] else [1] * n, np.float32)
        found.append(Terms(kind, cutoff, np.arange(n) % classes, weights, starts, parameters, columns, reach))
    return found[0], found[1], widths


@_shared
def cosine_cutoff(left: Any) -> Any:
    """(1 + cos(π r / cutoff)) / 2, from `left` = 1 - r / cutoff, to float32's precision however small it is."""
    x = left * 1.5707963267948966
    t = x * x
    sine = x * (1.0 + t * (-1 / 6 + t * (1 / 120 + t * (-1 / 5040 + t * (1 / 362880 + t * -2.47e-8)))))
    return sine * sine


@_shared
def lengths(kind: int, ij: Any, ik: Any, jk: Any) -> tuple[Any, Any]:
    """A triplet's mean length and scatter: its Gaussians multiply to exp(-η (count (mean - r_s)² + scatter))."""
    if kind == 2 or kind == 3:
        return (ij + ik) * 0.5, (ij - ik) * (ij - ik) * (0.5 if kind == 2 else 0.0)
    return (ij + ik + jk) * (1 / 3), ((ij - ik) * (ij - ik) + (ij - jk) * (ij - jk) + (ik - jk) * (ik - jk)) * (1 / 3)


@_shared
def gaussian_count(kind: int) -> int:
    """How many Gaussians an angular term has. With three, it also has the cutoff of the far side."""
    return 1 if kind == 3 else 2 if kind == 2 else 3
