"""Binding events as they happen."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from math import inf, nan
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from openmm import app

from aimtraj.errors import AimtrajError
from aimtraj.events import Event, EventDetector, Transition
from aimtraj.results import Results


class StopSimulation(Exception):
    """Raised by an `on_event` callback to end the run. It comes out of `simulation.step` in place of the next step."""


@dataclass(frozen=True, eq=False)
class LiveEvent:
    """A contact has bound or let go.

    Attributes
    ----------
    contact
        Its two groups.
    bound
        True if it has bound, False if it has let go.
    time, frame
        The first frame in the new state, in ps and by number. `min_duration` and `max_gap` delay the news.
    event
        The bound period, so far or complete.
    step, state
        The frame that brought the news, at which the simulation waits: its step, and its `openmm.State`.
    replica
        Its replica in replica exchange, else None.
    simulation
        The `Simulation`.
    """

    contact: tuple[str, str]
    bound: bool
    time: float
    frame: int
    event: Event = field(repr=False)
    step: int
    replica: int | None
    state: Any = field(repr=False)
    simulation: Any = field(repr=False)

    def __str__(self) -> str:
        replica = "" if self.replica is None else f" in replica {self.replica}"
        what = "bind" if self.bound else f"part after {self.event.duration:.4g} ps"
        return f"{self.time:.6g} ps: {self.contact[0]} and {self.contact[1]} {what}{replica}"

    def save(self, path: str | PathLike[str], overwrite: bool = False) -> None:
        """Write the present frame as a PDB file, or as PDBx/mmCIF if the name ends in .cif."""
        if Path(path).exists() and not overwrite:
            raise AimtrajError(f"{path} already exists. Put the event's step in the name, or pass overwrite=True.")
        topology = self.simulation.topology
        writer = app.PDBxFile if Path(path).suffix == ".cif" else app.PDBFile
        box = topology.getPeriodicBoxVectors()
        try:
            periodic = self.simulation.system.usesPeriodicBoundaryConditions()
            topology.setPeriodicBoxVectors(self.state.getPeriodicBoxVectors() if periodic else None)
            with Path(path).open("w") as file:
                writer.writeFile(topology, self.state.getPositions(asNumpy=True)[: topology.getNumAtoms()], file)
        finally:
            topology.setPeriodicBoxVectors(box)


class Watcher:
    """One run's detectors. Of thousands of contacts few touch at a time, and only those have one."""

    def __init__(self, unfed: EventDetector) -> None:
        self._unfed = unfed
        self._detectors: dict[int, EventDetector] = {}
        self._quiet_since: dict[int, float] = {}
        self._origin: float | None = None

    def feed(self, results: Results, index: int, row: int) -> Iterator[tuple[tuple[str, str], Transition]]:
        """The transitions that one frame of the newest results settles. `row` is the frame's place in the file."""
        deltas, distances = results.group_delocalization[index], results.com_distance[index]
        time, frame = float(results.times[index]), results.frames[index]
        for column in np.flatnonzero(deltas >= self._unfed.on).tolist():
            if column not in self._detectors:
                self._detectors[column] = deepcopy(self._unfed)
                if self._origin is not None:  # so that the event is not taken to be open at its start
                    self._detectors[column].feed(self._origin, 0.0, nan)
        if self._origin is None and not np.isnan(deltas).all():
            self._origin = time
        for column, detector in list(self._detectors.items()):
            for transition in detector.feed(time, deltas[column], distances[column], frame, row):
                yield results.header.contacts[column], transition
            if deltas[column] >= detector.on:
                self._quiet_since.pop(column, None)
            elif deltas[column] <= detector.off:
                self._quiet_since.setdefault(column, time)
            if time - self._quiet_since.get(column, inf) > 2 * detector.max_gap and not detector.bound:
                del self._detectors[column], self._quiet_since[column]
