"""Robots and tasks, from a stock name or a user's file, to their complete settings."""

import os
from collections.abc import Mapping, Set
from pathlib import Path
from typing import Any, get_args

from lope.base.errors import LopeError, unknown
from lope.base.paths import MODEL_SUFFIXES, anchor_section, is_model, is_yaml
from lope.base.settings import merge, validate
from lope.base.yaml_files import read_yaml
from lope.config.task_pieces import with_complete_pieces
from lope.parts.recipe import Section, settings_of
from lope.parts.registry import Registry
from lope.sim import LocomotionSettings, RobotSettings
from lope.sim.task.gaits import Gait
from lope.sim.task.settings import BodyKind

Layer = Mapping[str, Any]

KINDS = {
    "legged": "legs",
    "steerable": "a base that can turn, not a planar one",
    "planar": "a planar base",
    "swimmer": "no legs",
    "biped": "two legs side by side",
    "one-legged": "one leg",
    "many-legged": "front and hind legs",
}


def title_of(name: str) -> str:
    if not (is_yaml(name) or is_model(name)):
        return name
    stem = Path(name).stem
    return (
        Path(stem).stem if stem.lower().endswith(MODEL_SUFFIXES) else stem
    )  # As in dog.urdf.xacro.


def robot_settings(registry: Registry, section: Section) -> RobotSettings:
    layers = _lineage(registry, "robot", _top_layer(registry, section, "robot"))
    values = merge(*(layer for _, layer in layers), within=("robot",))
    return validate(RobotSettings, values, "robot")


def task_settings(
    registry: Registry, section: Section, robot: str, kinds: Set[str]
) -> LocomotionSettings:
    """The task for a robot of these kinds, with nothing left to look up."""
    values = _flatten(registry, _top_layer(registry, section), kinds)
    task = validate(LocomotionSettings, merge(_usual_pieces(values), values), "task")
    gaits = {name: _whole_gait(registry, gait, task, kinds) for name, gait in task.gaits.items()}
    task = task.model_copy(update={"gaits": gaits})
    if lacking := [kind for kind in task.needs if kind not in kinds]:
        able = [
            other
            for other, offer in registry.offers["task"].items()
            if not offer.item.environment
            and kinds >= {*_flatten(registry, {"extends": other}, kinds).get("needs", ())}
        ]
        raise LopeError(
            f"{title_of(section['name'])} needs a robot with {KINDS[lacking[0]]}; "
            f"{robot} can do: {', '.join(able)}"
        )
    for kind in registry.get("check", task.gait).needs if task.gait else ():
        if kind not in kinds:
            raise LopeError(f"task.gait is for robots with {KINDS[kind]}, and {robot} is not one")
    return with_complete_pieces(registry, task, kinds)


def _whole_gait(registry: Registry, gait: Gait, task: LocomotionSettings, kinds: Set[str]) -> Gait:
    """Its values are by default those of the task that it extends, or else of its own task.
    Its own task's terms apply in either case."""
    base = task
    if gait.extends:
        base = validate(
            LocomotionSettings, _flatten(registry, {"extends": gait.extends}, kinds), "task"
        )
    given = gait.model_dump(exclude_unset=True, exclude={"extends"})
    return validate(Gait, merge(base.goal, {"terms": base.terms}, {"terms": task.terms}, given))


def stock_ancestry(registry: Registry, role: str, section: Section) -> set[str]:
    """The stock robots or tasks that this one is or extends. A file's own name says nothing."""
    layers = _lineage(registry, role, _top_layer(registry, section, role))
    return {name for name, _ in layers if name in registry.offers[role]}


def set_by_user(registry: Registry, section: Section) -> set[str]:
    """The robot's settings that come from the user, and not from a stock description."""
    layers = _lineage(registry, "robot", _top_layer(registry, section, "robot"))
    own = [layer for name, layer in layers if name not in registry.offers["robot"]]
    return {key for layer in own for key, value in layer.items() if value is not None}


def _top_layer(registry: Registry, section: Section, role: str = "task") -> dict[str, Any]:
    """A section's settings extend what it names, unless they are a whole description."""
    name, given = _name(role, section), settings_of(section)
    whole = {"robot": "model", "task": "terms"}[role] in given
    stands_alone = whole and not is_yaml(name) and name not in registry.offers[role]
    return given if stands_alone else {"extends": name} | given


def _lineage(registry: Registry, role: str, top: Layer) -> list[tuple[str, dict[str, Any]]]:
    """`top` and all that it extends, each with its name or path, the most basic first.
    A stored description has null for `extends`, and stands alone."""
    layers = {"": merge(top, within=(role,))}
    parent = layers[""].pop("extends", None)
    while parent is not None:
        name = os.path.realpath(str(parent)) if is_yaml(str(parent)) else str(parent)
        if name in layers:
            raise LopeError(
                f"files extend each other in a cycle: {' -> '.join([*layers, name][1:])}"
            )
        layers[name] = merge(_description(registry, role, name), within=(role,))
        parent = layers[name].pop("extends", None)
    return list(reversed(layers.items()))


def _description(registry: Registry, role: str, name: str) -> Layer:
    if is_yaml(name):
        return _read_description(role, Path(name))
    if role == "robot" and is_model(name):
        return {"model": name}
    stock = registry.get(role, name)
    if role == "task" and stock.environment:
        raise LopeError(f"{name} takes no robot: lope train {name}")
    return stock.settings.model_dump(exclude_unset=True)


def _flatten(registry: Registry, top: Layer, kinds: Set[str]) -> dict[str, Any]:
    """Each layer's own settings and then its variants for these kinds, from the most basic."""
    changes = []
    for _, layer in _lineage(registry, "task", top):
        variants = validate(
            LocomotionSettings, {"variants": layer.pop("variants", {})}, "task"
        ).variants
        if strange := {kind for tags in variants for kind in tags.split()} - {*get_args(BodyKind)}:
            raise unknown("kind of robot", min(strange), get_args(BodyKind))
        changes += [layer, *(each for tags, each in variants.items() if kinds >= {*tags.split()})]
    return merge(*(LocomotionSettings.spell_out(merge(each)) for each in changes))


def _usual_pieces(values: Layer) -> Layer:
    """What a task has without naming it. One with a route or walls needs to know its way."""
    pieces = merge(LocomotionSettings.defaults())
    if values.get("route"):
        pieces["command"]["route"] = {}
    gaits, commands = values.get("gaits"), values.get("command")
    has_gaits = isinstance(gaits, Mapping) and any(each is not None for each in gaits.values())
    if has_gaits and not commands:
        pieces["command"]["gaits"] = {}
    if values.get("route") or values.get("walls"):
        pieces["observations"]["place"] = {}
    return pieces


def _read_description(role: str, path: Path) -> dict[str, Any]:
    values = anchor_section(role, read_yaml(path), path.parent)
    return {key: value for key, value in values.items() if key != "summary"}


def _name(role: str, section: Section) -> str:
    if not isinstance(section, Mapping) or "name" not in section:
        raise LopeError(f"the setting '{role}.name' is required")
    return str(section["name"])
