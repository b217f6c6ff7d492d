"""Robots and tasks, from a stock name or a user's file, to their complete settings."""

from collections.abc import Mapping, Set
from pathlib import Path
from typing import Any, get_args

from lope.config import Section, settings_of
from lope.errors import LopeError, unknown
from lope.paths import anchor, is_model, is_yaml
from lope.registry import Registry
from lope.settings import merge, validate
from lope.sim import LocomotionSettings, RobotSettings, Term
from lope.sim.task import BodyKind
from lope.yaml_files import read_yaml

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
    return Path(name).stem if is_yaml(name) or is_model(name) else name


def robot_settings(registry: Registry, section: Section) -> RobotSettings:
    name, given = _name("robot", section), settings_of(section)
    is_new = "model" in given and not is_yaml(name) and name not in registry.offers["robot"]
    return validate(
        RobotSettings,
        _robot_facts(registry, {"extends": None if is_new else name} | given, ()),
        "robot",
    )


def _robot_facts(
    registry: Registry, layer: Mapping[str, Any], seen: tuple[str, ...]
) -> dict[str, Any]:
    own = merge(layer)
    if (parent := _parent(own, seen)) is None:
        return own
    if is_model(parent):
        return {"model": parent} | own
    below = (
        _read_description(Path(parent))
        if is_yaml(parent)
        else registry.get("robot", parent).settings.model_dump()
    )
    return merge(_robot_facts(registry, below, (*seen, parent)), own)


def _parent(layer: dict[str, Any], seen: tuple[str, ...]) -> str | None:
    """Take `extends` out of a layer. A stored description has null there, and stands alone."""
    if (parent := layer.pop("extends", None)) is None:
        return None
    parent = str(Path(parent).resolve() if is_yaml(str(parent)) else parent)
    if parent in seen:
        raise LopeError(f"files extend each other in a cycle: {' -> '.join([*seen, parent])}")
    return parent


def task_settings(
    registry: Registry, section: Section, robot: str, kinds: Set[str]
) -> LocomotionSettings:
    """The task for a robot of these kinds, with nothing left to look up."""
    name, given = _name("task", section), settings_of(section)
    stands_alone = "terms" in given and not is_yaml(name) and name not in registry.offers["task"]
    values = _flatten(registry, given if stands_alone else {"extends": name} | given, kinds, ())
    task = validate(LocomotionSettings, values, "task")
    for kind in (kind for kind in task.needs if kind not in kinds):
        able = [
            other
            for other, offer in registry.offers["task"].items()
            if not offer.item.environment
            and kinds >= {*_flatten(registry, {"extends": other}, kinds, ()).get("needs", ())}
        ]
        raise LopeError(
            f"{title_of(name)} needs a robot with {KINDS[kind]}; {robot} can do: {', '.join(able)}"
        )
    for name in task.terms:  # Also those that are removed, which may be misspelt.
        registry.get("term", name)
    if task.gait and "legged" not in kinds:
        raise LopeError(f"task.gait is for robots with legs, and {robot} has none")
    terms = {term.name: term.model_dump(mode="json") for term in build_terms(registry, task, kinds)}
    return task.model_copy(update={"terms": dict.fromkeys(task.terms) | terms})


def build_terms(registry: Registry, task: LocomotionSettings, kinds: Set[str]) -> list[Term]:
    named: list[Term] = [
        validate(registry.get("term", name), values, f"task.terms.{name}")
        for name, values in task.terms.items()
        if values is not None
    ]
    terms = [term for term in named if kinds >= {*term.needs}]
    if not sum(term.weight for term in terms):
        raise LopeError("task.terms needs at least one term with a weight above 0")
    return terms


def _flatten(
    registry: Registry, layer: Mapping[str, Any], kinds: Set[str], seen: tuple[str, ...]
) -> dict[str, Any]:
    """What `layer` extends, then its own settings, then its variants for these kinds."""
    own = merge(layer)
    parent, variants = _parent(own, seen), own.pop("variants", {})
    variants = validate(LocomotionSettings, {"variants": variants}, "task").variants
    for kind in {kind for tags in variants for kind in tags.split()} - {*get_args(BodyKind)}:
        raise unknown("kind of robot", kind, get_args(BodyKind))
    below: Mapping[str, Any] = {}
    if parent is not None:
        if is_yaml(parent):
            below = _read_description(Path(parent))
        elif (stock := registry.get("task", parent)).environment:
            raise LopeError(f"{parent} takes no robot: lope train {parent}")
        else:
            below = stock.settings.model_dump(exclude_unset=True)
        below = _flatten(registry, below, kinds, (*seen, parent))
    fitting = [merge(changes) for tags, changes in variants.items() if kinds >= {*tags.split()}]
    return merge(below, *map(_spell_out_weights, [own, *fitting]))


def _spell_out_weights(values: dict[str, Any]) -> dict[str, Any]:
    """`speed: 3` among the terms is short for `speed: {weight: 3}`."""
    if not isinstance(terms := values.get("terms"), dict):
        return values
    spelt = {
        name: term if isinstance(term, dict | None) else {"weight": term}
        for name, term in terms.items()
    }
    return values | {"terms": spelt}


def _read_description(path: Path) -> dict[str, Any]:
    return {
        key: anchor(value, path.parent)
        for key, value in read_yaml(path).items()
        if key != "summary"
    }


def _name(role: str, section: Section) -> str:
    if "name" not in section:
        raise LopeError(f"the setting '{role}.name' is required")
    return str(section["name"])
