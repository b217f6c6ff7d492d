"""The rotation that turns Adam into one-sided SOAP (Vyas et al. 2024).

Adam scales each weight's step by itself, so it is slow where a layer's inputs are correlated,
as a body's readings and ReLU features are. The eigenbasis of G G', for gradients G, parts them.
"""

import torch
from torch import Tensor

from lope.base.state import Stateful

STEPS_BETWEEN_SAMPLES, SAMPLE_DECAY = 4, 0.97
# The basis settles, so its refreshes, which cost a few updates each, grow further apart.
REFRESH_GROWTH, LONGEST_WAIT = 1.5, 200


class Eigenbasis(Stateful):
    """For one weight of shape (members, inputs, outputs)."""

    unsaved = {"momentum", "squares"}

    def __init__(self, momentum: Tensor, squares: Tensor, dtype: torch.dtype) -> None:
        """Adam's two moments are kept in this basis, and are moved whenever it moves."""
        members, inputs, _ = momentum.shape
        self.momentum, self.squares, self.dtype = momentum, squares, dtype
        self.products = momentum.new_zeros(members, inputs, inputs)
        self.vectors = torch.eye(inputs, device=momentum.device).repeat(members, 1, 1).to(dtype)
        self.steps = self.refresh_at = 0

    def rotate(self, gradient: Tensor) -> Tensor:
        return self.vectors.mT.bmm(gradient.to(self.dtype)).float()

    def rotate_back(self, step: Tensor) -> Tensor:
        return self.vectors.bmm(step.to(self.dtype))

    def observe(self, gradient: Tensor) -> None:
        """Hear of the gradient of a step that has been taken."""
        if self.steps % STEPS_BETWEEN_SAMPLES == 0:
            gradient = gradient.to(self.dtype)
            self.products.mul_(SAMPLE_DECAY).add_(gradient.bmm(gradient.mT))
        if self.steps >= self.refresh_at and self.products.isfinite().all():
            self._refresh()
        self.steps += 1

    def _refresh(self) -> None:
        # In float32 the solver can fail on the many zero rows of dead units.
        vectors = torch.linalg.eigh(self.products.double()).eigenvectors.float()
        turn = vectors.mT @ self.vectors.float()
        self.momentum.copy_(turn @ self.momentum)
        # Momentum that turned into a direction with no squares would be divided by nothing.
        self.squares.copy_(turn.square() @ self.squares)
        self.vectors.copy_(vectors)
        self.refresh_at = min(int(REFRESH_GROWTH * self.steps) + 8, self.steps + LONGEST_WAIT)
