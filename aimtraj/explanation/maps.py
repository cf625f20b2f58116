"""Mean δ, residue by residue."""

from typing import TYPE_CHECKING, Any

import numpy as np

from aimtraj.errors import AimtrajError
from aimtraj.query.atoms import residue_labels
from aimtraj.query.contacts import DELOCALIZATION, contact_statistics, valid_among
from aimtraj.query.source import Source, as_results
from aimtraj.query.terms import pair_means
from aimtraj.query.timeline import Timeline, inherited_dt
from aimtraj.results import Contact

if TYPE_CHECKING:
    import pandas as pd

MOST_CELLS = 10**8


def contact_map(
    results: Source,
    contact: Contact | None = None,
    *,
    event: Any = None,
    start: float | None = None,
    end: float | None = None,
    property: str = DELOCALIZATION,
    dt: float | None = None,
) -> pd.DataFrame:
    """Mean δ as a matrix: between the residues of a contact's two groups or, with no contact named, between groups.

    A result with one contact is split into its residues. Groups that are on both sides of contacts, as in a map of a
    protein with itself, give a symmetric matrix, with NaN where no contact was asked for. The other parameters are
    those of `explain`.
    """
    import pandas as pd

    results = as_results(results)
    header = results.header
    timeline = Timeline.of(results, inherited_dt(dt, event))
    rows = timeline.rows[timeline.select(event, start, end)]
    if contact is None and len(header.contacts) > 1:
        first, second = np.array(header.contacts, object).T
        means = contact_statistics(results, rows, property)[0]
        if set(first) & set(second):
            first, second, means = np.append(first, second), np.append(second, first), np.append(means, means)
        sides = [[name for name in header.groups if name in present] for present in (set(first), set(second))]
        background, flipped = np.nan, False
    else:
        column = results.contact_column(contact)
        labels = residue_labels(header.atoms)
        pairs = pair_means(results, [column], valid_among(results, rows), property)
        first, second, means = labels[pairs["first"]], labels[pairs["second"]], pairs["mean"].to_numpy()
        groups = header.contacts[column]
        sides = [list(dict.fromkeys(labels[np.sort(header.atoms.rows(header.groups[name]))])) for name in groups]
        background, flipped = 0, isinstance(contact, tuple | list) and tuple(contact) != groups
    index, columns = map(pd.Index, sides)
    if len(index) * len(columns) > MOST_CELLS:
        raise AimtrajError(f"A map of {len(index)} by {len(columns)} is too large. Use explain(by='residue').")
    matrix = np.full((len(index), len(columns)), background, float)
    cells = index.get_indexer(first), columns.get_indexer(second)
    matrix[cells] = 0
    np.add.at(matrix, cells, means)
    table = pd.DataFrame(matrix, index, columns)
    return table.T if flipped else table
