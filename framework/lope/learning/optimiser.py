"""Gradient descent on one part's parameters."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from lope.base.errors import LopeError
from lope.base.state import Stateful
from lope.learning.eigenbasis import Eigenbasis
from lope.learning.host import after_update, from_host
from lope.learning.networks import Layer
from lope.learning.schedules import Clock, Schedule

Kind = Literal["adam", "soap", "sgd"]

MEAN_DECAY, EPSILON = 0.9, 1e-8
# Adam's first steps are full-sized whatever the gradient, which would wreck carried weights.
WARM_RAMP = 300


class Optimiser(Stateful):
    """Adam, SOAP or plain SGD. Only this part's gradients are computed, so a loss may pass
    through other networks without freezing them first."""

    unsaved = {"role", "parameters", "clock", "kind", "max_norm", "ramp", "square_decay"}

    def __init__(
        self,
        part: nn.Module,
        rate: Schedule | float,
        *,
        kind: Kind | None = None,
        max_norm: float | None = None,
        clock: Clock | None = None,
    ) -> None:
        """`kind` is by default the run's setting `optimiser`. A module that is no policy or
        critic gets Adam, and needs the learner's `clock` for a changing rate."""
        self.role = getattr(part, "role", type(part).__name__)
        setup = getattr(part, "setup", None)
        self.clock = clock or (setup.clock if setup else Clock())
        self.ramp = WARM_RAMP if setup and setup.warm and not clock else 1
        self.parameters: list[Tensor] = [each for each in part.parameters() if each.requires_grad]
        self.rate = Schedule.model_validate(rate)
        if self.rate.end is not None and not (clock or setup):
            raise LopeError(
                f"the optimiser of a {self.role} needs clock=self.clock for its schedule"
            )
        self.kind, self.max_norm = kind or (setup.optimiser if setup else "adam"), max_norm
        # One long vector for each moment makes a step a few operations, however many layers.
        sizes = [each.numel() for each in self.parameters]
        device = self.parameters[0].device if self.parameters else None
        self.means, self.squares = (torch.zeros(sum(sizes), device=device) for _ in range(2))
        self.steps = 0
        weights = {id(layer.weight) for layer in part.modules() if isinstance(layer, Layer)}
        moments = zip(self._by_parameter(self.means), self._by_parameter(self.squares), strict=True)
        self.bases = {
            index: Eigenbasis(means, squares, setup.dtype if setup else torch.float32)
            for index, (means, squares) in enumerate(moments)
            if self.kind == "soap" and id(self.parameters[index]) in weights
        }
        self.square_decay = 0.99 if self.bases else 0.999  # A new basis makes old squares stale.

    def minimise(self, loss: Tensor) -> Tensor:
        """Take one step down `loss`, and return its value."""
        if self.parameters:
            gradients = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
            with torch.no_grad():
                steps = self._steps(self._clipped(gradients))
                for parameter, step in zip(self.parameters, steps, strict=True):
                    parameter.sub_(step)
        return loss.detach()

    def _clipped(self, gradients: Sequence[Tensor]) -> Sequence[Tensor]:
        if self.max_norm is None:
            return gradients
        norm = torch.linalg.vector_norm(_as_vector(gradients))
        factor = (self.max_norm / norm).clamp(max=1)
        return [each * factor for each in gradients]

    def _steps(self, gradients: Sequence[Tensor]) -> Sequence[Tensor]:
        if self.kind == "sgd":
            rate = from_host(self._rate, self.means.device)
            return [rate * each for each in gradients]
        rotated = list(gradients)
        for index, basis in self.bases.items():
            rotated[index] = basis.rotate(gradients[index])
        steps = self._by_parameter(self._adam(_as_vector(rotated)))
        for index, basis in self.bases.items():
            steps[index] = basis.rotate_back(steps[index])
            after_update(basis.observe, gradients[index])
        return steps

    def _adam(self, gradient: Tensor) -> Tensor:
        """Kingma and Ba (2015), with the bias corrections folded into two numbers."""
        rate, epsilon = from_host(self._count_step, gradient.device)
        self.means.lerp_(gradient, 1 - MEAN_DECAY)
        self.squares.lerp_(gradient.square(), 1 - self.square_decay)
        return self.means.mul(rate).div_(self.squares.sqrt().add_(epsilon))

    def _count_step(self) -> np.ndarray:
        self.steps += 1
        rate = self._rate() * min(1, self.steps / self.ramp)
        mean_bias, root_bias = (
            1 - MEAN_DECAY**self.steps,
            math.sqrt(1 - self.square_decay**self.steps),
        )
        return np.array([rate * root_bias / mean_bias, EPSILON * root_bias], np.float32)

    def _rate(self) -> float:
        scale = self.clock.policy_rate_scale if self.role == "policy" else 1
        return scale * self.rate(self.clock)

    def _by_parameter(self, vector: Tensor) -> list[Tensor]:
        pieces = vector.split([each.numel() for each in self.parameters])
        return [piece.view(each.shape) for piece, each in zip(pieces, self.parameters, strict=True)]


def _as_vector(tensors: Sequence[Tensor]) -> Tensor:
    return torch.cat([each.reshape(-1) for each in tensors])
