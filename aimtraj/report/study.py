"""What a report finds in a result, once, for its text, charts and scene to share."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from aimtraj.events.binding import find_events
from aimtraj.events.detector import EventDetector
from aimtraj.query.atoms import atom_tables, moments
from aimtraj.query.contacts import DELOCALIZATION, contact_statistics, valid_among
from aimtraj.query.terms import pair_means
from aimtraj.query.timeline import Timeline
from aimtraj.results import Results

if TYPE_CHECKING:
    import pandas as pd

MOST_CONTACTS = 24
MOST_EVENTS = 100  # listed for each contact


@dataclass(frozen=True, eq=False)
class ContactStudy:
    """One contact's findings."""

    column: int
    mean: float
    peak: float
    events: pd.DataFrame
    pairs: pd.DataFrame | None  # as from `pair_means`, strongest first

    @property
    def longest_events(self) -> pd.DataFrame:
        """The events that are listed, in order of time."""
        return self.events.nlargest(MOST_EVENTS, "n_frames").sort_index()


@dataclass(frozen=True, eq=False)
class Study:
    """A result with its strongest contacts and each atom's statistics."""

    results: Results
    timeline: Timeline
    detector: EventDetector
    contacts: list[ContactStudy]  # strongest first
    statistics: dict[str, tuple[NDArray[np.float64], NDArray[np.float64]]]  # mean and standard deviation, by property

    @classmethod
    def of(cls, results: Results, detector: EventDetector, dt: float | None) -> Self:
        """Study a result."""
        timeline = Timeline.of(results, dt)
        rows = timeline.rows[timeline.select()]
        contacts = []
        if results.contacts and DELOCALIZATION in results.header.pair_units:
            means, peaks = contact_statistics(results, rows)
            columns = np.argsort(-means, kind="stable")[: np.clip(np.count_nonzero(peaks), 1, MOST_CONTACTS)].tolist()
            events, pairs = find_events(results, timeline, columns, detector), None
            if "terms" in results.tables:
                pairs = pair_means(results, columns, valid_among(results, rows)).sort_values("mean", ascending=False)
            for column in columns:
                first, second = results.header.contacts[column]
                own = events[(events["first_group"] == first) & (events["second_group"] == second)]
                terms = None if pairs is None else pairs[pairs["contact"] == column]
                contacts.append(ContactStudy(column, means[column], peaks[column], own.reset_index(drop=True), terms))
        statistics = {name: moments(results, table, rows) for name, table in atom_tables(results).items()}
        return cls(results, timeline, detector, contacts, statistics)

    def contact_name(self, contact: ContactStudy) -> str:
        """Its two groups."""
        return " – ".join(self.results.header.contacts[contact.column])
