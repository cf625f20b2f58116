import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from inputs.samples import DATA, analyse, assert_identical, assert_same, command, water_box, write

import aimtraj
from aimtraj.cli.summary import describe_prediction, describe_results

REF = DATA / "xyz/ref.xyz"
GROUPS = ["--group", "a=index 0:2", "--group", "b=index 3:5"]


def test_help_imports_nothing_heavy():
    script = (
        "import sys\nfrom aimtraj.cli import main\n"
        "try: main(['--help'])\n"
        "finally: print('imported:', *{'numpy', 'MDAnalysis', 'numba', 'rich'} & set(sys.modules))"
    )
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "predict" in printed and printed.endswith("imported:\n")


def test_run_summarises_its_result(tmp_path, capsys):
    assert command("run", REF, *GROUPS, "--dt", 0.5, "--pair", "0,index 1", "-o", tmp_path / "run.h5") == 0
    printed, results = capsys.readouterr().out, aimtraj.load(tmp_path / "run.h5")
    assert_identical(results, analyse(REF, dt=0.5, pairs=[(0, 1)]))
    for part in ("3 frames, 0 to 1 ps", "6 atoms", "a - b", f"{results.group_delocalization.max():.4f}", "2.897"):
        assert part in printed
    assert command("run", REF, "--quiet", "-o", tmp_path / "quiet.h5") == 0
    assert capsys.readouterr() == ("", "")


def test_run_with_families_and_many_contacts(tmp_path, capsys):
    path = write(water_box(7), tmp_path / "w.gro")
    flags = ["--group", "host=resid 1", "--per-molecule", "water=all", "--per-match", "OH=[OX2] resid 2 3"]
    assert command("run", path, *flags, "--contact", "host,water", "--contacts-only", "-o", tmp_path / "run.h5") == 0
    results = aimtraj.load(tmp_path / "run.h5")
    assert len(results.contacts) == 342 and results.groups[-2:] == ["OH_1", "OH_2"] and results.charges is None
    strongest = results.contacts[results.group_delocalization[0].argmax()]
    assert " - ".join(strongest) in capsys.readouterr().out.splitlines()[2]


def test_summaries_name_what_is_outside_the_domain():
    results, doubts = analyse(REF), np.array([0.01, 0.01, 0.01, 0.3, 0.01, 0.2])
    assert "certain" not in describe_results(results, Path("run.h5"), 1)
    results.tables["uncertainty/charges"][1], results.flags[1] = doubts, aimtraj.Flag.OUTSIDE_DOMAIN
    assert describe_results(results, Path("run.h5"), 1).splitlines()[-2:] == [
        "Atoms are outside the model's domain in 1 of 3 frames, first in frame 1.",
        "The least certain charges: atom 3 (O) +/-0.30, atom 5 (H) +/-0.20.",
    ]
    prediction = aimtraj.predict([8, 1, 1] * 2, aimtraj.open_universe(REF).atoms.positions)
    prediction = replace(prediction, uncertainties={"charges": doubts}, outside_domain=doubts > 0.25)
    assert describe_prediction(prediction, results.header.atoms, np.arange(6), 0).splitlines()[-2:] == [
        "Outside the model's domain: atom 3 (O) +/-0.30.",
        "The least certain charges: atom 5 (H) +/-0.20.",
    ]


def test_predict_prints_and_writes_a_frame(tmp_path, capsys):
    expected = analyse(REF)
    assert command("predict", REF, "--frame", -1, "--select", "index 3:5", "-o", tmp_path / "p.csv") == 0
    assert f"{expected.charges[2, 3]:.3f}"[:-1] in capsys.readouterr().out
    table = pd.read_csv(tmp_path / "p.csv")
    assert table["atom"].tolist() == [3, 4, 5]
    np.testing.assert_allclose(table["charges"], expected.charges[2, 3:], atol=1e-5)
    assert command("predict", REF, "-o", tmp_path / "p.csv") == 1


@pytest.mark.filterwarnings("ignore::aimtraj.AimtrajWarning")
def test_options_that_describe_the_system(tmp_path, capsys):
    assert (
        command(
            "run", DATA / "xyz/lammps_types.xyz", *GROUPS, "--elements", "O,H", "--box", "30", "-o", tmp_path / "a.h5"
        )
        == 0
    )
    assert_same(aimtraj.load(tmp_path / "a.h5"), analyse(REF))
    for charge in ("-1", "index 0=-1"):
        assert command("predict", REF, "--charge", charge) == 0
        assert "Total charge -1" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--group", "index 0"], "--group 'index 0' is not understood"),
        (["--group", "a=index 0", "--group", "a=index 1"], "twice"),
        (["--group", "a=index 0", "--per-residue", "a=all"], "Two groups are named"),
        (["--select", "index 99"], "--select ('index 99') is empty"),
        ([*GROUPS, "--contact", "a"], "comma"),
        (["--charge", "one"], "whole numbers"),
        (["--box", "big"], "--box takes"),
        (["--replicas"], "needs a trajectory"),
        (["--model", "missing.safetensors"], "missing.safetensors"),
    ],
)
def test_a_refusal_is_one_message_and_leaves_no_file(tmp_path, capsys, flags, message):
    assert command("run", REF, *flags, "-o", tmp_path / "run.h5") == 1
    printed = capsys.readouterr().err
    assert printed.startswith("Error: ") and message in printed
    assert not list(tmp_path.iterdir())


def test_resume_after_kill_gives_the_unbroken_result(tmp_path):
    universe, path = water_box(2, 60), tmp_path / "run.h5"
    arguments = ["run", write(universe, tmp_path / "w.gro"), write(universe, tmp_path / "w.dcd"), *GROUPS, "-o", path]
    slowly = (
        "import sys, time\nfrom aimtraj.cli import main\nfrom aimtraj.inputs import Trajectory\n"
        "batches = Trajectory.batches\n"
        "Trajectory.batches = lambda self, frames, _, *rest: "
        "(time.sleep(0.3 + 600 * (b.first_row > 50)) or b for b in batches(self, frames, 1, *rest))\n"
        "main(sys.argv[1:])"
    )
    with subprocess.Popen([sys.executable, "-c", slowly, *arguments, "--quiet"]) as process:
        try:
            while process.poll() is None and not (path.exists() and len(aimtraj.load(path))):
                time.sleep(0.2)
        finally:
            process.kill()
    assert 0 < len(aimtraj.load(path)) < 60
    assert command(*arguments) == 1
    assert command(*arguments, "--resume") == 0
    assert_identical(aimtraj.load(path), analyse(*arguments[1:3]))
