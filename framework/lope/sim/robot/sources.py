"""Finding and reading a model's files."""

import re
import warnings
from collections.abc import Iterable, Mapping
from itertools import chain, count
from pathlib import Path
from typing import Any

import gymnasium
import mujoco
from bs4.dammit import UnicodeDammit
from lxml import etree

from lope.base.errors import LopeError, import_extra, unknown
from lope.envs.mujoco_support import silence_mujoco
from lope.sim.robot.macros import expand_macros, has_macros
from lope.sim.robot.meshes import embed_foreign_meshes
from lope.sim.robot.urdf import complete_urdf

GYMNASIUM_MODELS = Path(gymnasium.__file__).parent / "envs" / "mujoco" / "assets"


def read_model(
    model: str, xacro_args: Mapping[str, str | bool | int | float] | None = None
) -> mujoco.MjSpec:
    """The model as its file has it, but for names on all parts and a URDF's missing ones."""
    silence_mujoco()
    path = _locate(model)
    if not path.is_file():
        raise LopeError(f"there is no model file {path}")
    try:
        if path.suffix.lower() in (".mjz", ".zip"):
            spec = mujoco.MjSpec.from_file(str(path.absolute()))
        else:
            spec = _read_xml(path.absolute(), xacro_args or {})
    except OSError as error:
        raise LopeError(f"cannot read {error.filename}: {error.strerror}") from None
    except ValueError as error:
        raise _broken(model, error) from None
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


def _read_xml(path: Path, xacro_args: Mapping[str, str | bool | int | float]) -> mujoco.MjSpec:
    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8"]).unicode_markup or ""
    if has_macros(root := _root_element(text, path)):
        text = expand_macros(text, path, xacro_args)
        root = _root_element(text, path)
    elif xacro_args:
        raise LopeError(f"robot.xacro_args is set, but {path} has no xacro macros")
    # MuJoCo picks its parser by the suffix, and looks for other files beside this one.
    alias = str(path if path.suffix == ".xml" else path.with_name(f"{path.name}.xml"))
    spec = mujoco.MjSpec.from_file(alias, include={alias: text.encode()})
    if root.xpath("local-name()") == "robot":
        complete_urdf(spec, root)
    embed_foreign_meshes(spec)
    return spec


def _root_element(text: str, path: Path) -> etree._Element:
    """As lenient as ROS and MuJoCo, which allow `--` in a comment. MuJoCo reports bad XML."""
    markup = re.sub(r"<!--.*?-->|<\?.*?\?>", "", text, flags=re.DOTALL).strip()
    parser = etree.XMLParser(recover=True, resolve_entities=False, huge_tree=True)
    root = etree.fromstring(markup, parser) if markup else None
    if root is None or root.xpath("local-name()") not in ("mujoco", "robot"):
        raise LopeError(
            f"{path} is no robot model: an MJCF file starts with <mujoco>, and a URDF with <robot>"
        )
    return root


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
