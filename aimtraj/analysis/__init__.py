"""Post-processing a trajectory through MDAnalysis."""

from aimtraj.analysis.qtaim import QTAIMAnalysis

__all__ = ["QTAIMAnalysis"]
