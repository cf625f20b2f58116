import os
import signal
import socket
import struct
import subprocess
import sys
import threading

import numpy as np
import pytest
from inputs.samples import DIMER, analyse, assert_identical, assert_same, command, plain_universe, water_box, write
from MDAnalysis import transformations
from MDAnalysis.analysis.backends import BackendBase

import aimtraj
from aimtraj import AimtrajError
from aimtraj.analysis import workers

GROUPS = [f"--group={name}={text}" for name, text in DIMER.items()]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, universe = tmp_path_factory.mktemp("water"), water_box(2, 24)
    return [write(universe, folder / f"w.{suffix}") for suffix in ("gro", "xtc", "dcd", "trr", "xyz", "pdb")]


class Backwards(BackendBase):
    """A user's backend, which does its tasks in another order."""

    def apply(self, func, computations):
        return [func(task) for task in computations[::-1]][::-1]


@pytest.mark.filterwarnings("ignore::aimtraj.AimtrajWarning")
@pytest.mark.parametrize("opener", [aimtraj.open_universe, plain_universe])
def test_every_format_can_be_sent_to_workers(files, opener):
    universe = opener(*files)
    assert_identical(
        analyse(universe, position_stride=7, run={"backend": Backwards(3)}), analyse(universe, position_stride=7)
    )


@pytest.mark.filterwarnings("ignore::aimtraj.AimtrajWarning")
def test_local_processes_give_the_serial_result_with_progress(files, capsys):
    universe = plain_universe(*files[:4], transformations=transformations.translate([1, 2, 3]))
    results = analyse(universe, run={"backend": "dask", "n_workers": 1, "verbose": True})
    assert "72/72" in capsys.readouterr().err
    assert_identical(results, analyse(universe))


def test_a_script_needs_no_main_guard_and_does_not_hang_after_fork(files, tmp_path):
    (tmp_path / "script.py").write_text(
        "import multiprocessing, aimtraj\n"
        "multiprocessing.set_start_method('fork')\n"
        f"universe = aimtraj.open_universe(*{list(map(str, files[:2]))})\n"
        "aimtraj.QTAIMAnalysis(universe).run()\n"
        f"aimtraj.QTAIMAnalysis(universe, {DIMER}, output='run.h5').run(backend='multiprocessing', n_workers=2)\n"
    )
    subprocess.run([sys.executable, "script.py"], cwd=tmp_path, check=True, timeout=300)
    assert_identical(aimtraj.load(tmp_path / "run.h5"), analyse(*files[:2]))


def test_a_transformation_that_needs_order_is_refused(files):
    universe = plain_universe(*files[:2], transformations=transformations.NoJump())
    with pytest.raises(AimtrajError, match="in order"):
        analyse(universe, run={"backend": "multiprocessing"})


def test_a_cluster_spreads_frames_and_replicas_and_survives_a_killed_worker(files, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "_MOST_TASK_FRAMES", 1)
    in_order, killed = workers._in_order, []
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": str(tmp_path)}
    with distributed.LocalCluster(2, threads_per_worker=1, silence_logs=50, **options) as cluster:

        def kill_midway(*arguments):
            for count, block in enumerate(in_order(*arguments)):
                if count == 3 and not killed:
                    killed.append(cluster.workers[0].pid)
                    os.kill(killed[0], signal.SIGKILL)
                yield block

        monkeypatch.setattr(workers, "_in_order", kill_midway)
        address = cluster.scheduler_address
        assert command("run", *files[:3], *GROUPS, "--replicas", "--scheduler", address, "-o", tmp_path / "run.h5") == 0
    assert killed
    for number in (1, 2):
        assert_identical(aimtraj.load(tmp_path / f"run_{number}.h5"), analyse(files[0], files[number]))


@pytest.fixture
def stream(files):
    """The address of a loopback server that sends the DCD's frames by IMD version 3, as a simulation would."""
    pytest.importorskip("imdclient")
    frames = [
        (step.time, step.triclinic_dimensions, step.positions) for step in plain_universe(files[0], files[2]).trajectory
    ]
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def serve():
        with server.accept()[0] as connection:
            connection.sendall(struct.pack(">iiii7B", 4, 3, 10, 7, 1, 0, 1, 1, 0, 0, 0))  # time, box and coordinates
            connection.recv(8)
            for number, (time, box, positions) in enumerate(frames):
                connection.sendall(
                    struct.pack(">iiddQii", 12, 1, 0.002, time, number, 13, 1)
                    + box.astype(">f4").tobytes()
                    + struct.pack(">ii", 2, len(positions))
                    + positions.astype(">f4").tobytes()
                )
            connection.shutdown(socket.SHUT_WR)
            while connection.recv(8):
                pass

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        yield f"imd://127.0.0.1:{server.getsockname()[1]}"
    for number, handler in handlers.items():  # the client replaces them
        signal.signal(number, handler)


def test_a_live_stream_gives_the_files_result(files, stream):
    universe = plain_universe(files[0], stream)
    with pytest.raises(AimtrajError, match="is a stream"):
        analyse(universe, run={"backend": "multiprocessing"})
    results, expected = analyse(universe, run={"start": 1, "step": 3}), analyse(files[0], files[2])
    assert_same(results, expected, slice(1, None, 3))
    np.testing.assert_allclose(results.times, expected.times[1::3], atol=1e-5)
    with pytest.raises(AimtrajError, match="read already"):
        analyse(universe)


def test_the_command_follows_a_stream(files, stream, tmp_path):
    assert command("run", files[0], stream, *GROUPS, "-o", tmp_path / "live.h5") == 0
    assert_same(aimtraj.load(tmp_path / "live.h5"), analyse(files[0], files[2]))
