"""The multigoal task of Haarnoja et al. (2017): a point with four equally good goals."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from pydantic import NonNegativeFloat

import lope
from lope.sim import Environments, Outcome, Trace
from lope_tasks.point import draw_point, plane_pixels

GOALS = np.array([[5.0, 0.0], [-5.0, 0.0], [0.0, 5.0], [0.0, -5.0]])
GOAL_RADIUS, GOAL_REWARD, ACTION_COST, BOUND, EPISODE_STEPS = 1.0, 10.0, 30.0, 7.0, 30


class MultigoalSettings(lope.Settings):
    start_spread: NonNegativeFloat = 0.1
    """The standard deviation of the start around the origin."""


def squared_distances(positions: np.ndarray) -> np.ndarray:
    """From each position to each goal."""
    return np.square(positions[..., None, :] - GOALS).sum(-1)


class Multigoal(Environments):
    def __init__(self, settings: MultigoalSettings, count: int, seed: int) -> None:
        super().__init__(count, seed, EPISODE_STEPS)
        self.settings = settings
        self.observation_space = Box(-BOUND, BOUND, (2,))
        self.action_space = Box(-1.0, 1.0, (2,))
        self.observation = np.zeros((count, 2), np.float32)

    def restart(self, mask: np.ndarray) -> np.ndarray:
        position = self.observation.copy()
        position[mask] = self.rng.normal(0, self.settings.start_spread, (mask.sum(), 2))
        return position.clip(-BOUND, BOUND)

    def advance(
        self, actions: np.ndarray, mask: np.ndarray, meanwhile: Callable[[], None]
    ) -> Outcome:
        meanwhile()
        move = actions.clip(-1, 1).astype(np.float32) * mask[:, None]
        position = (self.observation + move).clip(-BOUND, BOUND)
        nearest = squared_distances(position).min(1)
        arrived = nearest < GOAL_RADIUS**2
        reward = GOAL_REWARD * arrived - ACTION_COST * np.square(move).sum(1) - nearest
        return Outcome(position, reward, arrived, np.zeros(self.count, bool))

    def readings(self) -> dict[str, np.ndarray]:
        return {"position": self.observation.copy()}

    def judge(self, episodes: Sequence[Trace]) -> dict[str, Any]:
        """The share of episodes that end at each goal: east, west, north, south."""
        ends = np.array([episode["position"][-1] for episode in episodes])
        return {"goal_shares": (squared_distances(ends) < GOAL_RADIUS**2).mean(0).tolist()}

    def render(self) -> np.ndarray:
        pixels = plane_pixels(BOUND)
        goals = squared_distances(pixels).min(-1) < GOAL_RADIUS**2
        return draw_point(pixels, goals, self.observation[0])
