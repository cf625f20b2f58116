"""Which scheme corrects a model's charges, and what it makes of a batch."""

from dataclasses import replace
from typing import Any

import numpy as np

from aimtraj.equilibration import Scheme, SchemeLike
from aimtraj.errors import AimtrajError
from aimtraj.models.protocol import Batch, Card, Output, Scope


class Correction:
    """A card names a scheme under "equilibration" if its model's charges do not sum to the total by themselves.

    That scheme acts on each molecule, so that an atom needs only its own molecule and no error is spread over a box.
    """

    def __init__(self, card: Card, scheme: SchemeLike | None, scope: Any, raw: bool) -> None:
        own = card.details.get("equilibration")
        if scope not in (None, "system", "molecule"):
            raise AimtrajError(f"There is no scope {scope!r}. Give 'system' or 'molecule'.")
        if scheme is not None or scope is not None:
            if raw:
                raise AimtrajError("raw=True gives charges untouched. Leave it out, or equilibration= and scope=.")
            if "charges" not in card.atom_units:
                raise AimtrajError(f"The model {card.name} gives no charges. Leave out equilibration= and scope=.")
            if scheme is None and own is None:
                raise AimtrajError(f"{card.name} uses no scheme for scope= to apply to. Give equilibration= too.")
        self._counts, chosen = own is not None, own if scheme is None else scheme
        self._scheme = None if raw or chosen is None else Scheme(chosen, card.details.get("statistics"))
        self.scope: Scope = scope or ("system" if scheme is not None else "atom" if own is None else "molecule")
        self.description = {"equilibration": self._scheme.description | {"scope": self.scope}} if self._scheme else {}

    def __call__(self, batch: Batch, output: Output) -> Output:
        """The output with corrected charges, and the raw error in the evaluated atoms' electron count."""
        if self.scope == "atom":
            return output
        rows = batch.graph.centre_rows
        charges, reference = output.atoms["charges"][rows].astype(float), batch.reference[rows]
        if self._counts:
            error = (reference - charges).sum(axis=1)
            counts = {"electron_count_error": error, "electron_count_error_per_atom": np.abs(error) / rows.shape[1]}
            output = replace(output, series={**output.series, **counts})
        if self._scheme is None:
            return output
        groups = np.zeros(rows.shape, np.int64)
        if self.scope == "molecule":
            atoms = batch.graph.atoms[rows[0]]
            groups[:] = [state.molecules[atoms] for state in batch.states]
        groups += np.arange(len(rows))[:, None] * (groups.max() + 1)
        corrected = np.empty(rows.size)
        totals = np.bincount(groups.ravel(), reference.ravel())
        corrected[rows] = self._scheme(charges, batch.numbers[rows[0]], groups, totals)
        return replace(output, atoms={**output.atoms, "charges": corrected})
