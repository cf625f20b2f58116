"""What the benchmarks share: where the data are, a clock, and a row of the table."""

import os
import time
from pathlib import Path

REFERENCE = Path(os.environ.get("AIMTRAJ_REFERENCE", "../shared/reference")).resolve()
LABELS = Path(__file__).parents[1] / "recipes" / "labels"
CAGE = REFERENCE / "schnet4aim" / "trajectories" / "300K_trj.xyz"


def best(function, repeats=5, warm=True):
    """The least wall time of some calls, after one that warms up."""
    if warm:
        function()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def duration(seconds):
    unit, scale = next(pair for pair in (("s", 1), ("ms", 1e3), ("µs", 1e6), ("ns", 1e9)) if seconds * pair[1] >= 1)
    return f"{seconds * scale:.3g} {unit}"


def cells(*texts):
    print(f"| {' | '.join(texts)} |", flush=True)


def faster(work, ours, peer, theirs, goal=""):
    """A row of times in which ours should be the shorter."""
    cells(work, duration(ours), peer, duration(theirs), f"{theirs / ours:.3g} times as fast", goal)


def longer(work, ours, peer, theirs, goal=""):
    """A row of times in which ours should not be much the longer."""
    cells(work, duration(ours), peer, duration(theirs), f"{ours / theirs:.3g} times as long", goal)
