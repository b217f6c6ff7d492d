"""How the robot stands: its pose, its feet, the way it faces and its size."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import mujoco
import numpy as np

from lope.base.errors import LopeError, unknown
from lope.sim.robot.couplings import Couplings
from lope.sim.robot.feet import find_feet, find_sole, lowest_points
from lope.sim.robot.heading import find_heading
from lope.sim.robot.knees import bent_pose, find_knee_bend
from lope.sim.robot.poses import change_pose, choose_keyframe, natural_pose
from lope.sim.robot.settings import RobotSettings
from lope.sim.robot.skeleton import FREE, Skeleton
from lope.sim.robot.sources import compile_spec, named
from lope.sim.robot.upright import turn_robot
from lope.sim.scene import FLOOR


@dataclass
class Stance:
    model: mujoco.MjModel
    data: mujoco.MjData
    keyframe: str
    heading: float
    knee_bend: float
    feet: list[int]
    soles: list[np.ndarray]
    """The middle of each foot's underside, in the foot's own frame."""
    size: float
    """The height of the hips, or a swimmer's length."""


def stand(
    spec: mujoco.MjSpec,
    skeleton: Skeleton,
    keyframes: Mapping[str, np.ndarray],
    settings: RobotSettings,
) -> Stance:
    """Pose the robot on the floor at the origin, facing along x."""
    model, data = skeleton.model, mujoco.MjData(skeleton.model)
    mujoco.mj_forward(model, data)
    if not skeleton.swims and np.isinf(lowest_points(model, data)).all():
        raise LopeError(f"{settings.model} has no collision shapes; give at least its feet some")
    keyframe = settings.keyframe
    if keyframe is None:
        keyframe = choose_keyframe(skeleton, data, keyframes)
    if keyframe and keyframe not in keyframes:
        raise unknown("keyframe", keyframe, keyframes)
    data.qpos = keyframes[keyframe] if keyframe else natural_pose(skeleton, data)
    change_pose(skeleton, data.qpos, settings.pose)
    mujoco.mj_forward(model, data)

    if settings.feet is not None:
        feet = [model.body(named("body", name, spec.bodies).name).id for name in settings.feet]
    else:
        feet = [] if skeleton.swims else find_feet(skeleton, data)
    if not feet and not skeleton.swims:
        raise LopeError(
            "found no feet: in the standing pose no limb with a collision shape reaches the "
            "ground; give `feet`, or a `pose` or `keyframe`, in a YAML file for the robot"
        )
    soles = [find_sole(skeleton, data, foot) for foot in feet]
    heading = (
        find_heading(skeleton, data, feet, soles) if settings.heading is None else settings.heading
    )
    if heading:
        _turn(spec, skeleton, data, heading)
        model = skeleton.model = compile_spec(spec, settings.model)
    mujoco.mj_forward(model, data)
    bend = settings.knee_bend
    if bend is None:
        bend = find_knee_bend(skeleton, data, feet, soles, settings)
    if bend:
        bent = bent_pose(skeleton, data, feet, soles, bend)
        change_pose(skeleton, data.qpos, bent | settings.pose)
    _put_down(skeleton, data)
    hips = [skeleton.hip(foot, feet) for foot in feet]
    size = data.xanchor[hips, 2].mean() if feet else _length(model, data)
    return Stance(model, data, keyframe, heading, bend, feet, soles, float(size))


def _turn(spec: mujoco.MjSpec, skeleton: Skeleton, data: mujoco.MjData, degrees: float) -> None:
    half = math.radians(degrees) / 2
    turn = np.array([math.cos(half), 0, 0, math.sin(half)])
    if skeleton.model.jnt_type[0] == FREE:
        mujoco.mju_mulQuat(data.qpos[3:7], turn, data.qpos[3:7].copy())
    else:
        turn_robot(spec, skeleton, turn)


def _put_down(skeleton: Skeleton, data: mujoco.MjData) -> None:
    model = skeleton.model
    Couplings(skeleton).restore(data.qpos)
    mujoco.mj_forward(model, data)
    height = 0 if skeleton.swims else lowest_points(model, data).min()
    offset = np.r_[data.subtree_com[skeleton.root, :2], height]
    velocity = np.zeros(model.nv)
    velocity[skeleton.sliding_dofs] = np.linalg.lstsq(skeleton.slide_axes(data), -offset)[0]
    mujoco.mj_integratePos(model, data.qpos, velocity, 1)
    mujoco.mj_forward(model, data)


def _length(model: mujoco.MjModel, data: mujoco.MjData) -> float:
    centres, radii = data.geom_xpos[FLOOR + 1 :], model.geom_rbound[FLOOR + 1 :, None]
    return float(((centres + radii).max(0) - (centres - radii).min(0)).max())
