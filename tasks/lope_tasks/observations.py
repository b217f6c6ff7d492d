"""The stock groups of observations, in SI units. A robot has no columns for what cannot change."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, get_args

import mujoco
import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from lope.sim import ACROSS, Body, LocomotionSettings, Measurements, Observation, Reflection
from lope_tasks.events import Dynamics

CommandPart = Literal["velocity", "period", "duty", "foot_phases", "body_height", "jump_height"]
COMMAND_UNITS = {
    **dict.fromkeys(("forward", "sideways"), "m/s"),
    **dict.fromkeys(("body_height", "jump_height"), "m"),
    "turn": "rad/s",
    "period": "s",
}


def _is_flat(body: Body) -> bool:
    """A swimmer that only slides and turns in the level plane."""
    return body.skeleton.swims and len(body.skeleton.sliding_dofs) < 3


def _moving_axes(body: Body) -> list[int]:
    return [0, 2] if body.skeleton.planar else [0, 1] if _is_flat(body) else [0, 1, 2]


def _spinning_axes(body: Body) -> list[int]:
    return [1] if body.skeleton.planar else [2] if _is_flat(body) else [0, 1, 2]


def _axis_names(axes: list[int]) -> list[str]:
    return ["xyz"[axis] for axis in axes]


def _in_torso_frame(now: Measurements, vectors: np.ndarray, axes: list[int]) -> np.ndarray:
    return (vectors[:, None] @ now.attitude)[:, 0].take(axes, 1)


def _cosine_and_sine(turns: np.ndarray) -> np.ndarray:
    return turns.view(float).reshape(-1, 2)


def _first_angle(body: Body) -> int:
    return int(body.model.jnt_qposadr[body.skeleton.joints[0]])


def _joint_columns(body: Body, addresses: np.ndarray, end: int) -> list[str]:
    joints = body.skeleton.joints
    widths = np.diff([*addresses[joints], end])
    return [
        body.model.joint(joint).name + (f"/{part}" if width > 1 else "")
        for joint, width in zip(joints, widths, strict=True)
        for part in range(width)
    ]


class Height(Observation):
    """The height of the centre of mass above the ground."""

    name = "height"
    unit, frame = "m", "world"

    def columns(self, body: Body) -> Sequence[str]:
        return [] if _is_flat(body) else ["z"]

    def noise(self, body: Body) -> float:
        return 0.01 * body.size

    def mirror(self, now: Measurements) -> Reflection:
        return Reflection.unchanged(1)

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        return now.height[:, None]


class Up(Observation):
    """The vertical, in the torso's frame."""

    name = "up"
    frame = "torso"

    def columns(self, body: Body) -> Sequence[str]:
        return [] if _is_flat(body) else _axis_names(_moving_axes(body))

    def noise(self, body: Body) -> float:
        return 0.02

    def mirror(self, now: Measurements) -> Reflection:
        return Reflection.of(signs=ACROSS[_moving_axes(now.body)])

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        return now.attitude[:, 2].take(_moving_axes(now.body), 1)


class Velocity(Observation):
    """The velocity of the centre of mass, in the torso's frame."""

    name = "velocity"
    unit, frame = "m/s", "torso"

    def columns(self, body: Body) -> Sequence[str]:
        return _axis_names(_moving_axes(body))

    def noise(self, body: Body) -> float:
        return 0.05

    def mirror(self, now: Measurements) -> Reflection:
        return Reflection.of(signs=ACROSS[_moving_axes(now.body)])

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        return _in_torso_frame(now, now.velocity, _moving_axes(now.body))


class Spin(Observation):
    """The torso's angular velocity, in its own frame."""

    name = "spin"
    unit, frame = "rad/s", "torso"

    def columns(self, body: Body) -> Sequence[str]:
        return _axis_names(_spinning_axes(body))

    def noise(self, body: Body) -> float:
        return 0.1

    def mirror(self, now: Measurements) -> Reflection:
        return Reflection.of(signs=-ACROSS[_spinning_axes(now.body)])

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        return _in_torso_frame(now, now.spin, _spinning_axes(now.body))


class Heading(Observation):
    """The cosine and sine of the torso's angle from x."""

    name = "heading"
    frame = "world"
    needs = ("steerable",)

    def columns(self, body: Body) -> Sequence[str]:
        return ["cos", "sin"]

    def noise(self, body: Body) -> float:
        return 0.02

    def mirror(self, now: Measurements) -> Reflection:
        return Reflection.of(signs=[1, -1])

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        return _cosine_and_sine(now.heading)


class OfJoints(Observation):
    def describe(self, body: Body, column: str) -> Mapping[str, Any]:
        """A ball joint has several columns: a quaternion, and a spin in its body's frame."""
        is_whole = mujoco.mj_name2id(body.model, mujoco.mjtObj.mjOBJ_JOINT, column) >= 0
        joint, _, part = (column, "", "0") if is_whole else column.rpartition("/")
        slides = body.model.joint(joint).type[0] == mujoco.mjtJoint.mjJNT_SLIDE
        unit = self.unit.replace("rad", "m") if slides else self.unit
        return {"unit": unit, "frame": None, "joint": joint, "part": int(part)}


class Angle(OfJoints):
    """Each joint's position, but for a wheel's."""

    name = "angle"
    unit = "rad"

    def columns(self, body: Body) -> Sequence[str]:
        names = _joint_columns(body, body.model.jnt_qposadr, body.model.nq)
        return [names[column - _first_angle(body)] for column in body.angle_columns]

    def noise(self, body: Body) -> float:
        return 0.01

    def mirror(self, now: Measurements) -> Reflection:
        return now.body.mirror.angles.only(now.body.angle_columns - _first_angle(now.body))

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        return now.physics.field("qpos").take(now.body.angle_columns, 1)


class Rate(OfJoints):
    """Each joint's velocity."""

    name = "rate"
    unit = "rad/s"

    def columns(self, body: Body) -> Sequence[str]:
        return _joint_columns(body, body.model.jnt_dofadr, body.model.nv)

    def noise(self, body: Body) -> float:
        return 0.5

    def mirror(self, now: Measurements) -> Reflection:
        return now.body.mirror.rates

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        first = now.body.model.jnt_dofadr[now.body.skeleton.joints[0]]
        return now.physics.field("qvel")[:, first:]


class Activation(Observation):
    """The state of filtered actuators."""

    name = "activation"

    def columns(self, body: Body) -> Sequence[str]:
        return [str(index) for index in range(body.model.na)]

    def mirror(self, now: Measurements) -> Reflection:
        return now.body.mirror.activations

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        return now.physics.field("act")


class Contact(Observation):
    """1 for each foot on the ground."""

    name = "contact"

    def columns(self, body: Body) -> Sequence[str]:
        return body.feet

    def describe(self, body: Body, column: str) -> Mapping[str, Any]:
        return {**super().describe(body, column), "geoms": body.foot_shapes(column)}

    def mirror(self, now: Measurements) -> Reflection:
        return now.body.mirror.feet

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        return now.contact


class Clock(Observation):
    """The cosine and sine of the stride clock."""

    name = "clock"
    hidden_at_rest: bool = False
    """Show zeros while the robot is told to stand, which leaves it no beat to march to."""

    def columns(self, body: Body) -> Sequence[str]:
        return ["cos", "sin"]

    def describe(self, body: Body, column: str) -> Mapping[str, Any]:
        return {**super().describe(body, column), "hidden_at_rest": self.hidden_at_rest}

    def mirror(self, now: Measurements) -> Reflection:
        return Reflection.of(
            signs=[-1, -1] if now.body.mirror.clock_shift(now.foot_phases) else [1, 1]
        )

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        hand = np.exp(2j * np.pi * now.phase)
        return _cosine_and_sine(hand * ~now.told_to_stand if self.hidden_at_rest else hand)


class Action(Observation):
    """The last action."""

    name = "action"

    def columns(self, body: Body) -> Sequence[str]:
        return body.action_names

    def mirror(self, now: Measurements) -> Reflection:
        return now.body.mirror.actions

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        return now.action


class Place(Observation):
    """Where the centre of mass is."""

    name = "place"
    unit, frame = "m", "world"

    def columns(self, body: Body) -> Sequence[str]:
        return ["x", "y"]

    def mirror(self, now: Measurements) -> Reflection:
        return Reflection.of(signs=[1, -1])

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        return now.position[:, :2]


class DynamicsFactors(Observation):
    """This episode's factors on mass, friction and strength."""

    name = "dynamics"

    def initial_memory(self, body: Body) -> Mapping[str, ArrayLike]:
        return Dynamics().initial_memory(body)

    def columns(self, body: Body) -> Sequence[str]:
        return ["mass", "friction", "strength"]

    def mirror(self, now: Measurements) -> Reflection:
        return Reflection.unchanged(len(self.columns(now.body)))

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        return now.memory["dynamics_factors"]


class Lag(Observation):
    """This episode's delay of actions, in control steps."""

    name = "delay"

    def initial_memory(self, body: Body) -> Mapping[str, ArrayLike]:
        return {"delay": 0}

    def columns(self, body: Body) -> Sequence[str]:
        return ["steps"]

    def mirror(self, now: Measurements) -> Reflection:
        return Reflection.unchanged(1)

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        return now.memory["delay"][:, None]


class CommandShown(Observation):
    """What is asked of the robot. One with no legs sees only the velocity."""

    name = "command"
    shows_only_command = True
    parts: tuple[CommandPart, ...] = Field(default=get_args(CommandPart), min_length=1)
    """The parts of the command to show."""

    def columns(self, body: Body) -> Sequence[str]:
        names = {
            "velocity": ["forward"] if body.skeleton.planar else ["forward", "sideways", "turn"],
            "foot_phases": [f"phase/{foot}" for foot in body.feet],
        }
        return [name for part in self._shown(body) for name in names.get(part, [part])]

    def mirror(self, now: Measurements) -> Reflection:
        # The feet keep their phases, since it is the clock that shifts.
        columns = self.columns(now.body)
        return Reflection.of(signs=[-1 if name in ("sideways", "turn") else 1 for name in columns])

    def __call__(self, now: Measurements, task: LocomotionSettings) -> np.ndarray:
        velocity = now.command[:, :1] if now.body.skeleton.planar else now.command
        shown = self._shown(now.body)
        return np.column_stack(
            [velocity if part == "velocity" else getattr(now, part) for part in shown]
        )

    def describe(self, body: Body, column: str) -> Mapping[str, Any]:
        return {"unit": COMMAND_UNITS.get(column, "1"), "frame": None}

    def _shown(self, body: Body) -> Sequence[str]:
        return self.parts if body.feet else ["velocity"]


ALL: list[type[Observation]] = [
    *(Height, Up, Velocity, Spin, Heading, Angle, Rate, Activation, Contact, Clock, Action),
    *(Place, DynamicsFactors, Lag, CommandShown),
]
