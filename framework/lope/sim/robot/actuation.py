"""Actuators: their gains and limits, and the command that each action stands for."""

import math
from collections.abc import Mapping

import mujoco
import numpy as np

from lope.base.errors import LopeError
from lope.sim.robot.settings import RobotSettings
from lope.sim.robot.skeleton import HINGE
from lope.sim.robot.sources import named

LARGEST_SOUND_RANGE = 1e6


def is_servo(model: mujoco.MjModel, index: int) -> bool:
    affine = model.actuator_biastype[index] == mujoco.mjtBias.mjBIAS_AFFINE
    integrates = model.actuator_dyntype[index] == mujoco.mjtDyn.mjDYN_INTEGRATOR
    return bool(affine and not integrates and model.actuator_biasprm[index, 1] < 0)


def joint_of(model: mujoco.MjModel, index: int) -> int | None:
    on_joint = model.actuator_trntype[index] <= int(mujoco.mjtTrn.mjTRN_JOINTINPARENT)
    return int(model.actuator_trnid[index, 0]) if on_joint else None


def force_limit(model: mujoco.MjModel, index: int) -> float:
    """The most that the actuator can exert, before its gear; infinite if nothing says."""
    limits, gain, joint = [math.inf], abs(model.actuator_gainprm[index, 0]), joint_of(model, index)
    if model.actuator_forcelimited[index]:
        limits.append(np.abs(model.actuator_forcerange[index]).max())
    if model.actuator_ctrllimited[index] and not is_servo(model, index):
        limits.append(gain * np.abs(model.actuator_ctrlrange[index]).max())
    if joint is not None and model.jnt_actfrclimited[joint]:
        limits.append(
            np.abs(model.jnt_actfrcrange[joint]).max() / abs(model.actuator_gear[index, 0])
        )
    return float(min(limits)) if min(limits) < LARGEST_SOUND_RANGE else math.inf


def adjust(
    spec: mujoco.MjSpec, model: mujoco.MjModel, settings: RobotSettings, size: float
) -> None:
    """Apply the settings for servos, gains and torque limits. `model` is `spec` as it was."""
    for values in (settings.stiffness, settings.damping, settings.torque_limit):
        for name in values if isinstance(values, Mapping) else ():
            named("actuator", name, spec.actuators)
    # A leg holds its share of the weight, at a lever of its length, within a quarter radian.
    sound_stiffness = 4 * model.body_subtreemass[1] * 9.81 * size / max(len(settings.feet or ()), 2)
    for index, actuator in enumerate(spec.actuators):
        if model.actuator_ctrlnum[index] != 1:
            raise LopeError(
                f"the actuator {actuator.name!r} takes several controls; "
                "make it a <motor> or <position>"
            )
        stiffness, damping, torque = (
            values.get(actuator.name) if isinstance(values, Mapping) else values
            for values in (settings.stiffness, settings.damping, settings.torque_limit)
        )
        gear, joint, servo = (
            abs(model.actuator_gear[index, 0]) or 1,
            joint_of(model, index),
            is_servo(model, index),
        )
        if settings.servos and not servo and joint is not None:
            torque = torque or min(force_limit(model, index) * gear, sound_stiffness)
            stiffness = stiffness or min(sound_stiffness, 4 * torque)
            damping = 0.1 * stiffness * math.sqrt(size / 9.81) if damping is None else damping
            actuator.set_to_motor()
            actuator.set_to_position(stiffness, kv=damping)
            actuator.gear[0], actuator.ctrllimited, gear, servo = 1, False, 1, True
            # A rotor's inertia keeps a light link stable when its servo is at its limit.
            link = spec.joint(model.joint(joint).name)
            if settings.armature is None:
                link.armature = max(link.armature, 2 * spec.option.timestep * damping)
        elif servo:
            if stiffness:
                actuator.gainprm[0] *= stiffness / gear**2 / -actuator.biasprm[1]
                actuator.biasprm[1] = -stiffness / gear**2
            if damping is not None:
                actuator.biasprm[2] = -damping / gear**2
        elif stiffness or damping:
            raise LopeError(
                f"the actuator {actuator.name!r} is a motor and has no gains; set servos: true"
            )
        if torque:
            actuator.forcerange, actuator.forcelimited = [-torque / gear, torque / gear], True
            if not servo:
                command = torque / gear / abs(actuator.gainprm[0])
                actuator.ctrlrange, actuator.ctrllimited = [-command, command], True
            if joint is not None:
                spec.joint(model.joint(joint).name).actfrclimited = False


def command_ranges(
    model: mujoco.MjModel, standing: mujoco.MjData, servo_reach: float
) -> np.ndarray:
    """Each actuator's command for the actions -1, 0 and 1, as three rows.

    For a servo 0 is the standing pose, and for a motor no force.
    """
    return np.array(
        [_command_range(model, standing, index, servo_reach) for index in range(model.nactuator)]
    ).T


def _command_range(
    model: mujoco.MjModel, standing: mujoco.MjData, index: int, reach: float
) -> list[float]:
    gain, gear, joint = (
        model.actuator_gainprm[index, 0],
        model.actuator_gear[index, 0],
        joint_of(model, index),
    )
    low, high = (
        model.actuator_ctrlrange[index]
        if model.actuator_ctrllimited[index]
        else (-math.inf, math.inf)
    )
    if is_servo(model, index):
        offset, slope = -model.actuator_biasprm[index, :2] / gain
        middle = offset + slope * standing.actuator_length[index]
        if joint is not None and model.jnt_limited[joint] and high - low > LARGEST_SOUND_RANGE:
            low, high = sorted(offset + slope * gear * model.jnt_range[joint])
        if joint is not None and model.jnt_type[joint] == HINGE:
            span = abs(slope * gear) * math.radians(reach)
            low, high = max(low, min(middle, high) - span), min(high, max(middle, low) + span)
    else:
        if high - low > LARGEST_SOUND_RANGE:
            high = force_limit(model, index) / abs(gain)
            low = -high
        middle = 0 if low < 0 < high else (low + high) / 2
    if not high - low < LARGEST_SOUND_RANGE:
        raise LopeError(
            f"the actuator {model.actuator(index).name!r} has no finite range: give it a "
            "ctrlrange in the model, or set robot.torque_limit"
        )
    return [low, np.clip(middle, low, high), high]
