"""A structure that waits for its label."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from aimtraj.errors import AimtrajError
from aimtraj.labels import Label
from aimtraj.system.elements import SYMBOLS, atomic_numbers

_CLOSEST = 0.5  # Å


@dataclass(frozen=True, eq=False)
class Structure:
    """A closed-shell molecule or cluster in vacuum. The fields are those of `Label`."""

    numbers: NDArray[np.int32]
    positions: NDArray[np.floating]
    total_charge: int
    molecule: NDArray[np.int32]
    smiles: str = ""
    category: str = ""

    @classmethod
    def from_atoms(cls, elements: Iterable[str | int], positions: ArrayLike, charge: int = 0) -> Self:
        """A structure from symbols or atomic numbers and positions (N, 3) in Å, named by its molecules' formulas."""
        from aimtraj.system.molecules import find_molecules, split_by

        numbers = atomic_numbers(elements)
        alone = cls(numbers, np.array(positions, float), charge, np.zeros_like(numbers))
        molecule = find_molecules(numbers, alone.positions, None).labels.astype(np.int32)
        name = ".".join(sorted(_formula(numbers[atoms]) for atoms in split_by(molecule)))
        return replace(alone, molecule=molecule, smiles=name)

    def __post_init__(self) -> None:
        from scipy.spatial import cKDTree

        if self.positions.shape != (len(self.numbers), 3) or not np.isfinite(self.positions).all():
            raise AimtrajError(f"Give finite positions of shape ({len(self.numbers)}, 3), one row per atom.")
        electrons = int(self.numbers.sum()) - self.total_charge
        if electrons <= 0 or electrons % 2:
            raise AimtrajError(
                f"With charge {self.total_charge} the structure has {electrons} electrons, and only closed shells can "
                "be labelled. Give the right charge, and cap any cut bond with a hydrogen."
            )
        if close := cKDTree(self.positions).query_pairs(_CLOSEST):
            first, second = min(close)
            raise AimtrajError(f"Atoms {first} and {second} are within {_CLOSEST} Å. Check that positions are in Å.")

    def labelled(
        self,
        charges: NDArray[np.floating],
        localization: NDArray[np.floating],
        delocalization: NDArray[np.floating],
        method: str,
    ) -> Label:
        """This structure with its values."""
        return Label(
            **vars(self), charges=charges, localization=localization, delocalization=delocalization, method=method
        )


def _formula(numbers: NDArray[np.int32]) -> str:
    counts = Counter(SYMBOLS[z] for z in numbers)
    order = sorted(counts, key=lambda symbol: (symbol != "C", symbol != "H", symbol))
    return "".join(symbol + str(counts[symbol]) * (counts[symbol] > 1) for symbol in order)
