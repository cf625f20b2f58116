"""The OpenMM reporter."""

import shlex
import sys
import weakref
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from math import inf
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import openmm
from MDAnalysis.lib.mdamath import triclinic_box
from numpy.typing import NDArray
from openmm import app, unit

from aimtraj.engine import Engine, Method
from aimtraj.engine.method import Evaluator
from aimtraj.errors import AimtrajError
from aimtraj.events import EventDetector
from aimtraj.inputs import build_request, build_system
from aimtraj.inputs.identify import Elements
from aimtraj.inputs.request import Groups
from aimtraj.inputs.selection import Selection
from aimtraj.inputs.topology import Charge
from aimtraj.reporter.faults import Faults
from aimtraj.reporter.particles import Particles
from aimtraj.reporter.recorder import Recorder
from aimtraj.reporter.restart import Cursor, find_cursor
from aimtraj.reporter.watcher import LiveEvent, StopSimulation, Watcher
from aimtraj.results import Block, Results
from aimtraj.store import Mode, Writer, check_output, in_memory, load
from aimtraj.system.records import Flag, Frames, Request, System


class QTAIMReporter:
    """Writes QTAIM charges, indices and contacts to a result file while an OpenMM simulation runs.

    Append it to the `reporters` of a `Simulation` or a `ReplicaExchangeSampler`. It refuses bad input when it is made,
    before the first step or at its first frame. After that no failure of its own stops the simulation: each is logged,
    warned of and kept in `errors`. It need not be closed.

    Parameters
    ----------
    file
        The result file, which `aimtraj.load` reads during the run or after it.
    reportInterval
        Steps between frames; for a `ReplicaExchangeSampler`, iterations.
    select
        The atoms to report; their surroundings still count. Default: those of the groups, or all if there are none.
    groups
        By name: an MDAnalysis selection, atom indices, or a family from `per_residue`, `per_molecule` or `per_match`.
        Selections are made once, at the first frame.
    contacts
        Pairs of group names. Default: every pair.
    pairs, contacts_only, terms, position_stride, charge, elements, exclude
        As in `QTAIMAnalysis`. Charges come from the System's nonbonded force unless given.
    model, equilibration, scope, raw, device, threads
        As in `QTAIMAnalysis`.
    append
        Continue the file, if it exists, from the simulation's present step. Its later frames, which a restart from a
        checkpoint repeats, are dropped.
    overwrite
        Replace the file if it exists.
    on_event
        Called with a `LiveEvent` when a contact binds or lets go, while the simulation waits at that frame. It may
        raise `StopSimulation`.
    detector
        The thresholds and durations for `on_event`. Default: those of `binding_events`.
    """

    _particles: Particles  # once attached

    def __init__(
        self,
        file: str | PathLike[str],
        reportInterval: int,
        select: Selection | None = None,
        groups: Groups | None = None,
        contacts: Iterable[Sequence[str]] | None = None,
        *,
        pairs: Iterable[Sequence[Selection]] | None = None,
        contacts_only: bool = False,
        terms: bool = True,
        position_stride: int = 10,
        charge: Charge | None = None,
        elements: Elements | None = None,
        exclude: Selection | None = None,
        model: Any = None,
        equilibration: Any = None,
        scope: str | None = None,
        raw: bool = False,
        device: str = "cpu",
        threads: int | None = None,
        append: bool = False,
        overwrite: bool = False,
        on_event: Callable[[LiveEvent], object] | None = None,
        detector: EventDetector | None = None,
    ) -> None:
        if not isinstance(file, str | PathLike):
            raise AimtrajError(f"QTAIMReporter's file is {file!r}. Give a path, such as 'run.h5'.")
        if not (isinstance(reportInterval, int | float | np.number) and reportInterval >= 1 and not reportInterval % 1):
            raise AimtrajError(f"reportInterval is {reportInterval!r}. Give a whole number of steps, 1 or more.")
        if append and overwrite:
            raise AimtrajError("append=True continues a file and overwrite=True replaces it. Give one of them.")
        if on_event is not None and not callable(on_event):
            raise AimtrajError(f"on_event is {on_event!r}. Give a function of one argument, such as print.")
        self._mode: Mode = "resume" if append else "overwrite" if overwrite else "create"
        check_output(file, self._mode)
        self.path = Path(file).expanduser().resolve()
        self._interval = int(reportInterval)
        self._method = Method(model, equilibration, scope, raw, device, threads)
        Evaluator(self._method)  # for its refusals
        self._elements = elements
        self._system_options: dict[str, Any] = {"exclude": exclude, "charge": charge}
        self._request_options: dict[str, Any] = {
            "select": select,
            "groups": groups,
            "contacts": None if contacts is None else list(contacts),
            "pairs": None if pairs is None else list(pairs),
            "contacts_only": contacts_only,
            "terms": terms,
            "position_stride": position_stride,
        }
        self._on_event, self._detector = on_event, detector or EventDetector()
        self._watchers: dict[int, Watcher] = {}
        self._stop: StopSimulation | None = None
        self._faults = Faults()
        self._openmm_system: openmm.System | None = None
        self._recorder: Recorder | None = None
        self._cursor = Cursor()
        self._start_step = 0
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def results(self) -> Results:
        """Every frame so far."""
        return load(self.path)

    @property
    def errors(self) -> list[str]:
        """What has gone wrong since the first frame."""
        return list(self._faults.messages)

    def flush(self) -> None:
        """Wait until every frame so far is on the disk. They get there within seconds without it."""
        if self._recorder:
            self._recorder.flush()

    def close(self) -> None:
        """Write the last frames and let go of the file. No more are recorded."""
        self._closed = True
        if self._recorder:
            self._recorder.close()

    def describeNextReport(self, simulation: app.Simulation) -> dict[str, Any]:
        """OpenMM asks this before it steps."""
        if stop := self._stop:  # raised here and not in `report`, so that the other reporters have had their turn
            self._stop = None
            self.flush()
            raise stop
        step = simulation.currentStep
        self._prepare(simulation, step)
        steps = self._interval - step % self._interval
        if _steps_to_checkpoint(simulation, step) < steps:
            self.flush()
        return {"steps": steps, "periodic": False, "include": ["positions"]}

    def report(self, simulation: app.Simulation, state: openmm.State) -> None:
        """OpenMM calls this with each frame."""
        step = state.getStepCount()
        self._prepare(simulation, step - 1)
        self._take(simulation, [state], {})
        if _steps_to_checkpoint(simulation, step - 1) == 1:
            self.flush()

    def __call__(self, sampler: app.ReplicaExchangeSampler) -> None:
        """A `ReplicaExchangeSampler` calls this after each iteration."""
        states = sampler.replicaConformation
        self._prepare(sampler.simulation, states[0].getStepCount() - sampler.stepsPerIteration)
        if sampler.currentIteration % self._interval == 0:
            series = {"replica": np.arange(len(states)), "state": np.array(sampler.replicaStateIndex)}
            self._take(sampler.simulation, states, series)
        if stop := self._stop:
            self._stop = None
            self.flush()
            for later in sampler.reporters[sampler.reporters.index(self) + 1 :]:
                later(sampler)
            raise stop

    def _prepare(self, simulation: app.Simulation, step: int) -> None:
        """Get ready for a simulation that is about to go on from `step`."""
        if simulation.system is not self._openmm_system:
            self._attach(simulation, step)
        if step < self._cursor.step and self._recorder and not self._closed:
            self._go_back(self._recorder, step)

    def _attach(self, simulation: app.Simulation, step: int) -> None:
        particles = Particles(simulation.topology, simulation.system)
        if self._recorder and not particles.same_atoms(self._particles):
            raise AimtrajError(f"{self.path} holds a simulation of other atoms. Give each its own QTAIMReporter.")
        self._particles, self._periodic = particles, simulation.system.usesPeriodicBoundaryConditions()
        if not self._recorder:
            # A trial, for its refusals. The engine waits for the first frame, since a start may not be relaxed.
            _, request = self._select(simulation.context.getState(positions=True))
            if self._on_event and not request.contacts:
                raise AimtrajError("on_event watches contacts, and there are none. Give two or more groups.")
            self._start_step = step
            if self._mode == "resume":
                self._cursor = find_cursor(self.path, step)
        self._openmm_system = simulation.system

    def _select(self, state: openmm.State) -> tuple[System, Request]:
        universe = self._particles.universe
        positions, box = _positions(state)[: len(universe.atoms)], self._box(state)
        universe.atoms.positions, universe.dimensions = positions, triclinic_box(*box) if self._periodic else None
        elements = self._particles.elements(self._elements)
        system = build_system(universe, elements=elements, first=Frames.single(positions, box), **self._system_options)
        first = Frames.single(positions[system.atoms.indices], box)
        return system, build_request(universe, system, first=first, **self._request_options)

    def _box(self, state: openmm.State) -> NDArray[np.float64]:
        if not self._periodic:  # the State has a made-up box
            return np.zeros((3, 3))
        return 10 * np.array(state.getPeriodicBoxVectors().value_in_unit(unit.nanometer))

    def _frames(self, states: Sequence[openmm.State], series: dict[str, NDArray[Any]]) -> Frames:
        cursor = self._cursor
        times = np.array([state.getTime().value_in_unit(unit.picosecond) for state in states])
        return Frames(
            positions=np.stack([_positions(state).take(self._indices, axis=0) for state in states]),
            boxes=np.stack([self._box(state) for state in states]),
            frames=np.full(len(states), cursor.frame),
            times=times,
            first_row=cursor.row,
            flags=((times <= cursor.latest_time) * Flag.TIME_REWOUND).astype(np.uint8),
            series={"step": np.array([state.getStepCount() for state in states]), **series},
        )

    def _take(self, simulation: app.Simulation, states: Sequence[openmm.State], series: dict[str, Any]) -> None:
        if self._closed:
            self._faults("closed", f"{self.path} has been closed, so this frame is not recorded. Remove the reporter.")
            return
        if self._recorder is None:
            self._announce(simulation, states, *self._begin(simulation, states, series))
            return
        try:
            frames = self._frames(states, series)
            self._advance(frames)
            if self._on_event is None:
                self._recorder.submit(frames)
            else:
                self._announce(simulation, states, frames, self._recorder.record(frames))
        except Exception as error:
            self._faults("error", f"A frame could not be recorded in {self.path}: {error!r}.")

    def _begin(
        self, simulation: app.Simulation, states: Sequence[openmm.State], series: dict[str, Any]
    ) -> tuple[Frames, list[Block]]:
        """Evaluate the first frame and open the file, raising whatever goes wrong."""
        system, request = self._select(states[0])
        self._indices = system.atoms.indices
        first = self._frames(states[:1], {name: values[:1] for name, values in series.items()})
        engine = Engine(system, first, request, self._method)
        if self._on_event and "delocalization" not in engine.header.pair_units:
            raise AimtrajError("on_event needs delocalization indices, which this model lacks. Use another model.")
        frames = self._frames(states, series)
        block = engine.evaluate(frames)
        provenance = {
            "command": shlex.join(sys.orig_argv),
            "program": f"OpenMM {openmm.__version__} on {simulation.context.getPlatform().getName()}",
            "report_interval": self._interval,
        }
        self._header = replace(engine.header, provenance=provenance)
        writer = Writer(self.path, self._header, engine.empty(), self._mode)
        if self._mode == "resume":
            self._cursor = find_cursor(self.path, self._start_step)  # again: the run before may have gone on writing
            writer.truncate(self._cursor.row)
            frames = self._frames(states, series)
            block = engine.evaluate(frames)
            if -inf < self._cursor.step <= self._start_step - self._interval and not series:
                self._faults(
                    "gap", f"{self.path} ends at step {self._cursor.step} and goes on from {self._start_step}."
                )
        self._recorder = Recorder(engine, writer, self._faults)
        weakref.finalize(self, self._recorder.close, wait=False).atexit = False  # the store flushes at exit
        self._recorder.store(block)
        self._recorder.flush()
        self._advance(frames)
        return frames, [block]

    def _advance(self, frames: Frames) -> None:
        latest = max(self._cursor.latest_time, frames.times.max())
        step = frames.series["step"].min().item()
        self._cursor = Cursor(self._cursor.row + len(frames), self._cursor.frame + 1, step, latest)

    def _go_back(self, recorder: Recorder, step: int) -> None:
        """The script has loaded a checkpoint or reset the step count. Only `append` allows frames to be dropped."""
        self._watchers.clear()
        remedy = "With append=True, frames that a checkpoint repeats are replaced."
        if self._mode == "resume":
            recorder.flush()
            try:
                cursor = find_cursor(self.path, step)
                recorder.truncate(cursor.row)
            except AimtrajError:
                remedy = "They are not all replaced, even with append=True."
            else:
                self._cursor = cursor
                return
        self._faults(
            "rewind", f"The step went back from {self._cursor.step} to {step}. {self.path} keeps its frames. {remedy}"
        )
        self._cursor.step = -inf

    def _announce(
        self, simulation: app.Simulation, states: Sequence[openmm.State], frames: Frames, blocks: list[Block]
    ) -> None:
        if self._on_event is None:
            return
        results = in_memory(self._header, blocks)
        for k, state in enumerate(states):
            watcher = self._watchers.setdefault(k, Watcher(self._detector))
            place = state.getStepCount(), k if "replica" in frames.series else None, state, simulation
            for contact, news in watcher.feed(results, k, frames.first_row + k):
                try:
                    self._on_event(LiveEvent(contact, news.bound, news.time, news.frame, replace(news.event), *place))
                except StopSimulation as stop:
                    self._stop = stop
                except Exception as error:
                    self._faults("callback", f"on_event raised {error!r} at step {place[0]}.")


def _positions(state: openmm.State) -> NDArray[np.float64]:
    """In Å, and a copy: the State's array is shared with the other reporters."""
    return 10 * state.getPositions(asNumpy=True).value_in_unit(unit.nanometer)


def _steps_to_checkpoint(simulation: app.Simulation, step: int) -> float:
    """A restart repeats no step before its checkpoint, so those frames must be on the disk by then."""
    intervals = [other._reportInterval for other in simulation.reporters if isinstance(other, app.CheckpointReporter)]
    return min((interval - step % interval for interval in intervals), default=inf)
