import numpy as np
import pytest
from core.structures import water_box
from models.universes import universe_of

import aimtraj
from aimtraj import AimtrajError
from aimtraj.cli import main
from aimtraj.labelling import Method
from aimtraj.labels import read_labels

CHEAP = Method("HF", "6-31G")


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Six frames of periodic water as a file. In the fifth, the bonds of the fourth molecule are squeezed."""
    monkeypatch.chdir(tmp_path)
    numbers, positions, box = water_box((2, 2, 2))
    frames = positions + np.random.default_rng(0).normal(0, 0.005, (6, *positions.shape))
    frames[4, 10:12] += 0.17 * (frames[4, 9] - frames[4, 10:12])
    comment = 'Lattice="{}"'.format(" ".join(map(str, box.ravel())))
    rows = ("\n".join(f"{n} {x} {y} {z}" for n, (x, y, z) in zip(numbers, xyz, strict=True)) for xyz in frames)
    (tmp_path / "run.xyz").write_text("".join(f"{len(numbers)}\n{comment}\n{atoms}\n" for atoms in rows))
    return aimtraj.open_universe("run.xyz")


def test_the_least_certain_place_is_labelled_first(run, tmp_path):
    done = aimtraj.check_run(run, "check.npz", count=3, size=6, method=CHEAP)
    worst, labels = done.centres.iloc[0], read_labels("check.npz")
    assert worst["frame"] == 4 and worst["atom"] in (9, 10, 11)
    assert len(labels) == 3 and len({atom // 3 for atom in done.centres["atom"]}) == 3
    assert worst["in_run"] == pytest.approx(
        aimtraj.QTAIMAnalysis(run).run().results.charges[4, worst["atom"]], abs=1e-5
    )
    errors = [aimtraj.predict(x.numbers, x.positions, x.total_charge).charges - x.charges for x in labels]
    assert done.errors["charges"] == pytest.approx(np.abs(np.concatenate(errors)).mean(), abs=1e-5)
    assert worst["error"] == pytest.approx(errors[0][0], abs=1e-5)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["check.npz", "run.xyz"]


def test_the_command_keeps_to_its_selection(run, capsys):
    options = "run.xyz -o check.npz -n 2 --size 3 --functional HF --basis 6-31G --select"
    with pytest.raises(SystemExit, match="0"):
        main(["check", *options.split(), "index 0:2"])
    lines = capsys.readouterr().out.splitlines()
    assert [int(line.split()[1]) < 3 for line in lines[1:3]] == [True, True]
    assert lines[1].split()[0] != lines[2].split()[0], "one molecule is checked in different frames"
    assert "Mean absolute errors against HF/6-31G" in lines[3] and "aimtraj finetune check.npz" in lines[-1]


def test_one_structure_gives_one_cluster(tmp_path):
    numbers, positions, _ = water_box((1, 1, 1))
    done = aimtraj.check_run(universe_of(numbers, positions[None]), tmp_path / "check.npz", method=CHEAP)
    assert len(done.labels) == 1 and np.isnan(done.errors["between"])


@pytest.mark.filterwarnings("ignore::aimtraj.AimtrajWarning")
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 2}, "Give a larger size"),
        ({"size": 500}, "size of 1 to 80"),
        ({"start": 99}, "No frames"),
        ({"model": "eem:Bult2004_aim"}, "no uncertainty"),
        ({"output": "check.txt"}, "ends in .npz"),
    ],
)
def test_refusals(run, tmp_path, options, message):
    with pytest.raises(AimtrajError, match=message):
        aimtraj.check_run(run, **{"output": "check.npz", "method": CHEAP} | options)
    assert [path.name for path in tmp_path.iterdir()] == ["run.xyz"]
