"""Whether a run will fit in memory."""

import sys
from contextlib import suppress
from pathlib import Path

import psutil

from aimtraj.errors import AimtrajError

_COPIES = 2  # the blocks, and the tables that they are joined into
_BYTES_PER_ATOM, _BYTES_PER_REPORTED = 400, 1600  # a little under what the default model takes
_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def available_memory() -> int:
    """The bytes that this process can still take, within a container's or a batch job's limit."""
    used = psutil.Process().memory_info()
    limits = [psutil.virtual_memory().available]
    if sys.platform == "linux":
        import resource

        if (space := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
            limits.append(space - used.vms)
        files = list(map(Path, _CGROUP_LIMITS))
        with suppress(OSError):  # a batch job's limit is set on a group above its own
            group = Path("/sys/fs/cgroup" + Path("/proc/self/cgroup").read_text().rpartition(":")[2].strip())
            files += [folder / "memory.max" for folder in (group, *group.parents)]
        for file in files:
            with suppress(OSError, ValueError):  # absent, or "max"
                limits.append(int(file.read_text()) - used.rss)
    return max(0, min(limits))


def check_results_fit(n_frames: int, frame_bytes: int) -> None:
    """Refuse to keep in memory results that would exhaust it."""
    needed = _COPIES * n_frames * frame_bytes
    if needed > 1 << 24 and needed > (available := available_memory()):
        raise AimtrajError(
            f"The results of {n_frames:,} frames would need about {needed / 1e9:.1f} GB of memory, and "
            f"{available / 1e9:.1f} GB is free. Stream them to a file with output='run.h5', or report fewer atoms "
            "or frames."
        )


def check_frame_fits(n_atoms: int, n_reported: int, name: str) -> None:
    """Refuse a system whose one frame would exhaust memory."""
    needed = n_atoms * _BYTES_PER_ATOM + n_reported * _BYTES_PER_REPORTED
    if needed > 1 << 24 and needed > (available := available_memory()):
        raise AimtrajError(
            f"{name}: one frame of {n_atoms:,} atoms would need about {needed / 1e9:.1f} GB of memory, and "
            f"{available / 1e9:.1f} GB is free. Report fewer atoms, or use a machine with more."
        )
