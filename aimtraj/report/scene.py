"""The frames that the page's 3D view plays."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex
from numpy.typing import NDArray

from aimtraj.plot.shapes import LEAST_DRAWN, ball_radii, bonds_of, element_colors, facing
from aimtraj.plot.style import color_scale
from aimtraj.query.atoms import atom_labels, property_title, symbols
from aimtraj.query.structures import Pairs, known_pairs, rows_with_positions, snapshots
from aimtraj.report.charts import packed
from aimtraj.report.study import Study

MOST_ATOMS = 10_000
MOST_FRAMES = 250
_ATOM_FRAMES = 200_000  # keeps the page to a few MB
_CROWDED = 400  # atoms, above which the view opens on the contacts' residues
_LINES = 6  # dashed, for each contact in each frame
_STRUCTURE_LINES = 60


def scene_data(study: Study) -> dict[str, Any] | None:
    """Atoms, and for some frames their positions, values, bonds and leading pairs; None without coordinates."""
    results, timeline = study.results, study.timeline
    stored = np.flatnonzero(np.isin(timeline.rows, rows_with_positions(results)))
    if not len(stored):
        return None
    site = _site(study)
    shown = _shown(study, site, timeline.rows[stored[:1]])
    places = _played(study, stored, int(np.clip(_ATOM_FRAMES // len(shown), 20, MOST_FRAMES)))
    rows, atoms, site = timeline.rows[places], results.header.atoms.take(shown), site[shown]
    parts = [
        (piece.positions[:, shown], {name: values[:, shown] for name, values in piece.properties.items()})
        for piece in snapshots(results, rows)
    ]
    positions = _steadied(np.concatenate([xyz for xyz, _ in parts]), results.header.molecules[shown], site)
    columns = [contact.column for contact in study.contacts]
    bond_sets: dict[bytes, int] = {}
    frames = []
    for place, xyz, pairs in zip(places, positions, known_pairs(results, rows), strict=True):
        bonds = np.unique(bonds_of(atoms.numbers, xyz), axis=0).astype("<i4")
        time = f"{timeline.times[place]:.6g} ps, " if timeline.timed else ""
        replica = "" if timeline.replicas is None else f", replica {timeline.replicas[timeline.run_of(place)]}"
        frames.append(
            {
                "x": timeline.axis[place],
                "caption": f"{time}frame {timeline.frames[place]}{replica}",
                "bonds": bond_sets.setdefault(bonds.tobytes(), len(bond_sets)),
                **_weights(pairs, shown, bonds, results.header.molecules, columns),
            }
        )
    return {
        "names": atom_labels(results.header.atoms)[shown].tolist(),
        "indices": atoms.indices.tolist(),
        "elements": symbols(atoms).tolist(),
        "colors": element_colors(atoms.numbers),
        "radii": packed(ball_radii(atoms.numbers)),
        "site": None if site.all() else packed(site, "u1"),
        "crowded": len(shown) > _CROWDED,
        "omitted": len(results.header.atoms) - len(shown),
        "positions": packed(positions),
        "properties": [
            _property(study, name, np.concatenate([part[1][name] for part in parts])) for name in parts[0][1]
        ],
        "bondSets": [packed(np.frombuffer(bonds, "<i4"), "<i4") for bonds in bond_sets],
        "frames": frames,
    }


def _site(study: Study) -> NDArray[np.bool_]:
    """The residues that carry the contacts; everything if there are none."""
    residues = study.results.header.atoms.residues
    touched = np.zeros(len(residues), bool)
    felt = [contact for contact in study.contacts if contact.peak > study.detector.off]
    for pairs in (contact.pairs for contact in felt if contact.pairs is not None):
        leading = pairs[pairs["mean"].cumsum() - pairs["mean"] < 0.9 * pairs["mean"].sum()]
        touched[leading[["first", "second"]].to_numpy()] = True
    return np.isin(residues, residues[touched]) if touched.any() else ~touched


def _shown(study: Study, site: NDArray[np.bool_], first: NDArray[np.intp]) -> NDArray[np.intp]:
    if len(site) <= MOST_ATOMS:
        return np.arange(len(site))
    xyz = next(snapshots(study.results, first)).positions[0]
    distances = np.linalg.norm(xyz - xyz[site].mean(axis=0), axis=1)
    return np.sort(np.lexsort((distances, ~site))[:MOST_ATOMS])


def _played(study: Study, stored: NDArray[np.intp], most: int) -> NDArray[np.intp]:
    """Evenly spaced frames, and one within each of the longest events so that a click on it shows it."""
    if len(stored) <= most:
        return stored
    events = [contact.events.nlargest(most // 4 // len(study.contacts) + 1, "n_frames") for contact in study.contacts]
    middles = [(study.timeline.places(e["first_row"]) + study.timeline.places(e["last_row"])) // 2 for e in events]
    within = np.searchsorted(stored, np.concatenate([np.zeros(0, int), *middles])[: most // 4]).clip(
        max=len(stored) - 1
    )
    return stored[np.union1d(within, np.linspace(0, len(stored) - 1, most - len(within)).astype(int))]


def _steadied(positions: NDArray[np.floating], molecules: NDArray[np.integer], site: NDArray[np.bool_]) -> NDArray[Any]:
    """Hold the site's largest molecule still, facing the viewer, so that it is the guest that is seen to move."""
    from scipy.linalg import orthogonal_procrustes

    anchor = site & (molecules == np.bincount(molecules[site]).argmax())
    centred = positions - positions[:, anchor].mean(axis=1, keepdims=True)
    target = centred[0, anchor].copy()
    for xyz in centred:
        rotation = orthogonal_procrustes(xyz[anchor], target)[0]
        if np.linalg.det(rotation) < 0:  # a flat anchor fits its mirror image as well
            normal = facing(target)[:, 2]
            rotation = rotation @ (np.eye(3) - 2 * np.outer(normal, normal))
        xyz[:] = xyz @ rotation
    return centred @ facing(centred[:, site].reshape(-1, 3))


def _weights(
    pairs: Pairs, shown: NDArray[np.intp], bonds: NDArray[Any], molecules: NDArray[np.integer], columns: list[int]
) -> dict[str, Any]:
    """The bonds whose δ is known, and the other pairs to draw: rows of first, second, δ and the contact's place."""
    inside = np.isin(pairs.ends, shown).all(axis=1) & (pairs.values >= LEAST_DRAWN)
    ends, values, contacts = np.searchsorted(shown, pairs.ends[inside]), pairs.values[inside], pairs.contacts[inside]
    bonded = np.isin(ends @ [len(shown), 1], bonds @ [len(shown), 1])
    apart = np.diff(molecules[shown[ends]])[:, 0] != 0
    lines = [(-1, np.flatnonzero((contacts < 0) & apart & ~bonded)[:_STRUCTURE_LINES])]
    lines += [(k, np.flatnonzero((contacts == column) & ~bonded)[:_LINES]) for k, column in enumerate(columns)]
    rows = np.column_stack([ends, values])
    dashed = [np.column_stack([rows[picked], np.full(len(picked), k)]) for k, picked in lines]
    return {"orders": packed(rows[bonded]), "lines": packed(np.concatenate(dashed))}


def _property(study: Study, name: str, values: NDArray[np.floating]) -> dict[str, Any]:
    cmap, low, high = color_scale(values)
    stops = [to_hex(color) for color in colormaps[cmap](np.linspace(0, 1, 65))]
    return {
        "name": property_title(study.results, name),
        "values": packed(values),
        "range": [low, high],
        "colors": stops,
    }
