"""Model files: safetensors, with a versioned JSON card. Loading runs no code from the file."""

import json
from collections.abc import Mapping
from dataclasses import asdict, replace
from hashlib import sha256
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from aimtraj.errors import AimtrajError
from aimtraj.models.protocol import Card

FORMAT_VERSION = 1


class Stored(NamedTuple):
    """The contents of a model file."""

    kind: str  # the architecture
    card: Card
    settings: Mapping[str, Any]  # JSON: what the architecture needs besides its arrays
    arrays: Mapping[str, NDArray[Any]]


def fingerprint(settings: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> str:
    """A short digest of everything that decides a model's values."""
    digest = sha256(json.dumps(settings, sort_keys=True).encode())
    for name in sorted(arrays):
        digest.update(name.encode() + arrays[name].tobytes())
    return digest.hexdigest()[:16]


def write_model(path: str | PathLike[str], stored: Stored) -> None:
    """Write a model file in one step."""
    card = asdict(replace(stored.card, fingerprint=fingerprint(stored.settings, stored.arrays)))
    about = {"format_version": FORMAT_VERSION, "kind": stored.kind, "card": card, "settings": stored.settings}
    arrays = {name: np.ascontiguousarray(array) for name, array in stored.arrays.items()}
    partial = Path(f"{path}.partial")
    partial.write_bytes(safetensors.numpy.save(arrays, {"aimtraj": json.dumps(about)}))
    partial.replace(path)


def read_model(path: str | PathLike[str]) -> Stored:
    """Read a model file, and check that it is whole."""
    try:
        with safetensors.safe_open(path, "numpy") as file:
            about = json.loads((file.metadata() or {})["aimtraj"])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (no mapping)
        if about["format_version"] > FORMAT_VERSION:
            raise AimtrajError(f"{path} was written by a newer aimtraj. Upgrade aimtraj to use it.")
        stored = Stored(about["kind"], Card(**about["card"]), about["settings"], arrays)
    except (OSError, safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise AimtrajError(f"{path} is not an aimtraj model ({error}). Give a file from `aimtraj train`.") from error
    if fingerprint(stored.settings, arrays) != stored.card.fingerprint:
        raise AimtrajError(f"The weights in {path} are damaged. Copy the file again.")
    return stored
