"""The largest inputs that are accepted. Anything beyond them is refused before it is read."""

from aimtraj.errors import AimtrajError
from aimtraj.system.checks import MOST_ATOMS

MOST_MATCHES = 100_000  # of a SMARTS pattern in one molecule
LARGEST_TOPOLOGY = 8 << 30  # bytes of a file that is parsed whole
LONGEST_LINE = 1 << 20  # bytes


def check_atom_count(count: int, source: str) -> None:
    """Refuse a system that is empty or too large."""
    if count > MOST_ATOMS:
        raise AimtrajError(
            f"{source} has {count:,} atoms, and the limit is {MOST_ATOMS:,}. Cut out the region of interest."
        )
    if count < 1:
        raise AimtrajError(f"{source} has no atoms. Check that it is a topology or a structure, and complete.")
