"""Cards for models whose own files say little of themselves. A `card.toml` beside them can say more."""

import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from aimtraj.errors import AimtrajError
from aimtraj.models.file import Stored, fingerprint
from aimtraj.models.protocol import Card, check_property_name
from aimtraj.system.elements import atomic_numbers

PROPERTIES = {"q": "charges", "li": "localization", "di": "delocalization"}  # from both programs' names
_KEYS = {"elements": list, "property": str, "unit": str, "statistics": dict}


def read_notes(folder: Path) -> dict[str, Any]:
    """What the folder's `card.toml` says, if there is one."""
    path = folder / "card.toml"
    try:
        notes = tomllib.loads(path.read_text("utf-8-sig")) if path.is_file() else {}
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise AimtrajError(f"{path} is not valid TOML ({error}). Correct it or remove it.") from error
    for key, value in notes.items():
        if not isinstance(value, _KEYS.get(key, ())):
            raise AimtrajError(f"{path}: {key} = {value!r} is not understood. The keys are {', '.join(_KEYS)}.")
    return notes | ({"elements": atomic_numbers(notes["elements"]).tolist()} if "elements" in notes else {})


def statistics(**rows: tuple[float, float, float]) -> dict[str, Any]:
    """Notes with each element's mean error, its standard deviation, and the range of the charges."""
    return {"statistics": {key: dict(zip(("mean", "sd", "range"), row, strict=True)) for key, row in rows.items()}}


def property_name(own: str, notes: Mapping[str, Any]) -> str:
    """Our name for what a program calls `own`."""
    name = notes.get("property", own)
    return check_property_name(PROPERTIES.get(name.lower(), name))


def describe(
    kind: str,
    name: str,
    elements: Sequence[int],
    key: str,
    notes: Mapping[str, Any],
    settings: Mapping[str, Any],
    arrays: Mapping[str, Any],
) -> Stored:
    """A converted model of the property `key`, with its card."""
    units = {key: notes.get("unit", "e" if key in PROPERTIES.values() else "")}
    details = {"credit": notes["credit"]}
    if key == "charges":
        details["equilibration"] = "sigma" if notes.get("statistics") else "constant"
        details["statistics"] = notes.get("statistics", {})
    settings = {**settings, "neutral": True}  # neither program tells its networks the charge
    atom_units, pair_units = ({}, units) if "pairs" in settings else (units, {})
    card = Card(name, list(elements), atom_units, pair_units, details, fingerprint(settings, arrays))
    return Stored(kind, card, settings, arrays)
