"""A killed writer, a full disk, a reader during a commit, and two writers."""

import errno
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from store.made_up import assert_holds, block, header

import aimtraj
from aimtraj import AimtrajError
from aimtraj.store import Writer, journal, reader

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")

PREAMBLE = """
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
from store.made_up import block, header
from aimtraj.store import Writer
out = Writer(sys.argv[1], header(), block(0, 0), "resume")
"""
FOREVER = """
with out:
    while True:
        out.append(block(len(out), len(out) + 7))
        out.flush()
        print(len(out), flush=True)
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.h5"


@pytest.fixture
def start(path):
    processes = []

    def start(script):
        command = [sys.executable, "-c", PREAMBLE + script, path]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        processes.append(subprocess.Popen(command, cwd=Path(__file__).parent.parent, text=True, **pipes))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.communicate()


def states_during(change, path, monkeypatch):
    """The file's bytes before, halfway through and after each write."""
    states, write = [], journal._write

    def watched(file, offset, data):
        for end in (0, len(data) // 2, len(data)):
            write(file, offset, data[:end])
            states.append(path.read_bytes())

    with monkeypatch.context() as patch:
        patch.setattr(journal, "_write", watched)
        change()
    return list(dict.fromkeys([*states, path.read_bytes()]))


@pytest.mark.parametrize(("before", "after"), [(0, 3), (5, 6), (254, 258), (260, 250)])
def test_a_kill_at_any_write_leaves_the_old_frames_or_the_new(path, tmp_path, monkeypatch, before, after):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)  # slow on a busy disk, and no part of this
    with Writer(path, header(), block(0, 0)) as out:
        out.append(block(0, before))
        out.flush()
        out.append(block(before, max(before, after)))
        states = states_during(out.flush if after > before else lambda: out.truncate(after), path, monkeypatch)
    lengths = []
    for state in states:
        killed = tmp_path / "killed.h5"
        killed.write_bytes(state)
        results = aimtraj.load(killed)
        lengths.append(len(results))
        assert_holds(results, len(results))
        with Writer(killed, header(), block(0, 0), "resume") as out:
            out.append(block(len(out), len(out) + 2))
        assert_holds(aimtraj.load(killed), len(results) + 2)
        with h5py.File(killed) as file:
            assert len(file["frames"]) == len(results) + 2
    assert len(states) > 6
    assert lengths == [before] * lengths.count(before) + [after] * lengths.count(after)
    assert (lengths[0], lengths[-1]) == (before, after)


@pytest.mark.parametrize("how", ["SIGKILL", "SIGINT"])
def test_a_real_kill_at_a_random_moment(path, start, how):
    chance = random.Random(how)
    for _ in range(3):
        process = start(FOREVER)
        flushed = [process.stdout.readline()]
        time.sleep(chance.uniform(0, 0.05))
        process.send_signal(getattr(signal, how))
        printed, errors = process.communicate()
        assert process.returncode == -getattr(signal, how), errors
        assert "AimtrajError" not in errors
        results = aimtraj.load(path)
        assert len(results) >= int([*flushed, *printed.split()][-1])
        assert_holds(results, len(results))


def test_a_full_disk_keeps_every_flushed_frame(path, start):
    process = start("import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))" + FOREVER)
    printed, errors = process.communicate()
    flushed = int(printed.split()[-1])
    assert f"Its first {flushed} frames are safe" in errors
    assert_holds(aimtraj.load(path), flushed)
    with h5py.File(path) as file:
        assert len(file["frames"]) == flushed


@pytest.mark.parametrize("failing", [0, 1, 2, 5])
def test_writing_goes_on_when_there_is_room_again(path, monkeypatch, failing):
    """The first two writes grow the file. The others fail only on a copy-on-write disk."""
    calls, write = iter(range(1000)), journal._write

    def full(file, offset, data):
        if next(calls) >= failing:
            write(file, offset, data[: len(data) // 2])
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        write(file, offset, data)

    with Writer(path, header(), block(0, 0)) as out:
        with monkeypatch.context() as patch:
            patch.setattr(journal, "_write", full)
            with pytest.raises(AimtrajError, match="No space left"):
                for first in (0, 4):
                    out.append(block(first, first + 4))
                    out.flush()
            assert_holds(reader.open_results(path), 0 if failing < 2 else 4)
        out.append(block(len(out), 20))
    assert_holds(aimtraj.load(path), 20)


@pytest.mark.parametrize("at", range(0, 40, 8))
def test_ctrl_c_within_a_flush_loses_and_doubles_nothing(path, monkeypatch, at):
    calls, write = iter(range(1000)), journal.Draft.write

    def interrupted(draft, buffer):
        if next(calls) == at:
            signal.raise_signal(signal.SIGINT)
        return write(draft, buffer)

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt), Writer(path, header(), block(0, 0)) as out:
        out.append(block(0, 4))
        monkeypatch.setattr(journal.Draft, "write", interrupted)
        out.flush()
    assert signal.signal(signal.SIGINT, handler) is signal.default_int_handler
    assert_holds(aimtraj.load(path), 4)


def test_a_script_that_never_closes(path, start):
    assert start("out.append(block(0, 5)); del out").communicate() == ("", "")
    assert_holds(aimtraj.load(path), 5)


def test_reading_while_another_process_writes(path, start):
    start(FOREVER).stdout.readline()
    lengths = []
    while len(set(lengths)) < 12:
        results = aimtraj.load(path)
        assert_holds(results, len(results))
        lengths.append(len(results))
    assert lengths == sorted(lengths)


def test_no_stage_of_a_commit_looks_like_its_end(path, monkeypatch):
    def look():
        with path.open("rb", buffering=0) as file:
            return journal.version(file)

    seen = []
    with Writer(path, header(), block(0, 0)) as out:
        out.append(block(0, 5))
        monkeypatch.setattr(journal.os, "fsync", lambda _: seen.append(look()))
        out.flush()
        assert len(seen) == 3
        assert look() not in seen


@pytest.mark.parametrize("at", range(0, 14, 2))
def test_a_commit_in_the_middle_of_a_read(path, monkeypatch, at):
    calls, readinto = iter(range(10**6)), journal.Draft.readinto

    def overtaken(draft, buffer):
        if next(calls) == at:
            out.flush()
        return readinto(draft, buffer)

    with Writer(path, header(), block(0, 0)) as out:
        out.append(block(0, 5))
        out.flush()
        out.append(block(5, 400))
        monkeypatch.setattr(journal.Draft, "readinto", overtaken)
        assert_holds(reader.open_results(path), 400)


@pytest.mark.parametrize("mode", ["resume", "overwrite"])
def test_a_file_that_another_process_is_writing_is_refused(path, start, mode):
    first = start(FOREVER)
    first.stdout.readline()
    with pytest.raises(AimtrajError, match="Another process is writing"):
        Writer(path, header(), block(0, 0), mode)
    seen = len(aimtraj.load(path))
    while int(first.stdout.readline()) <= seen:
        pass


@pytest.mark.parametrize(("mode", "message"), [("resume", "Something else has written"), ("overwrite", "replaced")])
def test_without_locks_the_first_of_two_writers_stops(path, monkeypatch, mode, message):
    def no_locks(*arguments):
        raise OSError(errno.ENOLCK, os.strerror(errno.ENOLCK))

    monkeypatch.setattr("fcntl.lockf", no_locks)
    first = Writer(path, header(), block(0, 0))
    first.append(block(0, 3))
    first.flush()
    with Writer(path, header(), block(0, 0), mode) as second:
        first.append(block(3, 5) | {"times": np.zeros(2)})
        with pytest.raises(AimtrajError, match=message):
            first.close()
        second.append(block(len(second), 9))
    assert_holds(aimtraj.load(path), 9)
