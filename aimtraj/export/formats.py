"""Choosing the format by a file's name."""

from pathlib import Path

from aimtraj.errors import AimtrajError
from aimtraj.export.extxyz import extxyz_text
from aimtraj.export.files import Destination, check_destination, write_file
from aimtraj.export.pdb import pdb_text, pqr_text
from aimtraj.export.spreadsheet import csv_text
from aimtraj.export.structures import select_structures
from aimtraj.export.tables import table_name, tidy_pieces
from aimtraj.query.source import Source
from aimtraj.query.structures import as_structures, structure_rows
from aimtraj.results import Contact, Prediction

_STRUCTURES = {".xyz": extxyz_text, ".extxyz": extxyz_text, ".pdb": pdb_text, ".pqr": pqr_text}
SUFFIXES = (".csv", *_STRUCTURES)


def write(
    results: Source | Prediction,
    path: Destination,
    *,
    table: str | None = None,
    property: str | None = None,
    contact: Contact | str | None = None,
    frame: int | None = None,
    step: int = 1,
    mean: bool = False,
    overwrite: bool = False,
) -> Path:
    """Write a result as CSV, extended XYZ, PDB or PQR, by the path's suffix, in bounded memory.

    The structure formats take the reported atoms, in the frames whose coordinates the result kept.

    Parameters
    ----------
    results : Results, path or Prediction
    table : str, optional
        For CSV, as in `to_dataframe`.
    property : str, optional
        A PDB's B-factor. Default: the charge. "delocalization" is each atom's δ with the other side of `contact`.
    contact : (str, str) or str, optional
        One contact, or all of one group's. Default: all.
    frame : int, optional
        Only this trajectory frame; -1 is the last. PQR and `mean` take one frame, by default the first.
    step : int
        Take every n-th frame.
    mean : bool
        Give each atom its mean over the run.
    """
    path = check_destination(path, SUFFIXES, overwrite)
    results, suffix = as_structures(results), path.suffix.lower()
    if suffix == ".csv":
        if mean or any(option is not None for option in (property, contact, frame)):
            raise AimtrajError("A CSV file holds a whole table. Choose it by table and step alone.")
        return write_file(path, csv_text(tidy_pieces(results, table_name(results, table), step)))
    if table is not None or step < 1:
        raise AimtrajError(f"A {suffix} file takes no table, and a step of 1 or more. For a table, write a .csv file.")
    rows = structure_rows(results, frame)[::step]
    rows = rows[:1] if mean or suffix == ".pqr" else rows
    return write_file(path, _STRUCTURES[suffix](select_structures(results, rows, property, contact, mean)))
