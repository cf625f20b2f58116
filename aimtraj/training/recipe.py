"""What to train, as a TOML file or keywords give it."""

import difflib
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from os import PathLike
from pathlib import Path
from typing import Any

from aimtraj.errors import AimtrajError
from aimtraj.models.heads.weights import ACTIVATIONS

QTAIM = "qtaim"  # in place of a property: q, λ and δ in one network
ARCHITECTURES = ("moment", "symmetry", "schnet")
_SHAPE_KEYS = (
    *("architecture", "features", "layers", "cutoff", "pair_cutoff", "gaussians", "functions"),
    *("head", "hidden", "activation"),
)
_PATHS = ("data", "output", "start", "functions", "split")
_CHOICES = {"architecture": ARCHITECTURES, "head": ("element", "shared"), "activation": ACTIVATIONS}
_NUMBERS: dict[str, tuple[type, float, float]] = {
    "charge": (int, -1000, 1000),
    "validation": (float, 1e-6, 0.5),
    "test": (float, 0, 0.5),
    "seed": (int, 0, 2**63 - 1),
    "features": (int, 1, 1024),
    "layers": (int, 1, 12),
    "cutoff": (float, 1, 20),
    "pair_cutoff": (float, 2, 20),
    "gaussians": (int, 2, 512),
    "steps": (int, 1, 10**9),
    "batch_atoms": (int, 1, 10**6),
    "learning_rate": (float, 1e-9, 1),
    "weight_decay": (float, 0, 1),
    "sum_weight": (float, 0, 1000),
    "patience": (int, 0, 10**6),
    "threads": (int, 1, 4096),
}


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """Every key is described in docs/training.md. None leaves the choice to the data and the architecture."""

    data: Any = None
    output: Any = None
    property: str | None = None
    unit: str | None = None
    name: str | None = None
    charge: int | None = None
    split: Any = "molecule"
    validation: float = 0.1
    test: float = 0.1
    seed: int = 0
    start: Any = None
    architecture: str | None = None
    head: str | None = None
    features: int | None = None
    layers: int | None = None
    cutoff: float | None = None
    pair_cutoff: float | None = None
    gaussians: int | None = None
    functions: Any = None
    hidden: Any = None
    activation: str | None = None
    steps: int | None = None
    batch_atoms: int = 128
    learning_rate: float | None = None
    weight_decay: float = 0.01
    sum_weight: float = 0.0
    patience: int = 20
    device: str = "auto"
    threads: int = 1

    def __post_init__(self) -> None:
        for key, value in vars(self).items():
            if value is not None and (wanted := _fault(key, value)):
                raise AimtrajError(f"{key} = {value!r} is not valid. Give {wanted}.")
        for key, what in (("data", "the labelled structures"), ("output", "the model file to write")):
            if getattr(self, key) is None:
                raise AimtrajError(f"The recipe has no `{key}`. Name {what} there, or with --{key}.")
        for key in _SHAPE_KEYS if self.start is not None else ():
            if getattr(self, key) is not None:
                raise AimtrajError(f"A fine-tuned model keeps the shape of `start`. Leave out `{key}`, or `start`.")


def _fault(key: str, value: Any) -> str | None:
    """What the value should have been, if it is wrong."""
    if key in _CHOICES:
        return None if value in _CHOICES[key] else f"one of {', '.join(_CHOICES[key])}"
    if key in _NUMBERS:
        kind, low, high = _NUMBERS[key]
        fits = isinstance(value, (int, kind)) and not isinstance(value, bool)
        return None if fits and low <= value <= high else f"a {'whole ' * (kind is int)}number from {low:g} to {high:g}"
    if key == "hidden":
        fits = isinstance(value, list | tuple) and 0 < len(value) <= 12
        return None if fits and all(type(n) is int and 0 < n <= 2048 for n in value) else "widths, such as [64, 64]"
    if key == "data":
        return None if isinstance(value, str | PathLike | list | tuple) else "a path or a list of them"
    if key == "start" and hasattr(value, "evaluate"):
        return None
    return None if isinstance(value, (str, PathLike) if key in _PATHS else str) else "text in quotes"


def make_recipe(source: str | PathLike[str] | Mapping[str, Any] | None, changes: Mapping[str, Any]) -> Recipe:
    """A recipe from a TOML file, whose paths are relative to it, or from a mapping; then with some keys changed."""
    values = dict(source or {}) if not isinstance(source, str | PathLike) else _read(Path(source).expanduser())
    values |= {key: value for key, value in changes.items() if value is not None}
    known = [field.name for field in fields(Recipe)]
    for key in (key for key in values if key not in known):
        near = difflib.get_close_matches(key, known, 1)
        hint = f"Did you mean {near[0]!r}?" if near else f"The keys are {', '.join(known)}."
        raise AimtrajError(f"A recipe has no key {key!r}. {hint}")
    return Recipe(**values)


def _read(path: Path) -> dict[str, Any]:
    try:
        values = tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, UnicodeError, tomllib.TOMLDecodeError) as error:
        raise AimtrajError(
            f"Cannot read the recipe {path} ({error}). Give a TOML file; data go with --data."
        ) from error

    def resolve(key: str, value: Any) -> Any:
        if isinstance(value, list) and key == "data":
            return [resolve(key, item) for item in value]
        named = (key, value) in (("split", "molecule"), ("split", "structure"), ("start", "default"))
        return path.parent / Path(value).expanduser() if isinstance(value, str) and not named else value

    return {key: resolve(key, value) if key in _PATHS else value for key, value in values.items()}
