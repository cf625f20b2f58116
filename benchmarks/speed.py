"""Speed through each interface, each beside its peer in the same run: `python benchmarks/speed.py [ROW ...]`.

Needs the `bench` extra and the reference data (AIMTRAJ_REFERENCE). Run it on a quiet machine.
"""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from functools import cache, partial
from pathlib import Path

import MDAnalysis as mda
import numpy as np

import aimtraj
from aimtraj.labels import read_labels

REFERENCE = Path(os.environ.get("AIMTRAJ_REFERENCE", "../shared/reference")).resolve()
CAGE = REFERENCE / "schnet4aim" / "trajectories" / "300K_trj.xyz"
HOST_GUEST = {"host": "resname CB7", "guest": "resname MOL"}


def best(function, repeats=5):
    """The least time of some calls, after one that warms up."""
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times[1:])


def row(work, ours, peer, theirs, unit="ms"):
    scale = {"s": 1, "ms": 1e3, "µs": 1e6}[unit]
    print(
        f"| {work} | {ours * scale:.3g} {unit} | {peer} | {theirs * scale:.3g} {unit} | {theirs / ours:.3g} |",
        flush=True,
    )


def analyse(universe, *arguments, **options):
    """Seconds per frame of a whole analysis: set-up, reading and results included."""
    return best(lambda: aimtraj.QTAIMAnalysis(*arguments, **options).run(), 3) / len(universe.trajectory)


@cache
def solvated():
    return mda.Universe(
        REFERENCE / "host-guest" / "cb7-9.prmtop", REFERENCE / "host-guest" / "cb7-9.rst7", format="INPCRD"
    )


def tiled(repeats, folder, frames):
    """The solvated host and guest, repeated along each axis, as an XTC of frames with a little noise."""
    one = solvated()
    edges = np.array((REFERENCE / "host-guest" / "cb7-9.rst7").read_text().splitlines()[-1].split()[:3], float)
    shifts = np.indices(repeats).reshape(3, -1).T * edges
    u = mda.Merge(*[one.atoms] * len(shifts))
    u.dimensions = [*(edges * repeats), 90, 90, 90]
    positions, rng = (one.atoms.positions + shifts[:, None]).reshape(-1, 3), np.random.default_rng(0)
    path = Path(folder) / f"{len(shifts)}.xtc"
    with mda.Writer(str(path), len(u.atoms)) as writer:
        for frame in range(frames):
            u.atoms.positions, u.trajectory.ts.time = positions + rng.normal(0, 0.01, positions.shape), frame
            writer.write(u)
    return u.load_new(path)


def cage():
    from peer import Bodies

    u, bodies = mda.Universe(CAGE), Bodies()
    frames = np.array([ts.positions.copy() for ts in u.trajectory[::50]])
    numbers = aimtraj.predict(u.atoms.names, frames[0]).numbers
    # The peer gets whichever batch size suits it best.
    theirs = min(best(partial(bodies, bodies.inputs(numbers, frames[:n]))) / n for n in (1, 2, 8))
    groups = {"CO2": "index 0:2", "cage": "index 3:94"}
    ours = analyse(u, u.atoms, groups)
    row("95-atom cage from XYZ, whole analysis, per frame", ours, "SchNetPack's three bare bodies", theirs)
    row(
        "the same on two threads",
        analyse(u, u.atoms, groups, threads=2),
        "one thread",
        analyse(u, u.atoms, groups, threads=1),
    )


def single():
    from peer import Bodies

    label = next(
        x for x in read_labels(Path(__file__).parents[1] / "recipes/labels/starter.npz") if len(x.numbers) == 20
    )
    body = Bodies((128,))
    theirs = best(partial(body, body.inputs(label.numbers, label.positions[None])), 50)
    ours = best(lambda: aimtraj.predict(label.numbers, label.positions), 300)
    row("`predict` on 20 atoms, warm", ours, "one SchNetPack body", theirs)


def scaling():
    with tempfile.TemporaryDirectory() as folder:
        small, large = tiled((1, 1, 1), folder, 200), tiled((5, 5, 5), folder, 6)
        costs = [analyse(u, u.atoms) / len(u.atoms) for u in (large, small)]
    row(f"{len(large.atoms):,} atoms, all reported, per atom", costs[0], f"{len(small.atoms):,} atoms", costs[1], "µs")


def solvent():
    with tempfile.TemporaryDirectory() as folder:
        small, large = tiled((1, 1, 1), folder, 400), tiled((3, 2, 2), folder, 400)
        groups = {name: small.select_atoms(selection).indices for name, selection in HOST_GUEST.items()}
        costs = [analyse(u, u, groups) for u in (large, small)]
    row(
        f"host and guest in {len(large.atoms):,} atoms, from XTC, per frame",
        costs[0],
        f"in {len(small.atoms):,}",
        costs[1],
    )


def startup():
    def command(*arguments):
        return best(lambda: subprocess.run(arguments, check=True, capture_output=True), 4)

    tool, theirs = Path(sys.executable).with_name("aimtraj"), command(sys.executable, "-c", "import MDAnalysis")
    row("`aimtraj --help`", command(tool, "--help"), "`import MDAnalysis`", theirs, "s")
    with tempfile.TemporaryDirectory() as folder:
        ours = command(tool, "run", CAGE, "--stop", "1", "--overwrite", "-o", Path(folder) / "run.h5")
    row("`aimtraj run` on one frame", ours, "`import MDAnalysis`", theirs, "s")


ROWS = {function.__name__: function for function in (startup, solvent, scaling, cage, single)}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("| Work | aimtraj | Beside | Its time | Ratio |\n|---|---|---|---|---|")
    for name in sys.argv[1:] or ROWS:
        ROWS[name]()
