"""What a run's settings take from its parents', and the starts that are refused."""

from collections.abc import Mapping, Sequence
from typing import Any

from lope.base.errors import LopeError
from lope.base.paths import is_model, is_yaml
from lope.base.settings import merge, validate
from lope.config.descriptions import title_of
from lope.config.schema import RunConfig, World
from lope.parts.interfaces import Learner
from lope.parts.recipe import Recipe, settings_of
from lope.parts.registry import Registry
from lope.sim import Body, RobotSettings
from lope.sim.robot.checksum import body_checksum
from lope.sim.robot.settings import BY_ACTUATOR

DRIVE_SETTINGS = ("servos", "keep_gains", "control_hz", "servo_lag", *BY_ACTUATOR)
TASK_DRIVE_SETTINGS = ("servo_reach", "swing_reach", "servo_lag")
FITTED_SETTINGS = ("knee_bend", "wheels", "inferred")

Layer = Mapping[str, Any]


def inherited_world(parent: World, request: Layer) -> Layer:
    """The parent's observations, and its drive unless the robot comes with its own description.
    The same robot never takes the new task's drive, which would change what its actions mean."""
    name = str((request.get("robot") or {}).get("name"))
    inherited: dict[str, Any] = {"observe": parent.observe.model_dump()}
    if not (parent.robot and parent.task):
        return inherited
    same_title = title_of(name) == parent.robot["name"]
    if same_title and request.get("task"):
        inherited["task"] = {key: parent.task.get(key) for key in TASK_DRIVE_SETTINGS}
    same = same_title and not is_yaml(name)
    if same or is_model(name):
        keys = DRIVE_SETTINGS + FITTED_SETTINGS if same else DRIVE_SETTINGS
        inherited["robot"] = {key: parent.robot[key] for key in keys if key in parent.robot}
    return inherited


def observing_like(trained: World, request: Layer) -> dict[str, Any]:
    """The request, with the task's observations as those networks were trained on them."""
    if not (trained.robot and trained.task and request.get("robot") and request.get("task")):
        return dict(request)
    return merge({"task": {"observations": trained.task["observations"]}}, request)


def estimates(learner: type[Learner]) -> str:
    return "state-value" if "state-value" in learner.needs.get("critic", ()) else "q"


def inherited_recipe(
    registry: Registry, learner: type[Learner], parents: Sequence[RunConfig]
) -> Layer:
    """The parent's networks, as far as this learner can use them."""
    parent = parents[0]
    if not learner.improves_policy:
        return {"source": parent.source or parent.recipe, "policy": None, "levels": parent.levels}
    if parent.source or not parent.policy:
        raise LopeError(f"{parent.algo} only evaluated a policy; start from {parent.init} instead")
    kept = {"levels", "normalise"}
    policy = registry.get("policy", parent.policy["name"])
    has_critic = parent.estimates == estimates(learner) and "critic" in learner.needs
    # A policy that draws on Q only to pick its best action can do with a new critic.
    critic_fits = estimates(learner) == "q" and "critic" in learner.needs
    if learner.needs.get("policy", set()) <= policy.provides and (
        critic_fits or "critic" not in policy.needs
    ):
        kept.add("policy")
    if has_critic:
        kept.add("critic")
    recipe = {key: value for key in kept if (value := getattr(parent, key)) is not None}
    if parent.memory:  # Also a policy of another kind is to remember.
        recipe.setdefault("policy", {"memory": parent.memory})
    if len(parents) > 1:
        if any(each.memory for each in parents):
            raise LopeError("a run with policy.memory cannot be composed")
        return recipe | {"critic": None, "components": [each.recipe for each in parents]}
    return recipe


def same_part(registry: Registry, role: str, parent: Recipe, child: Recipe) -> bool:
    """A setting that a part has gained since the parent was stored counts at its default."""
    old, new = getattr(parent, role), getattr(child, role)
    if not (old and new and old["name"] == new["name"]):
        return bool(old == new)
    kind = registry.get(role, new["name"]).settings_type()
    before, now = (validate(kind, settings_of(each, role), role) for each in (old, new))
    return before == now


def critic_mismatch(registry: Registry, parent: RunConfig, config: RunConfig) -> str | None:
    """Why the parent's critic cannot be this run's, if it cannot."""
    if not parent.critic:
        return "the parent has none of its own"
    if parent.estimates != config.estimates:
        return "the parent's estimates " + ("Q" if parent.estimates == "q" else "V")
    if not keeps_memory(parent, config):
        return "it reads the parent's policy.memory"
    return None if same_part(registry, "critic", parent, config) else "its settings differ"


def keeps_memory(parent: Recipe, child: Recipe) -> bool:
    """Whether any cells of the parent's fit the child. Their weights suit any `length`."""
    any_length = {"length": None}
    return not parent.memory or parent.memory | any_length == (child.memory or {}) | any_length


def needs_warming(registry: Registry, parent: RunConfig, config: RunConfig) -> bool:
    """Whether the critic starts out so wrong that it would lead a good policy astray."""
    carry = config.transfer.carry
    new_critic = "critic" not in carry or critic_mismatch(registry, parent, config)
    return bool("policy" in carry and config.critic and (new_critic or parent.algo != config.algo))


def check_transfer(registry: Registry, parents: Sequence[RunConfig], config: RunConfig) -> None:
    parent, carry = parents[0], config.transfer.carry
    if parent.robot and config.robot and parent.robot["servos"] != config.robot["servos"]:
        raise LopeError(
            "the policy does not fit: an action is a servo's angle for one of the two robots and "
            f"not for the other; set robot.servos={str(parent.robot['servos']).lower()}"
        )
    if config.transfer.teacher and (config.source or config.components or "policy" not in carry):
        raise LopeError("transfer.teacher needs one parent, and a policy to carry and train")
    if config.source or not config.policy:
        return
    if (parent.levels, parent.normalise) != (config.levels, config.normalise):
        raise LopeError(
            f"the parent has levels={parent.levels} and normalise={parent.normalise}, and its "
            f"networks do not fit levels={config.levels} and normalise={config.normalise}"
        )
    if {"policy", "critic"} & {*carry} and "normaliser" not in carry:
        raise LopeError("a network reads through the normaliser; add that to transfer.carry")
    through_q = "acts-through-q" in registry.get("policy", config.policy["name"]).provides
    lost = (
        "it is not in transfer.carry"
        if "critic" not in carry
        else critic_mismatch(registry, parent, config)
    )
    if config.transfer.teacher and through_q:
        raise LopeError(f"a policy that acts through Q, as in {config.algo}, cannot be a student")
    if "policy" in carry and through_q and lost:
        raise LopeError(f"this run's policy acts through the critic, which does not carry: {lost}")
    for role, count in config.transfer.frozen.items():
        section = getattr(config, role) or {}
        if count and (role not in carry or (role == "critic" and lost)):
            raise LopeError(f"transfer.frozen.{role} would freeze a new {role}: none is carried")
        if count and config.memory and not parent.memory:
            raise LopeError(f"transfer.frozen.{role} would keep the new policy.memory unread")
        if count > len(section.get("hidden", range(count))):
            raise LopeError(f"transfer.frozen.{role} is {count}, more than its hidden layers")
    if "experience" in carry and (reason := _experience_mismatch(registry, parent, config)):
        raise LopeError(f"experience cannot carry: {reason}")
    for each in parents if config.components else ():
        _check_component(registry, each, parent)


def _experience_mismatch(registry: Registry, parent: RunConfig, config: RunConfig) -> str | None:
    if not (parent.robot and config.robot and parent.task and config.task):
        return "rewards can only be recomputed for Lope's own robots"
    for key in sorted(parent.robot.keys() - {"name", "model", "checksum"}):
        if parent.robot[key] != config.robot[key]:
            return f"it comes from a robot with another {key}"
    # Worked out again, since a stored checksum may be from another version of Lope or MuJoCo.
    then = Body(validate(RobotSettings, settings_of(parent.robot), "robot"))
    if body_checksum(then) != config.robot["checksum"]:
        return "it comes from a robot with another model"
    if parent.task["walls"] != config.task["walls"]:
        return "it comes from a place with other walls"
    if not (parent.terrain.is_flat and config.terrain.is_flat):
        return "it carries only from flat ground to flat ground"
    extras = registry.get("algorithm", config.algo).needs.get("sampler")
    replays = config.buffer and "replay" in registry.get("buffer", config.buffer["name"]).provides
    if extras or config.levels or not replays:
        return f"{config.algo} does not replay continuous actions"
    return None


def _check_component(registry: Registry, component: RunConfig, first: RunConfig) -> None:
    policy = component.policy and registry.get("policy", component.policy["name"])
    soft = "temperature" in registry.get("algorithm", component.algo).carries
    if not (soft and policy and component.critic and not component.levels):
        raise LopeError(
            f"{component.algo} leaves no soft Q-function of continuous actions to compose"
        )
    if component.discount != first.discount:
        raise LopeError(
            "runs with different discounts cannot be composed: their values differ in scale"
        )
