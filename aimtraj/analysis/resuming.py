"""Whether a result file is the beginning of the run that is asked for."""

from pathlib import Path

import numpy as np

from aimtraj.analysis.workers import Job, Task
from aimtraj.errors import AimtrajError
from aimtraj.results import Results
from aimtraj.system.records import Indices


def check_same_frames(path: Path, stored: Results, job: Job, frames: Indices) -> None:
    """Refuse other frames, and other input: the last stored frame must come out the same again."""
    done = len(stored)
    remedy = "Give the same files and options as before, or write to a new file."
    if not np.array_equal(stored.frames, frames[:done]):
        raise AimtrajError(
            f"Cannot continue {path}: its {done} frames ({stored.frames[0]} to {stored.frames[-1]}) are not the first "
            f"of the {len(frames)} that are asked for. {remedy}"
        )
    if not done:
        return
    [again] = job.run(Task(frames[done - 1 : done], done - 1))
    for name, table in again.items():
        if name.startswith(("times", "boxes", "atom/", "contact/", "pair/", "com_distance")):
            tolerance = 1e-6 if name == "times" else 1e-3
            if not np.allclose(stored.tables[name][done - 1], table[0], rtol=1e-6, atol=tolerance, equal_nan=True):
                raise AimtrajError(
                    f"Cannot continue {path}: frame {frames[done - 1]} of {job.trajectory.name} now gives other "
                    f"{name.rpartition('/')[2]} than the stored ones. {remedy}"
                )
