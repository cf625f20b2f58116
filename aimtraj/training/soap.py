"""SOAP (Vyas et al., arXiv:2409.11321): Adam in the eigenbasis of each matrix's gradient covariances.

On small regression networks it reaches Adam's error in a fraction of the steps, and goes on falling.
"""

from collections.abc import Iterable
from typing import Any

import torch


class Soap(torch.optim.Optimizer):
    """Parameters with two or more axes are treated as stacks of matrices; the rest get plain Adam."""

    def __init__(self, params: Iterable[Any], lr: float, weight_decay: float = 0.0, refresh: int = 60) -> None:
        super().__init__(params, {"lr": lr, "weight_decay": weight_decay, "refresh": refresh, "betas": (0.95, 0.98)})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is not None:
                    direction = self._direction(self.state[parameter], parameter.grad, group)
                    parameter.mul_(1 - group["lr"] * group["weight_decay"]).add_(direction, alpha=-group["lr"])

    @staticmethod
    def _direction(state: dict[str, Any], gradient: torch.Tensor, group: dict[str, Any]) -> torch.Tensor:
        if not state:
            state.update(count=0, mean=torch.zeros_like(gradient), square=torch.zeros_like(gradient))
        state["count"] = count = state["count"] + 1
        slow, slower = group["betas"]
        mean = state["mean"].lerp_(gradient, 1 - slow)
        matrix = gradient.ndim > 1
        if matrix:
            for side, g in (("left", gradient), ("right", gradient.mT)):
                covariance = g @ g.mT
                state[side] = state[side].lerp_(covariance, 0.01) if side in state else covariance
                if count < 4 or count % group["refresh"] == 0:
                    state[f"{side} basis"] = torch.linalg.eigh(state[side].double()).eigenvectors.to(g.dtype)
            left, right = state["left basis"], state["right basis"]
            gradient, mean = left.mT @ gradient @ right, left.mT @ mean @ right
        square = state["square"].lerp_(gradient.square(), 1 - slower)
        direction = (mean / (square.sqrt() + 1e-10)).mul_((1 - slower**count) ** 0.5 / (1 - slow**count)).clamp_(-1, 1)
        return left @ direction @ right.mT if matrix else direction
