"""Finding a standing pose: among the keyframes, or from the model's own pose."""

import math
from collections.abc import Mapping

import mujoco
import numpy as np

from lope.base.errors import LopeError
from lope.sim.robot.couplings import Couplings
from lope.sim.robot.feet import LEVEL, find_feet, find_sole, limb_ends, lowest_points, underside
from lope.sim.robot.skeleton import HINGE, SLIDE, Skeleton
from lope.sim.robot.sources import named

STANDING_NAMES = ("home", "stand", "standing", "default", "init")
# The hips' height as a share of the legs' length:
FOLDED, UNFOLDED = 0.35, 0.6


def choose_keyframe(
    skeleton: Skeleton, data: mujoco.MjData, keyframes: Mapping[str, np.ndarray]
) -> str:
    """A keyframe that is upright and tall, with the feet level. Names only set the order."""
    model = skeleton.model

    def shape(qpos: np.ndarray) -> tuple[np.ndarray, float, list[float]]:
        _pose(model, data, qpos)
        lowest = lowest_points(model, data)
        feet = [underside(skeleton, lowest, foot) for foot in find_feet(skeleton, data)]
        up = data.xmat[skeleton.torso, 6:].copy()
        return up, data.subtree_com[skeleton.root, 2] - lowest.min(), feet

    if skeleton.swims or not keyframes:
        return ""
    own_up, own_height, own_feet = shape(natural_pose(skeleton, data))
    for name in sorted(keyframes, key=lambda name: name.lower() not in STANDING_NAMES):
        up, height, feet = shape(keyframes[name])
        level = len(feet) >= max(1, len(own_feet)) and np.ptp(feet) < LEVEL * height
        alike = up @ own_up > math.cos(math.radians(15)) and height > 0.6 * own_height
        if level and (alike or name.lower() in STANDING_NAMES):
            return name
    return ""


def within_limits(skeleton: Skeleton) -> tuple[np.ndarray, np.ndarray]:
    """The model's own pose, and which simple joints were so far outside their limits that they
    went to the middle of them."""
    model, qpos = skeleton.model, skeleton.model.qpos0.copy()
    index, (low, high) = model.jnt_qposadr[skeleton.simple_joints], _limits(skeleton)
    within = qpos[index].clip(low, high)
    outside = np.abs(qpos[index] - within) > 0.05 * (high - low)
    qpos[index] = np.where(outside, (low + high) / 2, within)
    return qpos, outside


def natural_pose(skeleton: Skeleton, data: mujoco.MjData) -> np.ndarray:
    """The model's own pose, brought within the joints' limits, and raised if it lies folded."""
    model, (qpos, outside) = skeleton.model, within_limits(skeleton)
    _pose(model, data, model.qpos0)
    ends = _Ends(skeleton, data, limb_ends(skeleton, lowest_points(model, data)))
    before = ends.at(model.qpos0)
    if outside.any():  # A knee that must bend takes the foot along; the hip brings it back.
        ends.move(qpos, before, axes=[0, 1], movable=~outside)
    Couplings(skeleton, held=skeleton.simple_joints[outside].tolist()).restore(qpos)

    _pose(model, data, qpos)
    if skeleton.swims or not (feet := find_feet(skeleton, data)):
        return qpos
    ends = _Ends(skeleton, data, feet)
    soles, hips = ends.at(qpos), [skeleton.hip(foot, feet) for foot in feet]
    legs = [data.xanchor[skeleton.leg(foot, feet)] for foot in feet]
    lengths = [
        np.linalg.norm(np.diff([*leg, sole], axis=0), axis=1).sum()
        for leg, sole in zip(legs, soles, strict=True)
    ]
    if np.mean(data.xanchor[hips, 2] - soles[:, 2]) < FOLDED * np.mean(lengths):
        soles[:, 2] = data.xanchor[hips, 2].mean() - UNFOLDED * np.mean(lengths)
        ends.move(qpos, soles, axes=[0, 1, 2], movable=np.ones_like(outside))
    return qpos


def change_pose(skeleton: Skeleton, qpos: np.ndarray, pose: Mapping[str, float]) -> None:
    """Set these joints, in degrees or metres. Those that are coupled to them follow."""
    model = skeleton.model
    joints = [named("joint", name, map(model.joint, range(model.njnt))).id for name in pose]
    for joint, (name, value) in zip(joints, pose.items(), strict=True):
        if model.jnt_type[joint] not in (HINGE, SLIDE):
            raise LopeError(f"robot.pose sets hinges and slides, and {name!r} is neither")
        is_hinge = model.jnt_type[joint] == HINGE
        qpos[model.jnt_qposadr[joint]] = math.radians(value) if is_hinge else value
    Couplings(skeleton, held=joints).restore(qpos)


def _pose(model: mujoco.MjModel, data: mujoco.MjData, qpos: np.ndarray) -> None:
    data.qpos = qpos
    mujoco.mj_forward(model, data)


def _limits(skeleton: Skeleton) -> np.ndarray:
    model, joints = skeleton.model, skeleton.simple_joints
    return np.where(
        model.jnt_limited[joints, None], model.jnt_range[joints], [-2 * np.pi, 2 * np.pi]
    ).T


class _Ends:
    """The points of some bodies that are lowest in `data`'s present pose."""

    def __init__(self, skeleton: Skeleton, data: mujoco.MjData, bodies: list[int]) -> None:
        self.skeleton, self.data, self.bodies = skeleton, data, bodies
        self.couplings = Couplings(skeleton)
        self.points = np.reshape([find_sole(skeleton, data, body) for body in bodies], (-1, 3, 1))

    def at(self, qpos: np.ndarray) -> np.ndarray:
        """Where they are once the coupled joints have followed."""
        self.data.qpos = qpos
        self.couplings.restore(self.data.qpos)
        mujoco.mj_kinematics(self.skeleton.model, self.data)
        rotations = self.data.xmat[self.bodies].reshape(-1, 3, 3)
        return self.data.xpos[self.bodies] + (rotations @ self.points)[..., 0]

    def move(
        self, qpos: np.ndarray, wanted: np.ndarray, axes: list[int], movable: np.ndarray
    ) -> None:
        """Change `qpos` by Gauss-Newton steps, with a slight pull toward where it started."""
        index = self.skeleton.model.jnt_qposadr[self.skeleton.simple_joints][movable]
        start, nudges = qpos[index], 1e-6 * np.eye(len(qpos))[index]
        for _ in range(20 if len(index) and self.bodies else 0):
            here = self.at(qpos)
            jacobian = (
                np.array([(self.at(qpos + each) - here)[:, axes].ravel() for each in nudges]).T
                / 1e-6
            )
            pull = 0.1 * np.abs(jacobian).max(initial=1e-6)
            errors = np.r_[(wanted - here)[:, axes].ravel(), pull * (start - qpos[index])]
            step = np.linalg.lstsq(np.vstack([jacobian, pull * np.eye(len(index))]), errors)[0]
            qpos[index] = (qpos[index] + step / 2).clip(*_limits(self.skeleton)[:, movable])
