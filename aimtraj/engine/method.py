"""The options that every entry point takes, and what they make of a batch of frames."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aimtraj.engine.threads import in_turn
from aimtraj.errors import AimtrajError
from aimtraj.models import ModelLike, load_model
from aimtraj.models.protocol import Batch, Output, Spread
from aimtraj.neighbors import Graph, build_graph
from aimtraj.system import checks
from aimtraj.system.chemistry import Chemistry
from aimtraj.system.elements import SYMBOLS
from aimtraj.system.records import Indices, System


@dataclass(frozen=True)
class Method:
    """How values are computed."""

    model: ModelLike = None
    equilibration: str | int | Callable[..., Any] | None = None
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
        self.card, self.reach = self.model.card, self.model.reach(method.raw)
        if method.equilibration is not None or method.scope is not None:
            raise AimtrajError(
                "This model's charges sum to the total by construction. Leave out equilibration= and scope=."
            )
        if method.threads is not None and method.threads < 1:
            raise AimtrajError(
                f"threads={method.threads} is too few. Give 1 or more, or leave it out to use every core."
            )
        if method.device != "cpu":
            _check_device(method.device)
        self._known = np.zeros(len(SYMBOLS), bool)
        self._known[list(self.card.elements)] = True

    @property
    def description(self) -> dict[str, Any]:
        """The model and the options that change its values, as JSON."""
        return {"name": self.card.name, "fingerprint": self.card.fingerprint, "raw": self.method.raw}

    def __call__(
        self,
        chemistry: Chemistry,
        positions: NDArray[np.float64],
        boxes: NDArray[np.float64],
        frames: Any,
        centres: Indices | None = None,
        spread: Spread = in_turn,
    ) -> Evaluation:
        """Evaluate the atoms `centres` (default: all) in frames with finite positions (F, N, 3)."""
        system = chemistry.system
        checks.check_boxes(system, boxes, frames)
        graph = build_graph(positions, boxes, centres, self.reach.hops)
        numbers = system.atoms.numbers[graph.atoms]
        self._check_elements(system, graph, numbers, frames)
        states = chemistry.states(graph, positions, frames)
        reference = chemistry.first.reference[graph.atoms]
        for k, state in enumerate(states):
            if state.reference is not chemistry.first.reference:
                rows = np.flatnonzero(graph.frames == k)
                reference[rows] = state.reference[graph.atoms[rows]]
        raw, device = self.method.raw, self.method.device
        batch = Batch(graph, numbers, reference, states, positions, raw, device, spread, system, chemistry.first)
        return Evaluation(batch, self.model.evaluate(batch))

    def _check_elements(self, system: System, graph: Graph, numbers: Indices, frames: Any) -> None:
        unknown = np.flatnonzero(~self._known[numbers])
        if len(unknown):
            row, lacking = unknown[0], ", ".join(SYMBOLS[z] for z in np.unique(numbers[unknown]))
            raise AimtrajError(
                f"{checks.place(system, frames[graph.frames[row]])}the model {self.card.name} lacks {lacking}, and "
                f"{system.atoms.describe(graph.atoms[row])} is reported or within range of an atom that is. It knows "
                f"{' '.join(SYMBOLS[z] for z in self.card.elements)}. Correct the element if it is wrong, report only atoms "
                f"more than {sum(self.reach.hops):g} Å away, exclude the atom, or use another model."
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
