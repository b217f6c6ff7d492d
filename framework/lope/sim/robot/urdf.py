"""What a URDF means and MuJoCo's parser leaves out."""

import math
from pathlib import Path

import mujoco
import numpy as np
from lxml import etree

from lope.base.errors import LopeError, unknown
from lope.sim.robot.meshes import is_empty_stl
from lope.sim.robot.packages import find_file
from lope.sim.scene import PREFIX

# What MJCF has no place for goes in custom fields, which a run's archive keeps.
FORMAT = PREFIX + "format"
SPEED_LIMIT = PREFIX + "speed_limit/"
"""With a joint's name, the numeric that holds its top speed in rad/s or m/s."""

WATER_DENSITY = 1000


def is_urdf(spec: mujoco.MjSpec) -> bool:
    return spec.text(FORMAT) is not None


def complete_urdf(spec: mujoco.MjSpec, robot: etree._Element) -> None:
    """`robot` is the root element of the file that `spec` was parsed from."""
    spec.add_text(name=FORMAT, data="urdf")
    folder = Path(spec.modelfiledir, spec.compiler.meshdir).resolve()
    for mesh in spec.meshes:
        mesh.file = str(find_file(mesh.file, folder) or mesh.file)
    spec.strippath = False
    _drop_needless_shapes(spec)
    for geom in spec.geoms:  # Its links' collision shapes tend to overlap each other.
        geom.conaffinity = 0
    _correct_inertias(spec)
    for element in robot.iterfind("{*}joint"):
        if joint := spec.joint(element.get("name", "")):
            _read_joint(spec, joint, element)
    _free_the_base(spec)
    _add_actuators(spec)


def _drop_needless_shapes(spec: mujoco.MjSpec) -> None:
    """Exporters write an empty mesh, or a shape of no size, for a link that is only a frame."""
    if spec.compiler.discardvisual:
        spec.discard_visual()
    for geom in list(spec.geoms):
        file = Path(spec.mesh(geom.meshname).file) if geom.meshname else None
        if file is None:
            needless = not geom.size.any()
        else:
            needless = is_empty_stl(file) if file.is_file() else not geom.contype
        if needless:
            spec.delete(geom)
    used = {geom.meshname for geom in spec.geoms}
    for mesh in [each for each in spec.meshes if each.name not in used]:
        spec.delete(mesh)


def _correct_inertias(spec: mujoco.MjSpec) -> None:
    spec.compiler.balanceinertia = True
    spec.compiler.boundmass, spec.compiler.boundinertia = 1e-4, 1e-8
    links = spec.bodies[1:]
    if not any(link.mass for link in links):
        return  # A drawing with no masses at all gets them from its shapes.
    for link in links:
        if not link.explicitinertial:  # It is massless, where MuJoCo would weigh its shapes.
            link.explicitinertial, link.ipos = True, [0, 0, 0]
        elif link.mass > 0 and not _has_possible_inertia(link):
            radius = (link.mass / WATER_DENSITY / (4 / 3 * math.pi)) ** (1 / 3)
            link.fullinertia = [0.4 * link.mass * radius**2] * 3 + [0] * 3


def _has_possible_inertia(link: mujoco.MjsBody) -> bool:
    if np.isnan(link.fullinertia[0]):
        return bool(link.inertia.min() > 0)
    xx, yy, zz, xy, xz, yz = link.fullinertia
    return bool(np.linalg.eigvalsh([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]]).min() > 1e-14)


def _read_joint(spec: mujoco.MjSpec, joint: mujoco.MjsJoint, element: etree._Element) -> None:
    """Exporters write 0 or -1 for an effort or a velocity that was not given."""
    if (speed := _limit(element, "velocity")) > 0 and math.isfinite(speed):
        spec.add_numeric(name=SPEED_LIMIT + joint.name, data=[speed], size=1)
    if _limit(element, "effort") < 0:
        joint.actfrclimited, joint.actfrcrange = False, [0, 0]
    if joint.range[0] > joint.range[1]:  # MuJoCo would leave it unlimited.
        joint.range, joint.limited = sorted(joint.range), True
    mimic = element.find("{*}mimic")
    if mimic is not None and not spec.joint(leader := mimic.get("joint", "")):
        names = [each.get("name", "") for each in element.getparent().iterfind("{*}joint")]
        if leader not in names:
            raise LopeError(f"{joint.name!r} mimics an {unknown('joint', leader, names)}")
        # Its leader is a fixed joint, so it stays at its offset.
        still = spec.add_equality(type=mujoco.mjtEq.mjEQ_JOINT, name1=joint.name)
        still.objtype, still.data[:2] = (
            mujoco.mjtObj.mjOBJ_JOINT,
            [float(mimic.get("offset", 0)), 0],
        )


def _limit(joint: etree._Element, name: str) -> float:
    limit = joint.find("{*}limit")
    text = "" if limit is None else limit.get(name, "")
    try:
        return float(text.strip() or 0)
    except ValueError:
        raise LopeError(
            f"the {name} limit of the joint {joint.get('name')!r} must be a number, not {text!r}"
        ) from None


def _free_the_base(spec: mujoco.MjSpec) -> None:
    for joint in list(spec.joints):
        if joint.type == mujoco.mjtJoint.mjJNT_FREE:  # MuJoCo allows one only at the top.
            spec.delete(joint)
    for base in spec.worldbody.bodies:
        if not base.joints and base.find_all("joint"):
            base.add_freejoint()


def _add_actuators(spec: mujoco.MjSpec) -> None:
    """One for each hinge and slide that neither carries the robot nor mimics another."""
    undriven = _carrying_joints(spec)
    for mimic in spec.equalities:
        undriven.add(mimic.name1)
        # Gears and linkages are rigid. MuJoCo raises this time constant to two steps.
        mimic.solref, mimic.solimp[:2] = [0.002, 1], [0.999, 0.9999]
    for joint in spec.joints:
        if joint.name not in undriven and joint.type != mujoco.mjtJoint.mjJNT_BALL:
            spec.add_actuator(target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT)


def _carrying_joints(spec: mujoco.MjSpec) -> set[str]:
    """Those from the world to the first link with a shape, as a planar robot has."""
    names = set()
    for link in spec.worldbody.bodies:
        names |= {joint.name for joint in link.joints}
        floats = any(joint.type == mujoco.mjtJoint.mjJNT_FREE for joint in link.joints)
        while not floats and not link.geoms and len(link.bodies) == 1:
            link = link.bodies[0]
            names |= {joint.name for joint in link.joints}
    return names
