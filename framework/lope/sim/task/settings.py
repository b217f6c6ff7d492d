"""What a task's file holds, and what a run adds to it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, Literal

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from lope.base.errors import LopeError, unknown
from lope.base.settings import Settings, merge
from lope.envs.environments import Environments
from lope.sim.scene import Wall
from lope.sim.task.gaits import Gait, PieceSettings
from lope.sim.terrain.settings import TerrainSettings

BodyKind = Literal["legged", "one-legged", "biped", "many-legged", "swimmer", "planar", "steerable"]

# The task's settings that make up its command, and where `now` has each robot's own.
COMMAND_FIELDS = {
    "speed": "command",
    "period": "period",
    "duty": "duty",
    "feet_together": "foot_phases",
    "body_height": "body_height",
    "jump_height": "jump_height",
}

SIMULATOR_GROUPS = (
    *("height", "up", "velocity", "spin", "heading"),
    *("angle", "rate", "activation", "contact", "clock"),
)
ONBOARD_GROUPS = ("up", "spin", "heading", "angle", "rate", "clock", "action")


class ObservationSettings(Settings):
    policy: tuple[str, ...] = Field(default=SIMULATOR_GROUPS, min_length=1)
    """The groups that the policy sees, or `simulator`, or `onboard` for an IMU and encoders."""
    history: PositiveInt = 1
    """How many of the latest readings of them it sees."""
    critic: tuple[str, ...] | None = None
    """Further groups that only critics see, free of noise; by default what the policy lacks."""

    @property
    def privileged(self) -> tuple[str, ...]:
        lacking = tuple(name for name in SIMULATOR_GROUPS if name not in self.policy)
        return lacking if self.critic is None else self.critic

    @field_validator("policy", mode="before")
    @classmethod
    def _look_up(cls, value: Any) -> Any:
        sets = {"simulator": SIMULATOR_GROUPS, "onboard": ONBOARD_GROUPS}
        if isinstance(value, str) and value not in sets:
            raise unknown("set of observations", value, sets)
        return sets[value] if isinstance(value, str) else value


class LocomotionSettings(Settings):
    """A task for any robot. With L its size, lengths are in L, speeds in sqrt(gL), and
    periods and turn rates in the time sqrt(L/g)."""

    short_forms = {
        "commands": "command.ranges",
        "fall_tilt": "endings.tilt.degrees",
        "fall_height": "endings.low.share",
        "start_noise": "starts.standing.noise",
    }

    extends: str | None = None
    """A task's name or file, whose settings these change."""
    needs: tuple[BodyKind, ...] = ()
    """What a robot must be to do this task."""
    variants: dict[str, dict[str, Any]] = {}
    """Changes for robots of some kinds, such as `one-legged` or `steerable biped`."""
    seconds: PositiveFloat = 10.0
    """The length of an episode."""
    route: tuple[tuple[float, float], ...] = ()
    """Points to pass in order; the last is the goal. The robot's `place` is then observed."""
    walls: tuple[Wall, ...] = ()
    """Each from x, y to x, y. The robot's `place` is then observed."""
    terrain: TerrainSettings = TerrainSettings()
    """The ground. `terrain: stairs` is short for its kind, and null for flat ground."""

    speed: float = 0.0
    """The speed to keep: along x, or along the `route`."""
    period: PositiveFloat = 3.0
    """The length of one turn of the stride clock."""
    duty: float = Field(default=0.6, gt=0, le=1)
    """The share of a stride that each foot should spend on the ground."""
    feet_together: bool = False
    """Whether the feet share one phase, or take turns."""
    body_height: PositiveFloat = 1.0
    """The height to hold the centre of mass at, as a share of its standing height."""
    jump_height: NonNegativeFloat = 0.0
    """How far the centre of mass should rise after take-off."""
    gaits: dict[str, Gait] = {}
    """Further ways of moving, each with its command and terms. One is drawn after another."""

    observe: ObservationSettings = ObservationSettings()
    """Defaults for a run's `observe`."""
    sensor_noise: NonNegativeFloat = 0.0
    """The default for a run's `randomise.sensor_noise`."""
    servo_reach: PositiveFloat | None = None
    """The default for a run's `robot.servo_reach`, where the usual rule is too narrow."""
    swing_reach: PositiveFloat | None = None
    """The same, for only the joints that swing a leg forward."""
    servo_lag: PositiveFloat | None = None
    """The default for a run's `robot.servo_lag`."""

    command: PieceSettings = {"fixed": {}}
    """What sets each robot's command, in this order. `fixed` asks for the six settings above."""
    terms: PieceSettings = {}
    """What scores it, each with a weight."""
    observations: PieceSettings = {"command": {}}
    """Groups that the policy sees after those of `observe`, and settings for any group."""
    starts: PieceSettings = {"standing": {}}
    """What places the robot, in this order."""
    endings: PieceSettings = {"tilt": {}, "low": {}, "body_contact": {}}
    """What ends an episode early."""
    events: PieceSettings = {}
    """What disturbs the robot."""
    curricula: PieceSettings = {}
    """What moves each robot's difficulty in training."""
    gait: str | None = None
    """The check that evaluation holds the robot to, such as `walk`."""
    checks: PieceSettings = {}
    """Further checks, and settings for the gait's."""

    @model_validator(mode="before")
    @classmethod
    def _take_short_forms(cls, values: Any) -> Any:
        return cls.spell_out(values) if isinstance(values, Mapping) else values

    @field_validator("gaits", mode="before")
    @classmethod
    def _drop_null_gaits(cls, gaits: Any) -> Any:
        if not isinstance(gaits, Mapping):
            return gaits
        return {name: gait for name, gait in gaits.items() if gait is not None}

    @property
    def goal(self) -> dict[str, Any]:
        """The task's own command."""
        return {name: getattr(self, name) for name in COMMAND_FIELDS}

    @classmethod
    def spell_out(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """Replace short forms. `speed: 3` among the terms is one for `speed: {weight: 3}`."""
        plain = {key: value for key, value in values.items() if key not in cls.short_forms}
        plain = _with_weights(plain)
        if isinstance(gaits := plain.get("gaits"), Mapping):
            plain["gaits"] = {name: _with_weights(gait) for name, gait in gaits.items()}
        match plain.get("terrain", {}):
            case None:
                plain["terrain"] = {"kind": "flat", "file": None}
            case str(kind):
                plain["terrain"] = {"kind": kind}
            case {"name": kind, **others}:  # That word, after more settings were merged over it.
                plain["terrain"] = {"kind": kind} | others
        deeper = {path: values[key] for key, path in cls.short_forms.items() if key in values}
        return merge(plain, deeper)


def _with_weights(values: Any) -> Any:
    if not (isinstance(values, Mapping) and isinstance(values.get("terms"), Mapping)):
        return values
    terms = {
        name: term if isinstance(term, Mapping | None) else {"weight": term}
        for name, term in values["terms"].items()
    }
    return {**values, "terms": terms}


class VaryingCommand(LopeError):
    """A piece has read from the task what differs between its robots."""


class SharedSettings:
    """A task as its pieces read it: without the parts of the command that differ by robot."""

    def __init__(self, task: LocomotionSettings, varying: Set[str]) -> None:
        vars(self).update({name: value for name, value in task if name not in varying})
        for name, path in task.short_forms.items():
            value: Any = dict(task)
            for key in path.split("."):
                value = value.get(key) if value else None
            setattr(self, name, SimpleNamespace(**value) if isinstance(value, dict) else value)

    def __getattr__(self, name: str) -> Any:
        if name in COMMAND_FIELDS:
            raise VaryingCommand(
                f"task.{name} differs between this task's robots; read now.{COMMAND_FIELDS[name]}"
            )
        raise AttributeError(f"a task has no setting {name!r}")


class RandomisationSettings(Settings):
    """A run's own disturbances, on whatever task. What is null stays as the task's events say."""

    mass: float | None = Field(default=None, ge=0, lt=1)
    """The share by which the robot may be lighter or heavier."""
    friction: float | None = Field(default=None, ge=0, lt=1)
    """The share by which friction may differ."""
    strength: float | None = Field(default=None, ge=0, lt=1)
    """The share by which the actuators may be weaker or stronger."""
    gains: float | None = Field(default=None, ge=0, lt=1)
    """The share by which each servo's stiffness and damping may differ."""
    centre_of_mass: NonNegativeFloat | None = None
    """The most, in L, by which the torso's may be shifted along each axis."""
    sensor_noise: NonNegativeFloat = 0.0
    """Noise on the policy's observations; 1 is that of typical sensors."""
    action_delay: NonNegativeInt | None = None
    """The most control steps by which actions arrive late."""
    push_speed: NonNegativeFloat | None = None
    """The sudden change of velocity that a push makes, in m/s, in a random level direction."""
    push_seconds: PositiveFloat | None = None
    """The mean time between pushes; by default 3."""

    def events(self) -> dict[str, Any]:
        values = {
            "dynamics.mass": self.mass,
            "dynamics.friction": self.friction,
            "dynamics.strength": self.strength,
            "gains.share": self.gains,
            "centre_of_mass.shift": self.centre_of_mass,
            "delay.steps": self.action_delay,
            "push.speed": self.push_speed,
            "push.seconds": self.push_seconds,
        }
        return merge({key: value for key, value in values.items() if value is not None})


@dataclass(frozen=True)
class Task:
    """What `lope_task` offers: `LocomotionSettings` for a robot, or an environment of its own."""

    name: str
    summary: str
    settings: Settings
    environment: Callable[[Any, int, int], Environments] | None = None
    """Makes a task that needs no robot, from its settings, a count and a seed."""
