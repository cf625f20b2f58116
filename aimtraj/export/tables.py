"""Tidy tables: a row for each thing in each frame."""

from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from aimtraj.errors import AimtrajError
from aimtraj.query.atoms import atom_labels, atom_tables, symbols
from aimtraj.query.source import Source
from aimtraj.query.structures import as_structures
from aimtraj.results import Prediction, Results

if TYPE_CHECKING:
    import pandas as pd

MOST_ROWS = 10**8  # in memory; a CSV has no limit
_ROWS = 1 << 18  # at a time

type _Columns = dict[str, Any]
type _Pieces = Iterator[tuple[NDArray[np.intp], _Columns]]  # each table row's result row, and the columns


def to_dataframe(results: Source | Prediction, table: str | None = None, *, step: int = 1) -> pd.DataFrame:
    """A result as a tidy table, whose first columns are `frame` and `time` (ps).

    Parameters
    ----------
    results : Results, path or Prediction
    table : {"atoms", "groups", "contacts", "pairs", "terms", "frames"}, optional
        What each row is: a reported atom, a group, a contact, a chosen pair, one atom pair of a contact, or the
        frame itself. A sparse result lists only the contacts within range. Default: the first that the result has.
    step : int
        Take every n-th frame.
    """
    import pandas as pd

    results = as_structures(results)
    name = table_name(results, table)
    if (size := table_sizes(results)[name] // max(1, step)) > MOST_ROWS:
        raise AimtrajError(f"The {name} table has {size:,} rows, too many to hold. Give a step, or write a CSV file.")
    return pd.concat(tidy_pieces(results, name, step), ignore_index=True)


def table_sizes(results: Results) -> dict[str, int]:
    """The number of rows of each table that a result has."""
    tables, count = results.tables, len(results)
    widths = {
        "atoms": len(results.atom_indices) if atom_tables(results) else 0,
        "contacts": len(results.contacts),
        "groups": len(results.groups) if _named(results, "group/") else 0,
        "pairs": len(results.pairs) if _named(results, "pair/") else 0,
        "terms": "terms" in tables and bool(results.contacts),
        "frames": 1,
    }
    ragged = {name: len(tables[name]) for name in ("contacts", "terms") if name in tables}
    return {name: ragged.get(name, count * width) for name, width in widths.items() if width}


def table_name(results: Results, table: str | None) -> str:
    """A table that the result has."""
    held = list(table_sizes(results))
    if table is not None and table not in held:
        raise AimtrajError(f"This result has no table {table!r}. Choose from {', '.join(held)}.")
    return table or held[0]


def tidy_pieces(results: Results, name: str, step: int = 1) -> Iterator[pd.DataFrame]:
    """A table in pieces of bounded size; always at least one, which gives the columns."""
    import pandas as pd

    if step < 1:
        raise AimtrajError(f"The step is {step}. Give 1 or more.")
    clock = {"frame": results.frames, "time": results.times}
    clock |= {
        key: np.asarray(value) for key, value in _named(results, "series/").items() if key in ("replica", "state")
    }
    for rows, columns in _TABLES[name](results, step):
        yield pd.DataFrame({key: values[rows] for key, values in clock.items()} | columns, copy=False)


def _named(results: Results, prefix: str) -> dict[str, Any]:
    return {key.removeprefix(prefix): results.tables[key] for key in results.tables if key.startswith(prefix)}


def _categories(names: Any) -> pd.Categorical:
    import pandas as pd

    return pd.Categorical.from_codes(*pd.factorize(np.asarray(names, object)))


def _dense(results: Results, step: int, width: int, labels: _Columns, tables: Mapping[str, Any]) -> _Pieces:
    span = step * max(1, _ROWS // width)
    for start in range(0, max(1, len(results)), span):
        part = slice(start, start + span, step)
        rows = np.arange(*part.indices(len(results)))
        which = np.tile(np.arange(width), len(rows))
        values = {name: np.ravel(table[part]) for name, table in tables.items()}
        yield np.repeat(rows, width), {name: label[which] for name, label in labels.items()} | values


def _records(results: Results, name: str, step: int) -> Iterator[tuple[NDArray[np.intp], NDArray[Any]]]:
    yield np.zeros(0, np.intp), np.zeros(0, results.tables[name].dtype)
    for rows, records in results.ragged(name, most=_ROWS):
        yield (rows, records) if step == 1 else (rows[rows % step == 0], records[rows % step == 0])


def _sides(results: Results) -> _Columns:
    first, second = zip(*results.contacts, strict=True)
    return {"first_group": _categories(first), "second_group": _categories(second)}


def _ends(results: Results, names: pd.Categorical, first: NDArray[np.integer], second: NDArray[np.integer]) -> _Columns:
    rows = results.header.atoms.rows
    return {"first": first, "second": second, "first_atom": names[rows(first)], "second_atom": names[rows(second)]}


def _atoms(results: Results, step: int) -> _Pieces:
    atoms = results.header.atoms.take(results.header.atoms.rows(results.atom_indices))
    labels = {"atom": atoms.indices, "element": _categories(symbols(atoms)), "name": _categories(atoms.names)}
    labels |= {"resname": _categories(atoms.resnames), "resid": atoms.resids, "segid": _categories(atoms.segids)}
    return _dense(results, step, len(atoms), labels, atom_tables(results))


def _groups(results: Results, step: int) -> _Pieces:
    return _dense(results, step, len(results.groups), {"group": _categories(results.groups)}, _named(results, "group/"))


def _contacts(results: Results, step: int) -> _Pieces:
    names, sides = [*results.header.pair_units, "com_distance"], _sides(results)
    if "contacts" not in results.tables:
        yield from _dense(results, step, len(results.contacts), sides, {n: results.contact_table(n) for n in names})
        return
    for rows, records in _records(results, "contacts", step):
        yield rows, {key: side[records["contact"]] for key, side in sides.items()} | {n: records[n] for n in names}


def _pairs(results: Results, step: int) -> _Pieces:
    labels = _ends(results, _categories(atom_labels(results.header.atoms)), *results.pairs.T)
    return _dense(results, step, len(results.pairs), labels, _named(results, "pair/"))


def _terms(results: Results, step: int) -> _Pieces:
    sides, names = _sides(results), _categories(atom_labels(results.header.atoms))
    for rows, records in _records(results, "terms", step):
        columns = {key: side[records["contact"]] for key, side in sides.items()}
        columns |= _ends(results, names, records["first"], records["second"])
        yield rows, columns | {name: records[name] for name in results.header.pair_units}


def _frames(results: Results, step: int) -> _Pieces:
    return _dense(results, step, 1, {}, {"flags": results.flags} | _named(results, "series/"))


_TABLES: dict[str, Callable[[Results, int], _Pieces]] = {
    "atoms": _atoms,
    "groups": _groups,
    "contacts": _contacts,
    "pairs": _pairs,
    "terms": _terms,
    "frames": _frames,
}
