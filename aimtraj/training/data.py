"""Structures with one labelled property, from our labels, XYZ with a property column, or SchNet4AIM's JSON."""

import json
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aimtraj.errors import AimtrajError, AimtrajWarning
from aimtraj.inputs.formats.comments import box_of, columns_of
from aimtraj.labels import Label, read_labels
from aimtraj.models.published.cards import PROPERTIES
from aimtraj.system.box import as_box
from aimtraj.system.chemistry import Chemistry
from aimtraj.system.elements import atomic_numbers
from aimtraj.system.records import Atoms, System

type Source = str | PathLike[str] | Label | Structure
type Data = Source | Sequence[Source]

_GEOMETRY_KEYS = ("natoms", "npair", "name", "ele", "pos", "pari", "parj", "charge")
_COLUMNS = re.compile(r"\bproperties\s*=\s*\"?([\w:]+)", re.IGNORECASE)
_CHARGE = re.compile(r"\b(?:total_)?charge\s*=\s*\"?([-+]?\d+)(?:\.0*)?(?![.\d])", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Structure:
    """One structure. A value of NaN is unknown."""

    numbers: NDArray[np.int32]  # (N,)
    positions: NDArray[np.floating]  # (N, 3), Å
    atoms: Mapping[str, NDArray[np.floating]] = field(default_factory=dict)  # (N,) by property
    pairs: Mapping[str, NDArray[np.floating]] = field(default_factory=dict)  # in triu_indices(N, 1) order
    charge: int | None = None  # default: from valences
    box: NDArray[np.float64] | None = None
    system: str = ""  # splits keep equal ones together; default: the bond graph
    origin: str = ""  # for messages

    def chemistry(self) -> Chemistry:
        """The molecules and reference charges that the engine gives the structure."""
        system = System(Atoms.from_numbers(self.numbers), total_charge=self.charge, source=self.origin)
        with warnings.catch_warnings(action="ignore", category=AimtrajWarning):
            return Chemistry(system, self.positions.astype(float), np.zeros((3, 3)) if self.box is None else self.box)


def read_structures(data: Data, column: str = "property", charge: int | None = None) -> list[Structure]:
    """Read files, folders of labels, or records. An XYZ file's unnamed fifth column is called `column`.

    `charge` is for the structures that state none.
    """
    found: list[Structure] = []
    for source in [data] if isinstance(data, str | PathLike | Label | Structure) else data:
        if isinstance(source, Structure | Label):
            found.append(source if isinstance(source, Structure) else _from_label(source, f"label {len(found)}"))
        elif (path := Path(source).expanduser()).is_dir() or path.suffix == ".npz":
            found += (_from_label(label, f"{path}, structure {k}") for k, label in enumerate(read_labels(path)))
        else:
            try:
                text = path.read_text("utf-8-sig", errors="replace")
            except OSError as error:
                raise AimtrajError(f"Cannot read {path} ({error.strerror}). Check its name.") from error
            found += _read_json(path, text) if text.lstrip().startswith("{") else _read_xyz(path, text, column)
    if not found:
        raise AimtrajError("The data hold no structures. Give labels, XYZ with a property column, or JSON.")
    return [s if s.charge is not None else replace(s, charge=charge) for s in found]


def _from_label(label: Label, origin: str) -> Structure:
    atoms = {"charges": label.charges, "localization": label.localization}
    pairs = {"delocalization": label.delocalization}
    return Structure(label.numbers, label.positions, atoms, pairs, label.total_charge, None, label.smiles, origin)


def _read_xyz(path: Path, text: str, column: str) -> Iterator[Structure]:
    lines, at, frame = text.rstrip().splitlines(), 0, 0
    while at < len(lines):
        if not lines[at].strip():
            at += 1
            continue
        try:
            n = int(lines[at].split()[0])
            comment, rows = lines[at + 1], [line.split() for line in lines[at + 2 : at + 2 + n]]
            if not 0 < n == len(rows):
                raise ValueError(f"it has {len(rows)} of {n} atoms")
            label, x = columns_of(comment.encode())
            numbers, positions = atomic_numbers([row[label] for row in rows]), _floats(rows, x, x + 1, x + 2)
            atoms = {name: _floats(rows, k)[:, 0] for name, k in _property_columns(comment, column).items()}
            box = as_box(box_of(comment.encode(), positions))
        except (ValueError, IndexError, AimtrajError) as error:
            raise AimtrajError(
                f"{path}, structure {frame} (line {at + 1}) cannot be read: {error}. Write a count, a comment line, "
                "and for each atom its element, x, y, z and value."
            ) from error
        charge = int(stated[1]) if (stated := _CHARGE.search(comment)) else None
        yield Structure(numbers, positions, atoms, {}, charge, box, "", f"{path}, structure {frame}")
        at, frame = at + 2 + n, frame + 1


def _floats(rows: list[list[str]], *columns: int) -> NDArray[np.float64]:
    if min(map(len, rows)) <= max(columns):
        raise ValueError(f"an atom has no column {max(columns) + 1}")
    return np.array([[row[k].lower().replace("d", "e") for k in columns] for row in rows], float)


def _property_columns(comment: str, unnamed: str) -> dict[str, int]:
    """The columns of real numbers that an extended XYZ comment names; otherwise the fifth."""
    if not (found := _COLUMNS.search(comment)):
        return {unnamed: 4}
    fields, columns, start = found[1].split(":"), {}, 0
    for name, kind, width in zip(fields[::3], fields[1::3], fields[2::3], strict=False):
        if (kind.upper(), width) == ("R", "1"):
            columns[PROPERTIES.get(name, name)] = start
        start += int(width)
    return columns


def _read_json(path: Path, text: str) -> Iterator[Structure]:
    where = str(path)
    try:
        table = json.loads(text)
        # A property has a list for each structure, and is of pairs if those are as long as the pairs are many.
        keys = [key for key, rows in table.items() if key not in _GEOMETRY_KEYS and np.ndim(rows[0]) > 0]
        of_atoms = {key for key in keys if list(map(np.size, table[key])) == list(map(len, table["ele"]))}
        for k, (elements, positions) in enumerate(zip(table["ele"], table["pos"], strict=True)):
            where, n = f"{path}, structure {k}", len(elements)
            own = {key: np.array(table[key][k], float).ravel() for key in keys}
            atoms = {
                PROPERTIES.get(key, key): own[key] for key in keys if key in of_atoms and key not in ("di", "inter")
            }
            pairs = {
                PROPERTIES.get(key, key): _triangle(table, k, n, own[key], key)
                for key in keys
                if PROPERTIES.get(key, key) not in atoms
            }
            charge = round(table["charge"][k]) if "charge" in table else None
            xyz = np.array(positions, float).reshape(n, 3)
            yield Structure(atomic_numbers(elements), xyz, atoms, pairs, charge, None, "", where)
    except (ValueError, LookupError, TypeError, AimtrajError) as error:
        raise AimtrajError(
            f"{where} cannot be read ({error!r}). SchNet4AIM's JSON has the lists 'ele', 'pos' and one for each "
            "property, with an entry for each structure."
        ) from error


def _triangle(table: Any, k: int, n: int, values: Any, key: str) -> NDArray[np.float64]:
    """A pair property in our order. The file's `pari` and `parj` count from 1."""
    first, second = np.triu_indices(n, 1)
    listed = np.array([table["pari"][k], table["parj"][k]], int) - 1 if "pari" in table else np.stack([first, second])
    if len(values) != listed.shape[1] or (listed < 0).any():
        raise ValueError(f"{key} has {len(values)} values, for {n} atoms and {listed.shape[1]} pairs counted from 1")
    matrix = np.full((n, n), np.nan)
    matrix[listed.min(axis=0), listed.max(axis=0)] = values
    return matrix[first, second]
