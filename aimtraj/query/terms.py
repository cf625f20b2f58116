"""The atom pairs' terms of a result's contacts."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aimtraj.errors import AimtrajError
from aimtraj.query.contacts import DELOCALIZATION, require_pair_property
from aimtraj.results import Results

if TYPE_CHECKING:
    import pandas as pd


class Terms(NamedTuple):
    """Pair terms, (n,) each. `first` and `second` are rows of the header's atoms."""

    rows: NDArray[np.intp]
    contacts: NDArray[np.integer]
    first: NDArray[np.intp]
    second: NDArray[np.intp]
    values: NDArray[Any]


def read_terms(
    results: Results, columns: Sequence[int], wanted: NDArray[np.bool_], name: str = DELOCALIZATION
) -> Iterator[Terms]:
    """The terms of these contacts in the `wanted` (frames,) rows, piece by piece."""
    require_pair_property(results, name)
    if "terms" not in results.tables:
        raise AimtrajError("This result did not keep its contacts' atom pairs. Run again with them, as by default.")
    atoms = results.header.atoms
    row_of = np.zeros(atoms.indices.max(initial=0) + 1, np.intp)
    row_of[atoms.indices] = np.arange(len(atoms))
    chosen = np.isin(np.arange(len(results.header.contacts)), columns)
    if len(span := np.flatnonzero(wanted)):
        for rows, records in results.ragged("terms", span[0], span[-1] + 1, most=1 << 19):
            if not (keep := wanted[rows] & chosen[records["contact"]]).all():
                rows, records = rows[keep], records[np.flatnonzero(keep)]
            yield Terms(rows, records["contact"], row_of[records["first"]], row_of[records["second"]], records[name])


def pair_means(
    results: Results, columns: Sequence[int], wanted: NDArray[np.bool_], name: str = DELOCALIZATION
) -> pd.DataFrame:
    """Every pair that these contacts ever have in the `wanted` rows: contact, first, second (header rows), mean."""
    import pandas as pd

    shape = len(results.header.contacts), len(results.header.atoms), len(results.header.atoms)
    keys, totals = [np.zeros(0, np.intp)], [np.zeros(0)]

    def merge() -> None:
        codes, distinct = pd.factorize(np.concatenate(keys))
        keys[:], totals[:] = [distinct], [np.bincount(codes, np.concatenate(totals), len(distinct))]

    for terms in read_terms(results, columns, wanted, name):
        keys.append((terms.contacts.astype(np.intp) * shape[1] + terms.first) * shape[2] + terms.second)
        totals.append(terms.values)
        if sum(map(len, keys)) > 2 * len(keys[0]):  # merging only when doubled keeps the work linear
            merge()
    merge()
    contact, first, second = np.unravel_index(keys[0], shape)
    return pd.DataFrame(
        {"contact": contact, "first": first, "second": second, "mean": totals[0] / max(1, int(wanted.sum()))}
    )
