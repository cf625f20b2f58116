"""Frames in memory as an MDAnalysis Universe."""

import MDAnalysis as mda
import numpy as np

from aimtraj.system.elements import SYMBOLS


def universe_of(numbers, frames, box=None):
    universe = mda.Universe.empty(len(numbers))
    for attribute in ("names", "elements"):
        universe.add_TopologyAttr(attribute, np.array(SYMBOLS)[numbers])
    return universe.load_new(
        np.float32(frames), order="fac", dimensions=None if box is None else [*box.diagonal(), 90, 90, 90]
    )
