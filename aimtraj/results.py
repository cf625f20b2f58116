"""Results as plain data: a header, and tables that grow by frame.

Tables with one row per frame (F frames, A reported atoms, G groups, C contacts, K chosen pairs):

====================  =========  ==========================================================
frames, times, flags  (F,)       trajectory frame, ps (NaN where unknown), `Flag` bits
boxes                 (F, 3, 3)  Å; zeros where there is none
series/NAME           (F,)       any other number per frame: step, replica, count error
atom/NAME             (F, A)     an atom property
uncertainty/NAME      (F, A)     half the width of that property's 90% interval
group/NAME            (F, G)     an atom property summed over each group
contact/NAME          (F, C)     a pair property summed over each contact
com_distance          (F, C)     Å; NaN where a group spans the box
pair/NAME             (F, K)     a pair property of each chosen pair
counts/NAME           (F,)       how many rows of the ragged table NAME belong to the frame
====================  =========  ==========================================================

Ragged tables hold the rows of all frames end to end:

=========  ===================================================================================================
terms      records (contact, first, second, each pair property): topology indices, `first` in the contact's first
           group. In a small box a pair has a record for each image.
contacts   records (contact, com_distance, each pair property) of the contacts within range. With more than
           `MOST_DENSE_CONTACTS` contacts it takes the place of contact/NAME and com_distance.
positions  (len(header.atoms), 3), with molecules whole and groups in the images nearest to the first group
=========  ===================================================================================================
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from aimtraj.errors import AimtrajError
from aimtraj.system.records import Atoms, Flag, Indices

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MOST_DENSE_CONTACTS = 256

type Block = dict[str, NDArray[Any]]  # some consecutive frames of every table
type Contact = tuple[str, str] | int


@dataclass(frozen=True, eq=False)
class Header:
    """What a run computed. Atoms are named by their topology indices."""

    atoms: Atoms  # every atom that is reported, in a group or in a chosen pair
    molecules: Indices  # each of those atoms' molecule in the first frame
    reported: Indices
    groups: Mapping[str, Indices]
    contacts: Sequence[tuple[str, str]]
    pairs: Indices  # (K, 2)
    atom_units: Mapping[str, str]  # by property
    pair_units: Mapping[str, str]
    model: Mapping[str, Any]  # its name, fingerprint and the options that change its values, as JSON
    total_charge: int
    position_stride: int
    provenance: Mapping[str, Any] = field(default_factory=dict)  # command, input files and frame slice, as JSON


class Results:
    """A run's results, the same from the analysis, the reporter and the command line.

    A field whose property the model lacks is None. Units are Å, ps and e.
    """

    def __init__(self, header: Header, tables: Mapping[str, Any]) -> None:
        self.header = header
        self.tables = tables  # arrays, or array-likes that read slices from a file

    def __len__(self) -> int:
        return len(self.tables["frames"])

    def __getitem__(self, name: str) -> Any:
        """`results["charges"]`, as MDAnalysis users expect; also any atom property or series by name."""
        for key in (f"atom/{name}", f"series/{name}"):
            if key in self.tables:
                return self.tables[key]
        if not hasattr(type(self), name):
            raise KeyError(name)
        return getattr(self, name)

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def keys(self) -> list[str]:
        """The names that `results[name]` takes."""
        own = [name for name, value in vars(Results).items() if isinstance(value, property | cached_property)]
        named = [key.partition("/")[2] for key in self.tables if key.startswith(("atom/", "series/"))]
        return list(dict.fromkeys(own + named))

    def __repr__(self) -> str:
        counts = len(self), len(self.atom_indices), len(self.groups), len(self.contacts)
        return "<aimtraj.Results: {} frames, {} atoms, {} groups, {} contacts>".format(*counts)

    @cached_property
    def frames(self) -> NDArray[np.int64]:
        """(frames,) numbers in the trajectory."""
        return np.asarray(self.tables["frames"])

    @cached_property
    def times(self) -> NDArray[np.float64]:
        """(frames,) in ps; NaN where the trajectory does not say."""
        return np.asarray(self.tables["times"])

    @cached_property
    def flags(self) -> NDArray[np.uint8]:
        """(frames,) `Flag` bits."""
        return np.asarray(self.tables["flags"])

    @property
    def atom_indices(self) -> Indices:
        """(atoms,) the topology index of each column of `charges`."""
        return self.header.reported

    @property
    def groups(self) -> list[str]:
        """The name of each column of `group_charges`."""
        return list(self.header.groups)

    @property
    def contacts(self) -> list[tuple[str, str]]:
        """The two groups of each column of `group_delocalization` and `com_distance`."""
        return list(self.header.contacts)

    @property
    def pairs(self) -> Indices:
        """(pairs, 2) the topology indices of each column of `pair_delocalization`."""
        return self.header.pairs

    @property
    def charges(self) -> Any:
        """(frames, atoms)"""
        return self.tables.get("atom/charges")

    @property
    def localization(self) -> Any:
        """(frames, atoms)"""
        return self.tables.get("atom/localization")

    @property
    def uncertainty(self) -> Any:
        """(frames, atoms) half the width of each charge's 90% interval."""
        return self.tables.get("uncertainty/charges")

    @property
    def group_charges(self) -> Any:
        """(frames, groups)"""
        return self.tables.get("group/charges")

    @property
    def pair_delocalization(self) -> Any:
        """(frames, pairs)"""
        return self.tables.get("pair/delocalization")

    @property
    def group_delocalization(self) -> Any:
        """(frames, contacts)"""
        return self.contact_table("delocalization")

    @property
    def com_distance(self) -> Any:
        """(frames, contacts) between centres of mass."""
        return self.contact_table("com_distance")

    def contact_table(self, name: str, column: int | None = None) -> Any:
        """A pair property or "com_distance" of every contact (frames, contacts), or of one (frames,)."""
        distance = name == "com_distance"
        if not distance and name not in self.header.pair_units:
            return None
        if "contacts" not in self.tables:
            table = self.tables["com_distance" if distance else f"contact/{name}"]
            return table if column is None else np.asarray(table[:, column])
        table = np.full((len(self), len(self.contacts) if column is None else 1), np.nan if distance else 0, np.float32)
        for rows, records in self.ragged("contacts"):
            if column is None:
                table[rows, records["contact"]] = records[name]
            else:
                wanted = records["contact"] == column
                table[rows[wanted], 0] = records[name][wanted]
        table[(self.flags & Flag.INVALID).astype(bool)] = np.nan
        return table if column is None else table[:, 0]

    def contact_column(self, contact: Contact | None = None) -> int:
        """The column of a contact, named in either order. None means the only one."""
        contacts = self.contacts
        if contact is None and len(contacts) == 1:
            return 0
        if isinstance(contact, int | np.integer):
            if 0 <= contact < len(contacts):
                return int(contact)
        elif contact is not None:
            for names in (tuple(contact), tuple(contact)[::-1]):
                if names in contacts:
                    return contacts.index(names)
        if not contacts:
            raise AimtrajError("This result has no contacts. Run again with two or more groups.")
        known = ", ".join(map(str, contacts[:12])) + (", ..." if len(contacts) > 12 else "")
        cause = "This result has several contacts" if contact is None else f"This result has no contact {contact!r}"
        raise AimtrajError(f"{cause}. Name one of {known}.")

    def ragged(
        self, name: str, start: int = 0, stop: int | None = None, most: int = 1 << 21
    ) -> Iterator[tuple[NDArray[np.intp], NDArray[Any]]]:
        """A ragged table within result rows start:stop, in pieces of whole frames with about `most` records.

        Yields each record's row in the result, and the records.
        """
        counts = np.asarray(self.tables[f"counts/{name}"])
        offsets = np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])
        start, stop, _ = slice(start, stop).indices(len(counts))
        while start < stop:
            end = min(stop, max(start + 1, int(np.searchsorted(offsets, offsets[start] + most, "right")) - 1))
            records = np.asarray(self.tables[name][offsets[start] : offsets[end]])
            yield np.repeat(np.arange(start, end), counts[start:end]), records
            start = end


@dataclass(frozen=True, eq=False)
class Prediction:
    """One structure's values. A field whose property the model lacks is None."""

    numbers: NDArray[np.int32]  # (N,)
    positions: NDArray[np.floating]  # (N, 3)
    box: NDArray[np.float64] | None
    total_charge: int
    molecules: Indices  # (N,)
    atom_properties: Mapping[str, NDArray[np.floating]]  # (N,) each
    pair_properties: Mapping[str, csr_array]  # (N, N) each, symmetric
    uncertainties: Mapping[str, NDArray[np.floating]]  # (N,) each: half the width of the 90% interval
    outside_domain: NDArray[np.bool_]  # (N,)
    series: Mapping[str, float]  # numbers for the whole structure, such as the raw error in the electron count
    model: Mapping[str, Any]  # as in `Header`

    @property
    def charges(self) -> Any:
        """(N,)"""
        return self.atom_properties.get("charges")

    @property
    def localization(self) -> Any:
        """(N,)"""
        return self.atom_properties.get("localization")

    @property
    def delocalization(self) -> Any:
        """Symmetric sparse (N, N). In a box it sums over images, and the diagonal holds an atom's own."""
        return self.pair_properties.get("delocalization")

    @property
    def uncertainty(self) -> Any:
        """(N,) half the width of each charge's 90% interval."""
        return self.uncertainties.get("charges")
