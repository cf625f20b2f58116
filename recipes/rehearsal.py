"""The structures that `aimtraj finetune` rehearses: `python -m recipes.rehearsal`."""

import numpy as np

from aimtraj.training.rehearsal import STRUCTURES
from recipes.pool import SYSTEMS
from recipes.splits import split
from recipes.structures.generate import structures


def main():
    rng = np.random.default_rng(100)
    drawn = (structures(rng, name, xtb_share=0.1)[0] for name, (count, _) in SYSTEMS.items() for _ in range(3 * count))
    kept = [structure for structure in drawn if split(structure) == "training"]
    kinds = {"numbers": np.uint8, "positions": np.float16, "molecule": np.uint8}
    np.savez_compressed(
        STRUCTURES,
        n_atoms=[len(structure.numbers) for structure in kept],
        total_charge=[structure.total_charge for structure in kept],
        **{name: np.concatenate([getattr(x, name) for x in kept]).astype(kind) for name, kind in kinds.items()},
    )


if __name__ == "__main__":
    main()
