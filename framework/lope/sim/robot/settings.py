"""A robot's description: a model, and the facts about it that are not to be guessed."""

from dataclasses import dataclass
from typing import Literal, get_args

from pydantic import NonNegativeFloat, PositiveFloat

from lope.base.settings import Settings

DriveValue = Literal[
    "stiffness", "damping", "joint_damping", "torque_limit", "speed_limit", "servo_reach"
]
BY_ACTUATOR: tuple[DriveValue, ...] = get_args(DriveValue)
Axis = Literal["x", "y", "z", "-x", "-y", "-z"]


class RobotSettings(Settings):
    """What is left out is worked out from the model; `lope check ROBOT` shows how."""

    model: str
    """An MJCF, URDF or xacro file, `gymnasium:FILE` or `menagerie:NAME`."""
    xacro_args: dict[str, str | bool | int | float] = {}
    """Values for a xacro file's arguments, by name."""
    extends: str | None = None
    """A robot's name or file, whose settings these change."""
    torso: str | None = None
    """The body whose attitude and heading count as the robot's."""
    feet: tuple[str, ...] | None = None
    """The bodies that step on the ground, each with all that hangs from it."""
    keyframe: str | None = None
    """The keyframe of the standing pose, or "" for the model's own pose."""
    pose: dict[str, float] = {}
    """Changes to the standing pose, in degrees for hinges and metres for slides."""
    up: Axis | None = None
    """The axis that points up in the model as it is drawn: x, y, z, -x, -y or -z."""
    heading: float | None = None
    """Degrees to turn the model about the vertical so that it faces along x."""
    joint_ranges: dict[str, tuple[float, float]] = {}
    """New joint limits, in degrees for hinges and metres for slides."""
    armature: NonNegativeFloat | None = None
    """The rotor inertia of every joint, in kg m^2."""
    knee_bend: NonNegativeFloat | None = None
    """Degrees to bend the knees by; by default 30 for a biped that stands with them straight."""
    wheels: tuple[str, ...] | None = None
    """The joints that turn wheels. An action sets their speed, and their angle is not observed."""
    servos: bool | None = None
    """Turn the torque motors on joints into servos; by default on a robot with legs."""
    keep_gains: bool = False
    """Keep the model's servo gains even where a small action saturates the motor."""
    stiffness: PositiveFloat | dict[str, PositiveFloat] | None = None
    """The servos' position gain in N m/rad, for all or by actuator."""
    damping: NonNegativeFloat | dict[str, NonNegativeFloat] | None = None
    """The servos' velocity gain in N m s/rad, for all or by actuator."""
    joint_damping: NonNegativeFloat | dict[str, NonNegativeFloat] | None = None
    """The driven joints' own damping in N m s/rad, which adds to that; for all or by actuator."""
    torque_limit: PositiveFloat | dict[str, PositiveFloat] | None = None
    """The most that an actuator exerts, in N m, for all or by actuator."""
    speed_limit: PositiveFloat | dict[str, PositiveFloat] | None = None
    """The speed in rad/s at which a motor has no torque left, for all or by actuator."""
    servo_reach: PositiveFloat | dict[str, PositiveFloat] | None = None
    """The degrees from the standing pose that a full action asks for, for all or by actuator."""
    inferred: dict[str, dict[DriveValue, NonNegativeFloat]] = {}
    """Filled in with what rules gave for those six, by actuator, so that a run keeps its drive."""
    servo_lag: NonNegativeFloat | None = None
    """Raises each servo's damping to its stiffness times this time, in √(L/g), which slows it."""
    control_hz: PositiveFloat | None = None
    """Actions per second."""
    time_step: PositiveFloat | None = None
    """The longest physics step in seconds; by default the model's own."""
    integrator: Literal["euler", "rk4", "implicit", "implicitfast"] = "implicitfast"
    """MuJoCo's integrator."""
    solver: Literal["pgs", "cg", "newton"] = "newton"
    """MuJoCo's constraint solver."""
    contact_time: PositiveFloat | None = None
    """The time constant of contacts and joint limits in seconds; smaller is harder."""
    checksum: str | None = None
    """Filled in from the model, to tell two models of one name apart."""


@dataclass(frozen=True)
class Robot:
    """What `lope_robot` offers."""

    name: str
    summary: str
    settings: RobotSettings
