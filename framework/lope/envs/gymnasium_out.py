"""Lope's own tasks as Gymnasium environments."""

from typing import Any

import gymnasium
import numpy as np

from lope.base.errors import LopeError
from lope.envs.environments import Environments

_ONE = np.ones(1, bool)


class TaskEnv(gymnasium.Env[np.ndarray, np.ndarray]):
    """A batch of one. `info` holds the reward's terms."""

    def __init__(self, envs: Environments, render_mode: str | None = None) -> None:
        if render_mode not in (None, "rgb_array"):
            raise LopeError(f"render_mode can be 'rgb_array' or None, not {render_mode!r}")
        self.envs, self.render_mode, self.dt = envs, render_mode, envs.step_seconds
        self.observation_space, self.action_space = envs.observation_space, envs.action_space
        self.metadata = {"render_modes": ["rgb_array"], "render_fps": round(1 / self.dt)}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.envs.rng = self.np_random
        self.envs.reset()
        return self.envs.observation[0].copy(), {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        action = np.asarray(action)
        if action.shape != self.action_space.shape:
            raise LopeError(
                f"expected an action of shape {self.action_space.shape}, not {action.shape}"
            )
        outcome = self.envs.step(action[None], _ONE)
        info: dict[str, Any] = {name: float(score[0]) for name, score in outcome.terms.items()}
        info["diverged"] = not outcome.valid[0]
        terminated = bool(outcome.terminated[0]) or info["diverged"]
        reward, truncated = float(outcome.reward[0]), bool(outcome.truncated[0])
        return outcome.observation[0].copy(), reward, terminated, truncated, info

    def render(self) -> Any:
        return self.envs.render() if self.render_mode else None

    def close(self) -> None:
        self.envs.close()
