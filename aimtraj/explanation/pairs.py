"""The atom pairs that carry a contact."""

from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from aimtraj.errors import AimtrajError
from aimtraj.explanation.pca import LEADING, importance
from aimtraj.query.atoms import atom_labels, residue_labels, symbols
from aimtraj.query.contacts import DELOCALIZATION, valid_among
from aimtraj.query.source import Source, as_results
from aimtraj.query.terms import pair_means, read_terms
from aimtraj.query.timeline import Timeline, inherited_dt
from aimtraj.results import Contact, Results

if TYPE_CHECKING:
    import pandas as pd

# The principal components come from at most this many evenly spaced frames and this many of the strongest pairs.
PCA_FRAMES = 10_000
PCA_PAIRS = 400


def explain(
    results: Source,
    contact: Contact | None = None,
    *,
    event: Any = None,
    start: float | None = None,
    end: float | None = None,
    by: Literal["atom", "element", "residue"] = "atom",
    rank: Literal["share", "pca"] = "share",
    property: str = DELOCALIZATION,
    dt: float | None = None,
) -> pd.DataFrame:
    """The atom pairs that carry a contact, strongest first.

    Parameters
    ----------
    results : Results or path
    contact : (str, str), optional
        Default: the event's, or the only one.
    event : Series, optional
        A row of `binding_events` or `binding_sites`: use only its frames.
    start, end : float, optional
        Use only the frames between these times, in ps.
    by : {"atom", "element", "residue"}
        Add up the pairs of the same two elements, or residues.
    rank : {"share", "pca"}
        Order by share of the contact's δ, or by importance for its changes.
    property : str
        Another pair property, in place of δ.
    dt : float, optional
        ps between trajectory frames, in place of the result's clock. Default: that of `event`.

    Returns
    -------
    DataFrame
        `first` and `second` (topology indices, elements or residues, in the order in which the groups were named), for
        atoms their labels `first_atom` and `second_atom`, the mean `delocalization`, its `share` of the contact's,
        the PCA `importance`, the `cumulative` sum of whichever ranks them, and whether the pair is among the `leading`
        ones, which reach 80%.
    """
    import pandas as pd

    if by not in ("atom", "element", "residue") or rank not in ("share", "pca"):
        raise AimtrajError(
            f"by is {by!r} and rank {rank!r}. Give by as atom, element or residue; rank as share or pca."
        )
    results = as_results(results)
    if contact is None and hasattr(event, "first_group") and isinstance(event.first_group, str):
        contact = event.first_group, event.second_group
    column = results.contact_column(contact)
    timeline = Timeline.of(results, inherited_dt(dt, event))
    wanted = valid_among(results, timeline.rows[timeline.select(event, start, end)])
    atoms = results.header.atoms
    kinds, names = pd.factorize(
        atoms.indices if by == "atom" else (symbols if by == "element" else residue_labels)(atoms)
    )
    pairs = pair_means(results, [column], wanted, property)
    means = pairs["mean"].groupby(kinds[pairs["first"]] * len(names) + kinds[pairs["second"]]).sum()
    means = means.iloc[np.argsort(-means.abs().to_numpy(), kind="stable")]
    ends = np.divmod(means.index.to_numpy(), len(names))
    if isinstance(contact, tuple | list) and tuple(contact) != results.header.contacts[column]:
        ends = ends[::-1]
    table = pd.DataFrame({"first": names[ends[0]], "second": names[ends[1]]})
    if by == "atom":
        table["first_atom"], table["second_atom"] = atom_labels(atoms)[np.array(ends)]
    table[property] = means.to_numpy()
    table["share"] = table[property] / table[property].sum()
    weights = importance(_sample(results, column, wanted, property, kinds, means.index[:PCA_PAIRS]))
    table["importance"] = np.pad(weights, (0, len(table) - len(weights)))
    key = "share" if rank == "share" else "importance"
    table = table.sort_values(key, ascending=False, kind="stable", ignore_index=True)
    table["cumulative"] = table[key].cumsum()
    table["leading"] = (table["cumulative"] - table[key] < LEADING).cummin()
    return table


def _sample(
    results: Results, column: int, wanted: NDArray[np.bool_], name: str, kinds: NDArray[np.intp], keys: pd.Index
) -> NDArray[np.float64]:
    """(frames, keys) the pairs' terms in evenly spaced frames."""
    rows = np.flatnonzero(wanted)
    rows = rows[np.linspace(0, len(rows), min(len(rows), PCA_FRAMES), endpoint=False).astype(np.intp)]
    sample = np.zeros((max(1, len(rows)), len(keys)))
    for terms in read_terms(results, [column], valid_among(results, rows), name):
        slots = keys.get_indexer(kinds[terms.first] * (kinds.max() + 1) + kinds[terms.second])
        found = slots >= 0
        np.add.at(sample, (np.searchsorted(rows, terms.rows[found]), slots[found]), terms.values[found])
    return sample
