"""A robot at a task as a Gymnasium environment."""

from typing import Any

import mujoco
import numpy as np

from lope.envs.gymnasium_out import TaskEnv
from lope.sim.physics import BatchPhysics
from lope.sim.task.locomotion import Locomotion


class RobotEnv(TaskEnv):
    """`model` and `data` are live, as in Gymnasium's MuJoCo environments: read or write them."""

    def __init__(self, envs: Locomotion, render_mode: str | None = None) -> None:
        super().__init__(envs, render_mode)
        assert isinstance(envs.physics, BatchPhysics)
        self.batch, self.model = envs.physics.batch, envs.body.model
        self.data = mujoco.MjData(self.model)
        if not envs.varies_model:  # Otherwise each episode has a model of its own.
            self.batch.set_models(self.model)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        result = super().reset(seed=seed, options=options)
        self._publish()
        return result

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        mujoco.mj_getState(
            self.model, self.data, self.batch.state[0], mujoco.mjtState.mjSTATE_INTEGRATION
        )
        result = super().step(action)
        self._publish()
        return result

    def _publish(self) -> None:
        self.batch.get_data(0, self.data)
        mujoco.mj_forward(self.model, self.data)
