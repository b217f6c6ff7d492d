"""All that a controller must know to run an exported policy on a robot, in SI units."""

import inspect
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import mujoco
import numpy as np

from lope.base.settings import validate
from lope.config.task_pieces import drawn_gaits
from lope.envs.spaces import Spaces
from lope.parts.registry import Registry
from lope.sim import Body, Gait, LocomotionSettings
from lope.sim.robot.actuators import direction, setpoints
from lope.sim.robot.isolation import SHAPE_SENSOR
from lope.sim.task.gaits import in_si_units
from lope.sim.terrain.seating import standing_on_the_ground


def robot_metadata(
    registry: Registry, body: Body, task: LocomotionSettings, spaces: Spaces
) -> dict[str, Any]:
    names = spaces.layout.observation_names or ()
    inputs, constants = names[: spaces.sensed_size], names[spaces.sensed_size : spaces.policy_size]
    low, middle, high = body.commands.tolist()
    gaits = drawn_gaits(registry, task, training=False)
    first = next(iter(gaits.values())).slowest() if gaits else task.goal
    periods = {end for gait in gaits.values() for end in gait.period} or {task.period}
    return {
        "observation_names": inputs,
        "observations": _observations(registry, body, task, inputs),
        "fixed_command": dict(zip(constants, spaces.layout.constants, strict=True)),
        "command": _command(body, first),
        "command_ranges": _velocity_ranges(body, gaits.values()) if gaits else None,
        "gaits": {
            name: {
                "command": _command(body, gait.slowest()),
                "ranges": _velocity_ranges(body, [gait]),
            }
            for name, gait in gaits.items()
        },
        "route": (body.size * np.array(task.route)).tolist(),
        "joint_names": [body.model.joint(joint).name for joint in body.skeleton.joints],
        "action_names": body.action_names,
        "action_to_command": {"at_minus_one": low, "at_zero": middle, "at_one": high},
        "actuators": [_actuator(body, index) for index in range(body.model.nu)],
        "control_period": body.step_seconds,
        "clock_period": periods.pop() * body.unit_time if len(periods) == 1 else None,
        "torso": body.settings.torso,
        "standing_torso_rotation": body.standing.xmat[body.skeleton.torso].reshape(3, 3).tolist(),
        "feet": body.feet,
        "standing_qpos": standing_on_the_ground(body).tolist(),
        "standing_act": body.standing.act.tolist(),
    }


def simulation_of(body: Body) -> mujoco.MjSpec:
    """Its sensors are the velocity, and counts of contacts for the robot and for each foot."""
    spec = body.spec.copy()
    for sensor in [each for each in spec.sensors if each.name.startswith(SHAPE_SENSOR)]:
        spec.delete(sensor)
    return spec


def _observations(
    registry: Registry, body: Body, task: LocomotionSettings, names: Sequence[str]
) -> list[dict[str, Any]]:
    """A name is `GROUP/COLUMN`, after `pastN/` for the reading of N steps ago."""
    described = []
    for name in names:
        past = re.match(r"past(\d+)/", name)
        kind, _, column = name[past.end() if past else 0 :].partition("/")
        group = validate(registry.get("observation", kind), task.observations.get(kind) or {})
        described.append(
            {
                "group": kind,
                "column": column,
                "age": int(past[1]) if past else 0,
                "meaning": " ".join((inspect.getdoc(group) or "").split()),
                **group.describe(body, column),
            }
        )
    return described


def _command(body: Body, command: Mapping[str, Any]) -> dict[str, float]:
    """By the names of the command's columns."""
    values = in_si_units(body, command)
    phases = zip(body.feet, values.pop("foot_phases"), strict=True)
    return values | {f"phase/{foot}": phase for foot, phase in phases}


def _velocity_ranges(body: Body, gaits: Collection[Gait]) -> dict[str, list[float]]:
    ends = [in_si_units(body, end) for gait in gaits for end in gait.ends()]
    names = ["forward"] if body.skeleton.planar else ["forward", "sideways", "turn"]
    return {name: [pick(end[name] for end in ends) for pick in (min, max)] for name in names}


def _actuator(body: Body, index: int) -> dict[str, Any]:
    """In SI units at the joint. JSON has no infinity, so a lacking limit is null."""
    drive = body.drives[index]
    actuator = drive.actuator
    joint = None if actuator.joint is None else body.model.joint(actuator.joint)
    return {
        "name": actuator.name,
        "joint": joint and joint.name,
        "kind": actuator.kind,
        "gear": float(body.model.actuator_gear[index, 0]),
        "setpoints": _setpoints(body, index),
        "stiffness": actuator.stiffness,
        "damping": actuator.damping,
        "joint_damping": drive.values.get("joint_damping"),
        "armature": joint and float(joint.armature[0]),
        "torque_limit": drive.values.get("torque_limit"),
        "speed_limit": drive.values.get("speed_limit"),
        "joint_range": joint.range.tolist() if joint and joint.limited[0] else None,
    }


def _setpoints(body: Body, index: int) -> list[float] | None:
    """The joint's own position or speed that the actions -1, 0 and 1 ask for."""
    actuator = body.drives[index].actuator
    if actuator.kind not in ("servo", "velocity servo"):
        return None
    if actuator.joint not in body.skeleton.simple_joints:
        return None
    along_its_push = setpoints(body.model, index, body.commands[:, index])
    return (direction(body.model, index) * along_its_push).tolist()
