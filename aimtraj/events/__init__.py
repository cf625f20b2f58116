"""When a contact is bound, for how long, and by what."""

from aimtraj.events.binding import binding_events
from aimtraj.events.detector import Event, EventDetector, Transition
from aimtraj.events.extrema import compare_extrema
from aimtraj.events.kinetics import Estimate, Kinetics, binding_kinetics
from aimtraj.events.sites import binding_sites

__all__ = [
    "Estimate",
    "Event",
    "EventDetector",
    "Kinetics",
    "Transition",
    "binding_events",
    "binding_kinetics",
    "binding_sites",
    "compare_extrema",
]
