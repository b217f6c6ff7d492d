"""Terms for where the body goes and how it is held."""

import math
from typing import ClassVar

import numpy as np
from pydantic import PositiveFloat

from lope.sim import LocomotionSettings, Measurements, Term, bell, cone, row_means


class Speed(Term):
    """Keep the velocity that the task asks for."""

    name = "speed"
    margin: PositiveFloat = 0.4
    """The error at which the score reaches 0."""

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        return cone(now.velocity_error, self.margin * now.body.unit_speed)


class Roam(Term):
    """Move at the commanded speed or faster, in any direction."""

    name = "roam"

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        speed = np.hypot(now.velocity[:, 0], now.velocity[:, 1])
        wanted = np.hypot(now.command[:, 0], now.command[:, 1])
        return np.minimum(speed / np.maximum(wanted, 1e-6), 1)


class AlongX(Term):
    """Keep the commanded speed along x, whatever the motion along y."""

    name = "along_x"
    axis: ClassVar[int] = 0
    margin: PositiveFloat = 0.5
    """The error at which the score reaches 0. It falls with the error's square."""

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        error = (now.velocity[:, self.axis] - now.command[:, 0]) / now.body.unit_speed
        return np.maximum(1 - np.square(error / self.margin), 0)


class AlongY(AlongX):
    """Keep the commanded speed along y, whatever the motion along x."""

    name = "along_y"
    axis: ClassVar[int] = 1
    needs = ("steerable",)


class Turn(Term):
    """Keep the commanded turn rate."""

    name = "turn"
    needs = ("steerable",)
    margin: PositiveFloat = 0.3
    """The error at which the score reaches 0."""

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        return cone(now.spin[:, 2] - now.command[:, 2], self.margin / now.body.unit_time)


class Heading(Term):
    """Face along x."""

    name = "heading"
    needs = ("steerable",)
    degrees: PositiveFloat = 90.0
    """The angle at which the score reaches 0."""

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        return cone(np.angle(now.heading), math.radians(self.degrees))


class Goal(Term):
    """Be at the end of the task's route, or at the origin if it has none."""

    name = "goal"
    width: PositiveFloat = 2.0
    """The standard deviation of a Gaussian around the goal."""

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        offset = now.position[:, :2] / now.body.size - (task.route[-1] if task.route else 0)
        return np.exp(-0.5 * np.square(offset / self.width).sum(1))


class Upright(Term):
    """Hold the torso at its standing attitude."""

    name = "upright"
    needs = ("legged",)
    degrees: PositiveFloat = 35.0
    """The tilt at which the score reaches 0."""

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        return cone(now.tilt, math.radians(self.degrees))


class Tall(Term):
    """Do not crouch below the commanded height."""

    name = "tall"
    needs = ("legged",)
    width: PositiveFloat = 0.1
    """The drop of the centre of mass that halves the score."""

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        drop = np.maximum(now.body_height - now.height, 0)
        return bell(drop, self.width * now.body.size)


class Level(Term):
    """Hold the commanded height, neither above nor below."""

    name = "level"
    needs = ("legged",)
    width: PositiveFloat = 0.05
    """The error in the centre of mass's height that halves the score."""

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        return bell(now.height - now.body_height, self.width * now.body.size)


class Ride(Term):
    """Hold each hip at its standing height above the ground beneath its own foot. A torso on
    three legs or more then follows a slope."""

    name = "ride"
    needs = ("legged",)
    width: PositiveFloat = 0.15
    """The error that halves a hip's score."""

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        body, ground = now.body, now.soles[..., 2] - now.foot_clearance
        heights = now.physics.field("xanchor")[:, body.hips, 2] - ground
        error = heights - body.standing.xanchor[body.hips, 2]
        return row_means(bell(error, self.width * body.size))


class Pose(Term):
    """Keep the joints near the standing pose."""

    name = "pose"
    degrees: PositiveFloat = 25.0
    """The offset that halves a joint's score."""

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        return row_means(bell(now.joint_offsets, math.radians(self.degrees)))
