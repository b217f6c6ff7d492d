"""Taking a robot out of its file's scene, and giving it Lope's sensors."""

import copy

import mujoco
import numpy as np

from lope.base.errors import LopeError
from lope.sim.robot.couplings import tied_bodies
from lope.sim.robot.skeleton import Skeleton, driven_joints
from lope.sim.robot.sources import compile_spec
from lope.sim.robot.stance import Stance
from lope.sim.robot.urdf import is_urdf
from lope.sim.scene import FLOOR, PREFIX, add_solid, can_collide, takes_greater_friction

SHAPE_SENSOR = PREFIX + "foot shape/"
CONTACT_FIELDS = (
    "contype",
    "conaffinity",
    "condim",
    "priority",
    "friction",
    "solref",
    "solimp",
    "margin",
)
# In L, above a foot's underside. A shape that is above both is the shin, and not the foot:
SOLE_TOP = 0.03  # by its lowest point
FOOT_TOP = 0.15  # by its centre


def isolate_robot(spec: mujoco.MjSpec, name: str) -> dict[str, np.ndarray]:
    """Take out scenery, sensors and lights, and leave a floor at height 0.

    Returns the robot's part of each keyframe, since those do not outlast the change.
    """
    model = compile_spec(spec, name)
    if not model.nactuator:
        needed = "a revolute joint" if is_urdf(spec) else "a <motor> or <position> for each joint"
        raise LopeError(f"{name} has no actuators: add {needed} to drive")
    driven = model.body_rootid[model.jnt_bodyid[sorted(driven_joints(model))]]
    moving = model.body_rootid[model.jnt_bodyid]
    root = np.bincount(driven if len(driven) else moving, minlength=2).argmax()
    own = np.flatnonzero(moving == root)
    ends = np.r_[model.jnt_qposadr, model.nq]
    keyframes = {
        key.name or f"key{index}": model.key_qpos[index, ends[own[0]] : ends[own[-1] + 1]].copy()
        for index, key in enumerate(spec.keys)
        if len(key.qpos) and len(own)
    }
    if not len(own):
        raise LopeError(f"{name} has no joints, so it cannot move")

    for bodies in tied_bodies(model):
        if (model.body_rootid[list(bodies)] == root).sum() == 1:
            raise LopeError(f"{name} is bolted to the world by a <weld> or <connect>: remove that")
    _close_gaps(spec, model)
    _clear_scene(spec, model, int(root))
    return keyframes


def _close_gaps(spec: mujoco.MjSpec, model: mujoco.MjModel) -> None:
    """A contact within a gap is sensed, but cannot push. Only adhesion acts across one."""
    sucking = model.actuator_trnid[model.actuator_trntype == int(mujoco.mjtTrn.mjTRN_BODY), 0]
    for geom in spec.geoms:
        if not geom.adhesion and geom.parent.id not in sucking:
            geom.gap = 0
    for pair in spec.pairs:
        if not pair.adhesion:
            pair.gap = 0


def _clear_scene(spec: mujoco.MjSpec, model: mujoco.MjModel, root: int) -> None:
    fixed = np.flatnonzero(model.body_weldid[model.geom_bodyid] == 0)
    ground = next((model.geom(geom) for geom in fixed.tolist() if _is_ground(model, geom)), None)
    floor = (ground.name if ground else "") or PREFIX + "floor"
    outside = {
        model.geom(geom).name
        for geom in np.flatnonzero(model.body_rootid[model.geom_bodyid] != root)
    }
    props = {model.body(body).name for body in np.flatnonzero(model.body_rootid != root)[1:]}
    doomed = [
        *(camera for camera in spec.cameras if camera.targetbody in props),
        *(*spec.keys, *spec.sensors, *spec.lights, *spec.worldbody.sites),
        *(each for each in spec.textures if each.type == mujoco.mjtTexture.mjTEXTURE_SKYBOX),
        *(pair for pair in spec.pairs if (outside - {floor}) & {pair.geomname1, pair.geomname2}),
        *spec.worldbody.geoms,
        *(body for body in spec.worldbody.bodies if body.id != root),
    ]
    if ground and ground.name:  # The new floor takes the name first, so that its pairs stay.
        spec.geom(floor).name = PREFIX + "old floor"
    contact = (
        {key: getattr(model, f"geom_{key}")[ground.id].tolist() for key in CONTACT_FIELDS}
        if ground
        else {}
    )
    if not ground and not takes_greater_friction(spec):
        for geom in spec.geoms:  # A floor that gives way no longer lends its three dimensions.
            geom.condim = max(geom.condim, 3)
    add_solid(spec, name=floor, type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1], **contact)
    spec.nkey = 0
    for element in doomed:
        spec.delete(element)


def _is_ground(model: mujoco.MjModel, geom: int) -> bool:
    collides = (
        model.geom_contype[geom]
        or model.geom_conaffinity[geom]
        or geom in (*model.pair_geom1, *model.pair_geom2)
    )
    faces_up = np.linalg.norm(model.geom_quat[geom, [0, 3]]) > 0.98
    return bool(model.geom_type[geom] == mujoco.mjtGeom.mjGEOM_PLANE and collides and faces_up)


def add_sensors(spec: mujoco.MjSpec, skeleton: Skeleton, stance: Stance) -> np.ndarray:
    """The centre of mass's velocity, then counts of the floor's contacts: with the robot, with
    each foot's whole body, and with the foot alone where that body is also the shin.

    Returns a matrix that sums those counts to the ones of the feet alone.
    """
    sensor, kinds, model = mujoco.mjtSensor, mujoco.mjtObj, stance.model
    root, feet = model.body(skeleton.root).name, [model.body(foot).name for foot in stance.feet]
    on_floor = {"reftype": kinds.mjOBJ_GEOM, "refname": model.geom(0).name, "intprm": [1, 0, 1]}

    spec.add_sensor(type=sensor.mjSENS_SUBTREELINVEL, objtype=kinds.mjOBJ_BODY, objname=root)
    for body in (root, *feet):
        spec.add_sensor(
            type=sensor.mjSENS_CONTACT, objtype=kinds.mjOBJ_XBODY, objname=body, **on_floor
        )
    for foot, sole in zip(feet, stance.soles, strict=True):
        spec.body(foot).add_site(name=f"{PREFIX}sole/{foot}", pos=sole, group=5)

    each_foot = np.eye(len(feet))
    sums = [np.zeros(len(feet)), *each_foot.copy()]
    for index, foot in enumerate(stance.feet):
        own, shin = _split_foot(skeleton, stance, foot)
        for number in own if shin or _tied_to(skeleton, foot) else ():
            holder = model.body(model.geom_bodyid[number])
            geom = spec.body(holder.name).geoms[number - holder.geomadr[0]]
            geom.name = geom.name or f"{PREFIX}foot{number}"
            spec.add_sensor(
                name=f"{SHAPE_SENSOR}{len(sums)}",
                type=sensor.mjSENS_CONTACT,
                objtype=kinds.mjOBJ_GEOM,
                objname=geom.name,
                **on_floor,
            )
            sums[1 + index][:] = 0
            sums.append(each_foot[index])
    return np.array(sums)


def _split_foot(skeleton: Skeleton, stance: Stance, foot: int) -> tuple[list[int], list[int]]:
    """The collision shapes on a foot's body that are the foot, and those that are the shin."""
    model, data = stance.model, copy.copy(stance.data)
    mujoco.mj_kinematics(model, data)
    below = [body for body in range(model.nbody) if foot in skeleton.chain(body)]
    on_it = np.isin(model.geom_bodyid, below + _tied_to(skeleton, foot))
    geoms = np.flatnonzero(can_collide(model) & on_it)
    lowest = np.array([mujoco.mj_geomDistance(model, data, FLOOR, g, 1e6, None) for g in geoms])
    on_the_sole = lowest - lowest.min() < SOLE_TOP * stance.size
    is_foot = on_the_sole | (data.geom_xpos[geoms, 2] - lowest.min() < FOOT_TOP * stance.size)
    return geoms[is_foot].tolist(), geoms[~is_foot].tolist()


def _tied_to(skeleton: Skeleton, foot: int) -> list[int]:
    """The links that close a loop at this foot, and may reach the ground with it."""
    pairs = [each for pair in tied_bodies(skeleton.model) for each in (pair, pair[::-1])]
    return [link for link, other in pairs if foot in skeleton.chain(other)]
