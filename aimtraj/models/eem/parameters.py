"""Parameter sets, and the TOML files that hold them."""

import json
import re
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from functools import cache, cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aimtraj.errors import AimtrajError
from aimtraj.system.elements import NUMBERS, SYMBOLS
from aimtraj.system.records import Indices

FORMAT_VERSION = 1
ORDERS = 4  # an atom's type is ORDERS * its atomic number + the highest order of its bonds, 0 to 3
_BUNDLED = "published.toml", "fitted.toml"
_FORM = "It needs [NAME], kappa = ... and a line such as types.C2 = [A, B] for each type."


@dataclass(frozen=True, eq=False)
class ParameterSet:
    """The constants of B q_i + κ Σ q_j / R_ij - χ = -A, with R in Å.

    `types` gives (A, B) for an element ("C"), or for one whose highest bond order is 1, 2 or 3 ("C2"), which takes
    precedence. With `screening` (per Å), √(B_i B_j) sech(screening R) takes the place of 1 / R.
    """

    name: str
    kappa: float
    types: Mapping[str, tuple[float, float]]
    screening: float = 0.0
    charges: str = ""  # the kind that it was fitted to
    citation: str = ""
    units: str = ""  # of A and B
    source: str = ""  # where the figures were read

    def __post_init__(self) -> None:
        if not (0 <= self.kappa < np.inf and 0 <= self.screening < np.inf and self.types):
            raise AimtrajError(f"The EEM set {self.name} needs some types, and a kappa and screening of 0 or more.")
        self.table  # noqa: B018 (checks the types)

    @cached_property
    def table(self) -> NDArray[np.float64]:
        """(2, types) A and B; NaN where the set has none."""
        table = np.full((2, len(SYMBOLS), ORDERS), np.nan)
        for name, values in sorted(self.types.items()):
            match = re.fullmatch("([A-Z][a-z]?)([123]?)", name)
            if not match or match[1] not in NUMBERS:
                raise AimtrajError(f"The EEM set {self.name} has the type {name!r}. Write types as C, or C1 to C3.")
            if np.shape(values) != (2,) or not np.isfinite(values).all() or values[1] <= 0:
                raise AimtrajError(f"In the EEM set {self.name}, {name} is {values}. Give [A, B], with B above 0.")
            table[:, NUMBERS[match[1]], [int(match[2])] if match[2] else slice(None)] = np.array(values)[:, None]
        return table.reshape(2, -1)

    @property
    def elements(self) -> list[int]:
        """Atomic numbers."""
        return np.unique(np.flatnonzero(np.isfinite(self.table[0])) // ORDERS).tolist()

    @property
    def by_order(self) -> bool:
        """Whether bond orders matter."""
        return any(name[-1].isdigit() for name in self.types)

    def check(self, types: Indices, bonded: NDArray[np.bool_], describe: Callable[[int], str]) -> None:
        """Refuse a type that the set lacks. A lone atom needs none: it has its own charge."""
        if (lacking := np.isnan(self.table[0])[types] & bonded).any():
            first = int(lacking.argmax())
            z, order = divmod(int(types.flat[first]), ORDERS)
            bond = f" with a {('', 'single', 'double', 'triple')[order]} bond" if z in self.elements else ""
            raise AimtrajError(
                f"{describe(first)} is {SYMBOLS[z]}{bond}, which the EEM set {self.name} lacks. "
                f"It has {' '.join(self.types)}. Use another set."
            )

    def as_toml(self) -> str:
        """The text of a file that `load_parameters` reads."""
        fields = asdict(self)
        lines = [f"format_version = {FORMAT_VERSION}", "", f"[{json.dumps(fields.pop('name'), ensure_ascii=False)}]"]
        fields |= {f"types.{name}": list(values) for name, values in fields.pop("types").items()}
        lines += [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in fields.items() if value != ""]
        return "\n".join(lines) + "\n"


@cache
def parameter_sets() -> Mapping[str, ParameterSet]:
    """The bundled sets, by name."""
    return {found.name: found for file in _BUNDLED for found in _read(Path(__file__).with_name(file))}


def load_parameters(source: ParameterSet | str | PathLike[str]) -> ParameterSet:
    """A bundled set by its name in any case, or the one set in a TOML file."""
    if isinstance(source, ParameterSet):
        return source
    name = str(source).removeprefix("eem:")
    for known, parameters in parameter_sets().items():
        if known.lower() == name.lower():
            return parameters
    if not (path := Path(name).expanduser()).is_file():
        cause = "The constants of Mort1986 are not bundled" if name == "Mort1986" else f"There is no EEM set {name!r}"
        raise AimtrajError(f"{cause}. Give the path of a TOML file, or one of {', '.join(parameter_sets())}.")
    if len(found := _read(path)) != 1:
        raise AimtrajError(f"{path} holds {len(found)} EEM sets. Give a file with one. {_FORM}")
    return found[0]


def _read(path: Path) -> list[ParameterSet]:
    try:
        content: dict[str, Any] = tomllib.loads(path.read_text("utf-8-sig"))
        if content.pop("format_version", FORMAT_VERSION) > FORMAT_VERSION:
            raise AimtrajError(f"{path} was written by a newer aimtraj. Upgrade aimtraj to use it.")
        return [ParameterSet(name, **fields) for name, fields in content.items()]
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise AimtrajError(f"{path} is not an EEM parameter file ({error}). {_FORM}") from error
