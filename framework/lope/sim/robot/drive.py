"""The drive: each actuator's gains, limits and reach. A setting wins over the model, and a rule
fills in what neither gives, or what is unfit for learning."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import mujoco
import numpy as np

from lope.base.errors import LopeError
from lope.base.settings import OTHERS
from lope.sim.robot.actuators import (
    FULL_TORQUE_SPEED,
    Actuator,
    Kind,
    command_limits,
    direction,
    force_per_command,
    read_actuators,
    rebuild,
    set_gains,
    setpoint_limits,
    torque_range,
)
from lope.sim.robot.gains import Demands
from lope.sim.robot.roles import Role
from lope.sim.robot.settings import BY_ACTUATOR, DriveValue, RobotSettings
from lope.sim.robot.sources import named
from lope.sim.robot.urdf import SPEED_LIMIT

Source = Literal["set", "model", "inferred"]

# A geared rotor takes about this long to reach its top speed. A lighter one would overshoot it.
ROTOR_SECONDS = 0.005 / (1 - FULL_TORQUE_SPEED)


@dataclass(frozen=True)
class Drive:
    """One actuator as Lope runs it."""

    actuator: Actuator
    role: Role
    values: Mapping[DriveValue, float]
    """By the name of the robot's setting."""
    sources: Mapping[DriveValue, Source]
    inferred: Mapping[DriveValue, float]
    """What the rules gave, before any `servo_lag`."""


def is_plain_motor(model: mujoco.MjModel, actuators: list[Actuator], index: int) -> bool:
    """Whether it turns one joint either way with the torque that it is asked for."""
    low, high = command_limits(model, index)
    on_joint = actuators[index].kind == "motor" and actuators[index].joint is not None
    return bool(on_joint and low < 0 < high and force_per_command(model, index))


def wants_servos(model: mujoco.MjModel, has_legs: bool) -> bool:
    """Legs learn faster on servos, and a motor with no range of commands needs one."""
    actuators = read_actuators(model)
    return any(
        has_legs or math.isinf(command_limits(model, index)[1])
        for index in range(len(actuators))
        if is_plain_motor(model, actuators, index)
    )


def fit_drive(spec: mujoco.MjSpec, demands: Demands, settings: RobotSettings) -> list[Drive]:
    """Decide each actuator's values and write them into `spec`, whose model `demands` has."""
    for key in BY_ACTUATOR:
        values = getattr(settings, key)
        for name in values.keys() - {OTHERS} if isinstance(values, Mapping) else ():
            named("actuator", name, spec.actuators)
    given = read_actuators(demands.model)
    unfit = set() if settings.keep_gains else demands.stiff_servos(given)
    drives = []
    for index, element in enumerate(spec.actuators):
        drive = _decide(demands, settings, given, index, unfit=index in unfit)
        _apply(spec, element, demands, given[index], index, drive, settings)
        drives.append(drive)
    return drives


class _Choices:
    """One actuator's values, each from the first source that has it."""

    def __init__(self, settings: RobotSettings, name: str) -> None:
        given = {key: getattr(settings, key) for key in BY_ACTUATOR}
        self.set = {
            key: value.get(name, value.get(OTHERS)) if isinstance(value, Mapping) else value
            for key, value in given.items()
        }
        self.set_by_name = {
            key for key, value in given.items() if isinstance(value, Mapping) and name in value
        }
        self.is_stored = name in settings.inferred
        self.stored = dict(settings.inferred.get(name, {}))
        self.values: dict[DriveValue, float] = {}
        self.sources: dict[DriveValue, Source] = {}

    def choose(
        self, key: DriveValue, of_model: float | None, by_rule: float | None = None
    ) -> float:
        ruled = None if by_rule is None else _rounded(by_rule)
        offers: list[tuple[Source, float | None]] = [
            ("set", self.set[key]),
            ("inferred", self.stored.get(key)),
            ("model", of_model),
            ("inferred", ruled),
        ]
        for source, value in offers:
            if value is not None and math.isfinite(value):
                self.values[key], self.sources[key] = float(value), source
                return float(value)
        return math.inf


def _decide(
    demands: Demands, settings: RobotSettings, actuators: list[Actuator], index: int, unfit: bool
) -> Drive:
    model, given = demands.model, actuators[index]
    choices, role = _Choices(settings, given.name), demands.role(given)
    kind = _kind(settings, choices, given, role, is_plain_motor(model, actuators, index))
    is_new = kind != given.kind

    speed = choices.choose("speed_limit", min(given.speed_limit, _listed_speed(model, given)))
    needs_limit = is_new or speed != given.speed_limit
    torque = choices.choose(
        "torque_limit", given.torque_limit, demands.torque_limit(given) if needs_limit else None
    )
    if given.joint is not None:
        choices.choose("joint_damping", model.dof_damping[model.jnt_dofadr[given.joint]])
    wanted = replace(given, kind=kind, torque_limit=torque, speed_limit=speed)

    if settings.keep_gains and not is_new:  # Also where a parent run replaced them.
        choices.stored.pop("stiffness", None)
        choices.stored.pop("damping", None)
    # A stored run has judged its model's gains already, and holds any that replaced them.
    has_gains = not is_new and (choices.is_stored or not unfit)
    wanted = _with_gains(wanted, demands, choices, has_gains)
    if kind == "servo":
        choices.choose("servo_reach", None, demands.reach(given))
    _refuse_unused(choices, wanted, demands)
    values, sources = choices.values, choices.sources
    inferred = {key: values[key] for key, source in sources.items() if source == "inferred"}
    if kind == "servo" and settings.servo_lag:
        wanted = _slowed(wanted, choices, settings.servo_lag * demands.unit_time)
    return Drive(wanted, role, values, sources, inferred)


def _with_gains(
    actuator: Actuator, demands: Demands, choices: _Choices, has_gains: bool
) -> Actuator:
    own_stiffness, own_damping = (
        (actuator.stiffness, actuator.damping) if has_gains else (None, None)
    )
    if actuator.kind in ("servo", "integrating servo"):
        by_rule = demands.stiffness(actuator, actuator.torque_limit)
        stiffness = choices.choose("stiffness", own_stiffness, by_rule)
        lacking = demands.damping(actuator, stiffness) - choices.values.get("joint_damping", 0)
        damping = choices.choose("damping", own_damping, max(0, lacking))
        return replace(actuator, stiffness=stiffness, damping=damping)
    if actuator.kind == "velocity servo":
        damping = choices.choose("damping", own_damping, demands.speed_gain(actuator))
        if not damping:
            raise LopeError(
                f"the actuator {actuator.name!r} sets a speed, and needs damping above 0"
            )
        return replace(actuator, stiffness=0, damping=damping)
    return actuator


def _slowed(servo: Actuator, choices: _Choices, lag_seconds: float) -> Actuator:
    """A servo closes on its setpoint with a time constant of its damping over its stiffness."""
    least = _rounded(lag_seconds * servo.stiffness - choices.values.get("joint_damping", 0))
    if least <= servo.damping:
        return servo
    choices.values["damping"], choices.sources["damping"] = least, "inferred"
    return replace(servo, damping=least)


def _rounded(value: float) -> float:
    """Rounded, a rule's value reads well in a config and is the same on any machine."""
    return float(f"{value:.3g}")


def _refuse_unused(choices: _Choices, actuator: Actuator, demands: Demands) -> None:
    """A value for all passes over those that cannot take it, but a gain over wheels only."""
    used = choices.values.keys() - (set() if demands.has_reach(actuator) else {"servo_reach"})
    for key in (key for key in BY_ACTUATOR if choices.set[key] and key not in used):
        needs_servo = key in ("stiffness", "damping") and demands.role(actuator) != "wheel"
        if needs_servo or key in choices.set_by_name:
            can_be_servo = needs_servo and actuator.joint is not None
            raise LopeError(
                f"the actuator {actuator.name!r} is a {actuator.kind} that takes no {key}; "
                + ("set servos: true" if can_be_servo else f"leave it out of robot.{key}")
            )


def _kind(
    settings: RobotSettings, choices: _Choices, given: Actuator, role: Role, is_plain: bool
) -> Kind:
    if not settings.servos or given.joint is None:
        return given.kind
    if role == "wheel":
        return "velocity servo" if is_plain else given.kind
    has_stiffness = choices.set["stiffness"] or "stiffness" in choices.stored
    return "servo" if is_plain or has_stiffness else given.kind


def _listed_speed(model: mujoco.MjModel, actuator: Actuator) -> float:
    """A URDF's, for which MuJoCo has no field."""
    if actuator.joint is None:
        return math.inf
    name = SPEED_LIMIT + model.joint(actuator.joint).name
    index = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_NUMERIC, name)
    return float(model.numeric(index).data[0]) if index >= 0 else math.inf


def _apply(
    spec: mujoco.MjSpec,
    element: mujoco.MjsActuator,
    demands: Demands,
    given: Actuator,
    index: int,
    drive: Drive,
    settings: RobotSettings,
) -> None:
    model, wanted = demands.model, drive.actuator
    joint = None if given.joint is None else spec.joint(model.joint(given.joint).name)
    if joint and drive.sources["joint_damping"] == "set":
        joint.damping[0] = drive.values["joint_damping"]

    if (wanted.kind, wanted.speed_limit) == (given.kind, given.speed_limit):
        _adjust(element, joint, model, index, given, wanted)
        return
    if not joint or wanted.kind in ("muscle", "integrating servo"):
        raise LopeError(
            f"the actuator {given.name!r} can take no speed_limit: "
            "that is for a motor, servo or velocity servo on a joint"
        )
    working_torque = demands.working_torque(wanted)
    rebuild(element, wanted, working_torque)
    _carry_limits_over(element, model, index, given, drive)
    joint.actfrclimited = False
    if settings.armature is None:  # It keeps a light link stable at its motor's limits.
        joint.armature = max(
            joint.armature,
            2 * spec.option.timestep * wanted.damping,
            ROTOR_SECONDS * working_torque / wanted.speed_limit,
        )


def _adjust(
    element: mujoco.MjsActuator,
    joint: mujoco.MjsJoint | None,
    model: mujoco.MjModel,
    index: int,
    given: Actuator,
    wanted: Actuator,
) -> None:
    """Change the gains and the torque limit of an actuator that stays what it is."""
    if (wanted.stiffness, wanted.damping) != (given.stiffness, given.damping):
        set_gains(element, given, wanted)
    if wanted.torque_limit == given.torque_limit:
        return
    most = wanted.torque_limit / given.gear
    element.forcerange, element.forcelimited = [-most, most], True
    if wanted.kind == "motor" and (force := force_per_command(model, index)):
        low, _ = command_limits(model, index)
        element.ctrlrange = np.array([-1 if low < 0 else 0, 1]) * most / force
        element.ctrllimited = True
    if joint:
        joint.actfrclimited = False


def _carry_limits_over(
    element: mujoco.MjsActuator, model: mujoco.MjModel, index: int, given: Actuator, drive: Drive
) -> None:
    """Give a rebuilt actuator the model's ranges, which may differ between the two directions."""
    wanted = drive.actuator
    torques = torque_range(model, index)
    if drive.sources["torque_limit"] != "model":
        is_one_way = wanted.kind == "motor" and torques[0] >= 0
        torques = np.array([0 if is_one_way else -1, 1]) * wanted.torque_limit
    if wanted.kind != given.kind:  # A new servo's target is the joint's own angle or speed.
        element.gear = direction(model, index) * element.gear + 0
        torques = np.sort(direction(model, index) * torques)
    else:
        commands = torques if wanted.kind == "motor" else setpoint_limits(model, index)
        if np.isfinite(commands).all():
            element.ctrlrange, element.ctrllimited = commands, True
    element.forcerange, element.forcelimited = torques, True
