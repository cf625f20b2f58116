"""Telling the user of a failure without stopping the simulation."""

import logging
import warnings
from collections import Counter
from contextlib import suppress

from aimtraj.errors import AimtrajWarning


class Faults:
    """Reports the 1st, 10th, 100th ... fault of each kind, so that a week of them does not fill the log."""

    def __init__(self) -> None:
        self.messages: list[str] = []
        self._counts: Counter[str] = Counter()

    def __call__(self, kind: str, message: str) -> None:
        self._counts[kind] += 1
        if str(count := self._counts[kind]).rstrip("0") != "1":
            return
        repeats = f" This has happened {count} times." if count > 1 else ""
        self.messages.append(text := f"QTAIMReporter: {message}{repeats}")
        logging.getLogger("aimtraj").error(text)  # many scripts silence all warnings
        with suppress(Exception):  # and some turn them into errors
            warnings.warn(text, AimtrajWarning, stacklevel=1)
