"""Setting a robot down on uneven ground."""

import copy
from functools import cached_property

import mujoco
import numpy as np

from lope.sim.height_field import SCALES
from lope.sim.robot.body import Body
from lope.sim.scene import FLOOR

TOLERANCE = 0.001  # of L


def standing_on_the_ground(body: Body) -> np.ndarray:
    """The standing pose at the origin, on whatever ground the model has there."""
    return Seating(body).carry(body.standing.qpos, 0j) if body.terrain else body.standing.qpos


class Seating:
    def __init__(self, body: Body) -> None:
        assert body.terrain
        self.body, self.terrain = body, body.terrain
        self.data = mujoco.MjData(body.model)

    @cached_property
    def model(self) -> mujoco.MjModel:
        """Its own copy, since each robot may have another floor."""
        return copy.copy(self.body.model)

    def carry(self, qpos: np.ndarray, by: complex, scale: int | None = None) -> np.ndarray:
        """Move a pose that was made for a level floor, and lift it until it is clear of the
        ground. `scale` is the index of the robot's height field, if the model has several."""
        body, data, tolerance = self.body, self.data, TOLERANCE * self.body.size
        qpos = body.moved(qpos, [by.real, by.imag, 0])
        data.qpos = qpos
        mujoco.mj_kinematics(body.model, data)
        own = data.geom_xpos[body.solid_geoms, :2] @ [1, 1j]
        radius = (np.abs(own - own.mean()) + body.model.geom_rbound[body.solid_geoms]).max()
        share = 1 if scale is None else SCALES[scale]
        low, high = share * np.array(self.terrain.span(own.mean(), radius))
        if self._is_buried(body.moved(qpos, [0, 0, high + tolerance]), scale):
            high += body.size  # The start's noise has put it into the level floor too.
        while high - low > tolerance:
            middle = (low + high) / 2
            buried = self._is_buried(body.moved(qpos, [0, 0, middle]), scale)
            low, high = (middle, high) if buried else (low, middle)
        return body.moved(qpos, [0, 0, high])

    def _is_buried(self, qpos: np.ndarray, scale: int | None) -> bool:
        model, data = self.model, self.data
        if scale is not None:
            model.geom_dataid[FLOOR] = scale
        data.qpos = qpos
        mujoco.mj_kinematics(model, data)
        centres = data.geom_xpos[self.body.solid_geoms]
        ground = self.terrain.at(centres[:, :2] @ [1, 1j]) * (1 if scale is None else SCALES[scale])
        if (centres[:, 2] < ground).any():  # Deep contacts are many, and slow to find.
            return True
        mujoco.mj_collision(model, data)
        pushing = data.contact.dist < data.contact.includemargin
        return bool((data.contact.geom[pushing] == FLOOR).any())
