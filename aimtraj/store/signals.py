"""Keeping Ctrl-C out of HDF5, which loses an exception raised in its calls back to Python, and the write with it."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def deferred_signals() -> Iterator[None]:
    """Run Python's signal handlers after the block instead of within it."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handlers = {number: handler for number in range(1, signal.NSIG) if callable(handler := signal.getsignal(number))}
    caught: list[int] = []
    try:
        for number in handlers:
            signal.signal(number, lambda number, _: caught.append(number))
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for number in caught:
            signal.raise_signal(number)
