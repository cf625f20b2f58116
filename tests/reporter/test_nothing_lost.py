import errno
import gc
import os
import subprocess
import sys
import threading
import time
import warnings
from pathlib import Path

import numpy as np
import pytest
from openmm import app
from reporter.simulations import PAIR, dimer, hold_at, simulate, waters

import aimtraj
from aimtraj import AimtrajError, AimtrajWarning, Flag, QTAIMReporter
from aimtraj.engine import Engine
from aimtraj.reporter import recorder
from aimtraj.store import journal, live, reader, writer

pytestmark = pytest.mark.filterwarnings("error::aimtraj.AimtrajWarning")

SCRIPT = """
import sys, time
from openmm import app
from reporter.simulations import PAIR, dimer
import aimtraj
simulation = dimer(aimtraj.QTAIMReporter(sys.argv[1], 10, groups=PAIR))
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.h5"


def script(text, path):
    command = [sys.executable, "-c", SCRIPT + text, path]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, cwd=Path(__file__).parent.parent, text=True, **pipes)


def steps(path):
    return aimtraj.load(path)["step"].tolist()


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_script_that_never_closes_loses_nothing(path):
    as_if_large = (  # such frames need a thread pool, which Python refuses at exit
        "from aimtraj.engine import threads, trajectory\n"
        "trajectory._LARGE_FRAME, threads._FEWEST_ROWS, trajectory.thread_count = 1, 2, lambda asked: 2\n"
    )
    assert script(as_if_large + "simulation.step(300)", path).communicate() == ("", "")
    assert steps(path) == list(range(10, 301, 10))
    assert np.isfinite(aimtraj.load(path).charges).all()


def test_frames_reach_the_disk_with_no_further_report(path, monkeypatch):
    monkeypatch.setattr(writer, "FLUSH_SECONDS", 0.01)
    simulation = dimer(QTAIMReporter(path, 10))
    simulation.step(30)
    wait_for(lambda: len(reader.open_results(path)) == 3)


def test_a_forgotten_reporter_finishes_and_lets_go(path):
    dimer(QTAIMReporter(path, 10)).step(50)
    gc.collect()
    wait_for(lambda: all(holder.path != path for holder in list(live._holders)))
    assert len(reader.open_results(path)) == 5


def test_a_killed_run_restarts_from_its_checkpoint_with_each_step_once(path):
    checkpoint = path.with_suffix(".chk")
    process = script(
        f"simulation.reporters.insert(0, app.CheckpointReporter({str(checkpoint)!r}, 45))\n"
        "simulation.step(80)\nprint(flush=True)\ntime.sleep(60)",
        path,
    )
    process.stdout.readline()
    process.kill()
    process.communicate()
    before = aimtraj.load(path)
    assert before["step"][:4].tolist() == [10, 20, 30, 40]

    simulation = dimer(QTAIMReporter(path, 10, groups=PAIR, append=True))
    simulation.loadCheckpoint(str(checkpoint))
    simulation.step(55)
    after = aimtraj.load(path)
    assert after["step"].tolist() == list(range(10, 101, 10))
    np.testing.assert_array_equal(after.charges[:4], before.charges[:4])


@pytest.mark.parametrize("same_reporter", [False, True])
def test_a_restart_gives_the_unbroken_runs_result(path, tmp_path, same_reporter):
    options = {"groups": PAIR, "position_stride": 2}
    dimer(QTAIMReporter(tmp_path / "unbroken.h5", 10, **options)).step(70)
    simulation = dimer(QTAIMReporter(path, 10, append=True, **options))
    simulation.step(30)
    checkpoint = simulation.context.createCheckpoint()
    simulation.step(20)
    if not same_reporter:
        simulation = dimer(QTAIMReporter(path, 10, append=True, **options))
    simulation.context.loadCheckpoint(checkpoint)
    simulation.step(40)
    unbroken, restarted = aimtraj.load(tmp_path / "unbroken.h5"), aimtraj.load(path)
    for name, table in unbroken.tables.items():
        for column in table.dtype.names or [...]:
            np.testing.assert_allclose(restarted.tables[name][column], table[column], atol=1e-4, err_msg=name)


def test_an_existing_file_is_kept_unless_the_user_says_otherwise(path):
    with QTAIMReporter(path, 10, groups=PAIR) as reporter:
        simulation = dimer(reporter)
        simulation.step(30)
    before = path.read_bytes()
    with pytest.raises(AimtrajError, match="already exists"):
        QTAIMReporter(path, 10, groups=PAIR)
    with pytest.raises(AimtrajError, match="Load the checkpoint first"):
        dimer(QTAIMReporter(path, 10, groups=PAIR, append=True)).step(10)
    for options, message in [({"groups": {"a": "resid 1"}}, "other groups"), ({"groups": PAIR, "raw": True}, "model")]:
        restarted = dimer(QTAIMReporter(path, 10, append=True, **options))
        restarted.currentStep = 10
        with pytest.raises(AimtrajError, match=message):
            restarted.step(10)
    assert path.read_bytes() == before
    dimer(QTAIMReporter(path, 7, overwrite=True)).step(7)
    assert steps(path) == [7]


def test_without_append_a_rewind_drops_nothing(path):
    simulation = dimer(QTAIMReporter(path, 10))
    simulation.step(10)
    checkpoint = simulation.context.createCheckpoint()
    simulation.step(20)
    simulation.context.loadCheckpoint(checkpoint)
    with pytest.warns(AimtrajWarning, match="went back from 30 to 10"):
        simulation.step(30)
    assert steps(path) == [10, 20, 30, 20, 30, 40]
    assert (aimtraj.load(path).flags & Flag.TIME_REWOUND > 0).tolist() == [False] * 3 + [True] * 2 + [False]


def test_a_gap_before_the_checkpoint_is_reported(path):
    dimer(QTAIMReporter(path, 10)).step(20)
    simulation = dimer(QTAIMReporter(path, 10, append=True))
    simulation.currentStep = 50
    with pytest.warns(AimtrajWarning, match="ends at step 20 and goes on from 50"):
        simulation.step(10)
    assert steps(path) == [10, 20, 60]


def test_a_reporter_follows_the_same_atoms_into_another_simulation(path):
    first = dimer(reporter := QTAIMReporter(path, 10))
    first.step(20)
    second = dimer(reporter)
    second.context.setState(first.context.getState(positions=True))
    second.step(10)
    with pytest.raises(AimtrajError, match="other atoms"):
        simulate(*waters([[0, 0, 0]]), reporter).step(10)
    assert steps(path) == [10, 20, 30]


def test_a_frame_that_cannot_be_evaluated_stops_nothing_and_is_told_of(path, caplog):
    topology, system, positions = waters()
    while system.getNumForces():
        system.removeForce(0)
    simulation = simulate(topology, system, positions, reporter := QTAIMReporter(path, 1), temperature=0)
    for distance in (2.9, 3.0, 0.05, 3.1):  # and this module's filter makes the warning an error
        hold_at(simulation, distance)
        simulation.step(1)
    results = aimtraj.load(path)
    assert (results.flags & Flag.INVALID).tolist() == [0, 0, 1, 0]
    assert np.isnan(results.charges).any(axis=1).tolist() == [False, False, True, False]
    assert "Step 3 has no values" in caplog.text
    assert len(reporter.errors) == 1


def test_frames_wait_out_a_full_disk(path, monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    simulation = dimer(reporter := QTAIMReporter(path, 10))
    simulation.step(10)
    with monkeypatch.context() as patch, pytest.warns(AimtrajWarning, match="No space left"):
        patch.setattr(journal, "_write", full)
        for _ in range(3):
            simulation.step(20)
            reporter.flush()
    assert len(reader.open_results(path)) == 1
    simulation.step(10)
    assert steps(path) == list(range(10, 81, 10))


def test_memory_is_bounded_while_the_file_cannot_be_written(path, monkeypatch):
    monkeypatch.setattr(recorder, "MOST_UNSAVED_BYTES", 1)
    simulation = dimer(reporter := QTAIMReporter(path, 1))
    simulation.step(1)
    path.unlink()
    with warnings.catch_warnings(action="ignore"):
        for _ in range(15):
            simulation.step(1)
            reporter.flush()
        assert len(reporter._recorder._held) == 1
        reporter.close()
    assert "deleted" in reporter.errors[0]
    assert any("frames are now lost" in error for error in reporter.errors)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX limits")
def test_a_really_full_disk_with_warnings_silenced(path):
    process = script(
        "import os, resource, warnings; warnings.simplefilter('ignore'); simulation.step(20)\n"
        "simulation.reporters[0].flush()\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (os.path.getsize(sys.argv[1]),) * 2)\n"
        "simulation.step(300); print(simulation.currentStep)",
        path,
    )
    printed, errors = process.communicate()
    assert (process.returncode, printed) == (0, "320\n")
    assert "The last frames are lost" in errors
    assert "Its first 2 frames are safe" in errors
    assert steps(path) == [10, 20]


def test_the_simulation_runs_ahead_of_the_work_but_not_far(path, monkeypatch):
    monkeypatch.setattr(recorder, "MOST_WAITING_BYTES", 1)
    simulation = dimer(QTAIMReporter(path, 1))
    simulation.step(1)
    go, evaluate = threading.Event(), Engine.evaluate
    monkeypatch.setattr(Engine, "evaluate", lambda engine, frames: go.wait() and evaluate(engine, frames))
    simulation.step(2)
    stepping = threading.Thread(target=simulation.step, args=(20,))
    stepping.start()
    try:
        stepping.join(0.3)
        assert simulation.currentStep <= 4
    finally:
        go.set()
        stepping.join()
    assert steps(path) == list(range(1, 24))


def test_a_checkpoint_is_never_ahead_of_the_file(path, tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "FLUSH_SECONDS", 600)
    simulation = dimer(app.CheckpointReporter(str(tmp_path / "run.chk"), 25), QTAIMReporter(path, 10))
    for expected in (2, 5, 7):
        simulation.step(25)
        assert len(reader.open_results(path)) == expected
