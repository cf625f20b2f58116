import numpy as np
import pytest
from inputs.samples import DATA, DIMER, analyse, assert_identical, assert_same, copied, plain_universe, water_box, write
from MDAnalysis import transformations
from MDAnalysis.analysis.base import AnalysisBase

import aimtraj
from aimtraj import AimtrajError, QTAIMAnalysis
from aimtraj.analysis import memory, qtaim


@pytest.fixture
def files(tmp_path):
    universe = water_box(3, 12)
    return write(universe, tmp_path / "w.gro"), write(universe, tmp_path / "w.xtc")


def test_the_analysis_agrees_with_predict(capsys):
    universe = water_box(3, 5)
    analysis = QTAIMAnalysis(universe.select_atoms("resid 1 2"), groups=DIMER, contacts=[("a", "b")])
    assert analysis.run(step=2, verbose=True) is analysis and isinstance(analysis, AnalysisBase)
    assert "3/3" in capsys.readouterr().err
    results = analysis.results
    assert (analysis.frames.tolist(), analysis.times.tolist(), analysis.n_frames) == ([0, 2, 4], [0, 4, 8], 3)
    single = aimtraj.predict([8, 1, 1] * 27, universe.trajectory[4].positions, box=universe.dimensions)
    np.testing.assert_allclose(results.charges[2], single.charges[:6], atol=1e-5)
    np.testing.assert_allclose(results.group_delocalization[2, 0], single.delocalization[:3, 3:6].sum(), atol=1e-5)


@pytest.mark.parametrize(
    ("run", "frames"),
    [
        ({"start": -3}, [9, 10, 11]),
        ({"start": 2, "stop": 99, "step": 4}, [2, 6, 10]),
        ({"frames": [7, 1, -1]}, [7, 1, 11]),
        ({"frames": np.arange(12) % 5 == 0}, [0, 5, 10]),
        ({"stop": 5, "n_workers": 2, "n_parts": 2}, [0, 1, 2, 3, 4]),
    ],
)
def test_frames_are_chosen_as_in_mdanalysis(files, run, frames):
    results = analyse(*files, run=run)
    assert results.frames.tolist() == frames
    assert_same(results, analyse(*files), frames)


@pytest.mark.parametrize(
    "run",
    [{"start": 12}, {"frames": [12]}, {"frames": []}, {"step": 0}, {"frames": [1], "stop": 2}, {"backend": "mpi"}],
)
def test_bad_runs_are_refused(files, run):
    with pytest.raises(AimtrajError):
        analyse(*files, run=run)


def test_a_misspelt_keyword_is_not_swallowed():
    with pytest.raises(TypeError, match="ouput"):
        analyse("xyz/ref.xyz", ouput="run.h5")


def test_a_first_frame_of_nan_is_passed_over():
    universe = water_box(2, 3)
    universe.trajectory.coordinate_array[0, 4] = np.nan
    with pytest.warns(aimtraj.AimtrajWarning, match="frame 0"):
        assert (analyse(universe).flags & aimtraj.Flag.INVALID).tolist() == [1, 0, 0]


@pytest.mark.parametrize(
    "names",
    [["xyz/ref.xyz"], ["xyz/ref.xyz"] * 3, *(["binary/four_waters.gro", f"binary/five.{x}"] for x in ("dcd", "xtc"))],
)
def test_transformations_are_applied(tmp_path, names):
    universe = plain_universe(*copied(tmp_path, *names))
    before, moved = analyse(universe), universe.atoms[3:6]

    def pull(step):
        moved.translate([1, 0, 0])
        return step

    universe.trajectory.add_transformations(pull, transformations.translate([1, 2, 3]))
    np.testing.assert_allclose(analyse(universe).com_distance, before.com_distance + 1, atol=0.01)


def test_positions_are_kept_in_a_bounded_number_of_frames(monkeypatch):
    monkeypatch.setattr(qtaim, "MOST_KEPT_POSITIONS", 4)
    assert np.flatnonzero(analyse(water_box(2, 10)).tables["counts/positions"]).tolist() == [0, 3, 6, 9]
    assert analyse(water_box(2, 10), position_stride=1).tables["counts/positions"].all()


def test_a_file_holds_the_same_and_is_never_replaced_unasked(files, tmp_path):
    path = tmp_path / "run.h5"
    assert_identical(analyse(*files, output=path), analyse(*files))
    assert aimtraj.load(path).header.provenance["trajectories"] == [str(files[1])]
    with pytest.raises(AimtrajError, match="already exists"):
        analyse(*files, output=path)
    with pytest.raises(AimtrajError, match="is an input"):
        analyse(*files, output=files[1], overwrite=True)
    with pytest.raises(AimtrajError, match="overlap"):
        analyse("xyz/overlap.xyz", output=path, overwrite=True)
    assert len(aimtraj.load(path)) == 12
    assert len(analyse(*files, output=path, overwrite=True, run={"stop": 2})) == 2


def test_frames_before_a_refusal_are_kept(tmp_path):
    universe = water_box(2, 8)
    universe.trajectory.coordinate_array[5, 3] = universe.trajectory.coordinate_array[5, 0]
    with pytest.raises(AimtrajError, match=r"frame 5.*overlap"):
        analyse(universe, output=tmp_path / "run.h5")
    assert len(aimtraj.load(tmp_path / "run.h5")) == 5


@pytest.mark.filterwarnings("ignore::aimtraj.AimtrajWarning")
def test_resuming_gives_the_unbroken_result(tmp_path):
    names, path = ("binary/four_waters.gro", "binary/restart_overlap.xtc"), tmp_path / "run.h5"
    for stop in (4, 5, None, None):
        results = analyse(*names, output=path, resume=True, position_stride=3, run={"stop": stop})
    assert_identical(results, analyse(*names, position_stride=3))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": {"a": "resid 1", "b": "resid 3"}}, "other atoms in the group 'b'"),
        ({"raw": True}, "another model"),
        ({"run": {"step": 2}}, "not the first"),
        ({"run": {"stop": 3}}, "not the first"),
        ({"dt": 7.0}, "other times"),
        ({"exclude": "resid 4"}, "other"),
        ({"overwrite": True}, "both"),
    ],
)
def test_resuming_refuses_another_run(files, tmp_path, options, message):
    analyse(*files, output=tmp_path / "run.h5", run={"stop": 6})
    with pytest.raises(AimtrajError, match=message):
        analyse(*files, output=tmp_path / "run.h5", resume=True, **options)
    assert len(aimtraj.load(tmp_path / "run.h5")) == 6


def test_resuming_refuses_another_trajectory(files, tmp_path):
    analyse(*files, output=tmp_path / "run.h5", run={"stop": 6})
    other = write(water_box(3, 12, seed=1), tmp_path / "other.xtc")
    with pytest.raises(AimtrajError, match="now gives other"):
        analyse(files[0], other, output=tmp_path / "run.h5", resume=True)


def test_a_run_that_would_not_fit_says_so_first(monkeypatch):
    assert memory.available_memory() > 1 << 20
    monkeypatch.setattr(memory, "available_memory", lambda: 1 << 24)
    with pytest.raises(AimtrajError, match=r"1,000,000 frames would need.*output="):
        analyse(DATA / "xyz/ref.xyz", run={"frames": np.zeros(1_000_000, int)})
    with pytest.raises(AimtrajError, match="one frame of 10,125 atoms would need"):
        analyse(water_box(15), groups=None)
