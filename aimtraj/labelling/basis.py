"""Values of Gaussian basis functions on blocks of points, in float32. Lengths are in bohr."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aimtraj.kernels.jit import inline, kernel

if TYPE_CHECKING:
    from pyscf.gto import Mole

_BLOCK = 512
_NEGLIGIBLE = 2e-6  # a primitive below this on a whole block is left out
F32 = np.float32


class Shells(NamedTuple):
    """Contracted Cartesian shells, in PySCF's order."""

    centres: NDArray[np.float64]  # (atoms, 3)
    atom: NDArray[np.int64]  # (shells,)
    momentum: NDArray[np.int64]  # (shells,)
    start: NDArray[np.int64]  # (shells + 1,), into the primitives
    exponent: NDArray[np.float64]  # (primitives,)
    coefficient: NDArray[np.float64]  # (primitives,)
    reach: NDArray[np.float64]  # (primitives,), the squared distance beyond which it is negligible


def shells_of(molecule: Mole) -> Shells:
    """A molecule's basis as flat arrays, with general contractions taken apart."""
    from pyscf.gto import gto_norm

    atoms, momenta, exponents, coefficients = [], [], [], []
    for shell in range(molecule.nbas):
        momentum, exponent = molecule.bas_angular(shell), molecule.bas_exp(shell)
        # libcint folds the spherical harmonic's norm into s and p functions only.
        angular = np.sqrt((2 * momentum + 1) / (4 * np.pi)) if momentum < 2 else 1.0
        for column in molecule.bas_ctr_coeff(shell).T:
            atoms.append(molecule.bas_atom(shell))
            momenta.append(momentum)
            exponents.append(exponent[column != 0])
            coefficients.append((angular * column * gto_norm(momentum, exponent))[column != 0])
    sizes = [len(exponent) for exponent in exponents]
    exponent, coefficient = np.concatenate(exponents), np.concatenate(coefficients)
    decay = np.log(np.maximum(np.abs(coefficient) / _NEGLIGIBLE, np.e))
    reach = (decay + 0.5 * np.repeat(momenta, sizes) * np.log(np.maximum(decay / exponent, 1))) / exponent
    start = np.cumsum([0, *sizes])
    return Shells(molecule.atom_coords(), np.array(atoms), np.array(momenta), start, exponent, coefficient, reach)


class Basis:
    """A molecule's basis functions, evaluated as Cartesian ones."""

    def __init__(self, molecule: Mole) -> None:
        self.shells = shells_of(molecule)
        self.cartesian = np.eye(molecule.nao) if molecule.cart else molecule.cart2sph_coeff()  # (Cartesian, own)

    def blocks(
        self, points: NDArray[np.float64], gradient: bool = False
    ) -> Iterator[tuple[slice, NDArray[np.int64], NDArray[np.float32]]]:
        """Yield a run of points, the Cartesian functions that reach it, and their values.

        Values are (functions, points), or with the gradient (functions, 4 * points). The next block overwrites them.
        """
        parts = 4 if gradient else 1
        buffer = np.empty(len(self.cartesian) * parts * _BLOCK, F32)
        for first in range(0, len(points), _BLOCK):
            block = points[first : first + _BLOCK]
            values = buffer[: len(self.cartesian) * parts * len(block)].reshape(-1, parts, len(block))
            active = _evaluate(self.shells, block, values)
            if len(active):
                yield slice(first, first + len(block)), active, values[: len(active)].reshape(len(active), -1)

    def orbitals(
        self, coefficients: NDArray[np.float64], points: NDArray[np.float64]
    ) -> Iterator[tuple[slice, NDArray[np.float32]]]:
        """Yield a run of points and the orbitals on it, (orbitals, points). Runs where all vanish are left out."""
        expanded = (self.cartesian @ coefficients).astype(F32)
        for run, active, values in self.blocks(points):
            yield run, expanded[active].T @ values

    def density(self, coefficients: NDArray[np.float64], points: NDArray[np.float64]) -> NDArray[np.float64]:
        """The density of doubly occupied orbitals."""
        density = np.zeros(len(points))
        for run, orbitals in self.orbitals(coefficients, points):
            density[run] = 2 * np.einsum("ip,ip->p", orbitals, orbitals)
        return density


def compact_order(points: NDArray[np.float64]) -> NDArray[np.intp]:
    """An order in which runs of points lie close together, so that few functions reach each."""
    from scipy.spatial import cKDTree

    return cKDTree(points, leafsize=_BLOCK // 4, balanced_tree=False, compact_nodes=False).indices


@inline
def decay(x: np.float32) -> np.float32:
    """exp(-x) for x ≥ 0, in a form that vectorises. It stops at exp(-30), which keeps products clear of denormals."""
    t = min(x, F32(30)) * F32(-1.4426950408889634)
    whole = np.floor(t + F32(0.5))
    f = t - whole
    series = F32(9.618437357674640e-3) + f * (F32(1.339887440266574e-3) + f * F32(1.535336188319500e-4))
    series = F32(2.402264791363012e-1) + f * (F32(5.550332471162809e-2) + f * series)
    series = F32(1) + f * (F32(6.931472028550421e-1) + f * series)
    return series * np.int32((np.int32(whole) + 127) << 23).view(np.float32)


@kernel
def _evaluate(shells: Shells, points: NDArray[np.float64], values: NDArray[np.float32]) -> NDArray[np.int64]:
    """Fill the first rows of `values` (functions, 1 or 4, points) and return which functions they are."""
    n = len(points)
    top = max(int(shells.momentum.max()), 1)
    xyz = np.ascontiguousarray(points.T)
    powers = np.ones((3, top + 1, n), F32)
    square, radial, slope = np.empty(n, F32), np.empty(n, F32), np.empty(n, F32)
    active = np.empty(len(values), np.int64)
    rows, function, atom, nearest = 0, 0, -1, F32(0)
    for shell in range(len(shells.atom)):
        if shells.atom[shell] != atom:
            atom = shells.atom[shell]
            square[:] = 0
            for axis in range(3):
                centre = shells.centres[atom, axis]
                for p in range(n):
                    offset = F32(xyz[axis, p] - centre)
                    powers[axis, 1, p] = offset
                    square[p] += offset * offset
                for k in range(2, top + 1):
                    for p in range(n):
                        powers[axis, k, p] = powers[axis, k - 1, p] * powers[axis, 1, p]
            bits, lowest = square.view(np.int32), np.int32(2**31 - 1)  # an integer minimum vectorises
            for p in range(n):
                lowest = min(lowest, bits[p])
            nearest = np.int32(lowest).view(np.float32)
        momentum = shells.momentum[shell]
        reached = False
        for primitive in range(shells.start[shell], shells.start[shell + 1]):
            if shells.reach[primitive] > nearest:
                if not reached:
                    radial[:] = 0
                    slope[:] = 0
                    reached = True
                exponent, coefficient = F32(shells.exponent[primitive]), F32(shells.coefficient[primitive])
                for p in range(n):
                    term = coefficient * decay(exponent * square[p])
                    radial[p] += term
                    slope[p] -= F32(2) * exponent * term
        if not reached:
            function += (momentum + 1) * (momentum + 2) // 2
            continue
        for i in range(momentum, -1, -1):
            for j in range(momentum - i, -1, -1):
                k = momentum - i - j
                out = values[rows]
                for p in range(n):
                    out[0, p] = powers[0, i, p] * powers[1, j, p] * powers[2, k, p] * radial[p]
                for axis in range(values.shape[1] - 1):
                    a, b, c = (i, j, k) if axis == 0 else (j, k, i) if axis == 1 else (k, i, j)
                    own, lower, offsets = powers[axis, a], powers[axis, max(a - 1, 0)], powers[axis, 1]
                    second, third, derivative = powers[(axis + 1) % 3, b], powers[(axis + 2) % 3, c], out[axis + 1]
                    for p in range(n):
                        along = F32(a) * lower[p] * radial[p] + own[p] * offsets[p] * slope[p]
                        derivative[p] = along * second[p] * third[p]
                active[rows] = function
                rows += 1
                function += 1
    return active[:rows]
