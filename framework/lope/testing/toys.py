"""Tiny environments with known answers. They suit every kind of algorithm."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete

from lope.envs.finite import Table


class FiniteEnv(gymnasium.Env[int, Any]):
    """Plays a toy-text table `P`, from state 0. With `continuous`, the action's sign chooses.
    The states in `hidden` are all observed as the first of them."""

    def __init__(self, table: Table, hidden: Sequence[int] = (), continuous: bool = False) -> None:
        self.P, self.hidden, self.continuous = table, hidden, continuous
        self.observation_space: Any = Discrete(len(table))
        self.action_space = (
            Box(-2.0, 2.0, (1,), np.float64) if continuous else Discrete(len(table[0]))
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self.state = 0
        return self.state, {}

    def step(self, action: Any) -> tuple[int, float, bool, bool, dict[str, Any]]:
        outcomes = self.P[self.state][int(action[0] > 0) if self.continuous else int(action)]
        chances = np.cumsum([chance for chance, *_ in outcomes])
        _, self.state, reward, ends = outcomes[
            chances.searchsorted(self.np_random.random() * chances[-1])
        ]
        seen = self.hidden[0] if self.state in self.hidden else self.state
        return seen, reward, ends, False, {}


LURE, PRIZE = 0.1, 1.0
UNIFORM_ZIGZAG_RETURN = LURE / 2 + PRIZE / 8
ZIGZAG: Table = {
    0: {0: [(1, 0, LURE, True)], 1: [(1, 1, 0, False)]},
    1: {0: [(1, 2, 0, False)], 1: [(1, 1, 0, True)]},
    2: {0: [(1, 2, 0, True)], 1: [(1, 2, PRIZE, True)]},
}
"""The prize takes the actions 1, 0, 1. Giving up at once earns the lure."""

ENDLESS: Table = {0: {action: [(1, 0, 1, False)] for action in (0, 1)}}
"""Every step earns 1, and only a time limit ends the episode."""

FRAGILE: Table = {0: {action: [(0.5, 0, 1, False), (0.5, 0, 1, True)] for action in (0, 1)}}
"""Every step earns 1, and half of them end the episode."""

CUE: Table = {
    0: {action: [(0.5, 1, 0, False), (0.5, 2, 0, False)] for action in (0, 1)},
    1: {action: [(1, 3, 0, False)] for action in (0, 1)},
    2: {action: [(1, 4, 0, False)] for action in (0, 1)},
    3: {0: [(1, 3, PRIZE, True)], 1: [(1, 3, 0, True)]},
    4: {0: [(1, 4, 0, True)], 1: [(1, 4, PRIZE, True)]},
}
"""With `AFTER_THE_CUE` hidden, only the state before shows which last action earns the prize."""
AFTER_THE_CUE = (3, 4)


def register(name: str, table: Table, time_limit: int, hidden: Sequence[int] = ()) -> str:
    """Offer a table as a Gymnasium environment; return its id."""
    env_id = f"lope-toy/{name}-v0"
    if env_id not in gymnasium.registry:
        options = {"table": table, "hidden": hidden}
        gymnasium.register(
            env_id, f"{__name__}:FiniteEnv", max_episode_steps=time_limit, kwargs=options
        )
    return env_id
