"""NNAIMGUI's model folders (Gallegos et al., doi:10.1021/acs.jcim.3c00597)."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aimtraj.errors import AimtrajError
from aimtraj.models.file import Stored
from aimtraj.models.heads.weights import pad, stack
from aimtraj.models.published.cards import describe, property_name, read_notes, statistics
from aimtraj.models.published.keras import read_network
from aimtraj.models.symmetry.body import KIND
from aimtraj.models.symmetry.files import read_functions
from aimtraj.models.symmetry.functions import terms_of
from aimtraj.system.elements import SYMBOLS

CREDIT = "NNAIMGUI: Gallegos et al., doi:10.1021/acs.jcim.3c00597"
# NNAIMQ's errors as its authors publish them. A folder's card.toml can give its own.
_STATISTICS = statistics(
    C=(3.77e-5, 1.54e-2, 2.60), H=(-2.98e-4, 8.98e-3, 0.77), O=(-1.97e-4, 1.11e-2, 0.93), N=(-2.83e-4, 2.21e-2, 2.58)
)
_SLACK = 1e-4  # standard deviations by which rounding may take a feature out of its range


def is_model_folder(folder: Path) -> bool:
    """Whether a folder has any of the files that define symmetry functions."""
    return any((folder / f"input.{suffix}").exists() for suffix in ("type", "rad", "ang"))


def read_folder(folder: Path) -> list[Stored]:
    """A model for each property. Networks are named as in nnqC.h5: the property, then the element."""
    elements, settings = read_functions(folder)
    symbols = sorted((SYMBOLS[z] for z in elements), key=len, reverse=True)
    stems = [path.stem for path in sorted(folder.glob("*.h5")) if not path.name.startswith(".")]
    prefixes = {next((stem.removesuffix(s) for s in symbols if stem.endswith(s)), None) for stem in stems} - {None}
    if not prefixes:
        raise AimtrajError(f"{folder} has no networks. Add a Keras file for each element, such as nnq{symbols[0]}.h5.")
    return [_read_model(folder, prefix, elements, settings) for prefix in sorted(map(str, prefixes))]


def _read_model(folder: Path, prefix: str, elements: Sequence[int], settings: dict[str, Any]) -> Stored:
    notes = {"credit": CREDIT} | _STATISTICS | read_notes(folder)
    widths, networks, columns = terms_of(settings, elements)[2], [], []
    for z, width in zip(elements, widths, strict=True):
        path = folder / f"{prefix}{SYMBOLS[z]}.h5"
        if not path.is_file():
            raise AimtrajError(
                f"{folder / 'input.type'} lists {SYMBOLS[z]}, but there is no {path.name}. Copy it there."
            )
        networks.append(read_network(path))
        if (inputs := len(networks[-1][0].weight)) != width:
            raise AimtrajError(
                f"{path} takes {inputs} features, but input.rad and input.ang give {SYMBOLS[z]} {width}. Use the files "
                "that it was trained with."
            )
        mean, std, least, most = (_column(path.with_suffix(end), width) for end in (".mean", ".std", ".min", ".max"))
        gain = np.divide(1, std, out=np.zeros(width), where=std > 1e-30)  # a feature that never varied says nothing
        own = np.stack([mean, gain, (least - mean) * gain - _SLACK, (most - mean) * gain + _SLACK])
        columns.append(pad(own, (4, int(widths.max()))))
    table, n = np.stack(columns, 1), len(elements)
    arrays = stack(networks, np.tile(np.arange(n), (n, 1)), pair=False)
    arrays |= {"mean": table[0], "gain": table[1], "domain": table[2:], "scaling": np.repeat([[0.0], [1.0]], n, 1)}
    key = property_name(prefix.removeprefix("nn").strip("_-. ") or "property", notes)
    return describe(KIND, folder.name, elements, key, notes, settings, arrays)


def _column(path: Path, size: int) -> NDArray[np.float64]:
    try:
        values = np.array(path.read_text("utf-8-sig").split(), float)
    except (OSError, ValueError) as error:
        raise AimtrajError(f"Cannot read {path} ({error}). It should hold one number for each feature.") from error
    if len(values) != size or not np.isfinite(values).all():
        raise AimtrajError(f"{path} should hold {size} finite numbers, and has {len(values)}. Copy it again.")
    return values
