"""pKa of molecules."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aimtraj.engine.threads import ordered_map, thread_count
from aimtraj.errors import AimtrajError
from aimtraj.pka.descriptors import Probe, reference_charges
from aimtraj.pka.forms import settle
from aimtraj.pka.model import PkaModel, default_model
from aimtraj.pka.molecules import Parent, conformers, parents, parse, quiet
from aimtraj.pka.reading import Entry, read_molecules

if TYPE_CHECKING:
    import pandas as pd


class Row(NamedTuple):
    """A site, or the reason that a molecule has no value."""

    molecule: int
    name: str
    smiles: str
    kind: str = ""
    atom: int = -1
    pka: float = np.nan
    uncertainty: float = np.nan
    outside_domain: bool = False
    note: str = ""


def predict_pka(molecules: Any, *, column: str | None = None, threads: int | None = None) -> NDArray[np.float64]:
    """(molecules,) the pKa in water of each molecule's most acidic phenol or carboxylic acid; NaN where it has none.

    It takes what `pka_sites` does, which also gives uncertainties and the reason for each NaN.
    """
    return np.array([rows[0].pka for rows in site_rows(molecules, column, threads)], float)


def pka_sites(molecules: Any, *, column: str | None = None, threads: int | None = None) -> pd.DataFrame:
    """The pKa in water of every phenol and carboxylic acid, each with the molecule's other groups neutral.

    Parameters
    ----------
    molecules : a SMILES, an RDKit molecule, the path of a CSV, SMILES or SDF file, or many of these; or a DataFrame
    column : the title of a table's SMILES column, where that is not plain
    threads : for building conformers; by default, one for each core

    Returns
    -------
    A row for each site, a molecule's most acidic first: `molecule` (its place in the input, from 0), `name`, `smiles`,
    `kind`, `atom` (the oxygen's index in the input), `pka`, `uncertainty` (half the width of the 90% interval),
    `outside_domain` and `note`. A molecule with no value has one row, whose note says why.
    """
    return as_table([row for rows in site_rows(molecules, column, threads) for row in rows])


def as_table(rows: list[Row]) -> pd.DataFrame:
    """Rows as a DataFrame, with the same types if there are none."""
    import pandas as pd

    return pd.DataFrame(rows or [Row(0, "", "")], columns=list(Row._fields))[: len(rows)]


def site_rows(molecules: Any, column: str | None, threads: int | None) -> Iterator[list[Row]]:
    """Each molecule's rows."""
    if threads is not None and threads < 1:
        raise AimtrajError(f"threads={threads} is too few. Give 1 or more, or leave it out to use every core.")
    model = default_model()
    with quiet():
        entries = list(enumerate(read_molecules(molecules, column)))
        # Only RDKit's building of conformers leaves the GIL for long.
        if (count := thread_count(threads)) > 1 and any(isinstance(entry.molecule, str) for _, entry in entries):
            yield from ordered_map(lambda item: _molecule_rows(model, *item), entries, count)
        else:
            yield from (_molecule_rows(model, *item) for item in entries)


def _molecule_rows(model: PkaModel, number: int, entry: Entry) -> list[Row]:
    blank = Row(number, entry.name, entry.molecule.strip() if isinstance(entry.molecule, str) else "")
    try:
        found = parents(parse(entry.molecule))
        blank = blank._replace(smiles=blank.smiles or ".".join(parent.smiles for parent in found))
        rows = [row for parent in found for row in _parent_rows(model, parent, blank)]
    except AimtrajError as error:
        return [blank._replace(note=str(error))]
    except (RuntimeError, ValueError) as error:  # RDKit's own checks
        return [blank._replace(note=f"RDKit cannot handle this molecule ({' '.join(str(error).split()[:20])}).")]
    rows.sort(key=lambda row: (round(row.pka, 6), row.atom))
    return rows or [blank._replace(note="The molecule has no phenol or carboxylic acid.")]


def _parent_rows(model: PkaModel, parent: Parent, blank: Row) -> Iterator[Row]:
    skeleton, reference = parent.skeleton, reference_charges(parent.skeleton, parent.charge)
    probes = [Probe(model.network, skeleton, site, reference) for site in skeleton.sites]
    positions = settle(skeleton, conformers(parent))
    values = np.array([model.estimate(probe.describe(positions), average=True) for probe in probes])[..., 0]
    if not np.isfinite(values).all():
        raise AimtrajError("Atoms overlap in this geometry. Give another conformer, or the SMILES.")
    if len(probes) > 1 and parent.given is None:  # equivalent sites differ only by the luck of the conformers
        ranks = np.array([parent.ranks[site.carbon] for site in skeleton.sites])
        values = np.array([values[ranks == rank].mean(axis=0) for rank in ranks])
    for probe, (pka, uncertainty, unlike) in zip(probes, values.tolist(), strict=True):
        reasons = probe.caveats + ["it is unlike the training molecules"] * (unlike >= 0.5)
        yield blank._replace(
            kind=probe.site.kind,
            atom=int(parent.origins[probe.site.oxygens[0]]),
            pka=pka,
            uncertainty=uncertainty,
            outside_domain=bool(reasons),
            note="; ".join(reasons).capitalize() + "." * bool(reasons),
        )
