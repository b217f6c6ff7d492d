"""The command that each action stands for."""

import math
from collections.abc import Sequence

import mujoco
import numpy as np

from lope.base.errors import LopeError
from lope.sim.robot.actuators import (
    Actuator,
    command_for,
    command_limits,
    force_per_command,
    read_actuators,
)
from lope.sim.robot.drive import Drive
from lope.sim.robot.gains import Demands
from lope.sim.robot.skeleton import BALL, SLIDE


def command_ranges(
    model: mujoco.MjModel, standing: mujoco.MjData, drives: Sequence[Drive], demands: Demands
) -> np.ndarray:
    """Each actuator's command for the actions -1, 0 and 1, as three rows.

    For a servo 0 is the standing pose, and for others no force or no speed.
    """
    ranges = []
    for index, (drive, actuator) in enumerate(zip(drives, read_actuators(model), strict=True)):
        if actuator.kind == "servo":
            low, middle, high = _servo_range(model, standing, index, drive)
        else:
            low, high = command_limits(model, index)
            if math.isinf(high):
                low, high = _range_by_rule(model, index, actuator, demands)
            middle = 0.0 if low < 0 < high else (low + high) / 2
        if math.isinf(high - low):
            takes_torque = actuator.kind == "motor" and force_per_command(model, index)
            raise LopeError(
                f"the actuator {actuator.name!r} has no finite range: give it a ctrlrange in the "
                f"model{', or set robot.torque_limit' if takes_torque else ''}"
            )
        ranges.append([low, np.clip(middle, low, high), high])
    return np.array(ranges).T


def _range_by_rule(
    model: mujoco.MjModel, index: int, actuator: Actuator, demands: Demands
) -> tuple[float, float]:
    """For one that is no servo and has no range of commands; infinite if nothing bounds them."""
    if actuator.kind == "muscle":
        return 0.0, 1.0
    if actuator.kind == "motor":
        force = force_per_command(model, index)
        most = actuator.torque_limit / actuator.gear / force if force else math.inf
        return -most, most
    speed = actuator.gear * min(actuator.speed_limit, demands.top_speed(actuator))
    if actuator.kind == "integrating servo":
        return -speed, speed
    low, high = sorted(command_for(model, index, each) for each in (-speed, speed))
    return low, high


def _servo_range(
    model: mujoco.MjModel, standing: mujoco.MjData, index: int, drive: Drive
) -> tuple[float, float, float]:
    joint, (low, high) = drive.actuator.joint, command_limits(model, index)
    length = standing.actuator_length[index]
    middle = command_for(model, index, length)
    if joint is None:
        return low, middle, high
    is_ball = model.jnt_type[joint] == BALL
    gear = np.linalg.norm(model.actuator_gear[index]) if is_ball else model.actuator_gear[index, 0]
    if model.jnt_limited[joint] and math.isinf(high):
        least, most = model.jnt_range[joint]
        limits = (-most, most) if is_ball else (least, most)
        low, high = sorted(command_for(model, index, gear * each) for each in limits)
    if model.jnt_type[joint] != SLIDE:
        reach = gear * math.radians(drive.values["servo_reach"])
        span = abs(command_for(model, index, length + reach) - middle)
        low, high = max(low, min(middle, high) - span), min(high, max(middle, low) + span)
    return low, middle, high
