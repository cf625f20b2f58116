"""Users' topologies, selections and trajectories, turned into the engine's records or refused."""

from aimtraj.inputs.groups import Family, per_match, per_molecule, per_residue
from aimtraj.inputs.opening import open_system
from aimtraj.inputs.request import build_request
from aimtraj.inputs.topology import build_system
from aimtraj.inputs.trajectory import Trajectory
from aimtraj.inputs.universe import open_universe

__all__ = [
    "Family",
    "Trajectory",
    "build_request",
    "build_system",
    "open_system",
    "open_universe",
    "per_match",
    "per_molecule",
    "per_residue",
]
