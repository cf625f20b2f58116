"""Reference values by quantum chemistry: DFT, then integration over zero-flux basins."""

from aimtraj.labelling.aimall import read_aimall
from aimtraj.labelling.audit import Check, check_run
from aimtraj.labelling.labeller import Limits, RejectedLabel, label_structure
from aimtraj.labelling.method import Method
from aimtraj.labelling.structure import Structure

__all__ = ["Check", "Limits", "Method", "RejectedLabel", "Structure", "check_run", "label_structure", "read_aimall"]
