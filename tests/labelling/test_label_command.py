import numpy as np
import pytest
from scipy.spatial.distance import pdist
from typer.testing import CliRunner

from aimtraj.cli import build_app
from aimtraj.errors import AimtrajError, AimtrajWarning
from aimtraj.labelling import progress
from aimtraj.labels import read_labels

BONDS = [0.72, 0.76, 0.8]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "h2.xyz").write_text("".join(f"2\n\nH 0 0 0\nH 0 0 {bond}\n" for bond in BONDS))
    # In a 12 Å box the water lies across a face, beside the hydroxide; the H2 is far from both.
    atoms = "O 11.8 5 5\nH 0.557 5.586 5\nH 11.043 5.586 5\nO 2.2 6.6 5\nH 2.2 7.0 5.88\nH 6 0 0\nH 6 0 0.74\n"
    (tmp_path / "box.xyz").write_text(f'7\nLattice="12 0 0 0 12 0 0 0 12"\n{atoms}')
    return tmp_path


def run(command, *more):
    arguments = ["label", "--functional", "HF", "--basis", "6-31G", *command.split(), *more]
    result = CliRunner().invoke(build_app(["label"]), arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def bonds(path):
    return [round(float(pdist(label.positions)[0]), 3) for label in read_labels(path)]


def test_shards_merge_into_the_whole():
    run("h2.xyz --shard 1/2 -o a.npz")
    run("h2.xyz --shard 2/2 -o b.npz")
    run("a.npz b.npz -o all.npz")
    assert (bonds("b.npz"), sorted(bonds("all.npz"))) == ([0.76], BONDS)
    assert {label.method for label in read_labels("all.npz")} == {"HF/6-31G"}


def test_a_stopped_run_resumes(folder, monkeypatch):
    real, calls = progress.label_structure, []

    def interrupted_once(*arguments):
        calls.append(arguments)
        if len(calls) == 3:
            raise MemoryError
        return real(*arguments)

    monkeypatch.setattr(progress, "label_structure", interrupted_once)
    with pytest.raises(MemoryError):
        run("h2.xyz -o out.npz")
    assert "2 resumed" in run("h2.xyz -o out.npz")
    assert (len(calls), bonds("out.npz")) == (4, BONDS)
    assert not (folder / "out.npz.work").exists()


def test_a_cluster_is_made_whole_and_given_its_charge():
    run("box.xyz -o out.npz --select", "index 0:4")
    (label,) = read_labels("out.npz")
    assert (label.smiles, label.total_charge) == ("H2O.HO", -1)
    assert pdist(label.positions).max() < 4
    assert label.charges.sum() == pytest.approx(-1, abs=1e-3)


def test_rejections_are_reported_and_left_out(folder):
    (folder / "water.xyz").write_text("3\n\nO 0 0 0\nH 0.757 0.586 0\nH -0.757 0.586 0\n")
    with pytest.warns(AimtrajWarning, match="water.xyz, frame 0 is rejected. The SCF did not converge"):
        assert "1 rejected" in run("h2.xyz water.xyz --stop 1 --max-cycles 4 -o out.npz")
    assert bonds("out.npz") == BONDS[:1]
    with pytest.warns(AimtrajWarning), pytest.raises(AimtrajError, match="nothing was written"):
        run("water.xyz --max-cycles 1 -o none.npz")
    assert not (folder / "none.npz").exists()


def test_an_existing_output_is_replaced_only_when_asked(folder):
    (folder / "out.npz").write_text("precious")
    with pytest.raises(AimtrajError, match="--overwrite"):
        run("h2.xyz -o out.npz")
    assert (folder / "out.npz").read_text() == "precious"
    run("h2.xyz --step 2 --overwrite -o out.npz")
    np.testing.assert_array_equal(bonds("out.npz"), BONDS[::2])


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["h2.xyz --shard 0/2"], "K/N"),
        (["h2.xyz --start 7"], "nothing to label"),
        (["h2.xyz --basis none"], "no basis"),
        (["missing.xyz"], "does not exist"),
        (["missing.sum"], "Cannot read"),
        (["box.xyz --max-atoms 5"], "--select"),
        (["box.xyz --select", "index 0 1"], "cuts the bond"),
    ],
)
def test_bad_input_is_refused_before_any_work(folder, arguments, reason):
    with pytest.raises(AimtrajError, match=reason):
        run(*arguments, "-o", "out.npz")
    assert not list(folder.glob("out*"))
