"""Threads over serial kernels. Unlike numba's own, they are safe to fork and leave other libraries' alone."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from aimtraj.models.protocol import Spread

_RANGE = 4096  # rows in a task: some milliseconds of work


def thread_count(asked: int | None) -> int:
    """The threads to use: those asked for, or one for each core that this process may run on."""
    return asked or os.process_cpu_count() or 1


def in_turn(kernel: Callable[..., Any], n: int, *arguments: Any) -> list[Any]:
    """A `Spread` on this thread."""
    return [kernel(start, min(start + 8 * _RANGE, n), *arguments) for start in range(0, n, 8 * _RANGE)]


def across(threads: int) -> Spread:
    """A `Spread` for one large frame."""

    def spread(kernel: Callable[..., Any], n: int, *arguments: Any) -> list[Any]:
        if threads == 1 or n < _RANGE // 2:
            return in_turn(kernel, n, *arguments)
        size = -(-n // (threads * -(-n // (threads * _RANGE))))
        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(lambda start: kernel(start, min(start + size, n), *arguments), range(0, n, size)))

    return spread


def ordered_map[T, R](function: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[R]:
    """`map` on threads, a little ahead of its consumer. What was read before a failure to read is still yielded."""
    pending: deque[Future[R]] = deque()
    source = iter(items)
    pool = ThreadPoolExecutor(threads, "aimtraj")
    try:
        while True:
            try:
                pending.append(pool.submit(function, next(source)))
            except Exception as error:
                while pending:
                    yield pending.popleft().result()
                if isinstance(error, StopIteration):
                    return
                raise
            while pending and (len(pending) > threads + 1 or pending[0].done()):
                yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
