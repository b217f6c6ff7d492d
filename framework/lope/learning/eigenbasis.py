"""The rotation that turns Adam into one-sided SOAP (Vyas et al. 2024).

Adam scales each weight's step by itself, so it is slow where a layer's inputs are correlated,
as a body's readings and ReLU features are. The eigenbasis of G G', for gradients G, parts them.
"""

import torch
from torch import Tensor

from lope.state import Stateful

STEPS_BETWEEN_SAMPLES, SAMPLE_DECAY = 4, 0.97
# The basis settles, so its refreshes, which cost a few updates each, grow further apart.
REFRESH_GROWTH, LONGEST_WAIT = 1.5, 200


class Eigenbasis(Stateful):
    """For one weight of shape (members, inputs, outputs)."""

    def __init__(self, weight: Tensor, dtype: torch.dtype) -> None:
        members, inputs, _ = weight.shape
        self.dtype = dtype
        self.products = weight.new_zeros(members, inputs, inputs)
        self.vectors = torch.eye(inputs, device=weight.device).repeat(members, 1, 1).to(dtype)
        self.steps = self.refresh_at = 0

    def rotate(self, gradient: Tensor, momentum: Tensor) -> Tensor:
        """The gradient in this basis. When the basis moves, `momentum` is moved with it."""
        gradient = gradient.to(self.dtype)
        if self.steps % STEPS_BETWEEN_SAMPLES == 0:
            self.products.mul_(SAMPLE_DECAY).add_(gradient.bmm(gradient.mT))
        if self.steps >= self.refresh_at:
            self._refresh(momentum)
        self.steps += 1
        return self.vectors.mT.bmm(gradient).float()

    def rotate_back(self, step: Tensor) -> Tensor:
        return self.vectors.bmm(step.to(self.dtype))

    def _refresh(self, momentum: Tensor) -> None:
        # In float32 the solver can fail on the many zero rows of dead units.
        vectors = torch.linalg.eigh(self.products.double()).eigenvectors.float()
        momentum.copy_(vectors.mT @ (self.vectors.float() @ momentum))
        self.vectors.copy_(vectors)
        self.refresh_at = min(int(REFRESH_GROWTH * self.steps) + 8, self.steps + LONGEST_WAIT)
