"""The times, boxes and columns that programs write into a frame's comment line."""

import re

import numpy as np
from numpy.typing import NDArray

_NUMBER = rb"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)"
_WITH_UNIT = re.compile(rb"\b(?:t|time)\s*[=:]?\s*" + _NUMBER + rb"\s*(fs|ps|ns)\b(?!=)", re.IGNORECASE)
_UNIT_IN_KEY = re.compile(rb"\btime_(fs|ps|ns)=" + _NUMBER, re.IGNORECASE)
_CP2K = re.compile(rb"(?:\bi =|Step) *\d+, time = *" + _NUMBER)
_GROMACS = re.compile(rb"\bt= +" + _NUMBER)
_EXPORTED = re.compile(rb"topology_index:I:1 frame=\s*\d+ time=\s*" + _NUMBER)  # by aimtraj, in ps
_PER_PICOSECOND = {b"fs": 1000.0, b"ps": 1.0, b"ns": 0.001}

_LATTICE = re.compile(rb"\blattice\s*=\s*(?:\"([^\"]*)\"|'([^']*)'|(\[[^=]*\])|\{([^}]*)\})", re.IGNORECASE)
_PBC = re.compile(rb"\bpbc\s*=\s*[\"'\[{]?([TF01])\w*(?:[ ,]+([TF01])\w*[ ,]+([TF01]))?", re.IGNORECASE)
_IPI_CELL = re.compile(rb"CELL\(abcABC\):((?:\s+\S+){6}).*?cell\{(angstrom|atomic_unit)\}")
_PROPERTIES = re.compile(rb"\bproperties\s*=\s*\"?([\w:]+)", re.IGNORECASE)
_BOHR = 0.529177210544
_VACUUM = 40.0  # Å, beyond any model's range


def time_of(comment: bytes) -> float:
    """The time in ps, or NaN. A bare number could be in any unit, unless the line is CP2K's."""
    if found := _WITH_UNIT.search(comment):
        return float(found[1]) / _PER_PICOSECOND[found[2].lower()]
    if found := _CP2K.search(comment):
        return float(found[1]) / 1000
    if found := _UNIT_IN_KEY.search(comment):
        return float(found[2]) / _PER_PICOSECOND[found[1].lower()]
    return float(found[1]) if (found := _EXPORTED.search(comment)) else np.nan


def title_time(title: bytes) -> float:
    """The time in ps in the titles of a GRO or PDB frame, or NaN."""
    found = _GROMACS.search(title)
    return float(found[1]) if np.isnan(time := time_of(title)) and found else time


def box_of(comment: bytes, positions: NDArray[np.floating]) -> NDArray[np.float64] | None:
    """The box of an extended XYZ or i-PI frame. Raises ValueError if it is malformed."""
    if found := _IPI_CELL.search(comment):
        dimensions = np.array(found[1].split(), float)
        dimensions[:3] *= 1 if found[2] == b"angstrom" else _BOHR
        return dimensions
    if not (found := _LATTICE.search(comment)):
        return None
    box = np.array(re.sub(rb"[][,]", b" ", found[found.lastindex or 0]).split(), float).reshape(3, 3)
    if not (pbc := _PBC.search(comment)):
        return box
    periodic = np.array([(flag or pbc[1]) in b"Tt1" for flag in pbc.groups()])
    if not periodic.any():
        return None
    if not periodic.all():  # a slab or a wire: put its images out of reach
        normals = np.linalg.svd(box[periodic])[2][periodic.sum() :]
        box[~periodic] = normals * (2 * np.ptp(np.nan_to_num(positions) @ normals.T, axis=0)[:, None] + _VACUUM)
    return box


def columns_of(comment: bytes) -> tuple[int, int]:
    """The column of each atom's element, and that of its first coordinate."""
    fields = found[1].lower().split(b":") if (found := _PROPERTIES.search(comment)) else []
    starts, column = {}, 0
    for name, width in zip(fields[::3], fields[2::3], strict=False):
        starts[name] = column
        column += int(width) if width.isdigit() else 1
    return starts.get(b"species", starts.get(b"z", 0)), starts.get(b"pos", 1)
