"""What surrounds the robot: one floor, a light, a camera, and Lope's sensors."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import mujoco
import numpy as np

from lope.errors import LopeError
from lope.sim.importing.skeleton import Skeleton, driven_joints
from lope.sim.importing.sources import compile_spec

if TYPE_CHECKING:
    from lope.sim.importing.stance import Stance

PREFIX = "lope/"
COLLIDES_WITH_ALL = 2**31 - 1
CONTACT_FIELDS = (
    "contype",
    "conaffinity",
    "condim",
    "priority",
    "friction",
    "solref",
    "solimp",
    "margin",
    "gap",
)
SKY = (0.84, 0.89, 0.94)


def isolate_robot(spec: mujoco.MjSpec, name: str) -> dict[str, np.ndarray]:
    """Take out scenery, sensors and lights, and leave a floor at height 0.

    Returns the robot's part of each keyframe, since those do not outlast the change.
    """
    model = compile_spec(spec, name)
    if not model.nactuator:
        raise LopeError(
            f"{name} has no actuators: add a <motor> or <position> for each joint to drive, "
            "or if it is a URDF, end its name in .urdf"
        )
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

    for index in np.flatnonzero(model.eq_active0 & (model.eq_type <= int(mujoco.mjtEq.mjEQ_WELD))):
        tied = [model.eq_obj1id[index], model.eq_obj2id[index]]
        bodies = (
            model.site_bodyid[tied] if model.eq_objtype[index] == mujoco.mjtObj.mjOBJ_SITE else tied
        )
        if (model.body_rootid[bodies] == root).sum() == 1:
            raise LopeError(f"{name} is bolted to the world by a <weld> or <connect>: remove that")
    _clear_scene(spec, model, int(root))
    return keyframes


def _clear_scene(spec: mujoco.MjSpec, model: mujoco.MjModel, root: int) -> None:
    fixed = np.flatnonzero(model.body_weldid[model.geom_bodyid] == 0)
    ground = next((model.geom(geom) for geom in fixed.tolist() if _is_ground(model, geom)), None)
    floor = (ground.name if ground else "") or PREFIX + "floor"
    outside = {
        model.geom(geom).name
        for geom in np.flatnonzero(model.body_rootid[model.geom_bodyid] != root)
    }
    doomed = [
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


def add_solid(spec: mujoco.MjSpec, **shape: Any) -> None:
    """A fixed geom that everything collides with, whatever the model's defaults say.

    A contact takes the greater friction of its two geoms, so the robot's own decides the grip.
    """
    geom = spec.worldbody.add_geom()
    geom.alt.type, geom.fromto[0], geom.meshname = (
        mujoco.mjtOrientation.mjORIENTATION_QUAT,
        np.nan,
        "",
    )
    plain = {"pos": [0, 0, 0], "quat": [1, 0, 0, 0], "group": 0, "condim": 3, "friction": [0, 0, 0]}
    solid = dict.fromkeys(("contype", "conaffinity"), COLLIDES_WITH_ALL)
    for field, value in (plain | solid | shape).items():
        setattr(geom, field, value)


def add_sensors(spec: mujoco.MjSpec, skeleton: Skeleton, stance: Stance) -> None:
    """The centre of mass's velocity, then the floor's contacts with the robot and each foot."""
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


def add_stage(
    spec: mujoco.MjSpec, skeleton: Skeleton, size: float, walls: Sequence[Sequence[float]]
) -> None:
    spec.compiler.discardvisual = False  # A URDF's own visuals went at its first compiling.
    texture, builtin = mujoco.mjtTexture, mujoco.mjtBuiltin
    spec.add_texture(
        name=PREFIX + "sky",
        type=texture.mjTEXTURE_SKYBOX,
        builtin=builtin.mjBUILTIN_FLAT,
        rgb1=SKY,
        rgb2=SKY,
        width=8,
        height=48,
    )
    spec.add_texture(
        name=PREFIX + "floor",
        type=texture.mjTEXTURE_2D,
        builtin=builtin.mjBUILTIN_CHECKER,
        rgb1=[0.62] * 3,
        rgb2=[0.52] * 3,
        width=256,
        height=256,
    )
    material = spec.add_material(
        name=PREFIX + "floor", texuniform=True, texrepeat=[1 / size] * 2, specular=0, reflectance=0
    )
    material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = PREFIX + "floor"
    floor = spec.worldbody.geoms[0]
    floor.material, floor.rgba = material.name, [1, 1, 1, 1]
    if skeleton.swims:
        floor.pos[2], floor.contype, floor.conaffinity = -0.1 * size, 0, 0
    for x0, y0, x1, y1 in size * np.reshape(walls, (-1, 4)):
        angle = math.atan2(y1 - y0, x1 - x0) / 2
        add_solid(
            spec,
            type=mujoco.mjtGeom.mjGEOM_BOX,
            pos=[(x0 + x1) / 2, (y0 + y1) / 2, size],
            quat=[math.cos(angle), 0, 0, math.sin(angle)],
            size=[math.hypot(x1 - x0, y1 - y0) / 2 + 0.2 * size, 0.2 * size, size],
            rgba=[0.45, 0.5, 0.6, 1],
        )

    spec.stat.extent, spec.stat.center = 4 * size, [0, 0, size]
    spec.visual.headlight.ambient, spec.visual.headlight.diffuse = [0.4] * 3, [0.35] * 3
    spec.visual.map.znear, spec.visual.map.zfar = 0.02, 30
    spec.worldbody.add_light(
        type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL,
        pos=[0, 0, 6 * size],
        dir=[0, 0.2, -1],
        diffuse=[0.8] * 3,
    )
    spec.worldbody.add_camera(
        name=PREFIX + "follow",
        mode=mujoco.mjtCamLight.mjCAMLIGHT_TARGETBODYCOM,
        targetbody=skeleton.model.body(skeleton.root).name,
        pos=[0, -4 * size, 1.5 * size],
    )
