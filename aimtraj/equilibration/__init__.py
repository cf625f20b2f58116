"""Charge equilibration: spreading the error in a sum of charges over the atoms."""

from aimtraj.equilibration.iterative import Iterative
from aimtraj.equilibration.schemes import SCHEMES, Scheme, SchemeLike, equilibrate, error_statistics

__all__ = ["SCHEMES", "Iterative", "Scheme", "SchemeLike", "equilibrate", "error_statistics"]
