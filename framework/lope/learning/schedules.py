"""Values that change with the step count."""

from dataclasses import dataclass
from typing import Any, Literal, Self

from pydantic import (
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    SerializationInfo,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from lope.base.settings import Settings
from lope.base.state import Stateful

RELEASE_FACTOR = 8


@dataclass
class Clock(Stateful):
    step: int = 0
    """Transitions so far, summed over the environments."""
    horizon: int = 1
    """The run's first budget. Schedules keep to it when the run is extended."""
    held_until: int = 0
    """The end of a warm start's first steps, in which policy and temperature stay as they are."""
    released_over: int = 0
    """The steps after that in which the policy's step size grows to its full value."""

    @property
    def policy_rate_scale(self) -> float:
        """The factor on the policy's step size: 0 while it is held, and then growing to 1."""
        if not self.released_over:
            return 1.0
        return min(1.0, max(0.0, (self.step - self.held_until) / self.released_over))

    def hold(self, steps: int) -> None:
        # A new critic is right only near the policy's data, so the policy must leave it slowly.
        self.held_until, self.released_over = self.step + steps, RELEASE_FACTOR * steps


class Schedule(Settings):
    """A setting that is either a number or a mapping with these fields."""

    start: NonNegativeFloat
    end: NonNegativeFloat | None = None
    """The final value; without it the value stays at `start`."""
    share: PositiveFloat = 1.0
    """The share of the horizon that the change takes."""
    steps: PositiveInt | None = None
    """The steps that the change takes, in place of `share`."""
    shape: Literal["linear", "log-linear"] = "linear"

    @property
    def final(self) -> float:
        return self.start if self.end is None else self.end

    def __call__(self, clock: Clock) -> float:
        if self.end is None:
            return self.start
        progress = min(1.0, clock.step / (self.steps or self.share * clock.horizon))
        if self.shape == "linear":
            return self.start + progress * (self.end - self.start)
        return float(self.start * (self.end / self.start) ** progress)

    @model_validator(mode="before")
    @classmethod
    def _from_number(cls, value: Any) -> Any:
        return value if isinstance(value, dict | Schedule) else {"start": value}

    @model_validator(mode="after")
    def _check_logarithm(self) -> Self:
        if self.shape == "log-linear" and 0 in (self.start, self.end):
            raise ValueError("a log-linear schedule cannot start or end at 0")
        return self

    @model_serializer(mode="wrap")
    def _to_number(self, as_mapping: SerializerFunctionWrapHandler, info: SerializationInfo) -> Any:
        return self.start if self.end is None and not info.round_trip else as_mapping(self)
