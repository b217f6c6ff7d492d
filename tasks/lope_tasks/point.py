"""A point that is to reach a line, or two lines at once: the smallest case for composition."""

from collections.abc import Callable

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


class Point(Environments):
    """Starts anywhere. The reward is the mean of its scores for the coordinates with a goal."""

    def __init__(self, settings: PointSettings, count: int, seed: int) -> None:
        super().__init__(count, seed, EPISODE_STEPS)
        self.settings = settings
        self.observation_space = Box(-BOUND, BOUND, (2,))
        self.action_space = Box(-1.0, 1.0, (2,))
        self.observation = np.zeros((count, 2), np.float32)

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

    def render(self) -> np.ndarray:
        pixels = plane_pixels(BOUND)
        goal = np.array([self.settings.x, self.settings.y], float)
        return draw_point(pixels, (np.abs(pixels - goal) < 0.1).any(-1), self.observation[0])


def plane_pixels(bound: float) -> np.ndarray:
    """The place of each pixel in a picture of the plane."""
    axis = np.linspace(-bound, bound, 280)
    return np.stack(np.meshgrid(axis, -axis), -1)


def draw_point(pixels: np.ndarray, goals: np.ndarray, position: np.ndarray) -> np.ndarray:
    picture = np.full((*goals.shape, 3), 255, np.uint8)
    picture[goals] = (120, 200, 130)
    picture[np.linalg.norm(pixels - position, axis=-1) < 0.25] = (30, 60, 160)
    return picture
