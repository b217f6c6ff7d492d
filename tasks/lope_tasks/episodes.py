"""How episodes start and end."""

import math

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat

import lope
from lope.sim import Ending, LocomotionSettings, Measurements, Start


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
