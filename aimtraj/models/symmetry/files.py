"""NNAIMGUI's definitions of symmetry functions: input.type, input.rad and input.ang."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from aimtraj.errors import AimtrajError
from aimtraj.models.symmetry.functions import WEIGHTED
from aimtraj.system.elements import atomic_number

LONGEST_CUTOFF = 20.0  # Å


class _Lines:
    """The lines of a file that are not blank. Text after the fields that are needed is comment."""

    def __init__(self, path: Path) -> None:
        try:
            text = path.read_text("utf-8-sig", errors="replace")
        except OSError as error:
            raise AimtrajError(f"Cannot read {path} ({error.strerror}). Copy it into the model's folder.") from error
        lines = ((k, line.partition("#")[0].replace(",", " ").split()) for k, line in enumerate(text.splitlines(), 1))
        self._path, self._number, self.left = path, 0, [line for line in lines if line[1]][::-1]

    def fields(self, what: str) -> list[str]:
        if not self.left:
            raise AimtrajError(f"{self._path} ends where {what} should follow. Complete it, or copy it again.")
        self._number, fields = self.left.pop()
        return fields

    def numbers(self, count: int, what: str) -> list[float]:
        try:
            values = [float(field.lower().replace("d", "e")) for field in self.fields(what)[:count]]
        except ValueError:
            values = []
        self.check(len(values) == count and all(map(math.isfinite, values)), what)
        return values

    def check(self, holds: Any, what: str) -> None:
        if not holds:
            raise AimtrajError(f"{self._path}, line {self._number}: expected {what}. Correct that line.")


def read_functions(folder: Path) -> tuple[list[int], dict[str, Any]]:
    """The elements in the order of their types, and the settings that `terms_of` takes."""
    lines = _Lines(folder / "input.type")
    elements: list[int] = []
    (count,) = lines.numbers(1, "the number of elements")
    lines.check(count >= 1, "the number of elements")
    while len(elements) < count:
        number = atomic_number(lines.fields("an element")[0].strip("'\""))
        lines.check(number and number not in elements, "the symbol of another element")
        elements.append(number or 0)
    files = {"radial": "input.rad", "angular": "input.ang"}
    return elements, {name: _read_set(_Lines(folder / file), name, len(elements)) for name, file in files.items()}


def _read_set(lines: _Lines, name: str, n: int) -> dict[str, Any]:
    (kind,) = lines.numbers(1, "the type of function")
    lines.check(kind in range(1, WEIGHTED[name] + 1), f"a type from 1 to {WEIGHTED[name]}")
    (cutoff,) = lines.numbers(1, "the cutoff")
    lines.check(0 < cutoff <= LONGEST_CUTOFF, f"a cutoff of at most {LONGEST_CUTOFF:g} Å")
    lines.numbers(1, "the most functions in a block")
    return {"type": int(kind), "cutoff": cutoff, "functions": list(_read_blocks(lines, name, int(kind), n))}


def _read_blocks(lines: _Lines, name: str, kind: int, n: int) -> Iterator[list[float]]:
    radial, weighted = name == "radial", kind == WEIGHTED[name]
    neighbours: dict[float, list[int]] = {i + 1: [i] for i in range(n)}
    if not radial:
        neighbours = {i * (2 * n - i - 1) + j + 1: [i, j] for i in range(n) for j in range(i, n)}
    heading = "a centre's type, " + ("" if weighted else "a neighbour's, " if radial else "a pair's, ") + "and a count"
    row = "r_s and η" if radial else f"r_s, ξ ≥ 0, η and {'θ_s' if kind == 3 else 'λ within ±1'}"
    while lines.left:
        centre, *others, count = lines.numbers(2 if weighted else 3, heading)
        other = others[0] if others else 1
        lines.check(centre in range(1, n + 1) and other in neighbours and count.is_integer() and count >= 0, heading)
        for _ in range(int(count)):
            values = lines.numbers(2 if radial else 4, row)
            lines.check(radial or (0 <= values[1] < 1e6 and (kind == 3 or abs(values[3]) <= 1)), row)
            yield [int(centre) - 1, *neighbours[other], *values]
