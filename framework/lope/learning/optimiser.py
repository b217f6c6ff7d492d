"""Gradient descent on one part's parameters."""

import math
from typing import Literal

import torch
from torch import Tensor, nn

from lope.errors import LopeError
from lope.learning.eigenbasis import Eigenbasis
from lope.learning.networks import Layer
from lope.learning.schedules import Clock, Schedule
from lope.state import Stateful

Kind = Literal["adam", "soap", "sgd"]

# Adam's first steps are full-sized whatever the gradient, which would wreck carried weights.
WARM_RAMP = 300


class Optimiser(Stateful):
    """Adam, SOAP or plain SGD. Only this part's gradients are computed, so a loss may pass
    through other networks without freezing them first."""

    unsaved = {"role", "parameters", "clock", "kind", "max_norm", "ramp"}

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
        self.means = [torch.zeros_like(each) for each in self.parameters]
        self.squares = [torch.zeros_like(each) for each in self.parameters]
        self.steps = torch.zeros((), device=self.parameters[0].device if self.parameters else None)
        weights = {id(layer.weight) for layer in part.modules() if isinstance(layer, Layer)}
        self.bases = {
            index: Eigenbasis(each, setup.dtype if setup else torch.float32)
            for index, each in enumerate(self.parameters)
            if self.kind == "soap" and id(each) in weights
        }

    def minimise(self, loss: Tensor) -> float:
        """Take one step down `loss`, and return its value."""
        value = loss.item()
        if not math.isfinite(value):
            raise LopeError(f"the {self.role}'s loss became {value} at step {self.clock.step}")
        if not (freedom := self.clock.freedom if self.role == "policy" else 1.0):
            return value
        found = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        gradients = [each.contiguous() for each in found]
        if self.max_norm is not None:
            norm = torch.nn.utils.get_total_norm(gradients).item()
            if norm > self.max_norm:
                gradients = [each * (self.max_norm / norm) for each in gradients]
        with torch.no_grad():
            self._step(gradients, freedom * self.rate(self.clock))
        return value

    def _step(self, gradients: list[Tensor], rate: float) -> None:
        if self.kind == "sgd":
            for parameter, gradient in zip(self.parameters, gradients, strict=True):
                parameter.sub_(gradient, alpha=rate)
            return
        moved = list(self.parameters)
        for index, basis in self.bases.items():
            gradients[index] = basis.rotate(gradients[index], self.means[index])
            moved[index] = torch.zeros_like(gradients[index])
        self.steps += 1
        # The kernel behind torch.optim.Adam(fused=True), whose wrapper costs more than the step.
        torch._fused_adam_(
            moved,
            gradients,
            self.means,
            self.squares,
            [],
            [self.steps] * len(gradients),
            lr=rate * min(1, int(self.steps) / self.ramp) if self.ramp > 1 else rate,
            beta1=0.9,
            beta2=0.99 if self.bases else 0.999,  # A new basis makes old squares stale.
            weight_decay=0.0,
            eps=1e-8,
            amsgrad=False,
            maximize=False,
        )
        for index, basis in self.bases.items():
            self.parameters[index].add_(basis.rotate_back(moved[index]))
