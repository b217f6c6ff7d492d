"""The stock commands, and the curriculum that widens them."""

from collections.abc import Mapping, Set
from typing import Literal, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, field_validator, model_validator

import lope
from lope.sim import Command, Curriculum, Gait, LocomotionSettings, Measurements, ask, cone

Range = tuple[float, float]
LAGGING_PACE = 0.25
CommandName = Literal["speed", "period", "duty", "body_height", "jump_height"]
OPTIONAL_RANGES = ("period", "duty", "body_height", "jump_height")


class Fixed(Command):
    """Ask every robot for the task's own speed along x, stride and heights."""

    name = "fixed"

    def varies(self) -> Set[str]:
        return set()

    def is_even(self) -> bool:
        return True

    def on_start(self, now: Measurements, task: LocomotionSettings, rows: np.ndarray) -> None:
        ask(now, rows, task.goal)


class Ranges(Command):
    """Draw each robot's command from ranges, anew at intervals."""

    name = "ranges"
    steers = True
    forward: Range = (-0.3, 0.6)
    """The speed along the robot's own heading."""
    sideways: Range = (-0.2, 0.2)
    """The speed to its left."""
    turn: Range = (-0.15, 0.15)
    """The turn rate to its left."""
    period: tuple[PositiveFloat, PositiveFloat] | None = None
    """The stride's length; by default the task's one value, as for the next three."""
    duty: tuple[PositiveFloat, PositiveFloat] | None = None
    """Each foot's share of a stride on the ground."""
    body_height: tuple[PositiveFloat, PositiveFloat] | None = None
    """The share of the standing height."""
    jump_height: tuple[NonNegativeFloat, NonNegativeFloat] | None = None
    """The rise after take-off."""
    seconds: PositiveFloat = 5.0
    """The time between new commands."""
    training_seconds: PositiveFloat | None = None
    """That time in training, if it differs. More changes show what the command is worth."""
    zero_share: float = Field(default=0.1, ge=0, le=1)
    """The share of commands that are exactly zero, if the ranges include that."""
    pivot_share: float = Field(default=0.1, ge=0, le=1)
    """The share that turn on the spot, if the ranges include that."""

    def varies(self) -> Set[str]:
        return {"speed", *(name for name in OPTIONAL_RANGES if getattr(self, name))}

    def gaits(self, task: LocomotionSettings) -> Mapping[str, Gait]:
        ranges = self.model_dump(include={"sideways", "turn", *OPTIONAL_RANGES}, exclude_none=True)
        return {self.name: Gait.model_validate(task.goal | ranges | {"speed": self.forward})}

    def is_even(self) -> bool:
        return sum(self.sideways) == sum(self.turn) == 0

    def in_training(self) -> Self:
        return self.model_copy(update={"seconds": self.training_seconds or self.seconds})

    def is_due(self, now: Measurements) -> np.ndarray:
        return now.elapsed % self.steps_in(self.seconds, now.body) == 0

    def on_step(self, now: Measurements, task: LocomotionSettings, rows: np.ndarray) -> None:
        body, due = now.body, rows[self.is_due(now)[rows]]
        if not len(due):
            return

        def draw(low: np.ndarray | float, high: np.ndarray | float) -> np.ndarray:
            return low + (high - low) * now.rng.random((len(due), *np.shape(low)))

        units = np.array([body.unit_speed, body.unit_speed, 1 / body.unit_time])
        units[1:] *= not body.skeleton.planar
        velocity = units * draw(*np.transpose([self.forward, self.sideways, self.turn]))
        self._hold_some_in_place(velocity, now.rng)
        now.command[due] = velocity * now.level(SpeedRange.name)[due, None]
        for values, ends, unit in (
            (now.period, self.period, body.unit_time),
            (now.duty, self.duty, 1),
            (now.body_height, self.body_height, body.standing_height),
            (now.jump_height, self.jump_height, body.size),
        ):
            if ends:
                values[due] = unit * draw(*ends)

    def _hold_some_in_place(self, velocity: np.ndarray, rng: np.random.Generator) -> None:
        """An even draw never gives a zero, which is the commonest command in use."""
        forward, sideways, turn = (
            min(ends) <= 0 <= max(ends) for ends in (self.forward, self.sideways, self.turn)
        )
        if forward and sideways and (self.zero_share or self.pivot_share):
            lots = rng.random(len(velocity))
            velocity[(lots < self.zero_share) & turn] = 0
            velocity[(lots > 1 - self.pivot_share) & (velocity[:, 2] != 0), :2] = 0

    @model_validator(mode="after")
    def _check_shares(self) -> "Ranges":
        if self.zero_share + self.pivot_share > 1:
            raise ValueError("zero_share and pivot_share add up to more than 1")
        if self.duty and max(self.duty) > 1:
            raise ValueError("duty is a share, so at most 1")
        return self


class Route(Command):
    """Ask for the task's speed toward the end of the nearest leg of its route."""

    name = "route"

    def varies(self) -> Set[str]:
        return {"direction"}  # Not its size, so pieces may still read task.speed.

    def verify_task(self, task: LocomotionSettings) -> None:
        if not task.route:
            raise lope.LopeError("it has nowhere to lead: give task.route")

    def on_step(self, now: Measurements, task: LocomotionSettings, rows: np.ndarray) -> None:
        if now.steered:  # Drawn commands come first, and the route only marks the goal.
            return
        places = now.position[rows, :2] / now.body.size
        ahead = _way_ahead(np.array([(0, 0), *task.route]), places)
        now.command[rows, :2] = task.speed * now.body.unit_speed * ahead


def _way_ahead(route: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Directions of length 1, and shorter only beside the goal."""
    starts, legs = route[:-1], np.diff(route, axis=0)
    offsets = places[:, None] - starts
    along = ((offsets * legs).sum(-1) / np.maximum(np.square(legs).sum(-1), 1e-9)).clip(0, 1)
    distances = np.linalg.norm(offsets - along[..., None] * legs, axis=-1)
    # Near a corner the later leg wins, so that the robot turns rather than stops.
    nearest = (distances - np.arange(len(legs))).argmin(1)
    ahead = route[nearest + 1] - places
    return ahead / np.maximum(1, np.linalg.norm(ahead, axis=1, keepdims=True))


class SpeedRange(Curriculum):
    """Widen a robot's drawn velocities toward their full ranges, as it follows them well."""

    name = "speed_range"
    margin: PositiveFloat = 0.4
    """The velocity's error at which a step scores 0."""

    def verify_task(self, task: LocomotionSettings) -> None:
        if task.command.get(Ranges.name) is None:
            raise lope.LopeError("it has nothing to vary: give task.commands")

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        return cone(now.velocity_error, self.margin * now.body.unit_speed)


class Approach(Curriculum):
    """Move a robot's command from an easier one to the task's own, as it keeps up."""

    name = "approach"
    first_level: float = Field(default=0.0, ge=0, le=1)
    """The share of the way at which every robot starts."""
    step: float = Field(default=0.1, gt=0, le=1)
    """The share of the way that a fall sets it back."""
    start: dict[CommandName, float] = {}
    """The easier command, where it differs. By default the nearest that the parent practised."""
    seconds: PositiveFloat = 3.0
    """How long a robot takes to get there if it keeps up. One that lags takes four times that."""
    margin: PositiveFloat = 0.3
    """The velocity's error within which it keeps up."""

    def verify_task(self, task: LocomotionSettings) -> None:
        if not self.start:
            raise lope.LopeError("it has nowhere to start: give its start, or a broader parent")

    @field_validator("start")
    @classmethod
    def _check_start(cls, start: dict[str, float]) -> dict[str, float]:
        if min(start.get(name, 1) for name in ("period", "duty", "body_height")) <= 0:
            raise ValueError("a period, duty or body_height must be above 0")
        return start

    def varies(self) -> Set[str]:
        return self.start.keys()

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        return now.velocity_error < self.margin * now.body.unit_speed

    def review(
        self, now: Measurements, task: LocomotionSettings, rows: np.ndarray, fell: np.ndarray
    ) -> None:
        level = now.level(self.name)
        pace = np.where(self(now, task), 1, LAGGING_PACE) * now.body.step_seconds / self.seconds
        level[rows] = (level + pace - self.step * fell)[rows].clip(0, 1)

    def move(self, now: Measurements, rows: np.ndarray) -> None:
        """Its levels move within episodes, since a good child needs fewer steps than one lasts."""

    def ease(self, now: Measurements, task: LocomotionSettings, rows: np.ndarray) -> None:
        level, goal = now.level(self.name)[rows], task.goal
        eased = {name: start + level * (goal[name] - start) for name, start in self.start.items()}
        ask(now, rows, goal | eased)
