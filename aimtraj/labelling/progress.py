"""A folder of finished calculations, one small file each, so that work can be stopped, shared out and resumed."""

from collections.abc import Sequence
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import Self

from tqdm import tqdm

from aimtraj.errors import AimtrajError
from aimtraj.labelling.labeller import Limits, RejectedLabel, label_structure
from aimtraj.labelling.method import Method
from aimtraj.labelling.structure import Structure
from aimtraj.labels import Label, read_labels, write_labels

_OUTCOMES = ("npz", "rejected")


def fingerprint(structure: Structure, method: Method, limits: Limits) -> str:
    """A name that changes with anything that the outcome depends on."""
    inputs = (structure.numbers.tolist(), structure.positions.tolist(), structure.total_charge, method, limits)
    return blake2b(repr(inputs).encode(), digest_size=12).hexdigest()


def check_output(output: Path, overwrite: bool) -> None:
    """Refuse, before any work is done, a label file that could not or should not be written."""
    if output.suffix != ".npz" or output.is_dir():
        raise AimtrajError(f"{output} cannot hold labels. Give a file name that ends in .npz.")
    if not output.parent.is_dir():
        raise AimtrajError(f"The folder {output.parent} does not exist. Create it, or write elsewhere.")
    if output.exists() and not overwrite:
        raise AimtrajError(f"{output} exists. Give another name, or --overwrite to replace it.")


class Progress:
    """Holds NAME.npz for each label and NAME.rejected, with the reason, for each calculation that failed its checks."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.resumed = folder, 0
        self._own: list[str] = []

    @classmethod
    def beside(cls, output: Path) -> Self:
        """The folder for work towards a label file."""
        return cls(output.with_name(f"{output.name}.work"))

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

    def outcomes(
        self, structures: Sequence[Structure], method: Method, limits: Limits, verbose: bool
    ) -> list[Label | str]:
        """Each structure's label, or why it was rejected. Only those that are not finished are computed."""
        self._own = [fingerprint(structure, method, limits) for structure in structures]
        waiting = dict(zip(self._own, structures, strict=True))
        for structure in {frozenset(item.numbers.tolist()): item for item in structures}.values():
            method.molecule(structure.numbers, structure.positions, structure.total_charge)  # refuses a missing element
        left = [name for name in waiting if not self.finished(name)]
        self.resumed = len(waiting) - len(left)
        hidden = not verbose or not left or None
        for name in tqdm(left, total=len(waiting), initial=self.resumed, unit="label", disable=hidden):
            self.compute(name, waiting[name], method, limits)
        return list(map(self._outcome, self._own))

    def _outcome(self, name: str) -> Label | str:
        if (path := self.folder / f"{name}.npz").exists():
            return read_labels(path)[0]
        return (self.folder / f"{name}.rejected").read_text(encoding="utf-8")

    def discard(self) -> None:
        """Delete the calculations behind `outcomes`, and the folder if nothing else is in it."""
        for name in self._own:
            for suffix in _OUTCOMES:
                (self.folder / f"{name}.{suffix}").unlink(missing_ok=True)
        with suppress(OSError):
            self.folder.rmdir()
