"""A small binding system that needs no download, and the run that `aimtraj demo` makes of it."""

from aimtraj.demo.crown import GROUPS, crown_and_water
from aimtraj.demo.run import run_demo

__all__ = ["GROUPS", "crown_and_water", "run_demo"]
