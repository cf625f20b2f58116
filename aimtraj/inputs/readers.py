"""Between MDAnalysis's readers and our sources, in both directions."""

import warnings
from typing import Any, ClassVar

import numpy as np
from MDAnalysis.converters.OpenMM import OpenMMAppReader, OpenMMSimulationReader
from MDAnalysis.coordinates import DCD, GRO, PDB, TRR, XTC, XYZ
from MDAnalysis.coordinates.base import ReaderBase, StreamReaderBase
from MDAnalysis.coordinates.memory import MemoryReader
from MDAnalysis.lib.util import guess_format, store_init_arguments

from aimtraj.errors import AimtrajError
from aimtraj.inputs.formats.library import DCDSource, OpenMMSource, ReaderSource, StreamSource, file_of, given_interval
from aimtraj.inputs.formats.source import Source
from aimtraj.inputs.formats.structures import GROSource, PDBSource
from aimtraj.inputs.formats.xtc import XTCSource
from aimtraj.inputs.formats.xyz import XYZSource
from aimtraj.inputs.wrappers import Amended, Edited, Transformed, fill_timestep
from aimtraj.system.records import Frames

TEXT_SOURCES: dict[str, Any] = {"XYZ": XYZSource, "PDB": PDBSource, "ENT": PDBSource, "GRO": GROSource}


class SourceReader(ReaderBase):
    """An MDAnalysis reader of one of our sources."""

    units: ClassVar = {"time": "ps", "length": "Angstrom"}

    @store_init_arguments
    def __init__(self, filename: Source, **kwargs: Any) -> None:
        super().__init__(filename.name, **kwargs)
        self.source, self.n_atoms, self.n_frames = filename, filename.n_atoms, filename.n_frames
        self.ts = self._Timestep(self.n_atoms, **{k: v for k, v in self._ts_kwargs.items() if v is not None})
        first = filename.read(np.zeros(1, np.int64))
        self._boxed = bool(first.boxes.any())
        if given_interval(self) is None and self.n_frames > 1 and np.isfinite(first.times[0]):
            self.ts.dt = filename.read(np.ones(1, np.int64)).times[0] - first.times[0]
        self._show(first)

    def _reopen(self) -> None:
        self.ts.frame = -1

    def _read_next_timestep(self, ts: Any = None) -> Any:
        if self.ts.frame + 1 >= self.n_frames:
            raise EOFError
        return self._read_frame(self.ts.frame + 1)

    def _read_frame(self, frame: int) -> Any:
        return self._show(self.source.read(np.array([frame])))

    def _show(self, frames: Frames) -> Any:
        fill_timestep(self.ts, frames, 0, with_box=self._boxed)
        if np.isfinite(frames.times[0]) and given_interval(self) is None:
            self.ts.time = frames.times[0]
        return self.ts


class _Unlocked:
    """Finds the frames of an XTC or TRR file without a lock or an offset file beside it."""

    _xdr: Any
    filename: str
    cut = False

    def _load_offsets(self) -> None:
        offsets = self._xdr.offsets
        try:
            self._xdr.seek(len(offsets) - 1)
            self._xdr.read()
        except OSError, StopIteration:
            if len(offsets) < 2:
                raise
            self._xdr.set_offsets(offsets[:-1].copy())
            self.cut = True
        self._xdr.seek(0)


class XTCReader(_Unlocked, XTC.XTCReader):
    """MDAnalysis's, for read-only folders, file systems without locks, and files that are cut short."""


class TRRReader(_Unlocked, TRR.TRRReader):
    """MDAnalysis's, for read-only folders, file systems without locks, and files that are cut short."""


def source_of(reader: Any) -> Source:
    """The fastest source that gives a reader's frames rightly, with what the user has set on it."""
    if isinstance(reader, StreamReaderBase):
        return StreamSource(reader)
    if isinstance(reader, OpenMMAppReader | OpenMMSimulationReader):
        return OpenMMSource(reader)
    if isinstance(reader, MemoryReader):
        return _in_memory(reader)
    path, options = file_of(reader), getattr(reader, "_kwargs", {})
    native = path is not None and options.get("convert_units", True) and options.get("sub") is None
    if native and type(reader) is DCD.DCDReader and not reader.transformations:
        return DCDSource(reader)
    source: Source
    if isinstance(reader, SourceReader):
        source = reader.source
    elif native and type(reader) in (XTC.XTCReader, XTCReader):
        source = XTCSource(str(path), reader.n_atoms, reader._xdr.offsets)
    elif native and type(reader) in (XYZ.XYZReader, PDB.PDBReader, GRO.GROReader):
        source = TEXT_SOURCES[np.atleast_1d(reader.format)[0]](path)
    else:
        return ReaderSource(reader)
    source = Amended(source, reader.ts.dimensions, given_interval(reader), options.get("time_offset", 0))
    if source.n_frames == 1 and source.n_atoms == reader.n_atoms and reader.ts.frame == 0:
        return Edited(source, reader.ts)  # already transformed
    return Transformed(source, reader) if reader.transformations else source


def _in_memory(reader: Any) -> Source:
    """`transfer_to_memory` resets the first time to zero, and keeps a `dt` of 1 ps that may have been made up."""
    source, interval, start = ReaderSource(reader), reader.dt, 0.0
    original: Source | None = None
    if (path := file_of(reader)) is not None:
        try:
            kind = guess_format(path)
            binary = {"XTC": XTCReader, "TRR": TRRReader, "DCD": DCD.DCDReader}.get(kind)
            with warnings.catch_warnings(action="ignore"):
                original = TEXT_SOURCES[kind](path) if kind in TEXT_SOURCES else binary and source_of(binary(path))
        except AimtrajError, OSError, ValueError, TypeError:
            kind = ""
    box = None
    if original is not None:
        head = original.read(np.arange(min(2, original.n_frames)))
        whole = original.n_frames == source.n_frames
        start = float(np.nan_to_num(head.times[0])) if whole else 0.0
        if kind in TEXT_SOURCES and (interval == 1 or (not whole and float(interval).is_integer())):
            interval *= head.times[-1] - head.times[0]
        box = head.boxes[0] if kind in TEXT_SOURCES and head.boxes.any() else None
    elif interval == 1 and (path is None or kind not in ("NC", "NCDF", "H5MD", "TNG", "TRZ")):
        interval = np.nan
    return Amended(source, box, interval, start)
