"""From what the user asked for to a complete, checked `RunConfig`.

Later layers win: each part's own defaults, the algorithm's, its variants for this
environment, the shape of the parent's networks, then the user's settings in their order.
"""

import math
import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any

import torch

from lope.compatibility import check_compatible
from lope.config import Recipe, RunConfig, Section, World, settings_of
from lope.descriptions import title_of
from lope.errors import LopeError, unknown
from lope.interfaces import Learner, Planner
from lope.parts import Part
from lope.paths import is_yaml
from lope.registry import Registry
from lope.settings import merge, validate
from lope.sim import Environments
from lope.world import make_environments, resolve_world
from lope.yaml_files import place_of

DEFAULT_ALGORITHM = "softq"
DEFAULT_LEVELS = 3
FEW_INPUTS = 6
DRIVE_SETTINGS = ("servos", "stiffness", "damping", "torque_limit", "servo_reach", "control_hz")
PART_ROLES = ("policy", "critic", "sampler", "buffer")

Layer = Mapping[str, Any]


def resolve(registry: Registry, layers: Sequence[Layer], parent: RunConfig | None) -> RunConfig:
    if parent:
        layers = [_inherited_world(parent, stack(registry, layers)), *layers]
    request = stack(registry, layers)
    for key in (key for key in request if key not in RunConfig.model_fields):
        raise LopeError(
            f"{place_of(key)}{unknown('setting', key, _setting_names(registry, request))}"
        )
    world = resolve_world(registry, request)
    algo = str(request.get("algo") or (parent.algo if parent else DEFAULT_ALGORITHM))
    learner: type[Learner] = registry.get("algorithm", algo)
    inherited = _inheritance(learner, parent) if parent else {}

    with closing(make_environments(registry, world, 1, 0)) as probe:
        levels = _levels(learner, probe, merge(inherited, request))
        actions = "discrete" if levels or probe.layout.choices else "continuous"
        tags = _tags(world, probe) | {actions} | ({"warm"} if parent else set())
    variants = [changes for tag, changes in learner.variants.items() if set(tag.split()) <= tags]
    values = stack(registry, [learner.defaults, *variants, inherited, *layers])
    values |= {"algo": algo, "levels": levels, "estimates": _estimates(learner)}

    parts: dict[str, type[Part]] = {"algorithm": learner}
    values["learner"] = _complete(learner, values.get("learner", {}), "learner")
    for role in PART_ROLES:
        if section := values.get(role):
            parts[role] = registry.get(role, str(section.get("name")))
            values[role] = {
                "name": section["name"],
                **_complete(parts[role], settings_of(section), role),
            }
    check_compatible(registry, parts, actions, tags)
    fitted = _fitted_defaults(validate(RunConfig, values | dict(world)).steps)
    config = validate(RunConfig, merge(fitted, values) | dict(world))
    _check_roles(learner, config)
    return config


def stack(registry: Registry, layers: Sequence[Layer]) -> dict[str, Any]:
    """Merge layers. A part that is swapped keeps the earlier settings that the new one has."""
    stacked: dict[str, Any] = {}
    for layer in map(merge, layers):
        for role in (*PART_ROLES, "robot", "task"):
            if layer.get(role) is None:
                continue
            if not isinstance(layer[role], Mapping):
                layer[role] = {"name": layer[role]}
            below, name = stacked.get(role) or {}, layer[role].get("name")
            if name is not None and below.get("name", name) != name:
                fields = (
                    registry.get(role, str(name)).settings_type().model_fields
                    if role in PART_ROLES
                    else ()
                )
                stacked[role] = {key: value for key, value in below.items() if key in fields}
        stacked = merge(stacked, layer)
    return stacked


def _setting_names(registry: Registry, request: Layer) -> list[str]:
    offer = registry.offers["algorithm"].get(str(request.get("algo", DEFAULT_ALGORITHM)))
    own = offer.item.settings_type().model_fields if offer else ()
    return [*RunConfig.model_fields, *(f"learner.{name}" for name in own)]


def _inherited_world(parent: RunConfig, request: Layer) -> Layer:
    """A policy fits only the observations and the drive that it was trained with."""
    name = str((request.get("robot") or {}).get("name"))
    if not parent.robot or is_yaml(name) or title_of(name) != parent.robot["name"]:
        return {"observe": parent.observe.model_dump()}
    drive = {key: parent.robot[key] for key in DRIVE_SETTINGS}
    return {"observe": parent.observe.model_dump(), "robot": drive}


def _inheritance(learner: type[Learner], parent: RunConfig) -> Layer:
    if not learner.improves_policy:
        return {"source": parent.source or parent.recipe, "policy": None, "levels": parent.levels}
    if parent.source:
        raise LopeError(f"{parent.algo} only evaluated a policy; start from {parent.init} instead")
    kept = {"policy", "levels", "normalise"}
    if parent.estimates == _estimates(learner) and "critic" in learner.needs:
        kept.add("critic")
    return {key: value for key in kept if (value := getattr(parent, key)) is not None}


def _estimates(learner: type[Learner]) -> str:
    return "state-value" if "state-value" in learner.needs.get("critic", ()) else "q"


def _levels(learner: type[Learner], probe: Environments, request: Layer) -> int | None:
    if probe.layout.choices:
        return None
    default = None if "continuous" in learner.actions else DEFAULT_LEVELS
    levels = request.get("levels") or learner.defaults.get("levels", default)
    return validate(Recipe, {"levels": levels}).levels


def _tags(world: World, probe: Environments) -> set[str]:
    tags = {*probe.tags, *world.title.split()}
    if all(group.categories for group in probe.layout.groups):
        tags.add("tabular")
    if sum(math.prod(group.shape) for group in probe.layout.groups) <= FEW_INPUTS:
        tags.add("few-inputs")
    if not probe.layout.critic_only:
        tags.add("shared-observations")
    if probe.finite_model():
        tags.add("finite-model")
    return tags


def _complete(part: type[Part], values: Any, place: str) -> Section:
    kind = part.settings_type()
    if isinstance(values, Mapping):
        values = merge(kind.defaults(), values)
    return validate(kind, values, place).model_dump(mode="json")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _fitted_defaults(steps: int) -> Layer:
    """What depends on the budget or the machine. It is stored, so a resumed run keeps it."""
    capabilities = torch.cpu.get_capabilities()
    reduced = any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))
    return {
        "horizon": steps,
        "log_every": max(1, steps // 100),
        "eval.every": max(1, steps // 10),
        "threads": min(usable_cores(), 8),
        "precision": "bfloat16" if reduced else "float32",
    }


def _check_roles(learner: type[Learner], config: RunConfig) -> None:
    if not (config.policy or config.source):
        raise LopeError(f"the algorithm {learner.name!r} needs a policy: set policy.name")
    for role in ("sampler", "buffer"):
        if issubclass(learner, Planner) and getattr(config, role):
            raise LopeError(f"the algorithm {learner.name!r} plans, and takes no {role}")
        if not issubclass(learner, Planner) and not getattr(config, role):
            raise LopeError(f"the algorithm {learner.name!r} needs a {role}: set {role}.name")
