"""Whole analyses, with their set-up, reading and results."""

import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import MDAnalysis as mda
import numpy as np
from openmm import app
from threadpoolctl import threadpool_limits
from timing import CAGE, REFERENCE, best, faster, longer

import aimtraj

CAGE_GROUPS = {"CO2": "index 0:2", "cage": "index 3:94"}
HOST_GUEST = {"host": "resname CB7", "guest": "resname MOL"}


def analyse(atoms, *arguments, repeats=3, warm=True, **options):
    """Seconds for each frame."""
    seconds = best(lambda: aimtraj.QTAIMAnalysis(atoms, *arguments, **options).run(), repeats, warm)
    return seconds / len(atoms.universe.trajectory)


def tiled(one, repeats, folder, frames):
    """A system in a rectangular box, repeated along each axis, as an XTC of frames with a little noise."""
    edges = one.dimensions[:3]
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


def liquid():
    return mda.Universe(Path(app.__file__).parent / "data" / "tip3p.pdb")


def cage():
    from peer import Bodies

    u, bodies = mda.Universe(CAGE), Bodies()
    ours = analyse(u.atoms, CAGE_GROUPS)
    frames = np.array([ts.positions.copy() for ts in u.trajectory[::50]])
    numbers = aimtraj.predict(u.atoms.names, frames[0]).numbers
    # The peer gets whichever batch size suits it best.
    theirs = min(best(partial(bodies, bodies.inputs(numbers, frames[:n]))) / n for n in (1, 2, 8))
    faster("95-atom cage from XYZ, a frame", ours, "SchNetPack's three bare bodies", theirs, "15; aim for 40")


def water():
    with tempfile.TemporaryDirectory() as folder:
        small, large = tiled(liquid(), (2, 1, 1), folder, 100), tiled(liquid(), (6, 6, 6), folder, 8)
        theirs = analyse(small.atoms, repeats=2) / len(small.atoms)
        ours = analyse(large.atoms, repeats=1, warm=False) / len(large.atoms)
    work = f"8 frames of {len(large.atoms):,} atoms of water, all reported, an atom"
    longer(work, ours, f"100 frames of {len(small.atoms):,}", theirs, "1.25")


def solvent():
    files = (REFERENCE / "host-guest" / f"cb7-9.{suffix}" for suffix in ("prmtop", "rst7"))
    one = aimtraj.open_universe(*files)
    with tempfile.TemporaryDirectory() as folder:
        small, large = tiled(one, (1, 1, 1), folder, 400), tiled(one, (3, 2, 2), folder, 400)
        groups = {name: small.select_atoms(selection).indices for name, selection in HOST_GUEST.items()}
        ours, theirs = (analyse(u, groups, repeats=2, warm=False) for u in (large, small))
    work = f"Host and guest in {len(large.atoms):,} atoms from XTC, a frame"
    longer(work, ours, f"in {len(small.atoms):,}", theirs, "1.5")


def residues():
    import prolif

    u = mda.Universe(prolif.datafiles.TOP, prolif.datafiles.TRAJ)
    ligand, protein = u.select_atoms("resname LIG"), u.select_atoms("protein")
    groups = {"ligand": ligand, "protein": aimtraj.per_residue("protein")}
    ours = analyse(u, groups, contacts_only=True)
    theirs = best(lambda: prolif.Fingerprint().run(u.trajectory, ligand, protein, progress=False), 1, False)
    work = f"A ligand against {protein.n_residues} residues, contacts only, a frame"
    faster(work, ours, "ProLIF's default fingerprint", theirs / len(u.trajectory), "5")


def threads():
    with tempfile.TemporaryDirectory() as folder:
        systems = {
            "95-atom cage": (mda.Universe(CAGE).atoms, CAGE_GROUPS),
            "5,370 atoms of water": (tiled(liquid(), (2, 1, 1), folder, 40).atoms,),
        }
        for name, arguments in systems.items():
            # In turns, so that the machine's drift touches both alike.
            times = np.min(
                [[analyse(*arguments, threads=n, repeats=1, warm=False) for n in (2, 1)] for _ in range(4)], 0
            )
            faster(f"{name} on two threads, a frame", times[0], "one thread", times[1], "1.7")
    matrix = np.ones((256, 256), np.float32)

    def products(workers):
        with threadpool_limits(1), ThreadPoolExecutor(workers) as pool:
            return best(lambda: list(pool.map(lambda _: [(matrix @ matrix).size for _ in range(500)], range(2)))) / 1000

    faster(
        "For the machine's limit: NumPy's matrix products on two threads, each", products(2), "one thread", products(1)
    )


def startup():
    def command(*arguments):
        return best(lambda: subprocess.run(arguments, check=True, capture_output=True), 4)

    tool, theirs = Path(sys.executable).with_name("aimtraj"), command(sys.executable, "-c", "import MDAnalysis")
    longer("`aimtraj --help`", command(tool, "--help"), "`import MDAnalysis`", theirs, "0.5")
    with tempfile.TemporaryDirectory() as folder:
        ours = command(tool, "run", CAGE, "--stop", "1", "--overwrite", "-o", Path(folder) / "run.h5")
    longer("`aimtraj run` on one frame", ours, "`import MDAnalysis`", theirs, "2.5")
