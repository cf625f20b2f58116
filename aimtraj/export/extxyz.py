"""Extended XYZ, with every atom property as a named column."""

from collections.abc import Iterator

import numpy as np

from aimtraj.export.structures import Structures
from aimtraj.export.text import block, encoded, line, numbers, token, words
from aimtraj.query.atoms import symbols


def extxyz_text(structures: Structures) -> Iterator[bytes]:
    """Frames one after another."""
    results, atoms = structures.results, structures.atoms
    elements, indices = words(f"{symbol:2}" for symbol in symbols(atoms)), numbers(atoms.indices)
    for piece in structures.pieces:
        names = "".join(f":{token(name)}:R:1" for name in piece.properties)
        periodic, times = piece.boxes.any(axis=(1, 2)), results.times[piece.rows]
        cell = block(line(" ", numbers(piece.boxes.reshape(-1, 9), 5)))[:, 1:]
        head = line(
            f"{len(atoms)}\n",
            line('Lattice="', cell, '" ') * periodic[:, None],
            f"Properties=species:S:1:pos:R:3{names}:topology_index:I:1 frame=",
            numbers(results.frames[piece.rows]),
            line(" time=", numbers(times, 6)) * ~np.isnan(times)[:, None],
            words([' pbc="F F F"\n', ' pbc="T T T"\n'])[periodic.astype(int)],
        )
        columns = [*np.moveaxis(piece.positions, 2, 0), *piece.properties.values()]
        body = line(elements, *(line(" ", numbers(column, 5, 10)) for column in columns), " ", indices, "\n")
        yield encoded(line(head, block(body)))
