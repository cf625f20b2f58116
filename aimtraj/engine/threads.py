"""Threads over serial kernels. Unlike numba's own, they are safe to fork and leave other libraries' alone."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from aimtraj.models.protocol import Spread

_FEWEST_ROWS, _MOST_ROWS = 2048, 32_768  # that threads share, and in one task


def thread_count(asked: int | None) -> int:
    """The threads to use: those asked for, or one for each core that this process may run on."""
    return asked or os.process_cpu_count() or 1


def in_turn(kernel: Callable[..., Any], n: int, *arguments: Any) -> list[Any]:
    """A `Spread` on this thread."""
    return [kernel(start, min(start + _MOST_ROWS, n), *arguments) for start in range(0, n, _MOST_ROWS)]


def across(asked: int | None) -> Spread:
    """A `Spread` for one large frame, on the threads asked for."""

    def spread(kernel: Callable[..., Any], n: int, *arguments: Any) -> list[Any]:
        if n < _FEWEST_ROWS or (threads := thread_count(asked)) == 1:
            return in_turn(kernel, n, *arguments)
        size = -(-n // (threads * max(3, -(-n // (threads * _MOST_ROWS)))))  # several each, since they differ in cost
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
