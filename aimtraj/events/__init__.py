"""When a contact is bound, for how long, and by what."""

from aimtraj.events.binding import binding_events
from aimtraj.events.detector import Event, EventDetector, Transition

__all__ = ["Event", "EventDetector", "Transition", "binding_events"]
