"""Muon for the hidden layers, with which a small network learns from fewer samples."""

from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.95
_FEWEST_ROWS = 16  # A layer with fewer outputs is a head, and is left to AdamW.


class Muon(torch.optim.AdamW):  # type: ignore[misc]
    """AdamW, except that a matrix moves along its momentum with all singular values made equal.

    The method is Jordan et al.'s, scaled as by Liu et al. (arXiv:2502.16982) so that one rate
    serves both. Torch's own takes no convolutions, and works in bfloat16, which is slow on a CPU.
    """

    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is not None and weight.ndim > 1 and len(weight) >= _FEWEST_ROWS:
                    with torch.no_grad():
                        self._move(weight, weight.grad, group["lr"], group["weight_decay"])
                    weight.grad = None  # So AdamW passes it by.
        return super().step(closure)

    def _move(self, weight: Tensor, gradient: Tensor, rate: float, decay: float) -> None:
        state = self.state[weight]
        if not state:  # AdamW expects a step in every state that it loads.
            state.update(step=torch.zeros(()), momentum=torch.zeros_like(weight))
        momentum = state["momentum"].lerp_(gradient, 1 - _MOMENTUM)
        update = _orthogonalised(gradient.lerp(momentum, _MOMENTUM).flatten(1))
        step = rate * 0.2 * max(update.shape) ** 0.5
        weight.mul_(1 - rate * decay).sub_(update.reshape(weight.shape), alpha=step)


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Nearly the closest orthogonal matrix, by five Newton-Schulz steps."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=3.4445)
    return matrix
