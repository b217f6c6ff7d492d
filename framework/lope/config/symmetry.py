"""Whether a run learns from mirror images too."""

import logging
from contextlib import closing

from lope.base.errors import LopeError
from lope.config.schema import RunConfig, World
from lope.config.world import make_locomotion
from lope.parts.registry import Registry
from lope.sim.robot.mirror import Lopsided
from lope.sim.task.locomotion import Locomotion
from lope.sim.task.symmetry import TWINS, confirm_symmetry

log = logging.getLogger("lope")


def uses_symmetry(registry: Registry, config: RunConfig, wanted: bool | None) -> bool:
    """`wanted` is None where the user leaves it open."""
    if wanted is False or not (wanted or config.robot):
        return False
    obstacle = _obstacle(registry, config)
    if obstacle and wanted:
        raise LopeError(f"symmetry=true is not possible, since {obstacle}")
    if obstacle:
        log.info("%s trains without a mirror, since %s", config.title, obstacle)
    return not obstacle


def _obstacle(registry: Registry, config: RunConfig) -> str | None:
    if not (config.robot and config.buffer):
        return "only Lope's own robots have one"
    learner = registry.get("algorithm", config.algo)
    replays = "replay" in registry.get("buffer", config.buffer["name"]).provides
    weighs_by_ratio = "log_probability" in learner.needs.get("sampler", ())
    if not (learner.improves_policy and (replays or weighs_by_ratio)):
        return f"{config.algo} learns only from what its policy itself did"
    plain = _without_chance(config.world)
    with closing(make_locomotion(Locomotion, registry, plain, 2 * TWINS, 0, training=True)) as envs:
        try:
            confirm_symmetry(envs)
        except Lopsided as reason:
            return str(reason)
    return None


def _without_chance(world: World) -> World:
    """Noise and uneven ground differ between any two robots, whichever way they are turned.
    And a state's image is exact only near the standing pose."""
    task = {**(world.task or {}), "terrain": {}, "curricula": {}, "starts": {"standing": {}}}
    randomise = world.randomise.model_copy(update={"sensor_noise": 0.0})
    return world.model_copy(update={"task": task, "randomise": randomise})
