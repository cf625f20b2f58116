"""`aimtraj run`."""

import sys
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, echo

import aimtraj
from aimtraj.cli import options
from aimtraj.errors import AimtrajError

type Repeated = list[str] | None

_MOST_REPLICAS_AT_ONCE = 16


def _named(flag: str, form: str, text: str) -> Any:
    return Option(flag, metavar=form, help=f"{text} Repeatable.")


def run(
    topology: options.Topology,
    output: Annotated[Path, Option("--output", "-o", metavar="OUT.h5", help="The result file.")],
    trajectories: Annotated[
        list[str] | None,
        Argument(metavar="TRAJECTORY", help="The files of one run, in order, or imd://HOST:PORT."),
    ] = None,
    select: Annotated[
        str | None, Option("--select", "-s", metavar="SEL", help="The atoms to report. Default: the groups', or all.")
    ] = None,
    group: Annotated[list[str] | None, _named("--group", "NAME=SEL", "A group of atoms.")] = None,
    per_residue: Annotated[list[str] | None, _named("--per-residue", "NAME=SEL", "A group for each residue.")] = None,
    per_molecule: Annotated[
        list[str] | None, _named("--per-molecule", "NAME=SEL", "A group for each molecule.")
    ] = None,
    per_match: Annotated[
        list[str] | None, _named("--per-match", "'NAME=SMARTS [SEL]'", "A group for each match of a pattern.")
    ] = None,
    contact: Annotated[
        list[str] | None, _named("--contact", "A,B", "Two groups whose contact to follow. Default: every pair.")
    ] = None,
    pair: Annotated[
        list[str] | None, _named("--pair", "I,J", "Two atoms, by index from 0 or selection, whose DI to keep.")
    ] = None,
    pka: Annotated[
        str | None, Option(metavar="SEL", help="Also follow the pKa of the phenols and carboxylic acids in SEL.")
    ] = None,
    contacts_only: Annotated[bool, Option("--contacts-only", help="Compute no atom or group values.")] = False,
    terms: Annotated[bool, Option("--terms/--no-terms", help="Keep each contact's pair terms, for explain.")] = True,
    position_stride: Annotated[
        int | None, Option(min=0, help="Keep positions in every n-th frame; 0: in none. Default: in 1,000 at most.")
    ] = None,
    start: options.Start = None,
    stop: options.Stop = None,
    step: Annotated[int | None, Option(min=1, help="Analyse every n-th frame.")] = None,
    dt: Annotated[float | None, Option(metavar="PS", help="The time between frames. Default: the file's.")] = None,
    charge: options.Charge = None,
    elements: options.Elements = None,
    exclude: options.Exclude = None,
    box: options.Box = None,
    topology_format: options.TopologyFormat = None,
    format: options.Format = None,
    reader_options: options.ReaderOptions = None,
    model: options.Model = None,
    equilibration: options.Equilibration = None,
    scope: options.Scope = None,
    raw: options.Raw = False,
    device: options.Device = "cpu",
    threads: options.Threads = None,
    workers: Annotated[int | None, Option(min=1, help="Use this many processes in place of threads.")] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Spread the frames over a dask.distributed cluster.")
    ] = None,
    replicas: Annotated[
        bool, Option("--replicas", help="Each trajectory is a run of its own: write OUT_1.h5, OUT_2.h5, ...")
    ] = False,
    resume: Annotated[bool, Option("--resume", help="Continue the output after its last frame.")] = False,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Analyse a trajectory: charges, localization indices and contacts."""
    from concurrent.futures import ThreadPoolExecutor

    from aimtraj import store
    from aimtraj.analysis import QTAIMAnalysis
    from aimtraj.analysis.workers import connect
    from aimtraj.cli.summary import describe_results
    from aimtraj.inputs.selection import select_atoms

    runs = _runs(output, trajectories or [], replicas)
    for path in runs:
        store.check_output(path, "overwrite" if overwrite else "resume" if resume else "create")
    groups = _groups(group, per_residue, per_molecule, per_match)
    contacts = [_two(text, "--contact", "host,guest") for text in contact] if contact else None
    pairs = [[int(a) if a.isdecimal() else a for a in _two(text, "--pair", "0,1")] for text in pair or ()]

    def prepare(path: Path) -> QTAIMAnalysis:
        universe = options.open_files(topology, runs[path], topology_format, format, reader_options)
        return QTAIMAnalysis(
            universe if select is None else select_atoms(universe, select, "--select"),
            groups,
            contacts,
            path,
            overwrite=overwrite,
            resume=resume,
            pairs=pairs,
            contacts_only=contacts_only,
            terms=terms,
            position_stride=position_stride,
            charge=options.parse_charge(charge),
            elements=options.parse_elements(elements),
            exclude=exclude,
            dt=dt,
            box=options.parse_box(box),
            model=model if pka is None else aimtraj.with_pka(select_atoms(universe, pka, "--pka"), model),
            equilibration=options.parse_scheme(equilibration),
            scope=scope,
            raw=raw,
            device=device,
            threads=threads,
        )

    def analyse(analysis: QTAIMAnalysis, path: Path, backend: Any) -> str:
        began = time.perf_counter()
        progress = {"desc": path.name, "leave": False, "mininterval": 0.2 if sys.stderr.isatty() else 30}
        analysis.run(start, stop, step, None, not quiet, workers, backend=backend, progressbar_kwargs=progress)
        return "" if quiet else describe_results(analysis.results, path, time.perf_counter() - began) + "\n"

    analyses = list(map(prepare, runs))  # so that a fault in the last replica is found before the first is computed
    with ExitStack() as stack:
        backend = stack.enter_context(connect(scheduler)) if scheduler else "multiprocessing" if workers else None
        each: Any = map
        if scheduler and len(runs) > 1:  # short replicas would leave a cluster idle if they took turns
            pool = ThreadPoolExecutor(_MOST_REPLICAS_AT_ONCE)
            stack.callback(pool.shutdown, wait=False, cancel_futures=True)
            each = pool.map
        for summary in each(analyse, analyses, runs, [backend] * len(runs)):
            echo(summary, nl=False)


def _runs(output: Path, trajectories: list[str], replicas: bool) -> dict[Path, list[str]]:
    """The trajectory files for each result."""
    if not replicas:
        return {output: trajectories}
    if not trajectories:
        raise AimtrajError("--replicas needs a trajectory for each replica after the topology.")
    return {output.with_stem(f"{output.stem}_{number}"): [file] for number, file in enumerate(trajectories, 1)}


def _groups(plain: Repeated, residues: Repeated, molecules: Repeated, matches: Repeated) -> dict[str, Any]:
    from aimtraj.inputs import per_match, per_molecule, per_residue

    groups: dict[str, Any] = {}
    for texts, flag, form, make in (
        (plain, "--group", "guest='resname MOL'", str),
        (residues, "--per-residue", "residues=protein", per_residue),
        (molecules, "--per-molecule", "waters='resname WAT'", per_molecule),
        (matches, "--per-match", "NH2='[NX3H2]'", lambda text: per_match(*text.split(maxsplit=1))),
    ):
        for name, text in options.named_values(texts, flag, f"a name and its atoms, such as {form}").items():
            if name in groups:
                raise AimtrajError(f"Two groups are named {name!r}. Give each a name of its own.")
            groups[name] = make(text)
    return groups


def _two(text: str, flag: str, example: str) -> list[str]:
    for separator in (",", ":", None):
        if len(parts := [part.strip() for part in text.split(separator)]) == 2 and all(parts):
            return parts
    raise AimtrajError(f"{flag} {text!r} is not understood. Give two with a comma between, as in {flag} {example}.")
