"""Figures for papers. Each function takes an optional matplotlib Axes, draws on it and returns it."""

from aimtraj.plot.contacts import against_distance, contact
from aimtraj.plot.findings import pairs, sites, survival
from aimtraj.plot.maps import barcode, residue_map
from aimtraj.plot.molecules import molecule
from aimtraj.plot.properties import distribution, trace

__all__ = [
    "against_distance",
    "barcode",
    "contact",
    "distribution",
    "molecule",
    "pairs",
    "residue_map",
    "sites",
    "survival",
    "trace",
]
