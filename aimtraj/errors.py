"""What aimtraj raises and warns with."""


class AimtrajError(Exception):
    """A refusal. The message names the cause and the remedy."""


class AimtrajWarning(UserWarning):
    """Something the user should know about a result that is still right."""
