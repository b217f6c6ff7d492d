"""`lope.make_env`: a task, or a run's own world, as a Gymnasium environment."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium

from lope.base.errors import unknown
from lope.base.settings import merge, validate
from lope.config.inheritance import inherited_world, observing_like
from lope.config.resolution import stack
from lope.config.schema import World
from lope.config.world import Name, make_environments, name_world, resolve_world
from lope.envs.gymnasium_out import TaskEnv
from lope.parts.registry import Plugins, Registry
from lope.runs.folder import Run, is_run
from lope.sim.robot_env import RobotEnv
from lope.sim.task.locomotion import Locomotion


def make_env(
    robot: Name,
    task: Name | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    render_mode: str | None = None,
    plugins: Plugins = (),
) -> gymnasium.Env[Any, Any]:
    """A robot at a task, a task alone, a Gymnasium id, or whatever a run was trained in.

    `settings` are those of a run under `robot`, `task`, `observe` and `randomise`.
    """
    registry = Registry(plugins)
    if task is None and _names_a_run(registry, robot):
        run = Run(robot)
        run.check_offered(registry, with_agent=False, with_environment=True)
        world = changed_world(registry, run.config.world, {}, settings or {})
    else:
        request = stack(registry, [name_world(registry, robot, task), settings or {}])
        world = resolve_world(registry, dict(validate(World, request)))
    if world.env:
        return gymnasium.make(world.env, render_mode=render_mode, **world.env_options)
    envs = make_environments(registry, world, 1, 0)
    return (
        RobotEnv(envs, render_mode) if isinstance(envs, Locomotion) else TaskEnv(envs, render_mode)
    )


def changed_world(
    registry: Registry, world: World, others: Mapping[str, Any], settings: Mapping[str, Any]
) -> World:
    """A stored world, but for `others` by role and `settings`. It is observed as before."""
    if strange := merge(settings).keys() - World.model_fields.keys():
        raise unknown("setting", min(strange), World.model_fields)
    if not (others or settings):
        return world
    drive = inherited_world(world, stack(registry, [others, settings]))
    request = stack(registry, [world.model_dump() | dict(others), settings])
    if drive.get("robot"):
        request["robot"] = drive["robot"] | request["robot"]
    request = observing_like(world, request)
    changed = resolve_world(registry, request)
    if world.robot and changed.robot and changed.task:
        # What only the other task would show, such as a scan, this policy has no inputs for.
        shown, known = changed.task["observations"], request["task"]["observations"]
        changed.task["observations"] = {name: shown[name] for name in known if name in shown}
    return changed


def _names_a_run(registry: Registry, name: Name) -> bool:
    """A folder never hides a name that makes an environment by itself."""
    if isinstance(name, str):
        stock = registry.offers["task"].get(name)
        if name in gymnasium.registry or (stock and stock.item.environment):
            return False
    return is_run(Path(name))
