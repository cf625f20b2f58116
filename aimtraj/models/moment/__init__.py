"""aimtraj's own architecture: a message-passing network on Cartesian moments, with a symmetric pair head."""
