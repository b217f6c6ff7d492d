"""Many copies of a MuJoCo model, stepped over threads and, on request, beside other work."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

import mujoco
import numpy as np
from mujoco.batch import Batch

DIVERGENCE_WARNINGS = slice(
    int(mujoco.mjtWarning.mjWARN_BADQPOS), int(mujoco.mjtWarning.mjWARN_BADCTRL) + 1
)


class Simulations:
    def __init__(
        self,
        model: mujoco.MjModel,
        count: int,
        threads: int,
        background: bool,
        persistent: bool = False,
    ) -> None:
        """With `background`, the physics runs beside the `meanwhile` of `step`."""
        self.batch = Batch(model, count, min(threads, count), persistent)
        # Batch builds a state field's view anew at each use.
        self.batch.bind = cache(self.batch.bind)
        self.worker = ThreadPoolExecutor(1, "lope-physics") if background else None

    def step(
        self,
        ids: np.ndarray | None,
        substeps: int,
        meanwhile: Callable[[], None],
        stage: int = mujoco.mjtStage.mjSTAGE_NONE,
    ) -> None:
        simulate = partial(self.batch.step, ids, substeps, stage)
        if self.worker:
            stepping = self.worker.submit(simulate)
            meanwhile()
            stepping.result()
        else:
            meanwhile()
            simulate()

    def spoil_diverged(self, observation: np.ndarray) -> None:
        """MuJoCo answers divergence by restarting the simulation; NaN gets the step dropped."""
        if (diverged := self.batch.warning[:, DIVERGENCE_WARNINGS, 1]).any():
            observation[diverged.any(1)] = np.nan

    def state_dict(self) -> np.ndarray:
        return self.batch.state

    def load_state_dict(self, state: np.ndarray) -> None:
        self.batch.state[:] = state

    def close(self) -> None:
        if self.worker:
            self.worker.shutdown()
