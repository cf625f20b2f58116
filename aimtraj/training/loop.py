"""The training loop, with validation, early stopping and checkpoints."""

import itertools
import pickle
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from tqdm import tqdm

from aimtraj.errors import AimtrajError
from aimtraj.models.file import Stored
from aimtraj.training.descent import batch_rows, fit
from aimtraj.training.examples import collate
from aimtraj.training.soap import Soap
from aimtraj.training.splits import Split

_CHECKS = 50  # validations in a run
_MOST_BETWEEN_CHECKS = 1000
_AVERAGING = 0.05  # the weight of each step in the running mean of the weights, which is what is validated and kept


class Task(Protocol):
    """A network and what it is to learn."""

    network: Any
    examples: list[Any]  # as `collate` takes them

    def loss(self, batch: Any) -> torch.Tensor: ...

    def export(self) -> Stored: ...


@dataclass(frozen=True)
class Plan:
    """How to train. `identity` is a digest of everything that a checkpoint must agree with."""

    steps: int
    batch_atoms: int
    learning_rate: float
    weight_decay: float
    patience: int
    seed: int
    device: str
    identity: str


@dataclass
class Progress:
    """What a checkpoint holds besides the network and the optimiser."""

    averaged: list[torch.Tensor]
    best: list[torch.Tensor]
    curve: list[tuple[int, float, float]] = field(default_factory=list)  # step, training and validation loss

    @property
    def stale(self) -> int:
        """Validations since the best."""
        return len(self.curve) - 1 - int(np.argmin([row[2] for row in self.curve]))


def run(task: Task, split: Split, plan: Plan, checkpoint: Path, resume: bool, verbose: bool) -> Progress:
    """Train, and leave the network on the CPU with the weights that validated best."""
    network = task.network.to(plan.device)
    weights, optimizer = list(network.parameters()), Soap(network.parameters(), plan.weight_decay)
    held_out = [
        collate([task.examples[k] for k in rows], plan.device)
        for rows in itertools.batched(split.validation, 32, strict=False)
    ]
    if resume:
        progress = _restore(checkpoint, plan, network, optimizer)
    else:
        progress = Progress(_copy(weights), _copy(weights), [(0, np.nan, _validate(task, held_out))])
    done, interval = progress.curve[-1][0], int(np.clip(plan.steps // _CHECKS, 10, _MOST_BETWEEN_CHECKS))
    losses: list[torch.Tensor] = []
    step_loss = _step_loss(task, split, plan, done, losses)
    with tqdm(total=plan.steps, initial=done, unit="step", disable=not verbose, mininterval=1) as bar:
        for step in fit(network, step_loss, plan.steps, plan.learning_rate, plan.weight_decay, optimizer, done):
            bar.update()
            for mean, weight in zip(progress.averaged, weights, strict=True):
                mean.lerp_(weight.detach(), max(_AVERAGING, 4 / (step + 4)))
            if (step + 1) % interval and step + 1 < plan.steps:
                continue
            current = _copy(weights)
            _assign(weights, progress.averaged)
            progress.curve.append((step + 1, torch.stack(losses).mean().item(), _validate(task, held_out)))
            _assign(weights, current)
            losses.clear()
            if not progress.stale:
                progress.best = _copy(progress.averaged)
            bar.set_postfix_str("loss {1:.3g}, validation {2:.3g}".format(*progress.curve[-1]), refresh=False)
            if 0 < plan.patience <= progress.stale:
                break
            _save(checkpoint, plan, network, optimizer, progress)
    _assign(weights, progress.best)
    network.cpu().eval()
    return progress


def _step_loss(task: Task, split: Split, plan: Plan, done: int, losses: list[Any]) -> Callable[[int], torch.Tensor]:
    examples = [task.examples[k] for k in split.training]
    sizes = [len(example.numbers) for example in examples]
    rows: Iterator[list[int]] = batch_rows(sizes, min(plan.batch_atoms, sum(sizes)), np.random.default_rng(plan.seed))
    rows = itertools.islice(rows, done, None)

    def step_loss(step: int) -> torch.Tensor:
        loss = task.loss(collate([examples[k] for k in next(rows)], plan.device))
        if not loss.isfinite():
            raise AimtrajError(f"Training diverged at step {step + 1}. Lower learning_rate, or check the data.")
        losses.append(loss.detach())
        return loss

    return step_loss


@torch.no_grad()
def _validate(task: Task, batches: Sequence[Any]) -> float:
    task.network.eval()
    return float(np.average([task.loss(b).item() for b in batches], weights=[len(b.numbers) for b in batches]))


def _copy(weights: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    return [weight.detach().clone() for weight in weights]


@torch.no_grad()
def _assign(weights: Sequence[torch.Tensor], values: Sequence[torch.Tensor]) -> None:
    for weight, value in zip(weights, values, strict=True):
        weight.copy_(value)


def _save(path: Path, plan: Plan, network: Any, optimizer: Soap, progress: Progress) -> None:
    states = {"network": network.state_dict(), "optimizer": optimizer.states, "progress": asdict(progress)}
    partial = Path(f"{path}.partial")
    with partial.open("wb") as file:
        torch.save({"identity": plan.identity, **states}, file)
    partial.replace(path)


def _restore(path: Path, plan: Plan, network: Any, optimizer: Soap) -> Progress:
    try:
        saved = torch.load(path, plan.device, weights_only=True)
        if saved["identity"] != plan.identity:
            raise AimtrajError(
                f"{path} is from another recipe or other data. Restore them, or start again with --overwrite."
            )
        network.load_state_dict(saved["network"])
        optimizer.states = saved["optimizer"]
        return Progress(**saved["progress"])
    except (OSError, EOFError, RuntimeError, LookupError, TypeError, ValueError, pickle.UnpicklingError) as error:
        raise AimtrajError(f"The checkpoint {path} cannot be read. Start again with --overwrite.") from error
