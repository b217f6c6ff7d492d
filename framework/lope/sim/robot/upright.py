"""Which way is up in a model, and turning it so that this is z."""

from collections.abc import Iterable, Mapping

import mujoco
import numpy as np

from lope.base.errors import LopeError
from lope.sim.robot.couplings import with_linkages
from lope.sim.robot.feet import find_feet, find_sole, limb_ends, lowest_points, world_point
from lope.sim.robot.poses import change_pose, within_limits
from lope.sim.robot.settings import Axis, RobotSettings
from lope.sim.robot.skeleton import FREE, Skeleton

# In order of preference.
AXES: dict[Axis, tuple[int, int, int]] = {
    "z": (0, 0, 1),
    "y": (0, 1, 0),
    "-y": (0, -1, 0),
    "x": (1, 0, 0),
    "-x": (-1, 0, 0),
    "-z": (0, 0, -1),
}
# Of the limbs' mass. A robot drawn with its legs spread flat has half of them to either side.
MOST_OF_THE_LIMBS = 0.55


def level_gravity(spec: mujoco.MjSpec) -> Axis:
    """Point gravity along -z and turn the floor with it. Returns the axis that was up."""
    gravity = np.array(spec.option.gravity)
    up = max(AXES, key=lambda axis: -gravity @ AXES[axis])
    spec.option.gravity = [0, 0, -np.linalg.norm(gravity)]
    if up != "z":
        for geom in spec.worldbody.geoms:
            geom.quat = _product(_turn_to_z(up), _orientation(spec, geom))
            geom.alt.type = mujoco.mjtOrientation.mjORIENTATION_QUAT
    return up


def find_up(skeleton: Skeleton, settings: RobotSettings) -> Axis:
    """z, unless the robot clearly stands along another axis: a URDF cannot say which it is."""
    if skeleton.swims or skeleton.model.jnt_type[0] != FREE:
        return "z"
    qpos, _ = within_limits(skeleton)
    change_pose(skeleton, qpos, settings.pose)
    if _legs_beneath(skeleton, qpos, "z")[0] >= MOST_OF_THE_LIMBS:
        return "z"
    legs = {axis: _legs_beneath(skeleton, qpos, axis) for axis in AXES}
    best = max(AXES, key=lambda axis: legs[axis][0])
    share, count = legs[best]
    if best == "z" or share < MOST_OF_THE_LIMBS:
        return "z"
    if count == 1:  # A hopper on its side has the shape of a snake.
        raise LopeError(
            f"{settings.model} seems to lie on its side: set robot.up={best} to stand it up, "
            "or robot.up=z to leave it so"
        )
    return best


def stand_up(
    spec: mujoco.MjSpec, skeleton: Skeleton, keyframes: Mapping[str, np.ndarray], up: Axis
) -> None:
    turn_robot(spec, skeleton, _turn_to_z(up))
    if skeleton.model.jnt_type[0] == FREE:
        for qpos in keyframes.values():
            qpos[3:7] = _product(_turn_to_z(up), qpos[3:7])


def turn_robot(spec: mujoco.MjSpec, skeleton: Skeleton, turn: np.ndarray) -> None:
    """Turn the root body in place, about the world's axes."""
    root = spec.body(skeleton.model.body(skeleton.root).name)
    own, in_world = _orientation(spec, root), skeleton.model.body_quat[skeleton.root]
    # `own` is relative to any <frame> around the body.
    root.quat = _product(own, in_world * [1, -1, -1, -1], turn, in_world)
    root.alt.type = mujoco.mjtOrientation.mjORIENTATION_QUAT


def _legs_beneath(skeleton: Skeleton, qpos: np.ndarray, up: Axis) -> tuple[float, int]:
    """With that axis up: the legs' share of the limbs' mass, and their number. Legs point down,
    and have the centre of mass over their feet."""
    model, data = skeleton.model, mujoco.MjData(skeleton.model)
    data.qpos = qpos
    data.qpos[3:7] = _product(_turn_to_z(up), data.qpos[3:7])
    mujoco.mj_forward(model, data)
    ends = limb_ends(skeleton, lowest_points(model, data))
    feet = find_feet(skeleton, data) if ends else []
    if not feet:
        return 0, 0
    limbs = {end: skeleton.limb(end, ends) for end in ends}
    soles = np.array([world_point(data, foot, find_sole(skeleton, data, foot)) for foot in feet])
    reaches = soles - data.xanchor[[skeleton.hip(foot, feet) for foot in feet]]
    points_down = -reaches[:, 2] > 0.5 * np.linalg.norm(reaches, axis=1)
    offsets = soles - data.subtree_com[skeleton.root]
    overhang = np.maximum(offsets.min(0), -offsets.max(0))[:2].max()
    if not points_down.all() or overhang > 0.3 * -offsets[:, 2].min():
        return 0, 0
    on_feet = [end for end in ends if not set(feet).isdisjoint(skeleton.chain(end))]
    in_legs = with_linkages(skeleton, (body for end in on_feet for body in limbs[end]))

    def mass(some: Iterable[int]) -> float:
        return sum(model.body_mass[limbs[end]].sum() for end in some)

    return mass(in_legs.intersection(ends)) / mass(ends), len(feet)


def _turn_to_z(up: Axis) -> np.ndarray:
    turn = np.zeros(4)
    mujoco.mju_quatZ2Vec(turn, np.array(AXES[up], float))
    return turn * [1, -1, -1, -1]


def _orientation(spec: mujoco.MjSpec, element: mujoco.MjsBody | mujoco.MjsGeom) -> np.ndarray:
    if element.alt.type == mujoco.mjtOrientation.mjORIENTATION_QUAT:
        return element.quat / np.linalg.norm(element.quat)
    compiler = element.compiler
    return np.array(spec.resolve_orientation(compiler.degree, compiler.eulerseq, element.alt))


def _product(*quaternions: np.ndarray) -> np.ndarray:
    product = np.array([1.0, 0, 0, 0])
    for each in quaternions:
        mujoco.mju_mulQuat(product, product.copy(), each)
    return product
