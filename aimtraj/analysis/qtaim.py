"""`QTAIMAnalysis`."""

import shlex
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

from MDAnalysis import AtomGroup, Universe
from MDAnalysis.analysis.base import AnalysisBase
from numpy.typing import ArrayLike
from tqdm.auto import tqdm

from aimtraj import store
from aimtraj.analysis import memory
from aimtraj.analysis.backends import Runner, choose_runner, in_threads
from aimtraj.analysis.resuming import check_same_frames
from aimtraj.analysis.workers import Job
from aimtraj.engine import Engine, Method
from aimtraj.errors import AimtrajError, AimtrajWarning
from aimtraj.inputs import build_request, open_system
from aimtraj.inputs.clock import Rewinds
from aimtraj.inputs.identify import Elements
from aimtraj.inputs.mismatch import check_later_boxes
from aimtraj.inputs.request import Groups
from aimtraj.inputs.selection import Selection
from aimtraj.inputs.topology import Charge
from aimtraj.results import Block, Header, Results
from aimtraj.system.records import Flag, Indices

MOST_KEPT_POSITIONS = 1000  # frames, by default
_STREAM_STRIDE = 10


class QTAIMAnalysis(AnalysisBase):
    """QTAIM charges, localization indices and contacts' delocalization indices along a trajectory.

    Parameters
    ----------
    atoms
        The atoms to report; their surroundings still count. A Universe stands for the atoms of the groups, or for all
        where there are no groups.
    groups
        By name: a selection string, AtomGroup or indices, or a family from `per_residue`, `per_molecule`, `per_match`.
    contacts
        Pairs of group names; a family stands for each of its members. Default: every pair.
    output
        A file to stream the results to, in place of keeping them in memory.
    overwrite, resume
        Replace an `output` that exists, or continue it after its last frame.
    pairs
        Atom pairs whose δ is kept one by one; each atom is an index or a selection of one atom.
    contacts_only
        Compute no atom or group values, which is much faster for a small guest in a large host.
    terms
        Keep each contact's pair terms, which `explain` needs.
    position_stride
        Keep positions in every n-th analysed frame, or in none if 0. Default: in at most 1,000 frames.
    charge
        The total charge, or a mapping from selection to the charge of each molecule in it. Default: from the
        topology, else from valences.
    elements
        A mapping from atom name, type or selection to element, or one element for each atom. "X" marks a site.
    exclude
        Atoms to take out of the surroundings too: alchemical, constant-pH and ghost atoms.
    dt
        The time between the trajectory's frames in ps. Default: the file's times, or NaN if it has none.
    box
        A box in Å for every frame (three lengths, six dimensions or (3, 3)), or False to ignore the file's.
    model, equilibration, scope, raw, device, threads
        As for `aimtraj.predict`. By default every core that the process may use is used.
    verbose
        Show progress.

    Attributes
    ----------
    results
        After `run`, an `aimtraj.Results`.
    """

    _analysis_algorithm_is_parallelizable = True
    results: Results

    def __init__(
        self,
        atoms: AtomGroup | Universe,
        groups: Groups | None = None,
        contacts: Iterable[Sequence[str]] | None = None,
        output: str | PathLike[str] | None = None,
        *,
        overwrite: bool = False,
        resume: bool = False,
        pairs: Iterable[Sequence[Selection]] | None = None,
        contacts_only: bool = False,
        terms: bool = True,
        position_stride: int | None = None,
        charge: Charge | None = None,
        elements: Elements | None = None,
        exclude: Selection | None = None,
        dt: float | None = None,
        box: ArrayLike | Literal[False] | None = None,
        model: Any = None,
        equilibration: Any = None,
        scope: str | None = None,
        raw: bool = False,
        device: str = "cpu",
        threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        if not hasattr(atoms, "universe"):
            raise AimtrajError(f"Give an AtomGroup or a Universe, such as aimtraj.open_universe(...), not {atoms!r}.")
        self.output = None if output is None else Path(output).expanduser()
        self._mode = _output_mode(self.output, overwrite, resume)
        self._method = Method(model, equilibration, scope, raw, device, threads)
        universe = atoms.universe
        self._system, self._frames, self._first = open_system(
            universe, elements=elements, exclude=exclude, charge=charge, dt=dt, box=box
        )
        super().__init__(universe.trajectory, verbose=verbose)
        self._position_stride = position_stride
        self._request = build_request(
            universe,
            self._system,
            None if atoms is universe else atoms,
            groups,
            contacts,
            pairs=pairs,
            contacts_only=contacts_only,
            terms=terms,
            position_stride=position_stride or 0,
            first=self._first,
        )
        self._files = [str(universe.filename), *(source.name for source in self._frames.sources)]
        if (
            self.output
            and self.output.exists()
            and any(Path(f).is_file() and self.output.samefile(f) for f in self._files)
        ):
            raise AimtrajError(f"{self.output} is an input of this run. Give the output another name, such as run.h5.")

    @classmethod
    def get_supported_backends(cls) -> tuple[str, ...]:
        """The names that `run` takes for `backend`."""
        return "serial", "multiprocessing", "dask"

    def run(
        self,
        start: int | None = None,
        stop: int | None = None,
        step: int | None = None,
        frames: Iterable[int] | None = None,
        verbose: bool | None = None,
        n_workers: int | None = None,
        n_parts: int | None = None,
        backend: Any = None,
        *,
        unsupported_backend: bool = False,
        progressbar_kwargs: dict[str, Any] | None = None,
    ) -> Self:
        """Analyse the frames, and return this analysis. Every backend gives the same result, with progress.

        Parameters
        ----------
        start, stop, step, frames
            A slice of the trajectory, or its frames by number or mask. Default: all.
        verbose, progressbar_kwargs
            Show progress, and tqdm's options for it.
        backend
            "serial" (threads in this process, and the fastest on a few cores), "multiprocessing", "dask" (the
            default dask.distributed client if there is one, else local processes), a `Client` or a `BackendBase`.
        n_workers
            The number of local processes. Default: one for each core.
        n_parts, unsupported_backend
            Accepted as in MDAnalysis, and not needed.
        """
        runner = choose_runner(backend, n_workers)
        if self.output is not None:
            store.check_output(self.output, self._mode)
        chosen = self._choose(start, stop, step, frames, runner)
        stored = None
        if self.output and self._mode == "resume" and self.output.exists() and self.output.stat().st_size:
            stored = store.load(self.output)
        job = self._job(chosen, stored)
        provenance = {"command": shlex.join(sys.argv), "topology": self._files[0], "trajectories": self._files[1:]}
        header = replace(job.engine.header, provenance=provenance | {"slice": [start, stop, step]})
        if self.output and stored is not None and chosen is not None:
            store.Writer(self.output, header, job.engine.empty(), "resume").close()  # refuses other groups or models
            check_same_frames(self.output, stored, job, chosen)
        done = 0 if stored is None else len(stored)
        if chosen is None:
            blocks: Any = (job.engine.evaluate(batch) for batch in self._frames.follow(start, stop, step, job.atoms))
        else:
            blocks = runner(job, chosen[done:], done)
        progress = {"unit": " frames", "initial": done, "total": None if chosen is None else len(chosen)}
        progress["disable"] = not (self._verbose if verbose is None else verbose)
        rewinds = Rewinds(self._frames.name, stored)
        with closing(blocks), tqdm(**progress | (progressbar_kwargs or {})) as bar:
            self.results = self._keep(header, job.engine.empty(), _watched(blocks, rewinds, bar, self._frames.name))
        self.start, self.stop, self.step = start, stop, step
        if chosen is not None and frames is None:
            self.start, self.stop, self.step = slice(start, stop, step).indices(int(self._frames.available[-1]) + 1)
        self.frames, self.times, self.n_frames = self.results.frames, self.results.times, len(self.results)
        return self

    def _choose(self, start: Any, stop: Any, step: Any, frames: Any, runner: Runner) -> Indices | None:
        """The frames to analyse, or None for a stream."""
        name = self._frames.name
        if self._frames.is_stream:
            if frames is not None or runner is not in_threads or self._mode == "resume":
                raise AimtrajError(
                    f"{name} is a stream, which one process reads once and in order. Use the serial backend with "
                    "start, stop and step, and a new output file."
                )
            return None
        if runner is not in_threads and not all(
            getattr(t, "parallelizable", True) for t in self._trajectory.transformations
        ):
            raise AimtrajError(
                "A transformation of this trajectory must see its frames in order. Use the serial backend."
            )
        if not len(chosen := self._frames.choose(start, stop, step, frames)):
            raise AimtrajError(f"No frames are chosen. {name} has frames 0 to {self._frames.available[-1]}.")
        return chosen

    def _job(self, chosen: Indices | None, stored: Results | None) -> Job:
        stride = self._position_stride
        if stride is None and stored is not None:  # the trajectory may have grown since
            stride = stored.header.position_stride
        elif stride is None:
            stride = _STREAM_STRIDE if chosen is None else -(-len(chosen) // MOST_KEPT_POSITIONS)
        atoms = self._system.atoms.indices
        if chosen is not None and self._first.boxes.any():
            check_later_boxes(self._system, self._frames, chosen[chosen != self._first.frames[0]])
        memory.check_frame_fits(len(atoms), len(self._request.reported), self._system.source)
        engine = Engine(self._system, self._first, replace(self._request, position_stride=stride), self._method)
        if chosen is not None and self.output is None:
            memory.check_results_fit(len(chosen), engine.frame_bytes)
        return Job(engine, self._frames, atoms)

    def _keep(self, header: Header, empty: Block, blocks: Iterator[Block]) -> Results:
        if self.output is None:
            return store.in_memory(header, [empty, *blocks])
        head = list(islice(blocks, 1))  # a run that fails at once must not replace or leave a file
        with store.Writer(self.output, header, empty, self._mode) as writer:
            for block in chain(head, blocks):
                writer.append(block)
        return store.load(self.output)


def _output_mode(output: Path | None, overwrite: bool, resume: bool) -> store.Mode:
    if overwrite and resume:
        raise AimtrajError("A result cannot be both overwritten and resumed. Choose one.")
    if resume and output is None:
        raise AimtrajError("There is nothing to resume without a file. Give output='run.h5' too.")
    return "overwrite" if overwrite else "resume" if resume else "create"


def _watched(blocks: Iterable[Block], rewinds: Rewinds, bar: Any, name: str) -> Iterator[Block]:
    warned = False
    for block in blocks:
        rewinds.mark(block)
        if not warned and len(invalid := block["frames"][block["flags"] & Flag.INVALID > 0]):
            warned = True
            warnings.warn(
                f"{name}, frame {invalid[0]}: the coordinates are not finite, or are damaged. Such frames are flagged "
                "INVALID and their values are NaN; check whether the simulation blew up.",
                AimtrajWarning,
                stacklevel=4,
            )
        bar.update(len(block["frames"]))
        yield block
