"""A point that is to reach a line, or two lines at once: the smallest case for composition."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from pydantic import Field, model_validator

import lope
from lope.sim import Environments, Outcome, cone

BOUND, STRIDE, EPISODE_STEPS = 5.0, 0.5, 30


class PointSettings(lope.Settings):
    x: float | None = Field(default=2.0, ge=-BOUND, le=BOUND)
    """The x to be at; null leaves it free."""
    y: float | None = Field(default=2.0, ge=-BOUND, le=BOUND)
    """The y to be at; null leaves it free."""

    @model_validator(mode="after")
    def _check_goal(self) -> "PointSettings":
        if self.x is None and self.y is None:
            raise ValueError("x or y needs a goal")
        return self


class Plane(Environments):
    """A point in a square, whose observation is its position."""

    bound: float

    def __init__(self, settings: Any, count: int, seed: int) -> None:
        super().__init__(count, seed, EPISODE_STEPS)
        self.settings = settings
        self.observation_space = Box(-self.bound, self.bound, (2,))
        self.action_space = Box(-1.0, 1.0, (2,))
        self.observation = np.zeros((count, 2), np.float32)

    @abstractmethod
    def is_goal(self, places: np.ndarray) -> np.ndarray:
        """Which of these places to draw as a goal."""

    def is_blocked(self, places: np.ndarray) -> np.ndarray:
        return np.zeros(places.shape[:-1], bool)

    def render(self) -> np.ndarray:
        axis = np.linspace(-self.bound, self.bound, 280)
        pixels = np.stack(np.meshgrid(axis, -axis), -1)
        picture = np.full((*pixels.shape[:2], 3), 255, np.uint8)
        picture[self.is_goal(pixels)] = (120, 200, 130)
        picture[self.is_blocked(pixels)] = (150, 150, 150)
        picture[np.linalg.norm(pixels - self.observation[0], axis=-1) < 0.25] = (30, 60, 160)
        return picture


class Point(Plane):
    """Starts anywhere. The reward is the mean of its scores for the coordinates with a goal."""

    bound = BOUND
    settings: PointSettings

    def restart(self, mask: np.ndarray) -> np.ndarray:
        position = self.observation.copy()
        position[mask] = self.rng.uniform(-BOUND, BOUND, (mask.sum(), 2))
        return position

    def advance(
        self, actions: np.ndarray, mask: np.ndarray, meanwhile: Callable[[], None]
    ) -> Outcome:
        meanwhile()
        move = STRIDE * actions.clip(-1, 1).astype(np.float32) * mask[:, None]
        position = (self.observation + move).clip(-BOUND, BOUND)
        goals = zip(position.T, (self.settings.x, self.settings.y), strict=True)
        reward = np.mean([cone(at - goal, BOUND) for at, goal in goals if goal is not None], 0)
        return Outcome(position, reward, *np.zeros((2, self.count), bool))

    def is_goal(self, places: np.ndarray) -> np.ndarray:
        return (np.abs(places - np.array([self.settings.x, self.settings.y], float)) < 0.1).any(-1)
