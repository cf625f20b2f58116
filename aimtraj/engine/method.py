"""The options that every entry point takes, and what they make of a batch of frames."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aimtraj.engine.charges import Correction
from aimtraj.engine.threads import in_turn
from aimtraj.equilibration import SchemeLike
from aimtraj.errors import AimtrajError
from aimtraj.models import ModelLike, load_model
from aimtraj.models.protocol import SCOPES, Batch, Output, Spread
from aimtraj.neighbors import Graph, build_graph
from aimtraj.system import checks
from aimtraj.system.chemistry import Chemistry, State
from aimtraj.system.elements import SYMBOLS
from aimtraj.system.records import Indices, System


@dataclass(frozen=True)
class Method:
    """How values are computed."""

    model: ModelLike = None
    equilibration: SchemeLike | None = None
    scope: str | None = None  # of the equilibration: "system" or "molecule"
    raw: bool = False
    device: str = "cpu"  # or "cuda", or "torch" for the plain torch path on the CPU
    threads: int | None = None  # default: the cores that this process may use


class Evaluation(NamedTuple):
    """A batch and the values for it."""

    batch: Batch
    output: Output


class Evaluator:
    """A method, checked and with its model loaded."""

    def __init__(self, method: Method) -> None:
        self.method, self.model = method, load_model(method.model)
        self.card, reach = self.model.card, self.model.reach(method.raw)
        self._correction = Correction(self.card, method.equilibration, method.scope, method.raw)
        self.reach = reach._replace(scope=max(reach.scope, self._correction.scope, key=SCOPES.index))
        if method.threads is not None and method.threads < 1:
            raise AimtrajError(
                f"threads={method.threads} is too few. Give 1 or more, or leave it out to use every core."
            )
        if method.device != "cpu":
            _check_device(method.device)
        self._known = np.zeros(len(SYMBOLS), bool)
        self._known[list(self.card.elements)] = True

    @property
    def needs_charge(self) -> bool:
        """False where the values are the raw output of a model that is not told the charge."""
        return not (self.method.raw and self.card.details.get("equilibration"))

    @property
    def description(self) -> dict[str, Any]:
        """The model and the options that change its values, as JSON."""
        own = {"name": self.card.name, "fingerprint": self.card.fingerprint, "raw": self.method.raw}
        return own | self._correction.description

    def __call__(
        self,
        chemistry: Chemistry,
        positions: NDArray[np.float64],
        boxes: NDArray[np.float64],
        frames: Any,
        centres: Indices | None = None,
        spread: Spread = in_turn,
        recognised: Graph | None = None,
    ) -> Evaluation:
        """Evaluate the atoms `centres` (default: all) in frames with finite positions (F, N, 3).

        `recognised` is what `Chemistry.recognise` made of the only frame, if it was asked.
        """
        system = chemistry.system
        if recognised is None:
            checks.check_boxes(system, boxes, frames)
        graph = recognised or build_graph(positions, boxes, centres, self.reach.hops)
        numbers = system.atoms.numbers[graph.atoms]
        self._check_elements(system, graph, numbers, frames)
        states = [chemistry.first] if recognised else chemistry.states(graph, positions, frames)
        if centres is not None and len(wider := self._widen(chemistry, states, boxes, centres)) > len(centres):
            batch, output = self(chemistry, positions, boxes, frames, wider, spread)
            graph = replace(batch.graph, centre_rows=batch.graph.centre_rows[:, np.searchsorted(wider, centres)])
            return Evaluation(replace(batch, graph=graph), output)
        reference = chemistry.first.reference[graph.atoms]
        for k, state in enumerate(states):
            if state.reference is not chemistry.first.reference:
                rows = np.flatnonzero(graph.frames == k)
                reference[rows] = state.reference[graph.atoms[rows]]
        raw, device = self.method.raw, self.method.device
        batch = Batch(graph, numbers, reference, states, positions, raw, device, spread, system, chemistry.first)
        return Evaluation(batch, self._correction(batch, self.model.evaluate(batch)))

    def _widen(self, chemistry: Chemistry, states: list[State], boxes: Any, centres: Indices) -> Indices:
        """The centres, and the atoms that these frames tie to them: by a new bond, or by pairs with no cutoff."""
        if self.reach.every_pair and not boxes.any(axis=(1, 2)).all():
            centres = np.union1d(centres, np.flatnonzero(self._known[chemistry.system.atoms.numbers]))
        for state in states if self.reach.scope == "molecule" else ():
            if state.changed:
                centres = np.flatnonzero(np.isin(state.molecules, state.molecules[centres]))
        return centres

    def _check_elements(self, system: System, graph: Graph, numbers: Indices, frames: Any) -> None:
        unknown = np.flatnonzero(~self._known[numbers])
        if len(unknown):
            row, lacking = unknown[0], ", ".join(SYMBOLS[z] for z in np.unique(numbers[unknown]))
            whole = " A scheme that acts on the system needs every atom: give scope='molecule'."
            raise AimtrajError(
                f"{checks.place(system, frames[graph.frames[row]])}the model {self.card.name} lacks {lacking}, and "
                f"{system.atoms.describe(graph.atoms[row])} is reported or within range of an atom that is. It knows "
                f"{' '.join(SYMBOLS[z] for z in self.card.elements)}. Correct the element if it is wrong, report "
                f"only atoms more than {sum(self.reach.hops):g} Å away, exclude the atom, or use another model."
                + whole
                * (self._correction.scope == "system")
            )


def _check_device(device: str) -> None:
    if device != "torch" and device.partition(":")[0] != "cuda":
        raise AimtrajError(f"There is no device {device!r}. Give 'cpu', 'cuda' or 'cuda:N'.")
    try:
        import torch
    except ImportError as error:
        raise AimtrajError(f"device={device!r} needs torch. Install aimtraj's `train` extra, or use 'cpu'.") from error
    if device != "torch" and not torch.cuda.is_available():
        raise AimtrajError("torch finds no CUDA GPU. Use device='cpu'.")
