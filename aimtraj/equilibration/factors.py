"""What the schemes weigh atoms by, as arrays indexed by atomic number."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aimtraj.errors import AimtrajError
from aimtraj.system.elements import NUMBERS, SYMBOLS

_ELECTRONEGATIVITIES = {
    "sanderson": """
        H 2.592 Li 0.886 Be 1.810 B 2.275 C 2.746 N 3.194 O 3.654 F 4.000 Na 0.835 Mg 1.318 Al 1.714 Si 2.138 P 2.515
        S 2.957 Cl 3.475 K 0.445 Ca 0.946 Zn 2.223 As 2.816 Se 3.014 Br 3.219 I 2.778
    """,
    "pauling": """
        H 2.20 Li 0.98 Be 1.57 B 2.04 C 2.55 N 3.04 O 3.44 F 3.98 Na 0.93 Mg 1.31 Al 1.61 Si 1.90 P 2.19 S 2.58
        Cl 3.16 K 0.82 Ca 1.00 Mn 1.55 Fe 1.83 Co 1.88 Ni 1.91 Cu 1.90 Zn 1.65 As 2.18 Se 2.55 Br 2.96 I 2.66
    """,
}
STATISTICS = {"bias": "mean", "sigma": "sd", "range": "range"}  # a factor's key in a card
_ALIKE = {"mean": -3e-4, "sd": 0.015, "range": 1.0}  # equal weights; the sizes only set the iterative schemes' steps


def by_element(factor: str, statistics: Mapping[str, Mapping[str, Any]]) -> NDArray[np.float64]:
    """An electronegativity, NaN where unknown; or an error statistic, the others' mean where unknown."""
    if factor in _ELECTRONEGATIVITIES:
        fields, table = _ELECTRONEGATIVITIES[factor].split(), np.full(len(SYMBOLS), np.nan)
        table[[NUMBERS[symbol] for symbol in fields[::2]]] = list(map(float, fields[1::2]))
        return table
    key = STATISTICS[factor]
    try:
        known = {NUMBERS[symbol]: float(row[key]) for symbol, row in statistics.items()}
        if not all(np.isfinite(x) and (x >= 0 or key == "mean") for x in known.values()):
            raise ValueError(f"a {key} is negative or not finite")
    except (KeyError, TypeError, ValueError) as error:
        raise AimtrajError(
            f"The error statistics are not understood ({error}). Give each element's symbol a mean, an sd and a range."
        ) from error
    table = np.full(len(SYMBOLS), np.mean(np.abs([*known.values()])) if known else _ALIKE[key])
    table[list(known)] = list(known.values())
    return np.maximum(table, 0.01) if factor == "range" else table  # one divides by it
