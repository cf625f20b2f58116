"""Sample files, and the routes by which users analyse them."""

import shutil
import warnings
from pathlib import Path

import MDAnalysis as mda
import numpy as np
import pytest

import aimtraj
from aimtraj.cli import main

DATA = Path(__file__).parent.parent / "data"
DIMER = {"a": "index 0:2", "b": "index 3:5"}
WATER = np.array([[0, 0, 0], [0.96, 0, 0], [-0.24, 0.93, 0]])


def command(*arguments):
    """The exit code of a command run in this process."""
    with pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    return stop.value.code


def plain_universe(*files, **options):
    """MDAnalysis's own, without its remarks."""
    with warnings.catch_warnings(action="ignore"):
        return mda.Universe(*map(str, files), **options)


def copied(folder, *names):
    """Copies of sample files, since MDAnalysis writes offset files beside some."""
    return [Path(shutil.copy(DATA / name, folder)) for name in names]


def analyse(*files, groups=DIMER, run=None, **options):
    """The results for files, or for a Universe."""
    universe = files[0] if isinstance(files[0], mda.Universe) else aimtraj.open_universe(*(DATA / f for f in files))
    return aimtraj.QTAIMAnalysis(universe, groups, **options).run(**run or {}).results


def assert_same(found, expected, frames=slice(None), atol=1e-4):
    """The same charges, indices and distances."""
    for name in ("charges", "localization", "group_delocalization", "com_distance"):
        scale = 20 if name == "com_distance" and atol > 1e-4 else 1
        assert found[name].shape == expected[name][frames].shape, name
        np.testing.assert_allclose(found[name], expected[name][frames], atol=atol * scale, err_msg=name)


def assert_identical(found, expected):
    """Every table the same, to rounding."""
    assert set(found.tables) == set(expected.tables)
    for name in expected.tables:
        one, other = np.asarray(found.tables[name]), np.asarray(expected.tables[name])
        for field in other.dtype.names or [...]:
            np.testing.assert_allclose(one[field], other[field], atol=2e-6, err_msg=name)


def water_box(edge, n_frames=1, dt=2.0, seed=0):
    """A periodic Universe in memory of edge³ waters that shake about the points of a grid."""
    random, count = np.random.default_rng(seed), edge**3
    grid = 3.1 * np.indices((edge,) * 3).reshape(3, -1).T
    rest = (grid[:, None] + WATER).reshape(-1, 3) + 0.5
    universe = mda.Universe.empty(3 * count, count, atom_resindex=np.repeat(np.arange(count), 3))
    universe.add_TopologyAttr("names", ["OW", "HW1", "HW2"] * count)
    universe.add_TopologyAttr("resnames", ["SOL"] * count)
    universe.add_TopologyAttr("resids", np.arange(count) + 1)
    positions = (rest + random.normal(0, 0.015, (n_frames, *rest.shape))).astype(np.float32)
    return universe.load_new(positions, dimensions=np.array([3.1 * edge] * 3 + [90] * 3), dt=dt)


def write(universe, path, times=None):
    """Save every frame, or the first in a GRO file."""
    options = {"dt": universe.trajectory.dt} if path.suffix == ".dcd" else {}
    with warnings.catch_warnings(action="ignore"), mda.Writer(str(path), len(universe.atoms), **options) as writer:
        for step in universe.trajectory[: 1 if path.suffix == ".gro" else None]:
            if times is not None:
                step.time = times[step.frame]
            writer.write(universe.atoms)
    return path
