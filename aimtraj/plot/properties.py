"""Atoms', groups' and bonds' values: through time, and as distributions."""

from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from numpy.typing import NDArray

from aimtraj.errors import AimtrajError
from aimtraj.plot.style import PALETTE, averaging, axes, draw_series, legend, plain, time_axis
from aimtraj.query.atoms import atom_columns, atom_labels, atom_tables, property_name, property_title, symbols
from aimtraj.query.contacts import DELOCALIZATION, listing, require_pair_property, valid_among
from aimtraj.query.source import Source, as_results, pieces
from aimtraj.query.structures import as_structures
from aimtraj.query.timeline import Timeline
from aimtraj.results import Prediction, Results

MOST_TRACES = 24
_BINS = 160


class _Choice(NamedTuple):
    """Columns of a (frames, things) table."""

    table: Any
    columns: NDArray[np.intp]
    names: list[str]
    title: str


def trace(
    results: Source,
    property: str | None = None,
    *,
    atoms: Any = None,
    groups: str | Sequence[str] | None = None,
    pairs: Sequence[tuple[int, int]] | None = None,
    window: float | None = None,
    dt: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Values through time, raw and averaged: of some atoms, groups or chosen pairs, or one of the result's series.

    Parameters
    ----------
    property : str, optional
        Default: the charge, or for pairs δ.
    atoms : topology indices, AtomGroup or a group's name, optional
    groups : str or list of str, optional
        Default, where nothing is chosen: every group, or every atom if there are no groups.
    pairs : list of (int, int), optional
        Among the pairs that the run was asked to keep, such as a bond that breaks.
    window, dt : float, optional
        As in `contact`.
    """
    results = as_results(results)
    if atoms is None and groups is None and pairs is None and f"group/{property or 'charges'}" in results.tables:
        groups = results.groups or None
    choice = _choose(results, property, atoms, groups, pairs)
    if len(choice.columns) > MOST_TRACES:
        raise AimtrajError(f"{len(choice.columns)} traces cannot be read. Choose up to {MOST_TRACES} atoms or groups.")
    timeline = Timeline.of(results, dt)
    rows, window = timeline.rows[timeline.select()], averaging(timeline, window)
    ax = axes(ax)
    series = zip(choice.names, choice.table[:, choice.columns].T, cycle(PALETTE))
    legend(ax, {name: draw_series(ax, timeline, values[rows], color, window) for name, values, color in series})
    ax.set_ylabel(plain(choice.title))
    time_axis(ax, timeline)
    return ax


def distribution(
    results: Source | Prediction,
    property: str | None = None,
    *,
    atoms: Any = None,
    groups: str | Sequence[str] | None = None,
    pairs: Sequence[tuple[int, int]] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Histograms over all frames, of what `trace` takes. Many atoms, as by default, are pooled by element."""
    results = as_structures(results)
    choice = _choose(results, property, atoms, groups, pairs)
    names = choice.names
    if groups is None and pairs is None and len(names) > 1 and (atoms is None or len(names) > len(PALETTE)):
        names = symbols(results.header.atoms)[results.header.atoms.rows(results.atom_indices[choice.columns])].tolist()
    wanted = valid_among(results, Timeline.of(results).rows)

    def values() -> Iterator[NDArray[Any]]:
        return (piece[wanted[rows]][:, choice.columns] for rows, piece in pieces(choice.table))

    ends = np.array([f.reduce(piece, None, initial=np.nan) for piece in values() for f in (np.fmin, np.fmax)], float)
    if not np.isfinite(ends).any():
        raise AimtrajError("This result has no valid frames to count.")
    edges = np.histogram_bin_edges(ends[np.isfinite(ends)], _BINS)
    members = {name: np.equal(names, name) for name in dict.fromkeys(names)}
    counts = np.zeros((len(members), _BINS))
    for piece in values():
        counts += [np.histogram(piece[:, chosen], edges)[0] for chosen in members.values()]
    ax = axes(ax)
    key = {}
    for name, count, color in zip(members, counts, cycle(PALETTE)):
        ax.stairs(count / max(1, count.sum()) / np.diff(edges), edges, fill=True, color=color, alpha=0.6)
        key[name] = Patch(color=color, alpha=0.6, lw=0)
    legend(ax, key)
    ax.set(xlabel=plain(choice.title), ylabel="Probability density")
    return ax


def _choose(results: Results, name: str | None, atoms: Any, groups: Any, pairs: Any) -> _Choice:
    if sum(chosen is not None for chosen in (atoms, groups, pairs)) > 1:
        raise AimtrajError("Give one of atoms, groups and pairs. To show several, plot each on the same `ax`.")
    header = results.header
    if f"series/{name}" in results.tables:
        return _Choice(np.asarray(results[str(name)], float)[:, None], np.zeros(1, np.intp), [str(name)], str(name))
    if pairs is not None:
        require_pair_property(results, name := name or DELOCALIZATION)
        kept = {frozenset(pair): column for column, pair in enumerate(results.pairs.tolist())}
        wanted = np.reshape(pairs, (-1, 2)).tolist()
        if missing := [tuple(pair) for pair in wanted if frozenset(pair) not in kept]:
            raise AimtrajError(f"This result did not keep the pair {missing[0]}. Run again with it in `pairs`.")
        labels = [" – ".join(ends) for ends in atom_labels(header.atoms)[header.atoms.rows(np.array(wanted))]]
        columns = np.array([kept[frozenset(pair)] for pair in wanted])
        return _Choice(results.tables[f"pair/{name}"], columns, labels, "δ" if name == DELOCALIZATION else name)
    if groups is not None:
        name = name or next(iter(header.atom_units), "charges")
        groups = [groups] if isinstance(groups, str) else list(groups)
        if f"group/{name}" not in results.tables or not set(groups) <= set(results.groups):
            raise AimtrajError(
                f"This result has no {name!r} of {listing(groups)}. Its groups: {listing(results.groups)}."
            )
        columns = np.array([results.groups.index(group) for group in groups])
        return _Choice(results.tables[f"group/{name}"], columns, groups, property_title(results, name))
    name, columns = property_name(results, name), atom_columns(results, atoms)
    labels = atom_labels(header.atoms)[header.atoms.rows(results.atom_indices[columns])].tolist()
    if len(set(labels)) < len(labels):
        labels = [f"{label} ({index})" for label, index in zip(labels, results.atom_indices[columns], strict=True)]
    return _Choice(atom_tables(results)[name], columns, labels, property_title(results, name))
