import re
import shlex
import shutil
from pathlib import Path

import MDAnalysis as mda
import numpy as np
import pytest
from matplotlib import pyplot

import aimtraj
from aimtraj.cli import main
from aimtraj.demo import crown_and_water

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def run():
    """The demo's system, with the water carried to the ring and away."""
    universe = mda.Universe(crown_and_water())
    positions = np.repeat(universe.atoms.positions[None], 30, axis=0)
    ring, water = positions[0, :42], positions[0, 42:] - positions[0, 42]
    normal = np.linalg.svd(ring - ring.mean(axis=0))[2][2]
    positions[:, 42:] = ring.mean(axis=0) + water + (6 + 3.5 * np.cos(np.arange(30) / 2))[:, None, None] * normal
    universe.load_new(positions)
    groups = {"host": "resname CRW", "guest": "resname HOH"}
    return aimtraj.QTAIMAnalysis(universe, groups, dt=0.2, box=False).run().results


@pytest.mark.parametrize(
    ("page", "written"),
    [("events", "events.csv"), ("plots", "contact.pdf"), ("report", "water.html"), ("exports", "contact.pdb")],
)
@pytest.mark.filterwarnings("ignore:::MDAnalysis")
def test_the_manuals_examples_run(page, written, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    aimtraj.save(run, "run.h5")
    shutil.copy("run.h5", "replica.h5")
    shutil.copy(ROOT / "tests/data/xyz/ref.xyz", "water.xyz")
    names = {}
    for language, code in re.findall(r"(?s)```(\w+)\n(.*?)```", (ROOT / f"docs/{page}.md").read_text(encoding="utf-8")):
        if language == "python":
            exec(code, names)
        for line in code.splitlines() if language == "sh" else ():
            with pytest.raises(SystemExit, match="0"):
                main(shlex.split(line, comments=True)[1:])
    pyplot.close("all")
    assert Path(written).stat().st_size > 100
