"""Three-centre repulsion integrals (μν|P) by McMurchie and Davidson's scheme, vectorised over the fitting functions.

A solid-harmonic Gaussian is a sum of Hermite Gaussians of its own degree only, which keeps the fitting side cheap.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aimtraj.kernels.jit import inline, kernel
from aimtraj.labelling.basis import Shells, shells_of

if TYPE_CHECKING:
    from pyscf.gto import Mole

_PAIR_CUTOFF, _PRIMITIVE_CUTOFF = 1e-6, 1e-9  # on the overlap of absolute values, roughly
_BOYS_STEP, _BOYS_END, _BOYS_TERMS = 1 / 16, 40.0, 5
_BATCH = 2048  # pairs of functions


class _Tables(NamedTuple):
    powers: NDArray[np.int64]  # (terms, 3), every (t, u, v) by degree, then in the order of Cartesian functions
    term: NDArray[np.int64]  # [t, u, v], the inverse
    boys: NDArray[np.float64]  # (arguments, orders + 1); the last column is exp(-T)
    own: NDArray[np.float64]  # [l, Cartesian, function], a shell's functions from its Cartesian ones
    harmonic: NDArray[np.float64]  # the same for solid harmonics
    sizes: NDArray[np.int64]  # [l], functions in a shell


class _Fitting(NamedTuple):
    """The fitting basis's primitives, sorted by angular momentum l."""

    start: NDArray[np.int64]  # (l + 2,)
    centres: NDArray[np.float64]  # (3, primitives)
    exponent: NDArray[np.float64]
    factor: NDArray[np.float64]
    function: NDArray[np.uint32]  # the contracted function of each (l, m, primitive)


class ThreeCentre:
    """The integrals of the pairs of functions that overlap; with `omega`, over erf(ω r) / r."""

    def __init__(self, molecule: Mole, auxiliary: Mole, omega: float = 0.0) -> None:
        self.shells, self.omega, self.width = shells_of(molecule), float(omega), auxiliary.nao
        fitting = shells_of(auxiliary)
        self.fitting = _sorted_primitives(fitting)
        self.tables = _tables(int(self.shells.momentum.max()), int(fitting.momentum.max()), molecule.cart)
        sizes = self.tables.sizes[self.shells.momentum]
        self.pairs, self.offsets, self.first, self.second = _overlapping(self.shells, np.cumsum([0, *sizes]))

    def batches(self) -> Iterator[tuple[slice, NDArray[np.float64]]]:
        """Yield a run of the pairs (`first`, `second`) and its integrals, which the next batch overwrites."""
        edges = np.unique([*np.searchsorted(self.offsets, range(0, self.offsets[-1], _BATCH)), len(self.pairs)])
        buffer = np.empty((np.diff(self.offsets[edges]).max(), self.width))
        for low, high in pairwise(edges):
            out = buffer[: self.offsets[high] - self.offsets[low]]
            _integrate(self.shells, self.pairs[low:high], self.fitting, self.tables, self.omega, out)
            yield slice(self.offsets[low], self.offsets[high]), out


def _tables(top: int, fitting_top: int, cartesian: bool) -> _Tables:
    from pyscf.gto import cart2sph
    from scipy.special import hyp1f1

    degree, highest = 2 * top + fitting_top, max(top, fitting_top)
    powers = np.array(
        [(t, u, n - t - u) for n in range(degree + 1) for t in range(n, -1, -1) for u in range(n - t, -1, -1)]
    )
    term = np.zeros((degree + 1,) * 3, np.int64)
    term[tuple(powers.T)] = np.arange(len(powers))
    arguments, orders = np.arange(0, _BOYS_END + 2 * _BOYS_STEP, _BOYS_STEP), np.arange(degree + _BOYS_TERMS)
    boys = hyp1f1(orders + 0.5, orders + 1.5, -arguments[:, None]) / (2 * orders + 1)
    momenta = np.arange(highest + 1)
    counts = (momenta + 1) * (momenta + 2) // 2
    harmonic = np.zeros((highest + 1, counts[-1], counts[-1]))
    for momentum, count in enumerate(counts):
        harmonic[momentum, :count, : 2 * momentum + 1] = cart2sph(momentum, normalized="sp")
    own, sizes = (np.array([np.eye(counts[-1])] * len(counts)), counts) if cartesian else (harmonic, 2 * momenta + 1)
    return _Tables(powers, term, np.column_stack([boys, np.exp(-arguments)]), own, harmonic, sizes)


def _sorted_primitives(shells: Shells) -> _Fitting:
    shell = np.repeat(np.arange(len(shells.atom)), np.diff(shells.start))
    order = np.argsort(shells.momentum[shell], kind="stable")
    shell, exponent = shell[order], shells.exponent[order]
    momentum, first = shells.momentum[shell], np.cumsum([0, *(2 * shells.momentum + 1)])[shell]
    momenta = range(momentum.max() + 1)
    return _Fitting(
        start=np.searchsorted(momentum, range(len(momenta) + 1)),
        centres=np.ascontiguousarray(shells.centres[shells.atom[shell]].T),
        exponent=exponent,
        factor=2 * np.pi**2.5 * shells.coefficient[order] / exponent * (-0.5 / exponent) ** momentum,
        function=np.concatenate([first[momentum == k] + m for k in momenta for m in range(2 * k + 1)]).astype("u4"),
    )


@inline
def _terms(degree: int) -> int:
    """How many (t, u, v) have at most this degree."""
    return (degree + 1) * (degree + 2) * (degree + 3) // 6


@kernel
def _size(shells: Shells, a: int, b: int, i: int, j: int) -> float:
    """An estimate of the overlap of the absolute values of primitive i of shell a and primitive j of shell b."""
    square = 0.0
    for axis in range(3):
        square += (shells.centres[shells.atom[a], axis] - shells.centres[shells.atom[b], axis]) ** 2
    p = shells.exponent[i] + shells.exponent[j]
    share, width = shells.exponent[j] / p, 1 / np.sqrt(p)
    size = abs(shells.coefficient[i] * shells.coefficient[j]) * np.exp(-shells.exponent[i] * share * square)
    size *= (share * np.sqrt(square) + width) ** shells.momentum[a]
    return size * ((1 - share) * np.sqrt(square) + width) ** shells.momentum[b] * np.pi**1.5 * width**3


@kernel
def _overlapping(shells: Shells, start: NDArray[np.int64]) -> tuple[NDArray[np.int64], ...]:
    """The pairs of shells that overlap, where each starts among the pairs of functions, and those pairs' members."""
    n = len(shells.atom)
    pairs, offsets, count = np.empty((n * n, 2), np.int64), np.zeros(n * n + 1, np.int64), 0
    first, second, row = np.empty(start[-1] ** 2, np.int64), np.empty(start[-1] ** 2, np.int64), 0
    for a in range(n):
        for b in range(a + 1):
            size = 0.0
            for i in range(shells.start[a], shells.start[a + 1]):
                for j in range(shells.start[b], shells.start[b + 1]):
                    size += _size(shells, a, b, i, j)
            if size > _PAIR_CUTOFF:
                for mu in range(start[a], start[a + 1]):
                    for nu in range(start[b], min(start[b + 1], mu + 1)):
                        first[row], second[row] = mu, nu
                        row += 1
                pairs[count, 0], pairs[count, 1], offsets[count + 1] = a, b, row
                count += 1
    return pairs[:count], offsets[: count + 1], first[:row], second[:row]


@kernel
def _integrate(
    shells: Shells, pairs: NDArray[np.int64], fitting: _Fitting, tables: _Tables, omega: float, out: NDArray[np.float64]
) -> None:
    most, top = 0, shells.momentum.max()
    for a, b in pairs:
        primitives = (shells.start[a + 1] - shells.start[a]) * (shells.start[b + 1] - shells.start[b])
        most = max(most, primitives * _terms(shells.momentum[a] + shells.momentum[b]))
    hermite = np.empty((most, len(fitting.function)))
    work = np.empty((len(tables.powers) + len(tables.term) + 6, len(fitting.exponent)))
    along, centre = np.zeros((3, top + 1, top + 1, 2 * top + 2)), np.empty(3)
    out[:] = 0
    row = 0
    for a, b in pairs:
        la, lb = shells.momentum[a], shells.momentum[b]
        here, there = shells.centres[shells.atom[a]], shells.centres[shells.atom[b]]
        primitives = (shells.start[a + 1] - shells.start[a]) * (shells.start[b + 1] - shells.start[b])
        expansion, used = np.zeros((primitives * _terms(la + lb), tables.sizes[la] * tables.sizes[lb])), 0
        for i in range(shells.start[a], shells.start[a + 1]):
            for j in range(shells.start[b], shells.start[b + 1]):
                if _size(shells, a, b, i, j) < _PRIMITIVE_CUTOFF:
                    continue
                p = shells.exponent[i] + shells.exponent[j]
                factor = shells.coefficient[i] * shells.coefficient[j] / p
                for axis in range(3):
                    centre[axis] = (shells.exponent[i] * here[axis] + shells.exponent[j] * there[axis]) / p
                    factor *= np.exp(-shells.exponent[i] * shells.exponent[j] / p * (here[axis] - there[axis]) ** 2)
                    _expand_axis(along[axis], la, lb, p, centre[axis] - here[axis], centre[axis] - there[axis])
                _expand(expansion[used:], along, la, lb, factor, tables)
                _hermite_integrals(hermite[used:], la + lb, p, centre, fitting, tables, omega, work)
                used += _terms(la + lb)
        block = np.dot(expansion[:used].T, hermite[:used])
        for mu in range(tables.sizes[la]):
            for nu in range(mu + 1 if a == b else tables.sizes[lb]):
                source = mu * tables.sizes[lb] + nu
                for column in range(len(fitting.function)):
                    out[row, fitting.function[column]] += block[source, column]
                row += 1


@kernel
def _expand_axis(e: NDArray[np.float64], la: int, lb: int, p: float, from_a: float, from_b: float) -> None:
    """e[i, j, t]: the product of powers i and j along one axis, in Hermite Gaussians."""
    e[0, 0, 0] = 1
    for i in range(la + 1):
        for j in range(0 if i else 1, lb + 1):
            k, m, shift = (i, j - 1, from_b) if j else (i - 1, j, from_a)
            for t in range(i + j + 1):
                raised = e[k, m, t - 1] / (2 * p) if t else 0.0
                e[i, j, t] = raised + shift * e[k, m, t] + ((t + 1) * e[k, m, t + 1] if t < i + j else 0.0)


@kernel
def _expand(
    out: NDArray[np.float64], along: NDArray[np.float64], la: int, lb: int, factor: float, tables: _Tables
) -> None:
    """out[(t, u, v), (μ, ν)]: the products of two primitive shells, in Hermite Gaussians."""
    powers, term, own, first_a, first_b = tables.powers, tables.term, tables.own, _terms(la - 1), _terms(lb - 1)
    for a in range(first_a, _terms(la)):
        for mu in range(tables.sizes[la]):
            if own[la, a - first_a, mu] == 0:
                continue
            for b in range(first_b, _terms(lb)):
                for nu in range(tables.sizes[lb]):
                    weight = factor * own[la, a - first_a, mu] * own[lb, b - first_b, nu]
                    if weight == 0:
                        continue
                    for t in range(powers[a, 0] + powers[b, 0] + 1):
                        x = weight * along[0, powers[a, 0], powers[b, 0], t]
                        for u in range(powers[a, 1] + powers[b, 1] + 1):
                            y = x * along[1, powers[a, 1], powers[b, 1], u]
                            for v in range(powers[a, 2] + powers[b, 2] + 1):
                                z = y * along[2, powers[a, 2], powers[b, 2], v]
                                out[term[t, u, v], mu * tables.sizes[lb] + nu] += z


@kernel
def _hermite_integrals(
    out: NDArray[np.float64],
    degree: int,
    p: float,
    centre: NDArray[np.float64],
    fitting: _Fitting,
    tables: _Tables,
    omega: float,
    work: NDArray[np.float64],
) -> None:
    """out[(t, u, v), (l, m, primitive)]: Hermite Gaussians at `centre`, up to a degree, with all fitting primitives."""
    powers, term, harmonic = tables.powers, tables.term, tables.harmonic
    offsets, scratch, seeds, r = work[:3], work[3:6], work[6 : 6 + len(term)], work[6 + len(term) :]
    column = np.uint64(0)
    for momentum in range(len(fitting.start) - 1):
        first, n = np.uint64(fitting.start[momentum]), np.uint64(fitting.start[momentum + 1] - fitting.start[momentum])
        top = degree + momentum
        for axis in range(3):
            origin = centre[axis]
            for k in range(n):
                offsets[axis, k] = origin - fitting.centres[axis, first + k]
        _boys_terms(seeds, top, p, offsets, fitting, first, n, tables.boys, omega, scratch)
        # R of order `order` overwrites that of the order above, highest degree first.
        for order in range(top, -1, -1):
            for index in range(_terms(top - order) - 1, 0, -1):
                t, u, v = powers[index, 0], powers[index, 1], powers[index, 2]
                if t:
                    axis, count, one, two = 0, t - 1.0, term[t - 1, u, v], term[max(t - 2, 0), u, v]
                elif u:
                    axis, count, one, two = 1, u - 1.0, term[0, u - 1, v], term[0, max(u - 2, 0), v]
                else:
                    axis, count, one, two = 2, v - 1.0, term[0, 0, v - 1], term[0, 0, max(v - 2, 0)]
                for k in range(n):
                    r[index, k] = offsets[axis, k] * r[one, k] + count * r[two, k]
            for k in range(n):
                r[0, k] = seeds[order, k]
        for m in range(2 * momentum + 1):
            fresh = True
            for c in range(_terms(momentum - 1), _terms(momentum)):
                weight = harmonic[momentum, c - _terms(momentum - 1), m]
                for index in range(_terms(degree) if weight else 0):
                    t, u, v = powers[index, 0], powers[index, 1], powers[index, 2]
                    source = term[t + powers[c, 0], u + powers[c, 1], v + powers[c, 2]]
                    if fresh:
                        for k in range(n):
                            out[index, column + k] = weight * r[source, k]
                    else:
                        for k in range(n):
                            out[index, column + k] += weight * r[source, k]
                fresh &= weight == 0
            column += n


@inline
def _boys_terms(
    seeds: NDArray[np.float64],
    top: int,
    p: float,
    offsets: NDArray[np.float64],
    fitting: _Fitting,
    first: np.uint64,
    n: np.uint64,
    boys: NDArray[np.float64],
    omega: float,
    scratch: NDArray[np.float64],
) -> None:
    """seeds[order, primitive] = prefactor (-2α)^order F_order(α R²), for n primitives from `first`."""
    blur = 1 / omega**2 if omega else 0.0
    for k in range(n):
        q = fitting.exponent[first + k]
        alpha = p * q / (p + q + blur * p * q)
        square = offsets[0, k] ** 2 + offsets[1, k] ** 2 + offsets[2, k] ** 2
        scratch[0, k], scratch[1, k] = alpha, alpha * square
    for k in range(n):
        scratch[2, k] = fitting.factor[first + k] * np.sqrt(scratch[0, k] / (p * fitting.exponent[first + k]))
    for k in range(n):
        seeds[0, k] = scratch[2, k] * np.sqrt(np.pi / 4 / max(scratch[1, k], 1.0))
    for order in range(top):
        for k in range(n):
            seeds[order + 1, k] = -(2 * order + 1) * seeds[order, k] * scratch[0, k] / max(scratch[1, k], 1.0)
    for k in range(n):
        argument = scratch[1, k]
        if argument < _BOYS_END:  # too near for the asymptotic form above
            node = np.uint64(argument / _BOYS_STEP + 0.5)
            step, value, tail = node * _BOYS_STEP - argument, 0.0, 0.0
            for j in range(_BOYS_TERMS - 1, -1, -1):
                value = boys[node, np.uint64(top + j)] + value * (step / (j + 1))
                tail = 1 + tail * (step / (j + 1))
            tail *= boys[node, -1]
            for order in range(top, 0, -1):
                seeds[order, k] = value
                value = (2 * argument * value + tail) * (1 / (2 * order - 1))
            factor = scratch[2, k]
            seeds[0, k] = factor * value
            for order in range(1, top + 1):
                factor *= -2 * scratch[0, k]
                seeds[order, k] *= factor
