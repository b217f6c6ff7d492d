"""The clock and the scoring that every contestant shares."""

import json
import math
import os
import time
from collections.abc import Callable

import gymnasium
import numpy as np

GOALS = {
    "Hopper-v5": 3000,
    "Walker2d-v5": 4000,
    "HalfCheetah-v5": 8000,
    "Ant-v5": 4000,
    "Humanoid-v5": 5000,
}
GLANCE_EPISODES, EPISODES = 2, 10
SHORTEST_GAP, GAP_SHARE = 2.0, 0.08
WARM_UP, WARM_UP_STEPS = 0, 10_500
"""The limit that marks an untimed start, and the steps by which every contestant has compiled."""

Act = Callable[[np.ndarray], np.ndarray]


class Referee:
    """The clock runs from before the process was started, and stands while a policy is scored.

    A score is a glance at two episodes. If they come within a tenth of the goal, the mean of ten
    further episodes replaces it, and only that can end the race. With no goal, it is always ten.
    """

    def __init__(self, env_id: str, seed: int, limit: float, goal: float) -> None:
        self.env_id, self.limit, self.goal = env_id, limit, goal
        self.started = float(os.environ["RACE_STARTED"])
        self.rng = np.random.default_rng([seed, 1])
        self.envs: list[gymnasium.Env] = []
        self.due = 3 * SHORTEST_GAP

    def is_over(self, steps: int, make_act: Callable[[], Act]) -> bool:
        """Call it between updates. Each score is printed as JSON: seconds, steps and return."""
        if self.limit == WARM_UP:
            return steps >= WARM_UP_STEPS
        paused = time.time()
        if (seconds := paused - self.started) < min(self.due, self.limit):
            return False
        act = make_act()
        score = self.play(act, GLANCE_EPISODES)
        if score >= 0.9 * self.goal or math.isinf(self.goal):
            score = self.play(act, EPISODES)
        print(json.dumps([round(seconds, 1), steps, round(score, 1)]), flush=True)
        self.due = seconds + max(SHORTEST_GAP, GAP_SHARE * seconds)
        self.started += time.time() - paused
        return score >= self.goal or seconds >= self.limit

    def play(self, act: Act, episodes: int) -> float:
        self.envs += [gymnasium.make(self.env_id) for _ in range(episodes - len(self.envs))]
        envs = self.envs[:episodes]
        observations = np.array([env.reset(seed=int(self.rng.integers(2**31)))[0] for env in envs])
        running, total = set(range(episodes)), 0.0
        while running:
            actions = act(observations)
            for index in sorted(running):
                observations[index], reward, *ended, _ = envs[index].step(actions[index])
                total += float(reward)
                if any(ended):
                    running.remove(index)
        return total / episodes
