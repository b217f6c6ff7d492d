"""Finding and reading a model's files."""

import warnings
from collections.abc import Iterable
from itertools import chain, count
from pathlib import Path, PurePosixPath
from typing import Any

import gymnasium
import mujoco

from lope.base.errors import LopeError, import_extra, unknown
from lope.envs.mujoco_support import silence_mujoco

GYMNASIUM_MODELS = Path(gymnasium.__file__).parent / "envs" / "mujoco" / "assets"


def is_urdf(model: str) -> bool:
    return model.lower().endswith(".urdf")


def read_model(model: str) -> mujoco.MjSpec:
    """The model as its file has it, but for names on all parts and a URDF's missing ones."""
    silence_mujoco()
    path = _locate(model)
    if not path.is_file():
        raise LopeError(f"there is no model file {path}")
    try:
        spec = mujoco.MjSpec.from_file(str(path.absolute()))
    except ValueError as error:
        raise _broken(model, error) from None
    if is_urdf(model):
        _complete_urdf(spec, path.absolute().parent)
    spec.compiler.fusestatic = False  # Fusing would take away bodies that settings name.
    for kind, elements in (
        ("body", spec.bodies),
        ("joint", spec.joints),
        ("actuator", spec.actuators),
    ):
        taken = {element.name for element in elements}
        for index, element in enumerate(elements):
            names = (f"{kind}{number}" for number in count(index))
            wishes = chain([element.target] if kind == "actuator" else [], names)
            element.name = element.name or next(name for name in wishes if name not in taken)
            taken.add(element.name)
    return spec


def compile_spec(spec: mujoco.MjSpec, model: str) -> mujoco.MjModel:
    try:
        with warnings.catch_warnings(action="ignore"):  # Deprecations in other people's files.
            return spec.compile()
    except ValueError as error:
        raise _broken(model, error) from None


def named(kind: str, name: str, elements: Iterable[Any]) -> Any:
    by_name = {element.name: element for element in elements}
    if name not in by_name:
        raise unknown(kind, name, by_name)
    return by_name[name]


def _broken(model: str, error: ValueError) -> LopeError:
    reason = " ".join(str(error).removeprefix("Error: ").split())
    if "opening file" in reason.lower():
        return LopeError(
            f"{model} needs a file that is missing: {reason}; "
            "put it there, or correct its path in the model"
        )
    return LopeError(f"{model} does not compile: {reason}; correct that in the model")


def _locate(model: str) -> Path:
    origin, _, name = model.partition(":")
    if origin == "gymnasium":
        return GYMNASIUM_MODELS / name
    if origin == "menagerie":
        menagerie = import_extra("mujoco_menagerie", "menagerie")
        try:
            robot = menagerie.get(name)
            return Path(robot.xml(robot.default_scene or robot.default_model))
        except menagerie.MenagerieError as error:
            raise LopeError(f"cannot get {name} from MuJoCo Menagerie: {error}") from None
    return Path(model)


def _complete_urdf(spec: mujoco.MjSpec, folder: Path) -> None:
    """A URDF has no actuators and no floating base, and its meshes are named for ROS."""
    spec.compiler.balanceinertia = True
    spec.compiler.boundmass, spec.compiler.boundinertia = 1e-4, 1e-8
    for mesh in spec.meshes:
        mesh.file = _find_mesh(mesh.file, folder / spec.compiler.meshdir)
    for geom in spec.geoms:  # Its links' collision shapes tend to overlap each other.
        geom.conaffinity = 0
    for joint in list(spec.joints):
        if joint.type == mujoco.mjtJoint.mjJNT_FREE:  # MuJoCo allows one only at the top.
            spec.delete(joint)
        elif joint.parent.parent.name != "world":
            spec.add_actuator(target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
    for base in spec.worldbody.bodies:
        if not base.joints and base.find_all("joint"):
            base.add_freejoint()


def _find_mesh(name: str, folder: Path) -> str:
    """`package://dog/meshes/leg.stl` is some tail of that path, from this folder or one above."""
    parts = PurePosixPath(name.split("://")[-1]).parts
    tails = [Path(*parts[start:]) for start in range(len(parts))]
    places = (base / tail for tail in tails for base in (folder, *folder.parents[:2]))
    return str(next((place for place in places if place.is_file()), name))
