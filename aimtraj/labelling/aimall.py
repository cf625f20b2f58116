"""AIMAll's summary files (.sum) as labels."""

import re
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from aimtraj.errors import AimtrajError
from aimtraj.labelling.labeller import Limits, RejectedLabel
from aimtraj.labelling.structure import Structure
from aimtraj.labels import Label
from aimtraj.system.elements import atomic_number

_BOHR = 0.529177210903
_ATOM = re.compile(r"[A-Za-z]+\d+")
_RERUN = "Let AIMQB finish, with every atom integrated."


def read_aimall(path: str | PathLike[str], limits: Limits | None = None) -> Label:
    """Read a closed-shell AIMAll summary. Raises `RejectedLabel` if its electrons do not add up."""
    path, tolerance = Path(path), (limits or Limits()).electrons
    try:
        text = path.read_text(encoding="utf-8", errors="replace")
    except OSError as error:
        raise AimtrajError(f"Cannot read {path}: {error.strerror}. Give the path of an AIMAll .sum file.") from error
    if "AIMSum" not in text[:1000]:
        raise AimtrajError(f"{path} is not an AIMAll summary. Give the .sum file that AIMQB wrote.")
    lines = text.splitlines()
    nuclei = _table(path, lines, "Atom Charge X Y Z")
    charges = _table(path, lines, "Atom A q(A) L(A)")
    if any(name.startswith("NNA") for (name,) in [*nuclei, *charges]):
        raise RejectedLabel("The density has a maximum with no nucleus, so the atoms do not add up. Leave it out.")
    spins = re.findall(r"Number of (?:Alpha|Beta) electrons.*=\s*(\S+)", text)[:2]
    if len(set(spins)) > 1:
        raise RejectedLabel("The wavefunction is open-shell, and models learn closed shells only. Leave it out.")
    localization = _table(path, lines, "Atom A N(A) LI(A)")
    shared = _table(path, lines, "Atom A Atom B 2*D2(A,B) DI(A,B)") if len(nuclei) > 1 else {}
    shared |= {pair[::-1]: row for pair, row in shared.items()}

    names, count = list(nuclei), len(nuclei)
    first, second = np.triu_indices(count, 1)
    numbers = np.array([atomic_number(name.rstrip("0123456789")) or 0 for (name,) in names], np.int32)
    if not numbers.all():
        raise AimtrajError(f"{path}: {names[numbers.argmin()][0]} is no element. Run AIMAll without ghost atoms.")
    valence, *xyz = (_column(path, nuclei, names, k) for k in range(4))
    q = _column(path, charges, names, 0)
    li = _column(path, localization, names, 1) + (numbers - valence)  # a core potential's electrons stay on their atom
    di = _column(path, shared, [names[i] + names[j] for i, j in zip(first, second, strict=True)], 1)

    stated = re.search(r"Molecular charge q\(Mol\).*:\s*(-?\d+\.\d+E[+-]\d+)", text)
    total = round(float(stated[1]) if stated else q.sum())
    unshared = numbers - q - li - (np.bincount(first, di, count) + np.bincount(second, di, count)) / 2
    if (error_size := max(abs(q.sum() - total), np.abs(unshared).max())) > tolerance:
        raise RejectedLabel(f"The electron count is off by {error_size:.2g} e. Run AIMAll with a finer quadrature.")
    model = re.search(r"^Model:\s*(?:Restricted\s+)?(.+?)\s*$", text, re.MULTILINE)
    structure = Structure.from_atoms(numbers, np.column_stack(xyz) * _BOHR, total)
    return structure.labelled(q, li, np.maximum(di, 0), f"{model[1] if model else 'unknown'} (AIMAll)")


type _Table = dict[tuple[str, ...], list[float]]


def _table(path: Path, lines: list[str], heading: str) -> _Table:
    """The first table whose heading starts so: the numbers in each row, by the atoms that open it."""
    start = next((k for k, line in enumerate(lines) if " ".join(line.split()).startswith(heading)), None)
    if start is None:
        raise AimtrajError(f"{path} has no table headed '{heading}'. {_RERUN}")
    table: _Table = {}
    for number, line in enumerate(lines[start + 2 :], start + 3):
        fields = line.replace("(Bonded)", "").split()
        if not (atoms := tuple(field for field in fields[:2] if _ATOM.fullmatch(field))):
            break
        try:
            table[atoms] = [float(field) for field in fields[len(atoms) :]]
        except ValueError as error:
            raise AimtrajError(f"{path}, line {number}: {error}. {_RERUN}") from None
    if not table:
        raise AimtrajError(f"{path}, line {start + 1}: the table is empty. {_RERUN}")
    return table


def _column(path: Path, table: _Table, rows: list[tuple[str, ...]], column: int) -> NDArray[np.float64]:
    for atoms in rows:
        if len(table.get(atoms, ())) <= column or not np.isfinite(table[atoms][column]):
            raise AimtrajError(f"{path} lacks a value for {' and '.join(atoms)}. {_RERUN}")
    return np.array([table[atoms][column] for atoms in rows])
