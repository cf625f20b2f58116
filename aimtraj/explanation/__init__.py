"""Which atoms and residues carry a contact."""

from aimtraj.explanation.maps import contact_map
from aimtraj.explanation.pairs import explain

__all__ = ["contact_map", "explain"]
