"""Spreading frames over processes and machines. Each worker reads its own frames, and blocks come back in order."""

import pickle
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass
from functools import partial
from itertools import batched
from typing import Any, NamedTuple

import cloudpickle

from aimtraj.engine import Engine
from aimtraj.errors import AimtrajError
from aimtraj.inputs import Trajectory
from aimtraj.results import Block
from aimtraj.system.records import Indices

_TASK_BYTES = 1 << 25
_MOST_TASK_FRAMES = 2000
_READING = threading.Lock()  # a cluster's worker runs tasks in threads, and a reader has one place in its file
_process_job: list[Job] = []  # in a worker process of our own


class Task(NamedTuple):
    """Frames for one worker, and the result's row for the first of them."""

    frames: Indices
    first_row: int


@dataclass(frozen=True, eq=False)
class Job:
    """All that a worker needs."""

    engine: Engine
    trajectory: Trajectory
    atoms: Indices

    def tasks(self, frames: Indices, first_row: int, n_workers: int) -> Iterator[Task]:
        """Several tasks for each worker, small enough that memory stays flat and a lost one costs little."""
        size = min(-(-len(frames) // (4 * n_workers)), _TASK_BYTES // self.engine.frame_bytes, _MOST_TASK_FRAMES)
        size = max(size, 1)
        return (Task(frames[start : start + size], first_row + start) for start in range(0, len(frames), size))

    def run(self, task: Task) -> list[Block]:
        """The blocks of a task."""
        batches = self.trajectory.batches(task.frames, self.engine.batch_size, self.atoms, task.first_row)
        blocks: list[Block] = []
        while True:
            with _READING:
                batch = next(batches, None)
            if batch is None:
                return blocks
            blocks.append(self.engine.evaluate(batch))

    def pack(self) -> bytes:
        """The job as bytes, so that no worker shares an open file with this process, even after a fork."""
        try:
            return cloudpickle.dumps(self)
        except (TypeError, NotImplementedError, pickle.PicklingError) as error:
            raise AimtrajError(
                f"{self.trajectory.name} cannot be sent to other processes ({error}). Use the serial backend, "
                "which runs on all of this machine's cores."
            ) from error


def in_processes(job: Job, frames: Indices, first_row: int, n_workers: int) -> Iterator[Block]:
    """Blocks from local worker processes."""
    # loky's workers neither fork from a threaded process nor run the user's script again, and a dead one is noticed.
    from joblib.externals.loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(n_workers, initializer=_adopt, initargs=(job.pack(),))
    try:
        yield from _in_order(
            partial(pool.submit, _run_adopted), job.tasks(frames, first_row, n_workers), lambda: n_workers
        )
    except BrokenExecutor as error:
        raise AimtrajError(
            "A worker process died, most likely for lack of memory. Use fewer workers; a run that has an output "
            "file can be resumed."
        ) from error
    finally:
        pool.shutdown(kill_workers=True)


def on_cluster(job: Job, frames: Indices, first_row: int, client: Any) -> Iterator[Block]:
    """Blocks from a dask.distributed cluster, whose workers may come and go."""
    from distributed import KilledWorker

    def threads() -> int:
        return max(2, sum(client.nthreads().values()))

    # A task and not scattered data, so that the scheduler can make it again if every worker that has it dies.
    remote = client.submit(_unpack, job.pack(), pure=False)
    try:
        submit = partial(client.submit, Job.run, remote, pure=False)
        yield from _in_order(submit, job.tasks(frames, first_row, threads()), threads)
    except KilledWorker as error:
        raise AimtrajError(
            "Several workers died on the same frames, most likely for lack of memory. Give them more, and resume."
        ) from error
    except FileNotFoundError as error:
        raise AimtrajError(f"A worker cannot find {error.filename}. Put it on a file system that all share.") from error


def on_backend(job: Job, frames: Indices, first_row: int, backend: Any) -> Iterator[Block]:
    """Blocks from a `BackendBase` of the user's, in rounds."""
    n_workers = getattr(backend, "n_workers", 1)
    work = partial(_run_packed, job.pack())
    for tasks in batched(job.tasks(frames, first_row, n_workers), 4 * n_workers, strict=False):
        for blocks in backend.apply(work, list(tasks)):
            yield from blocks


def connect(address: str) -> Any:
    """A client of the dask.distributed scheduler at an address, or named in a scheduler file."""
    try:
        from distributed import Client
    except ImportError:
        raise AimtrajError("A cluster needs dask.distributed: pip install 'aimtraj[cluster]'.") from None
    try:
        where = {"scheduler_file" if address.endswith(".json") else "address": address}
        return Client(**where, set_as_default=False)
    except (OSError, ValueError) as error:
        raise AimtrajError(
            f"Cannot reach a dask scheduler at {address} ({error}). Give the address that `dask scheduler` prints."
        ) from error


def _in_order(submit: Callable[[Task], Any], tasks: Iterable[Task], width: Callable[[], int]) -> Iterator[Block]:
    """Keep two tasks in hand for each worker, and no more."""
    pending: deque[Any] = deque()
    most = 2 * width()
    for task in tasks:
        pending.append(submit(task))
        while len(pending) > most:
            yield from pending.popleft().result()
            most = 2 * width()
    while pending:
        yield from pending.popleft().result()


def _unpack(packed: bytes) -> Job:
    return pickle.loads(packed)


def _adopt(packed: bytes) -> None:
    _process_job[:] = [_unpack(packed)]


def _run_adopted(task: Task) -> list[Block]:
    return _process_job[0].run(task)


def _run_packed(packed: bytes, task: Task) -> list[Block]:
    return _unpack(packed).run(task)
