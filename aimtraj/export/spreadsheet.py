"""CSV."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from aimtraj.export.files import Destination, check_destination, write_file
from aimtraj.export.text import Field, encoded, line, numbers, words

if TYPE_CHECKING:
    import pandas as pd

_DECIMALS = 6  # all that float32 holds of a charge
_ROWS = 1 << 16


def write_csv(table: pd.DataFrame, path: Destination, *, overwrite: bool = False) -> Path:
    """Write a table, such as events or an explanation, with no name that a spreadsheet would run as a formula."""
    return write_file(check_destination(path, [".csv"], overwrite), csv_text([table]))


def csv_text(tables: Iterable[pd.DataFrame]) -> Iterator[bytes]:
    """Tables with the same columns, under one header."""
    for k, table in enumerate(tables):
        if k == 0:
            yield (",".join(map(_cell, table.columns)) + "\n").encode()
        for start in range(0, len(table), _ROWS):
            fields = [_field(column) for _, column in table.iloc[start : start + _ROWS].items()]
            yield encoded(line(*[part for field in fields for part in (",", field)][1:], "\n"))


def _field(column: pd.Series) -> Field:
    if column.dtype.kind in "iuf":
        values = column.to_numpy(float)
        largest = np.nanmax(np.abs(values), initial=0) or 1
        extra = min(12, max(0, -2 - int(np.log10(largest)))) if np.isfinite(largest) else 0  # for a tiny unit
        return numbers(values, _DECIMALS + extra if column.dtype.kind == "f" else 0, missing="")
    codes, names = column.factorize()
    return words([*map(_cell, names), ""])[codes]


def _cell(value: object) -> str:
    text = str(value)
    if text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r")):
        text = f"'{text}"
    return '"{}"'.format(text.replace('"', '""')) if any(mark in text for mark in ',;"\t\r\n') else text
