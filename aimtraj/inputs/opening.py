"""A Universe as the engine takes it, checked."""

from dataclasses import replace
from typing import Literal

from MDAnalysis import Universe
from numpy.typing import ArrayLike

from aimtraj.inputs.identify import Elements
from aimtraj.inputs.mismatch import check_box, check_files, check_topology
from aimtraj.inputs.selection import Selection
from aimtraj.inputs.topology import Charge, build_system
from aimtraj.inputs.trajectory import Trajectory
from aimtraj.system.checks import usable
from aimtraj.system.records import Frames, System


def open_system(
    universe: Universe,
    *,
    elements: Elements | None = None,
    exclude: Selection | None = None,
    charge: Charge | None = None,
    dt: float | None = None,
    box: ArrayLike | Literal[False] | None = None,
) -> tuple[System, Trajectory, Frames]:
    """A Universe's system, its trajectory, and the first usable frame of the system's atoms.

    The options are those of `build_system` and `Trajectory`. Coordinates that do not match the topology or the box are
    refused.
    """
    trajectory = Trajectory(universe, dt, box)
    everything = trajectory.first_usable()
    known = everything if usable(everything.positions)[0] else None
    system = build_system(universe, elements=elements, exclude=exclude, charge=charge, first=known)
    first = replace(everything, positions=everything.positions.take(system.atoms.indices, axis=1))
    check_files(system, trajectory, trust_elements=elements is None)
    check_topology(universe, system, first, trajectory.name)
    if system.source != trajectory.name and trajectory.name != "the trajectory":
        named = system.source != "the topology"
        system = replace(system, source=f"{system.source} with {trajectory.name}" if named else trajectory.name)
    check_box(system, first, trajectory.name)
    return system, trajectory, first
