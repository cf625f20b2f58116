"""Events, explanations, plots, exports and the report on a million frames, beside a hundred thousand.

    python benchmarks/findings.py [RESULT.h5] [--frames N]

The frames of a result are repeated to each length; by default they are a water dimer's, which binds every 200 frames.
Each task runs on one core in a process of its own, after a warm-up on the short result, and reads the file afresh.
"""

import argparse
import io
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import aimtraj


def picture(draw, *arguments, **options):
    from matplotlib.figure import Figure

    draw(*arguments, ax=Figure((6.5, 3.2)).subplots(), **options).figure.savefig(io.BytesIO(), dpi=200)


def export(results, folder, name, **options):
    aimtraj.export.write(results, folder / name, **options).unlink()


TASKS = {
    "events and rates": lambda r, _: aimtraj.binding_kinetics(r, 0),
    "binding sites": lambda r, _: aimtraj.binding_sites(r, r.contacts[0][0]),
    "extrema": lambda r, _: aimtraj.compare_extrema(r, 0),
    "explain": lambda r, _: aimtraj.explain(r, 0),
    "contact plot with events": lambda r, _: picture(aimtraj.plot.contact, r, 0, events=aimtraj.binding_events(r, 0)),
    "charge distributions": lambda r, _: picture(aimtraj.plot.distribution, r),
    "CSV of contacts": lambda r, folder: export(r, folder, "out.csv", table="contacts"),
    "CSV of atoms": lambda r, folder: export(r, folder, "out.csv", table="atoms"),
    "extended XYZ": lambda r, folder: export(r, folder, "out.xyz"),
    "report": lambda r, _: aimtraj.Report(r),
}


def water_dimer(path, count=2000):
    import MDAnalysis as mda

    pair = [[0, 0, 0], [0.96, 0, 0], [-0.24, 0.93, 0], [2.9, 0, 0], [3.22, -0.49, 0.76], [3.22, -0.49, -0.76]]
    positions = pair + np.random.default_rng(0).normal(0, 0.03, (count, 6, 3))
    positions[:, 3:, 0] += 2 - 2 * np.cos(2 * np.pi * np.arange(count) / 200)[:, None]
    universe = mda.Universe.empty(6, trajectory=True)
    universe.add_TopologyAttr("elements", list("OHHOHH"))
    universe.load_new(positions.astype(np.float32))
    groups = {"donor": [0, 1, 2], "acceptor": [3, 4, 5]}
    aimtraj.QTAIMAnalysis(universe, groups, output=path, dt=0.1, position_stride=10).run()


def repeat(source, path, count):
    """Write whole copies of a result until there are `count` frames or more."""
    from aimtraj.store import Writer

    results = aimtraj.load(source)
    block = {name: np.asarray(table) for name, table in results.tables.items()}
    with Writer(path, results.header, {name: table[:0] for name, table in block.items()}, "create") as writer:
        for start in range(0, count, len(results)):
            frames = start + np.arange(len(results))
            writer.append(block | {"frames": frames, "times": 0.1 * frames})


def measure(task, warm_up, path):
    """CPU seconds, and the process's peak memory in MB."""
    from threadpoolctl import threadpool_limits

    TASKS[task](aimtraj.load(warm_up), path.parent)
    with threadpool_limits(1):
        start = time.process_time()
        TASKS[task](aimtraj.load(path), path.parent)
        return time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("result", nargs="?", type=Path)
    parser.add_argument("--frames", type=int, default=1_000_000)
    arguments = parser.parse_args()
    counts = arguments.frames // 10, arguments.frames
    with (
        tempfile.TemporaryDirectory() as name,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        source, paths = arguments.result or Path(name, "short.h5"), [Path(name, f"{count}.h5") for count in counts]
        if arguments.result is None:
            pool.submit(water_dimer, source).result()
        for path, count in zip(paths, counts, strict=True):
            pool.submit(repeat, source, path, count).result()
        print(f"{aimtraj.load(paths[1])!r}, {paths[1].stat().st_size / 1e6:,.0f} MB\n")
        print(f"| Task | {counts[0]:,} frames (CPU s) | {counts[1]:,} frames (CPU s) | Ratio | Peak memory (MB) |")
        print("|---|---|---|---|---|")
        for task in TASKS:
            (short, _), (long, memory) = (pool.submit(measure, task, source, path).result() for path in paths)
            print(f"| {task} | {short:.2f} | {long:.2f} | {long / short:.1f} | {memory:.0f} |", flush=True)


if __name__ == "__main__":
    main()
