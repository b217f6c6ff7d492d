"""A point whose way to its goal is blocked, with an equal route on either side."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from lope.sim import Outcome, Trace
from lope_tasks.point import BOUND, STRIDE, Plane

START, GOAL = np.array([[0, -3.5], [0, 3.5]], np.float32)
GOAL_RADIUS, OBSTACLE_RADIUS = 1.0, 1.5


class Detour(Plane):
    """Each step costs the distance that is left. A step into the round obstacle is not taken."""

    bound = BOUND

    def restart(self, mask: np.ndarray) -> np.ndarray:
        return np.where(mask[:, None], START, self.observation)

    def advance(
        self, actions: np.ndarray, mask: np.ndarray, meanwhile: Callable[[], None]
    ) -> Outcome:
        meanwhile()
        move = STRIDE * actions.clip(-1, 1).astype(np.float32) * mask[:, None]
        wanted = (self.observation + move).clip(-BOUND, BOUND)
        position = np.where(self.is_blocked(wanted)[:, None], self.observation, wanted)
        cost = np.linalg.norm(position - GOAL, axis=1) / np.linalg.norm(START - GOAL)
        return Outcome(position, -cost, self.is_goal(position), np.zeros(self.count, bool))

    def readings(self) -> dict[str, np.ndarray]:
        return {"position": self.observation.copy()}

    def judge(self, episodes: Sequence[Trace]) -> dict[str, Any]:
        """The share of episodes that reach the goal by each route: left, right."""
        paths = [each["position"] for each in episodes if self.is_goal(each["position"][-1])]
        beside = np.array([path[np.abs(path[:, 1]).argmin(), 0] for path in paths])
        routes = (beside < 0, beside > 0)
        return {"route_shares": [float(each.sum() / len(episodes)) for each in routes]}

    def is_goal(self, places: np.ndarray) -> np.ndarray:
        return np.linalg.norm(places - GOAL, axis=-1) < GOAL_RADIUS

    def is_blocked(self, places: np.ndarray) -> np.ndarray:
        return np.linalg.norm(places, axis=-1) < OBSTACLE_RADIUS
