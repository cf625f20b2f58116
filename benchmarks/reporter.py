"""How much the reporter slows a simulation of a host and a guest in 5,000 atoms of water.

    python benchmarks/reporter.py [--prmtop FILE.prmtop --host SELECTION --guest SELECTION]

The default system is the demo's crown ether and one water molecule, solvated. Blocks of steps with and without the
reporter alternate in one simulation, so that a machine's drift touches both alike. Each block with the reporter ends
when its frames are on the disk.
"""

import argparse
import io
import statistics
import tempfile
import time
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import openmm
from openmm import app, unit
from timing import cells, duration

import aimtraj
from aimtraj.demo import crown_and_water

_GROUPS, _FRAMES, _BLOCKS = {"host": "resname CRW", "guest": "chainID B"}, 8, 12
_OPTIONS = {"nonbondedMethod": app.PME, "nonbondedCutoff": 0.9 * unit.nanometer, "constraints": app.HBonds}


class Timing(NamedTuple):
    """Seconds for each frame, which is `interval` steps."""

    without: float
    slowdown: float  # the median over blocks of (with - without) / without
    scatter: float  # that median's standard error
    blocking: float  # spent in the reporter by the simulation's thread
    work: float  # CPU time of evaluating and writing, measured with the integrator at rest


def solvated_crown(platform: str) -> app.Simulation:
    """The demo's system in a box of water."""
    small = crown_and_water()
    modeller = app.Modeller(small.topology, small.context.getState(positions=True).getPositions())
    force_field = app.ForceField(io.StringIO(files("aimtraj.demo").joinpath("crown.xml").read_text()))
    modeller.addSolvent(force_field, boxSize=openmm.Vec3(3.72, 3.72, 3.72))
    system = force_field.createSystem(modeller.topology, **_OPTIONS)
    simulation = _simulation(modeller.topology, system, modeller.positions, platform)
    simulation.minimizeEnergy(maxIterations=30)
    return simulation


def from_amber(prmtop: Path, platform: str) -> app.Simulation:
    """An equilibrated Amber system, with its coordinates in an .rst7 file of the same name."""
    start = app.AmberInpcrdFile(str(prmtop.with_suffix(".rst7")))
    amber = app.AmberPrmtopFile(str(prmtop), periodicBoxVectors=start.boxVectors)
    return _simulation(amber.topology, amber.createSystem(**_OPTIONS), start.positions, platform)


def measure(simulation: app.Simulation, groups: dict[str, str], interval: int, frames: int, blocks: int) -> Timing:
    """Time `blocks` pairs of blocks of `frames` frames each."""
    with tempfile.TemporaryDirectory() as folder, _Timed(Path(folder, "run.h5"), interval, groups=groups) as reporter:

        def block(reporters: list[object], n_frames: int) -> float:
            simulation.reporters = reporters
            start = time.perf_counter()
            simulation.step(n_frames * interval)
            reporter.flush()
            return (time.perf_counter() - start) / n_frames

        block([reporter], 2)  # loads the kernels and opens the file
        reporter.spent = 0.0
        bare, ratios = [], []
        for k in range(blocks):
            times = {bool(who): block(who, frames) for who in ([], [reporter])[:: 1 if k % 2 else -1]}
            bare.append(times[False])
            ratios.append(times[True] / times[False] - 1)
        blocking, work = reporter.spent / (blocks * frames), 0.0
        for _ in range(frames):
            simulation.integrator.step(1)
            start = time.process_time()
            reporter.report(simulation, simulation.context.getState(positions=True))
            reporter.flush()  # a run flushes every 2 s, so this overstates the cost
            work += (time.process_time() - start) / frames
    scatter = 1.25 * statistics.stdev(ratios) / blocks**0.5
    return Timing(statistics.median(bare), statistics.median(ratios), scatter, blocking, work)


class _Timed(aimtraj.QTAIMReporter):
    spent = 0.0

    def report(self, simulation: app.Simulation, state: openmm.State) -> None:
        start = time.perf_counter()
        super().report(simulation, state)
        self.spent += time.perf_counter() - start


def _simulation(topology: app.Topology, system: openmm.System, positions: object, platform: str) -> app.Simulation:
    integrator = openmm.LangevinMiddleIntegrator(300, 1 / unit.picosecond, 2 * unit.femtosecond)
    simulation = app.Simulation(topology, system, integrator, openmm.Platform.getPlatformByName(platform))
    simulation.context.setPositions(positions)
    simulation.context.setVelocitiesToTemperature(300, 1)
    return simulation


def reporter(platform: str = "CPU", frames: int = _FRAMES) -> None:
    """The rows of the table."""
    simulation = solvated_crown(platform)
    timing, atoms = measure(simulation, _GROUPS, 50, frames, _BLOCKS), simulation.topology.getNumAtoms()
    work = f"OpenMM's {platform} platform, host and guest in {atoms:,} atoms, 50 steps and a report"
    times = duration(timing.without * (1 + timing.slowdown)), "without the reporter", duration(timing.without)
    cells(work, *times, f"{timing.slowdown:.1%} ± {timing.scatter:.1%} slower", "2%")
    shares = duration(timing.blocking), "the background thread's work", duration(timing.work)
    cells("The integrator's wait for one report", *shares, f"{timing.blocking / timing.work:.0%} of it", "")


def main() -> None:
    """Print the timings of any system on any platform."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--prmtop", type=Path)
    parser.add_argument("--host", default=_GROUPS["host"])
    parser.add_argument("--guest", default=_GROUPS["guest"])
    parser.add_argument("--platform", default="CPU")
    parser.add_argument("--interval", type=int, default=50, help="steps between frames")
    parser.add_argument("--frames", type=int, default=_FRAMES, help="in a block")
    parser.add_argument("--blocks", type=int, default=_BLOCKS, help="of each kind")
    given = parser.parse_args()
    simulation = from_amber(given.prmtop, given.platform) if given.prmtop else solvated_crown(given.platform)
    timing = measure(simulation, {"host": given.host, "guest": given.guest}, given.interval, given.frames, given.blocks)
    print(f"{simulation.topology.getNumAtoms():,} atoms on {given.platform}, a frame every {given.interval} steps")
    print(f"without the reporter     {timing.without * 1e3:8.1f} ms a frame")
    print(f"slowdown with it         {timing.slowdown:8.1%} ± {timing.scatter:.1%}")
    print(f"the integrator waits     {timing.blocking * 1e3:8.2f} ms a frame")
    print(f"its CPU time, with flush {timing.work * 1e3:8.1f} ms a frame")


if __name__ == "__main__":
    main()
