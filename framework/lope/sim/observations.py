"""What a robot observes: named groups of measurements, with noise and history."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
from pydantic import Field, PositiveInt, field_validator

from lope.errors import unknown
from lope.settings import Settings
from lope.sim.body import Body
from lope.sim.measurements import Measurements
from lope.state import Stateful

GroupName = Literal[
    "height",
    "up",
    "velocity",
    "spin",
    "heading",
    "angle",
    "rate",
    "activation",
    "contact",
    "clock",
    "action",
]
PRESETS: dict[str, tuple[GroupName, ...]] = {
    "simulator": tuple(name for name in get_args(GroupName) if name != "action"),
    "onboard": ("up", "spin", "heading", "angle", "rate", "clock", "action"),
}


class ObservationSettings(Settings):
    policy: tuple[GroupName, ...] = Field(default=PRESETS["simulator"], min_length=1)
    """The groups that the policy sees, or `simulator`, or `onboard` for an IMU and encoders."""
    history: PositiveInt = 1
    """How many of the latest readings of them it sees."""
    critic: tuple[GroupName | Literal["dynamics"], ...] | None = None
    """Further groups that only critics see, free of noise; by default what the policy lacks."""

    @field_validator("policy", mode="before")
    @classmethod
    def _look_up(cls, value: Any) -> Any:
        if isinstance(value, str) and value not in PRESETS:
            raise unknown("set of observations", value, PRESETS)
        return PRESETS[value] if isinstance(value, str) else value


@dataclass(frozen=True)
class Group:
    columns: Sequence[str]
    read: Callable[[Measurements], np.ndarray]
    noise: float = 0.0
    """The standard deviation of a typical sensor's error."""


def robot_groups(body: Body) -> dict[str, Group]:
    model, skeleton = body.model, body.skeleton
    # A planar robot neither moves sideways nor turns; a flat swimmer does nothing else.
    flat = skeleton.swims and len(skeleton.sliding_dofs) < 3
    moves, spins = (
        ([0, 2], [1]) if skeleton.planar else ([0, 1], [2]) if flat else ([0, 1, 2], [0, 1, 2])
    )
    first_angle, first_rate = (
        address[skeleton.joints[0]] for address in (model.jnt_qposadr, model.jnt_dofadr)
    )

    def axes(kept: list[int]) -> list[str]:
        return ["xyz"[axis] for axis in kept]

    def in_torso_frame(now: Measurements, vectors: np.ndarray, kept: list[int]) -> np.ndarray:
        return (vectors[:, None] @ now.attitude)[:, 0].take(kept, 1)

    def per_joint(addresses: np.ndarray, end: int) -> list[str]:
        widths = np.diff([*addresses[skeleton.joints], end])
        return [
            model.joint(joint).name + (f"/{part}" if width > 1 else "")
            for joint, width in zip(skeleton.joints, widths, strict=True)
            for part in range(width)
        ]

    return {
        "height": Group([] if flat else ["z"], lambda now: now.position[:, 2:], 0.01 * body.size),
        "up": Group(
            [] if flat else axes(moves), lambda now: now.attitude[:, 2].take(moves, 1), 0.02
        ),
        "velocity": Group(axes(moves), lambda now: in_torso_frame(now, now.velocity, moves), 0.05),
        "spin": Group(axes(spins), lambda now: in_torso_frame(now, now.spin, spins), 0.1),
        "heading": Group(
            [] if skeleton.planar else ["cos", "sin"], lambda now: _pair(now.heading), 0.02
        ),
        "angle": Group(
            per_joint(model.jnt_qposadr, model.nq),
            lambda now: now.batch.bind("qpos")[:, first_angle:],
            0.01,
        ),
        "rate": Group(
            per_joint(model.jnt_dofadr, model.nv),
            lambda now: now.batch.bind("qvel")[:, first_rate:],
            0.5,
        ),
        "activation": Group(
            [str(index) for index in range(model.na)], lambda now: now.batch.bind("act")
        ),
        "contact": Group(body.feet, lambda now: now.contact),
        "clock": Group(["cos", "sin"], lambda now: _pair(np.exp(2j * np.pi * now.phase))),
        "action": Group(body.action_names, lambda now: now.action),
    }


def _pair(numbers: np.ndarray) -> np.ndarray:
    return numbers.view(float).reshape(-1, 2)


class Observer(Stateful):
    """Lays out the policy's groups, newest reading first, then the task's, then the critic's."""

    unsaved = {"sensed", "appended", "names", "policy_size", "noise"}

    def __init__(
        self,
        groups: dict[str, Group],
        task_groups: dict[str, Group],
        settings: ObservationSettings,
        noise: float,
        count: int,
    ) -> None:
        chosen = settings.policy
        lacking = [name for name in PRESETS["simulator"] if name not in chosen]
        hidden = lacking if settings.critic is None else settings.critic
        sensed: dict[str, Group] = {name: groups[name] for name in chosen if groups[name].columns}
        privileged = {f"critic/{name}": groups[name] for name in hidden if groups[name].columns}
        self.sensed, self.appended = (
            list(sensed.values()),
            [*task_groups.values(), *privileged.values()],
        )
        newest = _names(sensed)
        past = [f"past{age}/{name}" for age in range(1, settings.history) for name in newest]
        self.names = [*newest, *past, *_names(task_groups), *_names(privileged)]
        self.policy_size = len(self.names) - len(_names(privileged))
        self.noise = noise * np.array([group.noise for group in self.sensed for _ in group.columns])
        self.readings = np.zeros((count, settings.history, len(newest)), np.float32)

    def observe(
        self, now: Measurements, rows: np.ndarray | slice, rng: np.random.Generator, fresh: bool
    ) -> np.ndarray:
        """Take a reading in `rows`; with `fresh` it stands for the whole history."""
        reading = np.concatenate([group.read(now) for group in self.sensed], 1)[rows]
        if self.noise.any():
            reading += self.noise * rng.standard_normal(reading.shape)
        if fresh or self.readings.shape[1] == 1:
            self.readings[rows] = reading[:, None]
        else:
            self.readings[rows] = np.concatenate([reading[:, None], self.readings[rows, :-1]], 1)
        columns = [
            self.readings.reshape(len(self.readings), -1),
            *(group.read(now) for group in self.appended),
        ]
        return np.concatenate(columns, 1, dtype=np.float32)


def _names(groups: dict[str, Group]) -> list[str]:
    return [f"{name}/{column}" for name, group in groups.items() for column in group.columns]
