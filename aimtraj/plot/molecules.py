"""One structure, in balls and sticks."""

from typing import Any

import numpy as np
from matplotlib import patheffects
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PathCollection
from matplotlib.colors import Normalize, to_rgba, to_rgba_array
from matplotlib.path import Path
from numpy.typing import NDArray

from aimtraj.errors import AimtrajError
from aimtraj.plot.shapes import LEAST_DRAWN, ball_radii, bonds_of, element_colors, facing
from aimtraj.plot.style import GREEN, axes, color_scale, plain
from aimtraj.query.atoms import atom_indices, atom_labels, property_name, property_title, symbols
from aimtraj.query.source import Source
from aimtraj.query.structures import as_structures, known_pairs, snapshots, structure_rows
from aimtraj.results import Prediction

MOST_ATOMS = 20_000
_MOST_LABELS = 40
_LONGEST = 7.0  # Å; a pair further apart than this meets across the box
_STICK = 0.13  # Å; the width of a bond whose δ is 1, or unknown


def molecule(
    results: Source | Prediction,
    property: str | None = None,
    *,
    frame: int | None = None,
    atoms: Any = None,
    labels: str | None = "auto",
    contacts: int = 6,
    turn: tuple[float, float] = (0, 0),
    ax: Axes | None = None,
) -> Axes:
    """A structure with atoms coloured by a property, bonds as wide as their δ, and the leading contacts dashed.

    A prediction has every bond's δ. A run has those of its chosen pairs and contacts, and the rest are drawn alike.

    Parameters
    ----------
    results : Prediction, Results or path
    property : str, optional
        An atom property, "uncertainty" or "element". Default: the charge.
    frame : int, optional
        A trajectory frame whose coordinates were kept. Default: the first.
    atoms : topology indices, AtomGroup or a group's name, optional
        Draw only these.
    labels : {"auto", "value", "name", "element", None}
        "auto" gives values on up to 40 atoms.
    contacts : int
        How many of the strongest pairs between molecules, or between a contact's groups, to draw.
    turn : (float, float)
        Degrees about the vertical and then the horizontal axis, from the widest side.
    """
    from scipy.spatial.transform import Rotation

    if labels not in ("auto", "value", "name", "element", None):
        raise AimtrajError(f"labels is {labels!r}. Give 'value', 'name', 'element' or None.")
    results = as_structures(results)
    header, rows = results.header, structure_rows(results, frame)[:1]
    shown = np.flatnonzero(
        np.isin(header.atoms.indices, header.atoms.indices if atoms is None else atom_indices(results, atoms))
    )
    if not 0 < len(shown) <= MOST_ATOMS:
        raise AimtrajError(
            f"There are {len(shown):,} atoms to draw. Choose 1 to {MOST_ATOMS:,} of the result's `atoms`."
        )
    snapshot, numbers = next(snapshots(results, rows)), header.atoms.numbers[shown]
    xyz = snapshot.positions[0, shown]
    xyz = Rotation.from_euler("yx", turn, degrees=True).apply((xyz - xyz.mean(axis=0)) @ facing(xyz))
    name = None if property == "element" or not (property or snapshot.properties) else property_name(results, property)
    values = np.full(len(shown), np.nan) if name is None else snapshot.properties[name][0, shown]

    ax = axes(ax, (5.5, 4.4))
    colors = to_rgba_array(element_colors(numbers))
    if name is not None:
        cmap, low, high = color_scale(values)
        scale = ScalarMappable(Normalize(low, high), cmap)
        colors = np.where(np.isnan(values)[:, None], to_rgba("0.75"), scale.to_rgba(values))
        ax.figure.colorbar(scale, ax=ax, label=plain(property_title(results, name)), shrink=0.7)

    pairs = next(known_pairs(results, rows))
    between = (pairs.contacts >= 0) | (np.diff(header.molecules[pairs.ends])[:, 0] != 0)
    inside = np.isin(pairs.ends, shown).all(axis=1)
    ends = list(map(tuple, np.searchsorted(shown, pairs.ends[inside]).tolist()))
    deltas = dict(zip(ends, pairs.values[inside], strict=True))
    bonds = {bond: deltas.get(bond, 1.0) for bond in map(tuple, bonds_of(numbers, xyz).tolist())}
    radii = ball_radii(numbers)
    _draw_solids(ax, xyz, radii, colors, bonds)
    weak = dict.fromkeys(pair for pair, apart in zip(ends, between[inside], strict=True) if apart and pair not in bonds)
    drawn = [p for p in weak if deltas[p] >= LEAST_DRAWN and np.linalg.norm(xyz[p[0]] - xyz[p[1]]) < _LONGEST]
    for pair in drawn[:contacts]:
        width = 0.8 + 2.2 * deltas[pair] / deltas[drawn[0]]
        ax.plot(*_between(xyz, radii, *pair)[:, :2].T, color=GREEN, lw=width, dashes=(3 / width, 2 / width), zorder=2)

    texts: dict[str, Any] = {
        "value": ["" if np.isnan(value) else f"{value:z.2f}".replace("-", "−") for value in values],
        "name": atom_labels(header.atoms)[shown],
        "element": symbols(header.atoms)[shown],
    }
    kind = "value" if labels == "auto" and len(shown) <= _MOST_LABELS else labels
    for text, (x, y, _), color in zip(texts.get(str(kind), []), xyz, colors, strict=False):
        ink = "black" if color[:3] @ [0.3, 0.59, 0.11] > 0.5 else "white"
        halo = [patheffects.withStroke(linewidth=2, foreground=color)]  # for text that is wider than its ball
        ax.text(x, y, plain(text), color=ink, ha="center", va="center", fontsize=7, path_effects=halo, zorder=3)
    (left, bottom), (right, top) = xyz[:, :2].min(axis=0) - 0.8, xyz[:, :2].max(axis=0) + 0.8
    ax.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
    ax.set_axis_off()
    return ax


def _between(xyz: NDArray[Any], radii: NDArray[Any], first: int, second: int) -> NDArray[Any]:
    """(2, 3) from just inside one ball to just inside another."""
    along = 0.9 * (xyz[second] - xyz[first]) / np.linalg.norm(xyz[second] - xyz[first])
    return np.array([xyz[first] + radii[first] * along, xyz[second] - radii[second] * along])


def _draw_solids(
    ax: Axes, xyz: NDArray[Any], radii: NDArray[Any], colors: NDArray[Any], bonds: dict[tuple[int, ...], float]
) -> None:
    """Balls and sticks from the back to the front, in one collection."""
    solids = [
        (z, Path.circle((x, y), radius), color) for (x, y, z), radius, color in zip(xyz, radii, colors, strict=True)
    ]
    for (first, second), delta in bonds.items():
        start, end = _between(xyz, radii, first, second)
        along = end - start
        across = np.array([-along[1], along[0]]) / max(np.hypot(*along[:2]), 1e-9) * _STICK * max(delta, 0.1) / 2
        corners = [start[:2] + across, end[:2] + across, end[:2] - across, start[:2] - across, start[:2] + across]
        solids.append(((start[2] + end[2]) / 2, Path(corners, closed=True), to_rgba("0.6")))
    solids.sort(key=lambda solid: solid[0])
    paths, faces = [solid[1] for solid in solids], [solid[2] for solid in solids]
    ax.add_collection(PathCollection(paths, facecolors=faces, edgecolors="0.2", linewidths=0.4, zorder=1))
