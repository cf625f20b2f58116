"""Input past a limit is refused by a process that has little memory and time to spare."""

import subprocess
import sys

import numpy as np
import pytest

from aimtraj.inputs import limits

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (100, 100))
from aimtraj.cli import main
main(sys.argv[1:])
"""


def too_many_atoms(path):
    path.write_text("title\n2000000000\n    1SOL     OW    1   0.500   0.500   0.500\n   1.0 1.0 1.0\n")


def too_large(path):
    with path.open("wb") as file:
        file.write(b"%VERSION\n")
        file.truncate(limits.LARGEST_TOPOLOGY + 1)  # a hole, which takes no disk


def too_dense(path):
    positions = np.random.default_rng(0).uniform(0, 8, (200_000, 3))
    np.savetxt(path, positions, "C %.3f %.3f %.3f", header="200000\n", comments="")


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [("many.gro", too_many_atoms, "limit"), ("large.prmtop", too_large, "limit"), ("dense.xyz", too_dense, "nm")],
)
def test_refused_under_a_cap(tmp_path, monkeypatch, name, write, message):
    write(tmp_path / name)
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # each thread's buffers count against the cap
    command = [sys.executable, "-c", CAPPED, "run", name, "-o", "out.h5"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, name in done.stderr, message in done.stderr) == (1, True, True), done.stderr
    assert "Traceback" not in done.stderr
    assert not (tmp_path / "out.h5").exists()
