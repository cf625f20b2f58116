"""Figures for papers. Each function takes an optional matplotlib Axes, draws on it and returns it."""

from aimtraj.plot.contacts import contact

__all__ = ["contact"]
