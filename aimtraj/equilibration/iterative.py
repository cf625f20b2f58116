"""The two schemes that add noise until the error is gone."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from aimtraj.errors import AimtrajError
from aimtraj.kernels.jit import kernel
from aimtraj.system.molecules import split_by


@dataclass(frozen=True)
class Iterative:
    """Scheme 12 (`per="atom"`) or 13 (`per="element"`), with its options.

    Each round adds noise drawn from N(μ, σ / `sigma`), times 10 |ΔQ| |μ| (Z - q). Rounds end when |ΔQ| is below
    `tolerance`, changes sign or doubles, and after `rounds` at the latest. What is left of ΔQ is then spread in
    proportion to how far each charge has moved. Every molecule and frame draws the same numbers from `seed`.
    """

    per: Literal["atom", "element"] = "atom"
    seed: int = 0
    sigma: float = 1.0
    tolerance: float = 0.001
    rounds: int = 1000

    def __post_init__(self) -> None:
        whole = isinstance(self.seed, int) and isinstance(self.rounds, int) and self.seed >= 0 < self.rounds <= 10**7
        if self.per not in ("atom", "element") or not (whole and self.sigma > 0 and self.tolerance >= 0):
            raise AimtrajError(
                f"{self} is not valid. Give per='atom' or 'element', a seed and a tolerance of 0 or more, a positive "
                "sigma, and from 1 to 10,000,000 rounds."
            )

    def walk(self, charges: Any, numbers: Any, groups: Any, excess: Any, mean: Any, sd: Any) -> NDArray[np.float64]:
        """How far the rounds move each charge. `excess` is each group's ΔQ; `mean` and `sd` are by atomic number."""
        moves, random = np.zeros(len(charges)), np.random.default_rng(self.seed)
        start = random.bit_generator.state
        for atoms in split_by(groups):
            z, random.bit_generator.state = numbers[atoms], start
            draws = np.arange(len(z)) if self.per == "atom" else np.unique(z, return_inverse=True)[1]
            noise, limits = (mean[z], sd[z] / self.sigma, draws, random), (float(self.tolerance), self.rounds)
            moves[atoms] = _walk(z - charges[atoms], excess[groups[atoms[0]]], *noise, *limits)
        return moves


@kernel
def _walk(
    populations: Any, first: float, mean: Any, sd: Any, draws: Any, random: Any, tolerance: float, rounds: int
) -> Any:
    moves, normal, excess = np.zeros(len(mean)), np.empty(draws.max() + 1), first
    for _ in range(rounds):
        for k in range(len(normal)):
            normal[k] = random.standard_normal()
        size = 10 * abs(excess)
        for atom in range(len(moves)):
            step = (mean[atom] + sd[atom] * normal[draws[atom]]) * size * abs(mean[atom])
            step *= populations[atom] - moves[atom]
            moves[atom] += step
            excess += step
        if abs(excess) < tolerance or excess * first <= 0 or abs(excess) > 2 * abs(first):
            break
    return moves
