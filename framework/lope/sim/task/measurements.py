"""What every robot offers to tasks."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from lope.base.state import Stateful
from lope.sim.height_field import CURRICULUM, SCALES, nearest_scale
from lope.sim.physics import Physics
from lope.sim.robot.body import Body

EDGE_MARGIN = 0.25  # of L: about as far as a foot swings in one step


class Memory(Stateful):
    """What robots remember besides the physics, with a row each. Pieces add arrays by name."""

    def __init__(self, body: Body, count: int) -> None:
        self.command = np.full((count, 3), np.nan)
        self.foot_phases = np.full((count, len(body.feet)), np.nan)
        self.period = np.full(count, np.nan)
        self.duty = np.full(count, np.nan)
        self.body_height = np.full(count, np.nan)
        self.jump_height = np.full(count, np.nan)

        self.elapsed = np.zeros(count, int)
        self.phase = np.zeros(count)
        self.take_off_height = np.zeros(count)
        self.action = np.zeros((count, body.model.nu))
        self.previous_action = np.zeros_like(self.action)
        self.drive = np.zeros_like(self.action)
        self.force = np.zeros_like(self.action)
        self.previous_lengths = np.zeros_like(self.action)
        self.previous_soles = np.zeros((count, len(body.feet), 3))

    def add(self, name: str, first: ArrayLike) -> None:
        vars(self).setdefault(name, np.repeat(np.asarray(first)[None], len(self.phase), 0))

    def __getitem__(self, name: str) -> np.ndarray:
        return vars(self)[name]

    def __contains__(self, name: str) -> bool:
        return name in vars(self)


class Measurements:
    """One moment of a batch of robots, in SI units, with a row per robot.

    Each is computed when first asked for. Position and velocity are the centre of mass's.
    """

    def __init__(
        self, body: Body, physics: Physics, memory: Memory, rng: np.random.Generator, steered: bool
    ) -> None:
        self.body, self.physics, self.memory, self.steered = body, physics, memory, steered
        self.rng = rng
        """What a piece draws from, so that a seed repeats it."""

        self.command = memory.command
        """The velocity to keep: forward, sideways and turning."""
        self.period, self.duty = memory.period, memory.duty
        """The seconds that a stride should take, and each foot's share of them on the ground."""
        self.foot_phases = memory.foot_phases
        """How far each foot's phase is ahead of the stride clock."""
        self.body_height, self.jump_height = memory.body_height, memory.jump_height
        """The `height` to hold, and the `rise` to reach."""

        self.elapsed = memory.elapsed
        """The steps since the episode began."""
        self.phase = memory.phase
        """The stride clock, from 0 to 1."""
        self.action, self.previous_action = memory.action, memory.previous_action
        self.drive = memory.drive
        """The action as it reaches the actuators."""
        sensors = physics.field("sensordata")
        self.velocity, self._touches = sensors[:, :3], sensors[:, 3:]
        self.position = physics.field("subtree_com")[:, body.skeleton.root]

    def ground(self, places: np.ndarray) -> np.ndarray:
        """The ground's height at places x + iy, which have a row per robot."""
        if self.body.terrain is None:
            return np.zeros(places.shape)
        return (self.body.terrain.at(places).T * self._terrain_scales).T

    @cached_property
    def _terrain_scales(self) -> np.ndarray:
        return SCALES[nearest_scale(self.level(CURRICULUM))]

    def _above_ground(self, points: np.ndarray) -> np.ndarray:
        if self.body.terrain is None:
            return points[..., 2]
        return points[..., 2] - self.ground(_as_complex(points))

    @cached_property
    def height(self) -> np.ndarray:
        """Of the centre of mass, above the ground beneath it."""
        return self._above_ground(self.position)

    @cached_property
    def at_edge(self) -> np.ndarray:
        """Whether the body or a foot has reached the edge of the terrain."""
        if self.body.terrain is None:
            return np.zeros(len(self.phase), bool)
        places = _as_complex(np.concatenate([self.position[:, None], self.soles], 1))
        inside = self.body.terrain.covers(places, EDGE_MARGIN * self.body.size)
        return np.count_nonzero(~inside, 1) > 0

    def level(self, curriculum: str) -> np.ndarray:
        """Each robot's level in a curriculum, from 0 to 1; without that curriculum, 1."""
        name = f"level/{curriculum}"
        return self.memory[name] if name in self.memory else np.ones(len(self.phase))

    @cached_property
    def told_to_stand(self) -> np.ndarray:
        """Whether a steered robot is asked for no velocity, no turn and no jump."""
        if not self.steered:
            return np.zeros(len(self.phase), bool)
        return ~self.command.any(1) & (self.jump_height == 0)

    @cached_property
    def stride_phases(self) -> np.ndarray:
        """Where each foot should be in its stride: it lands at 0 and lifts at `duty`."""
        return (self.phase[:, None] + self.foot_phases) % 1

    @cached_property
    def attitude(self) -> np.ndarray:
        """The torso's rotation from its standing attitude, as matrices."""
        torso = self.body.skeleton.torso
        turned = (
            self.physics.field("xmat")[:, torso].reshape(-1, 3)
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
        return self.physics.field("cvel")[:, self.body.skeleton.torso, :3]

    @cached_property
    def _travel(self) -> np.ndarray:
        """The level velocity in the command's frame, which for a steered robot is its own."""
        travel = _as_complex(self.velocity)
        return travel / self.heading if self.steered else travel

    @cached_property
    def velocity_error(self) -> np.ndarray:
        """The speed by which the command is missed."""
        return np.abs(self._travel - _as_complex(self.command))

    @cached_property
    def headway(self) -> np.ndarray:
        """The speed in the commanded direction, or 0 where there is none."""
        return (self._travel * np.sign(_as_complex(self.command)).conj()).real

    @cached_property
    def contact(self) -> np.ndarray:
        """Whether each foot is on the ground."""
        return self._touches @ self.body.foot_sensors > 0

    @cached_property
    def other_contact(self) -> np.ndarray:
        """Whether anything but a foot is. A shin may graze it while its own foot is down."""
        of_legs = self._touches[:, 1 : 1 + len(self.body.feet)]
        of_feet = self._touches @ self.body.foot_sensors  # With those of a linkage's other link.
        return self._touches[:, 0] > np.maximum(of_legs * self.contact, of_feet).sum(1)

    @cached_property
    def airborne(self) -> np.ndarray:
        return self._touches[:, 0] == 0

    @cached_property
    def rise(self) -> np.ndarray:
        """How far the centre of mass has risen since the robot was last on the ground.

        Ground that falls away beneath it adds nothing, so a step off a ledge is no jump.
        """
        return (self.position[:, 2] - self.memory.take_off_height) * self.airborne

    @cached_property
    def soles(self) -> np.ndarray:
        """Where each foot is, shape (environments, feet, 3)."""
        soles = self.physics.field("site_xpos").take(self.body.soles, 1)
        if self.body.settings.wheels:
            soles[..., 2] -= self.body.wheel_radii
        return soles

    @cached_property
    def foot_places(self) -> np.ndarray:
        """Where each foot is from the centre of mass, as ahead + i left."""
        return _as_complex(self.soles - self.position[:, None]) / self.heading[:, None]

    @cached_property
    def foot_lead(self) -> np.ndarray:
        """How far each foot is ahead of its standing place under the body."""
        return self.foot_places.real - self.body.standing_feet[:, 0]

    @cached_property
    def foot_reach(self) -> np.ndarray:
        """How far each foot is ahead of its hip."""
        hips = self.physics.field("xanchor").take(self.body.hips, 1)
        return (_as_complex(self.soles - hips) / self.heading[:, None]).real

    @cached_property
    def foot_clearance(self) -> np.ndarray:
        """How far each foot is above the ground beneath it."""
        return self._above_ground(self.soles)

    @cached_property
    def foot_speed(self) -> np.ndarray:
        """Each foot's speed over the ground during the last step."""
        return np.abs(_as_complex(self.soles - self.memory.previous_soles)) / self.body.step_seconds

    @cached_property
    def joint_offsets(self) -> np.ndarray:
        """How far each hinge or slide is from the standing pose."""
        index = self.body.model.jnt_qposadr[self.body.posed_joints]
        return self.physics.field("qpos")[:, index] - self.body.standing.qpos[index]

    @cached_property
    def joint_speeds(self) -> np.ndarray:
        """How fast each of those joints moves."""
        index = self.body.model.jnt_dofadr[self.body.posed_joints]
        return np.abs(self.physics.field("qvel").take(index, 1))

    @cached_property
    def load(self) -> np.ndarray:
        """Each actuator's torque as a share of this episode's limit, or 0 if it has none.
        Near its speed limit a motor runs out of voltage first, and then it is the share of that."""
        force, (per_force, per_speed) = self.memory.force, self.body.voltage_shares
        if "strength" in self.memory:
            force = force / self.memory["strength"][:, None]
        voltage = force * per_force + self.physics.field("qvel") @ per_speed
        load = np.maximum(np.abs(force) / self.body.force_limits, np.abs(voltage))
        return np.minimum(load, 1)  # A joint's own limit cuts the torque only after this reading.

    @cached_property
    def power(self) -> np.ndarray:
        """The actuators' work per second in the last step; braking counts like driving."""
        travel = self.physics.field("actuator_length") - self.memory.previous_lengths
        return np.abs(self.memory.force * travel).sum(1) / self.body.step_seconds


# The physics fills a field only if it was named before the step.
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
