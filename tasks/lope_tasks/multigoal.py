"""The multigoal task of Haarnoja et al. (2017): a point with four equally good goals."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from pydantic import NonNegativeFloat

import lope
from lope.sim import Outcome, Trace
from lope_tasks.point import Plane

GOALS = np.array([[5.0, 0.0], [-5.0, 0.0], [0.0, 5.0], [0.0, -5.0]])
GOAL_RADIUS, GOAL_REWARD, ACTION_COST, BOUND = 1.0, 10.0, 30.0, 7.0


class MultigoalSettings(lope.Settings):
    start_spread: NonNegativeFloat = 0.1
    """The standard deviation of the start around the origin."""


def squared_distances(positions: np.ndarray) -> np.ndarray:
    """From each position to each goal."""
    return np.square(positions[..., None, :] - GOALS).sum(-1)


class Multigoal(Plane):
    bound = BOUND
    settings: MultigoalSettings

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

    def is_goal(self, places: np.ndarray) -> np.ndarray:
        return squared_distances(places).min(-1) < GOAL_RADIUS**2
