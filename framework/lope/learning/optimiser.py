"""Gradient descent on one part's parameters."""

import math
from typing import Literal

import torch
from torch import Tensor, nn

from lope.errors import LopeError
from lope.learning.schedules import Clock, Schedule
from lope.state import Stateful


class Optimiser(Stateful):
    """Adam or plain SGD. Only this part's gradients are computed, so a loss may pass through
    other networks without freezing them first."""

    unsaved = {"role", "parameters", "clock", "kind", "max_norm"}

    def __init__(
        self,
        part: nn.Module,
        rate: Schedule | float,
        *,
        kind: Literal["adam", "sgd"] = "adam",
        max_norm: float | None = None,
        clock: Clock | None = None,
    ) -> None:
        """A module that is no policy or critic needs the learner's `clock` for a changing rate."""
        self.role = getattr(part, "role", type(part).__name__)
        setup = getattr(part, "setup", None)
        self.clock = clock or (setup.clock if setup else Clock())
        self.parameters: list[Tensor] = [each for each in part.parameters() if each.requires_grad]
        self.rate = Schedule.model_validate(rate)
        if self.rate.end is not None and not (clock or setup):
            raise LopeError(
                f"the optimiser of a {self.role} needs clock=self.clock for its schedule"
            )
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
