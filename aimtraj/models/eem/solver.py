"""The EEM equations of many molecules in many frames."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aimtraj.kernels.jit import inline, kernel
from aimtraj.kernels.lattice import short_image
from aimtraj.models.eem.parameters import ParameterSet
from aimtraj.models.protocol import Spread

MOST_ATOMS = 12_000  # in one molecule: its matrix takes 1.2 GB, and twice that to solve
_SMALL = 160  # atoms up to which a plain loop beats a call to LAPACK
_LEAST_PIVOT = 1e-3  # relative to the atom's B


class Problem(NamedTuple):
    """M molecules with W atoms in all, in F frames."""

    positions: Any  # (F, N, 3)
    boxes: Any  # (F, 3, 3), with
    inverses: Any  # their inverses; both zero where there is no box
    walk: Any  # (W,) the atoms, molecule by molecule
    parents: Any  # (W,) the earlier place in the walk of a bonded atom, which chooses the image; or -1
    starts: Any  # (M + 1,) into the walk
    totals: Any  # (M,) charges
    types: Any  # (F, W)


def solve(problem: Problem, parameters: ParameterSet, spread: Spread) -> NDArray[np.float64]:
    """(F, W) charges in the order of the walk."""
    constants = *parameters.table, float(parameters.kappa), float(parameters.screening)
    charges = np.empty(problem.types.shape)
    jobs = len(problem.positions) * len(problem.totals)
    solved = np.concatenate(spread(_solve_small, jobs, problem, *constants, charges))
    for job in np.flatnonzero(~solved).tolist():
        frame, molecule = divmod(job, len(problem.totals))
        own = slice(*problem.starts[molecule : molecule + 2])
        matrix = bordered_matrix(problem, parameters, frame, molecule)
        target = np.append(-parameters.table[0, problem.types[frame, own]], problem.totals[molecule])
        try:
            charges[frame, own] = np.linalg.solve(matrix, target)[:-1]
        except np.linalg.LinAlgError:
            charges[frame, own] = np.nan
    return charges


def bordered_matrix(problem: Problem, parameters: ParameterSet, frame: int, molecule: int) -> NDArray[np.float64]:
    """(n + 1, n + 1) one molecule's equations, with the sum of its charges last."""
    n = problem.starts[molecule + 1] - problem.starts[molecule]
    matrix = np.ones((n + 1, n + 1))
    matrix[n, n] = 0
    constants = parameters.table[1], float(parameters.kappa), float(parameters.screening)
    _fill_whole(problem, frame, molecule, *constants, matrix)
    return matrix


@kernel
def whole_positions(problem: Problem, frame: int) -> NDArray[np.float64]:
    """(3, W) with every molecule in one piece."""
    xyz = np.empty((3, len(problem.walk)))
    _gather(problem, frame, 0, len(problem.walk), xyz)
    return xyz


@inline
def _gather(problem: Problem, frame: int, start: int, n: int, xyz: Any) -> None:
    positions, box, inverse = problem.positions[frame], problem.boxes[frame], problem.inverses[frame]
    for k in range(n):
        atom, parent = problem.walk[start + k], problem.parents[start + k] - start
        x, y, z = positions[atom, 0], positions[atom, 1], positions[atom, 2]
        if parent >= 0:
            x, y, z = short_image(x - xyz[0, parent], y - xyz[1, parent], z - xyz[2, parent], box, inverse)
            x, y, z = x + xyz[0, parent], y + xyz[1, parent], z + xyz[2, parent]
        xyz[0, k], xyz[1, k], xyz[2, k] = x, y, z


@inline
def _fill(xyz: Any, types: Any, b: Any, kappa: float, screening: float, matrix: Any) -> None:
    """The upper triangle. Unsigned indices let the loops vectorise."""
    n = np.uint64(len(types))
    for i in range(len(types)):
        x, y, z, after = xyz[0, i], xyz[1, i], xyz[2, i], np.uint64(i + 1)
        matrix[i, i] = b[types[i]]
        if screening:
            for j in range(after, n):
                distance = np.sqrt((xyz[0, j] - x) ** 2 + (xyz[1, j] - y) ** 2 + (xyz[2, j] - z) ** 2)
                matrix[i, j] = kappa * np.sqrt(b[types[i]] * b[types[j]]) / np.cosh(screening * distance)
        else:
            for j in range(after, n):
                matrix[i, j] = kappa / np.sqrt((xyz[0, j] - x) ** 2 + (xyz[1, j] - y) ** 2 + (xyz[2, j] - z) ** 2)


@kernel
def _fill_whole(
    problem: Problem, frame: int, molecule: int, b: Any, kappa: float, screening: float, matrix: Any
) -> None:
    start, n = problem.starts[molecule], len(matrix) - 1
    xyz = np.empty((3, n))
    _gather(problem, frame, start, n, xyz)
    _fill(xyz, problem.types[frame, start : start + n], b, kappa, screening, matrix)
    for i in range(n):
        for j in range(i):
            matrix[i, j] = matrix[j, i]


@kernel
def _solve_small(
    first: int, last: int, problem: Problem, a: Any, b: Any, kappa: float, screening: float, charges: Any
) -> Any:
    """Symmetric elimination without pivoting. Returns which jobs it could do safely."""
    solved = np.zeros(last - first, np.bool_)
    xyz, matrix = np.empty((3, _SMALL)), np.empty((_SMALL, _SMALL + 4))
    for job in range(first, last):
        frame, molecule = divmod(job, len(problem.totals))
        start, total = problem.starts[molecule], problem.totals[molecule]
        n = problem.starts[molecule + 1] - start
        if n == 1:
            charges[frame, start], solved[job - first] = total, True
        if not 1 < n <= _SMALL:
            continue
        types = problem.types[frame, start : start + n]
        _gather(problem, frame, start, n, xyz)
        _fill(xyz, types, b, kappa, screening, matrix)
        for i in range(n):  # two right-hand sides: q = x + χ y
            matrix[i, n], matrix[i, n + 1] = -a[types[i]], 1.0
        if np.isnan(matrix[:n, n].sum()):  # a type that the set lacks
            charges[frame, start : start + n], solved[job - first] = np.nan, True
            continue
        safe, sum_x, sum_y = True, 0.0, 0.0
        for k in range(n):
            safe &= abs(matrix[k, k]) > _LEAST_PIVOT * b[types[k]]
            inverse = matrix[k, k] = 1 / matrix[k, k]
            for i in range(k + 1, n):
                factor = matrix[k, i] * inverse
                for j in range(np.uint64(i), np.uint64(n + 2)):
                    matrix[i, j] -= factor * matrix[k, j]
            sum_x += matrix[k, n] * matrix[k, n + 1] * inverse
            sum_y += matrix[k, n + 1] ** 2 * inverse
        chi, q = (total - sum_x) / sum_y, charges[frame, start : start + n]
        for k in range(n - 1, -1, -1):
            left = matrix[k, n] + chi * matrix[k, n + 1]
            for j in range(np.uint64(k + 1), np.uint64(n)):
                left -= matrix[k, j] * q[j]
            q[k] = left * matrix[k, k]
        solved[job - first] = safe and np.isfinite(chi)
    return solved
