"""Turning a whole robot, whatever joints carry it, and setting it down on a level floor."""

import mujoco
import numpy as np

from lope.sim.robot.feet import lowest_points
from lope.sim.robot.skeleton import Skeleton
from lope.sim.scene import FLOOR


class Poser:
    def __init__(self, model: mujoco.MjModel, skeleton: Skeleton) -> None:
        self.model, self.data = model, mujoco.MjData(model)
        self.base_dofs = np.flatnonzero(np.isin(model.dof_bodyid, skeleton.base))

    def turned(self, qpos: np.ndarray, rotation: np.ndarray) -> np.ndarray:
        """The pose after a rotation in the world's frame, as its axis times its angle."""
        self._pose(qpos)
        mujoco.mj_comPos(self.model, self.data)
        velocity, turned = np.zeros(self.model.nv), qpos.copy()
        velocity[self.base_dofs] = np.linalg.lstsq(self.data.cdof[self.base_dofs, :3].T, rotation)[
            0
        ]
        mujoco.mj_integratePos(self.model, turned, velocity, 1)
        return turned

    def clearance(self, qpos: np.ndarray) -> float:
        """How far the robot can come down before the floor pushes on it."""
        self._pose(qpos)
        margin = self.model.geom_margin[FLOOR] + self.model.geom_margin[FLOOR + 1 :].max()
        return float(lowest_points(self.model, self.data).min() - margin)

    def is_tangled(self, qpos: np.ndarray) -> bool:
        """Whether any two of the robot's shapes overlap."""
        self._pose(qpos)
        mujoco.mj_collision(self.model, self.data)
        contacts = self.data.contact
        both_its_own = self.model.geom_bodyid[contacts.geom].all(1)
        return bool((contacts.dist[both_its_own] < 0).any())

    def _pose(self, qpos: np.ndarray) -> None:
        self.data.qpos = qpos
        mujoco.mj_kinematics(self.model, self.data)
