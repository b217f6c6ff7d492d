"""The rules for a drive's values, from what standing and stepping ask of each joint."""

import math
from collections.abc import Mapping, Sequence

import mujoco
import numpy as np

from lope.sim.robot.actuators import Actuator
from lope.sim.robot.roles import Role
from lope.sim.robot.skeleton import SLIDE, Skeleton
from lope.sim.robot.stance import Stance

STIFFNESS_PER_TORQUE = 1.2  # per radian
LARGEST_SAG = 0.15  # radians, under the robot's weight
SMALL_ERROR = 0.2  # radians; a servo that saturates within this is too stiff to explore with
LARGEST_ERROR = 2.0  # radians, between a servo and its target
DAMPING_RATIO = 0.35
# In degrees. A wider reach allows more, and takes longer to learn with.
REACH: Mapping[Role, float] = {"leg": 35, "waist": 10, "arm": 10, "body": 60, "wheel": 60}
BIPED_SWING_REACH, BIPED_SIDEWAYS_REACH = 45.0, 20.0


class Demands:
    """The rules count a slide's travel in half leg lengths, as they count a hinge's in radians."""

    def __init__(
        self,
        skeleton: Skeleton,
        stance: Stance,
        roles: Mapping[int, Role],
        gravity: float,
        swing_reach: float | None,
    ) -> None:
        self.model, self.data, self.size = stance.model, stance.data, stance.size
        self.roles, self.feet, self.swing_reach = roles, len(stance.feet), swing_reach
        self.unit_time = math.sqrt(stance.size / gravity)
        self.weight = self.model.body_subtreemass[skeleton.root] * gravity
        self.loads = self.data.qfrc_bias.copy()
        """What each dof must exert while the feet share the robot's weight equally."""
        for foot, sole in zip(stance.feet, stance.soles, strict=True):
            point = self.data.xpos[foot] + self.data.xmat[foot].reshape(3, 3) @ sole
            support = np.array([0, 0, -self.weight / self.feet])
            mujoco.mj_applyFT(self.model, self.data, support, np.zeros(3), point, foot, self.loads)

    def role(self, actuator: Actuator) -> Role:
        return "body" if actuator.joint is None else self.roles.get(actuator.joint, "body")

    def torque_limit(self, actuator: Actuator) -> float:
        """Four times a leg's share of the weight, at a lever of its length."""
        return 4 * self.weight * self.size / max(self.feet, 2) / self._lever(actuator)

    def stiff_servos(self, actuators: Sequence[Actuator]) -> set[int]:
        """Gains are chosen as a set, so where a quarter of them are too stiff, all are unfit."""
        servos = {
            index: each
            for index, each in enumerate(actuators)
            if each.kind == "servo" and each.joint is not None
        }
        stiff = {
            index
            for index, each in servos.items()
            if SMALL_ERROR * self._lever(each) * each.stiffness > each.torque_limit
        }
        return set(servos) if 4 * len(stiff) >= len(servos) else stiff

    def working_torque(self, actuator: Actuator) -> float:
        """The most that its gains ever ask for, which a placeholder of a limit is far beyond."""
        asked = {
            "servo": actuator.stiffness * LARGEST_ERROR * self._lever(actuator),
            "velocity servo": actuator.damping * actuator.speed_limit,
        }
        return min(actuator.torque_limit, asked.get(actuator.kind, math.inf))

    def speed_gain(self, actuator: Actuator) -> float:
        """A velocity servo exerts all that is of use when it is off by half its top speed."""
        useful = min(actuator.torque_limit, self.torque_limit(actuator))
        return 2 * useful / min(actuator.speed_limit, self.top_speed(actuator))

    def stiffness(self, actuator: Actuator, torque_limit: float) -> float:
        if actuator.joint is None:
            return actuator.stiffness
        lever, dof = self._lever(actuator), self.model.jnt_dofadr[actuator.joint]
        # Some files give limits far beyond any use, so the body's scale caps the gain.
        most = max(
            5 * self.weight * self.size / lever**2, 16 * self._inertia(dof) / self.unit_time**2
        )
        to_stand = min(abs(self.loads[dof]) / LARGEST_SAG, torque_limit / SMALL_ERROR) / lever
        return max(min(STIFFNESS_PER_TORQUE * torque_limit / lever, most), to_stand)

    def damping(self, actuator: Actuator, stiffness: float) -> float:
        """Enough for the joint under load, and for its limb when that swings freely."""
        if actuator.joint is None:
            return actuator.damping
        inertia = self._inertia(self.model.jnt_dofadr[actuator.joint])
        swinging = 2 * DAMPING_RATIO * math.sqrt(stiffness * inertia)
        return max(0.1 * stiffness * self.unit_time, swinging)

    def has_reach(self, actuator: Actuator) -> bool:
        """A servo on a slide or a tendon uses its whole range."""
        return actuator.joint is not None and not self._slides(actuator)

    def reach(self, actuator: Actuator) -> float:
        role = self.role(actuator)
        if role != "leg" or actuator.joint is None:
            return REACH[role]
        swings = abs(self.data.xaxis[actuator.joint, 1]) > 0.7 or self._is_ball(actuator)
        if swings and self.swing_reach:
            return self.swing_reach
        if self.feet > 2:
            return REACH[role]
        return BIPED_SWING_REACH if swings else BIPED_SIDEWAYS_REACH

    def top_speed(self, actuator: Actuator) -> float:
        """A wheel's is that of rolling at 2 sqrt(gL)."""
        if self.role(actuator) == "wheel":
            return 2 * self.size / self.unit_time / self.data.xanchor[actuator.joint, 2]
        return 1.5 * self._lever(actuator) / self.unit_time

    def _inertia(self, dof: int) -> float:
        return float(1 / self.model.dof_invweight0[dof])

    def _is_ball(self, actuator: Actuator) -> bool:
        return bool(self.model.jnt_type[actuator.joint] == mujoco.mjtJoint.mjJNT_BALL)

    def _slides(self, actuator: Actuator) -> bool:
        return bool(actuator.joint is not None and self.model.jnt_type[actuator.joint] == SLIDE)

    def _lever(self, actuator: Actuator) -> float:
        return self.size / 2 if self._slides(actuator) else 1.0
