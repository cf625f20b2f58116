"""Analysis of a running OpenMM simulation."""

from aimtraj.reporter.reporter import QTAIMReporter
from aimtraj.reporter.watcher import LiveEvent, StopSimulation

__all__ = ["LiveEvent", "QTAIMReporter", "StopSimulation"]
