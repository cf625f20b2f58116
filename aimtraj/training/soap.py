"""SOAP (Vyas et al., arXiv:2409.11321): Adam in the eigenbasis of each matrix's gradient covariances.

On small regression networks it reaches Adam's error in a fraction of the steps, and goes on falling.
"""

from collections.abc import Iterable
from typing import Any

import torch


class Soap:
    """Parameters with two or more axes are treated as stacks of matrices; the rest get plain Adam.

    It is no `torch.optim.Optimizer`, since making one imports torch's compiler, which takes seconds.
    """

    def __init__(self, params: Iterable[Any], weight_decay: float = 0.0, refresh: int = 60) -> None:
        self._parameters, self._weight_decay, self._refresh = list(params), weight_decay, refresh
        self.states: list[dict[str, Any]] = [{} for _ in self._parameters]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Move each parameter that has a gradient."""
        for parameter, state in zip(self._parameters, self.states, strict=True):
            if parameter.grad is not None:
                direction = self._direction(state, parameter.grad)
                parameter.mul_(1 - rate * self._weight_decay).add_(direction, alpha=-rate)

    def _direction(self, state: dict[str, Any], gradient: torch.Tensor) -> torch.Tensor:
        if not state:
            state.update(count=0, mean=torch.zeros_like(gradient), square=torch.zeros_like(gradient))
        state["count"] = count = state["count"] + 1
        slow, slower = 0.95, 0.98
        mean = state["mean"].lerp_(gradient, 1 - slow)
        matrix = gradient.ndim > 1
        if matrix:
            for side, g in (("left", gradient), ("right", gradient.mT)):
                covariance = g @ g.mT
                state[side] = state[side].lerp_(covariance, 0.01) if side in state else covariance
                if count < 4 or count % self._refresh == 0:
                    state[f"{side} basis"] = torch.linalg.eigh(state[side].double()).eigenvectors.to(g.dtype)
            left, right = state["left basis"], state["right basis"]
            gradient, mean = left.mT @ gradient @ right, left.mT @ mean @ right
        square = state["square"].lerp_(gradient.square(), 1 - slower)
        direction = (mean / (square.sqrt() + 1e-10)).mul_((1 - slower**count) ** 0.5 / (1 - slow**count)).clamp_(-1, 1)
        return left @ direction @ right.mT if matrix else direction
