"""From a robot and a task, a task alone, or a Gymnasium id, to environments."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import gymnasium

from lope.base.errors import LopeError, unknown
from lope.base.paths import is_model, is_yaml
from lope.base.settings import merge, validate
from lope.base.yaml_files import to_yaml
from lope.config.descriptions import robot_settings, task_settings, title_of
from lope.config.schema import World
from lope.config.task_pieces import build_pieces
from lope.envs.gymnasium_in import GymnasiumEnvironments
from lope.parts.recipe import settings_of
from lope.parts.registry import Registry, import_users_module
from lope.sim import Body, Environments, LocomotionSettings, RobotSettings, Task
from lope.sim.gymnasium_batched import batched_kind
from lope.sim.height_field import CURRICULUM
from lope.sim.physics import BatchPhysics
from lope.sim.robot.checksum import body_checksum
from lope.sim.robot.shortcuts import Shortcut, cheap_copy
from lope.sim.task.locomotion import Locomotion
from lope.sim.terrain.height_map import checksum, read_height_map
from lope.sim.terrain.laying import on_terrain

LocomotionT = TypeVar("LocomotionT", bound=Locomotion)

Name = str | os.PathLike[str]
"""A stock name, or a file's path."""


def name_world(registry: Registry, target: Name, task: Name | None) -> dict[str, Any]:
    """The settings that `ROBOT TASK`, `TASK` or `GYMNASIUM_ID` stand for."""
    target = os.fspath(target)
    if task is not None and not _gymnasium_knows(target):
        return {"robot": {"name": target}, "task": {"name": os.fspath(task)}}
    if target in registry.offers["robot"] or is_model(target) or is_yaml(target):
        return {"robot": {"name": target}}
    if target in registry.offers["task"]:
        return {"task": {"name": target}}
    if ":" not in target and not _gymnasium_knows(target):
        known = [*registry.offers["robot"], *registry.offers["task"], *gymnasium.registry]
        raise unknown("robot, task or Gymnasium id", target, known)
    return {"env": target} | ({"task": {"name": task}} if task else {})


def _gymnasium_knows(name: str) -> bool:
    return any(name in (spec.id, spec.name) for spec in gymnasium.registry.values())


def resolve_world(registry: Registry, request: Mapping[str, Any]) -> World:
    """Check the request's robot, task or id, and fill in every setting that it leaves out."""
    given = {key: request[key] for key in World.model_fields if request.get(key) is not None}
    named = {
        key: {"name": given[key]} for key in ("robot", "task") if isinstance(given.get(key), str)
    }
    world = validate(World, given | named)
    if not world.robot and (world.observe, world.randomise) != (World().observe, World().randomise):
        raise LopeError("observe and randomise are settings for Lope's own robots")
    if world.env:
        if world.robot or world.task:
            raise LopeError(f"{world.env} is a Gymnasium id, which takes no robot or task")
        if isinstance(limit := world.env_options.get("max_episode_steps"), bool):
            raise LopeError(f"env_options.max_episode_steps takes a number, not {limit}")
        to_yaml(world.env_options)  # They must be storable.
        return world
    if world.env_options:
        raise LopeError("env_options is for Gymnasium ids; a task's settings are under task")
    if not world.task:
        robot = world.robot.get("name") if world.robot else "walker"
        raise LopeError(f"name a task or a Gymnasium id, as in: lope train {robot} walk")
    if not world.robot:
        name = str(world.task.get("name"))
        if is_yaml(name) or not (stock := registry.get("task", name)).environment:
            raise LopeError(f"{name} needs a robot, as in: lope train walker {name}")
        values = validate(
            type(stock.settings), merge(dict(stock.settings), settings_of(world.task)), "task"
        )
        return World(task={"name": name, **values.model_dump(mode="json")})

    name, described = title_of(world.robot["name"]), robot_settings(registry, world.robot)
    body = Body(described)
    task = task_settings(registry, world.task, name, body.tags)
    left_to_task = {
        key: getattr(task, key)
        for key in ("servo_reach", "servo_lag")
        if getattr(task, key) and getattr(described, key) is None
    }
    if (left_to_task or task.swing_reach) and not described.inferred:
        body = Body(described.model_copy(update=left_to_task), swing_reach=task.swing_reach)
    robot = {"name": name, **body.settings.model_dump(mode="json"), "checksum": body_checksum(body)}
    section: dict[str, Any] = {
        "name": title_of(world.task["name"]),
        **task.model_dump(mode="json", exclude={"variants", "observe", "sensor_noise"}),
    }
    file = task.terrain.file
    section["terrain"]["checksum"] = None if file is None else checksum(read_height_map(file))
    # What the request leaves unsaid about the senses is the task's to say.
    observe = task.observe.model_copy(update=world.observe.model_dump(exclude_unset=True))
    randomise = world.randomise
    if "sensor_noise" not in randomise.model_fields_set:
        randomise = randomise.model_copy(update={"sensor_noise": task.sensor_noise})
    return world.model_copy(
        update={"robot": robot, "task": section, "observe": observe, "randomise": randomise}
    )


def make_environments(
    registry: Registry,
    world: World,
    count: int,
    seed: int,
    *,
    threads: int = 1,
    background: bool = False,
    render: bool = False,
    training: bool = False,
    shortcuts: Sequence[Shortcut] = (),
) -> Environments:
    """`world` is complete, as `resolve_world` gives it and a run stores it."""
    if world.env:
        if ":" in world.env:
            _import_env_module(world.env)
        if not render and (kind := batched_kind(world.env, world.env_options)):
            return kind(world.env, world.env_options, count, seed, threads, background)
        return GymnasiumEnvironments(world.env, world.env_options, count, seed, render)
    assert world.task
    if not world.robot:
        stock: Task = registry.get("task", world.task["name"])
        if not stock.environment:
            raise LopeError(f"{world.task['name']} needs a robot")
        return stock.environment(
            validate(type(stock.settings), settings_of(world.task), "task"), count, seed
        )
    return make_locomotion(
        Locomotion, registry, world, count, seed, threads, background, training, shortcuts
    )


def make_body(world: World, training: bool = False) -> tuple[Body, LocomotionSettings]:
    """The robot among its task's walls, and on its ground: for `training`, ground of its own."""
    assert world.robot and world.task
    task = validate(LocomotionSettings, settings_of(world.task), "task")
    body = Body(validate(RobotSettings, settings_of(world.robot), "robot"), task.walls)
    scaled = training and task.curricula.get(CURRICULUM) is not None
    return on_terrain(body, task.terrain, task.seconds, training, scaled), task


def make_locomotion(
    kind: type[LocomotionT],
    registry: Registry,
    world: World,
    count: int,
    seed: int,
    threads: int = 1,
    background: bool = False,
    training: bool = False,
    shortcuts: Sequence[Shortcut] = (),
) -> LocomotionT:
    body, task = make_body(world, training)
    body = cheap_copy(body, shortcuts) if shortcuts else body
    pieces = build_pieces(registry, world, task, body.tags, training)
    physics = BatchPhysics(body.model, count, threads)
    observe = world.observe
    if observe.critic is None:  # What the task shows the policy, it does not lack.
        lacking = [name for name in observe.privileged if task.observations.get(name) is None]
        observe = observe.model_copy(update={"critic": tuple(lacking)})
    return kind(
        body, task, pieces, observe, world.randomise.sensor_noise, physics, seed, background
    )


def _import_env_module(env_id: str) -> None:
    try:
        import_users_module(env_id.partition(":")[0])
    except (ImportError, ValueError, TypeError) as error:
        raise LopeError(f"cannot make {env_id}: {error}") from None
