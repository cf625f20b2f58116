"""From MDAnalysis's `backend=` to a stream of blocks."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from MDAnalysis.analysis.backends import BackendDask, BackendMultiprocessing, BackendSerial

from aimtraj.analysis.workers import Job, in_processes, on_backend, on_cluster
from aimtraj.errors import AimtrajError
from aimtraj.results import Block
from aimtraj.system.records import Indices

type Runner = Callable[[Job, Indices, int], Iterator[Block]]

_NAMES = {BackendSerial: "serial", BackendMultiprocessing: "multiprocessing", BackendDask: "dask"}


def choose_runner(backend: Any, n_workers: int | None) -> Runner:
    """How to compute a job's frames."""
    if type(backend) in _NAMES:
        backend, n_workers = _NAMES[type(backend)], backend.n_workers
    if n_workers is not None and (not isinstance(n_workers, int) or n_workers < 1):
        raise AimtrajError(f"n_workers is {n_workers!r}. Give a whole number above zero.")
    if backend in (None, "serial"):
        return in_threads
    if backend == "dask" and "distributed" in sys.modules:
        with suppress(ValueError):  # no client has been made
            backend = sys.modules["distributed"].default_client()
    if backend in ("multiprocessing", "dask"):
        return partial(in_processes, n_workers=n_workers or os.process_cpu_count() or 1)
    if hasattr(backend, "scheduler_info") and hasattr(backend, "submit"):
        return partial(on_cluster, client=backend)
    if hasattr(backend, "apply"):
        return partial(on_backend, backend=backend)
    raise AimtrajError(
        f"There is no backend {backend!r}. Give 'serial', 'multiprocessing', 'dask', a dask.distributed Client or "
        "an MDAnalysis BackendBase."
    )


def in_threads(job: Job, frames: Indices, first_row: int) -> Iterator[Block]:
    """Blocks from this process, which reads while the engine's threads compute."""
    return job.engine.stream(job.trajectory.batches(frames, job.engine.batch_size, job.atoms, first_row))
