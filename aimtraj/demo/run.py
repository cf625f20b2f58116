"""The demo: simulate with the reporter attached, find the binding events, and plot them."""

from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from matplotlib.figure import Figure
from tqdm import tqdm

from aimtraj import plot
from aimtraj.demo.crown import GROUPS, TEMPERATURE, crown_and_water
from aimtraj.events import binding_events
from aimtraj.reporter import QTAIMReporter
from aimtraj.results import Results

if TYPE_CHECKING:
    import pandas as pd

FRAMES = 750
INTERVAL = 100  # steps of 2 fs
_CHUNK = 50  # frames for each move of the progress bar


@dataclass(frozen=True, eq=False)
class Demo:
    """What the demo found, and the files that it left."""

    results: Results
    events: pd.DataFrame
    result_file: Path
    plot_file: Path


def run_demo(folder: Path, overwrite: bool = False, progress: bool = False) -> Demo:
    """Leave demo.h5 and demo.png in a folder, or demo-2.h5 and so on if those names are taken."""
    folder.mkdir(parents=True, exist_ok=True)
    stems = ("demo" if number == 1 else f"demo-{number}" for number in count(1))
    names = ((folder / f"{stem}.h5", folder / f"{stem}.png") for stem in stems)
    result_file, plot_file = next(pair for pair in names if overwrite or not any(path.exists() for path in pair))

    simulation = crown_and_water()
    with (
        QTAIMReporter(result_file, INTERVAL, groups=GROUPS, overwrite=overwrite) as reporter,
        tqdm(total=FRAMES, unit="frame", leave=False, disable=None if progress else True) as bar,
    ):
        simulation.reporters.append(reporter)
        for _ in range(FRAMES // _CHUNK):
            simulation.step(_CHUNK * INTERVAL)
            bar.update(_CHUNK)

    results = reporter.results
    events = binding_events(results, min_duration=2, max_gap=0.3)
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    plot.contact(results, events=events, ax=figure.subplots())
    figure.suptitle(f"A water molecule binds to 18-crown-6 and leaves ({TEMPERATURE} K, vacuum)")
    figure.savefig(plot_file, dpi=150)
    return Demo(results, events, result_file, plot_file)
