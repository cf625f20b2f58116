"""One HTML page that shows a run or a structure, offline."""

from aimtraj.report.page import Report

__all__ = ["Report"]
