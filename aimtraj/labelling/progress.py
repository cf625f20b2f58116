"""A folder of finished calculations, one small file each, so that work can be stopped, shared out and resumed."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path

from aimtraj.labelling.labeller import Limits, RejectedLabel, label_structure
from aimtraj.labelling.method import Method
from aimtraj.labelling.structure import Structure
from aimtraj.labels import Label, read_labels, write_labels

_OUTCOMES = ("npz", "rejected")


def fingerprint(structure: Structure, method: Method, limits: Limits) -> str:
    """A name that changes with anything that the outcome depends on."""
    inputs = (structure.numbers.tolist(), structure.positions.tolist(), structure.total_charge, method, limits)
    return blake2b(repr(inputs).encode(), digest_size=12).hexdigest()


@dataclass(frozen=True)
class Progress:
    """Holds NAME.npz for each label and NAME.rejected, with the reason, for each calculation that failed its checks."""

    folder: Path

    def finished(self, name: str) -> bool:
        """Whether a calculation has been run, with either outcome."""
        return any((self.folder / f"{name}.{suffix}").exists() for suffix in _OUTCOMES)

    def compute(self, name: str, structure: Structure, method: Method, limits: Limits | None = None) -> None:
        """Label a structure and record the outcome."""
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            write_labels(self.folder / f"{name}.npz", [label_structure(structure, method, limits)])
        except RejectedLabel as reason:
            (self.folder / f"{name}.rejected").write_text(str(reason), encoding="utf-8")

    def outcome(self, name: str) -> Label | str:
        """A finished calculation's label, or why it was rejected."""
        if (path := self.folder / f"{name}.npz").exists():
            return read_labels(path)[0]
        return (self.folder / f"{name}.rejected").read_text(encoding="utf-8")

    def discard(self, names: Iterable[str]) -> None:
        """Delete these calculations, and the folder if nothing else is in it."""
        for name in names:
            for suffix in _OUTCOMES:
                (self.folder / f"{name}.{suffix}").unlink(missing_ok=True)
        with suppress(OSError):
            self.folder.rmdir()
