"""Which part of a host holds its guest, and when."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from aimtraj.errors import AimtrajError
from aimtraj.events.detector import OFF_RATIO, ON
from aimtraj.query.atoms import atom_indices, residue_labels
from aimtraj.query.contacts import (
    contact_batches,
    contact_columns,
    contact_statistics,
    contact_values,
    invalid_rows,
    valid_among,
)
from aimtraj.query.smoothing import default_window, running_mean
from aimtraj.query.source import Source, as_results
from aimtraj.query.terms import pair_means, read_terms
from aimtraj.query.timeline import Timeline, inherited_dt
from aimtraj.results import Results

if TYPE_CHECKING:
    import pandas as pd

type _Series = Iterator[tuple[str, NDArray[np.floating]]]


def binding_sites(
    results: Source,
    guest: str,
    sites: Sequence[str] | Mapping[str, Any] | None = None,
    *,
    event: Any = None,
    window: float | None = None,
    least: float = ON * OFF_RATIO,
    dt: float | None = None,
) -> pd.DataFrame:
    """The periods in which each site shares more electrons with a guest than any other site does.

    Parameters
    ----------
    results : Results or path
    guest : str
        A group.
    sites : list of str, or dict, optional
        Groups that have a contact with the guest; or names for any atoms (topology indices or AtomGroups) within one
        such group. Default: the guest's partners but for those that contain another, or its only partner's residues.
    event : Series, optional
        A row of `binding_events`: use only its frames.
    window : float, optional
        δ is first averaged over this many ps, so that vibrations do not count. Default: 0.4-2% of the period.
    least : float
        No site holds the guest while all are below this δ.
    dt : float, optional
        ps between trajectory frames, in place of the result's clock. Default: that of `event`.

    Returns
    -------
    DataFrame
        A row for each period, in order: `site`, `start`, `end` and `duration` (ps), the site's `mean_delocalization`
        and its `share` of all the sites', and frames, rows and `run` as in `binding_events`.
    """
    import pandas as pd

    results = as_results(results)
    dt = inherited_dt(dt, event)
    timeline = Timeline.of(results, dt)
    places = timeline.select(event)
    window = default_window(timeline.axis[places]) if window is None else window
    places = places[~invalid_rows(results)[timeline.rows[places]]]
    names: list[str] = []
    holder, best = np.full(len(places), -1), np.full(len(places), least, float)
    held, total = np.zeros(len(places)), np.zeros(len(places))
    for name, values in _site_series(results, guest, sites):
        smooth = running_mean(values[timeline.rows], timeline, window)[places]
        raw, leads = values[timeline.rows[places]], smooth > best
        holder[leads], best[leads], held[leads] = len(names), smooth[leads], raw[leads]
        total += raw
        names.append(name)
    runs = timeline.run_of(places)
    starts = np.flatnonzero((np.diff(holder, prepend=-2) != 0) | (np.diff(runs, prepend=-1) != 0))
    sizes = np.diff(starts, append=len(places))
    first, last = places[starts], places[starts + sizes - 1]
    start, end = timeline.times[first], timeline.times[timeline.following(last)]
    own, everything = np.add.reduceat(held, starts), np.add.reduceat(total, starts)
    table = pd.DataFrame(
        {
            "site": np.array([*names, ""], object)[holder[starts]],
            "start": start,
            "end": end,
            "duration": end - start,
            "mean_delocalization": own / sizes,
            "share": own / np.where(everything, everything, np.nan),
            "first_frame": timeline.frames[first],
            "last_frame": timeline.frames[last],
            "n_frames": sizes,
            "first_row": timeline.rows[first],
            "last_row": timeline.rows[last],
            "run": runs[starts],
        }
    )
    table.attrs["dt"] = dt
    return table[holder[starts] >= 0].reset_index(drop=True)


def _site_series(results: Results, guest: str, sites: Sequence[str] | Mapping[str, Any] | None) -> _Series:
    header = results.header
    if not isinstance(guest, str):
        raise AimtrajError(f"Give the guest as one group's name, not {guest!r}.")
    partners = {header.contacts[k][header.contacts[k][0] == guest]: k for k in contact_columns(results, guest)}
    if isinstance(sites, Mapping):
        return _from_terms(results, guest, partners, {name: atom_indices(results, a) for name, a in sites.items()})
    if sites is not None:
        names = [sites] if isinstance(sites, str) else sites
        return _from_contacts(results, {results.contact_column((guest, name)): name for name in names})
    if len(partners) == 1:
        pairs = pair_means(results, list(partners.values()), ~invalid_rows(results))
        touched = np.intersect1d(header.atoms.rows(header.groups[next(iter(partners))]), pairs[["first", "second"]])
        labels, indices = residue_labels(header.atoms)[touched], header.atoms.indices[touched]
        return _from_terms(results, guest, partners, {name: indices[labels == name] for name in dict.fromkeys(labels)})
    members = {name: set(header.groups[name].tolist()) for name in partners}
    overlap = sum(map(len, members.values())) > len(set().union(*members.values()))
    parts = [name for name, atoms in members.items() if not (overlap and any(atoms > b for b in members.values()))]
    return _from_contacts(results, {partners[name]: name for name in parts})


def _from_contacts(results: Results, names: Mapping[int, str]) -> _Series:
    peaks = contact_statistics(results, np.arange(len(results)))[1]
    for batch in contact_batches(results, [column for column in names if peaks[column] > 0]):
        yield from zip((names[column] for column in batch), contact_values(results, batch).T, strict=True)


def _from_terms(results: Results, guest: str, partners: Mapping[str, int], sites: Mapping[str, Any]) -> _Series:
    from scipy.sparse import csr_array

    header, names = results.header, list(sites)
    everything = np.concatenate([np.zeros(0, np.intp), *sites.values()])
    column = next((k for name, k in partners.items() if np.isin(everything, header.groups[name]).all()), None)
    if column is None:
        raise AimtrajError(f"No group in contact with {guest!r} has all these sites' atoms. Choose them within one.")
    valid = valid_among(results, np.arange(len(results)))
    for batch in contact_batches(results, range(len(names))):
        members = csr_array(
            np.column_stack([np.isin(header.atoms.indices, sites[names[k]]) for k in batch]), dtype="f4"
        )
        values = np.where(valid[:, None], np.zeros(len(batch), np.float32), np.float32(np.nan))
        for terms in read_terms(results, [column], valid):
            if len(terms.rows):
                atoms = terms.second if header.contacts[column][0] == guest else terms.first
                offsets = np.searchsorted(terms.rows, np.arange(terms.rows[0], terms.rows[-1] + 2))
                by_atom = csr_array((np.array(terms.values), atoms, offsets), (len(offsets) - 1, len(header.atoms)))
                sums = (by_atom @ members).tocoo()
                values[terms.rows[0] + sums.row, sums.col] = sums.data
        yield from zip((names[k] for k in batch), values.T, strict=True)
