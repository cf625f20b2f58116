"""Batches and gradient steps, for every network."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch

from aimtraj.training.soap import Soap


def batch_rows(sizes: Sequence[int], atoms: int, rng: np.random.Generator) -> Iterator[list[int]]:
    """Which structures of these sizes make each shuffled batch of about so many atoms, without end."""
    chosen, size = [], 0
    while True:
        for k in rng.permutation(len(sizes)).tolist():
            chosen.append(k)
            size += sizes[k]
            if size >= atoms:
                yield chosen
                chosen, size = [], 0


def fit(
    network: torch.nn.Module,
    step_loss: Callable[[int], torch.Tensor],
    steps: int,
    rate: float,
    weight_decay: float,
    optimizer: Soap | None = None,
    done: int = 0,
) -> Iterator[int]:
    """Minimise `step_loss(step)`, with a warm-up and then a linear decay. Yields after each step.

    A run that resumes gives its `optimizer` and the steps that are `done`.
    """
    optimizer = optimizer or Soap(network.parameters(), weight_decay)
    for step in range(done, steps):
        network.train()
        network.zero_grad()
        step_loss(step).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step(rate * min((step + 1) / min(100, steps / 5), 1.25 * (1 - step / steps), 1))
        yield step
