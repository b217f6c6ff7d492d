"""The drive: each actuator's gains, limits and reach. A setting wins over the model, and a rule
fills in what neither gives, or what is unfit for learning."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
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
    force_per_command,
    read_actuators,
    rebuild,
    set_gains,
)
from lope.sim.robot.gains import Demands, stiff_servos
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

    def inferred(self) -> dict[DriveValue, float]:
        return {key: self.values[key] for key, each in self.sources.items() if each == "inferred"}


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
    unfit = set() if settings.keep_gains else stiff_servos(given)
    drives = []
    for index, element in enumerate(spec.actuators):
        drive = _decide(demands, settings, given, index, unfit=index in unfit)
        _apply(spec, element, demands.model, index, given[index], drive, settings)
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
        self.stored = settings.inferred.get(name)
        self.values: dict[DriveValue, float] = {}
        self.sources: dict[DriveValue, Source] = {}

    def choose(
        self, key: DriveValue, of_model: float | None, by_rule: float | None = None
    ) -> float:
        # Rounded, a rule's value reads well in a config and is the same on any machine.
        ruled = None if by_rule is None else float(f"{by_rule:.3g}")
        offers: list[tuple[Source, float | None]] = [
            ("set", self.set[key]),
            ("inferred", (self.stored or {}).get(key)),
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
    has_gains = not is_new and not (unfit and choices.stored is None)

    speed = choices.choose("speed_limit", min(given.speed_limit, _listed_speed(model, given)))
    needs_limit = is_new or speed != given.speed_limit
    torque = choices.choose(
        "torque_limit", given.torque_limit, demands.torque_limit(given) if needs_limit else None
    )
    stiffness, damping, own_damping = given.stiffness, given.damping, 0.0
    if given.joint is not None:
        dof = model.jnt_dofadr[given.joint]
        own_damping = choices.choose("joint_damping", model.dof_damping[dof])
    if kind in ("servo", "integrating servo"):
        stiffness = choices.choose(
            "stiffness", stiffness if has_gains else None, demands.stiffness(given, torque)
        )
        lacking = max(0, demands.damping(given, stiffness) - own_damping)
        damping = choices.choose("damping", damping if has_gains else None, lacking)
    elif kind == "velocity servo":
        top = min(speed, demands.top_speed(given))
        stiffness, by_rule = 0, 2 * torque / top
        damping = choices.choose("damping", damping if has_gains else None, by_rule)
        if not damping:
            raise LopeError(f"the actuator {given.name!r} sets a speed, and needs damping above 0")
    if kind == "servo":
        choices.choose("servo_reach", None, demands.reach(given))
    for key in ("stiffness", "damping"):
        is_wheel = role == "wheel" and not isinstance(getattr(settings, key), Mapping)
        if choices.set[key] and key not in choices.values and not is_wheel:
            raise LopeError(
                f"the actuator {given.name!r} is a {kind} and has no {key}; set servos: true"
            )
    actuator = Actuator(
        given.name, kind, given.joint, given.gear, stiffness, damping, torque, speed
    )
    return Drive(actuator, role, choices.values, choices.sources)


def _kind(
    settings: RobotSettings, choices: _Choices, given: Actuator, role: Role, is_plain: bool
) -> Kind:
    if not settings.servos or given.joint is None:
        return given.kind
    if role == "wheel":
        return "velocity servo" if is_plain else given.kind
    has_stiffness = choices.set["stiffness"] or "stiffness" in (choices.stored or {})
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
    model: mujoco.MjModel,
    index: int,
    given: Actuator,
    drive: Drive,
    settings: RobotSettings,
) -> None:
    wanted, gear, force = drive.actuator, given.gear, force_per_command(model, index)
    joint = None if given.joint is None else spec.joint(model.joint(given.joint).name)
    is_rebuilt = (wanted.kind, wanted.speed_limit) != (given.kind, given.speed_limit)
    if is_rebuilt:
        if not joint or wanted.kind in ("muscle", "integrating servo"):
            raise LopeError(
                f"the actuator {given.name!r} can take no speed_limit: "
                "that is for a motor, servo or velocity servo on a joint"
            )
        rebuild(element, wanted)
        gear = force = 1
        if settings.armature is None:  # It keeps a light link stable at its motor's limits.
            joint.armature = max(
                joint.armature,
                2 * spec.option.timestep * wanted.damping,
                ROTOR_SECONDS * wanted.torque_limit / wanted.speed_limit,
            )
    elif (wanted.stiffness, wanted.damping) != (given.stiffness, given.damping):
        set_gains(element, given, wanted)
    if joint and drive.sources["joint_damping"] == "set":
        joint.damping[0] = drive.values["joint_damping"]
    if is_rebuilt or wanted.torque_limit != given.torque_limit:
        most = wanted.torque_limit / gear
        element.forcerange, element.forcelimited = [-most, most], True
        if wanted.kind == "motor" and force:
            low, _ = command_limits(model, index)
            element.ctrlrange = np.array([-1 if low < 0 else 0, 1]) * most / force
            element.ctrllimited = True
        if joint:
            joint.actfrclimited = False
