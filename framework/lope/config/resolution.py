"""From what the user asked for to a complete, checked `RunConfig`.

Later layers win: each part's own defaults, the algorithm's, its variants for this
environment, the shape of the parent's networks, then the user's settings in their order.
"""

import math
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any

import numpy as np

from lope.base.errors import LopeError, unknown
from lope.base.settings import merge, validate
from lope.base.yaml_files import place_of
from lope.config.approach import practised, with_approach
from lope.config.descriptions import set_by_user, stock_ancestry
from lope.config.inheritance import (
    check_transfer,
    estimates,
    inherited_recipe,
    inherited_world,
    needs_warming,
    observing_like,
)
from lope.config.machine_defaults import check_backend, machine_defaults, machine_tags
from lope.config.schema import RunConfig, TransferSettings, World
from lope.config.student import is_student, student_defaults
from lope.config.symmetry import uses_symmetry
from lope.config.unused import check_used
from lope.config.world import make_environments, resolve_world
from lope.parts.agent import AverageCritic
from lope.parts.compatibility import check_compatible, find_device
from lope.parts.interfaces import Learner, Part, Planner
from lope.parts.recipe import Recipe, Section, settings_of
from lope.parts.registry import Registry
from lope.sim import Environments, LocomotionSettings
from lope.sim.robot.shortcuts import harmless_shortcuts
from lope.sim.task.locomotion import Locomotion

DEFAULT_ALGORITHM = "softq"
COMPOSING_ALGORITHM = "compose"
DEFAULT_LEVELS = 3
MOST_INPUTS = {"few-inputs": 6, "very-few-inputs": 4}
PART_ROLES = ("policy", "critic", "sampler", "buffer")

Layer = Mapping[str, Any]


def resolve(
    registry: Registry, layers: Sequence[Layer], parents: Sequence[RunConfig] = ()
) -> RunConfig:
    """`parents` are the configs of the runs that the layers name as `init` and `compose_with`."""
    parent = parents[0] if parents else None
    if parent:
        given = stack(registry, layers)
        student = student_defaults(parent, given) if is_student(given) else {}
        layers = [merge(inherited_world(parent, given), student), *layers]
    request = stack(registry, layers)
    if strange := [key for key in request if key not in RunConfig.model_fields]:
        error = unknown("setting", str(strange[0]), _setting_names(registry, request))
        raise LopeError(f"{place_of(strange[0])}{error}")
    algo = str(_default_algorithm(parents) if request.get("algo") is None else request["algo"])
    learner: type[Learner] = registry.get("algorithm", algo)
    if parent and (len(parents) > 1 or not learner.improves_policy):
        request = observing_like(parent, request)
    world = resolve_world(registry, request)
    if parent and len(parents) == 1 and learner.improves_policy:
        world = with_approach(registry, parent, world)
    inherited = inherited_recipe(registry, learner, parents) if parent else {}

    with closing(make_environments(registry, world, 1, 0)) as probe:
        levels = _levels(learner, probe, merge(inherited, request))
        actions = "discrete" if levels or probe.layout.choices else "continuous"
        tags = _tags(registry, request, world, probe) | machine_tags(request)
        if not _memory_in(stack(registry, [inherited, request])):  # Its cells are inputs too.
            inputs = sum(math.prod(group.shape) for group in probe.layout.groups)
            tags |= {tag for tag, most in MOST_INPUTS.items() if inputs <= most}
        tags |= {actions, "warm"} if parent else {actions}
        tags |= {"broad-parent"} if parent and practised(registry, parent) else set()
        shortcuts = _shortcuts(registry, request, probe)
        variants = [each for tag, each in learner.variants.items() if set(tag.split()) <= tags]
        preset = stack(registry, [{"shortcuts": shortcuts}, learner.defaults, *variants])
        preset = stack(registry, [preset, learner.adapted(preset, tags, probe), inherited])
    values = stack(registry, [preset, *layers])
    values |= {"algo": algo, "levels": levels, "estimates": estimates(learner)}

    parts: dict[str, type[Part]] = {"algorithm": learner}
    values["learner"] = _complete(learner, values.get("learner", {}), "learner")
    memory = _memory_in(values)
    for role in PART_ROLES:
        if section := values.get(role):
            parts[role] = registry.get(role, str(section.get("name")))
            values[role] = {
                "name": section["name"],
                **_complete(parts[role], settings_of(section, role), role),
            }
    if memory is not None:
        parts["memory"] = registry.get("memory", memory["name"])
        own = _complete(parts["memory"], settings_of(memory), "policy.memory")
        values["policy"]["memory"] = {"name": memory["name"], **own}
    if len(parents) > 1:
        parts["critic"] = AverageCritic
    acts_through_q = any(
        "shared-observations" in each.needs.get("environment", ()) for each in parts.values()
    )
    if acts_through_q and "shared-observations" not in tags and world.observe.critic is None:
        return resolve(registry, [*layers, {"observe.critic": []}], parents)
    check_compatible(registry, parts, actions, tags, str(values.get("device")))
    values = {key: value for key, value in values.items() if (key, value) != ("transfer", None)}
    asked = validate(RunConfig, values | dict(world))
    fitted = merge(_fitted_defaults(registry, asked, parent), machine_defaults(registry, asked))
    config = validate(RunConfig, merge(fitted, values) | dict(world))
    _check_roles(learner, config)
    unasked = merge(preset, {"estimates": config.estimates}, *_stored_terrains(layers))
    check_used(registry, config, probe.layout, request, unasked)
    find_device(config.device)
    check_backend(config)
    if parent:
        check_transfer(registry, parents, config)
    wanted = config.symmetry if "symmetry" in values else None
    return config.model_copy(update={"symmetry": uses_symmetry(registry, config, wanted)})


def _default_algorithm(parents: Sequence[RunConfig]) -> str:
    if len(parents) > 1:
        return COMPOSING_ALGORITHM
    return parents[0].algo if parents and not parents[0].components else DEFAULT_ALGORITHM


def stack(registry: Registry, layers: Sequence[Layer]) -> dict[str, Any]:
    """Merge layers. A part that is swapped keeps the earlier settings that the new one has."""
    stacked: dict[str, Any] = {}
    layers = [merge(layer) for layer in layers]
    has_robot = any(layer.get("robot") for layer in layers)
    for layer in map(dict, layers):
        if has_robot and isinstance(layer.get("task"), Mapping):
            layer["task"] = LocomotionSettings.spell_out(layer["task"])
        for role in (*PART_ROLES, "robot", "task"):
            _swap_part(registry, role, stacked, layer)
        if layer.get("policy"):
            _swap_part(registry, "memory", stacked.get("policy") or {}, layer["policy"])
        stacked = merge(stacked, layer)
    return stacked


def _swap_part(registry: Registry, role: str, stacked: Section, layer: Section) -> None:
    """Spell out a bare name in `layer`, and drop from `stacked` what a new name does not take."""
    if layer.get(role) is None:
        return
    if not isinstance(layer[role], Mapping):
        layer[role] = {"name": layer[role]}
    below, name = stacked.get(role) or {}, layer[role].get("name")
    if name is not None and below.get("name", name) != name:
        is_part = role not in ("robot", "task")
        fields = registry.get(role, str(name)).settings_type().model_fields if is_part else ()
        lost = settings_of(below, role).keys() - fields
        stacked[role] = {key: value for key, value in below.items() if key not in lost}


def _memory_in(values: Layer) -> Section | None:
    memory: Section | None = (values.get("policy") or {}).get("memory")
    if memory is not None and not isinstance(memory.get("name"), str):
        raise LopeError("policy.memory takes the name of a cell, such as gru, or null for none")
    return memory


def _setting_names(registry: Registry, request: Layer) -> list[str]:
    offer = registry.offers["algorithm"].get(str(request.get("algo", DEFAULT_ALGORITHM)))
    own = offer.item.settings_type().model_fields if offer else ()
    return [*RunConfig.model_fields, *(f"learner.{name}" for name in own)]


def _levels(learner: type[Learner], probe: Environments, request: Layer) -> int | None:
    layout = probe.layout
    if layout.choices:
        return None
    default = None
    if "continuous" not in learner.actions:
        widest = int(max(np.subtract(layout.action_high, layout.action_low)))
        default = max(2, widest + 1) if layout.whole_actions else DEFAULT_LEVELS
    levels = request.get("levels")
    levels = learner.defaults.get("levels", default) if levels is None else levels
    return validate(Recipe, {"levels": levels}).levels


def _stored_terrains(layers: Sequence[Layer]) -> list[Layer]:
    """A run's own config spells out all that its task set, whether or not its ground uses it."""
    tasks = [layer["task"] for layer in layers if isinstance(layer.get("task"), Mapping)]
    terrains = [task["terrain"] for task in tasks if isinstance(task.get("terrain"), Mapping)]
    return [{"task": {"terrain": each}} for each in terrains if "checksum" in each]


def _tags(registry: Registry, request: Layer, world: World, probe: Environments) -> set[str]:
    """What an algorithm's variants may go by."""
    tags = set(probe.tags)
    if world.robot and world.task:
        tags |= stock_ancestry(registry, "robot", request["robot"])
        tags |= stock_ancestry(registry, "task", request["task"])
        tags |= {"gait", world.task["gait"]} if world.task["gait"] else set()
    else:
        tags.add(world.title)
    if all(group.categories for group in probe.layout.groups):
        tags.add("tabular")
    if not probe.layout.critic_only:
        tags.add("shared-observations")
    if probe.finite_model():
        tags.add("finite-model")
    return tags


def _shortcuts(registry: Registry, request: Layer, probe: Environments) -> list[str]:
    if not isinstance(probe, Locomotion):
        if request.get("shortcuts"):
            raise LopeError("shortcuts is a setting for Lope's own robots")
        return []
    if "shortcuts" in request:
        return []
    barred = set_by_user(registry, request["robot"])
    if probe.body.terrain:  # Soft feet would creep down a slope, and the policy learn to hold back.
        barred.add("cones")
    if not probe.pieces.endings:  # A robot that may lie and roll about gets its limbs tangled.
        barred.add("self_collision")
    return list(harmless_shortcuts(probe.body, barred))


def _complete(part: type[Part], values: Any, place: str) -> Section:
    kind = part.settings_type()
    if isinstance(values, Mapping):
        values = merge(kind.defaults(), values)
    return validate(kind, values, place).model_dump(mode="json")


def _fitted_defaults(registry: Registry, config: RunConfig, parent: RunConfig | None) -> Layer:
    """What depends on the budget. It is stored, so a run that is extended keeps it."""
    steps = config.steps
    # A replay buffer serves nothing during its own warm-up.
    warm_up = max(steps // 10, 2 * (config.buffer or {}).get("warmup", 0))
    warms = parent and needs_warming(registry, parent, config)
    teaching = {"transfer.distil_steps": max(1, steps)} if config.transfer.teacher else {}
    return teaching | {
        "horizon": steps,
        "log_every": max(1, steps // 100),
        # A warm start or a target is judged by when a level is reached, which takes finer steps.
        "eval.every": max(1, steps // (25 if parent or config.target is not None else 10)),
        "transfer.critic_warmup": warm_up if warms else 0,
    }


def _check_roles(learner: type[Learner], config: RunConfig) -> None:
    if config.compose_with and not config.init:
        raise LopeError("compose_with names the second of two runs; give the first with --from")
    if config.components and "average" not in learner.needs.get("critic", ()):
        raise LopeError(f"{learner.name} does not compose two runs; {COMPOSING_ALGORITHM} does")
    if not config.init and config.transfer != TransferSettings():
        raise LopeError("transfer says how to start from another run; give one with --from")
    if not (config.policy or config.source):
        raise LopeError(f"the algorithm {learner.name!r} needs a policy: set policy.name")
    for role in ("sampler", "buffer"):
        if issubclass(learner, Planner) and getattr(config, role):
            raise LopeError(f"the algorithm {learner.name!r} plans, and takes no {role}")
        if not issubclass(learner, Planner) and not getattr(config, role):
            raise LopeError(f"the algorithm {learner.name!r} needs a {role}: set {role}.name")
