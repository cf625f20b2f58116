"""Where a run that has gone back to a checkpoint continues in its result file."""

from dataclasses import dataclass
from math import inf
from pathlib import Path

import numpy as np

from aimtraj.errors import AimtrajError
from aimtraj.store.reader import open_results


@dataclass(slots=True)
class Cursor:
    """The next frame's place, and the last frame's clock."""

    row: int = 0
    frame: int = 0
    step: float = -inf
    latest_time: float = -inf


def find_cursor(path: Path, step: int) -> Cursor:
    """The place after the file's last frame that a simulation now at `step` has already passed."""
    if not path.exists() or not path.stat().st_size or not len(results := open_results(path)):
        return Cursor()
    if "series/step" not in results.tables:
        raise AimtrajError(f"Cannot continue {path}: the reporter did not write it. Write to a new file.")
    steps = np.asarray(results["step"])
    if not len(passed := np.flatnonzero(steps <= step)):
        raise AimtrajError(
            f"Cannot continue {path}: it holds steps {steps.min()} to {steps.max()} and the simulation is at step "
            f"{step}, so every frame would be replaced. Load the checkpoint first, or set simulation.currentStep and "
            "the context's time to where the run ended. To start again, use another name or overwrite=True."
        )
    last = int(passed[-1])
    return Cursor(last + 1, int(results.frames[last]) + 1, int(steps[last]), float(results.times[: last + 1].max()))
