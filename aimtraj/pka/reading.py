"""Lists of molecules: SMILES, RDKit molecules, SDF, and tables as spreadsheets save them."""

import csv
import io
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from aimtraj.errors import AimtrajError
from aimtraj.pka.molecules import Chem, quiet

MOST_BYTES = 2**30
_STRUCTURES, _LINES, _TABLES = (".sdf", ".sd", ".mol"), (".smi", ".smiles"), (".csv", ".tsv", ".txt", ".tab")
_OTHERS = ".xls", ".xlsx", ".ods", ".mol2", ".pdb", ".xyz", ".gz"
_SMILES_COLUMNS = "smiles", "acidsmiles", "isomericsmiles", "canonicalsmiles", "smi"
_NAME_COLUMNS = "name", "compoundname", "moleculename", "compound", "title", "id", "compoundid", "molecule"
_HEAD = 50  # rows in which a header is looked for


class Entry(NamedTuple):
    """A molecule as it was given."""

    molecule: Any  # a SMILES, an RDKit molecule, or the AimtrajError that reading it gave
    name: str = ""
    fields: Mapping[str, str] = {}  # its other columns or SDF properties, by `column_key`
    where: str = ""


def column_key(title: str) -> str:
    """A column's title without its case, spaces, punctuation or a remark in brackets."""
    return re.sub(r"(?<=\s)\(.*\)|\[.*\]|[\W_]", "", title.casefold())


def read_molecules(source: Any, column: str | None = None) -> Iterator[Entry]:
    """The molecules in a file, a SMILES, an RDKit molecule, a DataFrame, or any number of the first three."""
    if hasattr(source, "to_csv") and hasattr(source, "columns"):
        yield from _table("The table", source.to_csv(index=False), column)
        return
    one = isinstance(source, str | bytes) or not isinstance(source, Iterable)
    for item in [source] if one else source:
        suffix = Path(item).suffix.lower() if isinstance(item, str) else ""
        if isinstance(item, os.PathLike) or suffix in _STRUCTURES + _LINES + _TABLES + _OTHERS:
            yield from _file(Path(item).expanduser(), column)
        else:
            yield Entry(item, _title(item))


def _title(molecule: Any) -> str:
    return molecule.GetProp("_Name").strip() if isinstance(molecule, Chem.Mol) and molecule.HasProp("_Name") else ""


def _file(path: Path, column: str | None) -> list[Entry]:
    from charset_normalizer import from_bytes

    if not path.is_file():
        raise AimtrajError(f"There is no file {path}. Check its name.")
    if path.suffix.lower() in _OTHERS:
        raise AimtrajError(f"Cannot read molecules from {path}. Save it as CSV with a SMILES column, or as SDF.")
    if path.stat().st_size > MOST_BYTES:
        raise AimtrajError(f"{path} is larger than {MOST_BYTES >> 30} GB. Split it.")
    text = from_bytes(path.read_bytes(), threshold=1, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    lines = re.sub("\r\n?", "\n", str(text or ""))
    with quiet():
        if path.suffix.lower() in _STRUCTURES:
            entries = list(_structures(path, lines))
        else:
            entries = _table(str(path), lines, column, spaced=path.suffix.lower() not in (".csv", ".tsv", ".tab"))
    if not entries:
        raise AimtrajError(f"{path} holds no molecules. Give a text file of SMILES, a CSV or an SDF.")
    return entries


def _structures(path: Path, text: str) -> Iterator[Entry]:
    records = [record for record in re.split(r"(?m)^\$\$\$\$.*\n?", text) if record.strip()]
    for number, record in enumerate(records, 1):
        mol: Any = Chem.MolFromMolBlock(record, sanitize=False, removeHs=False, strictParsing=False)
        if mol is None or not re.search(r"(?m)^M  END", record):
            mol = AimtrajError("This record is not a whole MOL block. Export it again.")
        fields = {column_key(key): value.strip() for key, value in re.findall(r"(?m)^>.*?<(.+)>.*\n(.*)", record)}
        yield Entry(mol, record.partition("\n")[0].strip(), fields, f"{path}, record {number}")


def _table(source: str, text: str, column: str | None, spaced: bool = False) -> list[Entry]:
    lines = io.StringIO(text).readlines()
    head = lines[:_HEAD]
    separator = max([*",;\t", *" " * spaced], key=lambda mark: _fitness(_rows(source, head, mark, False), column))
    rows = _rows(source, lines, separator, True)
    top = [cells for _, cells in rows[:_HEAD]]
    headers = [k for k, cells in enumerate(top) if _named_columns(cells, column)]
    if headers:
        header = max(headers, key=lambda k: (bool(_parsed(top[k + 1 : k + 2])), sum(map(bool, top[k]))))
        keys, rows = [column_key(cell) for cell in top[header]], rows[header + 1 :]
        named = _named_columns(top[header], column)
        if len(named) > 1:
            titles = " and ".join(repr(top[header][k]) for k in named)
            raise AimtrajError(f"{source} has the columns {titles}. Name the one to read (column=, --column).")
        place = -1 if keys[named[0]] == "qh" else named[0]
    elif column is not None:
        raise AimtrajError(f"{source} has no column {column!r}. Give the title of the one that holds the SMILES.")
    elif found := _parsed(top):
        place, keys = max(sorted(set(found)), key=found.count), []
        if place not in _parsed(top[:1]) and any(column_key(cell) in (*_NAME_COLUMNS, "pka") for cell in top[0]):
            keys, rows = [column_key(cell) for cell in top[0]], rows[1:]
    elif rows:
        raise AimtrajError(f"{source} has no column of SMILES. Title one 'smiles', or name it (column=, --column).")
    else:
        return []
    entries = []
    for line, cells in rows:
        if keys and [column_key(cell) for cell in cells] == keys:  # the header of a table that was appended
            continue
        if separator == " " and len(keys) > 1:  # the last column takes the rest of the line
            cells[len(keys) - 1 :] = [" ".join(cells[len(keys) - 1 :])]
        fields = dict(zip(keys, cells, strict=False))
        name = next((fields[key] for key in _NAME_COLUMNS if key in fields and keys.index(key) != place), "")
        if not keys:
            name = " ".join(cells[1:]) if separator == " " and not place else "".join(cells[place == 0 :][:1])
        molecule = cells[place] if 0 <= place < len(cells) else ""
        entries.append(Entry(molecule, name, fields, f"{source}, line {line}"))
    return entries


def _rows(source: str, lines: list[str], separator: str, strict: bool) -> list[tuple[int, list[str]]]:
    """Line numbers and cells, without empty rows and comments."""
    reader, rows = (
        csv.reader(
            lines,
            delimiter=separator,
            skipinitialspace=True,
        ),
        [],
    )
    end = 0
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if strict and reader.line_num - end > 1 and len(_parsed([re.split(r"[\s,;]", " ".join(row))])) > 2:
                raise csv.Error("an open quotation mark swallows the rows after it")
            end = reader.line_num
            if any(cells) and not (cells[0].startswith("#") and (separator == " " or not any(cells[1:]))):
                rows.append((reader.line_num, cells))
    except csv.Error as error:
        if strict:
            raise AimtrajError(f"{source} cannot be read from line {end + 1} on ({error}). Mend that line.") from error
    return rows


def _named_columns(cells: list[str], column: str | None) -> list[int]:
    """The columns that a header would offer as the SMILES. A table of charges alone offers that of the proton."""
    keys = [column_key(cell) for cell in cells]
    for wanted in _SMILES_COLUMNS if column is None else [column_key(column)]:
        if wanted in keys:
            return [keys.index(wanted)]
    loose = [k for k, key in enumerate(keys) if "smiles" in key and len(cells[k].split()) < 4]
    return [] if column is not None else loose or [k for k, key in enumerate(keys) if key == "qh"][:1]


def _parsed(rows: list[list[str]]) -> list[int]:
    """The column of each cell that is the SMILES of more than two atoms."""
    return [
        k
        for cells in rows
        for k, cell in enumerate(cells)
        if re.fullmatch(r"[!-~]{3,2000}", cell) and (mol := Chem.MolFromSmiles(cell, False)) and mol.GetNumAtoms() > 2
    ]


def _fitness(rows: list[tuple[int, list[str]]], column: str | None) -> tuple[int, int]:
    """How well a separator splits the top of a file."""
    cells = [row for _, row in rows]
    return len(_parsed(cells)), max((len(row) for row in cells if _named_columns(row, column)), default=0)
