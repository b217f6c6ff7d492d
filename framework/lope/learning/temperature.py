"""The weight of entropy in a maximum-entropy objective: fixed, annealed or tuned."""

from __future__ import annotations

import math
from typing import Literal

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor

from lope.base.settings import Settings
from lope.base.state import Stateful
from lope.learning.batch import Batch
from lope.learning.context import Context
from lope.learning.host import from_host
from lope.learning.schedules import Schedule

# Where the target entropy is out of reach, tuning must not run off to zero or infinity.
TUNED_RANGE = (1e-6, 1e4)


class TemperatureSettings(Settings):
    mode: Literal["fixed", "annealed", "tuned"] = "tuned"
    """Stay at `initial`, fall log-linearly to `final`, or hold the entropy at its target."""
    initial: PositiveFloat = 0.1
    """The temperature at the start."""
    final: PositiveFloat = 0.001
    """Where annealing ends."""
    anneal_steps: PositiveInt | None = None
    """The steps that annealing takes; by default the run's horizon."""
    target_entropy: float = Field(default=-0.5, lt=math.log(2))
    """The tuned entropy of continuous actions, in nats per dimension."""
    target_share: float = Field(default=0.5, gt=0, lt=1)
    """The tuned entropy of discrete actions, as a share of the most possible."""
    rate: PositiveFloat = 1e-3
    """The largest change of the temperature's logarithm in one update."""


class Temperature(Stateful):
    unsaved = {"clock", "target"}

    def __init__(self, settings: TemperatureSettings, setup: Context) -> None:
        self.settings, self.clock = settings, setup.clock
        levels = setup.spaces.levels
        each = settings.target_share * math.log(levels) if levels else settings.target_entropy
        self.target = each * setup.spaces.action_size
        self.schedule = Schedule(
            start=settings.initial,
            end=settings.final if settings.mode == "annealed" else None,
            steps=settings.anneal_steps,
            shape="log-linear",
        )
        self.tuned = torch.tensor(settings.initial).to(setup.device)

    @property
    def value(self) -> Tensor:
        if self.settings.mode == "tuned":
            return self.tuned.clone()
        return from_host(lambda: self.schedule(self.clock), self.tuned.device)

    def soft_target(self, batch: Batch, next_value: Tensor, entropy: Tensor | float) -> Tensor:
        """r + g V(s') for a soft value V, given the policy's mean entropy.

        An n-step sum of rewards lacks the entropy of the steps between, so the mean is put back.
        A tuned temperature pays for entropy beyond its target, as the constraint's Lagrangian
        does. Otherwise a negative target would tax every step, and falling would pay.
        """
        alpha, baseline = self.value, self.target if self.settings.mode == "tuned" else 0.0
        target = batch.reward + batch.discount * (next_value - alpha * baseline)
        if "steps_between" in batch:
            target = target + batch.steps_between * (alpha * (entropy - baseline))
        return target

    @torch.no_grad()
    def tune(self, entropy: Tensor | float) -> None:
        """Cool when the policy's entropy is above its target, and warm when it is below."""
        if self.settings.mode != "tuned":
            self.tuned.copy_(self.value)
            return
        rate = from_host(self._rate, self.tuned.device)
        shortfall = torch.as_tensor(self.target - entropy).clamp(-1, 1)
        self.tuned.mul_(torch.exp(rate * shortfall)).clamp_(*TUNED_RANGE)

    def _rate(self) -> float:
        return self.settings.rate if self.clock.policy_rate_scale else 0.0
