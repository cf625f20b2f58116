"""Events, explanations, plots, exports and the report on a million frames, beside a hundred thousand.

The frames are a water dimer's, which binds every 200, repeated to each length. Each task reads the file afresh, after
a warm-up on the short result.
"""

import io
import tempfile
from pathlib import Path

import numpy as np
from timing import best, longer

import aimtraj


def picture(draw, *arguments, **options):
    from matplotlib.figure import Figure

    draw(*arguments, ax=Figure((6.5, 3.2)).subplots(), **options).figure.savefig(io.BytesIO(), dpi=200)


def export(results, folder, name, **options):
    aimtraj.export.write(results, folder / name, **options).unlink()


TASKS = {
    "Events and rates": lambda r, _: aimtraj.binding_kinetics(r, 0),
    "`explain`": lambda r, _: aimtraj.explain(r, 0),
    "A contact's plot": lambda r, _: picture(aimtraj.plot.contact, r, 0, events=aimtraj.binding_events(r, 0)),
    "The atoms as CSV": lambda r, folder: export(r, folder, "out.csv", table="atoms"),
    "The report": lambda r, _: aimtraj.Report(r),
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


def findings():
    with tempfile.TemporaryDirectory() as name:
        folder, counts = Path(name), (1_000_000, 100_000)
        water_dimer(source := folder / "short.h5")
        for count in counts:
            repeat(source, folder / f"{count}.h5", count)
        for title, task in TASKS.items():
            task(aimtraj.load(source), folder)
            long, short = (
                best(lambda n=n, f=task: f(aimtraj.load(folder / f"{n}.h5"), folder), 1, False) for n in counts
            )
            longer(f"{title}, of {counts[0]:,} frames", long, f"of {counts[1]:,}", short, "10")
