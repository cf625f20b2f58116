"""PDB with a property as the B-factor, and its relative PQR."""

from collections.abc import Iterator
from itertools import cycle
from string import ascii_uppercase

import numpy as np
from numpy.typing import NDArray

from aimtraj.errors import AimtrajError
from aimtraj.export.structures import Structures
from aimtraj.export.text import Field, block, encoded, line, numbers, token, words
from aimtraj.query.atoms import symbols
from aimtraj.system.records import Atoms

_OTHER_RADIUS = 2.0  # Å, for an element with no tabulated van der Waals radius


def pdb_text(structures: Structures) -> Iterator[bytes]:
    """A model for each frame."""
    atoms = structures.atoms
    starts = _record_starts(atoms)
    segments = (token(segid, 4) if segid else "" for segid in atoms.segids.tolist())
    ends = words(f"      {segment:4}{z.upper():>2}\n" for segment, z in zip(segments, symbols(atoms), strict=True))
    yield f"REMARK   1 B-FACTOR: {token(structures.property, 50)} FROM AIMTRAJ\n".encode()
    written = 0
    for piece in structures.pieces:
        values = piece.properties[structures.property]
        positions = _fitted(piece.positions, 8, "coordinates")
        factors = _fitted(values, 6, f"values of {structures.property}")
        body = line(starts, positions.reshape(*values.shape, -1), "  1.00", factors, ends)
        model = numbers((written + np.arange(len(values))) % 9999 + 1, width=4)
        yield encoded(line(_cells(piece.boxes), "MODEL     ", model, "\n", block(body), "ENDMDL\n"))
        written += len(values)
    yield b"END\n"


def pqr_text(structures: Structures) -> Iterator[bytes]:
    """One frame, with charges and van der Waals radii, in fields that spaces always part."""
    from MDAnalysis.guesser.tables import vdwradii

    atoms, piece = structures.atoms, next(structures.pieces)
    if structures.property != "charges":
        raise AimtrajError(f"A PQR file holds charges, not {structures.property}. Write a PDB or an XYZ file.")
    radii = [vdwradii.get(symbol.upper(), _OTHER_RADIUS) for symbol in symbols(atoms).tolist()]
    # Readers take PQR by columns or by words. This suits both, until a field outgrows its columns.
    starts = words(
        f"ATOM {serial:6} {name:4} {token(resname, 4):4} {resid:4}    "
        for serial, name, resname, resid in zip(
            atoms.indices + 1, _names(atoms), atoms.resnames, atoms.resids, strict=True
        )
    )
    columns = [numbers(x, 3, 7) for x in piece.positions[0].T]
    columns += [numbers(piece.properties["charges"][0], 4, 7), numbers(radii, 4, 6)]
    yield b"REMARK   1 QTAIM CHARGES FROM AIMTRAJ\n"
    yield encoded(line(starts, *(line(" ", column) for column in columns), "\n")) + b"END\n"


def _names(atoms: Atoms) -> list[str]:
    """In four columns, a one-letter element's starting in the second."""
    names = (token(name, 4) for name in atoms.names.tolist())
    return [f" {n}" if len(n) < 4 and len(z) == 1 else n for n, z in zip(names, symbols(atoms), strict=True)]


def _record_starts(atoms: Atoms) -> Field:
    letters = dict(zip(dict.fromkeys(atoms.segids.tolist()), cycle(ascii_uppercase)))
    own = all(len(segid) == 1 and segid.isascii() and segid.isalnum() for segid in letters)
    chains = [segid if own else letters[segid] for segid in atoms.segids.tolist()]
    resids = np.where((atoms.resids > -1000) & (atoms.resids < 0), atoms.resids, atoms.resids % 10_000)
    fields = zip((atoms.indices + 1) % 100_000, _names(atoms), atoms.resnames, chains, resids, strict=True)
    return words(
        f"ATOM  {serial:5} {name:4} {token(resname, 4).rjust(3):4}{chain}{resid:4}    "
        for serial, name, resname, chain, resid in fields
    )


def _fitted(values: NDArray[np.floating], width: int, what: str) -> Field:
    """With three decimals, or as many as fit in the columns."""
    for decimals in (3, 2, 1, 0):
        if (field := numbers(values, decimals, width)).shape[-1] == width:
            return field
    raise AimtrajError(f"The {what} do not fit in a PDB file's columns. Write an XYZ file.")


def _cells(boxes: NDArray[np.floating]) -> Field:
    """CRYST1 records. They imply a box with a along x and b in the xy plane, so any other is left out."""
    lengths = np.linalg.norm(boxes, axis=2)
    stated = lengths.all(axis=1) & (np.abs(np.triu(boxes, 1)).max(axis=(1, 2)) < 1e-4)
    unit = boxes / np.where(lengths, lengths, 1)[:, :, None]
    angles = np.degrees(np.arccos(np.clip((unit[:, [1, 0, 0]] * unit[:, [2, 2, 1]]).sum(axis=2), -1, 1)))
    sizes = block(_fitted(lengths, 9, "box lengths"))
    return line("CRYST1", sizes, block(numbers(angles, 2, 7)), " P 1           1\n") * stated[:, None]
