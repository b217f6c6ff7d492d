"""Bending a biped's straight knees, which could neither push off nor absorb a landing."""

import math
from collections.abc import Sequence

import mujoco
import numpy as np

from lope.sim.robot.roles import find_wheels
from lope.sim.robot.settings import RobotSettings
from lope.sim.robot.skeleton import HINGE, Skeleton

USUAL_BEND, STRAIGHT = 30.0, 15.0  # degrees


def find_knee_bend(
    skeleton: Skeleton,
    data: mujoco.MjData,
    feet: Sequence[int],
    soles: Sequence[np.ndarray],
    settings: RobotSettings,
) -> float:
    """The degrees to bend by: none, unless the robot stands on two straight legs, in a
    pose that the user did not choose."""
    legs = [_Leg(skeleton, data, foot, feet, sole) for foot, sole in zip(feet, soles, strict=True)]
    if len(legs) != 2 or not all(leg.has_knee and leg.bend() < STRAIGHT for leg in legs):
        return 0.0
    posed = {skeleton.model.joint(joint).name for leg in legs for joint in leg.joints}
    if settings.keyframe is not None or not posed.isdisjoint(settings.pose):
        return 0.0
    apart = abs(legs[0].points[0, 0] - legs[1].points[0, 0])
    return USUAL_BEND if apart < 0.2 * sum(legs[0].lengths()) else 0.0


def bent_pose(
    skeleton: Skeleton,
    data: mujoco.MjData,
    feet: Sequence[int],
    soles: Sequence[np.ndarray],
    degrees: float,
) -> dict[str, float]:
    """Degrees by joint. Each foot stays level, and under its hip."""
    model, pose = skeleton.model, {}
    for foot, sole in zip(feet, soles, strict=True):
        leg = _Leg(skeleton, data, foot, feet, sole)
        if not leg.has_knee:
            continue
        thigh, shin = leg.lengths()
        turns = math.radians(degrees) * np.array([-shin, thigh + shin, -thigh]) / (thigh + shin)
        turns *= leg.knee_direction()
        for joint, turn in zip(leg.joints, turns, strict=False):  # It may have no ankle.
            angle = data.qpos[model.jnt_qposadr[joint]] + turn * np.sign(data.xaxis[joint, 1])
            limits = model.jnt_range[joint] if model.jnt_limited[joint] else (None, None)
            pose[model.joint(joint).name] = math.degrees(np.clip(angle, *limits))
    return pose


class _Leg:
    """Hip, knee and ankle: the first hinges that swing a foot forward."""

    def __init__(
        self,
        skeleton: Skeleton,
        data: mujoco.MjData,
        foot: int,
        feet: Sequence[int],
        sole: np.ndarray,
    ) -> None:
        model = skeleton.model
        self.model, self.data = model, data
        hip = skeleton.hip(foot, list(feet))
        self.joints = [
            joint
            for joint in skeleton.joints
            if joint >= hip
            and model.jnt_bodyid[joint] in skeleton.chain(foot)
            and model.jnt_type[joint] == HINGE
            and abs(data.xaxis[joint, 1]) > 0.7
        ][:3]
        wheels = find_wheels(skeleton, data, [foot])
        self.has_knee = len(self.joints) > 1 and model.joint(self.joints[1]).name not in wheels
        on_ground = data.xpos[foot] + data.xmat[foot].reshape(3, 3) @ sole
        self.points = np.array([*data.xanchor[self.joints], on_ground])[:3, [0, 2]]

    def lengths(self) -> np.ndarray:
        return np.linalg.norm(np.diff(self.points, axis=0), axis=1)

    def bend(self) -> float:
        thigh, shin = np.diff(self.points, axis=0) @ [1, 1j]
        return abs(math.degrees(np.angle(shin * thigh.conjugate())))

    def knee_direction(self) -> int:
        """1 where the knee comes forward, as a person's does; -1 if it has more room backward."""
        model, knee = self.model, self.joints[1]
        room = model.jnt_range[knee] - self.data.qpos[model.jnt_qposadr[knee]]
        forward = room.sum() * np.sign(self.data.xaxis[knee, 1])
        return -1 if model.jnt_limited[knee] and forward < -0.1 else 1
