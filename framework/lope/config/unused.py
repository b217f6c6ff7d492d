"""The one place that refuses a setting which would have no effect."""

from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any

from lope.base.errors import LopeError
from lope.base.settings import dotted, merge
from lope.config.schema import RunConfig
from lope.envs.spaces import Layout
from lope.learning.networks import Layer
from lope.parts.agent import Agent
from lope.parts.interfaces import Learner, Part, Planner
from lope.parts.registry import Registry
from lope.sim.terrain.settings import TerrainSettings


def check_used(
    registry: Registry,
    config: RunConfig,
    layout: Layout,
    request: Mapping[str, Any],
    presets: Mapping[str, Any],
) -> None:
    """`presets` are what the run would have had without the `request`. Asking for one of those,
    as a run's own config does, is no mistake."""
    unasked = dotted(merge(RunConfig.defaults(), presets))
    asked = {
        key
        for key, value in dotted(request).items()
        if value not in (None, (), [], unasked.get(key))
    }
    _refuse(asked, _without_effect(registry, config, layout, presets, asked))


def refuse_unused(settings: Mapping[str, Any], keys: Iterable[str], reason: str) -> None:
    """For a command that takes a run's settings, and has no use for these."""
    _refuse(dotted(merge(settings)).keys(), ((key, reason) for key in keys))


def _refuse(asked: Set[str], reasons: Iterable[tuple[str, str]]) -> None:
    for setting, reason in reasons:
        if any(f"{key}.".startswith(f"{setting}.") for key in asked):
            raise LopeError(f"the setting {setting!r} would not be used: {reason}")


def _without_effect(
    registry: Registry,
    config: RunConfig,
    layout: Layout,
    presets: Mapping[str, Any],
    asked: set[str],
) -> Iterator[tuple[str, str]]:
    learner: type[Learner] = registry.get("algorithm", config.algo)
    yield from learner.unused_settings(config.learner).items()
    yield "estimates", f"the algorithm decides it, and {config.algo} estimates {config.estimates}"
    if not presets.get("source"):
        yield "source", "it comes from --from, for an algorithm that evaluates a policy"
    if not presets.get("components"):
        yield "components", "they come from compose_with"
    if layout.choices:
        yield "levels", f"the actions of {config.title} are discrete already"
    yield from _unused_by_terrain(config.terrain)
    if config.target == "gait" and not config.has_target:
        yield "target", f"{config.title} has no gait to judge; give a return instead"
    if config.target is None:
        yield "least_steps", "the run has no target to stop at"
    if "experience" not in config.transfer.carry:
        yield "transfer.experience", "experience is not in transfer.carry"
    if issubclass(learner, Planner):
        yield "restart_after", f"{config.algo} plays no episodes"
        yield "fall_outside", f"{config.algo} plays no episodes"
        yield "fall_cost", f"{config.algo} plays no episodes"
    needs_critic = any("critic" in each.needs for each in _parts(registry, config))
    if not (needs_critic or presets.get("critic")):
        yield "critic", f"{config.algo} needs none"
    if "optimiser" in asked and config.optimiser == "soap":
        networks = Agent(registry, config.recipe, layout).networks()
        if not any(isinstance(each, Layer) for network in networks for each in network.modules()):
            yield "optimiser", "SOAP is for the layers of a Network, and this run has none"


def _unused_by_terrain(terrain: TerrainSettings) -> Iterator[tuple[str, str]]:
    changed = terrain.model_dump(exclude_defaults=True)
    if terrain.is_flat:
        yield from (
            (f"task.terrain.{key}", "the ground is flat; set task.terrain.kind") for key in changed
        )
    elif terrain.file:
        for key in sorted(changed.keys() & {"tread", "seed", "scatter", "mix"}):
            yield f"task.terrain.{key}", "it is for generated ground, and this is from a file"
    elif terrain.kind != "mixed":
        yield "task.terrain.mix", f"the ground is all {terrain.kind}; set task.terrain.kind=mixed"


def _parts(registry: Registry, config: RunConfig) -> Iterator[type[Part]]:
    yield registry.get("algorithm", config.algo)
    for role in ("policy", "sampler", "buffer"):
        if section := getattr(config, role):
            yield registry.get(role, section["name"])
