"""The result file: the only code that knows its HDF5 layout."""

from aimtraj.store.layout import FORMAT_VERSION
from aimtraj.store.memory import in_memory, save
from aimtraj.store.reader import load
from aimtraj.store.writer import Mode, Writer, check_output

__all__ = ["FORMAT_VERSION", "Mode", "Writer", "check_output", "in_memory", "load", "save"]
