"""MuJoCo's actuators in a joint's terms: reading their gains and limits, and setting them."""

import math
from dataclasses import dataclass
from typing import Literal

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from lope.base.errors import LopeError

Kind = Literal["servo", "integrating servo", "velocity servo", "motor", "muscle"]

LARGEST_SOUND_RANGE = 1e6
FULL_TORQUE_SPEED = 0.5
"""Up to this share of its speed limit a motor has all its torque, which then falls evenly to 0."""

Gain, Dynamics = mujoco.mjtGain, mujoco.mjtDyn
POSITION, VELOCITY, TORQUE = (
    int(getattr(mujoco.mjtCtrlInput, f"mjINPUT_{name}")) for name in ("POS", "VEL", "FF")
)
INPUTS: dict[Kind, int] = {"servo": POSITION, "velocity servo": VELOCITY, "motor": TORQUE}
# Where a <dcmotor> keeps these in its gainprm.
RESISTANCE, MOTOR_CONSTANT, DC_STIFFNESS, DC_DAMPING, DC_VOLTAGE = 0, 1, 4, 6, 7


@dataclass(frozen=True)
class Actuator:
    """Gains and limits are those felt at the joint, after the gear. A lacking limit is inf."""

    name: str
    kind: Kind
    joint: int | None
    """None for one that pulls on a tendon or a site."""
    gear: float
    stiffness: float
    damping: float
    torque_limit: float
    speed_limit: float


def take_one_control_each(spec: mujoco.MjSpec, model: mujoco.MjModel) -> None:
    """A controller keeps its first setpoint. MuJoCo holds those that it lacks at zero."""
    for index in np.flatnonzero(model.actuator_ctrlnum != 1).tolist():
        inputs = [each for each in INPUTS.values() if model.actuator_ctrlspec[index] & each]
        if not (_is_controller(model, index) and inputs):
            raise LopeError(
                f"the actuator {spec.actuators[index].name!r} takes "
                f"{model.actuator_ctrlnum[index]} controls; make it a <motor> or <position>"
            )
        spec.actuators[index].ctrlspec = inputs[0]


def read_actuators(model: mujoco.MjModel) -> list[Actuator]:
    return [_read(model, index) for index in range(model.nactuator)]


def _read(model: mujoco.MjModel, index: int) -> Actuator:
    gains, kind = model.actuator_gainprm[index], _kind(model, index)
    joint, gear = _joint(model, index), _gear(model, index)
    stiffness, damping = -model.actuator_biasprm[index, 1:3] * (kind != "muscle")
    speed = math.inf
    if model.actuator_gaintype[index] == Gain.mjGAIN_DCMOTOR:
        stiffness, damping = gains[[DC_STIFFNESS, DC_DAMPING]]
        if gains[DC_VOLTAGE]:
            speed = gains[DC_VOLTAGE] / gains[MOTOR_CONSTANT] / gear

    torque = np.abs(torque_range(model, index)).max()
    if torque >= LARGEST_SOUND_RANGE:
        torque = math.inf
    values = (gear, stiffness * gear**2 + 0, damping * gear**2 + 0, torque, speed)
    return Actuator(model.actuator(index).name, kind, joint, *map(float, values))


def _joint(model: mujoco.MjModel, index: int) -> int | None:
    on_joint = model.actuator_trntype[index] <= int(mujoco.mjtTrn.mjTRN_JOINTINPARENT)
    return int(model.actuator_trnid[index, 0]) if on_joint else None


def _gear(model: mujoco.MjModel, index: int) -> float:
    return float(np.linalg.norm(model.actuator_gear[index])) or 1.0


def direction(model: mujoco.MjModel, index: int) -> int:
    """-1 where a negative gear makes it push against its joint's axis."""
    return -1 if model.actuator_gear[index, 0] < 0 else 1


def torque_range(model: mujoco.MjModel, index: int) -> np.ndarray:
    """The least and the most that it exerts after its gear, in the direction that it pushes."""
    gear, joint = _gear(model, index), _joint(model, index)
    ranges = [np.array([-math.inf, math.inf])]
    if model.actuator_forcelimited[index]:
        ranges.append(gear * model.actuator_forcerange[index])
    if _kind(model, index) == "motor" and (force := force_per_command(model, index)):
        force = math.copysign(force, model.actuator_gainprm[index, 0])
        ranges.append(gear * force * np.array(command_limits(model, index)))
    if joint is not None and model.jnt_actfrclimited[joint]:
        ranges.append(direction(model, index) * model.jnt_actfrcrange[joint])
    lows, highs = np.sort(ranges).T
    return np.array([lows.max(), highs.min()])


def _is_controller(model: mujoco.MjModel, index: int) -> bool:
    return int(model.actuator_gaintype[index]) in (int(Gain.mjGAIN_PID), int(Gain.mjGAIN_DCMOTOR))


def _kind(model: mujoco.MjModel, index: int) -> Kind:
    if model.actuator_gaintype[index] == Gain.mjGAIN_MUSCLE:
        return "muscle"
    if _is_controller(model, index):
        taken = model.actuator_ctrlspec[index]
        return next((kind for kind, setpoint in INPUTS.items() if taken & setpoint), "motor")
    if model.actuator_biastype[index] != mujoco.mjtBias.mjBIAS_AFFINE:
        return "motor"
    if model.actuator_biasprm[index, 1] < 0:
        integrates = model.actuator_dyntype[index] == Dynamics.mjDYN_INTEGRATOR
        return "integrating servo" if integrates else "servo"
    return "velocity servo" if model.actuator_biasprm[index, 2] < 0 else "motor"


def command_limits(model: mujoco.MjModel, index: int) -> tuple[float, float]:
    control = model.actuator_ctrladr[index]
    low, high = model.actuator_ctrlrange[control]
    bounded = model.actuator_ctrllimited[control] and high - low < LARGEST_SOUND_RANGE
    return (low, high) if bounded else (-math.inf, math.inf)


def force_per_command(model: mujoco.MjModel, index: int) -> float:
    """For a motor; 0 where its command is no force, but a voltage or the like."""
    if _is_controller(model, index):
        return float(model.actuator_ctrlspec[index] == TORQUE)
    is_fixed = model.actuator_gaintype[index] == Gain.mjGAIN_FIXED
    return float(abs(model.actuator_gainprm[index, 0]) * is_fixed)


def command_for(model: mujoco.MjModel, index: int, setpoint: float) -> float:
    """The command that asks a servo for this length, or a velocity servo for this rate."""
    if _is_controller(model, index):
        return setpoint
    offset, by_length, by_rate = model.actuator_biasprm[index, :3]
    return float(-(offset + (by_length or by_rate) * setpoint) / model.actuator_gainprm[index, 0])


def setpoints(model: mujoco.MjModel, index: int, commands: ArrayLike) -> np.ndarray:
    """The angles or speeds that a servo's commands ask for, in the direction that it pushes."""
    at_zero, at_one = (command_for(model, index, each) for each in (0, _gear(model, index)))
    return (np.asarray(commands) - at_zero) / (at_one - at_zero)


def setpoint_limits(model: mujoco.MjModel, index: int) -> np.ndarray:
    return np.sort(setpoints(model, index, command_limits(model, index)))


def voltage_shares(model: mujoco.MjModel) -> tuple[np.ndarray, np.ndarray]:
    """The share of a speed-limited motor's voltage that a unit of its force takes, by actuator,
    and that a unit of speed takes, by dof and actuator. For other actuators they are 0."""
    per_force, per_speed = np.zeros(model.nactuator), np.zeros((model.nv, model.nactuator))
    for index, each in enumerate(read_actuators(model)):
        if math.isfinite(each.speed_limit) and each.joint is not None:
            gains = model.actuator_gainprm[index]
            dofs = np.flatnonzero(model.dof_jntid == each.joint)
            per_force[index] = gains[RESISTANCE] / gains[MOTOR_CONSTANT] / gains[DC_VOLTAGE]
            axis = model.actuator_gear[index, : len(dofs)] / each.gear
            per_speed[dofs, index] = axis / each.speed_limit
    return per_force, per_speed


def settle(model: mujoco.MjModel, data: mujoco.MjData, commands: np.ndarray) -> None:
    """Start filters and slew limits at these commands, and integrated targets where they are."""
    for index in np.flatnonzero(model.actuator_actnum).tolist():
        first, dynamics = model.actuator_actadr[index], model.actuator_dyntype[index]
        if dynamics == Dynamics.mjDYN_INTEGRATOR:
            data.act[first] = data.actuator_length[index]
        elif _is_controller(model, index):
            slew_limit = model.actuator_dynprm[index, 1 if dynamics == Dynamics.mjDYN_PID else 7]
            data.act[first] = commands[index] if slew_limit else 0
        elif model.actuator_actnum[index] == 1:
            data.act[first] = commands[index]


def rebuild(element: mujoco.MjsActuator, wanted: Actuator, working_torque: float) -> None:
    """Make it a servo or motor with no gear, whatever it was. Under a speed limit,
    `working_torque` is what it has at `FULL_TORQUE_SPEED`."""
    element.set_to_motor()
    element.gainprm[1:] = element.biasprm[:] = 0
    element.gear = element.gear / np.linalg.norm(element.gear)
    element.ctrlspec, element.actdim, element.ctrllimited, element.actlimited = 0, -1, False, False
    if math.isfinite(wanted.speed_limit):
        # With a motor constant of 1, volts are rad/s.
        element.set_to_dcmotor(
            motorconst=[1, 1],
            resistance=(1 - FULL_TORQUE_SPEED) * wanted.speed_limit / working_torque,
            controller=[wanted.stiffness, 0, wanted.damping, 0, 0, wanted.speed_limit],
            ctrlspec=INPUTS[wanted.kind],
        )
    elif wanted.kind == "servo":
        element.set_to_position(wanted.stiffness, kv=wanted.damping)
    else:
        element.set_to_velocity(wanted.damping)


def set_gains(element: mujoco.MjsActuator, given: Actuator, wanted: Actuator) -> None:
    """Its commands keep their meaning, and it keeps any filter or integral."""
    stiffness, damping = wanted.stiffness / given.gear**2, wanted.damping / given.gear**2
    if element.gaintype == Gain.mjGAIN_DCMOTOR:
        element.gainprm[[DC_STIFFNESS, DC_DAMPING]] = stiffness, damping
        return
    if element.gaintype == Gain.mjGAIN_FIXED:
        by_rate = given.kind == "velocity servo"
        factor = wanted.damping / given.damping if by_rate else wanted.stiffness / given.stiffness
        element.gainprm[0] *= factor
        element.biasprm[0] *= factor
    element.biasprm[1:3] = -stiffness, -damping
