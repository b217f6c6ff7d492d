"""How episodes start and end."""

import math
from typing import Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat

import lope
from lope.sim import Body, Ending, LocomotionSettings, Measurements, Start

POSES_TO_DRAW = 12


class Standing(Start):
    """Start near the standing pose."""

    name = "standing"
    noise: NonNegativeFloat = 0.05
    """The spread of the first joint angles and rates, in radians and radians per second."""

    def __call__(self, now: Measurements, task: LocomotionSettings, rows: np.ndarray) -> None:
        body, field = now.body, now.physics.field
        angles, rates = self.noise * now.rng.uniform(-1, 1, (2, len(rows), body.model.nv))
        lifted = body.standing.qpos + self.noise * body.lift
        field("qpos")[rows] = lifted + angles @ body.nudges
        field("qvel")[rows] = rates * body.nudges.sum(1)
        field("act")[rows] = body.standing.act


class Fallen(Start):
    """Lay the robot down with its limbs in disorder: a tall one in any direction, and a long one
    on a side, its back or its belly."""

    name = "fallen"
    needs = ("legged",)
    degrees: NonNegativeFloat = 90.0
    """How far a joint may be from the standing pose, within its range."""
    belly_share: float = Field(default=0.2, ge=0, le=1)
    """The share of a long robot's starts that are on its belly."""
    partway_share: float = Field(default=0.0, ge=0, le=1)
    """The share of starts that are only some of the way from standing, in tilt and in pose."""
    training_partway_share: float = Field(default=0.5, ge=0, le=1)
    """That share in training. A robot that has never stood settles for kneeling."""

    def in_training(self) -> Self:
        return self.model_copy(update={"partway_share": self.training_partway_share})

    def __call__(self, now: Measurements, task: LocomotionSettings, rows: np.ndarray) -> None:
        body, qpos = now.body, now.physics.field("qpos")
        columns = body.model.jnt_qposadr[body.posed_joints]
        standing = body.standing.qpos[columns]
        least, most = self._joint_bounds(body) - standing
        for row in rows:
            way = now.rng.random() if now.rng.random() < self.partway_share else 1
            turned = body.poser.turned(qpos[row], way * self._draw_rotation(now))
            drawn = np.tile(turned, (POSES_TO_DRAW, 1))
            offsets = now.rng.uniform(least, most, (POSES_TO_DRAW, len(columns)))
            drawn[:, columns] = standing + way * offsets
            possible = [pose for pose in drawn if not body.poser.is_tangled(pose)] or [turned]
            lowest = max(possible, key=body.poser.clearance)  # A limp robot is not propped up.
            qpos[row] = body.moved(lowest, [0, 0, -body.poser.clearance(lowest)])

    def _joint_bounds(self, body: Body) -> np.ndarray:
        model, joints = body.model, body.posed_joints
        columns, dofs = model.jnt_qposadr[joints], model.jnt_dofadr[joints]
        reach = math.radians(self.degrees) * body.nudges[dofs, columns]
        around = body.standing.qpos[columns] + [-reach, reach]
        return np.where(model.jnt_limited[joints], around.clip(*model.jnt_range[joints].T), around)

    def _draw_rotation(self, now: Measurements) -> np.ndarray:
        """One about a level axis, which leaves the robot's length level."""
        is_long, planar = "many-legged" in now.body.tags, now.body.skeleton.planar
        if is_long and now.rng.random() < self.belly_share:
            return np.zeros(3)
        least, most = (80, 100) if not is_long else (160, 180) if planar else (80, 180)
        bearing = 90 if planar else now.rng.uniform(-1, 1) * (15 if is_long else 90)
        axis = np.array([math.cos(math.radians(bearing)), math.sin(math.radians(bearing)), 0])
        return axis * now.rng.choice([-1, 1]) * math.radians(now.rng.uniform(least, most))

    def verify_task(self, task: LocomotionSettings) -> None:
        for name in (Tilt.name, Low.name, BodyContact.name):
            if task.endings.get(name) is not None:
                raise lope.LopeError(f"it would end at once; set task.endings.{name}=null")


class AnyHeading(Start):
    """Turn the robot to face a random direction."""

    name = "any_heading"
    needs = ("steerable",)

    def __call__(self, now: Measurements, task: LocomotionSettings, rows: np.ndarray) -> None:
        qpos = now.physics.field("qpos")
        for row, angle in zip(rows, now.rng.uniform(-np.pi, np.pi, len(rows)), strict=True):
            qpos[row] = now.body.poser.turned(qpos[row], np.array([0, 0, angle]))


class Tilt(Ending):
    """The robot has fallen when its torso tilts too far."""

    name = "tilt"
    needs = ("legged",)
    degrees: PositiveFloat = 50.0
    """The tilt that counts as a fall."""

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        return now.tilt > math.radians(self.degrees)


class Low(Ending):
    """The robot has fallen when its centre of mass is too low."""

    name = "low"
    needs = ("legged",)
    share: NonNegativeFloat = 0.5
    """The share of its standing height that counts as a fall."""

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        return now.height < self.share * now.body.standing_height


class BodyContact(Ending):
    """The robot has fallen when anything but a foot touches the ground."""

    name = "body_contact"
    needs = ("legged",)

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        return now.other_contact


class GoalReached(Ending):
    """The robot is done when it gets to the end of the task's route."""

    name = "goal"
    is_fall = False
    radius: PositiveFloat = 1.0
    """How near it must come."""

    def verify_task(self, task: LocomotionSettings) -> None:
        if not task.route:
            raise lope.LopeError("there is no goal to reach: give task.route")

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        offset = now.position[:, :2] / now.body.size - task.route[-1]
        return np.linalg.norm(offset, axis=1) < self.radius
