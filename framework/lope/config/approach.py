"""Where a child's command starts: at the edge of what its parent was asked for."""

from collections.abc import Collection, Mapping
from typing import Any

from lope.base.settings import validate
from lope.config.schema import World
from lope.config.task_pieces import commands_of, drawn_gaits
from lope.config.world import make_locomotion
from lope.parts.recipe import settings_of
from lope.parts.registry import Registry
from lope.sim import Gait, LocomotionSettings
from lope.sim.task.gaits import RANGED
from lope.sim.task.locomotion import Locomotion
from lope.sim.task.settings import VaryingCommand

APPROACH = "approach"


def practised(registry: Registry, parent: World) -> list[Gait]:
    """The ranges of commands that a run was trained on; none if it knows one command."""
    if not (parent.robot and parent.task):
        return []
    task = validate(LocomotionSettings, settings_of(parent.task))
    return list(drawn_gaits(registry, task, training=True).values())


def with_approach(registry: Registry, parent: World, world: World) -> World:
    """The child's world with the curriculum `approach`, if its one command lies outside the
    ranges that the parent practised."""
    if not (world.robot and world.task):
        return world
    task = validate(LocomotionSettings, settings_of(world.task))
    given = task.curricula.get(APPROACH, {})
    if given is None or given.get("start"):
        return world
    if any(command.varies() for command in commands_of(registry, task)):
        return world
    if not (start := _edge(practised(registry, parent), task.goal)):
        return world
    curriculum = validate(registry.get("curriculum", APPROACH), given | {"start": start})
    curricula = task.curricula | {APPROACH: curriculum.model_dump(mode="json")}
    eased = world.model_copy(update={"task": world.task | {"curricula": curricula}})
    try:
        make_locomotion(Locomotion, registry, eased, 1, 0, training=True).close()
    except VaryingCommand:  # A plugin's term would go on scoring the goal.
        return world
    return eased


def _edge(known: Collection[Gait], goal: Mapping[str, Any]) -> dict[str, float]:
    """Where the nearest known command differs from the goal. Feet change their order at once."""

    def distance(command: Mapping[str, Any]) -> tuple[bool, float]:
        gaps = (abs(command[name] - value) for name, value in goal.items())
        return command["feet_together"] != goal["feet_together"], sum(gaps)

    nearest = min((gait.nearest(goal) for gait in known), key=distance, default=goal)
    # What was the same in all of them, the parent does not react to.
    varied = [
        name for name in RANGED if len({end for gait in known for end in getattr(gait, name)}) > 1
    ]
    return {name: nearest[name] for name in varied if name in goal and nearest[name] != goal[name]}
