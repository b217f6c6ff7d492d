"""What surrounds the robot: one floor, walls, a light and a camera."""

import math
from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np

from lope.sim.height_field import HeightField

Wall = tuple[float, float, float, float]
"""From x, y to x, y, in units of the robot's size."""

PREFIX = "lope/"
FLOOR = 0
"""The floor's geom; importing a robot leaves the world no other."""
COLLIDES_WITH_ALL = 2**31 - 1
PAIR_FIELDS = ("condim", "friction", "solref", "solreffriction", "solimp", "margin", "adhesion")
EARTH = (0.62, 0.58, 0.5, 1)
SKY = (0.84, 0.89, 0.94)


def can_collide(model: mujoco.MjModel) -> np.ndarray:
    """For each geom, whether its bits or an explicit pair let it touch anything."""
    colliding = (model.geom_contype | model.geom_conaffinity).astype(bool)
    colliding[[*model.pair_geom1, *model.pair_geom2]] = True
    return colliding


def takes_greater_friction(spec: mujoco.MjSpec) -> bool:
    return bool(spec.option.fricmix == mujoco.mjtFricMix.mjFRICMIX_MAX)


def add_solid(spec: mujoco.MjSpec, **shape: Any) -> None:
    """A fixed geom that everything collides with, whatever the model's defaults say.

    The robot's own friction decides the grip: this one's is none where the greater of the two
    counts, and under another rule it gives way by its priority.
    """
    geom = spec.worldbody.add_geom()
    geom.alt.type, geom.fromto[0], geom.meshname = (
        mujoco.mjtOrientation.mjORIENTATION_QUAT,
        np.nan,
        "",
    )
    plain = {"pos": [0, 0, 0], "quat": [1, 0, 0, 0], "group": 0, "condim": 3, "friction": [0, 0, 0]}
    plain |= {"gap": 0} if takes_greater_friction(spec) else {"gap": 0, "priority": -1}
    solid = dict.fromkeys(("contype", "conaffinity"), COLLIDES_WITH_ALL)
    for field, value in (plain | solid | shape).items():
        setattr(geom, field, value)


def _share_pairs(spec: mujoco.MjSpec, floor: str, solid: str) -> None:
    """What an explicit pair lets touch the floor touches this solid too, and in the same way."""
    for pair in list(spec.pairs):
        if floor in (pair.geomname1, pair.geomname2):
            own = pair.geomname2 if pair.geomname1 == floor else pair.geomname1
            twin = spec.add_pair(geomname1=solid, geomname2=own, gap=pair.gap)
            for field in PAIR_FIELDS:
                setattr(twin, field, getattr(pair, field))


def add_stage(
    spec: mujoco.MjSpec, root: str, size: float, swims: bool, walls: Sequence[Wall]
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
    if swims:
        floor.pos[2], floor.contype, floor.conaffinity = -0.1 * size, 0, 0
    for index, (x0, y0, x1, y1) in enumerate(size * np.reshape(walls, (-1, 4))):
        angle = math.atan2(y1 - y0, x1 - x0) / 2
        add_solid(
            spec,
            name=f"{PREFIX}wall{index}",
            type=mujoco.mjtGeom.mjGEOM_BOX,
            pos=[(x0 + x1) / 2, (y0 + y1) / 2, size],
            quat=[math.cos(angle), 0, 0, math.sin(angle)],
            size=[math.hypot(x1 - x0, y1 - y0) / 2 + 0.2 * size, 0.2 * size, size],
            rgba=[0.45, 0.5, 0.6, 1],
        )
        _share_pairs(spec, floor.name, f"{PREFIX}wall{index}")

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
        targetbody=root,
        pos=[0, -4 * size, 1.5 * size],
    )


def replace_floor(
    spec: mujoco.MjSpec, terrain: HeightField, scales: np.ndarray, size: float
) -> None:
    """Make the floor the last of some height fields, one for each scale, and raise the walls."""
    for unused in list(spec.hfields):
        spec.delete(unused)
    rows, columns = terrain.heights.shape
    for index, scale in enumerate(scales):
        field = spec.add_hfield(name=f"{PREFIX}terrain{index}", nrow=rows, ncol=columns)
        # MuJoCo stretches the data to this height, and needs one even for level ground.
        field.size = [*terrain.radii, scale * (terrain.top or size), size]
        field.userdata = terrain.heights.ravel().tolist()
    floor, *walls = spec.worldbody.geoms
    floor.type, floor.hfieldname = mujoco.mjtGeom.mjGEOM_HFIELD, field.name
    # One colour shows its shape best. Its own shadows would be specks.
    floor.material, floor.rgba, floor.castshadow = "", EARTH, False
    spec.lights[0].dir = [0.2, 0.12, -1]  # Any lower, and some risers look just like the treads.
    for wall in walls:
        wall.pos[2] += terrain.top / 2
        wall.size[2] += terrain.top / 2
