"""Users' topologies, selections and trajectories, turned into the engine's records or refused."""

from aimtraj.inputs.groups import Family, per_match, per_molecule, per_residue
from aimtraj.inputs.request import build_request
from aimtraj.inputs.topology import build_system

__all__ = ["Family", "build_request", "build_system", "per_match", "per_molecule", "per_residue"]
