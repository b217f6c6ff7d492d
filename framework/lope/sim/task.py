"""Tasks, and the reward terms that locomotion tasks are made of."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat

from lope.settings import Settings
from lope.sim.body import Wall
from lope.sim.environments import Environments
from lope.sim.measurements import Measurements

Gait = Literal["stand", "walk", "backward", "run", "jump", "track"]
BodyKind = Literal["legged", "one-legged", "biped", "many-legged", "swimmer", "planar", "steerable"]
Range = tuple[float, float]


class Commands(Settings):
    """Ranges of the velocities to follow, in the robot's own frame."""

    forward: Range = (-0.3, 0.6)
    sideways: Range = (-0.2, 0.2)
    turn: Range = (-0.15, 0.15)
    seconds: PositiveFloat = 5.0
    """The time between new commands."""


class LocomotionSettings(Settings):
    """A task for any robot. With L its size, lengths are in L, speeds in sqrt(gL), and
    periods and turn rates in the time sqrt(L/g)."""

    extends: str | None = None
    """A task's name or file, whose settings these change."""
    needs: tuple[BodyKind, ...] = ()
    """What a robot must be to do this task."""
    variants: dict[str, dict[str, Any]] = {}
    """Changes for robots of some kinds, such as `one-legged` or `steerable biped`."""
    gait: Gait | None = None
    """The physical target that evaluation holds the robot to."""
    speed: float = 0.0
    """The speed to keep: along x, or along the `route`."""
    commands: Commands | None = None
    """Follow changing commands instead. They are observed, as the group `command`."""
    route: tuple[tuple[float, float], ...] = ()
    """Points to pass in order; the last is the goal. The robot's `place` is then observed."""
    walls: tuple[Wall, ...] = ()
    """Each from x, y to x, y. The robot's `place` is then observed."""
    period: PositiveFloat = 3.0
    """The length of one turn of the stride clock."""
    duty: float = Field(default=0.6, gt=0, le=1)
    """The share of a stride that each foot should spend on the ground."""
    feet_together: bool = False
    """Whether the feet share one phase, or take turns."""
    terms: dict[str, dict[str, Any] | None] = {}
    """Reward terms by name, each with a weight and its own settings; null removes one."""
    seconds: PositiveFloat = 10.0
    """The length of an episode."""
    fall_tilt: PositiveFloat = 50.0
    """The torso's tilt in degrees that counts as a fall."""
    fall_height: NonNegativeFloat = 0.5
    """The share of its standing height below which the robot has fallen."""
    start_noise: NonNegativeFloat = 0.05
    """The spread of the first joint angles and rates, in radians and radians per second."""


@dataclass(frozen=True)
class Task:
    """What `lope_task` offers: `LocomotionSettings` for a robot, or an environment of its own."""

    name: str
    summary: str
    settings: Settings
    environment: Callable[[Any, int, int], Environments] | None = None
    """Makes a task that needs no robot, from its settings, a count and a seed."""


class Term(Settings, ABC):
    """A piece of a reward, whose fields are its settings. The reward is the weighted mean."""

    name: ClassVar[str]
    needs: ClassVar[tuple[BodyKind, ...]] = ()
    """What a robot must be for this term to apply; for others it is left out."""

    weight: NonNegativeFloat = 1.0
    """Its share of the reward, relative to the other terms."""

    @abstractmethod
    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        """A score from 0 to 1 for each environment."""
