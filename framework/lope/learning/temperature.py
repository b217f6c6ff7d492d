"""The weight of entropy in a maximum-entropy objective: fixed, annealed or tuned."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Literal

from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor

from lope.batch import Batch
from lope.learning.schedules import Schedule
from lope.settings import Settings
from lope.state import Stateful

if TYPE_CHECKING:
    from lope.parts import Setup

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

    def __init__(self, settings: TemperatureSettings, setup: Setup) -> None:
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
        self.tuned = settings.initial

    @property
    def value(self) -> float:
        return self.tuned if self.settings.mode == "tuned" else self.schedule(self.clock)

    def soft_target(self, batch: Batch, next_value: Tensor, entropy: float) -> Tensor:
        """r + g V(s') for a soft value V, given the policy's mean entropy.

        An n-step sum of rewards lacks the entropy of the steps between, so the mean is put back.
        A tuned temperature pays for entropy beyond its target, as the constraint's Lagrangian
        does. Otherwise a negative target would tax every step, and falling would pay.
        """
        alpha, baseline = self.value, self.target if self.settings.mode == "tuned" else 0.0
        target = batch.reward + batch.discount * (next_value - alpha * baseline)
        if "steps_between" in batch:
            target.add_(batch.steps_between, alpha=alpha * (entropy - baseline))
        return target

    def tune(self, entropy: float) -> None:
        """Cool when the policy's entropy is above its target, and warm when it is below."""
        if self.settings.mode != "tuned" or not self.clock.freedom:
            self.tuned = self.value
            return
        shortfall = max(-1.0, min(1.0, self.target - entropy))
        tuned = self.value * math.exp(self.settings.rate * shortfall)
        self.tuned = max(TUNED_RANGE[0], min(TUNED_RANGE[1], tuned))
