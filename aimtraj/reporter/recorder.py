"""The thread that evaluates and writes frames while the integrator runs."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from aimtraj.engine import Engine
from aimtraj.errors import AimtrajError
from aimtraj.results import Block
from aimtraj.store import Writer, live
from aimtraj.system.records import Flag, Frames

MOST_WAITING_BYTES = 1 << 26  # of coordinates; past this, or a second's work, the simulation waits
MOST_UNSAVED_BYTES = 1 << 27  # of results, held while the disk is full
RETRY_SECONDS = 5.0
_GATHER_SECONDS = 0.25  # frames are cheaper in batches


class Recorder:
    """Takes frames from the simulation's thread. No failure is raised there: each goes to `complain(kind, message)`."""

    def __init__(self, engine: Engine, writer: Writer, complain: Callable[[str, str], None]) -> None:
        self.path = writer.path
        self._engine, self._writer, self._complain = engine, writer, complain
        self._changed = threading.Condition()
        self._waiting: list[Frames] = []
        self._unfinished = 0  # waiting, or being evaluated
        self._seconds_each = 0.5
        self._hurried = self._closing = False
        self._storing = threading.RLock()
        self._held: deque[Block] = deque()
        self._held_bytes = self._lost = 0
        self._retry_at = 0.0  # while the disk fails
        self._thread = threading.Thread(target=self._work, name="aimtraj reporter", daemon=True)
        self._thread.start()
        live.unregister(writer)
        live.register(self)
        _flush_before_thread_pools_close()

    def submit(self, frames: Frames) -> None:
        """Record frames in the background."""
        room = max(2, min(MOST_WAITING_BYTES / frames.positions.nbytes, 1 / self._seconds_each))
        with self._changed:
            if self._unfinished >= room:
                self._wait_until(lambda: self._unfinished < room)
            self._waiting.append(frames)
            self._unfinished += 1
            if len(self._waiting) in (1, self._engine.batch_size) or self._unfinished >= room / 2:
                self._changed.notify_all()

    def record(self, frames: Frames) -> list[Block]:
        """Record frames now, and return their values."""
        with self._changed:
            self._wait_until(lambda: not self._unfinished)
        return self._process(frames)

    def store(self, block: Block) -> None:
        """Write a block, or hold it until the disk has room."""
        with self._storing:
            size = sum(table.nbytes for table in block.values())
            if self._held and self._held_bytes + size > MOST_UNSAVED_BYTES:
                self._lost += len(block["frames"])
                self._complain("lost", f"{self.path} still cannot be written, and {self._lost} frames are now lost.")
            else:
                self._held.append(block)
                self._held_bytes += size
            if time.monotonic() >= self._retry_at:
                self._save(flush=bool(self._retry_at))

    def flush(self) -> None:
        """Wait until every frame is on the disk, or has failed to get there."""
        with self._changed:
            self._wait_until(lambda: not self._unfinished)
        self._save(flush=True)

    def truncate(self, n_frames: int) -> None:
        """Keep only the first frames of a flushed file."""
        self._writer.truncate(n_frames)

    def close(self, wait: bool = True) -> None:
        """Finish the frames, and let go of the file."""
        with self._changed:
            self._closing = True
            self._changed.notify_all()
        if wait:
            self._thread.join()

    def _wait_until(self, ready: Callable[[], bool]) -> None:
        if not ready():
            self._hurried = True
            self._changed.notify_all()
            self._changed.wait_for(ready)
            self._hurried = False

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._closing, RETRY_SECONDS)
                if self._waiting and not (self._hurried or self._closing):
                    self._changed.wait(_GATHER_SECONDS)
                taken, self._waiting = self._waiting, []
                if self._closing and not taken:
                    break
            if not taken:
                self._save(flush=True)  # tells of a failed flush even if no frame follows it
                continue
            start = time.monotonic()
            try:
                self._process(_join(taken))
            except Exception as error:
                self._complain("error", f"{len(taken)} frames could not be recorded in {self.path}: {error!r}.")
            with self._changed:
                self._seconds_each = (time.monotonic() - start) / len(taken) + 1e-6
                self._unfinished -= len(taken)
                self._changed.notify_all()
        self._save(flush=True)
        with self._storing:
            self._held.clear()
            try:
                self._writer.close()
            except AimtrajError as error:
                self._complain("closing", f"The last frames are lost. {error}")
        live.unregister(self)

    def _process(self, frames: Frames) -> list[Block]:
        size, done, blocks = self._engine.batch_size, 0, []
        batches = [frames.take(slice(start, start + size)) for start in range(0, len(frames), size)]
        with suppress(Exception):  # go on singly, to find the frame at fault
            for block in self._engine.stream(batches) if len(batches) > 1 else [self._engine.evaluate(frames)]:
                blocks.append(block)
                done += len(block["frames"])
        blocks += [self._evaluate(frames.take(slice(k, k + 1))) for k in range(done, len(frames))]
        for block in blocks:
            self.store(block)
        return blocks

    def _evaluate(self, frame: Frames) -> Block:
        try:
            return self._engine.evaluate(frame)
        except Exception as error:
            cause = str(error) if isinstance(error, AimtrajError) else f"{error!r}."
            self._complain("frame", f"Step {frame.series['step'][0]} has no values in {self.path}: {cause}")
            return self._engine.evaluate(replace(frame, flags=np.array([Flag.INVALID], np.uint8)))

    def _save(self, flush: bool) -> None:
        with self._storing:
            try:
                if self._retry_at:
                    self._writer.flush()
                while self._held:
                    block = self._held.popleft()  # the writer keeps it, even if it raises
                    self._held_bytes -= sum(table.nbytes for table in block.values())
                    self._writer.append(block)
                if flush:
                    self._writer.flush()
                self._retry_at = 0.0
            except Exception as error:
                self._retry_at = time.monotonic() + RETRY_SECONDS
                self._complain("disk", f"{error} Later frames wait in memory, and the simulation goes on.")


@cache
def _flush_before_thread_pools_close() -> None:
    """A large frame needs a thread pool, and by the time `atexit` runs Python makes no more of them."""
    with suppress(AttributeError, RuntimeError):
        threading._register_atexit(live.flush)  # type: ignore[attr-defined]


def _join(parts: Sequence[Frames]) -> Frames:
    if len(parts) == 1:
        return parts[0]
    names = ("positions", "boxes", "frames", "times", "flags")
    columns: dict[str, Any] = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
    series = {name: np.concatenate([part.series[name] for part in parts]) for name in parts[0].series}
    return replace(parts[0], series=series, **columns)
