"""What every robot offers to tasks."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from mujoco.batch import Batch

from lope.sim.body import Body
from lope.state import Stateful


class Memory(Stateful):
    """What an episode remembers besides the physics, with a row per environment."""

    def __init__(self, body: Body, count: int) -> None:
        self.phase = np.zeros(count)
        self.command = np.zeros((count, 3))
        self.take_off_height = np.zeros(count)
        self.action = np.zeros((count, body.model.nu))
        self.previous_action = np.zeros_like(self.action)
        self.force = np.zeros_like(self.action)
        self.previous_lengths = np.zeros_like(self.action)
        self.previous_soles = np.zeros((count, len(body.feet), 3))


class Measurements:
    """One moment of a batch of robots, in SI units, with a row per environment.

    Each is computed when first asked for. Position and velocity are the centre of mass's.
    """

    def __init__(self, body: Body, batch: Batch, memory: Memory, steered: bool) -> None:
        self.body, self.batch, self._memory, self._steered = body, batch, memory, steered
        self.phase = memory.phase
        """The stride clock, from 0 to 1."""
        self.command = memory.command
        """The velocity to keep: forward, sideways and turning."""
        self.action, self.previous_action = memory.action, memory.previous_action
        sensors = batch.bind("sensordata")
        self.velocity, self._touches = sensors[:, :3], sensors[:, 3:]
        self.position = batch.bind("subtree_com")[:, body.skeleton.root]

    @cached_property
    def attitude(self) -> np.ndarray:
        """The torso's rotation from its standing attitude, as matrices."""
        torso = self.body.skeleton.torso
        turned = (
            self.batch.bind("xmat")[:, torso].reshape(-1, 3)
            @ self.body.standing.xmat[torso].reshape(3, 3).T
        )
        return turned.reshape(-1, 3, 3)

    @cached_property
    def tilt(self) -> np.ndarray:
        """The torso's angle from upright, whatever its heading."""
        return np.arccos(np.minimum(np.maximum(self.attitude[:, 2, 2], -1), 1))

    @cached_property
    def heading(self) -> np.ndarray:
        """The direction that the torso faces, as a complex number of length 1."""
        if self.body.skeleton.planar:
            return np.ones(len(self.phase), complex)
        return np.exp(1j * np.arctan2(self.attitude[:, 1, 0], self.attitude[:, 0, 0]))

    @cached_property
    def spin(self) -> np.ndarray:
        """The torso's angular velocity, in the world's frame."""
        return self.batch.bind("cvel")[:, self.body.skeleton.torso, :3]

    @cached_property
    def velocity_error(self) -> np.ndarray:
        """The speed by which the command is missed. A steered robot's is in its own frame."""
        travel = _as_complex(self.velocity)
        return np.abs(
            (travel / self.heading if self._steered else travel) - _as_complex(self.command)
        )

    @cached_property
    def contact(self) -> np.ndarray:
        """Whether each foot is on the ground."""
        return self._touches[:, 1:] > 0

    @cached_property
    def other_contact(self) -> np.ndarray:
        """Whether anything but a foot is."""
        return self._touches[:, 0] > self._touches[:, 1:].sum(1)

    @cached_property
    def airborne(self) -> np.ndarray:
        return self._touches[:, 0] == 0

    @cached_property
    def rise(self) -> np.ndarray:
        """How far the centre of mass has risen since the robot was last on the ground."""
        return (self.position[:, 2] - self._memory.take_off_height) * self.airborne

    @cached_property
    def soles(self) -> np.ndarray:
        """Where each foot is, shape (environments, feet, 3)."""
        return self.batch.bind("site_xpos").take(self.body.soles, 1)

    @cached_property
    def foot_lead(self) -> np.ndarray:
        """How far each foot is ahead of its standing place under the body."""
        offset = _as_complex(self.soles - self.position[:, None]) / self.heading[:, None]
        return offset.real - self.body.standing_feet[:, 0]

    @cached_property
    def foot_reach(self) -> np.ndarray:
        """How far each foot is ahead of its hip."""
        hips = self.batch.bind("xanchor").take(self.body.hips, 1)
        return (_as_complex(self.soles - hips) / self.heading[:, None]).real

    @cached_property
    def foot_clearance(self) -> np.ndarray:
        return self.soles[..., 2]

    @cached_property
    def foot_speed(self) -> np.ndarray:
        """Each foot's speed over the ground during the last step."""
        return (
            np.abs(_as_complex(self.soles - self._memory.previous_soles)) / self.body.step_seconds
        )

    @cached_property
    def joint_offsets(self) -> np.ndarray:
        """How far each hinge or slide is from the standing pose."""
        index = self.body.model.jnt_qposadr[self.body.skeleton.simple_joints]
        return self.batch.bind("qpos")[:, index] - self.body.standing.qpos[index]

    @cached_property
    def power(self) -> np.ndarray:
        """The actuators' work per second in the last step; braking counts like driving."""
        travel = self.batch.bind("actuator_length") - self._memory.previous_lengths
        return np.abs(self._memory.force * travel).sum(1) / self.body.step_seconds


# Batch fills a field only if it was bound before the step.
FIELDS = (
    "sensordata",
    "subtree_com",
    "xmat",
    "cvel",
    "site_xpos",
    "xanchor",
    "actuator_length",
    "actuator_force",
)


def _as_complex(vectors: np.ndarray) -> np.ndarray:
    return vectors[..., 0] + 1j * vectors[..., 1]
