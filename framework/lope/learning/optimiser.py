"""Gradient descent on one part's parameters."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Literal

import torch
from torch import Tensor

from lope.errors import LopeError
from lope.learning.schedules import Schedule
from lope.state import Stateful

if TYPE_CHECKING:
    from lope.interfaces import Critic, Policy


class Optimiser(Stateful):
    """Adam or plain SGD. Only this part's gradients are computed, so a loss may pass through
    other networks without freezing them first."""

    unsaved = {"role", "parameters", "clock", "kind", "max_norm"}

    def __init__(
        self,
        part: Policy | Critic,
        rate: Schedule | float,
        *,
        kind: Literal["adam", "sgd"] = "adam",
        max_norm: float | None = None,
    ) -> None:
        self.role, self.clock = part.role, part.setup.clock
        self.parameters: list[Tensor] = [each for each in part.parameters() if each.requires_grad]
        self.rate = Schedule.model_validate(rate)
        self.kind, self.max_norm = kind, max_norm
        self.means = [torch.zeros_like(each) for each in self.parameters]
        self.squares = [torch.zeros_like(each) for each in self.parameters]
        self.steps = torch.zeros(())

    def minimise(self, loss: Tensor) -> float:
        """Take one step down `loss`, and return its value."""
        value = loss.item()
        if not math.isfinite(value):
            raise LopeError(f"the {self.role}'s loss became {value} at step {self.clock.step}")
        found = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        gradients = [each.contiguous() for each in found]
        if self.max_norm is not None:
            norm = torch.nn.utils.get_total_norm(gradients, foreach=True).item()
            if norm > self.max_norm:
                gradients = [each * (self.max_norm / norm) for each in gradients]
        with torch.no_grad():
            self._step(gradients, self.rate(self.clock))
        return value

    def _step(self, gradients: list[Tensor], rate: float) -> None:
        if self.kind == "sgd":
            for parameter, gradient in zip(self.parameters, gradients, strict=True):
                parameter.sub_(gradient, alpha=rate)
            return
        self.steps += 1
        # The kernel behind torch.optim.Adam(fused=True), whose wrapper costs more than the step.
        torch._fused_adam_(
            self.parameters,
            gradients,
            self.means,
            self.squares,
            [],
            [self.steps] * len(gradients),
            lr=rate,
            beta1=0.9,
            beta2=0.999,
            weight_decay=0.0,
            eps=1e-8,
            amsgrad=False,
            maximize=False,
        )
