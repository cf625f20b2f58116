"""The schemes of NNAIMGUI (Gallegos et al., doi:10.1021/acs.jcim.3c00597).

With ΔQ the error in the sum, schemes 1-11 and weight functions take ΔQ w_A |q_A| / Σ w_B |q_B| from atom A.
"""

import inspect
import warnings
from collections.abc import Callable, Mapping
from dataclasses import asdict
from hashlib import sha256
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from aimtraj.equilibration.factors import STATISTICS, by_element
from aimtraj.equilibration.iterative import Iterative
from aimtraj.errors import AimtrajError, AimtrajWarning
from aimtraj.system.elements import SYMBOLS, atomic_numbers

type SchemeLike = str | int | Iterative | Callable[..., ArrayLike]
type Statistics = Mapping[str, Mapping[str, float]]

# In the paper's order. The name of a weighted scheme lists the factors of its weight; it is divided by "range".
SCHEMES = (
    *("none", "constant", "charge", "population", "sanderson", "pauling", "sigma", "bias", "bias-sigma"),
    *("bias-population-range", "bias-population", "bias-sigma-population-range"),
    *("iterative-atomic", "iterative-elemental"),
)
_ITERATIVE = {"iterative-atomic": Iterative("atom"), "iterative-elemental": Iterative("element")}
_ARGUMENTS = {
    **dict.fromkeys(("charges", "charge", "q"), "charges"),
    **dict.fromkeys(("elements", "symbols"), "elements"),
    **dict.fromkeys(("numbers", "atomic_numbers", "z"), "numbers"),
}


class Scheme:
    """A scheme by name, number, options or weight function, with a model's error statistics."""

    def __init__(self, scheme: SchemeLike, statistics: Statistics | None = None) -> None:
        self._rule: Any = scheme if isinstance(scheme, Iterative) or callable(scheme) else _name(scheme)
        if isinstance(self._rule, str):
            self._rule = _ITERATIVE.get(self._rule, self._rule)
        factors = self._rule.split("-") if isinstance(self._rule, str) else []
        factors = ["bias", "sigma"] if isinstance(self._rule, Iterative) else factors
        own = [factor for factor in factors if factor not in ("none", "constant", "charge", "population")]
        self._tables = {factor: by_element(factor, statistics or {}) for factor in own}
        self._factors, self._unmeasured = factors, not statistics and not STATISTICS.keys().isdisjoint(factors)

    @property
    def description(self) -> dict[str, Any]:
        """Everything that decides the scheme's results, as JSON."""
        if callable(self._rule):
            return {"scheme": getattr(self._rule, "__name__", "function"), "digest": _digest(self._rule)}
        tables = b"".join(table.tobytes() for table in self._tables.values())
        digest = {"digest": sha256(tables).hexdigest()[:16]} if tables else {}
        if isinstance(self._rule, Iterative):
            return {"scheme": SCHEMES[12 + (self._rule.per == "element")], **asdict(self._rule), **digest}
        return {"scheme": self._rule, **digest}

    def __call__(self, charges: Any, numbers: Any, groups: Any, totals: Any) -> NDArray[np.float64]:
        """Charges (F, N) of atoms with `numbers` (N,), corrected so that each of `groups` (F, N) has its total."""
        if self._rule == "none":
            return charges
        shape, groups = charges.shape, groups.ravel()
        excess = np.bincount(groups, charges.ravel(), len(totals)) - totals
        if self._unmeasured and np.abs(excess).max() > 1e-4:
            warnings.warn(
                "This scheme weighs elements by the model's error statistics, and there are none, so all count alike. "
                "Choose one of schemes 1-5, or a model whose card has statistics.",
                AimtrajWarning,
                stacklevel=2,
            )
        if isinstance(self._rule, Iterative):
            noise = self._tables["bias"], self._tables["sigma"]
            moves = self._rule.walk(charges.ravel(), np.tile(numbers, shape[0]), groups, excess, *noise)
            charges, shares = charges.ravel() + moves, np.abs(moves)
            excess += np.bincount(groups, moves, len(totals))
        else:
            charges, shares = charges.ravel(), np.abs(self._weights(charges, numbers) * charges).ravel()
        # Where every share is zero, as for a lone atom with no charge, all take the same.
        shares = np.where(np.bincount(groups, shares)[groups] > 0, shares, 1)
        return (charges - excess[groups] * shares / np.bincount(groups, shares)[groups]).reshape(shape)

    def _weights(self, charges: Any, numbers: Any) -> Any:
        if callable(self._rule):
            return np.array([_call(self._rule, frame, numbers) for frame in charges])
        weights = np.ones(len(numbers))
        for factor in self._factors:
            if factor in ("charge", "population"):
                weights = weights * (charges if factor == "charge" else numbers - charges)
            elif factor != "constant":
                values = self._tables[factor][numbers]
                for z in numbers[np.isnan(values)][:1]:
                    raise AimtrajError(f"The scheme {factor} has no value for {SYMBOLS[z]}. Choose another scheme.")
                weights = weights / values if factor == "range" else weights * values
        return weights


def equilibrate(
    elements: Any,
    charges: ArrayLike,
    total: float,
    scheme: SchemeLike = "constant",
    statistics: Statistics | None = None,
) -> NDArray[np.float64]:
    """Correct charges from any source so that they sum to `total`.

    Parameters
    ----------
    elements : (N,) symbols or atomic numbers
    charges : (N,) or (frames, N), in e
    total : the charge of the system
    scheme : a name from `SCHEMES`, its number, an `Iterative`, or `weights(charges, elements)`
    statistics : for schemes 6-13, as `error_statistics` gives them
    """
    numbers, given = atomic_numbers(elements), np.array(charges, float)
    if given.shape[-1:] != numbers.shape or not given.size or not np.isfinite(given.sum() + total):
        raise AimtrajError(
            f"The charges have shape {given.shape}. Give a finite charge for each of {len(numbers)} atoms."
        )
    frames = given.reshape(-1, len(numbers))
    groups = np.repeat(np.arange(len(frames)), len(numbers)).reshape(frames.shape)
    return Scheme(scheme, statistics)(frames, numbers, groups, np.full(len(frames), float(total))).reshape(given.shape)


def error_statistics(numbers: Any, predicted: Any, true: Any) -> dict[str, dict[str, float]]:
    """By element, the mean and standard deviation of a model's errors and the range of the true charges."""
    errors, found = np.asarray(predicted, float) - true, {}
    for z in np.unique(numbers):
        if (own := numbers == z).sum() > 1:
            figures = errors[own].mean(), errors[own].std(ddof=1), np.ptp(true[own])
            found[SYMBOLS[z]] = dict(zip(STATISTICS.values(), (float(f"{x:.3g}") for x in figures), strict=True))
    return found


def _name(scheme: Any) -> str:
    text = str(scheme).strip().lower().replace("_", "-").replace(" ", "-")
    name = SCHEMES[int(text)] if text.isdecimal() and int(text) < len(SCHEMES) else text
    if name not in SCHEMES:
        known = ", ".join(f"{k} {name}" for k, name in enumerate(SCHEMES))
        raise AimtrajError(f"There is no equilibration scheme {scheme!r}. Give a weight function, or one of: {known}.")
    return name


def _call(function: Callable[..., ArrayLike], charges: Any, numbers: Any) -> NDArray[np.float64]:
    """A weight function's weights. It takes (charges, elements), or whichever of those and `numbers` it names."""
    known = {"charges": charges.copy(), "elements": np.array(SYMBOLS)[numbers], "numbers": numbers.copy()}
    try:
        parameters = inspect.signature(function).parameters.values()
        names = [p.name.lower() for p in parameters if p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD]
    except ValueError:  # a built-in
        names = ["charges"]
    wanted = [_ARGUMENTS.get(name, "") for name in names]
    if not (wanted and all(wanted)):
        wanted = ["charges", "elements"][: len(names) or 2]
    try:
        weights = np.broadcast_to(np.asarray(function(*(known[name] for name in wanted)), float), charges.shape)
    except (TypeError, ValueError, LookupError) as error:
        raise AimtrajError(
            f"The weight function failed ({error!r}). It is called as weights(charges, elements), and must return one "
            f"number for each of the {len(numbers)} atoms."
        ) from error
    if not (np.isfinite(weights) & (weights >= 0)).all() or not weights.any():
        raise AimtrajError(
            "The weight function must return finite weights, none negative and not all zero. Correct it."
        )
    return weights


def _digest(function: Callable[..., Any]) -> str:
    """Tells one weight function from another, by its code and the values that it carries."""
    import cloudpickle

    def text(code: Any) -> list[Any]:
        return [code.co_code, code.co_names, *(text(c) if inspect.iscode(c) else c for c in code.co_consts)]

    parts: Any = function
    if inspect.isfunction(function):
        seen = inspect.getclosurevars(function)
        values = {
            key: x for key, x in {**seen.nonlocals, **seen.globals}.items() if not (callable(x) or inspect.ismodule(x))
        }
        parts = repr(text(function.__code__)), function.__defaults__, sorted(values.items())
    try:
        return sha256(cloudpickle.dumps(parts)).hexdigest()[:16]
    except TypeError:
        return sha256(repr(parts).encode()).hexdigest()[:16]
