"""Many simulations of one model, behind the few calls that a task needs."""

from collections.abc import Mapping
from functools import cache
from typing import Protocol

import mujoco
import numpy as np
from mujoco.batch import Batch

from lope.envs.mujoco_support import DIVERGENCE_WARNINGS

# Running the stages up to velocity makes positions, velocities and contacts describe the state.
CURRENT = mujoco.mjtStage.mjSTAGE_VEL
NO_STAGE = mujoco.mjtStage.mjSTAGE_NONE


class Physics(Protocol):
    """Fields have MuJoCo's names and a row per simulation. `rows` are indices, or None for all."""

    count: int

    def field(self, name: str) -> np.ndarray:
        """A live array over a field of MjData. Those of the state, such as `qpos`, can be
        written. The others are filled from the first `step` or `forward` after they are named."""

    def set_model(self, rows: np.ndarray, fields: Mapping[str, np.ndarray]) -> None:
        """Give these simulations their own values for fields of MjModel."""

    def reset(self, rows: np.ndarray) -> None:
        """Put these simulations into the model's default state."""

    def forward(self, rows: np.ndarray | None) -> None:
        """Bring the other fields up to date with a state that was written."""

    def step(self, rows: np.ndarray | None, substeps: int) -> None:
        """Simulate, and bring the other fields up to date."""

    def diverged(self) -> np.ndarray:
        """Which simulations have blown up since their reset."""

    def data(self, row: int, into: mujoco.MjData | None = None) -> mujoco.MjData:
        """One simulation's state, for drawing."""

    def state_dict(self) -> np.ndarray: ...
    def load_state_dict(self, state: np.ndarray) -> None: ...


class BatchPhysics:
    """`mujoco.batch` on the processor's threads."""

    def __init__(
        self,
        model: mujoco.MjModel,
        count: int,
        threads: int = 1,
        *,
        persistent: bool = False,
        stage_after_step: int = CURRENT,
    ) -> None:
        self.count, self.stage_after_step = count, stage_after_step
        self.batch = Batch(model, count, min(threads, count), persistent)
        self.bind = cache(self.batch.bind)  # Batch builds a state field's view anew at each use.

    def field(self, name: str) -> np.ndarray:
        return self.bind(name)

    def set_model(self, rows: np.ndarray, fields: Mapping[str, np.ndarray]) -> None:
        for name, values in fields.items():
            if values.size:
                self.batch.expand(name)[rows] = values
        self.batch.set_const(rows)

    def reset(self, rows: np.ndarray) -> None:
        self.batch.reset(rows, stage=NO_STAGE)

    def forward(self, rows: np.ndarray | None) -> None:
        self.batch.forward(rows, CURRENT)

    def step(self, rows: np.ndarray | None, substeps: int) -> None:
        self.batch.step(rows, substeps, self.stage_after_step)

    def diverged(self) -> np.ndarray:
        """MuJoCo answers divergence by starting again from the default pose, with a warning."""
        return self.batch.warning[:, DIVERGENCE_WARNINGS, 1].any(1)

    def data(self, row: int, into: mujoco.MjData | None = None) -> mujoco.MjData:
        return self.batch.get_data(row, into)

    def state_dict(self) -> np.ndarray:
        return self.batch.state

    def load_state_dict(self, state: np.ndarray) -> None:
        self.batch.state[:] = state
