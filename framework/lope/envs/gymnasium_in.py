"""Any Gymnasium id as a batch of environments."""

import logging
from collections.abc import Callable, Mapping
from typing import Any

import gymnasium
import mujoco
import numpy as np
from gymnasium.spaces import Discrete

from lope.base.errors import LopeError
from lope.base.state import State
from lope.envs.environments import Environments, Outcome
from lope.envs.finite import FiniteModel
from lope.envs.mujoco_support import (
    DIVERGENCE_WARNINGS,
    graphics_errors,
    prefer_headless_graphics,
    silence_mujoco,
)
from lope.envs.spaces import Spaces

log = logging.getLogger("lope")

# An episode of an environment with no time limit is cut here, so that every one ends.
DEFAULT_EPISODE_STEPS = 1000


class GymnasiumEnvironments(Environments):
    """Each episode starts from a seed of its own. That seed and the actions since are the
    saved state: loading replays them, which restores any repeatable environment exactly."""

    unsaved = {"envs", "spaces", "warnings"}

    def __init__(
        self,
        env_id: str,
        options: Mapping[str, Any],
        count: int,
        seed: int,
        render: bool = False,
    ) -> None:
        silence_mujoco()
        if render:
            prefer_headless_graphics()
            options = {**options, "render_mode": "rgb_array"}
        try:
            self.envs = [
                gymnasium.make(env_id, disable_env_checker=True, **options) for _ in range(count)
            ]
        except Exception as error:  # An environment answers a bad option in its own way.
            raise LopeError(f"cannot make {env_id}: {type(error).__name__}: {error}") from None
        env = self.envs[0]
        limit = env.spec.max_episode_steps if env.spec else None
        super().__init__(count, seed, limit or DEFAULT_EPISODE_STEPS)
        self.observation_space, self.action_space = env.observation_space, env.action_space
        self.spaces = Spaces(self.layout)
        self.step_seconds = 1 / (env.metadata.get("render_fps") or 10)
        simulations = [getattr(each.unwrapped, "data", None) for each in self.envs]
        self.warnings = [
            data.warning.number[DIVERGENCE_WARNINGS]
            for data in simulations
            if isinstance(data, mujoco.MjData)
        ]
        self.tags = frozenset({"mujoco"} if self.warnings else ())
        self.observation = np.zeros((count, self.spaces.observation_size), np.float32)
        self.episode_seeds = np.zeros(count, np.int64)
        self.history: list[list[np.ndarray]] = [[] for _ in range(count)]

    def restart(self, mask: np.ndarray) -> np.ndarray:
        observation = self.observation.copy()
        for index in np.flatnonzero(mask).tolist():
            self.episode_seeds[index] = self.rng.integers(2**31)
            self.history[index] = []
            observation[index] = self._replay(index)
        return observation

    def advance(
        self, actions: np.ndarray, mask: np.ndarray, meanwhile: Callable[[], None]
    ) -> Outcome:
        meanwhile()  # These environments hold the interpreter, so a second thread gains nothing.
        observation, reward = self.observation.copy(), np.zeros(self.count)
        terminated, truncated = np.zeros((2, self.count), bool)
        for index in np.flatnonzero(mask).tolist():
            self.history[index].append(actions[index])
            result = self.envs[index].step(actions[index].copy())
            raw, reward[index], terminated[index], truncated[index], _ = result
            observation[index] = self.spaces.flatten(raw)
        if self.warnings:
            observation[np.any(self.warnings, 1)] = np.nan
        return Outcome(observation, reward, terminated, truncated)

    def _replay(self, index: int) -> np.ndarray:
        raw, _ = self.envs[index].reset(seed=int(self.episode_seeds[index]))
        for action in self.history[index]:
            raw, *_ = self.envs[index].step(action.copy())
        return self.spaces.flatten(raw)

    def state_dict(self) -> State:
        history, self.history = self.history, []
        state = super().state_dict() | {"history": [np.array(actions) for actions in history]}
        self.history = history
        return state

    def load_state_dict(self, state: State) -> None:
        super().load_state_dict(state)
        self.history = [list(actions) for actions in self.history]
        replayed = np.concatenate([self._replay(index) for index in range(self.count)])
        if not np.array_equal(replayed, self.observation):
            log.warning("this environment does not repeat from a seed, so new episodes start")
            self.reset()

    def finite_model(self) -> FiniteModel | None:
        table = getattr(self.envs[0].unwrapped, "P", None)
        if table is None or not isinstance(self.observation_space, Discrete):
            return None
        return FiniteModel.from_table(table)

    def render(self) -> np.ndarray:
        with graphics_errors():
            return np.asarray(self.envs[0].render())

    def close(self) -> None:
        for env in self.envs:
            env.close()
