"""Whether new frames belong in an existing result."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from aimtraj.errors import AimtrajError
from aimtraj.results import Block, Header, Results
from aimtraj.store.layout import to_json


def check_same_run(path: Path, stored: Results, header: Header, empty: Block) -> None:
    """Refuse other atoms, groups or options, or another model."""
    if difference := next(_differences(stored, header, empty), None):
        raise AimtrajError(
            f"Cannot continue {path}: it was made with {difference}. Use the same settings, or write to a new file."
        )


def _differences(stored: Results, new: Header, empty: Block) -> Iterator[str]:
    old = stored.header
    if list(old.groups) != list(new.groups):
        names = ", ".join(map(repr, list(old.groups)[:8])) + (", ..." if len(old.groups) > 8 else "")
        yield f"other groups ({names or 'none'})"
    for name, indices in old.groups.items():
        if not np.array_equal(np.sort(indices), np.sort(new.groups[name])):
            yield f"other atoms in the group {name!r}"
    if list(old.contacts) != [tuple(contact) for contact in new.contacts]:
        yield "other contacts"
    if not np.array_equal(old.reported, new.reported):
        yield "another selection of atoms"
    if not np.array_equal(old.pairs, new.pairs):
        yield "other chosen pairs"
    if not np.array_equal(old.atoms.numbers, new.atoms.numbers):
        yield "other elements"
    model = json.loads(to_json(new.model))
    for key in sorted(old.model.keys() | model.keys()):
        renamed = key == "name" and "fingerprint" in model  # the same weights may lie at another path
        if old.model.get(key) != model.get(key) and not renamed:
            yield f"another model or model option ({key} {old.model.get(key)!r}, not {model.get(key)!r})"
    if old.total_charge != new.total_charge:
        yield f"a total charge of {old.total_charge}, not {new.total_charge}"
    if old.position_stride != new.position_stride:
        yield f"a position stride of {old.position_stride}, not {new.position_stride}"
    if unshared := sorted(set(stored.tables) ^ set(empty)):
        yield f"other options or by another route (only one of the two has {', '.join(unshared)})"
    tables = getattr(stored.tables, "lazy", stored.tables)  # shapes, with nothing read
    for name, table in empty.items():
        if (tables[name].shape[1:], tables[name].dtype.names) != (table.shape[1:], table.dtype.names):
            yield f"other columns in {name}"
