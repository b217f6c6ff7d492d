"""What each joint is for, judged by where it sits in the robot."""

from collections.abc import Collection, Sequence
from typing import Literal

import mujoco
import numpy as np

from lope.sim.robot.actuators import read_actuators
from lope.sim.robot.couplings import with_linkages
from lope.sim.robot.feet import lowest_points
from lope.sim.robot.skeleton import HINGE, Skeleton

Role = Literal["leg", "waist", "arm", "wheel", "body"]
"""An arm is any limb that the robot does not stand on, and a robot with no legs is all body."""

ROUNDNESS = 0.05  # of a wheel's radius
ENDLESS = 1000  # radians; files give a wheel a range such as -1e16 to 1e16


def find_roles(skeleton: Skeleton, feet: Sequence[int], wheels: Collection[str]) -> dict[int, Role]:
    model = skeleton.model
    chains = [set(skeleton.chain(foot)) for foot in feet]
    legs = with_linkages(skeleton, (body for foot in feet for body in skeleton.limb(foot, [*feet])))

    def role(joint: int) -> Role:
        body = model.jnt_bodyid[joint]
        carried = sum(body in chain for chain in chains)
        if model.joint(joint).name in wheels:
            return "wheel"
        if not feet:
            return "body"
        if body in legs or not set(feet).isdisjoint(skeleton.chain(body)):
            return "leg"
        return "waist" if carried or _limb_count(skeleton, body) > 1 else "arm"

    return {joint: role(joint) for joint in skeleton.joints.tolist()}


def _limb_count(skeleton: Skeleton, body: int) -> int:
    """How many chains of several joints branch off below this body. Fingers are too light."""
    model, least_mass = skeleton.model, 0.02 * skeleton.model.body_subtreemass[skeleton.root]
    below = {int(each) for each in model.jnt_bodyid if body in skeleton.chain(each)}
    heavy = {each for each in below if model.body_subtreemass[each] > least_mass}
    return len(heavy - {above for each in heavy for above in skeleton.chain(each)[1:]})


def find_wheels(skeleton: Skeleton, data: mujoco.MjData, feet: Sequence[int]) -> tuple[str, ...]:
    """Endless hinges that turn a round foot, unless the model holds them with a servo."""
    model = skeleton.model
    held = {each.joint for each in read_actuators(model) if each.kind == "servo"}
    return tuple(
        model.joint(joint).name
        for joint in skeleton.joints.tolist()
        if model.jnt_type[joint] == HINGE
        and (not model.jnt_limited[joint] or np.ptp(model.jnt_range[joint]) > ENDLESS)
        and joint not in held
        and not set(feet).isdisjoint(skeleton.chain(model.jnt_bodyid[joint]))
        and _rolls(skeleton, data, joint)
    )


def _rolls(skeleton: Skeleton, standing: mujoco.MjData, joint: int) -> bool:
    """Whether it lies level, and what it turns reaches equally low at any angle."""
    model, data = skeleton.model, mujoco.MjData(skeleton.model)
    turned = [
        each for each in range(model.nbody) if model.jnt_bodyid[joint] in skeleton.chain(each)
    ]
    radii = []
    for angle in range(6):
        data.qpos = standing.qpos
        data.qpos[model.jnt_qposadr[joint]] += angle
        mujoco.mj_kinematics(model, data)
        radii.append(data.xanchor[joint, 2] - lowest_points(model, data)[turned].min())
    is_level = abs(standing.xaxis[joint, 2]) < 0.5
    return bool(is_level and np.isfinite(radii).all() and np.ptp(radii) < ROUNDNESS * max(radii))
