"""Memory against frames and atoms, and the cost of reading.

    python benchmarks/scale.py [frames] [atoms] [reading]

Times are CPU seconds, and memory is the peak resident size of an `aimtraj run` on two threads. Linux only.
"""

import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import MDAnalysis as mda
import numpy as np

import aimtraj
from aimtraj.inputs import Trajectory

WATER = np.array([[0, 0, 0], [0.96, 0, 0], [-0.24, 0.93, 0]])
# Linux passes a process's peak size on to its children, so each is started from a small go-between.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
"""


def write_water(stem: Path, shape: tuple[int, int, int], n_frames: int, *suffixes: str) -> list[Path]:
    """A GRO file, and trajectories, of periodic waters at liquid density that shake about the points of a grid."""
    count, random = int(np.prod(shape)), np.random.default_rng(0)
    rest = (3.1 * np.indices(shape).reshape(3, -1).T[:, None] + WATER).reshape(-1, 3)
    universe = mda.Universe.empty(3 * count, count, atom_resindex=np.repeat(np.arange(count), 3), trajectory=True)
    for name, values in {"names": ["O", "H", "H"] * count, "resnames": ["SOL"] * count}.items():
        universe.add_TopologyAttr(name, values)
    universe.add_TopologyAttr("resids", np.arange(count) + 1)
    universe.dimensions = [*(3.1 * np.array(shape)), 90, 90, 90]
    paths = [stem.with_suffix(suffix) for suffix in (".gro", *suffixes)]
    for path in paths:
        with mda.Writer(str(path), 3 * count) as writer:
            for frame in range(1 if path.suffix == ".gro" else n_frames):
                universe.atoms.positions = rest + random.normal(0, 0.015, rest.shape)
                universe.trajectory.ts.time = frame
                writer.write(universe.atoms)
    return paths


def measure(*arguments: object) -> tuple[float, float]:
    """The CPU time and peak megabytes of a Python command."""
    command = [sys.executable, "-c", MEASURE, sys.executable, *map(str, arguments)]
    seconds, megabytes = map(float, subprocess.check_output(command).split())
    return seconds, megabytes


def run(folder: Path, *arguments: object) -> tuple[float, float]:
    output = ("-o", folder / "run.h5", "--overwrite", "--threads", 2)
    return measure("-m", "aimtraj", "run", *arguments, *output, "--quiet")


def frames(folder: Path) -> None:
    print("| Frames of 24 atoms | CPU time (s) | Peak memory (MB) | Result (MB) |\n|--:|--:|--:|--:|")
    files = write_water(folder / "long", (2, 2, 2), 100_000, ".xtc")
    for count in (1, 10_000, 100_000):  # the first fills the kernel cache
        seconds, peak = run(folder, *files, "--stop", count, "--group", "a=resid 1", "--group", "b=not resid 1")
        if count > 1:
            print(f"| {count:,} | {seconds:.0f} | {peak:.0f} | {(folder / 'run.h5').stat().st_size / 1e6:.0f} |")


def atoms(folder: Path) -> None:
    print("| Atoms, all reported | CPU time (s) | Peak memory (MB) |\n|--:|--:|--:|")
    for edge in (2, 32, 70):
        seconds, peak = run(folder, *write_water(folder / "wide", (edge,) * 3, 1))
        if edge > 2:
            print(f"| {3 * edge**3:,} | {seconds:.0f} | {peak:.0f} |")


def reading(folder: Path) -> None:
    print("| Format | Atoms | aimtraj (µs a frame) | MDAnalysis (µs a frame) |\n|---|--:|--:|--:|")
    for shape, n_frames, suffixes in ((2, 4, 4), 1000, (".xyz", ".dcd", ".xtc")), ((26, 26, 25), 20, (".dcd", ".xtc")):
        topology, *files = write_water(folder / "read", shape, n_frames, *suffixes)
        for path in files:
            plain = mda.Universe(topology, path)
            ours = Trajectory(aimtraj.open_universe(topology, path))
            size = max(1, 6000 // len(plain.atoms))
            readers = (lambda t=ours, size=size: t.batches(t.available, size)), (lambda u=plain: u.trajectory)
            costs = " | ".join(f"{_exhaust(reader) / n_frames * 1e6:,.0f}" for reader in readers)
            print(f"| {path.suffix[1:].upper()} | {len(plain.atoms):,} | {costs} |")


def _exhaust(reader: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        began = time.process_time()
        for _ in reader():
            pass
        times.append(time.process_time() - began)
    return min(times)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {part.__name__: part for part in (frames, atoms, reading)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
        print()
