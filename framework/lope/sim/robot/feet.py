"""Which bodies are feet, judged by where the collision shapes are in a pose."""

import mujoco
import numpy as np

from lope.base.errors import LopeError
from lope.sim.robot.couplings import tied_bodies
from lope.sim.robot.skeleton import Skeleton, driven_joints
from lope.sim.scene import FLOOR, can_collide

# As shares of the centre of mass's height above the robot's lowest point:
NEAR_GROUND = 0.35  # a limb that ends below this is a leg
FLAT_ON_GROUND = 0.15  # a body whose centre is below this is part of a foot
LEVEL = 0.05  # points within this of each other are equally low

ALIKE = 0.15  # the share by which the two limbs of a pair may differ


def lowest_points(
    model: mujoco.MjModel, data: mujoco.MjData, up: np.ndarray | None = None
) -> np.ndarray:
    """The height of each body's collision shapes, along z or `up`; infinite if it has none."""
    lowest, level = np.full(model.nbody, np.inf), data.geom_xmat[FLOOR].copy()
    if up is not None:
        turn = np.zeros(4)
        mujoco.mju_quatZ2Vec(turn, up)
        mujoco.mju_quat2Mat(data.geom_xmat[FLOOR], turn)
    for geom in np.flatnonzero(can_collide(model) & (model.geom_bodyid > 0)):
        height = mujoco.mj_geomDistance(model, data, FLOOR, geom, 1e6, None)
        lowest[model.geom_bodyid[geom]] = min(lowest[model.geom_bodyid[geom]], height)
    data.geom_xmat[FLOOR] = level
    return lowest


def world_point(data: mujoco.MjData, body: int, point: np.ndarray) -> np.ndarray:
    return data.xpos[body] + data.xmat[body].reshape(3, 3) @ point


def limb_ends(skeleton: Skeleton, lowest: np.ndarray) -> list[int]:
    """The last jointed body with a collision shape on each limb."""
    model = skeleton.model
    solid = set(model.body_weldid[np.isfinite(lowest)].tolist())
    inner = {ancestor for body in solid for ancestor in skeleton.chain(body)[1:]}
    return sorted(solid - inner - set(skeleton.base))


def underside(skeleton: Skeleton, lowest: np.ndarray, body: int) -> float:
    return min(height for each, height in enumerate(lowest) if body in skeleton.chain(each))


def find_feet(skeleton: Skeleton, data: mujoco.MjData) -> list[int]:
    model, lowest = skeleton.model, lowest_points(skeleton.model, data)
    ground = lowest.min()
    height = data.subtree_com[skeleton.root, 2] - ground
    feet = set()
    driven = {*model.jnt_bodyid[sorted(driven_joints(model))].tolist()}
    for foot, linkage in _linkages(skeleton, lowest).items():
        # A limb that nothing drives is a tail, unless the robot does stand on it.
        reach = NEAR_GROUND if not driven or driven & linkage else LEVEL
        if underside(skeleton, lowest, foot) - ground > reach * height:
            continue
        while True:  # Toes belong to the foot that they hang from.
            parent = model.body_weldid[model.body_parentid[foot]]
            flat = data.xipos[parent, 2] - ground < FLAT_ON_GROUND * height
            if parent in skeleton.base or not flat or np.isinf(lowest[parent]):
                break
            foot = int(parent)
        feet.add(foot)
    low = sorted(foot for foot in feet if feet.isdisjoint(skeleton.chain(foot)[1:]))
    raised = {foot for foot in low if underside(skeleton, lowest, foot) - ground > LEVEL * height}
    tails = raised & _unpaired(skeleton, data, low) if raised else set()
    return [foot for foot in low if foot not in tails]


def _linkages(skeleton: Skeleton, lowest: np.ndarray) -> dict[int, set[int]]:
    """The bodies that lead to each limb's end. Limbs that close a loop are one, whose end is the
    lowest of theirs."""
    ends = limb_ends(skeleton, lowest)
    owners = {body: end for end in ends for body in skeleton.limb(end, ends)}
    linkages = {end: set(skeleton.chain(end)) for end in ends}
    for tied in tied_bodies(skeleton.model):
        limbs = {owners.get(skeleton.model.body_weldid[body]) for body in tied}
        if len(limbs) == 2 and None not in limbs:
            heights = {end: underside(skeleton, lowest, end) for end in linkages if end in limbs}
            foot, rod = sorted(heights, key=lambda end: round(heights[end], 4))
            linkages[foot] |= linkages.pop(rod)
            owners = {body: foot if end == rod else end for body, end in owners.items()}
    return linkages


def _unpaired(skeleton: Skeleton, data: mujoco.MjData, ends: list[int]) -> set[int]:
    """Where limbs come in pairs, those with no twin: a tail, a neck or an arm. Twins have as many
    joints and about the same mass, and are mounted abreast or in line."""
    model, limbs = skeleton.model, [skeleton.limb(end, ends) for end in ends]
    joints = np.array([model.body_jntnum[limb].sum() for limb in limbs])
    masses = np.array([model.body_subtreemass[limb[-1]] for limb in limbs])
    hips = data.xanchor[[skeleton.hip(end, ends) for end in ends], :2]
    apart = np.abs(hips[:, None] - hips)
    twins = (
        (joints[:, None] == joints)
        & np.isclose(masses[:, None], masses, rtol=ALIKE)
        & (apart.min(2) <= ALIKE * apart.max(2))
    )
    paired = twins.sum(1) > 1  # Each is its own twin.
    return set(np.compress(~paired, ends).tolist()) if paired.any() else set()


def find_sole(skeleton: Skeleton, data: mujoco.MjData, foot: int) -> np.ndarray:
    """Sink the foot a little into the floor, and average where MuJoCo finds it touching."""
    model, lowest = skeleton.model, lowest_points(skeleton.model, data)
    bottom = underside(skeleton, lowest, foot)
    if np.isinf(bottom):
        raise LopeError(f"the foot {model.body(foot).name!r} has no collision shape")
    data.geom_xpos[FLOOR, 2] = bottom + 0.02 * abs(data.subtree_com[skeleton.root, 2] - bottom)
    mujoco.mj_collision(model, data)
    points = [
        contact.pos.copy()
        for contact in data.contact
        if FLOOR in contact.geom and foot in skeleton.chain(model.geom_bodyid[max(contact.geom)])
    ]
    data.geom_xpos[FLOOR, 2] = 0
    middle = np.mean(points, 0) if points else data.xipos[foot]
    return (np.r_[middle[:2], bottom] - data.xpos[foot]) @ data.xmat[foot].reshape(3, 3)
