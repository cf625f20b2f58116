"""Opening a topology and its trajectory files."""

import io
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np
from MDAnalysis import _PARSERS, _READERS, Universe
from MDAnalysis.coordinates.chain import ChainReader
from MDAnalysis.core import topologyattrs
from MDAnalysis.core.topology import Topology
from MDAnalysis.lib.util import NamedStream, anyopen

from aimtraj.errors import AimtrajError
from aimtraj.inputs.formats.library import restart_box
from aimtraj.inputs.formats.xyz import XYZSource
from aimtraj.inputs.identify import are_type_numbers, identify
from aimtraj.inputs.limits import LARGEST_TOPOLOGY, check_atom_count
from aimtraj.inputs.readers import TEXT_SOURCES, SourceReader, TRRReader, XTCReader
from aimtraj.inputs.topology import present_frame
from aimtraj.system.elements import MASSES, SYMBOLS, atomic_number

type File = str | PathLike[str]

_EXTENSIONS = {"EXTXYZ": "XYZ", "EXYZ": "XYZ", "RST7": "INPCRD", "RST": "INPCRD", "NETCDF": "NCDF", "PDBX": "CIF"}
_EXTENSIONS |= {"LAMMPSTRJ": "LAMMPSDUMP", "DUMP": "LAMMPSDUMP", "LMP": "DATA", "PDB1": "PDB"}
_PLAIN_TEXT = ("PDB", "ENT", "GRO", "PSF", "PQR", "MOL2", "CRD")


def open_universe(
    topology: File,
    *trajectories: File | Iterable[File],
    topology_format: str | None = None,
    format: str | None = None,
    **options: Any,
) -> Universe:
    """An MDAnalysis Universe from files as people really save them, or an `AimtrajError` that says what is wrong.

    Unlike `MDAnalysis.Universe`, it reads XYZ, PDB and GRO trajectories in all their usual forms, with their times and
    boxes; keeps an Amber restart file's box; leaves out a last frame that is cut short; and neither locks nor writes
    anything beside the files.

    Parameters
    ----------
    topology
        A topology, or a structure or trajectory that names its atoms.
    trajectories
        Files that make one run, in order, or one address such as "imd://localhost:8888". Default: the topology.
    topology_format, format
        MDAnalysis's names of the formats, where the extensions do not tell.
    options
        For MDAnalysis's parser and readers, such as `dt` or `atom_style`.
    """
    path = _existing(topology)
    kind = topology_format or (None if trajectories else format) or _format(path)
    files = [file for given in trajectories for file in ([given] if isinstance(given, str | PathLike) else given)]
    paths = [_existing(file) for file in files]
    with _explaining(path):
        own = TEXT_SOURCES[kind.upper()](path) if kind.upper() in TEXT_SOURCES else None
        universe = Universe(_read_topology(path, kind.upper(), own, options), to_guess=())
    universe.filename = path
    count = len(universe.atoms)
    check_atom_count(count, path)
    if not paths and kind.upper() not in _READERS:
        raise AimtrajError(f"{path} holds no coordinates. Give a trajectory or a structure file after it.")
    readers = []
    for name in paths or [path]:
        with _explaining(name, f" Check that it is a trajectory of the {count} atoms in {path}."):
            if name == path and own is not None:
                reader = SourceReader(own, **options)
            else:
                reader = _open_reader(name, (format or _format(name)) if paths else kind, count, options)
        if reader.n_atoms != count:
            raise AimtrajError(
                f"{name} has {reader.n_atoms} atoms in each frame, but its topology {path} has {count}. Give the "
                "topology that matches; if solvent was stripped from one, strip it from the other."
            )
        readers.append(reader)
    with _explaining(path):
        universe.trajectory = readers[0] if len(readers) == 1 else _chain(readers)
    _complete(universe)
    return universe


def _complete(universe: Universe) -> None:
    """Add the elements, types and masses that the topology lacks, for selections. MDAnalysis's guesses are worse."""
    kinds = topologyattrs.Elements, topologyattrs.Atomtypes, topologyattrs.Masses
    if not (lacking := [kind for kind in kinds if not hasattr(universe._topology, kind.attrname)]):
        return
    try:
        numbers = identify(universe, None, np.ones(len(universe.atoms), bool), present_frame(universe)).numbers
    except AimtrajError:  # refused when the system is built, unless the user gives the elements
        return
    symbols = np.array(["", *SYMBOLS[1:]], object)[numbers]
    for kind in lacking:
        universe.add_TopologyAttr(kind(MASSES[numbers] if kind is topologyattrs.Masses else symbols, guessed=True))


def _existing(file: File) -> str:
    if fspath(file).startswith("imd://"):
        return fspath(file)
    path = Path(file).expanduser()
    if not path.is_file():
        cause = "is a folder or a pipe" if path.exists() else "does not exist"
        raise AimtrajError(f"{path} {cause}. Give the path of a topology or trajectory file.")
    if not path.stat().st_size:
        raise AimtrajError(f"{path} is empty. Check that the program that writes it has run.")
    return str(path)


def _format(path: str) -> str:
    """MDAnalysis's name for a file's format."""
    if path.startswith("imd://"):
        return "IMD"
    name = Path(path.upper().removesuffix(".GZ").removesuffix(".BZ2"))
    kind = name.suffix[1:] or name.name  # DL_POLY's CONFIG and HISTORY have no extension
    if kind in ("TOP", "CRD"):  # each is one format to Amber, and another to GROMACS or CHARMM
        with anyopen(path, "rb") as file:
            lines = file.read(256).splitlines()
        if kind == "TOP":
            return kind if lines[0].startswith(b"%VE") else "ITP"
        if not lines[0].startswith(b"*") and len(lines) > 1:
            return "INPCRD" if len(lines[1].split()) < 3 else "TRJ"
    kind = _EXTENSIONS.get(kind, kind)
    if kind not in _PARSERS and kind not in _READERS:
        raise AimtrajError(
            f"The format of {path} is not known from its extension. Rename it (.pdb, .gro, .xyz, .psf, .prmtop, "
            ".tpr, .dcd, .xtc, .nc, ...), or name the format with --topology-format or --format."
        )
    return kind


def _read_topology(path: str, kind: str, own: Any, options: dict[str, Any]) -> Topology:
    if isinstance(own, XYZSource):
        return _xyz_topology(own.labels)
    if kind not in _PARSERS:
        raise AimtrajError(f"{path} does not say what its atoms are. Give a topology first, and then this file.")
    if kind not in _READERS and Path(path).stat().st_size > LARGEST_TOPOLOGY:
        raise AimtrajError(f"{path} is over the limit of {LARGEST_TOPOLOGY >> 30} GB. Cut out the region of interest.")
    if kind not in _PLAIN_TEXT:
        with _PARSERS[kind](path) as parser:
            return parser.parse(**options)
    with io.TextIOWrapper(anyopen(path, "rb"), "utf-8-sig", "replace") as text:
        return _PARSERS[kind](NamedStream(text, path)).parse(**options)


def _xyz_topology(labels: Sequence[str]) -> Topology:
    numbers = {label: atomic_number(label) for label in set(labels)}
    attributes = [
        topologyattrs.Atomids(np.arange(len(labels)) + 1),
        topologyattrs.Resids(np.array([1])),
        topologyattrs.Resnums(np.array([1])),
        topologyattrs.Segids(np.array(["SYSTEM"], object)),
    ]
    if not are_type_numbers(numbers):
        if None not in numbers.values():
            symbols = {label: SYMBOLS[number or 0] for label, number in numbers.items()}
            labels = [symbols[label] for label in labels]
        attributes.append(topologyattrs.Elements(np.array(labels, object)))
    else:
        attributes.append(topologyattrs.Atomtypes(np.array(labels, object)))
    return Topology(len(labels), 1, 1, attrs=[topologyattrs.Atomnames(np.array(labels, object)), *attributes])


def _open_reader(path: str, kind: str, n_atoms: int, options: dict[str, Any]) -> Any:
    kind = kind.upper()
    if kind in TEXT_SOURCES:
        return SourceReader(TEXT_SOURCES[kind](path), **options)
    if kind not in _READERS:
        raise AimtrajError(f"{path} holds no coordinates. Give the topology first, and then trajectory files.")
    where = path if kind == "IMD" else str(Path(path).absolute())  # workers may start in another folder
    reader: Any = object.__new__({"XTC": XTCReader, "TRR": TRRReader}.get(kind, _READERS[kind]))
    try:
        reader.__init__(where, n_atoms=n_atoms, **options)
    except BaseException:
        reader._auxs, reader.close = {}, lambda: None  # or its finalizer would print a traceback
        raise
    if (box := restart_box(reader)) is not None:
        reader.ts.dimensions = np.append(box, [90, 90, 90])[:6]
    return reader


def _chain(readers: list[Any]) -> ChainReader:
    if any(str(reader.filename).startswith("imd://") for reader in readers):
        raise AimtrajError("A stream cannot be chained with other trajectories. Give it alone.")

    def opened(reader: Any) -> type:
        """ChainReader takes a class for each file, and this one yields a reader that is already open."""
        return type("Opened", (), {"__new__": lambda *_, **__: reader})

    chain = ChainReader([(str(reader.filename), opened(reader)) for reader in readers])
    chain._kwargs["filenames"] = [(reader._kwargs["filename"], type(reader)) for reader in readers]  # for copies
    return chain


@contextmanager
def _explaining(
    path: str, remedy: str = " Check that the file is whole, and in the format that its name says."
) -> Iterator[None]:
    """Turn whatever a library raises into a refusal, and silence its remarks on guesses that we do not use."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except AimtrajError, MemoryError:
        raise
    except ImportError as error:
        raise AimtrajError(f"{path} needs a library that is not installed: {error}") from error
    except Exception as error:
        cause = " ".join(str(error).split())[:300].rstrip(".") or type(error).__name__
        raise AimtrajError(f"Cannot read {path}: {cause}.{remedy}") from error
